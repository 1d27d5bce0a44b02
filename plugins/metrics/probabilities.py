"""Metrics of the scores across rows."""

from typing import Annotated

import numpy as np

from labelweave.core import Bools, Floats, Labels, Metric, Param
from labelweave.core.numerics.label_statistics import area_under_curve


def label_areas(truth: Labels, scores: Floats) -> list[float]:
    columns = zip(scores.T, truth.positive.T, truth.negative.T)
    return [area_under_curve(column[on], column[off]) for column, on, off in columns]


def _average_precision(positives: Floats, negatives: Floats) -> float:
    """The mean, over the positives, of the precision of a cut at that positive's score."""
    if not len(positives):
        return np.nan
    hits, false = (len(side) - np.sort(side).searchsorted(positives) for side in (positives, negatives))
    return float((hits / (hits + false)).mean())


class MicroAuprc(Metric):
    """The area under the precision-recall curve of all cells together, in steps, with no interpolation."""

    greater_is_better = True

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        return _average_precision(scores[truth.positive], scores[truth.negative])


class MeanAveragePrecision(Metric):
    """Label-wise mAP: the mean area under the precision-recall curve, over the labels that have a positive."""

    greater_is_better = True

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        columns = zip(scores.T, truth.positive.T, truth.negative.T)
        areas = [_average_precision(column[on], column[off]) for column, on, off in columns if on.any()]
        return float(np.mean(areas)) if areas else np.nan

    def skipped(self, truth: Labels) -> dict[str, int]:
        without_positive = int((~truth.positive.any(axis=0)).sum())
        return {"labels with no positive in a test fold, which have no average precision": without_positive}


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
