"""k-means: Lloyd's rounds from a k-means++ start."""

import numpy as np
from numpy.random import Generator

from labelweave.core.numerics.arrays import Floats, Index, Matrix, dense, is_sparse, one_hot, squared_norms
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
