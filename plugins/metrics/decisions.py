"""Metrics of the on and off decisions, over the known cells."""

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np

from labelweave.core import Bools, Floats, Index, Labels, Metric, Param, Shortlist, beside_truth, label_counts
from labelweave.core.numerics.arrays import ratio

Average = Literal["micro", "macro", "sample"]
EMPTY_LABELS = "labels with no positive and no prediction in a fold, which macro averages leave out"


def _wrong(truth: Labels, predicted: Bools) -> Bools:
    return np.asarray((predicted != truth.positive) & truth.known)


def _counts(truth: Labels, predicted: Bools, axis: int | None) -> list[Index]:
    """Hits, predicted labels and true labels."""
    cells = predicted & truth.positive, predicted & truth.known, truth.positive
    return [np.asarray(np.count_nonzero(marked, axis=axis)) for marked in cells]


class HammingLoss(Metric):
    """The share of cells that are wrong."""

    greater_is_better = False

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        wrong = _wrong(truth, predicted)
        return float(ratio(np.count_nonzero(wrong), np.count_nonzero(truth.known), np.nan))

    def row_terms(self, truth: Labels, scores: Floats, predicted: Bools) -> tuple[Floats, Floats]:
        return _wrong(truth, predicted).sum(axis=1, dtype=float), truth.known.sum(axis=1, dtype=float)

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        whole, placed = beside_truth(listed, truth)
        return float(ratio(_wrong(placed, whole.margins > 0).sum(), truth.knowns().sum(), np.nan))


class ExactMatch(Metric):
    """The share of rows with no wrong cell."""

    greater_is_better = True

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        wrong_rows = _wrong(truth, predicted).any(axis=1).sum()
        return 1 - float(ratio(wrong_rows, len(truth.labelled_rows), np.nan))

    def row_terms(self, truth: Labels, scores: Floats, predicted: Bools) -> tuple[Floats, Floats]:
        counted = truth.is_labelled.astype(float)
        return counted - _wrong(truth, predicted).any(axis=1), counted

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        whole, placed = beside_truth(listed, truth)
        wrong_rows = _wrong(placed, whole.margins > 0).any(axis=1).sum()
        return 1 - float(ratio(wrong_rows, len(truth.labelled_rows), np.nan))


class Overlap(Metric):
    """A ratio of counts, pooled over all cells (micro), or averaged over labels (macro) or rows (sample)."""

    greater_is_better = True
    when_empty: Annotated[
        float | None,
        Param(
            "the value of 0 / 0, as scikit-learn's zero_division; null is 0, but a macro average leaves out "
            "a label with no positive and no prediction",
            ge=0,
            le=1,
        ),
    ] = None

    @abstractmethod
    def fraction(self, hits: Index, predicted: Index, true: Index) -> tuple[Index, Index]: ...

    @abstractmethod
    def averaging(self) -> Average: ...

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        axis = {"micro": None, "macro": 0, "sample": 1}[self.averaging()]
        hits, given, true = _counts(truth, predicted, axis)
        return self.of_counts(hits, given, true, np.asarray(truth.known.any(axis=axis)))

    def row_terms(self, truth: Labels, scores: Floats, predicted: Bools) -> tuple[Floats, Floats] | None:
        if self.averaging() == "macro":
            return None
        top, bottom = self.fraction(*_counts(truth, predicted, axis=1))
        if self.averaging() == "micro":
            return top.astype(float), bottom.astype(float)
        return ratio(top, bottom, self.when_empty or 0.0) * truth.is_labelled, truth.is_labelled.astype(float)

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        if self.averaging() == "macro":
            return self.of_counts(*label_counts(truth, listed), truth.knowns() > 0)
        whole, placed = beside_truth(listed, truth)
        axis = None if self.averaging() == "micro" else 1
        hits, given, true = _counts(placed, whole.margins > 0, axis)
        return self.of_counts(hits, given, true, np.asarray(truth.is_labelled[:, None].any(axis=axis)))

    def of_counts(self, hits: Index, predicted: Index, true: Index, seen: Bools) -> float:
        """The mean over the labels, the rows or the one pool of cells. `seen` marks those with a known cell."""
        values = ratio(*self.fraction(hits, predicted, true), self.when_empty or 0.0)
        counted = seen & (predicted + true > 0) if self.skips_empty_labels else seen
        return float(ratio((values * counted).sum(), counted.sum(), np.nan))

    @property
    def skips_empty_labels(self) -> bool:
        return self.averaging() == "macro" and self.when_empty is None

    def left_out(self, truth: Labels, predicted: Bools) -> dict[str, int]:
        empty = truth.known.any(axis=0) & ~(truth.positive | (predicted & truth.known)).any(axis=0)
        return {EMPTY_LABELS: int(empty.sum())} if self.skips_empty_labels else {}


class _F1(Overlap):
    def fraction(self, hits: Index, predicted: Index, true: Index) -> tuple[Index, Index]:
        return 2 * hits, predicted + true


class MicroF1(_F1):
    """F1 of the counts pooled over all labels."""

    def averaging(self) -> Average:
        return "micro"


class MacroF1(_F1):
    """The mean of each label's F1."""

    def averaging(self) -> Average:
        return "macro"


class SampleF1(_F1):
    """The mean of each row's F1, which the MLGC paper calls micro-F1."""

    def averaging(self) -> Average:
        return "sample"


class _Averaged(Overlap):
    average: Annotated[Average, Param("pool all cells, or average over labels or rows")] = "micro"

    def averaging(self) -> Average:
        return self.average


class Precision(_Averaged):
    """The share of predicted labels that are true."""

    def fraction(self, hits: Index, predicted: Index, true: Index) -> tuple[Index, Index]:
        return hits, predicted


class Recall(_Averaged):
    """The share of true labels that are predicted."""

    def fraction(self, hits: Index, predicted: Index, true: Index) -> tuple[Index, Index]:
        return hits, true


class Jaccard(_Averaged):
    """The intersection of true and predicted labels over their union."""

    average: Annotated[Average, Param("pool all cells, or average over labels or rows")] = "sample"

    def fraction(self, hits: Index, predicted: Index, true: Index) -> tuple[Index, Index]:
        return hits, predicted + true - hits
