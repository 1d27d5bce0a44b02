"""Fitting a method: what every method needs done around it, and scores for rows it has not seen."""

from typing import Any

import numpy as np
from numpy.random import Generator

from labelweave.core.data.labels import Labels
from labelweave.core.data.samples import Samples
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import Floats, Index, Matrix
from labelweave.core.parts.interfaces import Method, Thresholder
from labelweave.core.parts.results import Influence, Predictor, Rule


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

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(names) | self.rule.summary(names)

    def influence(self, row: Matrix) -> Influence | None:
        return self.inner.influence(row)


class Trial:
    """One method on one set of training rows. Each result is computed when first asked for, and once."""

    def __init__(self, method: Method, samples: Samples, labels: Labels, seed: int) -> None:
        self.method, self.samples, self.labels, self.seed = method, samples, labels, seed
        self._predictor: Predictor | None = None
        self._held_out: dict[int, Floats] = {}
        self._varied = np.flatnonzero(labels.varied)
        self._rows = np.arange(len(labels)) if method.uses_unlabelled_rows else labels.labelled_rows

    def _arguments(self) -> tuple[Samples, Labels, Generator]:
        samples, labels = self.samples, self.labels
        if len(self._varied) < labels.count:
            labels = labels.select(self._varied)
        if len(self._rows) < len(labels):
            samples, labels = samples.take(self._rows), labels.take(self._rows)
        return samples, labels, np.random.default_rng(self.seed)

    def _restricted(self, inner: Predictor | None) -> Restricted:
        return Restricted(inner, self._varied, self.labels.positive.any(axis=0).astype(float))

    def predictor(self) -> Predictor:
        if self._predictor is None:
            inner = self.method.fit_method(*self._arguments()) if len(self._varied) else None
            whole = len(self._varied) == self.labels.count
            self._predictor = inner if inner and whole else self._restricted(inner)
        return self._predictor

    def hidden_scores(self, rows: Index) -> Floats:
        """Scores of `rows` from a fit with their labels hidden."""
        blind = Trial(self.method, self.samples, self.labels.hide(rows), self.seed)
        return blind.predictor().score(self.samples.X[rows])

    def held_out_scores(self, folds: int) -> Floats:
        """Scores of the labelled rows, each made without that row's labels. Shape (labelled rows, q)."""
        if folds not in self._held_out:
            rows = self.labels.labelled_rows
            if len(self._varied) and (found := self.method.fit_held_out(*self._arguments())):
                self._predictor = restricted = self._restricted(found[0])
                scores = restricted.widen(found[1][np.searchsorted(self._rows, rows)], restricted.constants)
            else:
                scores = np.empty((len(rows), self.labels.count))
                shuffled = np.random.default_rng(self.seed).permutation(len(rows))
                for fold in np.array_split(shuffled, min(folds, len(rows))):
                    scores[fold] = self.hidden_scores(rows[fold])
            self._held_out[folds] = scores
        return self._held_out[folds]

    def rule(self, thresholder: Thresholder) -> Rule:
        return thresholder.fit_rule(self, np.random.default_rng([self.seed, 1]))

    def decided(self, thresholder: Thresholder | None) -> Predictor:
        """The predictor, with the thresholder's rule in place of its own."""
        if thresholder is None:
            return self.predictor()
        # The rule goes first, since held-out scores may bring the predictor with them.
        rule = self.rule(thresholder)
        return Thresholded(self.predictor(), rule)


def draw_seed(rng: Generator) -> int:
    return int(rng.integers(2**63))


def complete_rows(labels: Labels, user: str) -> Index:
    """The rows with every label known, for a method that needs whole label sets."""
    rows = np.flatnonzero(labels.known.all(axis=1))
    if not len(rows):
        raise LabelweaveError(
            f"{user} needs rows with every label known, and none of the {len(labels):,} has"
        )
    return rows
