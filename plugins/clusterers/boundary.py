"""ML-DFL's clusterer."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Centres, Clusterer, Floats, Index, Labels, Matrix, Param, Samples
from labelweave.core.numerics.arrays import (
    dense,
    one_hot,
    ratio,
    row_lists,
    scale_columns,
    scale_rows,
    unit_rows,
)
from labelweave.core.numerics.distances import gaussian, squared_distances
from labelweave.core.numerics.kmeans import kmeans
from labelweave.core.numerics.neighbours import smallest
from labelweave.plugins.clusterers.kmeans import CountedCentres
from labelweave.plugins.clusterers.sides import stacked_centres


def boundary_graph(squared: Floats, k: int) -> Matrix:
    """Gaussian affinities (P, N) among each row's k nearest of the other side, normalised by both sums."""
    forward, backward = (smallest(np.ascontiguousarray(D), min(k, D.shape[1])) for D in (squared, squared.T))
    spread = float(np.concatenate([forward[1].ravel(), backward[1].ravel()]).mean(dtype=float)) or 1.0
    A, B = (
        row_lists(gaussian(values.astype(float), spread), columns, width)
        for (columns, values), width in zip((forward, backward), squared.shape[::-1])
    )
    W = A.maximum(B.T).tocsr()
    return scale_columns(scale_rows(W, W.sum(axis=1) ** -0.5), W.sum(axis=0) ** -0.5)


def singular_pairs(W: Matrix, count: int) -> tuple[Floats, Floats]:
    """The leading left (P, m) and right (N, m) singular vectors, through the smaller side's Gram matrix."""
    if W.shape[0] > W.shape[1]:
        right, left = singular_pairs(W.T.tocsr(), count)
        return left, right
    values, vectors = np.linalg.eigh(dense(W @ W.T))
    left, sizes = vectors[:, ::-1][:, :count], np.sqrt(np.maximum(values[::-1][:count], 0.0))
    return left, (W.T @ left) * ratio(1.0, sizes * (sizes > 1e-6))


class Boundary(CountedCentres, Clusterer):
    """Clusters a label's two sides together, so that centres face each other (after Zhang, Fang and Li, 2015)."""

    k: Annotated[int, Param("neighbours on the other side", ge=1)] = 10
    max_rows: Annotated[int, Param("a larger side is sampled", ge=2, le=5000)] = 3000

    def find_centres(self, train: Samples, labels: Labels, rng: Generator) -> Centres:
        counts, sides, remarks = self.plan(train, labels, rng)
        centres = []
        for on, off, count in zip(sides[::2], sides[1::2], counts.tolist()):
            if train.points.all_pairs_fit:
                squared = train.points.all_pairs[on][:, off]
            else:
                squared = squared_distances(train.X[on], train.X[off])
            embedded = unit_rows(np.vstack(singular_pairs(boundary_graph(squared, self.k), count)))
            clusters = kmeans(embedded, count, rng)[1]
            centres += [_means(train.X[on], clusters[: len(on)]), _means(train.X[off], clusters[len(on) :])]
        return stacked_centres(centres, remarks)


def _means(X: Matrix, clusters: Index) -> Floats:
    _, codes, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    return np.asarray(dense(one_hot(codes, len(sizes)).T @ X) / sizes[:, None])
