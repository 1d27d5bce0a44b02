"""Ways of looking at the same rows, each with its own notion of distance."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse

from labelweave.core import Fitted, Floats, Matrix, Samples
from labelweave.core.numerics.arrays import (
    compact,
    dense,
    is_sparse,
    nearly_empty_length,
    scale_columns,
    unit_rows,
)
from labelweave.core.numerics.budget import BLOCK_BYTES

_QUANTILES = 64
_WIDEST_TABLE = 5000


def measurement_count(samples: Samples) -> int:
    """How many leading columns form a table of measurements and categories. Beside counts, none do."""
    width = samples.width_of("measurements", "categories")
    too_wide_to_fill_in = is_sparse(samples.X) and width > _WIDEST_TABLE
    return 0 if samples.width_of("counts") or too_wide_to_fill_in else width


class View(Fitted, ABC):
    @abstractmethod
    def of(self, X: Matrix) -> Matrix: ...


class AsGiven(View):
    def of(self, X: Matrix) -> Matrix:
        return X


class Ranks(View):
    """Each column's rank r as the start of the Fourier series of |r - r'|, so squared distances act like L1."""

    knots: Floats
    levels: Floats

    def of(self, X: Matrix) -> Matrix:
        columns = dense(X[:, : len(self.knots)]).T
        ranks = np.array([np.interp(*each) for each in zip(columns, self.knots, self.levels)]).T
        angles = np.pi * ranks
        sin, cos = np.sin(angles), np.cos(angles)
        third_harmonics = sin * (1 - 4 / 3 * sin * sin), cos * (4 / 3 * cos * cos - 1)
        return np.hstack([sin, cos, *third_harmonics])


class Directions(View):
    """The columns from `start` on, weighted and brought to unit length."""

    start: int
    weights: Floats
    floor: float = 0.0

    def of(self, X: Matrix) -> Matrix:
        return unit_rows(scale_columns(X[:, self.start :] if self.start else X, self.weights), self.floor)


def stored_rows(X: Matrix) -> Matrix:
    """Training rows as a model keeps them. Sparse ones have no large offset, and need no more than float32."""
    return sparse.csr_array((compact(X.data), X.indices, X.indptr), X.shape) if is_sparse(X) else X


def rarities(samples: Samples) -> Floats:
    """Each column's inverse document frequency, if the rows are counts; otherwise 1."""
    X = samples.X
    if measurement_count(samples) or samples.text_columns or not is_sparse(X):
        return np.ones(X.shape[1])
    return np.asarray(1 + np.log((1 + len(samples)) / (1 + np.bincount(X.indices, minlength=X.shape[1]))))


def views_of(samples: Samples) -> list[View]:
    """The view that is usually best comes first."""
    X, measurements = samples.X, measurement_count(samples)
    views: list[View] = [AsGiven()]
    if measurements and 32 * len(samples) * measurements <= 2 * BLOCK_BYTES:
        ordered = np.sort(dense(X[:, :measurements]), axis=0)
        knots = np.ascontiguousarray(
            ordered[np.linspace(0, len(ordered) - 1, _QUANTILES).round().astype(int)].T
        )
        # Equal values share the middle of their ranks.
        levels = [(own.searchsorted(own, "left") + own.searchsorted(own, "right") - 1) / 2 for own in knots]
        views.insert(0, Ranks(knots, np.array(levels) / (_QUANTILES - 1)))
    if samples.text_columns and measurements:
        floor = nearly_empty_length(X[:, measurements:])
        views.insert(0, Directions(measurements, np.ones(samples.text_columns), floor))
    elif not measurements and not samples.text_columns:
        views.append(Directions(0, np.sqrt(rarities(samples))))
    return views
