"""Each row's tags, status, confidence and note, from a model and the rows of a sheet."""

import numpy as np

from labelweave.app.insight.drift import strangers
from labelweave.app.insight.rows import Rows
from labelweave.app.insight.scored import as_shortlist, shortlist_length, with_truth
from labelweave.app.insight.suggest import Encoded, doubt_of, most_useful
from labelweave.app.insight.trust import FEWEST_WITNESSES, Trust, all_right, longest_run
from labelweave.app.tagging import notes
from labelweave.app.tagging.given import Given, judge_given
from labelweave.app.tagging.verdicts import Verdicts
from labelweave.core import Bools, Index, Labels, Model, Shortlist, Table, stage
from labelweave.core.pipeline.record import HeldOut
from labelweave.core.pipeline.scoring import aligned_truth

USUAL_NEXT = 20
_SPOT_CHECKS = 0.1


def without_model(rows: Rows, encoded: Encoded, count: int | None) -> Verdicts:
    """With nothing to learn from, the rows to label are those that best stand for the others."""
    verdicts, pool = Verdicts.unjudged(rows), np.flatnonzero(~rows.labelled)
    if count != 0 and len(pool):
        picks = most_useful(
            encoded, np.flatnonzero(rows.labelled), pool, np.ones(len(pool)), count or USUAL_NEXT
        )
        verdicts.mark(pool[picks], "next")
    return verdicts


def with_model(
    model: Model, rows: Rows, encoded: Encoded, trained_as: Index, target: float, count: int | None
) -> Verdicts:
    """`trained_as` has each row's place in the model's training data, or -1."""
    verdicts, pool = Verdicts.unjudged(rows), np.flatnonzero(~rows.labelled)
    with stage("tagging"):
        scored = _blind_scores(model, encoded, np.where(rows.labelled, trained_as, -1))
    own = model.record.held_out if model.record else None
    labelled, evidence = np.flatnonzero(rows.labelled), own
    if model.record and model.record.latest and _are_later(model, rows.table[pool]):
        evidence, verdicts.by_latest_rows = model.record.latest, True
    unknown_tags = 0.0
    if rows.labels is not None and len(labelled):
        truth = aligned_truth(rows.labels, model.label_names, model.hierarchy)
        _fill_unchecked(model, encoded, truth, scored)
        is_new = rows.labelled & (trained_as < 0) & bool(model.record)
        evidence = _with_new_rows(model, evidence, truth, scored, np.flatnonzero(is_new), rows.table)
        unknown_tags = truth.listed[is_new][:, len(model.label_names) :].sum() / max(is_new.sum(), 1)
        is_blind = is_new | np.isin(trained_as, own.rows if own else [])
        per_row = scored[labelled], is_blind[labelled], trained_as[labelled]
        judge = Trust(record) if (record := own or evidence) else None
        judge_given(verdicts, model, Given(labelled, truth.take(labelled), *per_row), judge)
    verdicts.trust = Trust(evidence, unknown_tags) if evidence else None
    if len(pool):
        accepted = _judge_pool(verdicts, model, rows.table[pool], pool, scored[pool], target)
        if count is None:  # Rows that need no review are asked for only as spot checks.
            count = min(USUAL_NEXT, max(int((~accepted).sum()), int(_SPOT_CHECKS * len(pool))))
        if count:
            with stage("choosing rows"):
                doubt = doubt_of(model, scored[pool])
                verdicts.mark(pool[most_useful(encoded, labelled, pool, doubt, count, accepted)], "next")
    return verdicts


def _blind_scores(model: Model, encoded: Encoded, trained_as: Index) -> Shortlist:
    """A training row gets the scores that were made without its labels, if the model has them."""
    held_out = model.record.held_out if model.record else None
    fresh = ~np.isin(trained_as, held_out.rows if held_out else [])
    parts = [as_shortlist(held_out.at(trained_as[~fresh]))] if held_out else []
    if fresh.any():
        parts.append(encoded.scored(model, np.flatnonzero(fresh)))
    return Shortlist.joined(parts)[np.argsort(np.argsort(fresh, kind="stable"))]


def _are_later(model: Model, table: Table) -> bool:
    """Whether the rows are as late as the latest training rows, on which the model does differently."""
    if not (model.estimate and model.record and len(table)):
        return False
    return bool(np.mean(table.cells[model.estimate.date_column] > model.record.latest_after) > 0.5)


def _with_new_rows(
    model: Model, stored: HeldOut | None, truth: Labels, scored: Shortlist, rows: Index, table: Table
) -> HeldOut | None:
    """The stored evidence and that of labelled rows which the model never saw; or theirs alone, if it is worse."""
    if not len(rows) or (stored is None and len(rows) < FEWEST_WITNESSES):
        return stored
    whole, own, columns = with_truth(model, scored[rows], truth.take(rows))
    groups, on = rows if table.groups is None else table.groups[rows], whole.margins > 0
    new = HeldOut.of(np.full(len(rows), -1), -1 - groups, whole.scores, on, own, columns=columns)
    if stored is None:
        return new
    trust = Trust(stored)
    foreseen = trust.expected(trust.probabilities(whole.scores, on), on, own.known).errors.sum()
    errors = ((on != own.positive) & own.known).sum()
    return new if errors > 1.25 * foreseen + 3 * np.sqrt(foreseen + 1) else stored.joined(new)


def _fill_unchecked(model: Model, encoded: Encoded, truth: Labels, scored: Shortlist) -> None:
    """Held-out scores say nothing of a labelled row's unknown cells. The model's own do, and never saw them."""
    if shortlist_length(model):
        return
    unknown = ~truth.known[:, : scored.width]
    if len(rows := np.flatnonzero(truth.is_labelled & unknown.any(axis=1))):
        fresh = encoded.scored(model, rows)
        for values, own in (scored.scores, fresh.scores), (scored.margins, fresh.margins):
            mixed = np.where(unknown[rows], own, values[rows])
            values[rows] = model.hierarchy.lifted(mixed) if model.hierarchy else mixed


def _judge_pool(
    verdicts: Verdicts, model: Model, table: Table, pool: Index, scored: Shortlist, target: float
) -> Bools:
    """Fill in the unlabelled rows, and return which of them are accepted."""
    trust, names, odd = verdicts.trust, np.array(model.label_names, object), strangers(model, table)
    scores, on = scored.scores, scored.margins > 0
    probabilities = trust.probabilities(scores, on) if trust else scores
    confidences = trust.confidence(probabilities, on) if trust else all_right(probabilities, on)
    verdicts.confidences[pool], verdicts.drift = confidences * ~odd.changed, odd.drift
    for place, (row, tags) in enumerate(zip(pool.tolist(), scored.tags(model.label_names))):
        own_names = names[scored.labels[place]]
        verdicts.tags[row] = tags
        verdicts.notes[row] = odd.reasons[place] or notes.close_calls(
            own_names, probabilities[place], on[place]
        )
    accepted = np.zeros(len(pool), bool)
    if trust is None:
        return accepted
    tally, verdicts.uncovered = trust.expected(probabilities, on), int(odd.changed.sum())
    if not odd.changed.all():
        verdicts.expected = trust.headline(tally[~odd.changed])
    has_unproven_tag = (on & ~trust.judged).any(axis=1)
    if shortlist_length(model) and model.label_list:
        has_unproven_tag = (on & np.array(model.label_list.new)[scored.labels]).any(axis=1)
    eligible = np.flatnonzero(~has_unproven_tag & ~np.array(odd.reasons, bool))
    order, verdicts.bounds = trust.assured(tally[eligible])
    accepted[eligible[order[: longest_run(verdicts.bounds, target)]]] = True
    verdicts.mark(pool[accepted], "accepted")
    return accepted
