"""Gradient-boosted shallow trees (Friedman, 2001) for many binary problems at once.

A tree of depth D is stored level by level: node i's children are 2i + 1 and 2i + 2, and it has 2^D leaves.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from labelweave.core.numerics.arrays import Bools, Floats, Index, sigmoid

_ROUND_ROWS = 8000
# Sums of whole numbers below 2^24 are exact in float32, so BLAS threading cannot change a tree.
_UNITS = np.float32(2**24 // _ROUND_ROWS)
_LEAF_PENALTY = 3.0


def boost(
    X: Floats,
    targets: Bools,
    used: Bools | Floats,
    logits: Floats,
    depth: int,
    rate: float,
    cuts: int,
    rng: Generator,
) -> Iterator[tuple[Index, Floats, Floats]]:
    """Endless rounds. Each yields features and thresholds (m, 2^D - 1) and leaf values (m, 2^D).

    `targets`, `used` and `logits` are (m, n). A problem learns from its `used` rows, which may carry weights
    up to 1. All of `logits` is updated in place, so the other rows show its held-out error.
    """
    n, columns = targets.shape[1], np.ascontiguousarray(X.T)
    typical_weight = used.sum() / max(np.count_nonzero(used), 1)
    penalty = np.float32(_LEAF_PENALTY * _UNITS * typical_weight)
    tops = np.nextafter(X.max(axis=0), -np.inf)
    while True:
        # Fresh cuts in each round, each between two rows' values, smooth the sum of the trees.
        tried = rng.integers(len(columns), size=cuts)
        a, b = columns[tried, rng.integers(n, size=(2, cuts))]
        levels = np.minimum(a + rng.random(cuts, np.float32) * (b - a), tops[tried])
        above = columns[tried] > levels[:, None]

        rows = rng.permutation(n)[: min(int(np.ceil(0.7 * n)), _ROUND_ROWS)]
        p = sigmoid(logits.take(rows, axis=1))
        derivatives = np.array([targets.take(rows, axis=1) - p, p * (1 - p)])
        moments = np.rint(derivatives * (used.take(rows, axis=1) * _UNITS))

        picks, leaf, (gradient, curvature) = _grow(above, rows, moments, depth, penalty)
        values = np.float32(rate) * gradient / (curvature + penalty)
        logits += _at_nodes(values, leaf)
        yield tried[picks], levels[picks], values


def _at_nodes(values: NDArray[Any], node: Index) -> NDArray[Any]:
    """values[j, node[j, i]] for each problem j and row i. A flat gather is several times as fast."""
    first_of_problem = values.shape[1] * np.arange(len(values))[:, None]
    return np.asarray(values.take(node + first_of_problem))


def _grow(
    above: Bools, rows: Index, moments: Floats, depth: int, penalty: np.float32
) -> tuple[Index, Index, Floats]:
    """One tree for each problem: its cuts (m, 2^D - 1), each row's leaf (m, n), and the leaves' moments.

    `above` (cuts, n) says which rows pass each cut. `moments` (2, m, s) is the gradient and curvature of `rows`.
    """
    m, n = moments.shape[1], above.shape[1]
    sides = np.ones((len(above) + 1, len(rows)), np.float32)
    sides[:-1] = above.take(rows, axis=1)
    # sums[:, j, v, c] adds up the moments of node v's rows above cut c. The last c takes all its rows.
    sums = (moments.reshape(2 * m, -1) @ sides.T).reshape(2, m, 1, -1)
    node, picks = np.zeros((m, n), np.intp), []
    for level in range(depth):
        right, left = sums[..., :-1], sums[..., -1:] - sums[..., :-1]
        gain = right[0] ** 2 / (right[1] + penalty) + left[0] ** 2 / (left[1] + penalty)
        best_cut = gain.argmax(axis=2)
        picks.append(best_cut)
        start_of_own_cut = _at_nodes(best_cut * n, node)
        goes_right = above.take(start_of_own_cut + np.arange(n))
        node = 2 * node + goes_right
        if level + 1 < depth:
            right_children = 2 * np.arange(2**level)[:, None] + 1
            in_right_child = node.take(rows, axis=1)[:, None, :] == right_children
            right_moments = (moments[:, :, None, :] * in_right_child).reshape(-1, len(rows))
            right_sums = (right_moments @ sides.T).reshape(sums.shape)
            sums = np.stack([sums - right_sums, right_sums], axis=3).reshape(2, m, 2 ** (level + 1), -1)
    leaves = [np.take_along_axis(side, best_cut[None, :, :, None], axis=3) for side in (left, right)]
    return np.hstack(picks), node, np.stack(leaves, axis=3).reshape(2, m, -1)


def tree_values(X: Floats, features: Index, thresholds: Floats, values: Floats) -> Floats:
    """The leaf value (n, t) of each row of X in each of t trees."""
    inner_nodes, trees = features.shape[1], np.arange(len(features))
    row_starts = np.arange(len(X))[:, None] * X.shape[1]
    node = np.zeros((len(X), len(features)), np.intp)
    for _ in range(inner_nodes.bit_length()):
        flat_node = node + trees * inner_nodes
        tested_value = X.take(row_starts + features.take(flat_node))
        node = 2 * node + 1 + (tested_value > thresholds.take(flat_node))
    flat_leaf = node - inner_nodes + trees * (inner_nodes + 1)
    return np.asarray(values.take(flat_leaf))
