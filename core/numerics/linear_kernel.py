"""K = X X' as the SVM sees it: its diagonal, its products and one Newton step."""

from abc import ABC, abstractmethod

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index, Matrix, dense, squared_norms
from labelweave.core.numerics.conjugate import conjugate_gradients
from labelweave.core.numerics.factors import ridged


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

        J is `near`, which is not empty, and M is `moved`. Returns d_J, d_b and K d, where d is change_M on M.
        """


class RowKernel(LinearKernel):
    """For X (n, p) whose rows near the margin fit in a dense block. Centre a dense X first, for conditioning."""

    def __init__(self, X: Matrix) -> None:
        self.X, self.diagonal = X, squared_norms(X)

    def times(self, rows: Index, values: Floats) -> Floats:
        return np.asarray(self.X @ (values @ self.X[rows]))

    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        block = dense(self.X[near])
        w = change[moved] @ self.X[moved]
        rhs = ridge * change[near] - block @ w
        if len(near) <= block.shape[1]:
            step, bias = _meet_total(ridged(block @ block.T, ridge), rhs, total)
            return step, bias, self.X @ (w + step @ block)
        # With more rows than columns, solve for v = X_J' d_J. Centring the rows takes the bias out.
        middle, level, share = np.ones(len(near)) @ block / len(near), rhs.mean(), total / len(near)
        block -= middle
        v = np.linalg.solve(ridged(block.T @ block, ridge), rhs @ block + ridge * total * middle)
        return (rhs - level - block @ v) / ridge + share, level - middle @ v - ridge * share, self.X @ (w + v)


class GramKernel(LinearKernel):
    """For wide data with few rows, where K (n, n) is cheaper than X. `extra` (n, e) holds further columns of X."""

    def __init__(self, K: Floats, extra: Floats) -> None:
        self.K, self.extra = K, RowKernel(extra)
        self.diagonal = K.diagonal() + self.extra.diagonal

    def times(self, rows: Index, values: Floats) -> Floats:
        return np.asarray(values @ self.K.take(rows, axis=0) + self.extra.times(rows, values))

    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        block, extra, shift = self.K.take(near, axis=0), self.extra.X[near], self.times(moved, change[moved])
        system = block.take(near, axis=1)
        system += extra @ extra.T
        step, bias = _meet_total(ridged(system, ridge), ridge * change[near] - shift[near], total)
        return step, bias, shift + step @ block + self.extra.X @ (step @ extra)


class IterativeKernel(RowKernel):
    """For large sparse X, where conjugate gradients replace the factorisation."""

    def newton_step(
        self, near: Index, moved: Index, change: Floats, ridge: float, total: float
    ) -> tuple[Floats, float, Floats]:
        w, block = change[moved] @ self.X[moved], self.X[near]
        transposed = block.T

        def system(d: Floats) -> Floats:
            return np.asarray(block @ (transposed @ d) + ridge * d)

        def centred(v: Floats) -> Floats:
            return np.asarray(v - v.mean())

        # Start on sum(d) = total, and search only the directions that stay on it.
        rhs = ridge * change[near] - block @ w
        step = np.full(len(near), total / len(near))
        residual = centred(rhs - system(step))[:, None]

        def on_the_plane(d: Floats) -> Floats:
            return centred(system(d[:, 0]))[:, None]

        step += conjugate_gradients(on_the_plane, residual, 0.02, solver=None)[:, 0]
        shift = self.X @ (w + transposed @ step)
        return step, float(np.mean(ridge * (change[near] - step) - shift[near])), shift


def _meet_total(system: Floats, rhs: Floats, total: float) -> tuple[Floats, float]:
    """Combine the solutions for the right-hand side and for ones, so that the step sums to `total`."""
    both = np.ones((len(rhs), 2))
    both[:, 0] = rhs
    solved = np.linalg.solve(system, both)
    sums = solved.sum(axis=0)
    bias = float((sums[0] - total) / sums[1])
    return solved[:, 0] - bias * solved[:, 1], bias
