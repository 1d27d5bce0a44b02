"""Kernel ridge regression with closed-form held-out predictions, exact or of low rank.

A kernel is exp(-(d^2 / spread)^power) + 1: Gaussian at power 1, Laplacian at 0.5, and the 1 is a bias.
Targets T (n, q) are centred, and 0 where unknown. A row is held out together with its group.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from labelweave.core.numerics.arrays import Bools, Floats, Index, Matrix, squared_norms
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


def group_batches(groups: Index, bytes_per_row: float) -> Iterator[Index]:
    """The rows of all groups, as arrays (g, s) that each hold some groups of one size s."""
    sizes = np.bincount(groups)[groups]
    order = np.lexsort((groups, sizes))
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        yield from (
            members[block] for block in row_blocks(len(members), size * bytes_per_row, 8 * CACHE_BYTES)
        )


def group_grams(vectors: Floats) -> Floats:
    """The inner products (g, s, s) within each group's vectors (g, s, d)."""
    if vectors.shape[1] == 1:
        return np.asarray(np.einsum("gsd,gsd->gs", vectors, vectors)[:, :, None])
    return np.asarray(vectors @ vectors.transpose(0, 2, 1))


def solve_each(systems: Floats, rhs: Floats) -> Floats:
    return np.asarray(rhs / systems if systems.shape[1] == 1 else np.linalg.solve(systems, rhs))


def exact_ridge(system: Floats, T: Floats, known: Bools, groups: Index) -> tuple[Floats, Floats]:
    """Coefficients and held-out predictions, both (n, q), from the upper triangle of K + penalty I. It is overwritten.

    With H = system^-1 = M'M, the coefficients are C = H T, and group g held out is T_g - H_gg^-1 C_g.
    An unknown cell's prediction is left at 0.
    """
    from scipy.linalg import blas, lapack

    factor = lapack.dpotrf(system.T, lower=1, overwrite_a=1)[0]
    M = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
    batches = list(group_batches(groups, 8 * len(T)))
    inverse_blocks = [group_grams(M.T[rows]) for rows in batches]
    projected = blas.dtrmm(1.0, M, T, lower=1)
    residuals, whole = np.empty(T.shape), np.flatnonzero(known.all(axis=0))

    for label in np.flatnonzero(~known.all(axis=0)):
        # Dropping a label's unknown rows U projects M off the span Q of its columns U, and takes V V' from H.
        unknown = ~known[:, label]
        dropped = M[:, unknown]
        Q = blas.dtrsm(1.0, lapack.dpotrf(blas.dsyrk(1.0, dropped, trans=1))[0], dropped, side=1)
        V = blas.dtrmm(1.0, M, Q, lower=1, trans_a=1)
        projected[:, label] -= blas.dgemv(1.0, Q, blas.dgemv(1.0, Q, projected[:, label], trans=1))
        own = blas.dtrmv(M, projected[:, label], lower=1, trans=1) * ~unknown
        for rows, blocks in zip(batches, inverse_blocks):
            placeholders = unknown[rows][:, :, None] * np.eye(rows.shape[1])  # H has no row for them.
            reduced = blocks - group_grams(V[rows]) + placeholders
            residuals[rows, label] = solve_each(reduced, own[rows][:, :, None])[:, :, 0]

    coefficients = np.ascontiguousarray(blas.dtrmm(1.0, M, projected, lower=1, trans_a=1)) * known
    for rows, blocks in zip(batches, inverse_blocks):
        cells = rows[:, :, None], whole
        residuals[cells] = solve_each(blocks, coefficients[cells])
    return coefficients, (T - residuals) * known


def _left_out_residuals(features: Floats, shrink: Floats, residuals: Floats) -> Floats:
    """(I - P_gg)^-1 residuals_g for each group's features (g, s, m), where P = F diag(shrink) F'."""
    size, rank = features.shape[1:]
    scaled, nearly_one = features * np.sqrt(shrink), 1 + 1e-6
    if size <= rank:
        return solve_each(nearly_one * np.eye(size) - group_grams(scaled), residuals)
    # For a group of more rows than the rank, Woodbury's identity gives the smaller system.
    turned = scaled.transpose(0, 2, 1)
    return residuals + scaled @ solve_each(
        nearly_one * np.eye(rank) - group_grams(turned), turned @ residuals
    )


class KernelRidgeProblem:
    """Solutions for one set of rows. `basis` holds the rows that the coefficients belong to."""

    def __init__(
        self,
        X: Matrix,
        T: Floats,
        known: Bools,
        exact_rows: int,
        landmarks: int,
        rng: Generator,
        groups: Index | None = None,
        weights: Floats | None = None,
    ) -> None:
        self.X, self.T, self.known, n = X, T, known, X.shape[0]
        self.groups = np.arange(n) if groups is None else groups
        self.weights = np.ones(n) if weights is None else weights
        self.exact = n <= max(exact_rows, landmarks)
        self.basis = np.arange(n) if self.exact else np.sort(rng.permutation(n)[:landmarks])
        rank, largest_group = len(self.basis), np.bincount(self.groups).max()
        require_memory(28.0 * rank * (rank + largest_group), f"a kernel of {rank:,} by {rank:,} rows")
        self.points = Points(X if self.exact else X[self.basis])

    def solve(self, spread: float, power: float, penalties: list[float]) -> Iterator[Solution]:
        solver = self._exact if self.exact else self._low_rank
        for penalty, coefficients, held_out in solver(spread, power, penalties):
            errors = squared_norms((held_out - self.T) * self.known)
            yield Solution(penalty, coefficients, held_out, float((errors * self.weights).sum()))

    def _exact(
        self, spread: float, power: float, penalties: list[float]
    ) -> Iterator[tuple[float, Floats, Floats]]:
        n = len(self.T)
        system, alone = np.zeros((n, n)), np.bincount(self.groups)[self.groups] == 1
        for penalty in penalties:
            # LAPACK reads one triangle only.
            for block in row_blocks(n, 8 * n, CACHE_BYTES // 8):
                squared = self.points.all_pairs[block, block.start :].astype(float)
                np.add(kernel(squared, spread, power), 1.0, out=system[block, block.start :])
            system.flat[:: n + 1] += penalty / self.weights + 1e-7
            coefficients, held_out = exact_ridge(system, self.T, self.known, self.groups)
            # An unknown cell took no part in the fit, so the fit's own value is held out, unless its group did.
            for label in np.flatnonzero(~self.known.all(axis=0)):
                rows = np.flatnonzero(~self.known[:, label] & alone)
                K = kernel(self.points.all_pairs[rows].astype(float), spread, power) + 1
                held_out[rows, label] = np.einsum("un,n->u", K, coefficients[:, label])
            yield penalty, coefficients, held_out

    def _low_rank(
        self, spread: float, power: float, penalties: list[float]
    ) -> Iterator[tuple[float, Floats, Floats]]:
        """Nystrom's form, minimising |K_nm c - T|^2 + penalty c' K_mm c, in two passes over the rows."""

        def kernel_of(X: Matrix) -> Floats:
            return kernel(self.points.squared_from(X), spread, power) + 1

        whiten = inverse_root(ridged(kernel_of(self.points.X), 1e-4))
        # Known cells stand in for the unknown ones, which keeps the fit unbiased with one matrix for all labels.
        T = self.T / self.known.mean(axis=0)
        yield from feature_ridge(
            lambda rows: kernel_of(self.X[rows]), whiten, T, self.groups, self.weights, penalties
        )


def feature_ridge(
    features_of: Callable[[Index], Floats],
    whiten: Floats,
    T: Floats,
    groups: Index,
    weights: Floats,
    penalties: list[float],
) -> Iterator[tuple[float, Floats, Floats]]:
    """Each penalty with its coefficients c (m, q) and held-out predictions (n, q), in two passes over the rows.

    It minimises |F c - T|^2 + penalty |W^-1 c|^2, where `features_of` gives new rows of F, and W is `whiten` (m, m).
    """
    m, root_weights = len(whiten), np.sqrt(weights)[:, None]
    T = root_weights * T

    def weighted_features(rows: Index) -> Floats:
        features = features_of(rows)
        features *= root_weights[rows]
        return features

    gram, moments = np.zeros((m, m)), np.zeros((m, T.shape[1]))
    for block in row_blocks(len(T), 8 * m, 8 * CACHE_BYTES):
        features = weighted_features(np.arange(block.start, block.stop))
        gram += features.T @ features
        moments += features.T @ T[block]
    strengths, directions = np.linalg.eigh(whiten.T @ gram @ whiten)
    directions = whiten @ directions
    shrink = 1 / (np.maximum(strengths, 0.0)[:, None] + penalties)
    solutions = shrink[:, :, None] * (directions.T @ moments)[:, None, :]

    held_out = np.empty((len(penalties), *T.shape))
    for rows in group_batches(groups, 8 * m):
        features = weighted_features(rows.ravel()) @ directions
        fitted = (features @ solutions.reshape(m, -1)).reshape(*rows.shape, len(penalties), -1)
        residuals = T[rows][:, :, None, :] - fitted
        if rows.shape[1] == 1:  # One product gives every penalty's leverages.
            leverages = np.minimum(features**2 @ shrink, 1 - 1e-6)
            residuals /= 1 - leverages[:, None, :, None]
        else:
            by_group = features.reshape(*rows.shape, m)
            for number, factors in enumerate(shrink.T):
                residuals[:, :, number] = _left_out_residuals(by_group, factors, residuals[:, :, number])
        held_out[:, rows] = (T[rows] - residuals.transpose(2, 0, 1, 3)) / root_weights[rows]
    for number, penalty in enumerate(penalties):
        yield penalty, directions @ solutions[:, number], held_out[number]
