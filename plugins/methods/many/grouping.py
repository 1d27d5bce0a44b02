"""Groups within groups of labels that have similar rows."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from labelweave.core import Index, Matrix
from labelweave.core.numerics.arrays import unit_rows, used_columns
from labelweave.core.numerics.kmeans import balanced_kmeans

_SLACK = 1.5  # How many times its even share of the labels a group may have.


def label_levels(X: Matrix, positives: Matrix, branches: int, rng: Generator) -> tuple[Index, list[Index]]:
    """The labels in an order in which every group is a run, and the bounds of the runs at each level.

    The first level is one group, and the last has a group for each label.
    """
    count, depth = positives.shape[1], 1
    while branches**depth < count:
        depth += 1
    order, levels = np.arange(count), [np.array([0, count])]
    if depth > 1:
        profiles = unit_rows(positives.T.tocsr().astype(np.float32) @ X.astype(np.float32))
    for remaining in range(depth, 1, -1):
        bounds = [0]
        for start, stop in pairwise(levels[-1].tolist()):
            own, size = order[start:stop], stop - start
            parts = int(np.ceil(size ** (1 / remaining) - 1e-9))
            most = int(np.ceil(_SLACK * size / parts))
            groups = balanced_kmeans(used_columns(profiles[own])[1], parts, most, rng)
            order[start:stop] = own[np.argsort(groups, kind="stable")]
            bounds += (start + np.cumsum(np.unique(groups, return_counts=True)[1])).tolist()
        levels.append(np.array(bounds))
    return order, [*levels, np.arange(count + 1)]
