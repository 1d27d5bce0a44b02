"""One model for each label, trained in batches that fit the memory budget."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Bools,
    FeatureMap,
    Fitted,
    Floats,
    Index,
    Influence,
    Labels,
    Learner,
    Matrix,
    Predictor,
    Problems,
    Samples,
    Scorer,
    require_weighing,
)
from labelweave.core.numerics.arrays import compact, is_sparse, join_columns, margins_for, sigmoid
from labelweave.core.numerics.budget import BLOCK_BYTES, row_blocks
from labelweave.plugins.learners.linear import LinearScorer


class Batch(Fitted):
    """Its scorer's pool is these `columns` of the feature map, followed by the values of `links`."""

    labels: Index
    columns: Index
    links: Index
    scorer: Scorer


def _groups(features: FeatureMap, wanted: Index, rows: int) -> Iterator[tuple[Index, Index]]:
    """Runs of labels with all their columns, cut where the pool or the solver's arrays would outgrow a block."""
    start, union = 0, features.columns_of(int(wanted[0]))
    for place in range(1, len(wanted)):
        own = features.columns_of(int(wanted[place]))
        wider = union if np.array_equal(own, union) else np.union1d(union, own)
        pool_too_large = len(wider) > len(union) and 8 * rows * len(wider) > BLOCK_BYTES
        if pool_too_large or 16 * (rows + len(wider)) * (place - start + 1) > BLOCK_BYTES:
            yield wanted[start:place], union
            start, wider = place, own
        union = wider
    yield wanted[start:], union


def fit_batches(
    features: FeatureMap,
    learner: Learner,
    train: Samples,
    labels: Labels,
    wanted: Index,
    rng: Generator,
    links: tuple[Bools, Floats] | None = None,
) -> Iterator[tuple[Batch, Matrix]]:
    """Each batch with its training pool. In `links`, [i, j] says that i feeds j, and then come i's values."""
    require_weighing(learner, train.weights)
    for group, columns in _groups(features, wanted, len(train)):
        allowed = np.zeros((len(columns), len(group)), bool)
        for problem, label in enumerate(group.tolist()):
            own = features.columns_of(label)
            allowed[slice(None) if len(own) == len(columns) else columns.searchsorted(own), problem] = True
        pool, feeding = features.transform_training(train, columns), np.empty(0, np.intp)
        if links is not None:
            feeding = np.flatnonzero(links[0][:, group].any(axis=1))
            pool = join_columns([pool, links[1][:, feeding]])
            allowed = np.vstack([allowed, links[0][np.ix_(feeding, group)]])
        problems = Problems(
            pool,
            labels.positive.take(group, axis=1),
            labels.known.take(group, axis=1),
            allowed,
            train.weights,
        )
        scorer = learner.fit_batch(problems, rng)
        if type(scorer) is LinearScorer and is_sparse(
            pool
        ):  # A dense pool may have offsets that need every digit.
            scorer = replace(scorer, weights=compact(scorer.weights))
        yield Batch(group, columns, feeding, scorer), pool


class LabelModels(Predictor):
    """Batches without links: each label is scored by itself."""

    features: FeatureMap
    batches: tuple[Batch, ...]

    @property
    def label_count(self) -> int:
        return sum(len(batch.labels) for batch in self.batches)

    def score(self, X: Matrix) -> Floats:
        logits = np.empty((X.shape[0], self.label_count))
        for batch in self.batches:
            # The pool of the original features is no larger than X, however wide and sparse.
            width = 1 if len(batch.columns) == X.shape[1] else len(batch.columns)
            for block in row_blocks(X.shape[0], 32 * width):
                rows = X if block.stop - block.start == X.shape[0] else X[block]
                logits[block, batch.labels] = batch.scorer.logits(
                    self.features.transform(rows, batch.columns)
                )
        return sigmoid(logits)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        if not self.batches[0].scorer.decides:
            return super().decide(X)
        scores = self.score(X)
        on = np.zeros(scores.shape, bool)
        for label, batch, problem in self.in_turn():
            pool = join_columns([self.features.transform(X, batch.columns), on[:, batch.links] * 1.0])
            on[:, label] = batch.scorer.problem_decisions(pool, problem)
        return scores, margins_for(on, scores)

    def in_turn(self) -> list[tuple[int, Batch, int]]:
        """Each label with its batch and its problem there, after any label that feeds it."""
        return [(label, b, problem) for b in self.batches for problem, label in enumerate(b.labels.tolist())]

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        anchors = self.features.anchors()
        if anchors is None:
            return {}
        return {
            "exemplars": {name: anchors[self.features.columns_of(j)].tolist() for j, name in enumerate(names)}
        }

    def influence(self, row: Matrix) -> Influence | None:
        """For each exemplar: how much the logit falls if it is moved out to the row's mean distance."""
        anchors = self.features.anchors()
        if anchors is None:
            return None
        weights = np.zeros((len(anchors), self.label_count))
        for batch in self.batches:
            distances = self.features.transform(row, batch.columns)[0]
            near = np.argsort(distances)[: min(len(distances) // 2 + 1, 200)]
            pool = np.tile(np.append(distances, np.zeros(len(batch.links))), (len(near) + 1, 1))
            pool[np.arange(len(near)), near] = distances.mean()
            logits = batch.scorer.logits(pool)
            weights[np.ix_(batch.columns[near], batch.labels)] = logits[-1] - logits[:-1]
        return anchors, weights
