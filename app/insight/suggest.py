"""The unlabelled rows most worth labelling next."""

from functools import reduce
from typing import Any

import numpy as np

from labelweave.app.insight.rows import all_rows
from labelweave.app.insight.scored import shortlist_length
from labelweave.app.insight.trust import Trust
from labelweave.core import (
    FEWEST_ROWS,
    Bools,
    Classifier,
    DataError,
    Dataset,
    Floats,
    Index,
    LabelweaveError,
    Matrix,
    Model,
    Shortlist,
    Split,
    Table,
    is_missing,
)
from labelweave.core.numerics.distances import Points, gaussian
from labelweave.core.pipeline.encoding import Encoding

_CANDIDATES = 2500
_LABELLED = 1500
_NOISE = 0.8
_SAME = 1e-5
_LAST_RESORT = 1e-30


def uncertainty(margins: Floats) -> Floats:
    """For each row, from 0 to 1: how near its labels are to their thresholds, and how weak its best label is."""
    nearness = np.maximum(1 - 4 * margins**2, 0.0).mean(axis=1)
    return np.asarray((nearness + np.clip(0.5 - margins.max(axis=1), 0.0, 1.0)) / 2)


def doubt_of(model: Model, scored: Shortlist) -> Floats:
    """For each row, the summed variance of its labels. Without held-out rows, the margins stand in for it."""
    if model.labelled_rows < FEWEST_ROWS:  # Such a model's doubts are a worse guide than none.
        return np.ones(len(scored))
    if not (model.record and model.record.held_out):
        return uncertainty(scored.margins)
    probabilities = Trust(model.record.held_out).probabilities(scored.scores, scored.margins > 0)
    return np.asarray(np.sum(probabilities * (1 - probabilities), axis=1))


class Encoded:
    """A table's rows, encoded on demand. A small table is encoded only once, since a language model is slow."""

    def __init__(self, encoding: Encoding, table: Table, whole: Matrix | None = None) -> None:
        """`whole` is all the rows, if the caller has them encoded."""
        self.encoding, self.table, self._whole = encoding, table, whole
        if len(table) > _CANDIDATES + _LABELLED:
            self._whole = None  # So many are scored a block at a time.
        elif whole is None:
            self._whole = encoding.transform(table)

    def take(self, rows: Index) -> Matrix:
        return self.encoding.transform(self.table[rows]) if self._whole is None else self._whole[rows]

    def parts(self, rows: Index) -> tuple[Matrix, ...]:
        """The columns that describe the rows themselves, which their matches with the labels' names do not."""
        if not isinstance(X := self.take(rows), Split):
            return (X,)
        _, kinds, widths = zip(*(view for _, coder in self.encoding.vector_coders for view in coder.views()))
        return X.plain, X.vectors[:, np.repeat(np.array(kinds) != "names", widths)]

    def scored(self, model: Model, rows: Index) -> Shortlist:
        parts = None if self._whole is None else [self.take(rows)]
        if k := shortlist_length(model):
            return model.shortlist_encoded(parts, k) if parts else model.shortlist(self.table[rows], k)
        return Shortlist.of_all(*(model.decide_encoded(parts) if parts else model.decide(self.table[rows])))

    def is_empty(self, rows: Index) -> Bools:
        """Whether each has only text, and nothing written there."""
        roles = self.encoding.schema.feature_roles
        if set(roles.values()) != {"text"}:
            return np.zeros(len(rows), bool)
        blanks = [[is_missing(text) for text in self.table.cells[name][rows]] for name in roles]
        return np.asarray(np.all(blanks, axis=0))


def suggest(model: Classifier, data: Any, n: int = 10) -> Index:
    """Positions (from 0) of up to n unlabelled rows, the most useful first."""
    if n < 1:
        raise LabelweaveError(f"the number of rows to suggest must be at least 1, not {n}")
    rows, fitted = all_rows(model, data.train if isinstance(data, Dataset) else data), model.fitted
    if not len(pool := np.flatnonzero(~rows.labelled)):
        raise DataError(f"{rows.table.source}: it has no unlabelled row")
    encoded = Encoded(fitted.encoding, rows.table)
    doubt = doubt_of(fitted, encoded.scored(fitted, pool))
    return pool[most_useful(encoded, np.flatnonzero(rows.labelled), pool, doubt, n)]


def most_useful(
    encoded: Encoded, labelled: Index, pool: Index, doubt: Floats, n: int, settled: Bools | None = None
) -> Index:
    """Up to n places in `pool`. Those that are `settled` come only after all the others.

    The labels are taken as a Gaussian process over the rows, which the labelled rows have observed. Each pick is the
    row that would remove most of its remaining variance, summed over the pool in proportion to each row's doubt.
    """
    rng, is_empty = np.random.default_rng(0), encoded.is_empty(pool)
    last = is_empty | (False if settled is None else settled)
    weights = np.where(is_empty, 0.0, doubt) + 1e-9
    by_doubt = np.lexsort((rng.exponential(size=len(pool)) / weights, last))
    sample, rest = np.sort(by_doubt[:_CANDIDATES]), by_doubt[_CANDIDATES:]
    observed = np.sort(rng.permutation(labelled)[:_LABELLED])
    covariance, squared = _covariance(encoded.parts(np.append(pool[sample], observed)), len(sample))
    # A small share of the pool was drawn in proportion to doubt, so it needs little more weight.
    weights = weights[sample] ** max(len(sample) / len(pool), 0.3)
    are_copies = squared[: len(sample)] <= _SAME * squared.mean()
    free = np.where(last[sample], _LAST_RESORT, 1.0)
    free[are_copies[:, len(sample) :].any(axis=1)] = _LAST_RESORT**2
    picks = _greedy(
        covariance, weights / weights.max(), are_copies[:, : len(sample)], free, min(n, len(sample))
    )
    return np.append(sample[picks], rest)[:n]


def _covariance(parts: tuple[Matrix, ...], count: int) -> tuple[Floats, Floats]:
    """That of the first `count` rows, given the others; and all rows' squared distances."""
    squared = reduce(np.add, (Points(part).squared_from(part) for part in parts))
    spread = float(squared.mean()) or 1.0
    kernel = gaussian(squared, spread).astype(float)
    between, observed = kernel[count:, :count], kernel[count:, count:]
    explained = np.linalg.solve(np.linalg.cholesky(observed + _NOISE * np.eye(len(observed))), between)
    return kernel[:count, :count] - explained.T @ explained, squared


def _greedy(covariance: Floats, weights: Floats, are_copies: Bools, free: Floats, count: int) -> list[int]:
    """`free` multiplies each row's worth, and is changed."""
    # The covariance left after the picks is `covariance - factors' factors`; `reach` is its weighted row norms.
    factors, variance = np.zeros((count, len(weights))), covariance.diagonal().copy()
    reach, picks = covariance**2 @ weights, list[int]()
    for step in range(count):
        picks.append(pick := int((free * np.maximum(reach, 1e-20) / (variance + _NOISE)).argmax()))
        past = factors[:step]
        factor = (covariance[pick] - past[:, pick] @ past) / np.sqrt(variance[pick] + _NOISE)
        weighted = weights * factor
        overlap = covariance @ weighted - (past @ weighted) @ past
        reach += factor * (factor * (factor @ weighted) - 2 * overlap)
        factors[step], variance = factor, variance - factor**2
        free[are_copies[pick]] = _LAST_RESORT**2  # A copy of a picked row teaches nothing new.
        free[picks] = 0.0
    return picks
