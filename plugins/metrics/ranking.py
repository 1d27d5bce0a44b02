"""Metrics of each row's ranking of its known labels. A tie counts against the model."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np

from labelweave.core import Bools, Floats, Index, Labels, Metric, Param, Shortlist, beside_truth
from labelweave.core.numerics.arrays import ratio
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks


def _ranks(truth: Labels, scores: Floats) -> tuple[Bools, Index, Index]:
    """In falling order of score: which labels are true, and how many labels, and true labels, score as high."""
    negated = np.where(truth.known, -scores, np.inf)
    order = negated.argsort(axis=1) + truth.count * np.arange(len(scores))[:, None]
    ordered, true = negated.take(order), truth.positive.take(order)
    ranks, hits = np.broadcast_to(np.arange(1, truth.count + 1), order.shape), true.cumsum(axis=1)
    tied = ordered[:, :-1] == ordered[:, 1:]
    if tied.any():
        ranks = ranks.copy()
        ranks[:, :-1][tied] = truth.count
        ranks = np.minimum.accumulate(ranks[:, ::-1], axis=1)[:, ::-1]
        hits = np.take_along_axis(hits, ranks - 1, axis=1)
    return true, ranks, hits


def _rankable(truth: Labels) -> Bools:
    return np.asarray(truth.positive.any(axis=1) & truth.negative.any(axis=1))


def _uncounted(truth: Labels, counted: Bools) -> dict[str, int]:
    left_out = truth.is_labelled & ~counted
    return {"rows with no label or every label, which cannot be ranked": int(left_out.sum())}


def _in_blocks(chosen: Bools, truth: Labels) -> list[Index]:
    rows = np.flatnonzero(chosen)
    return [rows[block] for block in row_blocks(len(rows), 8 * truth.count, CACHE_BYTES // 8)]


def _top(gains: Any, truth: Labels, scores: Floats, k: int) -> Any:
    """The gains of each row's k best-scored labels. Among tied labels, the least gain comes first."""
    order = np.lexsort((gains, np.where(truth.known, -scores, np.inf)))
    return np.take_along_axis(gains, order[:, :k], axis=1)


def _by_place(truth: Labels, listed: Shortlist, k: int) -> tuple[Labels, Floats, Index]:
    """The truth, scores and labels at each place of a shortlist, followed by up to k unlisted negatives at 0."""
    whole, placed = beside_truth(listed, truth)
    unlisted = np.arange(k) < (truth.negatives(axis=1) - placed.negatives(axis=1))[:, None]
    more = (0, 0), (0, k)
    cells = Labels(
        np.pad(placed.positive, more), np.hstack([placed.known, unlisted]), ("",) * (whole.width + k)
    )
    return cells, np.pad(whole.scores, more), np.pad(whole.labels, more)


class _RowMean(Metric):
    @abstractmethod
    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        """For rows that have a true label."""

    def counted(self, truth: Labels) -> Bools:
        return _rankable(truth)

    def value_without_labels(self) -> float:
        return 0.0

    def row_terms(self, truth: Labels, scores: Floats, predicted: Bools) -> tuple[Floats, Floats]:
        counted = self.counted(truth)
        values = self.value_without_labels() * counted
        for rows in _in_blocks(counted & truth.positive.any(axis=1), truth):
            values[rows] = self.row_values(truth.take(rows), scores[rows])
        return values, counted.astype(float)

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        values, counted = self.row_terms(truth, scores, predicted)
        return float(ratio(values.sum(), counted.sum(), np.nan))

    def skipped(self, truth: Labels) -> dict[str, int]:
        return _uncounted(truth, self.counted(truth))


class _PaperMetric(_RowMean):
    convention: Annotated[
        Literal["papers", "scikit_learn"], Param("`scikit_learn` keeps rows with no label or every label")
    ] = "papers"

    def counted(self, truth: Labels) -> Bools:
        return _rankable(truth) if self.convention == "papers" else truth.is_labelled


class RankingLoss(_PaperMetric):
    """The share of (true, false) label pairs that are not in the right order."""

    greater_is_better = False

    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        true, ranks, hits = _ranks(truth, scores)
        pairs = truth.positive.sum(axis=1) * truth.negative.sum(axis=1)
        return np.asarray(((ranks - hits) * true).sum(axis=1) / np.maximum(pairs, 1))


class OneError(_PaperMetric):
    """How often the top label is false."""

    greater_is_better = False

    def value_without_labels(self) -> float:
        return 1.0

    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        best_true = np.where(truth.positive, scores, -np.inf).max(axis=1, keepdims=True)
        return np.asarray(((scores >= best_true) & truth.negative).any(axis=1), float)

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        placed, scores, _ = _by_place(truth, listed, 1)
        return self.measure(placed, scores, placed.positive)


class Coverage(_PaperMetric):
    """The rank of the last true label, minus 1. Under `scikit_learn`, nothing is subtracted."""

    greater_is_better = False
    normalise: Annotated[bool, Param("divide by the number of labels")] = False

    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        worst_true = np.where(truth.positive, scores, np.inf).min(axis=1, keepdims=True)
        depth = ((scores >= worst_true) & truth.known).sum(axis=1) - int(self.convention == "papers")
        return np.asarray(depth / (truth.count if self.normalise else 1))


class AveragePrecision(_PaperMetric):
    """For each true label, the share of the labels ranked as high that are true."""

    greater_is_better = True

    def value_without_labels(self) -> float:
        return 1.0

    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        true, ranks, hits = _ranks(truth, scores)
        return np.asarray((hits * true / ranks).sum(axis=1) / true.sum(axis=1))


class _AtK(_RowMean):
    greater_is_better = True
    k: Annotated[int, Param("how many of the top labels count", ge=1)] = 3

    def top(self, truth: Labels, scores: Floats) -> Bools:
        return np.asarray(_top(truth.positive, truth, scores, self.k))

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        placed, scores, _ = _by_place(truth, listed, self.k)
        return self.measure(placed, scores, placed.positive)


class PrecisionAtK(_AtK):
    """The share of the top k labels that are true."""

    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        return np.asarray(self.top(truth, scores).sum(axis=1) / np.minimum(self.k, truth.known.sum(axis=1)))


class NdcgAtK(_AtK):
    """Discounted gain of the top k labels, over the best possible."""

    def row_values(self, truth: Labels, scores: Floats) -> Floats:
        top = self.top(truth, scores)
        discounts = 1 / np.log2(np.arange(top.shape[1]) + 2)
        best = np.cumsum(discounts)[np.minimum(truth.positive.sum(axis=1), len(discounts)) - 1]
        return np.asarray(top @ discounts / best)


class PspAtK(Metric):
    """Propensity-scored precision at k (Jain et al., 2016), over the best possible. Rare labels count for more."""

    greater_is_better = True
    needs_training = True
    k: Annotated[int, Param("how many of the top labels count", ge=1)] = 3
    a: Annotated[float, Param("the propensity model's exponent A", ge=0)] = 0.55
    b: Annotated[float, Param("the propensity model's offset B", gt=0)] = 1.5

    def inverse_propensities(self, training: Labels) -> Floats:
        """1 + (ln N - 1) ((B + 1) / (N_l + B))^A, for N labelled rows of which N_l have the label."""
        rows = len(training.labelled_rows)
        rarity = ((self.b + 1) / (training.positives() + self.b)) ** self.a
        return np.asarray(1 + (np.log(max(rows, np.e)) - 1) * rarity)

    def measure_with_training(
        self, truth: Labels, scores: Floats, predicted: Bools, training: Labels
    ) -> float:
        return self._share_of_best(truth, scores, self.inverse_propensities(training))

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        """With no training labels, all labels count alike."""
        return self._share_of_best(truth, scores, np.ones(truth.count))

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        placed, scores, labels = _by_place(truth, listed, self.k)
        weights = np.ones(truth.count) if training is None else self.inverse_propensities(training)
        return self._share_of_best(placed, scores, weights[labels])

    def _share_of_best(self, truth: Labels, scores: Floats, weights: Floats) -> float:
        gained = best = 0.0
        for rows in _in_blocks(_rankable(truth), truth):
            gains = truth.positive[rows] * (weights if weights.ndim == 1 else weights[rows])
            gained += _top(gains, truth.take(rows), scores[rows], self.k).sum()
            best += np.sort(gains, axis=1)[:, -self.k :].sum()
        return float(ratio(gained, best, np.nan))

    def skipped(self, truth: Labels) -> dict[str, int]:
        return _uncounted(truth, _rankable(truth))
