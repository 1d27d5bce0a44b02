"""Approximate nearest neighbours: cut the rows into k-means cells, and search the nearest cells."""

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.distances import Points, as_queries, as_targets
from labelweave.core.numerics.kmeans import lloyd
from labelweave.core.numerics.neighbours import least_keys, nearest, pack, smallest, unpack

CELL_ROWS = 400
TARGET_RECALL = 0.97
_NOBODY = np.int64(0x7F800000) << 32  # The key of an infinite distance.


def partition(X: Floats, k: int) -> tuple[Floats, Index, int, float]:
    """Cell centres, each row's cell, the number of cells to probe, and the share of neighbours found.

    The probes are as many as a sample of exact searches needs to reach the target recall.
    """
    rng = np.random.default_rng(0)  # The index depends on the rows alone, so all methods can share it.
    # Every row is compared with every centre, so their number may grow only with the root of the rows.
    count = max(min(len(X) // CELL_ROWS, int(len(X) ** 0.5)), 1)
    sample = X[rng.permutation(len(X))[: 40 * count]]
    centres, _ = lloyd(sample, sample[:count], max_rounds=6)
    middle = centres.mean(axis=0)
    targets, blocks = as_targets(centres, middle, np.float32).T, row_blocks(len(X), 4 * count, CACHE_BYTES)
    cells = np.concatenate([(as_queries(X[b], middle, np.float32) @ targets).argmin(axis=1) for b in blocks])
    asked = X[rng.permutation(len(X))[:1000]]
    true_cells = cells[nearest(Points(X), asked, k + 1)[0][:, 1:]]
    visiting_order = Points(centres).squared_from(asked).argsort(axis=1).argsort(axis=1)
    needed = np.take_along_axis(visiting_order, true_cells, axis=1) + 1
    probes = int(np.quantile(needed, TARGET_RECALL, method="higher"))
    return centres, cells, probes, float(np.mean(needed <= probes))


class Cells:
    """Rows stored cell by cell, in float32, for `search`."""

    def __init__(self, X: Floats, centres: Floats, cells: Index) -> None:
        self.X, self.middle = X, centres.mean(axis=0)
        self.order = np.argsort(cells, kind="stable")
        self.bounds = np.searchsorted(cells[self.order], np.arange(len(centres) + 1))
        self.targets = as_targets(X, self.middle, np.float32)[self.order]
        self.centres = as_targets(centres, self.middle, np.float32)

    def search(self, queries: Floats | None, k: int, probes: int) -> tuple[Index, Floats]:
        """As `nearest`, among each query's `probes` nearest cells."""
        asking = self.X if queries is None else queries
        # Queries from one cell probe the same few cells, which makes the products large.
        turn = self.order if queries is None else np.arange(len(asking))
        indices, distances = np.empty((len(asking), k), np.intp), np.empty((len(asking), k))
        for block in row_blocks(len(asking), 64 * (probes + k)):
            rows = turn[block]
            batch = asking[rows]
            found = self._candidates(as_queries(batch, self.middle, np.float32), k + 1, probes)
            exact = np.empty(found.shape)
            for part in row_blocks(len(rows), 8 * found.shape[1] * batch.shape[1], CACHE_BYTES):
                gaps = self.X[found[part]] - batch[part, None, :]
                exact[part] = np.einsum("ikd,ikd->ik", gaps, gaps)
            if queries is None:
                exact[found == rows[:, None]] = np.inf
            indices[rows], distances[rows] = unpack(least_keys(pack(exact, found), k))
        return indices, distances

    def _candidates(self, queries: Floats, k: int, probes: int) -> Index:
        blocks = row_blocks(len(queries), 4 * len(self.centres), CACHE_BYTES)
        visits = np.vstack([smallest(queries[block] @ self.centres.T, probes)[0] for block in blocks])
        best: Index = np.full((len(queries), k), _NOBODY)
        # The nearest cells go first, since they give the bound that discards most of the rest.
        for first, last in (0, 1), (1, 4), (4, max(probes, 4)):
            best = self._visit(queries, visits[:, first:last], best)
        short = np.flatnonzero(best[:, -1] == _NOBODY)
        found = self.order[best & 0xFFFFFFFF]
        if len(short):  # Their cells held fewer than k rows.
            found[short] = nearest(Points(self.X), queries[short, :-2] + self.middle, k)[0]
        return np.asarray(found)

    def _visit(self, queries: Floats, visits: Index, best: Index) -> Index:
        """Merge into `best` (m, k) whatever is nearer in the cells `visits` (m, v)."""
        (m, k), bound = best.shape, unpack(best[:, -1])[1]
        by_cell = np.argsort(visits.ravel(), kind="stable")
        starts = np.searchsorted(visits.ravel()[by_cell], np.arange(len(self.bounds)))
        visitors = by_cell // max(visits.shape[1], 1)
        owners, keys = [np.repeat(np.arange(m), k)], [best.ravel()]
        for cell in np.flatnonzero((np.diff(starts) > 0) & (np.diff(self.bounds) > 0)):
            first, last = self.bounds[cell : cell + 2]
            everyone = visitors[starts[cell] : starts[cell + 1]]
            for block in row_blocks(len(everyone), 4 * (last - first), CACHE_BYTES):
                rows = everyone[block]
                squared = queries.take(rows, axis=0) @ self.targets[first:last].T
                hits = np.flatnonzero(squared < bound[rows, None])
                if len(hits) > 2 * k * len(rows):
                    columns, values = smallest(squared, k)
                    owners.append(np.repeat(rows, k))
                    keys.append(pack(values, columns + first).ravel())
                else:
                    who, columns = np.divmod(hits, last - first)
                    owners.append(rows[who])
                    keys.append(pack(np.maximum(squared.ravel()[hits], 0), columns + first))
        owner, key = np.concatenate(owners), np.concatenate(keys)
        order = np.argsort((owner << 32) | (key >> 32))
        counts = np.bincount(owner, minlength=m)
        return np.asarray(key[order[(np.cumsum(counts) - counts)[:, None] + np.arange(k)]])
