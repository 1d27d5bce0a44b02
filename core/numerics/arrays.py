"""Array types, and the few operations that treat dense and sparse matrices alike."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Index: TypeAlias = NDArray[np.integer[Any]]
Matrix: TypeAlias = Any
"""A two-dimensional NumPy array or a SciPy CSR array."""


def is_sparse(X: Matrix) -> bool:
    return not isinstance(X, np.ndarray)


def dense(X: Matrix) -> Floats:
    return np.asarray(X.toarray() if is_sparse(X) else X)


def stored_cells(X: Matrix) -> int:
    return int(X.nnz if is_sparse(X) else X.size)


def squared_norms(X: Matrix) -> Floats:
    """|x_i|^2 for each row, shape (n,)."""
    if is_sparse(X):
        X = X.tocsr()
        return np.asarray(sparse.csr_array((X.data**2, X.indices, X.indptr), shape=X.shape).sum(axis=1))
    return np.asarray(np.einsum("ij,ij->i", X, X))


def scale_rows(X: Matrix, factors: Floats) -> Matrix:
    if is_sparse(X):
        data = X.data * np.repeat(factors, np.diff(X.indptr))
        return sparse.csr_array((data, X.indices, X.indptr), shape=X.shape)
    return X * factors[:, None]


def scale_columns(X: Matrix, factors: Floats) -> Matrix:
    if is_sparse(X):
        return sparse.csr_array((X.data * factors[X.indices], X.indices, X.indptr), shape=X.shape)
    return X * factors


def ratio(top: Any, bottom: Any, empty: float = 0.0) -> Floats:
    """top / bottom, and `empty` where bottom is 0."""
    out = np.full(np.broadcast(top, bottom).shape, empty, dtype=np.float64)
    np.divide(top, bottom, out=out, where=np.asarray(bottom) != 0)
    return out


def unit_rows(X: Matrix, floor: float = 0.0) -> Matrix:
    """Each row at length 1. One that is shorter than `floor` is nearly empty, and is scaled as one of that length."""
    return scale_rows(X, ratio(1.0, np.maximum(np.sqrt(squared_norms(X)), floor)))


def nearly_empty_length(X: Matrix) -> float:
    """A `floor` for `unit_rows`, from the usual length of these rows."""
    return 0.7 * float(np.sqrt(np.median(squared_norms(X))))


def join_columns(blocks: Sequence[Matrix]) -> Matrix:
    blocks = [block for block in blocks if block.shape[1]] or blocks[:1]
    if len(blocks) == 1:
        return blocks[0]
    if any(map(is_sparse, blocks)):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)


def join_rows(blocks: Sequence[Matrix]) -> Matrix:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(is_sparse, blocks)):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.vstack(blocks)


def take_columns(X: Matrix, columns: Index) -> Matrix:
    """X[:, columns] for ascending columns, with no copy when they are all of X."""
    if len(columns) == X.shape[1]:
        return X
    return X[:, columns] if is_sparse(X) else X.take(columns, axis=1)


def used_columns(X: Matrix) -> tuple[Index, Matrix]:
    """The columns in which a sparse X stores anything, and X with only those."""
    is_used = np.zeros(X.shape[1], bool)
    is_used[X.indices] = True
    columns, places = np.flatnonzero(is_used), np.empty(X.shape[1], X.indices.dtype)
    places[columns] = np.arange(len(columns))
    return columns, sparse.csr_array((X.data, places[X.indices], X.indptr), shape=(X.shape[0], len(columns)))


def rounded(values: Floats, precision: Any = np.float32) -> Floats:
    """With no more digits than that type holds, so that a model file stores them in it."""
    limit = np.finfo(precision).max
    return np.asarray(np.where(np.abs(values) < limit, values.clip(-limit, limit).astype(precision), values))


def compact(values: Floats) -> Floats:
    """Rounded to float32 if that saves a model file a quarter of a megabyte."""
    return rounded(values) if values.size >= 2**16 else values


def take_rows(X: Matrix, rows: Index) -> Matrix:
    """X[rows] for ascending rows, with no copy when they are all of X."""
    return X if len(rows) == X.shape[0] else X[rows]


def one_hot(codes: Index, width: int) -> Matrix:
    """Sparse (n, width) with a 1 at each row's code. A negative code leaves its row empty."""
    present = codes >= 0
    starts = np.concatenate([[0], np.cumsum(present)])
    return sparse.csr_array((np.ones(starts[-1]), codes[present], starts), shape=(len(codes), width))


def row_lists(values: Floats, columns: Index, width: int) -> Matrix:
    """Sparse (n, width) whose row i holds values[i] at columns[i]. Both are (n, k)."""
    n, k = columns.shape
    return sparse.csr_array((values.ravel(), columns.ravel(), np.arange(n + 1) * k), shape=(n, width))


def marked_cells(rows: Index, columns: Index, shape: tuple[int, ...]) -> Matrix:
    """A sparse array of booleans that is true at those cells."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def first_duplicates(X: Matrix) -> Index:
    """For each row, the index of the first row equal to it."""
    mixer = np.random.default_rng(0).random(X.shape[1]) + 1
    # Not BLAS, which may round equal rows differently according to their position.
    keys = X @ mixer if is_sparse(X) else np.einsum("ij,j->i", X, mixer)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    first = first[group]
    copies = np.flatnonzero(first != np.arange(len(first)))
    impostors = copies[squared_norms(X[copies] - X[first[copies]]) > 0]
    first[impostors] = impostors
    return np.asarray(first)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1.0 / (1.0 + np.exp(np.minimum(-logits, 80.0))))


def logit(probabilities: Floats, floor: float = 1e-12) -> Floats:
    clipped = np.clip(probabilities, floor, 1.0 - floor)
    return np.asarray(np.log(clipped / (1.0 - clipped)))


def squash(values: Floats) -> Floats:
    """One increasing map into (0, 1) that leaves 0.05 to 0.95 as they are."""
    inner = np.clip(values, 0.05, 0.95)
    excess = values - inner
    return np.asarray(inner + excess / (1 + np.abs(excess) / 0.05))


def soft_threshold(values: Floats, amount: Floats | float) -> Floats:
    """sign(z) (|z| - k)+."""
    return np.asarray(values - np.minimum(np.maximum(values, -amount), amount))


def margins_for(on: Bools, scores: Floats) -> Floats:
    """Margins for decisions that are not a cut of the scores: above 0 where `on`, and in the scores' order."""
    slight = 1e-6
    when_on = np.maximum(scores - 0.5, 0.0) + slight * (scores + slight)
    when_off = np.minimum(scores - 0.5, 0.0) - slight * (1 - scores)
    return np.asarray(np.where(on, when_on, when_off))
