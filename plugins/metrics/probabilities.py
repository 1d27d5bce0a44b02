"""Metrics of the scores across rows."""

from typing import Annotated

import numpy as np

from labelweave.core import Bools, Floats, Labels, Metric, Param
from labelweave.core.numerics.label_statistics import area_under_curve


def label_areas(truth: Labels, scores: Floats) -> list[float]:
    columns = zip(scores.T, truth.positive.T, truth.negative.T)
    return [area_under_curve(column[on], column[off]) for column, on, off in columns]


class MicroAuc(Metric):
    """The area under the ROC curve of all cells together."""

    greater_is_better = True

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        return area_under_curve(scores[truth.positive], scores[truth.negative])


class MacroAuc(Metric):
    """The mean area under the ROC curve, over the labels that have both classes."""

    greater_is_better = True

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        return float(np.nanmean(label_areas(truth, scores))) if truth.varied.any() else np.nan

    def skipped(self, truth: Labels) -> dict[str, int]:
        return {"labels with one class in a test fold, which have no AUC": int((~truth.varied).sum())}


class CalibrationError(Metric):
    """Expected calibration error: how far the scores are from the true rates, in equal-width bins of all cells."""

    greater_is_better = False
    bins: Annotated[int, Param("bins between 0 and 1", ge=1, le=1000)] = 10

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        known = scores[truth.known]
        bins = np.clip(known * self.bins, 0, self.bins - 1).astype(int)
        gaps = np.bincount(bins, known - truth.positive[truth.known])
        return float(np.abs(gaps).sum() / len(known)) if len(known) else np.nan
