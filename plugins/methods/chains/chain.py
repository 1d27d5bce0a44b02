"""Classifier chains."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Bools,
    Featurizer,
    Floats,
    Index,
    Labels,
    Learner,
    Matrix,
    Method,
    Orderer,
    Param,
    Predictor,
    Samples,
    default,
    stage,
)
from labelweave.core.numerics.arrays import join_rows, margins_for, sigmoid
from labelweave.core.numerics.budget import BLOCK_BYTES, row_blocks
from labelweave.core.numerics.label_statistics import label_cosines
from labelweave.plugins.methods.chains import decoding
from labelweave.plugins.methods.label_models import Batch, LabelModels, fit_batches

EXACT_LABELS = 10


class ChainModel(LabelModels):
    """links[i, j] says that label i is an input of label j."""

    order: Index
    links: Bools
    decode: str
    draws: Floats
    beam: int

    @cached_property
    def _parents(self) -> list[Index]:
        return [np.flatnonzero(column) for column in self.links.T]

    @cached_property
    def _homes(self) -> dict[int, tuple[int, int, Index]]:
        """Each label's batch, its problem there, and its parents' places among that batch's links."""
        return {
            label: (number, problem, batch.links.searchsorted(self._parents[label]))
            for number, batch in enumerate(self.batches)
            for problem, label in enumerate(batch.labels.tolist())
        }

    def _decoded(self, X: Matrix, settings: int, decoder: Callable[..., Any], *extra: Any) -> Any:
        widest = max(len(batch.columns) for batch in self.batches)
        row_bytes = 16 * settings * len(self.order) + (0 if widest == X.shape[1] else 8 * widest)
        blocks = list(row_blocks(X.shape[0], row_bytes, BLOCK_BYTES // 8))
        parts = [X] if len(blocks) == 1 else (X[block] for block in blocks)
        return join_rows(
            [decoder(self._link(part), self.order, self._parents, part.shape[0], *extra) for part in parts]
        )

    def _link(self, X: Matrix) -> decoding.Link:
        given = [b.scorer.given(self.features.transform(X, b.columns), len(b.links)) for b in self.batches]

        def link(label: int, values: Floats) -> Floats:
            batch, problem, places = self._homes[label]
            return sigmoid(given[batch](problem, places, values))

        return link

    def score(self, X: Matrix) -> Floats:
        if self.decode == "greedy":
            return np.asarray(self._decoded(X, 1, decoding.greedy))
        feeds = self.links.any(axis=1)
        if feeds.sum() <= EXACT_LABELS:
            return np.asarray(self._decoded(X, 2 ** int(feeds.sum()), decoding.exact_marginals, feeds))
        return np.asarray(self._decoded(X, self.draws.shape[1], decoding.sampled_marginals, self.draws))

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        if self.decode != "mode":
            return super().decide(X)
        width = 2 ** len(self.order) if len(self.order) <= EXACT_LABELS else self.beam
        scores = self.score(X)
        return scores, margins_for(self._decoded(X, width, decoding.likeliest_sets, width), scores)

    def in_turn(self) -> list[tuple[int, Batch, int]]:
        by_label = {turn[0]: turn for turn in super().in_turn()}
        return [by_label[label] for label in self.order.tolist()]

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        links = {names[j]: [names[i] for i in self._parents[j]] for j in self.order if len(self._parents[j])}
        return {"order": [names[j] for j in self.order], "links": links} | super().summary(names)

    def tallies(self) -> dict[str, int]:
        return {"links": int(self.links.sum())}


class Chain(Method):
    """Each label also learns from earlier labels: their true values in training, and predictions afterwards."""

    honours_weights = True

    featurizer: Annotated[Featurizer, Param("builds each label's columns")] = default("original")
    orderer: Annotated[Orderer, Param("chooses the order")] = default("given")
    learner: Annotated[Learner, Param("learns each link")] = default("linear_svm")
    min_cosine: Annotated[
        float | None,
        Param("an earlier label is an input if its cosine is at least this; null links all", ge=-1, le=1),
    ] = None
    signed_cosine: Annotated[bool, Param("take the cosine of +1/-1 columns, not 0/1")] = False
    decode: Annotated[
        Literal["marginal", "greedy", "mode"],
        Param(
            "sum over earlier labels; pass hard decisions down; or rank by marginals and decide the likeliest set"
        ),
    ] = "marginal"
    draws: Annotated[int, Param("fixed samples for marginals, past 10 linked labels", ge=1, le=10_000)] = 128
    beam: Annotated[int, Param("beam width for the mode, past 10 labels", ge=1, le=10_000)] = 16

    def stored_numbers(self, rows: int, columns: int, labels: int) -> float:
        return float(labels * (columns + labels))

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        with stage("building features"):
            features = self.featurizer.fit_features(train, labels, rng)
        order = np.asarray(self.orderer.order(labels, rng))
        place = np.argsort(order)
        links = place[:, None] < place
        if self.min_cosine is not None:
            links &= (
                label_cosines(labels.positive, labels.known, self.signed_cosine) >= self.min_cosine - 1e-12
            )
        # All links train at once, except that one waits for any parent whose unknown cells need predicting.
        values, waiting = labels.positive.astype(float), np.ones(labels.count, bool)
        has_gaps = np.asarray(~labels.known.all(axis=0))
        batches: list[Batch] = []
        while waiting.any():
            ready = np.flatnonzero(waiting & ~links[waiting & has_gaps].any(axis=0))
            for batch, pool in fit_batches(
                features, self.learner, train, labels, ready, rng, (links, values)
            ):
                batches.append(batch)
                if has_gaps[own := batch.labels].any():
                    values[:, own] = np.where(
                        labels.known[:, own], values[:, own], sigmoid(batch.scorer.logits(pool))
                    )
            waiting[ready] = False
        count = self.draws if self.decode != "greedy" else 1
        evenly_spaced = (np.arange(count) + 0.5) / count
        draws = rng.permuted(np.tile(evenly_spaced, (labels.count, 1)), axis=1)
        return ChainModel(features, tuple(batches), order, links, self.decode, draws, self.beam)
