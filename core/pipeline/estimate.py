"""How good a fitted model is on new rows, judged on training rows whose labels were held out."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.numerics.arrays import Bools, Floats, Index, ratio
from labelweave.core.numerics.label_statistics import area_under_curve
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import Predictor
from labelweave.core.pipeline.consistency import Consistent
from labelweave.core.pipeline.record import HeldOut, Record
from labelweave.core.pipeline.training import FEWEST_ROWS, Restricted, Thresholded, Thresholder, Trial
from labelweave.core.progress import counted, stage

Effort = Literal["never", "if free", "always", "every row"]
"""When to judge a model: "if free" takes no further fit, and "always" stops once it has enough rows."""

_FOLDS = 5
_ENOUGH_ROWS = 2000  # More would narrow the interval by little.
_ROWS_FOR_ONE_CUT = 80  # On fewer, even one cut flatters the rows that chose it.
_FEW_EXAMPLES = 5
_LATEST_SHARE = 0.25
_FIGURES = ("micro_f1", "precision", "recall")
_Z = 1.96


class Figures(Fitted):
    """`values` (3, 3) has micro-F1, precision and recall, each with the ends of its 95% interval."""

    values: Floats
    rows: int

    def summary(self) -> dict[str, Any]:
        parts = (dict(zip(("value", "low", "high"), figure)) for figure in self.values.tolist())
        return {**dict(zip(_FIGURES, parts)), "rows": self.rows}


class Estimate(Fitted):
    """`per_label` (q, 4) has each label's positives, AUC, precision and recall.

    `latest` has the figures on the last rows by the column `date_column`, where they differ.
    """

    overall: Figures
    per_label: Floats
    unlearned: Bools
    latest: Figures | None = None
    date_column: str = ""
    unmeasured: tuple[str, ...] = ()  # Labels with too few examples to show whether they are learned.

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        estimate = self.overall.summary() | {
            "unlearned_labels": [names[j] for j in np.flatnonzero(self.unlearned)]
        }
        estimate["unmeasured_labels"] = list(self.unmeasured)
        if self.latest:
            estimate["latest"] = self.latest.summary() | {"column": self.date_column}
        quality = {
            name: {"positives": int(positives), "auc": auc, "precision": precision, "recall": recall}
            for name, (positives, auc, precision, recall) in zip(names, self.per_label.tolist())
        }
        return {"estimate": estimate, "estimated_quality": quality}


@dataclass(frozen=True, eq=False)
class Judged:
    """Labelled rows of a trial, with scores and decisions that were made without their groups' labels."""

    rows: Index
    scores: Floats
    on: Bools

    def figures(self, trial: Trial) -> Figures:
        return figures_of(trial.judged.take(self.rows), self.on, trial.samples.groups[self.rows])


def judge(trial: Trial, thresholder: Thresholder | None, decided: Predictor, effort: Effort) -> Judged | None:
    """The labelled rows as `decided`, the trial's predictor with its rule, would have scored them unseen."""
    labelled = trial.labels.labelled_rows
    if effort == "never" or len(labelled) < FEWEST_ROWS or not trial.labels.varied.any():
        return None
    with stage("estimating quality"):
        found = _from_own_scores(trial, thresholder, decided)
        if found or effort == "if free":
            return found
        return _by_refitting(trial, thresholder, len(labelled) if effort == "every row" else _ENOUGH_ROWS)


def estimate_quality(
    trial: Trial, thresholder: Thresholder | None, judged: Judged, data: Dataset, record: Record, refit: bool
) -> tuple[Estimate, Record]:
    """The estimate, and `record` with the held-out rows behind it. `data` has the trial's rows.

    With `refit`, the latest rows are also judged by a model of the earlier ones.
    """
    all_sole = _sole_examples(trial) & (data.label_list is None and trial.hierarchy is None)

    def kept(part: Judged) -> HeldOut:
        places, truth = trial.samples.origin[part.rows], trial.judged.take(part.rows)
        return HeldOut.of(
            places, trial.samples.groups[part.rows], part.scores, part.on, truth, all_sole[part.rows]
        )

    rows, scores = judged.rows, judged.scores
    judged = Judged(rows, scores, _without_cells(all_sole[rows], scores, judged.on))
    truth, groups, on = trial.judged.take(rows), trial.samples.groups[rows], judged.on
    overall, record = judged.figures(trial), replace(record, held_out=kept(judged))
    latest_figures, date_column = None, ""
    if refit and (latest := _on_latest_rows(trial, thresholder, data.table, overall)):
        on_latest, date_column, day = latest
        latest_figures = on_latest.figures(trial)
        record = replace(record, latest=kept(on_latest), latest_after=day)
    per_label = _per_label(truth, scores, on)
    unproven = _unproven(truth, per_label, len(np.unique(groups))) | ~trial.labels.varied
    few_examples = np.minimum(truth.positive.sum(axis=0), truth.negative.sum(axis=0)) < _FEW_EXAMPLES
    unlearned = (unproven & ~few_examples) | ~trial.modelled
    per_label[:, 0] = trial.labels.positive.sum(axis=0)
    unmeasured = tuple(truth.names[j] for j in np.flatnonzero(unproven & ~unlearned))
    return Estimate(overall, per_label, unlearned, latest_figures, date_column, unmeasured), record


def _sole_examples(trial: Trial) -> Bools:
    """The cells of labels that only one group has. Without that group, a model would not even know their names."""
    positive, groups = trial.labels.positive, trial.samples.groups
    first_group = groups[positive.argmax(axis=0)]
    elsewhere = (positive & (groups[:, None] != first_group)).any(axis=0)
    return np.asarray(positive & ~elsewhere)


def _without_cells(cells: Bools, scores: Floats, on: Bools) -> Bools:
    """The decisions if those cells' labels did not exist. A row that loses its only tag gets the next best."""
    kept = on & ~cells
    emptied = np.flatnonzero(on.any(axis=1) & ~kept.any(axis=1))
    kept[emptied, np.where(cells, -np.inf, scores)[emptied].argmax(axis=1)] = True
    return kept & ~cells


class _Rescored(Trial):
    """A trial that has the held-out scores of a larger one, for fitting a rule on some of its rows."""

    def __init__(self, whole: Trial, scores: Floats, without: Index) -> None:
        super().__init__(whole.method, whole.samples, whole.labels.hide(without), whole.seed, whole.hierarchy)
        self._scores = scores[self.labels.is_labelled[whole.labels.labelled_rows]]

    def held_out_scores(self, folds: int) -> Floats:
        return self._scores


def _from_own_scores(trial: Trial, thresholder: Thresholder | None, decided: Predictor) -> Judged | None:
    rows, scores = trial.labels.labelled_rows, trial.fit.held_out
    if scores is None:
        return None
    if thresholder is None or not isinstance(decided, Thresholded):
        inner = decided.inner if isinstance(decided, Consistent) else decided
        inner = inner.inner if isinstance(inner, Restricted) and inner.inner else inner
        cuts_at_half = type(inner).decide is Predictor.decide
        return Judged(rows, scores, scores > 0.5) if cuts_at_half else None
    if thresholder.learns_little and len(rows) >= _ROWS_FOR_ONE_CUT:
        return Judged(rows, scores, decided.rule.margins(scores) > 0)
    on = np.zeros(scores.shape, bool)
    for fold in trial.folds(_FOLDS):
        places = rows.searchsorted(fold)
        on[places] = _Rescored(trial, scores, fold).rule(thresholder).margins(scores[places]) > 0
    return Judged(rows, scores, on)


def _decided_blind(trial: Trial, thresholder: Thresholder | None, rows: Index) -> tuple[Floats, Bools]:
    scores, margins = trial.hiding(rows).decided(thresholder).decide(trial.samples.X[rows])
    return scores, margins > 0


def _by_refitting(trial: Trial, thresholder: Thresholder | None, least_rows: int) -> Judged:
    folds = trial.folds(_FOLDS)
    needed = np.cumsum([len(fold) for fold in folds]).searchsorted(least_rows) + 1
    scores, on = zip(*(_decided_blind(trial, thresholder, fold) for fold in counted("fold", folds[:needed])))
    return Judged(np.concatenate(folds[:needed]), np.vstack(scores), np.vstack(on))


def _on_latest_rows(
    trial: Trial, thresholder: Thresholder | None, table: Table, overall: Figures
) -> tuple[Judged, str, float] | None:
    """The latest rows by a model of the earlier ones, if they fare differently; their date column; the day between."""
    labelled = trial.labels.labelled_rows
    dates = {name: table.cells[name][labelled] for name in table.with_role("date")}
    if not dates:
        return None
    column = max(dates, key=lambda name: len(np.unique(dates[name])))
    days = dates[column][~np.isnan(dates[column])]
    day = float(np.quantile(days, 1 - _LATEST_SHARE)) if len(days) else np.inf
    if len(rows := labelled[dates[column] > day]) < FEWEST_ROWS:
        return None
    with stage("the latest rows"):
        latest = Judged(rows, *_decided_blind(trial, thresholder, rows))
    (f1, low, high), usual = latest.figures(trial).values[0], overall.values[0, 0]
    return (latest, column, day) if abs(f1 - usual) > 0.03 and not low <= usual <= high else None


def figures_of(truth: Labels, on: Bools, groups: Index) -> Figures:
    cells = on & truth.positive, on & truth.known, truth.positive
    hits, given, true = (np.bincount(groups, marked.sum(axis=1)).astype(float) for marked in cells)
    shares = share_interval(2 * hits, given + true), share_interval(hits, given), share_interval(hits, true)
    return Figures(np.array(shares), len(truth))


def share_interval(parts: Floats, wholes: Floats, z: float = _Z) -> tuple[float, float, float]:
    """sum(parts) / sum(wholes) over independent groups, and its interval. With no wholes it is 0, from 0 to 1.

    It is Wilson's interval, for as many independent cells as would give the variance seen between the groups.
    """
    total = float(wholes.sum())
    if not total:
        return 0.0, 0.0, 1.0
    share = float(parts.sum()) / total
    variance = float(np.sum((parts - share * wholes) ** 2)) / total**2
    cells = min(share * (1 - share) / variance, total) if variance > 1e-15 else np.count_nonzero(wholes)
    centre = (share * cells + z**2 / 2) / (cells + z**2)
    reach = z * float(np.sqrt(share * (1 - share) * cells + z**2 / 4)) / (cells + z**2)
    return share, max(centre - reach, 0.0), min(centre + reach, 1.0)


def _per_label(truth: Labels, scores: Floats, on: Bools) -> Floats:
    positives, hits = truth.positive.sum(axis=0), (on & truth.positive).sum(axis=0)
    sides = zip(scores.T, truth.positive.T, truth.negative.T)
    areas = [area_under_curve(column[yes], column[no]) for column, yes, no in sides]
    given = (on & truth.known).sum(axis=0)
    return np.column_stack([positives, areas, ratio(hits, given, np.nan), ratio(hits, positives, np.nan)])


def _unproven(truth: Labels, per_label: Floats, groups: int) -> Bools:
    """Labels that were never found, or whose AUC is within what random scores reach one time in twenty."""
    positives, areas, _, recalls = per_label.T
    negatives, rows_in_a_group = truth.negative.sum(axis=0), len(truth) / groups
    chance_variance = ratio(rows_in_a_group * (positives + negatives + 1), 12 * positives * negatives)
    return np.asarray((recalls == 0) | (areas <= 0.5 + 1.645 * np.sqrt(chance_variance)))
