"""How well each row's text fits each label's name and description."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from labelweave.core import Fitted, Floats, Matrix, Named, Samples, Split
from labelweave.core.numerics.arrays import ratio
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.plugins.methods.stack.text_views import TextView, text_views

_SAMPLE_ROWS = 2000
_NEIGHBOURS = 15
_SIGNALS = ("mean", "names", "words")


class Standard(Fitted):
    """Centres each label's values, and gives all labels one scale."""

    centres: Floats
    factor: float

    @classmethod
    def of(cls, values: Floats, least_spread: float = 1e-3) -> "Standard":
        # A few rows say little about a label's own level, so it leans towards that of all labels.
        trust = len(values) / (len(values) + 3)
        centres = trust * values.mean(axis=0) + (1 - trust) * values.mean()
        spread = float(np.sqrt(np.mean((values - centres) ** 2)))
        return cls(centres, 1 / max(spread, least_spread))

    def apply(self, values: Floats) -> Floats:
        return (values - self.centres) * self.factor


class NameCues(Fitted):
    """A name score adds up three signals: the cosine of the mean vectors, the best token matches, and shared words.

    `standards` has one for each signal, one for their sum, and one for the sum's mean over a row's neighbours in
    the sample. The labels' own rows are in two parts, `plain` and `vectors`.
    """

    views: tuple[TextView, ...]
    plain: Matrix
    vectors: Floats
    standards: tuple[Standard, ...]
    sample_means: Floats
    sample_scores: Floats

    def signals(self, X: Split) -> Floats:
        labels = Split(self.plain, self.vectors)
        found = np.zeros((len(_SIGNALS), X.shape[0], labels.shape[0]))
        for view in self.views:
            found[_SIGNALS.index(view.name)] += (
                view.of(X) if view.name == "names" else view.likeness(X, labels)
            )
        return found

    def summed(self, signals: Floats) -> Floats:
        return np.asarray(sum(standard.apply(signal) for standard, signal in zip(self.standards, signals)))

    def means(self, X: Split) -> Floats:
        return np.hstack([view.of(X) for view in self.views if view.name == "mean"])

    def around(self, means: Floats) -> Floats:
        """The mean name score of each row's neighbours in the sample, which its own copies are not."""
        count = min(_NEIGHBOURS, len(self.sample_means) // 4)
        found = np.zeros((len(means), self.sample_scores.shape[1]))
        for block in row_blocks(
            len(means), 16 * len(self.sample_means) + 8 * count * found.shape[1], 4 * CACHE_BYTES
        ):
            own_sizes = np.einsum("ij,ij->i", means[block], means[block])[:, None]
            likeness = means[block] @ self.sample_means.T
            likeness[likeness > 0.9999 * own_sizes] = 0.0
            nearest = np.argpartition(-likeness, count, axis=1)[:, : count + 1]
            # Weights fade to 0 at the last neighbour, so that rounding cannot swap one in with its full weight.
            closeness = np.take_along_axis(likeness, nearest, axis=1)
            weights = np.minimum(closeness - closeness[:, -1:], 0.02)
            totals = np.einsum("nk,nkq->nq", weights, self.sample_scores[nearest])
            found[block] = ratio(totals, weights.sum(axis=1, keepdims=True) + 0.02)
        return found

    def of(self, X: Split) -> tuple[Floats, Floats]:
        """Each row's name scores and its neighbours', both (n, named labels), in standard deviations."""
        scores = self.standards[-2].apply(self.summed(self.signals(X)))
        return scores, self.standards[-1].apply(self.around(self.means(X)))


def fit_name_cues(train: Samples, named: Named, rng: Generator) -> NameCues:
    """It sees rows, labelled or not, but none of their labels."""
    sample = train.X[np.sort(rng.permutation(len(train))[:_SAMPLE_ROWS])]
    views = tuple(view for view in text_views(train, sample) if view.name in _SIGNALS)
    unset = np.empty((0, 0))
    cues = NameCues(views, named.X.plain, named.X.vectors, (), unset, unset)
    signals = cues.signals(sample)
    # Pieces of words also match by chance, above all in a small vocabulary. That noise must not be scaled up.
    chance_overlap = 0.015 + 0.6 / sample.shape[0]
    by_mean, by_tokens, by_words = signals
    cues = replace(
        cues, standards=(Standard.of(by_mean), Standard.of(by_tokens), Standard.of(by_words, chance_overlap))
    )
    of_sum = Standard.of(sums := cues.summed(signals))
    cues = replace(cues, sample_means=cues.means(sample), sample_scores=of_sum.apply(sums))
    return replace(cues, standards=(*cues.standards, of_sum, Standard.of(cues.around(cues.sample_means))))
