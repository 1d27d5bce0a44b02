"""K = X X' as the SVM sees it: its diagonal, its products and one Newton step."""

from abc import ABC, abstractmethod

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index, Matrix, squared_norms
from labelweave.core.numerics.conjugate import conjugate_gradients


class LinearKernel(ABC):
    diagonal: Floats

    @abstractmethod
    def times(self, rows: Index, values: Floats) -> Floats:
        """K[:, rows] @ values."""

    def column(self, row: int) -> Floats:
        return self.times(np.array([row]), np.ones(1))

    @abstractmethod
    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        """Solve (K_JJ + ridge I) d_J + d_b = ridge change_J - K_JM change_M with sum(d_J) = total.

        J is `near` and M is `moved`. Returns d_J, d_b and K d, where d is change_M on M.
        """


class DenseKernel(LinearKernel):
    """For dense X (n, p). Centre X first, or the systems are badly conditioned."""

    def __init__(self, X: Floats) -> None:
        self.X, self.diagonal = X, squared_norms(X)

    def times(self, rows: Index, values: Floats) -> Floats:
        return np.asarray(self.X @ (values @ self.X.take(rows, axis=0)))

    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        block = self.X.take(near, axis=0)
        w = change[moved] @ self.X.take(moved, axis=0)
        rhs = _beside_ones(ridge * change[near] - block @ w)
        if len(near) <= block.shape[1]:
            solved = _solve(block @ block.T, ridge, rhs)
        else:  # Woodbury's identity gives the smaller system.
            solved = (rhs - block @ _solve(block.T @ block, ridge, block.T @ rhs)) / ridge
        step, bias = _meet_total(solved, total, ridge)
        return step, bias, self.X @ (w + step @ block)


class GramKernel(LinearKernel):
    """For wide data with few rows, where K (n, n) is cheaper than X."""

    def __init__(self, K: Floats) -> None:
        self.K, self.diagonal = K, K.diagonal().copy()

    def times(self, rows: Index, values: Floats) -> Floats:
        return np.asarray(values @ self.K.take(rows, axis=0))

    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        block = self.K.take(near, axis=0)
        shift = self.times(moved, change[moved])
        rhs = _beside_ones(ridge * change[near] - shift[near])
        step, bias = _meet_total(_solve(block.take(near, axis=1), ridge, rhs), total, ridge)
        return step, bias, shift + step @ block


class SparseKernel(LinearKernel):
    """For large sparse X, where conjugate gradients replace the factorisation."""

    def __init__(self, X: Matrix) -> None:
        self.X, self.diagonal = X, squared_norms(X)

    def times(self, rows: Index, values: Floats) -> Floats:
        return np.asarray(self.X @ (values @ self.X[rows]))

    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        w = change[moved] @ self.X[moved]
        if not len(near):
            return np.zeros(0), -total * ridge, self.X @ w
        block = self.X[near]
        transposed = block.T

        def system(d: Floats) -> Floats:
            return np.asarray(block @ (transposed @ d) + ridge * d)

        def centred(v: Floats) -> Floats:
            return np.asarray(v - v.mean())

        # Start on sum(d) = total, and search only the directions that stay on it.
        rhs = ridge * change[near] - block @ w
        step = np.full(len(near), total / len(near))
        residual = centred(rhs - system(step))[:, None]
        step += conjugate_gradients(lambda d: centred(system(d[:, 0]))[:, None], residual, 0.02)[:, 0]
        shift = self.X @ (w + transposed @ step)
        return step, float(np.mean(ridge * (change[near] - step) - shift[near])), shift


def _beside_ones(column: Floats) -> Floats:
    both = np.ones((len(column), 2))
    both[:, 0] = column
    return both


def _solve(matrix: Floats, ridge: float, rhs: Floats) -> Floats:
    matrix.flat[:: len(matrix) + 1] += ridge
    return np.linalg.solve(matrix, rhs)


def _meet_total(solved: Floats, total: float, ridge: float) -> tuple[Floats, float]:
    """Combine the solutions for the right-hand side and for ones, so that the step sums to `total`."""
    if not len(solved):  # No row is near the margin, so only the bias can move.
        return solved[:, 0], -total * ridge
    sums = solved.sum(axis=0)
    bias = float((sums[0] - total) / sums[1])
    return solved[:, 0] - bias * solved[:, 1], bias
