"""Exemplars of many groups of rows, by affinity propagation on neighbour graphs that widen as needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelweave.core.numerics.affinity import Edges, pass_messages
from labelweave.core.numerics.arrays import Bools, Floats, Index, first_duplicates
from labelweave.core.numerics.budget import CACHE_BYTES, in_threads, row_blocks
from labelweave.core.numerics.distances import Points
from labelweave.core.numerics.medoids import Clustering
from labelweave.core.numerics.neighbours import smallest

_SHARED_WIDTH = 96
_BATCH_EDGES = 100_000
_SLACK = 0.2
_MEDIAN_ROWS = 192
_TILT = 1e-5
_GOLDEN_RATIO = 0.6180339887


@dataclass(frozen=True)
class Exemplars:
    rows: Index
    settled: bool


@dataclass
class _Group:
    """Distinct rows with their counts. `width` is how many edges each row has, its own included."""

    rows: Index
    counts: Floats
    preference: float
    width: int


def find_exemplars(
    points: Points,
    groups: Sequence[Index],
    neighbours: int | None = 32,
    quantile: float = 0.5,
    damping: float = 0.6,
    stable_rounds: int = 15,
    max_rounds: int = 200,
) -> list[Exemplars]:
    """Cluster each group of rows. Similarity is minus the squared distance; `points.all_pairs` is used.

    The preference is that `quantile` of the group's similarities. `neighbours=None` keeps every edge.
    """
    # Duplicates make the messages oscillate, so they are merged into one heavier row.
    first = first_duplicates(points.X)
    lists = _NeighbourLists(points.all_pairs, np.unique(first))
    pending: dict[int, _Group] = {}
    results: dict[int, Exemplars] = {}
    for number, members in enumerate(groups):
        rows, counts = np.unique(first[members], return_counts=True)
        if len(rows) < 2:
            results[number] = Exemplars(rows, True)
            continue
        preference = _preference(lists.squared, rows, quantile, exact=neighbours is None)
        width = min(neighbours or len(rows), len(rows))
        pending[number] = _Group(rows, counts.astype(np.float32), preference, width)

    def cluster(numbers: list[int]) -> dict[int, Exemplars]:
        edges = [lists.edges(pending[number]) for number in numbers]
        if neighbours is None:  # The textbook algorithm.
            patience, slack = max_rounds, 0.0
        elif pending[numbers[0]].width <= 2 * neighbours:  # The last few flips are between near ties.
            patience, slack = 40, _SLACK
        else:  # Large clusters settle badly under light damping.
            patience, slack = 0, 0.0
        outcomes = pass_messages(edges, damping, stable_rounds, max_rounds, patience, slack)
        finished = {}
        for number, graph, (chosen, settled) in zip(numbers, edges, outcomes):
            group = pending[number]
            if _wide_enough(group, graph, chosen):
                clustering = Clustering(lists.squared, group.rows, group.counts, chosen)
                # A narrow graph leaves spare exemplars in large clusters, so those get a local search.
                rough = neighbours is not None and (
                    group.width > neighbours or clustering.removal_costs().min() < -0.8 * group.preference
                )
                best = (
                    clustering.polished(-group.preference) if rough or not settled else clustering.medoids()
                )
                finished[number] = Exemplars(group.rows[best], settled)
        return finished

    while pending:
        for finished in in_threads(cluster, _batches(pending)):
            results.update(finished)
        pending = {number: group for number, group in pending.items() if number not in results}
        for group in pending.values():
            group.width = min(2 * group.width, len(group.rows))
    return [results[number] for number in range(len(groups))]


def _preference(squared: Floats, rows: Index, quantile: float, exact: bool) -> float:
    if exact or len(rows) <= _MEDIAN_ROWS:
        left = right = rows
    else:
        spaced = rows[np.linspace(0, len(rows) - 1, min(2 * _MEDIAN_ROWS, len(rows))).astype(int)]
        left, right = spaced[::2], spaced[1::2]
    ordered = np.sort(squared.take(left, axis=0).take(right, axis=1), axis=None)
    position = (1 - quantile) * (len(ordered) - 1)
    return -float(ordered[int(position)] + ordered[int(np.ceil(position))]) / 2


def _batches(pending: dict[int, _Group]) -> list[list[int]]:
    """Groups of similar size, bundled so that each array operation has enough to do."""
    batches: list[list[int]] = []
    room = 0
    for number in sorted(pending, key=lambda n: (-pending[n].width, -len(pending[n].rows))):
        if room <= 0:
            batches.append([])
            room = _BATCH_EDGES // pending[number].width
        batches[-1].append(number)
        room -= len(pending[number].rows)
    return batches


class _NeighbourLists:
    """Each row's nearest rows within a group, filtered from lists that all the groups share."""

    def __init__(self, squared: Floats, distinct: Index) -> None:
        self.squared, self.distinct = squared, distinct

    @cached_property
    def shared(self) -> Index:
        lists = np.zeros((len(self.squared), min(_SHARED_WIDTH, len(self.distinct) - 1)), np.int32)
        everyone = np.arange(len(self.distinct))
        lists[self.distinct] = self.distinct[self._search(self.distinct, everyone, lists.shape[1])]
        return lists

    def _search(self, rows: Index, asking: Index, k: int) -> Index:
        """Positions in `rows` of the k nearest other rows, for the positions `asking`."""
        found = np.empty((len(asking), k), np.intp)
        for block in row_blocks(len(asking), 4 * len(self.squared), CACHE_BYTES // 4):
            part = self.squared.take(rows[asking[block]], axis=0)
            part = part if len(rows) == len(self.squared) else part.take(rows, axis=1)
            part[np.arange(len(part)), asking[block]] = np.inf
            found[block] = smallest(part, k)[0]
        return found

    def edges(self, group: _Group) -> Edges:
        rows, k = group.rows, group.width - 1
        targets = np.empty((len(rows), k + 1), np.intp)
        targets[:, 0] = unserved = np.arange(len(rows))
        if len(rows) * _SHARED_WIDTH >= k * len(self.distinct):
            position = np.full(len(self.squared), -1, np.int32)
            position[rows] = unserved
            candidates = position.take(self.shared.take(rows, axis=0))
            in_group = candidates >= 0
            found_so_far = in_group.cumsum(
                axis=1, dtype=np.uint8
            )  # A shared list is short enough for a byte.
            wanted = min(k, _SHARED_WIDTH + 1)  # No list holds more, so a larger k is never served.
            served = found_so_far[:, -1] >= wanted
            first_k_of_served = in_group & (found_so_far <= wanted) & served[:, None]
            targets[served, 1:] = candidates[first_k_of_served].reshape(-1, k)
            unserved = np.flatnonzero(~served)
        if len(unserved):
            targets[unserved, 1:] = self._search(rows, unserved, k)
        edge_cells = len(self.squared) * rows[:, None] + rows[targets]
        similarities = self.squared.take(edge_cells)
        similarities *= -group.counts[:, None]
        # A slight tilt breaks the symmetry between rows that would serve equally well.
        scattered = targets[:, 0] * _GOLDEN_RATIO % 1
        similarities[:, 0] = group.preference * (1 + _TILT * scattered)
        return Edges(targets, similarities)


def _wide_enough(group: _Group, edges: Edges, chosen: Bools) -> bool:
    """Lists should be twice the mean cluster, and few rows should reach far down theirs for an exemplar."""
    reaching = ~chosen[edges.targets[:, : (group.width + 1) // 2]].any(axis=1)
    return group.width == len(chosen) or bool(
        group.width * chosen.sum() >= 2 * len(chosen) and reaching.mean() <= 0.1
    )
