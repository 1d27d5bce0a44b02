"""OOCC's choice of a member for each row."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Labels,
    Matrix,
    Method,
    NeighbourIndex,
    Param,
    Predictor,
    Samples,
    Trial,
    default,
    draw_seed,
)
from labelweave.core.numerics.arrays import ratio


def row_quality(truth: Labels, on: Any) -> Floats:
    """The mean of 1 - Hamming loss, Jaccard and exact match for each row, over its known cells."""
    wrong = ((on != truth.positive) & truth.known).sum(axis=1)
    hits = (on & truth.positive).sum(axis=1)
    return np.asarray(
        (1 - wrong / truth.known.sum(axis=1) + ratio(hits, hits + wrong, 1.0) + (wrong == 0)) / 3
    )


class LocalExperts(Predictor):
    members: tuple[Predictor, ...]
    ratings: Floats
    index: NeighbourIndex
    k: int
    label_count: int

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        best = self.ratings[self.index.search(X, self.k)[0]].sum(axis=1).argmax(axis=1)
        scores, margins = np.empty((2, X.shape[0], self.label_count))
        for member in np.unique(best):
            rows = np.flatnonzero(best == member)
            scores[rows], margins[rows] = self.members[member].decide(X[rows])
        return scores, margins

    def score(self, X: Matrix) -> Floats:
        return self.decide(X)[0]

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"members": len(self.members)}


class LocalChoice(Method):
    """Trains members with different seeds. A row uses the one that did best, out of fold, on its neighbours."""

    member: Annotated[Method, Param("the method to copy")] = default(
        {"use": "chain", "orderer": "random", "learner": "logistic", "decode": "greedy"}
    )
    size: Annotated[int, Param("members", ge=1, le=1000)] = 15
    folds: Annotated[int, Param("inner folds for rating them", ge=2)] = 5
    k: Annotated[int, Param("neighbours that choose", ge=1, le=1000)] = 5

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        trials = [Trial(self.member, train, labels, draw_seed(rng)) for _ in range(self.size)]
        ratings = np.column_stack(
            [row_quality(labels, trial.held_out_scores(self.folds) > 0.5) for trial in trials]
        )
        return LocalExperts(
            tuple(trial.predictor() for trial in trials), ratings, train.index, self.k, labels.count
        )
