"""Each row's tags, status, confidence and note, from a model and the rows of a sheet."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from labelweave.app.insight.drift import Drift, strangers
from labelweave.app.insight.rows import Rows
from labelweave.app.insight.suggest import Encoded, doubt_of, most_useful
from labelweave.app.insight.trust import FEWEST_WITNESSES, Trust, all_right, longest_run
from labelweave.app.output.tags import names_on
from labelweave.app.tagging import notes
from labelweave.app.tagging.doubt import chance_right
from labelweave.core import Bools, Floats, Index, Labels, Model, Table, listed, stage
from labelweave.core.pipeline.record import HeldOut
from labelweave.core.pipeline.scoring import aligned

STATUSES = ("given", "doubtful", "accepted", "review", "next")
USUAL_NEXT = 20
_SPOT_CHECKS = 0.1


@dataclass
class Verdicts:
    """The first four have an entry for each row. `bounds` is as in `Trust.assured`.

    `expected` covers the unlabelled rows, less the `uncovered` ones whose columns have changed.
    """

    tags: list[list[str]]
    statuses: list[str]
    confidences: Floats
    notes: list[str]
    trust: Trust | None = None
    expected: dict[str, float] | None = None
    uncovered: int = 0
    bounds: Floats = field(default_factory=lambda: np.zeros(0))
    drift: Drift | None = None
    by_latest_rows: bool = False

    @classmethod
    def unjudged(cls, rows: Rows) -> "Verdicts":
        """The given tags, taken on trust, and every other row for review."""
        count, labels = len(rows.table), rows.labels
        tags = [[] for _ in range(count)] if labels is None else names_on(labels.positive, labels.names)
        statuses = ["given" if labelled else "review" for labelled in rows.labelled]
        return cls(tags, statuses, rows.labelled * 1.0, [""] * count)

    def mark(self, rows: Index, status: str) -> None:
        for row in rows.tolist():
            self.statuses[row] = status

    def add_note(self, row: int, note: str) -> None:
        self.notes[row] = f"{self.notes[row]} {note}".strip()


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
    if rows.labels is not None and len(labelled):
        truth = aligned(rows.labels, model.label_names, scores, margins > 0)[0]
        is_new = rows.labelled & (trained_as < 0) & bool(model.record)
        evidence = _with_new_rows(evidence, truth, scores, margins > 0, np.flatnonzero(is_new), rows.table)
        is_blind = is_new | np.isin(trained_as, own.rows if own else [])
        judge = Trust(record) if (record := own or evidence) else None
        _judge_given(verdicts, model, truth, scores, margins > 0, is_blind, judge, trained_as)
    verdicts.trust = Trust(evidence) if evidence else None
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


def _judge_given(
    verdicts: Verdicts,
    model: Model,
    truth: Labels,
    scores: Floats,
    on: Bools,
    is_blind: Bools,
    trust: Trust | None,
    trained_as: Index,
) -> None:
    names, rows = model.label_names, truth.labelled_rows
    given, known = truth.positive[rows, : len(names)], truth.known[rows, : len(names)]
    probabilities = trust.probabilities(scores[rows], on[rows]) if trust else scores[rows]
    # A tag with no other example cannot have been foreseen.
    alone = np.zeros_like(given)
    if trust and (stored := np.isin(trained_as[rows], trust.held_out.rows) & (trained_as[rows] >= 0)).any():
        alone[stored] = trust.held_out.at(trained_as[rows[stored]]).sole & given[stored]
    cells = known & ~alone & ~np.isin(names, model.constant_labels) & (trust.judged if trust else False)
    is_unknown = truth.positive[rows, len(names) :]
    has_other_tag = np.hstack([alone, is_unknown]).sum(axis=1, keepdims=True) > 0
    cells &= given | ~has_other_tag  # That tag may stand where the model expects one of its own.
    verdicts.confidences[rows] = chance_right(probabilities, given, cells)
    is_doubtful = verdicts.confidences[rows] < 0.5
    verdicts.mark(rows[is_doubtful], "doubtful")
    likely = on[rows] & ~known
    noted: Any = (
        is_doubtful | alone.any(axis=1) | is_unknown.any(axis=1) | likely.any(axis=1) | ~is_blind[rows]
    )
    for place in np.flatnonzero(noted).tolist():
        row = int(rows[place])
        if is_doubtful[place]:
            verdicts.add_note(row, notes.doubts(names, probabilities[place], given[place], cells[place]))
        elif trust and not is_blind[row]:
            verdicts.add_note(row, "Not checked, since the model learned from this row.")
        if alone[place].any():
            verdicts.add_note(row, f"No other row has {listed(names_on(alone[[place]], names)[0])}.")
        if is_unknown[place].any():
            unknown = names_on(is_unknown[[place]], truth.names[len(names) :])[0]
            verdicts.add_note(row, f"The model does not know {listed(unknown)}.")
        verdicts.add_note(row, notes.unchecked(names, probabilities[place], likely[place]))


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
        verdicts.add_note(
            row, odd.reasons[place] or notes.close_calls(names, probabilities[place], on[place])
        )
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
