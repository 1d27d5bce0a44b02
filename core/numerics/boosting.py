"""Gradient-boosted shallow trees (Friedman, 2001) for many binary problems at once.

A tree of depth D is stored level by level: node i's children are 2i + 1 and 2i + 2, and it has 2^D leaves.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from labelweave.core.numerics.arrays import Bools, Floats, Index, sigmoid

_ROUND_ROWS = 8000
# Sums of whole numbers below 2^24 are exact in float32, so BLAS threading cannot change a tree.
_UNITS = np.float32(2**24 // _ROUND_ROWS)
_LEAF_PENALTY = 3.0


def boost(
    X: Floats, targets: Bools, used: Bools, logits: Floats, depth: int, rate: float, cuts: int, rng: Generator
) -> Iterator[tuple[Index, Floats, Floats]]:
    """Endless rounds. Each yields features and thresholds (m, 2^D - 1) and leaf values (m, 2^D).

    `targets`, `used` and `logits` are (m, n). A problem learns from its `used` rows, but all of
    `logits` is updated in place, so the other rows show its held-out error.
    """
    (m, n), columns = targets.shape, np.ascontiguousarray(X.T)
    problems, penalty = np.arange(m)[:, None], np.float32(_LEAF_PENALTY * _UNITS)
    tops = np.nextafter(X.max(axis=0), -np.inf)
    while True:
        # Fresh cuts in each round, each between two rows' values, smooth the sum of the trees.
        tried = rng.integers(len(columns), size=cuts)
        a, b = columns[tried, rng.integers(n, size=(2, cuts))]
        levels = np.minimum(a + rng.random(cuts, np.float32) * (b - a), tops[tried])
        above = columns[tried] > levels[:, None]
        rows = rng.permutation(n)[: min(int(np.ceil(0.7 * n)), _ROUND_ROWS)]
        sides = np.ones((cuts + 1, len(rows)), np.float32)
        sides[:-1] = above.take(rows, axis=1)
        p = sigmoid(logits.take(rows, axis=1))
        moments = np.rint(
            np.array([targets.take(rows, axis=1) - p, p * (1 - p)]) * (used.take(rows, axis=1) * _UNITS)
        )
        # sums[0] is the gradient and sums[1] the curvature, of each node's rows above each cut, and of them all.
        sums = (moments.reshape(2 * m, -1) @ sides.T).reshape(2, m, 1, -1)
        node, picks = np.zeros((m, n), np.intp), []
        for level in range(depth):
            right, left = sums[..., :-1], sums[..., -1:] - sums[..., :-1]
            picks.append(
                best := (right[0] ** 2 / (right[1] + penalty) + left[0] ** 2 / (left[1] + penalty)).argmax(
                    axis=2
                )
            )
            node = 2 * node + above.ravel().take(
                (best * n).ravel().take(node + problems * 2**level) + np.arange(n)
            )
            if level + 1 < depth:
                in_right = node.take(rows, axis=1)[:, None, :] == 2 * np.arange(2**level)[:, None] + 1
                right = ((moments[:, :, None, :] * in_right).reshape(-1, len(rows)) @ sides.T).reshape(
                    sums.shape
                )
                sums = np.stack([sums - right, right], axis=3).reshape(2, m, 2 ** (level + 1), -1)
        leaves = np.stack(
            [np.take_along_axis(side, best[None, :, :, None], axis=3) for side in (left, right)], axis=3
        )
        gradient, curvature = leaves.reshape(2, m, -1)
        values = np.float32(rate) * gradient / (curvature + penalty)
        logits += values.ravel().take(node + problems * 2**depth)
        yield tried[np.hstack(picks)], levels[np.hstack(picks)], values


def tree_values(X: Floats, features: Index, thresholds: Floats, values: Floats) -> Floats:
    """The leaf value (n, t) of each row of X in each of t trees."""
    inner, starts = features.shape[1], np.arange(len(X))[:, None] * X.shape[1]
    node, trees = np.zeros((len(X), len(features)), np.intp), np.arange(len(features))
    for _ in range(inner.bit_length()):
        at = node + trees * inner
        node = (
            2 * node + 1 + (X.ravel().take(features.ravel().take(at) + starts) > thresholds.ravel().take(at))
        )
    return np.asarray(values.ravel().take(node - inner + trees * (inner + 1)))
