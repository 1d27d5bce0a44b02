"""LIFT's clusterer."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Centres, Clusterer, Index, Labels, Param, Samples, Settings
from labelweave.core.numerics.budget import require_memory
from labelweave.core.numerics.kmeans import kmeans
from labelweave.plugins.clusterers.sides import label_sides, stacked_centres


class CountedCentres(Settings):
    """The settings of parts that use LIFT's number of centres, m = ceil(r min(positives, negatives))."""

    ratio: Annotated[float, Param("centres for each row of a label's smaller side", gt=0, le=1)] = 0.1
    max_centres: Annotated[int, Param("the most centres on a side", ge=1)] = 300
    max_rows: Annotated[int, Param("a larger side is sampled", ge=2)] = 10_000

    def plan(
        self, train: Samples, labels: Labels, rng: Generator
    ) -> tuple[Index, list[Index], tuple[str, ...]]:
        """Each label's count, the rows of each side, and remarks."""
        smaller = np.minimum(labels.positive.sum(axis=0), labels.negative.sum(axis=0))
        wanted = np.maximum(np.ceil(self.ratio * smaller - 1e-9), 1).astype(int)
        counts, width = np.minimum(wanted, self.max_centres), train.X.shape[1]
        require_memory(
            80.0 * counts.sum() * width, f"holding {2 * counts.sum():,} centres of {width:,} features"
        )
        sides, remarks = label_sides(labels, self.max_rows, rng)
        if (wanted > counts).any():
            remarks += (f"A side of a label has at most {self.max_centres:,} centres.",)
        return counts, sides, remarks


class KMeans(CountedCentres, Clusterer):
    """k-means on each side, with as many centres on both (Zhang and Wu, 2015)."""

    def find_centres(self, train: Samples, labels: Labels, rng: Generator) -> Centres:
        counts, sides, remarks = self.plan(train, labels, rng)
        centres = [kmeans(train.X[rows], int(count), rng)[0] for rows, count in zip(sides, counts.repeat(2))]
        return stacked_centres(centres, remarks)
