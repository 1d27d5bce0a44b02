"""Kernel ridge regression as a learner."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Fitted, Floats, Index, Learner, Matrix, Param, Problems, Scorer
from labelweave.core.numerics.arrays import take_columns
from labelweave.core.numerics.distances import Points, mean_squared_distance
from labelweave.core.numerics.kernel_ridge import (
    EXACT_ROWS,
    LANDMARKS,
    KernelRidgeProblem,
    gaussian_expansion,
)


def low_rank_remark(landmarks: int) -> str:
    return f"The kernel is approximated through {landmarks:,} landmark rows."


class Expansion(Fitted):
    """f(x) = sum_l exp(-|x - rows_l|^2 / spread) coefficients_l + biases."""

    rows: Matrix
    spread: float
    coefficients: Floats
    biases: Floats
    exact: bool = True

    @cached_property
    def points(self) -> Points:
        return Points(self.rows)

    def values(self, X: Matrix) -> Floats:
        return np.asarray(gaussian_expansion(self.points, X, self.spread, self.coefficients) + self.biases)

    def remarks(self) -> list[str]:
        return [] if self.exact else [low_rank_remark(self.rows.shape[0])]


class KernelScorer(Scorer):
    """Each group is some problems, the columns that they share, and their expansion."""

    groups: tuple[tuple[Index, Index, Expansion], ...]

    def logits(self, pool: Matrix) -> Floats:
        logits = np.empty((pool.shape[0], sum(len(problems) for problems, _, _ in self.groups)))
        for problems, columns, expansion in self.groups:
            logits[:, problems] = expansion.values(take_columns(pool, columns))
        return logits

    def problem_logits(self, pool: Matrix, problem: int) -> Floats:
        problems, columns, expansion = next(group for group in self.groups if problem in group[0])
        return expansion.values(take_columns(pool, columns))[:, int(problems.searchsorted(problem))]


class KernelRidge(Learner):
    """Least squares on +1/-1 targets with a Gaussian kernel. It needs an n-by-n matrix up to `exact_rows`."""

    honours_weights = True

    penalty: Annotated[float, Param("weight of the squared norm", gt=0)] = 0.5
    width: Annotated[float, Param("the kernel's spread, as a share of the mean squared distance", gt=0)] = 0.5
    exact_rows: Annotated[int, Param("with more rows, the kernel has low rank", ge=1)] = EXACT_ROWS
    landmarks: Annotated[int, Param("rank of that kernel", ge=1)] = LANDMARKS

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        sharing: dict[bytes, list[int]] = {}
        for problem, allowed in enumerate(problems.allowed.T):
            sharing.setdefault(allowed.tobytes(), []).append(problem)
        groups = []
        for group in map(np.array, sharing.values()):
            columns, known = np.flatnonzero(problems.allowed[:, group[0]]), problems.known[:, group]
            # Near 0, a fit f to +1/-1 estimates the log-odds as 2f.
            X, T = take_columns(problems.pool, columns), np.where(problems.targets[:, group], 2.0, -2.0)
            means = np.average(T, axis=0, weights=problems.cell_weights[:, group])
            spread = self.width * mean_squared_distance(X)
            ridge = KernelRidgeProblem(
                X, (T - means) * known, known, self.exact_rows, self.landmarks, rng, weights=problems.weights
            )
            coefficients = next(ridge.solve(spread, 1.0, [self.penalty])).coefficients
            biases = means + coefficients.sum(axis=0)
            groups.append(
                (group, columns, Expansion(ridge.points.X, spread, coefficients, biases, ridge.exact))
            )
        return KernelScorer(tuple(groups))
