"""ML-kNN's learner."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Index, LabelweaveError, Learner, Matrix, Param, Problems, Scorer
from labelweave.core.numerics.arrays import dense, one_hot
from labelweave.core.numerics.budget import require_memory


def _bins(values: Matrix, largest: int) -> Index:
    return np.clip(np.round(dense(values)), 0, largest).astype(np.intp)


class Histograms(Scorer):
    """`evidence` (pairs, bins) is the log likelihood ratio of each count, for pairs of column and problem."""

    columns: Index
    problems: Index
    evidence: Floats
    priors: Floats

    def logits(self, pool: Matrix) -> Floats:
        bins = _bins(pool[:, self.columns], self.evidence.shape[1] - 1)
        terms = self.evidence[np.arange(len(self.columns)), bins]
        return np.asarray(terms @ one_hot(self.problems, len(self.priors)) + self.priors)


class CountBayes(Learner):
    """Naive Bayes on columns of small counts, from histograms with and without the label."""

    smoothing: Annotated[float, Param("added to each bin, and to both sides of the prior", gt=0)] = 1.0

    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer:
        largest = max(round(float(problems.pool.max())), 1)
        if largest > 10_000:
            raise LabelweaveError(f"count_bayes needs small counts, and a feature reaches {largest:,}")
        columns, owners = np.nonzero(problems.allowed)
        require_memory(
            40.0 * len(columns) * (problems.pool.shape[0] + largest), "count_bayes on so many columns"
        )
        keys = _bins(problems.pool[:, columns], largest) + (largest + 1) * np.arange(len(columns))
        evidence, priors = np.zeros((len(columns), largest + 1)), np.zeros(len(problems))
        for sign, side in (1, problems.targets & problems.known), (-1, ~problems.targets & problems.known):
            counts = np.bincount(keys[side[:, owners]], minlength=evidence.size).reshape(evidence.shape)
            smoothed = counts + self.smoothing
            evidence += sign * np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
            priors += sign * np.log(side.sum(axis=0) + self.smoothing)
        return Histograms(columns, owners, evidence, priors)
