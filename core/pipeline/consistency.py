"""Scores and decisions that obey a hierarchy, whichever method made them."""

from typing import Any

import numpy as np

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.numerics.arrays import Floats, Matrix
from labelweave.core.parts.results import Influence, Predictor, Rule

_LOSS_FOR_A_LEVEL = 1e-9


def consistent_scores(scores: Floats, hierarchy: Hierarchy | None) -> Floats:
    """A child stays just below a parent that it would tie with, so that a row's best labels hold their parents."""
    if hierarchy is None:
        return scores
    return np.asarray(hierarchy.reconciled(scores) * (1 - _LOSS_FOR_A_LEVEL * hierarchy.levels))


class Consistent(Predictor):
    """A predictor in which no child scores above a parent, or is on without it."""

    inner: Predictor
    hierarchy: Hierarchy

    def score(self, X: Matrix) -> Floats:
        return consistent_scores(self.inner.score(X), self.hierarchy)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        scores, margins = self.inner.decide(X)
        return consistent_scores(scores, self.hierarchy), self.hierarchy.reconciled(margins)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(names)

    def influence(self, row: Matrix) -> Influence | None:
        return self.inner.influence(row)


class WithAncestors(Rule):
    """A rule that also switches on the ancestors of its labels, which may have cuts of their own."""

    inner: Rule
    hierarchy: Hierarchy

    def margins(self, scores: Floats) -> Floats:
        return self.hierarchy.lifted(self.inner.margins(scores))

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(names)
