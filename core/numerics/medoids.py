"""Clusters around chosen rows, and the local moves that improve them."""

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats, Index


class Clustering:
    """`rows` of a squared-distance matrix, weighted by `counts`, each given to its nearest chosen row."""

    def __init__(self, squared: Floats, rows: Index, counts: Floats, chosen: Bools) -> None:
        self.squared, self.rows, self.counts = squared, rows, counts
        self._assign(np.flatnonzero(chosen) if chosen.any() else np.zeros(1, np.intp))

    def _assign(self, leaders: Index) -> None:
        self.leaders = leaders
        self.gaps = self.squared.take(self.rows[leaders], axis=0).take(self.rows, axis=1)
        self.cluster = self.gaps.argmin(axis=0)
        self.cluster[leaders] = np.arange(len(leaders))

    def medoids(self) -> Index:
        """For each cluster, the position of the member with the least total distance from the others."""
        sizes = np.bincount(self.cluster)
        order, starts = np.argsort(self.cluster, kind="stable"), np.cumsum(sizes) - sizes
        # Every pair within a cluster, laid out candidate by candidate.
        members, cluster = self.rows[order], self.cluster[order]
        mates = sizes[cluster]
        offsets = np.cumsum(mates) - mates
        mate = np.arange(mates.sum()) + np.repeat(starts[cluster] - offsets, mates)
        pairs = self.squared.ravel().take(np.repeat(members * len(self.squared), mates) + members[mate])
        costs = np.add.reduceat(pairs * self.counts[order][mate], offsets, dtype=np.float64)
        return np.sort(order[np.lexsort((costs, cluster))[starts]])

    def removal_costs(self) -> Floats:
        """For each leader, how much farther its members would go without it."""
        own = self.cluster, np.arange(len(self.rows))
        nearest = self.gaps[own]
        self.gaps[own] = np.inf
        detours = self.gaps.min(axis=0) - nearest
        self.gaps[own] = nearest
        return np.asarray(np.bincount(self.cluster, detours * self.counts), float)

    def polished(self, price: float) -> Index:
        """Leaders after dropping those that save less than their `price`, and moving the rest to medoids."""
        for _ in range(len(self.leaders) + 20):
            medoids = self.medoids()
            if not np.array_equal(medoids, self.leaders):
                self._assign(medoids)
                continue
            costs = self.removal_costs()
            if costs.min() >= price:
                break
            self._assign(np.delete(self.leaders, costs.argmin()))
        return self.leaders
