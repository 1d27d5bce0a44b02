"""Scores for labels that no row is known to lack: from their names, and from any rows that have them."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core import Floats, Index, Influence, Labels, Matrix, Predictor, Samples, Split
from labelweave.core.numerics.arrays import margins_for, ratio, sigmoid
from labelweave.plugins.methods.stack.names import NameCues
from labelweave.plugins.methods.stack.text_views import TextView, text_views
from labelweave.plugins.thresholders import NEW_TAG_CUT

# With no negatives there is nothing to calibrate on. These were fitted on five public sets of texts.
_SLOPE, _OFFSET = 0.4, -1.85
_USUAL_NAME_GAP = 2.0
_USUAL_ODDS = 0.2
_TEMPER = 0.7  # Real scores have longer tails than a normal distribution.
_MOST_EXAMPLES = 2000


class NewTags(Predictor):
    """`inner` scores the labels `checked`, if there are any. The labels `new` are the cues' `places`.

    The examples are the rows at `origins`, in two parts, and `shares` (examples, new) says whose they are.
    `evidence` (3, new) turns a row's name score, its likeness to the examples and 1 into log-odds. `trust` is the
    weight of those against the log-odds from the name alone.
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
    evidence: Floats
    trust: Floats
    every_row_has_a_tag: bool

    def likeness(self, X: Split) -> Floats:
        """To each example, shape (n, examples)."""
        examples = Split(self.plain, self.vectors)
        return np.asarray(sum(view.likeness(X, examples) for view in self.views))

    def fits(self, X: Split) -> Floats:
        """How well each row fits each named label."""
        own, around = self.cues.of(X)
        return own + 0.5 * around

    def score(self, X: Matrix) -> Floats:
        fits = self.fits(X)
        best = fits.max(axis=1, keepdims=True)
        # A row has few labels, so a label is likelier where no other fits as well.
        log_shares = fits - best - np.log(np.exp(fits - best).sum(axis=1, keepdims=True))
        by_name = _SLOPE * (fits + log_shares)[:, self.places] + _OFFSET
        name_slopes, likeness_slopes, offsets = self.evidence
        by_examples = (
            name_slopes * fits[:, self.places] + likeness_slopes * (self.likeness(X) @ self.shares) + offsets
        )
        scores = np.empty((X.shape[0], len(self.checked) + len(self.new)))
        scores[:, self.new] = sigmoid((1 - self.trust) * by_name + self.trust * by_examples)
        if self.inner:
            scores[:, self.checked] = self.inner.score(X)
        return scores

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        """With names alone, a row that has any text also gets its best label, unless rows may have none."""
        scores, cuts = self.score(X), np.full(len(self.checked) + len(self.new), 0.5)
        cuts[self.new] = NEW_TAG_CUT
        if self.inner:
            return scores, scores - cuts
        has_text = self.cues.means(X).any(axis=1, keepdims=True)
        is_best = (scores == scores.max(axis=1, keepdims=True)) & self.every_row_has_a_tag
        return scores, margins_for((is_best | (scores > cuts)) & has_text, scores)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        own = {"labels_without_negatives": [names[j] for j in self.new]}
        return own | (self.inner.summary(tuple(names[j] for j in self.checked)) if self.inner else {})

    def remarks(self) -> list[str]:
        if self.inner:
            return []
        forced = " Every row gets at least one tag." * self.every_row_has_a_tag
        return [
            f"With so few labelled rows, tags rest mostly on their names and descriptions, so check them.{forced}"
        ]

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
    """No row counts against a new tag. Its examples are only compared with rows in general, labelled or not."""
    marked = labels.positive[:, new]
    rows = np.flatnonzero((marked & (marked.cumsum(axis=0) <= _MOST_EXAMPLES)).any(axis=1))
    weighted = marked[rows] * (1.0 if train.weights is None else train.weights[rows, None])
    examples, sample = train.X[rows], np.arange(0, len(train), len(train) // 2000 + 1)
    views = tuple(view for view in text_views(train, train.X) if view.name != "names")
    stored = examples.plain, examples.vectors, train.origin[rows], ratio(weighted, weighted.sum(axis=0))
    always_tagged = labels.count > 1 and bool(labels.positive[labels.labelled_rows].any(axis=1).all())
    checked, evidence, trust = (
        np.setdiff1d(np.arange(labels.count), new),
        np.zeros((3, len(new))),
        np.zeros(len(new)),
    )
    model = NewTags(inner, checked, new, places, cues, views, *stored, evidence, trust, always_tagged)

    def signals(own_rows: Index) -> Floats:
        """(rows, new, 2): the name score, and the likeness to the examples of other groups."""
        X, apart = train.X[own_rows], train.groups[own_rows, None] != train.groups[rows]
        likeness = ratio((model.likeness(X) * apart) @ model.shares, apart @ model.shares)
        return np.stack([model.fits(X)[:, places], likeness], axis=2)

    usual, of_examples = signals(sample), signals(rows)
    for tag, own in enumerate(marked[rows].T):
        count = len(np.unique(train.groups[rows[own]]))
        if count >= 2 and len(sample) >= 10 + count:
            evidence[:, tag], trust[tag] = (
                _discriminant(of_examples[own, tag], usual[:, tag], count),
                count / (count + 1),
            )
    return replace(model, evidence=evidence, trust=trust)


def _discriminant(examples: Floats, usual: Floats, count: int) -> Floats:
    """Two slopes and an offset: the log-odds, if the examples are the usual normal distribution, shifted."""
    middle, covariance = usual.mean(axis=0), np.cov(usual.T)
    covariance += np.diag(0.3 * covariance.diagonal() + 1e-9)
    # As if there were one more example, which fits its name as most do and is unlike the others.
    expected_gap = np.array([_USUAL_NAME_GAP, 0.0])
    gap = (count * (examples.mean(axis=0) - middle) + expected_gap) / (count + 1)
    slopes = _TEMPER * np.maximum(np.linalg.solve(covariance, gap), 0.0)
    return np.append(slopes, np.log(_USUAL_ODDS) - slopes @ (middle + gap / 2))
