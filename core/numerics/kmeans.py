"""k-means: Lloyd's rounds from a k-means++ start."""

import numpy as np
from numpy.random import Generator

from labelweave.core.numerics.arrays import (
    Floats,
    Index,
    Matrix,
    dense,
    is_sparse,
    one_hot,
    squared_norms,
    unit_rows,
)
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.stopping import report_stop


def kmeans(X: Matrix, count: int, rng: Generator, max_rounds: int = 50) -> tuple[Floats, Index]:
    """At most `count` centres (m, d), fewer if X has fewer distinct rows, and each row's centre (n,)."""
    middle = 0.0 if is_sparse(X) else X.mean(axis=0)
    centred = X if is_sparse(X) else X - middle
    centres, members = lloyd(
        centred, dense(centred[_spread_rows(centred, count, rng)]), max_rounds, "k-means"
    )
    return centres + middle, members


def balanced_kmeans(X: Matrix, count: int, most: int, rng: Generator, max_rounds: int = 8) -> Index:
    """Spherical k-means on rows of length 1: each row's group, of `count` groups that hold at most `most` rows."""
    seeds = _spread_rows(X, count, rng)
    sums, members = dense(X[np.resize(seeds, count)]), np.full(X.shape[0], -1)
    for _ in range(max_rounds):
        likeness = np.asarray(X @ unit_rows(sums).T.astype(X.dtype))
        nearest = _within_capacity(likeness, most)
        moved, members = np.count_nonzero(nearest != members), nearest
        if moved <= len(members) // 200:
            break
        sums = (X.T @ dense(one_hot(members, count)).astype(X.dtype)).T
    return members


def _within_capacity(likeness: Floats, most: int) -> Index:
    """Each row's likest group that has room. A full group keeps the rows that are most like it."""
    members, room = np.full(len(likeness), -1), np.full(likeness.shape[1], most)
    while len(waiting := np.flatnonzero(members < 0)):
        open_likeness = np.where(room > 0, likeness[waiting], -np.inf)
        wanted = open_likeness.argmax(axis=1)
        queue = np.lexsort((-open_likeness.max(axis=1), wanted))
        place_in_line = np.arange(len(queue)) - wanted[queue].searchsorted(wanted[queue])
        admitted = queue[place_in_line < room[wanted[queue]]]
        members[waiting[admitted]] = wanted[admitted]
        room -= np.bincount(wanted[admitted], minlength=len(room))
    return members


def _spread_rows(X: Matrix, count: int, rng: Generator) -> list[int]:
    """k-means++ (Arthur and Vassilvitskii, 2007): draw each row in proportion to its squared distance."""
    norms = squared_norms(X)
    chosen = [int(rng.integers(X.shape[0]))]
    gaps = np.full(X.shape[0], np.inf)
    for draw in rng.random(count - 1):
        last = chosen[-1]
        row = dense(X[last : last + 1])[0]
        np.minimum(gaps, np.maximum(norms + norms[last] - 2.0 * (X @ row), 0.0), out=gaps)
        running = np.cumsum(gaps)
        if running[-1] <= 1e-12 * norms.sum():
            break
        chosen.append(int(np.searchsorted(running, draw * running[-1])))
    return chosen


def lloyd(X: Matrix, centres: Floats, max_rounds: int, solver: str | None = None) -> tuple[Floats, Index]:
    """Assign rows and move centres until at most one row in 200 moves. An empty centre stays put.

    With a `solver` name, it reports the share of rows that moved last.
    """
    n, count = X.shape[0], len(centres)
    centres, sums, members = centres.copy(), np.zeros(centres.shape), np.full(n, -1)
    blocks = list(row_blocks(n, 8 * count, CACHE_BYTES))
    parts = [X] if len(blocks) == 1 else [X[block] for block in blocks]
    moved = np.arange(n)
    for _ in range(max_rounds):
        # The nearest centre has the largest x . c - |c|^2 / 2.
        halves = 0.5 * squared_norms(centres)
        nearest = np.concatenate([(part @ centres.T - halves).argmax(axis=1) for part in parts])
        moved = np.flatnonzero(nearest != members)
        sums += _transfers(X, moved, members[moved], nearest[moved], count)
        members = nearest
        sizes = np.bincount(members, minlength=count)[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0)
        if len(moved) <= n // 200:
            break
    if solver:
        report_stop(solver, len(moved) / n, 1 / 200)
    return centres, members


def _transfers(X: Matrix, rows: Index, origins: Index, destinations: Index, count: int) -> Floats:
    """The change in each centre's sum when `rows` move. An origin of -1 is nowhere."""
    if len(rows) * count > 100_000:
        return dense((one_hot(destinations, count) - one_hot(origins, count)).T @ X[rows])
    centres = np.arange(count)[:, None]
    return np.asarray(((centres == destinations).astype(float) - (centres == origins)) @ X[rows])
