"""The unlabelled rows most worth labelling next."""

from functools import reduce
from typing import Any

import numpy as np

from labelweave.app.insight.rows import all_rows
from labelweave.core import Classifier, DataError, Dataset, Floats, Index, LabelweaveError, Split, is_missing
from labelweave.core.numerics.distances import Points, gaussian

_CANDIDATES = 3000
_NOISE = 0.3


def uncertainty(margins: Floats) -> Floats:
    """For each row, from 0 to 1: how near its labels are to their thresholds, and how weak its best label is."""
    nearness = np.maximum(1 - 4 * margins**2, 0.0).mean(axis=1)
    return np.asarray((nearness + np.clip(0.5 - margins.max(axis=1), 0.0, 1.0)) / 2)


def suggest(model: Classifier, data: Any, n: int = 10) -> Index:
    """Positions (from 0) of up to n unlabelled rows, the most useful first.

    Each pick is the row that would most reduce the doubt around it, as in a Gaussian process whose
    deviation is the model's uncertainty. Rows like one already picked then gain little.
    """
    if n < 1:
        raise LabelweaveError(f"the number of rows to suggest must be at least 1, not {n}")
    rows, fitted = all_rows(model, data.train if isinstance(data, Dataset) else data), model.fitted
    pool = np.flatnonzero(~rows.labelled)
    if not len(pool):
        raise DataError(f"{rows.table.source}: it has no unlabelled row")
    doubt = uncertainty(fitted.decide(rows.table[pool])[1]) + 1e-9
    roles = fitted.encoding.schema.feature_roles
    if set(roles.values()) == {"text"}:  # A row with nothing written in it teaches nothing.
        doubt[
            np.all([[is_missing(text) for text in rows.table.cells[name][pool]] for name in roles], axis=0)
        ] = 1e-9
    if len(pool) > _CANDIDATES:  # A sample in proportion to doubt squared.
        kept = np.argsort(np.random.default_rng(0).exponential(size=len(pool)) / doubt**2)[
            : max(n, _CANDIDATES)
        ]
        pool, doubt = pool[kept], doubt[kept]
    X = fitted.encoding.transform(rows.table[pool[:_CANDIDATES]])
    parts = (X.plain, X.vectors) if isinstance(X, Split) else (X,)
    squared = reduce(np.add, (Points(part).squared_from(part) for part in parts))
    weight = doubt[:_CANDIDATES] / doubt.max()
    covariance = gaussian(squared, float(squared.mean()) or 1.0) * np.outer(weight, weight)
    noise, picks = _NOISE * np.mean(weight**2), list[int]()
    # The covariance left after the picks is `covariance - factors' factors`; `spread` is its squared row norms.
    count = min(n, len(weight))
    factors, variance = np.zeros((count, len(weight))), covariance.diagonal().copy()
    spread, free = np.einsum("ij,ij->i", covariance, covariance), np.ones(len(weight))
    for step in range(count):
        picks.append(pick := int((free * np.maximum(spread, 1e-100) / (variance + noise)).argmax()))
        past = factors[:step]
        factor = (covariance[pick] - past[:, pick] @ past) / np.sqrt(variance[pick] + noise)
        spread += factor * (factor * (factor @ factor) - 2 * (covariance @ factor - (past @ factor) @ past))
        factors[step], variance = factor, variance - factor**2
        free[squared[pick] == 0] = 1e-100  # A copy of a picked row teaches nothing new.
        free[picks] = 0.0
    return np.concatenate([pool[picks], pool[_CANDIDATES:]])[:n]
