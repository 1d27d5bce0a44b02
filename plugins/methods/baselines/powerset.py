"""Label sets as classes."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Bools,
    Floats,
    Labels,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    Trial,
    complete_rows,
    default,
    draw_seed,
)
from labelweave.core.numerics.arrays import margins_for
from labelweave.core.numerics.budget import require_memory, row_blocks


class LabelSets(Predictor):
    classes: Predictor
    sets: Bools
    rows_used: int
    rows_skipped: int

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        scores, margins = np.empty((2, X.shape[0], self.sets.shape[1]))
        for block in row_blocks(X.shape[0], 32 * len(self.sets)):
            chances = self.classes.score(X[block]) + 1e-300
            scores[block] = np.minimum(chances @ self.sets / chances.sum(axis=1, keepdims=True), 1.0)
            margins[block] = margins_for(self.sets[chances.argmax(axis=1)], scores[block])
        return scores, margins

    def score(self, X: Matrix) -> Floats:
        return self.decide(X)[0]

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"label_sets": len(self.sets)}

    def tallies(self) -> dict[str, int]:
        return {"rows with every label known": self.rows_used} if self.rows_skipped else {}


class Powerset(Method):
    """Each label set seen in training is a class, learned against the rest. The likeliest set is predicted."""

    honours_weights = True

    classes: Annotated[Method, Param("learns the classes")] = default(
        {"use": "binary_relevance", "learner": "logistic"}
    )

    def stored_numbers(self, rows: int, columns: int, labels: int) -> float:
        return float(rows * (columns + labels / 8))

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        rows = complete_rows(labels, "the label powerset")
        sets, codes = np.unique(labels.positive[rows], axis=0, return_inverse=True)
        require_memory(
            len(sets) * (8.0 * len(rows) + 16.0 * train.X.shape[1]),
            f"a powerset with {len(sets):,} label sets",
        )
        members = codes.reshape(-1, 1) == np.arange(len(sets))
        classes = Labels(
            members, np.ones_like(members), tuple(f"set {number}" for number in range(len(sets)))
        )
        samples = train if len(rows) == len(train) else train.take(rows)
        predictor = Trial(self.classes, samples, classes, draw_seed(rng)).predictor()
        return LabelSets(predictor, sets, len(rows), len(train) - len(rows))
