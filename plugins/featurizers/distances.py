"""Label-specific features: distances to the centres of a label's positive and negative rows."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Clusterer,
    FeatureMap,
    Featurizer,
    Floats,
    Index,
    Labels,
    Matrix,
    Param,
    Samples,
    default,
)
from labelweave.core.numerics.arrays import take_rows
from labelweave.core.numerics.distances import Points
from labelweave.core.numerics.kmeans import kmeans
from labelweave.plugins.clusterers.kmeans import CountedCentres


class DistanceMap(FeatureMap):
    centres: Matrix
    of_label: tuple[Index, ...]
    # Where the centres are training rows: their places among the samples, and in the caller's data.
    rows: Index | None
    origins: Index | None
    notes: tuple[str, ...]

    @cached_property
    def _points(self) -> Points:
        return Points(self.centres)

    def columns_of(self, label: int) -> Index:
        return self.of_label[label]

    def transform(self, X: Matrix, columns: Index) -> Matrix:
        whole = len(columns) == self.centres.shape[0]
        points = self._points if whole else Points(self.centres[columns])
        distances = np.empty((X.shape[0], len(columns)))
        for block in points.query_blocks(X.shape[0]):
            np.sqrt(points.squared_from(X[block]), out=distances[block])
        return distances

    def transform_training(self, samples: Samples, columns: Index) -> Matrix:
        if self.rows is None or not samples.points.all_pairs_fit:
            return self.transform(samples.X, columns)
        return np.sqrt(samples.points.all_pairs.take(self.rows[columns], axis=1), dtype=float)

    def anchors(self) -> Index | None:
        return self.origins

    def remarks(self) -> list[str]:
        return list(self.notes)

    def tallies(self) -> dict[str, int]:
        return {"centres": sum(map(len, self.of_label))}


class CentreDistances(Featurizer):
    """A label's features are the Euclidean distances to its own centres."""

    clusterer: Annotated[Clusterer, Param("finds the centres")] = default("affinity_propagation")

    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap:
        found = self.clusterer.find_centres(train, labels, rng)
        origins = None if found.rows is None else train.origin[found.rows]
        return DistanceMap(found.points, tuple(found.of_label), found.rows, origins, found.remarks)


class SortedMap(FeatureMap):
    """`centres` holds `count` for each side of each label, side after side."""

    centres: Floats
    count: int
    notes: tuple[str, ...]

    def remarks(self) -> list[str]:
        return list(self.notes)

    def columns_of(self, label: int) -> Index:
        return 2 * self.count * label + np.arange(2 * self.count)

    def transform(self, X: Matrix, columns: Index) -> Matrix:
        distances = np.sqrt(Points(take_rows(self.centres, columns)).squared_from(X))
        return np.sort(distances.reshape(-1, self.count), axis=1).reshape(distances.shape)


class SortedDistances(CountedCentres, Featurizer):
    """LIFT's distances with one count for all labels, sorted so that a column means the same for each."""

    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap:
        counts, sides, notes = self.plan(train, labels, rng)
        count = int(np.ceil(np.median(counts)))
        found = (kmeans(train.X[rows], count, rng)[0] for rows in sides)
        return SortedMap(
            np.vstack([centres[np.arange(count) % len(centres)] for centres in found]), count, notes
        )
