"""Linear scorers, and the two learners that fit all problems in one batch."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Conditional, Floats, Index, Learner, Matrix, Param, Problems, Scorer
from labelweave.core.numerics.arrays import is_sparse, ratio, scale_columns, take_columns, take_rows
from labelweave.core.numerics.budget import in_threads, is_one_of_many
from labelweave.core.numerics.linear_models import fit_linear


class LinearScorer(Scorer):
    weights: Floats
    biases: Floats
    converged: bool = True

    def logits(self, pool: Matrix) -> Floats:
        return np.asarray(pool @ self.weights + self.biases)

    def given(self, features: Matrix, link_count: int) -> Conditional:
        width = features.shape[1]
        base, link_weights = (features @ self.weights[:width] + self.biases).T, self.weights[width:].T

        def conditional(problem: int, links: Index, values: Floats) -> Floats:
            k, n, s = values.shape
            pushes = link_weights[problem].take(links) @ values.reshape(k, n * s)
            return np.asarray(pushes.reshape(n, s) + base[problem, :, None])

        return conditional

    def remarks(self) -> list[str]:
        return (
            []
            if self.converged
            else ["The SVM reached its step limit for some labels. Are the features scaled?"]
        )


def _relevance(problems: Problems) -> Floats:
    """|log-count ratio| (p, m) of each column, as in NBSVM (Wang and Manning, 2012), shrunk for rare columns."""
    sizes = abs(problems.pool)
    counts = scale_columns(sizes, ratio((sizes != 0).sum(axis=0), sizes.sum(axis=0))).T
    cells = problems.cell_weights
    precision = np.result_type(sizes.dtype, np.float32)
    counts, cells = counts.astype(precision, copy=False), cells.astype(precision, copy=False)
    on, off = cells * problems.targets, cells * ~problems.targets
    with_label, without = counts @ on, counts @ off
    total, prior = with_label + without, on.sum(axis=0) / cells.sum(axis=0)
    lift = (with_label + np.sqrt(prior)) / (total * prior + np.sqrt(prior))
    lift_without = (without + 1) / (total * (1 - prior) + 1)
    return np.asarray(
        np.sqrt(np.log(lift / lift_without) ** 2 + 0.04)
    )  # The 0.04 keeps every column in play.


def _fit(
    problems: Problems, targets: Floats, c: float, logistic: bool, tolerance: float, relevance: bool = False
) -> LinearScorer:
    weights, biases = np.zeros(problems.allowed.shape), np.zeros(len(problems))
    scales = problems.allowed * _relevance(problems) if relevance else problems.allowed
    cells = problems.known if problems.weights is None else problems.cell_weights

    def solve(group: Index) -> None:
        columns = np.flatnonzero(problems.allowed[:, group].any(axis=1))
        own = take_rows(scales, columns).take(group, axis=1)
        weights[np.ix_(columns, group)], biases[group] = fit_linear(
            take_columns(problems.pool, columns),
            targets.take(group, axis=1),
            cells.take(group, axis=1),
            None if (own == 1).all() else own,
            c,
            logistic,
            tolerance,
        )

    everyone = np.arange(len(problems))
    if problems.allowed.mean() < 0.25:  # With few columns in common, a batch would multiply mostly zeros.
        for problem in everyone:
            solve(np.array([problem]))
    elif is_sparse(problems.pool):  # Sparse products use one core each.
        in_threads(solve, np.array_split(everyone, -(-len(problems) // (64 if is_one_of_many() else 16))))
    else:
        solve(everyone)
    return LinearScorer(weights, biases)


class Logistic(Learner):
    """Logistic regression with an L2 penalty and a free bias."""

    honours_weights = True

    c: Annotated[float, Param("weight of the loss against the penalty", gt=0)] = 1.0
    tolerance: Annotated[float, Param("relative size of the gradient at which to stop", gt=0, lt=1)] = 1e-3
    relevance: Annotated[
        bool, Param("scale each column by how well it marks the label; for words and counts")
    ] = False

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        return _fit(problems, problems.targets.astype(float), self.c, True, self.tolerance, self.relevance)


class Ridge(Learner):
    """Least squares on +1/-1 targets with an L2 penalty. A label is on above 0."""

    honours_weights = True

    penalty: Annotated[float, Param("weight of the squared coefficients", gt=0)] = 1.0
    tolerance: Annotated[float, Param("relative size of the gradient at which to stop", gt=0, lt=1)] = 1e-4

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        # Near 0, a fit f to +1/-1 estimates the log-odds as 2f.
        return _fit(problems, np.where(problems.targets, 2.0, -2.0), 1 / self.penalty, False, self.tolerance)
