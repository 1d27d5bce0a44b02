"""Graphs over rows and over labels."""

import warnings
from typing import Annotated

import numpy as np

from labelweave.core import (
    Bools,
    Floats,
    Index,
    LabelGraph,
    Labels,
    LabelweaveWarning,
    Linker,
    Matrix,
    NeighbourIndex,
    Param,
    SampleGraph,
    Samples,
)
from labelweave.core.numerics.arrays import row_lists
from labelweave.core.numerics.budget import require_memory
from labelweave.core.numerics.distances import gaussian, mean_distance, relative_gaussian
from labelweave.core.numerics.label_statistics import label_cosines

_NO_HIERARCHY = "these labels have no hierarchy, so the label graph `hierarchy` joins none of them"


class LocalScales(Linker):
    scales: Floats
    typical: float

    def weights(self, nodes: Index, squared: Floats) -> Floats:
        return gaussian(squared, self._spreads(nodes, squared))

    def _spreads(self, nodes: Index, squared: Floats) -> Floats:
        return np.asarray(_reach(squared, self.typical)[:, None] * self.scales[nodes])

    def affinities(self, X: Matrix) -> tuple[Index, Floats, Bools]:
        nodes, squared = self.index.search(X, self.edges_per_row)
        return nodes, relative_gaussian(squared, self._spreads(nodes, squared)), squared[:, 0] == 0


def _reach(squared: Floats, typical: float) -> Floats:
    """The distance to the last neighbour. A row among its own duplicates gets a typical one."""
    return np.where(squared[:, -1] > 0, np.sqrt(squared[:, -1]), typical)


class NearestNeighbours(SampleGraph):
    """Each row's k nearest, weighted exp(-d^2 / (s_i s_l)), where s is the distance to the k-th."""

    k: Annotated[int, Param("neighbours of each row", ge=1)] = 10

    def join_rows(self, samples: Samples) -> tuple[Matrix, Linker]:
        require_memory(
            100.0 * len(samples) * min(self.k, len(samples)), f"a graph with {self.k:,} neighbours"
        )
        nodes, squared = samples.neighbours(self.k)
        apart = squared[squared[:, -1] > 0, -1]
        typical = float(np.sqrt(np.median(apart))) if len(apart) else 1.0
        linker = LocalScales(samples.index, self.k, _reach(squared, typical), typical)
        W = row_lists(linker.weights(nodes, squared), nodes, len(samples))
        return W.maximum(W.T), linker


class OneScale(Linker):
    spread: float

    def affinities(self, X: Matrix) -> tuple[Index, Floats, Bools]:
        nodes, squared = self.index.search(X, self.edges_per_row)
        return nodes, relative_gaussian(squared, self.spread), squared[:, 0] == 0


class Gaussian(SampleGraph):
    """LGC's dense graph, exp(-d^2 / (2 sigma^2)). It needs an n-by-n matrix."""

    width: Annotated[float, Param("sigma, as a share of the mean distance between rows", gt=0)] = 0.2

    def join_rows(self, samples: Samples) -> tuple[Matrix, Linker]:
        require_memory(40.0 * len(samples) ** 2, f"a dense graph of {len(samples):,} rows")
        squared = samples.points.squared_from(samples.X)
        spread = 2 * (self.width * mean_distance(squared)) ** 2
        W = gaussian(squared, spread)
        np.fill_diagonal(W, 0.0)
        return W, OneScale(NeighbourIndex(samples.X), len(samples), spread)


class Cosine(LabelGraph):
    """The cosine of two label columns."""

    def join_labels(self, labels: Labels) -> Floats:
        return np.asarray(label_cosines(labels.positive, labels.known) * (1 - np.eye(labels.count)))


class ExponentialCosine(LabelGraph):
    """exp(-decay (1 - cosine)), which joins even labels that never meet."""

    decay: Annotated[float, Param("how fast the weight falls", gt=0)] = 5.0

    def join_labels(self, labels: Labels) -> Floats:
        weights = np.exp(-self.decay * (1 - label_cosines(labels.positive, labels.known)))
        return np.asarray(weights * (1 - np.eye(labels.count)))


class ParentsAndChildren(LabelGraph):
    """Joins each label to its parents and its children in the labels' hierarchy, with weight 1."""

    def join_labels(self, labels: Labels) -> Floats:
        weights = np.zeros((labels.count, labels.count))
        if labels.hierarchy is None:
            warnings.warn(_NO_HIERARCHY, LabelweaveWarning, stacklevel=2)
            return weights
        links = labels.hierarchy.among(labels.names)
        weights[links.children, links.parents] = weights[links.parents, links.children] = 1.0
        return weights
