"""The linear SVM as a learner."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Index, Learner, Param, Problems, Scorer
from labelweave.core.numerics.arrays import dense, first_duplicates, is_sparse, take_columns, take_rows
from labelweave.core.numerics.budget import BLOCK_BYTES
from labelweave.core.numerics.distances import inner_products
from labelweave.core.numerics.linear_kernel import DenseKernel, GramKernel, LinearKernel, SparseKernel
from labelweave.core.numerics.platt import fit_platt
from labelweave.core.numerics.svm import solve_svm
from labelweave.plugins.learners.linear import LinearScorer

_GRAM_ROWS = 3000


class _Pool:
    """The pool's distinct rows, prepared once for all problems. A repeated row becomes a larger penalty."""

    def __init__(self, problems: Problems) -> None:
        distinct, self.code = np.unique(first_duplicates(problems.pool), return_inverse=True)
        X = take_rows(problems.pool, distinct)
        n, p = X.shape
        if is_sparse(X) and 2 * p < n and 8 * n * p <= BLOCK_BYTES and p <= 600:
            X = dense(X)
        self.middle = np.zeros(p) if is_sparse(X) else X.mean(axis=0)
        self.X = X if is_sparse(X) else X - self.middle
        self.common = problems.allowed.all(axis=1)

    @cached_property
    def common_gram(self) -> Floats:
        X = take_columns(self.X, np.flatnonzero(self.common))
        return inner_products(X, X)

    def kernel(self, rows: Index, columns: Index) -> LinearKernel:
        if self.X.shape[0] <= _GRAM_ROWS and (is_sparse(self.X) or len(columns) > len(rows)):
            own = self.X[:, columns[~self.common[columns]]]
            K = self.common_gram + inner_products(own, own) if own.shape[1] else self.common_gram
            return GramKernel(K if np.array_equal(rows, np.arange(len(K))) else K[rows].take(rows, axis=1))
        X = take_columns(self.X, columns)
        X = X if np.array_equal(rows, np.arange(X.shape[0])) else X[rows]
        return SparseKernel(X) if is_sparse(X) else DenseKernel(X)


class LinearSvm(Learner):
    """LIBSVM's linear SVM, solved by SMO from a start near the optimum."""

    c: Annotated[float, Param("penalty on the hinge loss", gt=0)] = 1.0
    calibrate: Annotated[bool, Param("turn margins into probabilities by Platt's sigmoid")] = True
    fast_start: Annotated[bool, Param("false runs SMO alone from zero, which is far slower")] = True
    tolerance: Annotated[float, Param("KKT gap at which SMO stops", gt=0)] = 1e-3
    max_steps: Annotated[int, Param("the most SMO steps for one label", ge=0)] = 1_000_000

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        pool, converged = _Pool(problems), True
        duals, biases = np.zeros((pool.X.shape[0], len(problems))), np.zeros(len(problems))
        for j in range(len(problems)):
            keys, copies = np.unique(
                (2 * pool.code + problems.targets[:, j])[problems.known[:, j]], return_counts=True
            )
            rows, y = keys // 2, 2.0 * (keys % 2) - 1
            kernel = pool.kernel(rows, np.flatnonzero(problems.allowed[:, j]))
            solution = solve_svm(kernel, y, self.c * copies, self.tolerance, self.fast_start, self.max_steps)
            duals[:, j], biases[j] = np.bincount(rows, solution.beta, len(duals)), solution.bias
            converged &= solution.converged
        weights = (pool.X.T @ duals) * problems.allowed
        biases -= pool.middle @ weights
        if self.calibrate:
            slopes, offsets = fit_platt(problems.pool @ weights + biases, problems.targets, problems.known)
            weights, biases = weights * slopes, biases * slopes + offsets
        return LinearScorer(weights, biases, converged)
