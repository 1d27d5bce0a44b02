"""LIFT's clusterer."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Centres, Clusterer, Floats, Index, Labels, Param, Samples
from labelweave.core.numerics.budget import require_memory
from labelweave.core.numerics.kmeans import kmeans
from labelweave.plugins.clusterers.sides import label_sides, stacked_centres

MAX_CENTRES = 300
MAX_ROWS = 10_000


def centre_counts(labels: Labels, ratio: float) -> Index:
    """LIFT's m = ceil(r min(positives, negatives)) for each label, up to a bound."""
    smaller = np.minimum(labels.positive.sum(axis=0), labels.negative.sum(axis=0))
    return np.asarray(np.clip(np.ceil(ratio * smaller - 1e-9), 1, MAX_CENTRES).astype(int))


def check_centres_fit(train: Samples, counts: Index) -> tuple[str, ...]:
    """Refuse centres that cannot be held, and remark on counts that met the bound."""
    total, width = 2 * int(counts.sum()), train.X.shape[1]
    require_memory(40.0 * total * width, f"holding {total:,} centres of {width:,} features")
    return (f"A side of a label has at most {MAX_CENTRES} centres.",) if counts.max() == MAX_CENTRES else ()


def side_centres(
    train: Samples, labels: Labels, counts: Index, rng: Generator
) -> tuple[list[Floats], tuple[str, ...]]:
    """The centres of each side, in the order of `label_sides`, and remarks."""
    bounded = check_centres_fit(train, counts)
    sides, sampled = label_sides(labels, MAX_ROWS, rng)
    centres = [kmeans(train.X[rows], int(count), rng)[0] for rows, count in zip(sides, counts.repeat(2))]
    return centres, bounded + sampled


class KMeans(Clusterer):
    """k-means on each side, with as many centres on both (Zhang and Wu, 2015)."""

    ratio: Annotated[float, Param("centres for each row of a label's smaller side", gt=0, le=1)] = 0.1

    def find_centres(self, train: Samples, labels: Labels, rng: Generator) -> Centres:
        return stacked_centres(*side_centres(train, labels, centre_counts(labels, self.ratio), rng))
