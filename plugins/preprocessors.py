"""Scaling. Sparse matrices stay sparse."""

import numpy as np
from scipy import sparse

from labelweave.core import Floats, Matrix, Preprocessor, Scaling
from labelweave.core.numerics.arrays import dense, is_sparse, ratio, scale_columns, unit_rows


class Affine(Scaling):
    """(x - shift) * factor for each column."""

    shift: Floats
    factor: Floats

    def apply(self, X: Matrix) -> Matrix:
        if not is_sparse(X):
            scaled = X - self.shift
            scaled *= self.factor
            return scaled
        if self.shift.any():
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.shift[None])
        return scale_columns(X, self.factor)


def _extremes(X: Matrix) -> tuple[Floats, Floats]:
    return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()


def _affine(X: Matrix, shift: Floats, spread: Floats, low: Floats, high: Floats) -> Affine:
    if is_sparse(X):  # Shifting a column that holds zeros would fill it in.
        shift = np.where((low > 0) | (high < 0), shift, 0.0)
    # A column that is constant up to rounding says nothing, in new rows either.
    return Affine(shift, ratio(1.0, np.where(high - low > 1e-14 * np.abs(high) + 1e-200, spread, 0.0)))


class MinMax(Preprocessor):
    """Each column spans 0 to 1 on the training rows."""

    def fit_scaling(self, X: Matrix) -> Scaling:
        low, high = _extremes(X)
        return _affine(X, low, high - low, low, high)


class Standard(Preprocessor):
    """Each column has mean 0 and variance 1 on the training rows. Sparse columns are only scaled."""

    def fit_scaling(self, X: Matrix) -> Scaling:
        low, high = _extremes(X)
        mean = np.asarray(X.mean(axis=0))
        near_zero = _affine(X, mean, np.ones(len(mean)), low, high).apply(X)
        variance = (near_zero * near_zero).mean(axis=0) - near_zero.mean(axis=0) ** 2
        return _affine(X, mean, np.sqrt(np.maximum(variance, 0.0)), low, high)


class UnitRows(Scaling):
    def apply(self, X: Matrix) -> Matrix:
        return unit_rows(X)


class UnitLength(Preprocessor):
    """Each row has length 1."""

    def fit_scaling(self, X: Matrix) -> Scaling:
        return UnitRows()
