"""Boosted trees for each label."""

from itertools import islice
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Index, Labels, Matrix, Method, Param, Predictor, Samples, inner_folds
from labelweave.core.numerics.arrays import logit, sigmoid
from labelweave.core.numerics.boosting import boost, tree_values
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.plugins.methods.stack.forest import compact, tree_columns

_PATIENCE = 20


class BoostedTrees(Predictor):
    """The trees run round by round, within that fold by fold, and within that label by label."""

    columns: Index
    features: Index
    thresholds: Floats
    values: Floats
    starts: Floats
    notes: tuple[str, ...]

    def score(self, X: Matrix) -> Floats:
        logits = np.tile(self.starts, (X.shape[0], 1))
        for block in row_blocks(X.shape[0], 8 * len(self.values), CACHE_BYTES // 4):
            leaves = tree_values(compact(X[block], self.columns), self.features, self.thresholds, self.values)
            by_label = leaves.reshape(len(leaves), len(self.values) // len(self.starts), len(self.starts))
            logits[block] += by_label.sum(axis=1, dtype=float)
        return sigmoid(logits)

    def remarks(self) -> list[str]:
        return list(self.notes)


class Boosting(Method):
    """Shallow boosted trees for each label, which find the few columns that it depends on.

    One model is trained for each inner fold, until the held-out loss stops falling. Their mean predicts.
    """

    honours_weights = True

    depth: Annotated[int, Param("levels of a tree", ge=1, le=6)] = 3
    rate: Annotated[float, Param("share of each tree's step that is taken", gt=0, le=1)] = 0.1
    max_rounds: Annotated[int, Param("the most rounds", ge=1, le=10_000)] = 300
    cuts: Annotated[
        int | None,
        Param("random cuts tried in a round; null is eight for each column, up to 400", ge=1, le=5000),
    ] = None
    folds: Annotated[int, Param("inner folds", ge=2, le=20)] = 5

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        return self.fit_held_out(train, labels, rng)[0]

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        (n, q), (columns, notes) = labels.known.shape, tree_columns(train)
        require_memory(60.0 * self.folds * q * n, f"boosting {q:,} labels on {n:,} rows")
        fold, folds = np.empty(n, np.intp), inner_folds(train.groups, self.folds, rng, in_turn=True)
        for number, rows in enumerate(folds):
            fold[rows] = number
        count, weights = (
            len(folds),
            np.ones(n) if train.weights is None else train.weights / train.weights.max(),
        )
        trained_on = (fold != np.arange(count)[:, None]) * weights.astype(np.float32)
        used = (trained_on[:, None, :] * labels.known.T).reshape(-1, n)
        starts = logit(labels.frequencies)
        logits = np.tile(starts.astype(np.float32)[:, None], (count, n))
        targets, signs = np.tile(labels.positive.T, (count, 1)), labels.positive * 1.0 - labels.negative
        cuts = self.cuts or min(8 * len(columns), 400)
        rounds, least, kept = [], np.inf, 0
        for trees in islice(
            boost(compact(train.X, columns), targets, used, logits, self.depth, self.rate, cuts, rng),
            self.max_rounds,
        ):
            rounds.append(trees)
            unseen = logits.reshape(count, q, n)[fold, :, np.arange(n)]
            row_losses = -np.log(sigmoid(signs * unseen)).sum(axis=1)
            if (loss := (row_losses * weights).sum()) < least:
                least, kept, held_out = loss, len(rounds), unseen
            elif len(rounds) >= kept + _PATIENCE:
                break
        features, thresholds, values = (np.vstack(arrays) for arrays in zip(*rounds[:kept]))
        model = BoostedTrees(columns, features.astype(np.int32), thresholds, values / count, starts, notes)
        return model, sigmoid(held_out.astype(float))
