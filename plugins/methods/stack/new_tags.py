"""Scores for labels that no row is known to lack: from their names, and from any rows that have them."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core import Floats, Index, Influence, Labels, Matrix, Predictor, Samples, Split
from labelweave.core.numerics.arrays import margins_for, ratio, sigmoid
from labelweave.plugins.methods.stack.names import NameCues
from labelweave.plugins.methods.stack.text_views import TextView, text_views

# With no negatives there is nothing to calibrate on. These were fitted on five public sets of texts.
_SLOPE, _OFFSET, NEW_TAG_CUT = 0.4, -1.85, 0.25
_EXAMPLES_WEIGHT = 1.5
_MOST_EXAMPLES = 2000


class NewTags(Predictor):
    """`inner` scores the labels `checked`, if there are any. The labels `new` are the cues' `places`.

    The examples are the rows at `origins`, in two parts, and `shares` (examples, new) says whose they are.
    """

    inner: Predictor | None
    checked: Index
    new: Index
    places: Index
    cues: NameCues
    views: tuple[TextView, ...]
    plain: Matrix
    vectors: Floats
    origins: Index
    shares: Floats
    centres: Floats
    factors: Floats

    def likeness(self, X: Split) -> Floats:
        """To each example, shape (n, examples)."""
        examples = Split(self.plain, self.vectors)
        return np.asarray(sum(view.likeness(X, examples) for view in self.views))

    def score(self, X: Matrix) -> Floats:
        own, around = self.cues.of(X)
        fits = own + 0.5 * around
        fits[:, self.places] += (self.likeness(X) @ self.shares - self.centres) * self.factors
        best = fits.max(axis=1, keepdims=True)
        # A row has few labels, so a label is likelier where no other fits as well.
        log_shares = fits - best - np.log(np.exp(fits - best).sum(axis=1, keepdims=True))
        scores = np.empty((X.shape[0], len(self.checked) + len(self.new)))
        scores[:, self.new] = sigmoid(_SLOPE * (fits + log_shares)[:, self.places] + _OFFSET)
        if self.inner:
            scores[:, self.checked] = self.inner.score(X)
        return scores

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        """With names alone, a row that has any text also gets its best label."""
        scores, cuts = self.score(X), np.full(len(self.checked) + len(self.new), 0.5)
        cuts[self.new] = NEW_TAG_CUT
        if self.inner:
            return scores, scores - cuts
        has_text = self.cues.means(X).any(axis=1, keepdims=True)
        is_best = (scores == scores.max(axis=1, keepdims=True)) & (scores.shape[1] > 1)
        return scores, margins_for((is_best | (scores > cuts)) & has_text, scores)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        own = {"labels_without_negatives": [names[j] for j in self.new]}
        return own | (self.inner.summary(tuple(names[j] for j in self.checked)) if self.inner else {})

    def influence(self, row: Matrix) -> Influence | None:
        found = self.inner.influence(row) if self.inner else None
        origins, pulls = found or (np.empty(0, np.intp), np.empty((0, len(self.checked))))
        weights = np.zeros((len(origins) + len(self.origins), len(self.checked) + len(self.new)))
        weights[: len(origins), self.checked] = pulls
        weights[len(origins) :, self.new] = self.likeness(row).T * self.shares
        return np.append(origins, self.origins), weights


def fit_new_tags(
    train: Samples, labels: Labels, new: Index, places: Index, cues: NameCues, inner: Predictor | None
) -> NewTags:
    """No row counts against a new tag. Its likeness to the examples is only measured against the usual likeness."""
    marked = labels.positive[:, new]
    rows = np.flatnonzero((marked & (marked.cumsum(axis=0) <= _MOST_EXAMPLES)).any(axis=1))
    counts = marked[rows].sum(axis=0)
    weighted = marked[rows] * (1.0 if train.weights is None else train.weights[rows, None])
    examples, sample_rows = train.X[rows], np.arange(0, len(train), len(train) // 2000 + 1)
    views = tuple(view for view in text_views(train, train.X) if view.name != "names")
    checked, unset = np.setdiff1d(np.arange(labels.count), new), np.zeros(len(new))
    stored = examples.plain, examples.vectors, train.origin[rows], ratio(weighted, weighted.sum(axis=0))
    draft = NewTags(inner, checked, new, places, cues, views, *stored, unset, unset)

    usual = np.ma.masked_where(marked[sample_rows], draft.likeness(train.X[sample_rows]) @ draft.shares)
    spreads = np.maximum(usual.std(axis=0).filled(0.0), 0.05 * len(views) / np.sqrt(counts + 1))
    trust = _EXAMPLES_WEIGHT * counts / (counts + 2)
    return replace(draft, centres=usual.mean(axis=0).filled(0.0), factors=trust / spreads)
