"""Rank-LSVM: linear scores that put each row's true labels above its false ones.

minimise 0.5 sum_j (|w_j|^2 + b_j^2) + 0.5 sum_i c_i sum over m on, l off of ((1 - f_m(x_i) + f_l(x_i))+)^2
"""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Labels, Matrix, Method, Param, Predictor, Samples
from labelweave.core.numerics.arrays import is_sparse, join_columns, one_hot, ratio, sigmoid
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.core.numerics.descent import lbfgs
from labelweave.core.numerics.factors import ridge_inverse

_WHITENED_FEATURES = 1500


class RankedScores(Predictor):
    """The last row of `weights` is the bias. A row's cut is [f(x), 1] times `cut_weights`."""

    weights: Floats
    cut_weights: Floats

    def score(self, X: Matrix) -> Floats:
        f = X @ self.weights[:-1] + self.weights[-1]
        return sigmoid(2 * (f - (f @ self.cut_weights[:-1] + self.cut_weights[-1])[:, None]))


def best_cuts(f: Floats, labels: Labels) -> Floats:
    """For each row, the cut between its scores that makes the fewest errors on the known labels."""
    order = np.argsort(-f, axis=1)
    ordered = np.take_along_axis(f, order, axis=1)
    gains = np.take_along_axis(labels.positive.astype(int) - labels.negative, order, axis=1)
    count = np.pad(gains.cumsum(axis=1), ((0, 0), (1, 0))).argmax(axis=1)
    edges = np.hstack([ordered[:, :1] + 0.2, ordered, ordered[:, -1:] - 0.2])
    return np.asarray((edges[np.arange(len(f)), count] + edges[np.arange(len(f)), count + 1]) / 2)


class RankingSvm(Method):
    """A squared hinge loss on pairs of a true and a false label, with a learned cut for each row (Xu, 2016)."""

    c: Annotated[float, Param("weight of the ranking loss", gt=0)] = 1.0
    tolerance: Annotated[float, Param("relative fall of the objective at which to stop", gt=0, lt=1)] = 1e-6

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        X = join_columns([train.X, np.ones((len(train), 1))])
        X_t, d, q = X.T, X.shape[1], labels.count
        require_memory(200.0 * d * q, f"a weight for each of {d:,} features and {q:,} labels")
        costs = ratio(self.c, labels.positive.sum(axis=1) * labels.negative.sum(axis=1))
        rows, on = np.nonzero(labels.positive)
        blocks = [
            (
                rows[block],
                on[block],
                (one_hot(rows[block] - first, last + 1 - first).T * costs[rows[block]]).tocsr(),
                first,
            )
            for block in row_blocks(len(rows), 8 * q, CACHE_BYTES // 8)
            for first, last in [rows[block][[0, -1]]]
        ]

        def objective(W: Floats) -> tuple[float, Floats]:
            f = X @ W
            rivals, pull, loss = np.where(labels.negative, f + 1, -np.inf), np.zeros_like(f), 0.0
            for i, m, summing, first in blocks:
                # One line for each true label m of row i, holding its shortfall against every false label.
                shortfall = np.maximum(rivals[i] - f[i, m, None], 0.0)
                loss += costs[i] @ np.einsum("pl,pl->p", shortfall, shortfall)
                pull[first : first + summing.shape[0]] += summing @ shortfall
                pull[i, m] -= costs[i] * shortfall.sum(axis=1)
            return float(np.vdot(W, W) + loss) / 2, W + X_t @ pull

        # Correlated features make the problem badly conditioned, and their Gram matrix undoes that.
        narrow = d <= _WHITENED_FEATURES and not is_sparse(X)
        whiten = ridge_inverse(0.3 * self.c / q * (X_t @ X), 1.0) if narrow else None
        W = lbfgs(objective, np.zeros((d, q)), lambda G: G if whiten is None else whiten @ G, self.tolerance)
        f = X @ W
        inputs = np.hstack([f, np.ones((len(f), 1))])
        # Each row's scores sum to 0, so a slight ridge is needed to fix the regression.
        cut_weights = np.linalg.solve(
            inputs.T @ inputs + 1e-3 * np.eye(q + 1), inputs.T @ best_cuts(f, labels)
        )
        return RankedScores(W, cut_weights)
