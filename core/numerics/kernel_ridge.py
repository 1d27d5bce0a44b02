"""Kernel ridge regression with closed-form leave-one-out predictions, exact or of low rank.

A kernel is exp(-(d^2 / spread)^power) + 1: Gaussian at power 1, Laplacian at 0.5, and the 1 is a bias.
Targets T (n, q) are centred, and 0 where unknown.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from labelweave.core.numerics.arrays import Bools, Floats, Matrix, squared_norms
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.core.numerics.distances import Points, gaussian
from labelweave.core.numerics.factors import inverse_root, ridged

EXACT_ROWS = 7000
LANDMARKS = 2500


@dataclass(frozen=True)
class Solution:
    penalty: float
    coefficients: Floats
    held_out: Floats
    error: float


def kernel(squared: Floats, spread: float, power: float = 1.0) -> Floats:
    return gaussian(squared if power == 1 else np.sqrt(squared), spread**power)


def gaussian_expansion(points: Points, X: Matrix, spread: float, coefficients: Floats) -> Floats:
    """sum_l exp(-|x - x_l|^2 / spread) coefficients[l] for each row of X, in blocks."""
    blocks = points.query_blocks(X.shape[0])
    return np.vstack([kernel(points.squared_from(X[block]), spread) @ coefficients for block in blocks])


class KernelRidgeProblem:
    """Solutions for one set of rows. `basis` holds the rows that the coefficients belong to."""

    def __init__(
        self, X: Matrix, T: Floats, known: Bools, exact_rows: int, landmarks: int, rng: Generator
    ) -> None:
        self.X, self.T, self.known, n = X, T, known, X.shape[0]
        self.exact = n <= max(exact_rows, landmarks)
        self.basis = np.arange(n) if self.exact else np.sort(rng.permutation(n)[:landmarks])
        require_memory(
            28.0 * len(self.basis) ** 2, f"a kernel of {len(self.basis):,} by {len(self.basis):,} rows"
        )
        self.points = Points(X if self.exact else X[self.basis])

    def solve(self, spread: float, power: float, penalties: list[float]) -> Iterator[Solution]:
        for penalty, coefficients, held_out in (self._exact if self.exact else self._low_rank)(
            spread, power, penalties
        ):
            yield Solution(
                penalty, coefficients, held_out, float((((held_out - self.T) * self.known) ** 2).sum())
            )

    def _exact(
        self, spread: float, power: float, penalties: list[float]
    ) -> Iterator[tuple[float, Floats, Floats]]:
        """With H = (K + penalty I)^-1 = M'M, the coefficients are H T, and row i held out is T_i - (H T)_i / H_ii."""
        from scipy.linalg import blas, lapack

        n = len(self.T)
        system = np.zeros((n, n))
        for penalty in penalties:
            # LAPACK reads one triangle only.
            for block in row_blocks(n, 8 * n, CACHE_BYTES // 8):
                squared = self.points.all_pairs[block, block.start :].astype(float)
                np.add(kernel(squared, spread, power), 1.0, out=system[block, block.start :])
            system.flat[:: n + 1] += penalty + 1e-7
            M = lapack.dtrtri(lapack.dpotrf(system.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
            projected = blas.dtrmm(1.0, M, self.T, lower=1)
            diagonals = np.tile(np.einsum("ij,ij->j", M, M)[:, None], self.T.shape[1])
            for label in np.flatnonzero(~self.known.all(axis=0)):
                # Dropping a label's unknown rows U projects M off the span of its columns U.
                dropped = M[:, ~self.known[:, label]]
                factor = lapack.dpotrf(blas.dsyrk(1.0, dropped, trans=1))[0]
                Q = blas.dtrsm(1.0, factor, dropped, side=1)
                projected[:, label] -= blas.dgemv(1.0, Q, blas.dgemv(1.0, Q, projected[:, label], trans=1))
                diagonals[:, label] -= squared_norms(blas.dtrmm(1.0, M, Q, lower=1, trans_a=1))
            coefficients = (
                np.ascontiguousarray(blas.dtrmm(1.0, M, projected, lower=1, trans_a=1)) * self.known
            )
            held_out = self.T - coefficients / np.where(self.known, diagonals, 1.0)
            for label in np.flatnonzero(~self.known.all(axis=0)):
                rows = np.flatnonzero(~self.known[:, label])
                K = kernel(self.points.all_pairs[rows].astype(float), spread, power) + 1
                held_out[rows, label] = np.einsum("un,n->u", K, coefficients[:, label])
            yield penalty, coefficients, held_out

    def _low_rank(
        self, spread: float, power: float, penalties: list[float]
    ) -> Iterator[tuple[float, Floats, Floats]]:
        """Nystrom's form, minimising |K_nm c - T|^2 + penalty c' K_mm c, in two passes over the rows."""
        m = len(self.basis)
        blocks = list(row_blocks(len(self.T), 8 * m, 8 * CACHE_BYTES))
        # Known cells stand in for the unknown ones, which keeps the fit unbiased with one matrix for all labels.
        T = self.T / self.known.mean(axis=0)

        def rows_of(X: Matrix) -> Floats:
            return kernel(self.points.squared_from(X), spread, power) + 1

        gram, moments = np.zeros((m, m)), np.zeros((m, T.shape[1]))
        for block in blocks:
            K = rows_of(self.X[block])
            gram += K.T @ K
            moments += K.T @ T[block]
        whiten = inverse_root(ridged(rows_of(self.points.X), 1e-4))
        strengths, directions = np.linalg.eigh(whiten.T @ gram @ whiten)
        directions = whiten @ directions
        shrink = 1 / (np.maximum(strengths, 0.0)[:, None] + penalties)
        weights = shrink[:, :, None] * (directions.T @ moments)[:, None, :]
        held_out = np.empty((len(penalties), *T.shape))
        for block in blocks:
            features = rows_of(self.X[block]) @ directions
            fitted = (features @ weights.reshape(m, -1)).reshape(len(features), len(penalties), -1)
            leverage = np.minimum(features**2 @ shrink, 1 - 1e-6)[:, :, None]
            held_out[:, block] = ((fitted - leverage * T[block, None]) / (1 - leverage)).transpose(1, 0, 2)
        for number, penalty in enumerate(penalties):
            yield penalty, directions @ weights[:, number], held_out[number]
