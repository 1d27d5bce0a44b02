"""Precision, recall and F1 after adding every ancestor to both sides (Kiritchenko et al., 2005).

A wrong label then earns credit for the part of its way from the top that is right.
"""

from labelweave.core import Bools, Floats, Labels, Metric, Shortlist, with_ancestors
from labelweave.plugins.metrics.decisions import MicroF1, Overlap, Precision, Recall

NO_HIERARCHY = "folds with no hierarchy, where a hierarchical metric is the plain one"


def _with_ancestors(truth: Labels, predicted: Bools) -> tuple[Labels, Bools]:
    truth = with_ancestors(truth, truth.hierarchy)
    return truth, truth.hierarchy.lifted(predicted) if truth.hierarchy else predicted


class _Hierarchical(Overlap):
    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        truth, predicted = _with_ancestors(truth, predicted)
        return super().measure(truth, scores, predicted)

    def row_terms(self, truth: Labels, scores: Floats, predicted: Bools) -> tuple[Floats, Floats] | None:
        truth, predicted = _with_ancestors(truth, predicted)
        return super().row_terms(truth, scores, predicted)

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        if truth.hierarchy:
            return Metric.measure_shortlist(self, truth, listed, training)
        return super().measure_shortlist(truth, listed, training)

    def left_out(self, truth: Labels, predicted: Bools) -> dict[str, int]:
        flat = {} if truth.hierarchy else {NO_HIERARCHY: 1}
        return super().left_out(*_with_ancestors(truth, predicted)) | flat


class HierarchicalPrecision(_Hierarchical, Precision):
    """The share of predicted labels and their ancestors that are true."""


class HierarchicalRecall(_Hierarchical, Recall):
    """The share of true labels and their ancestors that are predicted, or lie above a predicted label."""


class HierarchicalF1(_Hierarchical, MicroF1):
    """The harmonic mean of hierarchical precision and recall, pooled over all rows."""
