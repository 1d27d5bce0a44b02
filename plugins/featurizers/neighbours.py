"""Features that count the labels of a row's nearest training rows."""

from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Bools,
    FeatureMap,
    Featurizer,
    Floats,
    Index,
    Labels,
    Matrix,
    NeighbourIndex,
    Param,
    Samples,
    require_weighing,
)
from labelweave.core.numerics.arrays import dense, is_sparse, one_hot, ratio

_BINS = 10


class CountMap(FeatureMap):
    index: NeighbourIndex
    k: int
    positive: Bools
    known: Bools
    shared: bool
    coupling: Floats | None

    def columns_of(self, label: int) -> Index:
        return np.arange(self.positive.shape[1]) if self.shared else np.array([label])

    def _counts(self, neighbours: Index) -> Floats:
        """C_j(x). Where some neighbours' cells are unknown, the known ones speak for all k."""
        on, seen = np.zeros((2, len(neighbours), self.positive.shape[1]), np.int16)
        for nodes in neighbours.T:
            on += self.positive.take(nodes, axis=0)
            seen += self.known.take(nodes, axis=0)
        counts = self.k * ratio(on, seen)
        return np.asarray(np.round(counts if self.coupling is None else counts @ self.coupling))

    def transform(self, X: Matrix, columns: Index) -> Matrix:
        return self._counts(self.index.search(X, self.k)[0])[:, columns]

    def transform_training(self, samples: Samples, columns: Index) -> Matrix:
        return self._counts(samples.neighbours(self.k, other_groups=True)[0])[:, columns]


class NeighbourCounts(Featurizer):
    """How many of the k nearest training rows carry each label. A training row's own group does not count."""

    honours_weights = False

    k: Annotated[int, Param("neighbours", ge=1, le=1000)] = 10
    columns: Annotated[
        Literal["own", "all", "coupled"],
        Param("a label sees its own count, all counts, or its count mixed with similar labels'"),
    ] = "own"

    def numbers_for_a_label(self, columns: int, labels: int) -> int:
        return self.k + 1 if self.columns == "own" else labels

    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap:
        require_weighing(self, train.weights)
        coupling = label_coupling(train.X, labels.positive) if self.columns == "coupled" else None
        k = min(self.k, len(train) - 1)
        return CountMap(train.index, k, labels.positive, labels.known, self.columns == "all", coupling)


def label_coupling(X: Matrix, positive: Bools) -> Floats:
    """CML-kNN's similarity of labels by the feature values that their rows share, shape (q, q).

    Values are ten equal-frequency bins; in sparse data, they are zero and not zero.
    """
    carriers = positive.astype(float)
    sizes = carriers.sum(axis=0)
    if is_sparse(X):
        present = dense((X != 0).T @ carriers)
        F = np.vstack([present, sizes - present])
    else:
        edges = np.quantile(X, np.arange(1, _BINS) / _BINS, axis=0)
        F = np.vstack([one_hot(cuts.searchsorted(x), _BINS).T @ carriers for x, cuts in zip(X.T, edges.T)])
    overlap = np.array([np.minimum(F[:, [j]], F).sum(axis=0) for j in range(len(sizes))])
    products = np.outer(sizes, sizes)
    coupling = products / (sizes[:, None] + sizes + products) * overlap / np.maximum.outer(sizes, sizes)
    return np.asarray(coupling / np.sqrt(np.outer(coupling.diagonal(), coupling.diagonal())))
