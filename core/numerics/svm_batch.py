"""Many SVMs over one pool of columns."""

from functools import cached_property
from itertools import islice

import numpy as np

from labelweave.core.numerics.arrays import (
    Bools,
    Floats,
    Index,
    Matrix,
    dense,
    first_duplicates,
    is_sparse,
    one_hot,
    take_columns,
    take_rows,
)
from labelweave.core.numerics.budget import BLOCK_BYTES
from labelweave.core.numerics.descent import accelerated
from labelweave.core.numerics.distances import inner_products
from labelweave.core.numerics.linear_kernel import DenseKernel, GramKernel, LinearKernel, SparseKernel
from labelweave.core.numerics.svm import first_penalty, solve_svm

_GRAM_ROWS = 3000
_GUESS_ROUNDS = 25


class _Pool:
    """The pool's distinct rows, prepared once for all problems."""

    def __init__(self, pool: Matrix, allowed: Bools) -> None:
        distinct, self.code = np.unique(first_duplicates(pool), return_inverse=True)
        X = take_rows(pool, distinct)
        n, p = X.shape
        if is_sparse(X) and 2 * p < n and 8 * n * p <= BLOCK_BYTES and p <= 600:
            X = dense(X)
        self.middle = np.zeros(p) if is_sparse(X) else X.mean(axis=0)
        self.X = X if is_sparse(X) else X - self.middle
        self.common = np.asarray(allowed.all(axis=1))

    @cached_property
    def common_gram(self) -> Floats:
        X = take_columns(self.X, np.flatnonzero(self.common))
        return inner_products(X, X)

    def _is_wide(self, rows: int, columns: int) -> bool:
        return self.X.shape[0] <= _GRAM_ROWS and (is_sparse(self.X) or columns > rows)

    def guess_margins(self, targets: Bools, known: Bools, c: float) -> Floats | None:
        """Rough margins (n, m) from the common columns, for all problems at once, if the pool is wide.

        They solve the augmented Lagrangian's first stage by repeated ridge regressions with one matrix.
        That spares each problem its first Newton steps, whose systems are by far the largest.
        """
        (n, m), shared = targets.shape, int(self.common.sum())
        if m < 3 or 2 * shared < len(self.common) or not self._is_wide(n, shared):
            return None
        from scipy.linalg import blas, lapack

        K, copies = self.common_gram, one_hot(self.code, self.X.shape[0]).T
        sigma = first_penalty(c, K.diagonal())
        up, down = (c / sigma * (copies @ (side & known).astype(float)) for side in (targets, ~targets))
        # Adding a constant to K gives an all but free bias.
        H = lapack.dpotri(
            lapack.dpotrf(sigma * (K + K.diagonal().mean()) + np.eye(len(K)), lower=1)[0], lower=1
        )[0]

        def step(f: Floats) -> Floats:
            wanted = f + np.clip(1 - f, 0, up) - np.clip(1 + f, 0, down)
            return np.asarray(wanted - blas.dsymm(1.0, H, wanted.T, side=1, lower=1).T)

        return next(islice(accelerated(step, np.zeros(up.shape)), _GUESS_ROUNDS, None))

    def kernel(self, rows: Index, columns: Index) -> LinearKernel:
        everyone, own = np.array_equal(rows, np.arange(self.X.shape[0])), columns[~self.common[columns]]
        if self._is_wide(len(rows), len(columns)) and len(own) <= min(len(columns) // 2, _GRAM_ROWS):
            K = self.common_gram if everyone else self.common_gram.take(rows, axis=0).take(rows, axis=1)
            return GramKernel(K, dense(self.X[:, own])[rows])
        X = take_columns(self.X, columns)
        X = X if everyone else X[rows]
        return SparseKernel(X) if is_sparse(X) else DenseKernel(X)


def fit_svms(
    pool: Matrix,
    targets: Bools,
    known: Bools,
    allowed: Bools,
    c: float,
    tolerance: float,
    fast_start: bool,
    max_steps: int,
) -> tuple[Floats, Floats, Floats, bool]:
    """Weights (p, m), biases (m,), training margins (n, m), and whether every problem converged."""
    prepared, converged = _Pool(pool, allowed), True
    X, weights, biases = prepared.X, np.zeros(allowed.shape), np.zeros(targets.shape[1])
    margins = np.zeros((X.shape[0], len(biases)))
    guesses = prepared.guess_margins(targets, known, c) if fast_start else None
    for j in range(len(biases)):
        # A repeated row becomes one row with a larger penalty.
        keys, copies = np.unique((2 * prepared.code + targets[:, j])[known[:, j]], return_counts=True)
        rows, y = keys // 2, 2.0 * (keys % 2) - 1
        kernel = prepared.kernel(rows, np.flatnonzero(allowed[:, j]))
        guess = None if guesses is None else guesses[rows, j]
        solution = solve_svm(kernel, y, c * copies, tolerance, fast_start, max_steps, guess)
        duals = np.bincount(rows, solution.beta, X.shape[0])
        weights[:, j] = (duals @ X) * allowed[:, j]
        margins[rows, j], biases[j] = solution.margins, solution.bias
        converged &= solution.converged
    return weights, biases - prepared.middle @ weights, margins[prepared.code], converged
