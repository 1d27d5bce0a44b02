"""The two groups of rows that each label has."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from labelweave.core import Centres, Floats, Index, Labels


def label_sides(labels: Labels, max_rows: int, rng: Generator) -> tuple[list[Index], tuple[str, ...]]:
    """Label 0's positives, its negatives, label 1's positives and so on; and a remark if any was sampled."""
    sides: list[Index] = [
        np.flatnonzero(side[:, j]) for j in range(labels.count) for side in (labels.positive, labels.negative)
    ]
    if max(map(len, sides)) <= max_rows:
        return sides, ()
    # All sides favour the same rows, so that labels share many of their centres.
    priority = rng.permutation(len(labels))
    sampled: list[Index] = [np.sort(rows[np.argsort(priority[rows])[:max_rows]]) for rows in sides]
    return sampled, (f"Centres come from a sample of at most {max_rows:,} rows on each side of a label.",)


def stacked_centres(sides: list[Floats], remarks: tuple[str, ...]) -> Centres:
    """From the centres of each side, in the order of `label_sides`."""
    bounds = np.cumsum([0, *map(len, sides)])[::2]
    return Centres(np.vstack(sides), [np.arange(a, b) for a, b in pairwise(bounds)], None, remarks)
