"""Inner products and Euclidean distances between rows, dense or sparse."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from labelweave.core.numerics.arrays import Floats, Matrix, dense, is_sparse, squared_norms
from labelweave.core.numerics.budget import BLOCK_BYTES, CACHE_BYTES, row_blocks

# One multiplication in a sparse-by-sparse product costs about this many in BLAS.
_SPARSE_COST = 250
# |a|^2 + |b|^2 - 2ab cannot resolve distances below this share of the squared norms.
_ROUNDING = 1e-13

ALL_PAIRS_ROWS = 6000
"""The most rows whose distances are kept as one matrix, which is then within one block's budget."""


def inner_products(A: Matrix, B: Matrix) -> Floats:
    """A B' as a dense (n, m) array."""
    if not is_sparse(A) and not is_sparse(B):
        return np.asarray(A @ B.T)
    if not is_sparse(A):
        return np.ascontiguousarray(inner_products(B, A).T)
    (n, d), m = A.shape, B.shape[0]
    if not is_sparse(B):
        if A.nnz * 30 < n * d:
            return np.asarray(A @ B.T)
        return np.vstack([dense(A[block]) @ B.T for block in row_blocks(n, 8 * d, 4 * CACHE_BYTES)])
    # Frequent columns go through BLAS and the rest stay sparse: word counts have both kinds.
    pairs = np.bincount(A.indices, minlength=d) * np.bincount(B.indices, minlength=d).astype(float)
    frequent = np.flatnonzero(pairs * _SPARSE_COST > n * m + 30 * (n + m))
    frequent = frequent[np.argsort(-pairs[frequent], kind="stable")[: BLOCK_BYTES // (16 * (n + m) + 1)]]
    products = dense(A[:, frequent]) @ dense(B[:, frequent]).T
    pairs[frequent] = 0
    rare = np.flatnonzero(pairs)
    if len(rare):
        products += (A[:, rare] @ B[:, rare].T).toarray()
    return np.asarray(products)


class Points:
    """Rows prepared once for many distance queries."""

    def __init__(self, X: Matrix) -> None:
        self.X = X
        # Centring keeps the expansion accurate when features share a large offset.
        self.centre = None if is_sparse(X) else X.sum(axis=0) / max(len(X), 1)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @cached_property
    def _prepared(self) -> Floats:
        return squared_norms(self.X) if self.centre is None else as_targets(self.X, self.centre)

    def expand(self, queries: Matrix) -> tuple[Floats, Floats]:
        """|q|^2 + |x|^2 - 2 q . x, shape (m, n), and the size of its rounding error, shape (m, 1)."""
        if self.centre is not None and not is_sparse(queries):
            extended = as_queries(queries, self.centre)
            return extended @ self._prepared.T, _ROUNDING * extended[:, -2:-1]
        norms = squared_norms(queries)[:, None]
        squared = inner_products(queries * -2.0, self.X)
        squared += norms
        squared += self._prepared if self.centre is None else squared_norms(self.X)
        return squared, _ROUNDING * norms

    def squared_from(self, queries: Matrix) -> Floats:
        """Squared distances from each query, shape (m, n). Equal rows are at exactly 0."""
        return snap_to_zero(*self.expand(queries))

    def query_blocks(self, count: int) -> Iterator[slice]:
        """Blocks of queries: within the cache for BLAS, and larger where sparse set-up costs dominate."""
        row_bytes = 8 * len(self)
        wanted = BLOCK_BYTES // 4 if self.centre is None else max(CACHE_BYTES // 2, 128 * row_bytes)
        return row_blocks(count, row_bytes, min(wanted, BLOCK_BYTES))

    @property
    def all_pairs_fit(self) -> bool:
        return len(self) <= ALL_PAIRS_ROWS

    @cached_property
    def all_pairs(self) -> Floats:
        """Every squared distance, (n, n). Ask only if `all_pairs_fit`, or after a memory check.

        It is computed in float64 and rounded to float32, so BLAS threading leaves no trace in it.
        """
        squared = np.empty((len(self), len(self)), np.float32)
        for block in self.query_blocks(len(self)):
            squared[block] = self.squared_from(self.X[block])
        return squared


def as_queries(X: Floats, centre: Floats, dtype: type = np.float64) -> Floats:
    """[x, |x|^2, 1] about the centre. Its product with `as_targets` rows is the squared distance."""
    extended: Floats = np.ones((len(X), X.shape[1] + 2), dtype)
    np.subtract(X, centre, out=extended[:, :-2], casting="same_kind")
    extended[:, -2] = squared_norms(extended[:, :-2])
    return extended


def as_targets(X: Floats, centre: Floats, dtype: type = np.float64) -> Floats:
    """[-2x, 1, |x|^2] about the centre."""
    extended = as_queries(X, centre, dtype)
    extended[:, :-2] *= -2.0
    extended[:, -1], extended[:, -2] = extended[:, -2], 1.0
    return extended


def snap_to_zero(squared: Floats, noise: Floats | float) -> Floats:
    np.copyto(squared, 0.0, where=squared <= noise)
    return squared


def squared_distances(A: Matrix, B: Matrix) -> Floats:
    """Squared distances from each row of A to each row of B, shape (n, m)."""
    return Points(B).squared_from(A)


def mean_distance(squared: Floats) -> float:
    """The mean distance between two different rows, from all their squared distances (n, n); 1 if it is 0."""
    return float(np.sqrt(squared).sum() / max(len(squared) * (len(squared) - 1), 1)) or 1.0


def gaussian(squared: Floats, spread: Floats | float) -> Floats:
    """exp(-d^2 / spread), kept above underflow so that no row is cut off."""
    exponent = squared / -spread
    return np.asarray(np.exp(np.maximum(exponent, -60.0, out=exponent), out=exponent))


def relative_gaussian(squared: Floats, spread: Floats | float) -> Floats:
    """As `gaussian`, but a row that is far from everything keeps the proportions between its weights."""
    exponent = squared / spread
    remoteness = np.maximum(exponent.min(axis=1, keepdims=True) - 30.0, 0.0)
    return gaussian(exponent - remoteness, 1.0)


def mean_squared_distance(X: Matrix) -> float:
    """Twice the total variance; 1 if all rows are equal."""
    middle = np.asarray(X.mean(axis=0))
    variance = (
        squared_norms(X - middle).mean()
        if isinstance(X, np.ndarray)
        else squared_norms(X).mean() - middle @ middle
    )
    return 2 * float(variance) if variance > 1e-30 else 1.0
