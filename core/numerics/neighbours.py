"""Exact nearest neighbours, in blocks."""

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index, Matrix
from labelweave.core.numerics.distances import Points, snap_to_zero


def pack(squared: Floats, index: Index) -> Index:
    """Keys that sort by distance and then by index: a non-negative float32 sorts like its bits."""
    keys = squared.astype(np.float32).view(np.int32).astype(np.int64)
    keys <<= 32
    keys |= index
    return keys


def unpack(keys: Index) -> tuple[Index, Floats]:
    return keys & 0xFFFFFFFF, (keys >> 32).astype(np.int32).view(np.float32)


def least_keys(keys: Index, k: int) -> Index:
    """Each row's k smallest keys, in order. It reorders `keys`."""
    if keys.shape[1] > 2 * k > 0:
        keys.partition(k - 1, axis=1)
        keys = keys[:, :k]
    return np.sort(keys, axis=1)[:, :k]


def smallest(squared: Floats, k: int, noise: Floats | float = 0.0) -> tuple[Index, Floats]:
    """The columns and float32 values of each row's k smallest entries, in order; both are (m, k).

    Entries up to `noise` count as 0. Ties are broken by position, the same way in any batch.
    """
    m, n = squared.shape
    fold = int(np.sqrt(n / max(k, 1)))
    if fold < 3:
        return unpack(least_keys(pack(snap_to_zero(squared.copy(), noise), np.arange(n)), k))
    # Deal the columns into groups. The k smallest entries lie in the k groups with the smallest minima.
    groups = n // fold
    minima = squared[:, : groups * fold].reshape(m, fold, groups).min(axis=1)
    best = least_keys(pack(snap_to_zero(minima, noise), np.arange(groups)), k) & 0xFFFFFFFF
    columns = np.empty((m, fold * k + n % fold), np.int64)
    columns[:, : fold * k] = (best[:, None, :] + groups * np.arange(fold)[:, None]).reshape(m, fold * k)
    columns[:, fold * k :] = np.arange(groups * fold, n)
    values = squared.ravel().take(columns + n * np.arange(m)[:, None])
    return unpack(least_keys(pack(snap_to_zero(values, noise), columns), k))


def nearest(points: Points, queries: Matrix | None, k: int) -> tuple[Index, Floats]:
    """Indices and squared distances of each query's k nearest points, or of all if there are fewer.

    With no queries, each point asks for itself and is left out of its own list, by index.
    """
    asking = points.X if queries is None else queries
    count, k = asking.shape[0], min(k, len(points) - (queries is None))
    indices, distances = np.empty((count, k), np.intp), np.empty((count, k))
    for block in points.query_blocks(count):
        squared, noise = points.expand(asking[block])
        if queries is None:
            np.fill_diagonal(squared[:, block], np.inf)
        indices[block], distances[block] = smallest(squared, k, noise)
    return indices, distances


def nearest_outside(points: Points, rows: Index, groups: Index, k: int) -> tuple[Index, Floats]:
    """As `nearest` for the points `rows`, among the points of other groups. Each must have k such points."""
    indices, distances = np.empty((len(rows), k), np.intp), np.empty((len(rows), k))
    for block in points.query_blocks(len(rows)):
        squared, noise = points.expand(points.X[rows[block]])
        squared[groups[rows[block], None] == groups] = np.inf
        indices[block], distances[block] = smallest(squared, k, noise)
    return indices, distances
