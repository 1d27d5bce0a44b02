"""Predictors that add something to a method's own: the labels that it never saw, or a rule for decisions."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index, Matrix
from labelweave.core.parts.results import Influence, Predictor, Rule
from labelweave.core.parts.shortlist import Shortlist


class Restricted(Predictor):
    """A predictor of some labels. The others, which never varied in training, get constant scores."""

    inner: Predictor | None
    columns: Index
    constants: Floats

    def widen(self, values: Floats, rest: Floats) -> Floats:
        wide = np.tile(rest, (len(values), 1))
        wide[:, self.columns] = values
        return wide

    def score(self, X: Matrix) -> Floats:
        return self.widen(self.inner.score(X) if self.inner else np.empty((X.shape[0], 0)), self.constants)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        if self.inner is None:
            return super().decide(X)
        scores, margins = self.inner.decide(X)
        return self.widen(scores, self.constants), self.widen(margins, self.constants - 0.5)

    def shortlist(self, X: Matrix) -> Shortlist | None:
        if self.inner is None or (own := self.inner.shortlist(X)) is None:
            return None
        always_on = np.tile(np.setdiff1d(np.flatnonzero(self.constants), self.columns), (len(own), 1))
        renumbered = replace(own, labels=np.where(own.labels < 0, -1, self.columns[own.labels]))
        return renumbered.beside(
            Shortlist(always_on, np.ones(always_on.shape), np.full(always_on.shape, 0.5))
        )

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(tuple(names[j] for j in self.columns)) if self.inner else {}

    def influence(self, row: Matrix) -> Influence | None:
        found = self.inner.influence(row) if self.inner else None
        return found and (found[0], self.widen(found[1], 0 * self.constants))


class Thresholded(Predictor):
    """A predictor whose decisions come from a rule. Its scores are left as they are."""

    inner: Predictor
    rule: Rule

    def score(self, X: Matrix) -> Floats:
        return self.inner.score(X)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        scores = self.inner.score(X)
        return scores, self.rule.margins(scores)

    def shortlist(self, X: Matrix) -> Shortlist | None:
        own = self.inner.shortlist(X)
        margins = None if own is None else self.rule.margins_among(own)
        return None if own is None or margins is None else replace(own, margins=margins)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(names) | self.rule.summary(names)

    def influence(self, row: Matrix) -> Influence | None:
        return self.inner.influence(row)
