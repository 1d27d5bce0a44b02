"""Each row's tags, status, confidence and note, from a model and the rows of a sheet."""

import numpy as np

from labelweave.app.insight.drift import strangers
from labelweave.app.insight.rows import Rows
from labelweave.app.insight.suggest import Encoded, doubt_of, most_useful
from labelweave.app.insight.trust import FEWEST_WITNESSES, Trust, all_right, longest_run
from labelweave.app.output.tags import names_on
from labelweave.app.tagging import notes
from labelweave.app.tagging.given import Given, judge_given
from labelweave.app.tagging.verdicts import Verdicts
from labelweave.core import Bools, Floats, Index, Labels, Model, Table, stage
from labelweave.core.pipeline.record import HeldOut
from labelweave.core.pipeline.scoring import aligned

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
        scores, margins = _blind_scores(model, encoded, np.where(rows.labelled, trained_as, -1))
    own = model.record.held_out if model.record else None
    labelled, evidence = np.flatnonzero(rows.labelled), own
    if model.record and model.record.latest and _are_later(model, rows.table[pool]):
        evidence, verdicts.by_latest_rows = model.record.latest, True
    unknown_tags = 0.0
    if rows.labels is not None and len(labelled):
        truth = aligned(rows.labels, model.label_names, scores, margins > 0)[0]
        _fill_unchecked(model, encoded, truth, scores, margins)
        is_new = rows.labelled & (trained_as < 0) & bool(model.record)
        evidence = _with_new_rows(evidence, truth, scores, margins > 0, np.flatnonzero(is_new), rows.table)
        unknown_tags = truth.positive[is_new, scores.shape[1] :].sum() / max(is_new.sum(), 1)
        is_blind = is_new | np.isin(trained_as, own.rows if own else [])
        per_row = scores[labelled], margins[labelled] > 0, is_blind[labelled], trained_as[labelled]
        judge = Trust(record) if (record := own or evidence) else None
        judge_given(verdicts, model, Given(labelled, truth.take(labelled), *per_row), judge)
    verdicts.trust = Trust(evidence, unknown_tags) if evidence else None
    if len(pool):
        accepted = _judge_pool(
            verdicts, model, rows.table[pool], pool, scores[pool], margins[pool] > 0, target
        )
        if count is None:  # Rows that need no review are asked for only as spot checks.
            count = min(USUAL_NEXT, max(int((~accepted).sum()), int(_SPOT_CHECKS * len(pool))))
        if count:
            with stage("choosing rows"):
                doubt = doubt_of(model, scores[pool], margins[pool])
                verdicts.mark(pool[most_useful(encoded, labelled, pool, doubt, count, accepted)], "next")
    return verdicts


def _blind_scores(model: Model, encoded: Encoded, trained_as: Index) -> tuple[Floats, Floats]:
    """Scores and margins. A training row gets those that were made without its labels, if the model has them."""
    scores, margins = np.empty((2, len(trained_as), len(model.label_names)))
    fresh = np.ones(len(trained_as), bool)
    if model.record and (held_out := model.record.held_out):
        fresh = ~np.isin(trained_as, held_out.rows)
        own = held_out.at(trained_as[~fresh])
        scores[~fresh], margins[~fresh] = own.scores, own.on - 0.5
    if fresh.any():
        scores[fresh], margins[fresh] = encoded.decide(model, np.flatnonzero(fresh))
    return scores, margins


def _are_later(model: Model, table: Table) -> bool:
    """Whether the rows are as late as the latest training rows, on which the model does differently."""
    if not (model.estimate and model.record and len(table)):
        return False
    return bool(np.mean(table.cells[model.estimate.date_column] > model.record.latest_after) > 0.5)


def _with_new_rows(
    stored: HeldOut | None, truth: Labels, scores: Floats, on: Bools, rows: Index, table: Table
) -> HeldOut | None:
    """The stored evidence and that of labelled rows which the model never saw; or theirs alone, if it is worse."""
    if not len(rows) or (stored is None and len(rows) < FEWEST_WITNESSES):
        return stored
    own_labels = truth.take(rows).select(np.arange(scores.shape[1]))
    groups = rows if table.groups is None else table.groups[rows]
    new = HeldOut.of(np.full(len(rows), -1), -1 - groups, scores[rows], on[rows], own_labels)
    if stored is None:
        return new
    trust = Trust(stored)
    foreseen = trust.expected(
        trust.probabilities(scores[rows], on[rows]), on[rows], own_labels.known
    ).errors.sum()
    errors = ((on[rows] != own_labels.positive) & own_labels.known).sum()
    return new if errors > 1.25 * foreseen + 3 * np.sqrt(foreseen + 1) else stored.joined(new)


def _fill_unchecked(model: Model, encoded: Encoded, truth: Labels, scores: Floats, margins: Floats) -> None:
    """Held-out scores say nothing of a labelled row's unknown cells. The model's own do, and never saw them."""
    unknown = ~truth.known[:, : scores.shape[1]]
    if len(rows := np.flatnonzero(truth.is_labelled & unknown.any(axis=1))):
        for values, own in zip((scores, margins), encoded.decide(model, rows)):
            values[rows] = np.where(unknown[rows], own, values[rows])


def _judge_pool(
    verdicts: Verdicts, model: Model, table: Table, pool: Index, scores: Floats, on: Bools, target: float
) -> Bools:
    """Fill in the unlabelled rows, and return which of them are accepted."""
    trust, names, odd = verdicts.trust, model.label_names, strangers(model, table)
    probabilities = trust.probabilities(scores, on) if trust else scores
    confidences = trust.confidence(probabilities, on) if trust else all_right(probabilities, on)
    verdicts.confidences[pool], verdicts.drift = confidences * ~odd.changed, odd.drift
    for place, (row, tags) in enumerate(zip(pool.tolist(), names_on(on, names))):
        verdicts.tags[row] = tags
        verdicts.notes[row] = odd.reasons[place] or notes.close_calls(names, probabilities[place], on[place])
    accepted = np.zeros(len(pool), bool)
    if trust is None:
        return accepted
    tally, verdicts.uncovered = trust.expected(probabilities, on), int(odd.changed.sum())
    if not odd.changed.all():
        verdicts.expected = trust.headline(tally[~odd.changed])
    has_unproven_tag = (on & ~trust.judged).any(axis=1)
    eligible = np.flatnonzero(~has_unproven_tag & ~np.array(odd.reasons, bool))
    order, verdicts.bounds = trust.assured(tally[eligible])
    accepted[eligible[order[: longest_run(verdicts.bounds, target)]]] = True
    verdicts.mark(pool[accepted], "accepted")
    return accepted
