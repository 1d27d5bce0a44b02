"""How a model's quality grows with the labelled rows."""

import numpy as np

from labelweave.core import FEWEST_ROWS, Index, Labels, Thresholder, Trial, counted, shuffled_by_group
from labelweave.core.pipeline.figures import figures_of
from labelweave.core.pipeline.judging import decided_rows, judge
from labelweave.core.pipeline.record import HeldOut

_SHARES = (0.125, 0.25, 0.5, 0.75)
_MOST_JUDGED = 2000


def learning_curve(
    trial: Trial, thresholder: Thresholder | None, held_out: HeldOut | None
) -> list[tuple[int, float]]:
    """Labelled rows, and micro-F1. Every point is measured on the same rows, each scored without its own labels."""
    if held_out is None:
        return []
    labelled, groups = trial.labels.labelled_rows, trial.samples.groups
    order = labelled[shuffled_by_group(groups[labelled], np.random.default_rng(trial.seed))]
    if held_out.columns is not None:
        return _on_shortlists(trial, thresholder, held_out, order)
    judged = np.sort(order[-_MOST_JUDGED:])

    def f1(on: np.ndarray) -> float:
        return float(figures_of(trial.judged.take(judged), on, groups[judged]).values[0, 0])

    points = []
    for share in counted("learning curve, point", _SHARES):
        smaller = trial.hiding(order[int(share * len(order)) :])
        if len(smaller.labels.labelled_rows) < FEWEST_ROWS or not smaller.labels.varied.any():
            continue
        predictor = smaller.decided(thresholder)
        on = predictor.decide(trial.samples.X[judged])[1] > 0
        is_seen = smaller.labels.is_labelled[judged]
        if is_seen.any() and (own := judge(smaller, thresholder, predictor, "every row")):
            by_row = np.argsort(own.rows)
            on[is_seen] = own.on[by_row[own.rows[by_row].searchsorted(judged[is_seen])]]
        points.append((len(smaller.labels.labelled_rows), f1(on)))
    return [*points, (len(labelled), f1(held_out.at(trial.samples.origin[judged]).on))]


def _on_shortlists(
    trial: Trial, thresholder: Thresholder | None, held_out: HeldOut, order: Index
) -> list[tuple[int, float]]:
    """With many labels, the rows that are measured are left out of every smaller fit."""
    scored = order[np.isin(trial.samples.origin[order], held_out.rows)]
    judged, points = np.sort(scored[-min(_MOST_JUDGED, len(order) // 5) :]), []
    others = order[~np.isin(order, judged)]
    for share in counted("learning curve, point", _SHARES):
        smaller = trial.hiding(np.append(judged, others[int(share * len(order)) :]))
        if len(smaller.labels.labelled_rows) >= FEWEST_ROWS and smaller.labels.varied.any():
            figures = decided_rows(trial, smaller.decided(thresholder), judged).figures(trial)
            points.append((len(smaller.labels.labelled_rows), float(figures.values[0, 0])))
    own = held_out.at(trial.samples.origin[judged])
    whole = figures_of(Labels(own.positive, own.known), own.on, trial.samples.groups[judged])
    return [*points, (len(order), float(whole.values[0, 0]))]
