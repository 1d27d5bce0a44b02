"""How good a fitted model is on new rows, judged on training rows whose labels were held out."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.numerics.arrays import Bools, Floats, one_hot, ratio
from labelweave.core.numerics.label_statistics import area_under_curve, label_totals
from labelweave.core.parts.fitted import Fitted
from labelweave.core.pipeline.figures import Figures
from labelweave.core.pipeline.judging import Judged, decided_rows
from labelweave.core.pipeline.record import HeldOut, Record
from labelweave.core.pipeline.training import FEWEST_ROWS, Thresholder, Trial
from labelweave.core.progress import stage

_FEW_EXAMPLES = 5
_LATEST_SHARE = 0.25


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


def estimate_quality(
    trial: Trial, thresholder: Thresholder | None, judged: Judged, data: Dataset, record: Record, refit: bool
) -> tuple[Estimate, Record]:
    """The estimate, and `record` with the held-out rows behind it. `data` has the trial's rows.

    With `refit`, the latest rows are also judged by a model of the earlier ones.
    """
    is_sole = _have_one_group(trial) & (data.label_list is None and trial.hierarchy is None)

    def sole_cells(part: Judged) -> Bools:
        return part.truth(trial).positive & (is_sole if part.columns is None else is_sole[part.columns])

    def kept(part: Judged) -> HeldOut:
        places, groups = trial.samples.origin[part.rows], trial.samples.groups[part.rows]
        return HeldOut.of(
            places, groups, part.scores, part.on, part.truth(trial), sole_cells(part), part.columns
        )

    judged = replace(judged, on=_without_cells(sole_cells(judged), judged.scores, judged.on))
    truth, groups = trial.judged.take(judged.rows), trial.samples.groups[judged.rows]
    overall, record = judged.figures(trial), replace(record, held_out=kept(judged))
    latest_figures, date_column = None, ""
    if refit and (latest := _on_latest_rows(trial, thresholder, data.table, overall)):
        on_latest, date_column, day = latest
        latest_figures = on_latest.figures(trial)
        record = replace(record, latest=kept(on_latest), latest_after=day)
    per_label = _per_label(judged.truth(trial), judged, truth.count)
    unproven = _unproven(truth, per_label, len(np.unique(groups))) | ~trial.labels.varied
    few_examples = np.minimum(truth.positives(), truth.negatives()) < _FEW_EXAMPLES
    unlearned = (unproven & ~few_examples) | ~trial.modelled
    per_label[:, 0] = trial.labels.positives()
    unmeasured = tuple(truth.names[j] for j in np.flatnonzero(unproven & ~unlearned))
    return Estimate(overall, per_label, unlearned, latest_figures, date_column, unmeasured), record


def _have_one_group(trial: Trial) -> Bools:
    """The labels that only one group has. Without that group, a model would not even know their names."""
    groups = trial.samples.groups
    by_group = one_hot(groups, int(groups.max()) + 1).T @ trial.labels.listed
    return np.asarray((by_group > 0).sum(axis=0) == 1)


def _without_cells(cells: Bools, scores: Floats, on: Bools) -> Bools:
    """The decisions if those cells' labels did not exist. A row that loses its only tag gets the next best."""
    kept = on & ~cells
    emptied = np.flatnonzero(on.any(axis=1) & ~kept.any(axis=1))
    kept[emptied, np.where(cells, -np.inf, scores)[emptied].argmax(axis=1)] = True
    return kept & ~cells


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
        latest = decided_rows(trial, trial.hiding(rows).decided(thresholder), rows)
    (f1, low, high), usual = latest.figures(trial).values[0], overall.values[0, 0]
    return (latest, column, day) if abs(f1 - usual) > 0.03 and not low <= usual <= high else None


def _per_label(truth: Labels, judged: Judged, count: int) -> Floats:
    """A shortlist gives no AUC."""
    cells = truth.positive, judged.on & truth.positive, judged.on & truth.known
    positives, hits, given = (label_totals(marked, judged.columns, count) for marked in cells)
    areas = [np.nan] * count
    if judged.columns is None:
        sides = zip(judged.scores.T, truth.positive.T, truth.negative.T)
        areas = [area_under_curve(column[yes], column[no]) for column, yes, no in sides]
    return np.column_stack([positives, areas, ratio(hits, given, np.nan), ratio(hits, positives, np.nan)])


def _unproven(truth: Labels, per_label: Floats, groups: int) -> Bools:
    """Labels that were never found, or whose AUC is within what random scores reach one time in twenty."""
    positives, areas, _, recalls = per_label.T
    negatives, rows_in_a_group = truth.negatives(), len(truth) / groups
    chance_variance = ratio(rows_in_a_group * (positives + negatives + 1), 12 * positives * negatives)
    return np.asarray((recalls == 0) | (areas <= 0.5 + 1.645 * np.sqrt(chance_variance)))
