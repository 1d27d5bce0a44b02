"""Many SVMs over one pool of columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from labelweave.core.numerics.arrays import (
    Bools,
    Floats,
    Index,
    Matrix,
    dense,
    first_duplicates,
    is_sparse,
    squared_norms,
)
from labelweave.core.numerics.budget import BLOCK_BYTES
from labelweave.core.numerics.distances import inner_products
from labelweave.core.numerics.linear_kernel import GramKernel, IterativeKernel, LinearKernel, RowKernel
from labelweave.core.numerics.svm import first_penalty, solve_svm
from labelweave.core.numerics.svm_start import rough_duals

_LARGEST_FACTOR = 3000
_WIDEST_SPARSE = 1000


def _nested_runs(allowed: Bools) -> list[Index]:
    """The problems, in runs where each has all the columns of the one before, as in a chain."""
    order = np.argsort(allowed.sum(axis=0), kind="stable")
    breaks = (allowed[:, order[:-1]] & ~allowed[:, order[1:]]).any(axis=0)
    return np.split(order, np.flatnonzero(breaks) + 1)


def _prepared(
    X: Matrix, widths: Index, y: Floats, costs: Floats, c: float, fast_start: bool
) -> Iterator[tuple[LinearKernel, Floats | None]]:
    """For each problem of a run, which has the first widths[j] columns of X: its kernel and rough duals."""
    (n, p), common = X.shape, int(widths[0])
    # With few rows, the columns that all problems share are cheaper as a Gram matrix.
    shared = common if n <= _LARGEST_FACTOR and n < 2 * common else 0
    gram = inner_products(*[X[:, :shared]] * 2) if shared else None
    widest = _LARGEST_FACTOR if shared or not is_sparse(X) else _WIDEST_SPARSE
    fits = p - shared <= widest and 8 * n * (p - shared) <= BLOCK_BYTES
    guesses: Any = [None] * len(widths)
    # On very tall data the rounds converge slowly, and pay only if many problems share them.
    if fits and fast_start and n <= 30 * p * len(widths):
        # Sparse rows spread their length over many directions, which a smaller step suits.
        sigma = first_penalty(c, squared_norms(X)) * (0.3 if is_sparse(X) else 1.0)
        guesses = rough_duals(gram, dense(X[:, shared:]), widths - shared, y, costs, sigma)
    kernel: LinearKernel
    for j, width in enumerate(widths.tolist()):
        if not j or width != widths[j - 1]:
            own = X if width == p else X[:, :width]
            if gram is not None and fits:
                kernel = GramKernel(gram, dense(own[:, shared:]))
            else:
                kernel = RowKernel(own) if fits or not is_sparse(X) else IterativeKernel(own)
        yield kernel, guesses[j]


def fit_svms(
    pool: Matrix,
    targets: Bools,
    known: Bools,
    allowed: Bools,
    c: float,
    tolerance: float,
    fast_start: bool,
    max_steps: int,
    row_weights: Floats | None = None,
) -> tuple[Floats, Floats, Floats, bool]:
    """Weights (p, m), biases (m,), training margins (n, m), and whether every problem converged."""
    # A repeated row becomes one row with a larger penalty, and an unknown cell gets none.
    signs = np.where(known, 2.0 * targets - 1, 0.0)
    keys = first_duplicates(pool) * len(signs) + first_duplicates(signs)
    _, rows, code = np.unique(keys, return_index=True, return_inverse=True)
    copies = np.bincount(code, row_weights)
    distinct = pool[rows]
    y, costs = np.ascontiguousarray(signs[rows].T), np.ascontiguousarray(c * copies * known[rows].T)
    weights, biases, margins = np.zeros(allowed.shape), np.zeros(len(y)), np.zeros(y.shape)
    converged = True
    for run in _nested_runs(allowed):
        uses, widths = allowed[:, run].sum(axis=1), allowed[:, run].sum(axis=0)
        columns = np.argsort(-uses, kind="stable")[: widths[-1]]
        X = distinct[:, columns] if is_sparse(pool) else distinct.take(columns, axis=1)
        (n, p), middle = X.shape, np.zeros(X.shape[1])
        if not is_sparse(X):
            X -= (middle := X.mean(axis=0))
        duals = np.empty((len(run), n))
        for place, (kernel, guess) in enumerate(_prepared(X, widths, y[run], costs[run], c, fast_start)):
            j = run[place]
            found = solve_svm(kernel, y[j], costs[j], tolerance, fast_start, max_steps, guess)
            duals[place], biases[j], margins[j] = found.beta, found.bias, found.margins
            converged &= found.converged
        own = (duals @ X) * (np.arange(p) < widths[:, None])
        weights[np.ix_(columns, run)] = own.T
        biases[run] -= own @ middle
    return weights, biases, margins.T[code], converged
