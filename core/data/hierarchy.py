"""Which labels lie under which: a tree, or a graph in which a label may have several parents."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelweave.core.errors import DataError
from labelweave.core.numerics.arrays import Floats, Index
from labelweave.core.numerics.budget import row_blocks
from labelweave.core.parts.fitted import Fitted

MAX_LEVELS = 100
_NAMED_IN_A_CYCLE = 20


class _Step(NamedTuple):
    """Each of `targets` (t,) takes in the values of its column of `sources` (s, t)."""

    targets: Index
    sources: Index


class Hierarchy(Fitted):
    """Label `children[e]` lies directly under label `parents[e]`. Both are places in `names`."""

    names: tuple[str, ...]
    children: Index
    parents: Index

    @classmethod
    def of(cls, names: Sequence[str], edges: Iterable[tuple[int, int]], source: str) -> "Hierarchy":
        """From pairs of a child's place and its parent's. A cycle is an error."""
        children, parents = np.array(sorted(set(edges)), np.intp).reshape(-1, 2).T.copy()
        hierarchy = cls(tuple(names), children, parents)
        try:
            depth = hierarchy.depth
        except CycleError as error:
            cycle = [repr(names[place]) for place in reversed(error.args[1])]
            shown = (
                cycle if len(cycle) <= _NAMED_IN_A_CYCLE else [*cycle[:_NAMED_IN_A_CYCLE], "...", cycle[0]]
            )
            raise DataError(
                f"{source}: the hierarchy has a cycle: {' under '.join(shown)}. Remove one of these links"
            ) from None
        cls.check_depth(depth, source)
        return hierarchy

    @classmethod
    def of_parents(cls, parents: Mapping[str, Iterable[str]], source: str) -> "Hierarchy":
        """From every label's name, with the names of its parents."""
        places = {name: place for place, name in enumerate(parents)}
        edges = ((places[name], places[parent]) for name, above in parents.items() for parent in above)
        return cls.of(list(parents), edges, source)

    @staticmethod
    def check_depth(depth: int, source: str) -> None:
        if depth > MAX_LEVELS:
            raise DataError(f"{source}: the hierarchy has {depth:,} levels; the limit is {MAX_LEVELS}")

    @cached_property
    def parents_of(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.names]
        for child, parent in zip(self.children.tolist(), self.parents.tolist()):
            found[child].append(parent)
        return found

    @cached_property
    def levels(self) -> Index:
        """For each label, the number of links on its longest way to the top."""
        levels = [0] * len(self.names)
        for label in TopologicalSorter(dict(enumerate(self.parents_of))).static_order():
            levels[label] = max((levels[parent] + 1 for parent in self.parents_of[label]), default=0)
        return np.array(levels, np.intp)

    @property
    def depth(self) -> int:
        return int(self.levels.max(initial=0)) + 1

    def among(self, names: Sequence[str]) -> "Hierarchy":
        """For these labels, in this order. A label whose parent is left out goes under that parent's parents."""
        if tuple(names) == self.names:
            return self
        places = {name: place for place, name in enumerate(names)}
        stand_ins: dict[int, set[int]] = {}
        edges = []
        for label in np.argsort(self.levels).tolist():
            above = {kept for parent in self.parents_of[label] for kept in stand_ins[parent]}
            place = places.get(self.names[label])
            stand_ins[label] = above if place is None else {place}
            edges += [] if place is None else [(place, parent) for parent in above]
        return Hierarchy.of(names, edges, "the labels")

    def lifted(self, values: NDArray[Any]) -> NDArray[Any]:
        """(n, q), with each label at the highest value at or below it. For decisions, that adds the ancestors."""
        return _spread(values, self._upward, np.maximum)

    def capped(self, values: NDArray[Any]) -> NDArray[Any]:
        """(n, q), with each label at the lowest value at or above it."""
        return _spread(values, self._downward, np.minimum)

    def reconciled(self, values: Floats) -> Floats:
        """(n, q) with no child above a parent. No other such values have a smaller largest change."""
        return np.asarray((self.lifted(values) + self.capped(values)) / 2)

    @cached_property
    def _upward(self) -> list[_Step]:
        return _steps(self.parents, self.children, -self.levels)

    @cached_property
    def _downward(self) -> list[_Step]:
        return _steps(self.children, self.parents, self.levels)


def _steps(targets: Index, sources: Index, turns: Index) -> list[_Step]:
    """The edges in batches. A label takes in all its values before any label of a later turn does."""
    order = np.argsort(targets, kind="stable")
    targets, sources = targets[order], sources[order]
    labels, firsts, counts = np.unique(targets, return_index=True, return_counts=True)
    # Labels of one turn with about as many sources share a batch, in which the shorter lists repeat their last.
    widths = 2 ** np.ceil(np.log2(counts)).astype(int)
    steps = []
    for turn, width in sorted(set(zip(turns[labels].tolist(), widths.tolist()))):
        own = (turns[labels] == turn) & (widths == width)
        edges = firsts[own] + np.minimum(np.arange(width)[:, None], counts[own] - 1)
        steps.append(_Step(labels[own], sources[edges]))
    return steps


def _spread(values: NDArray[Any], steps: list[_Step], keep: np.ufunc) -> NDArray[Any]:
    result = np.empty_like(values)
    widest = max((step.sources.size for step in steps), default=0)
    for rows in row_blocks(len(values), values.itemsize * (2 * values.shape[1] + widest)):
        by_label = values[rows].T.copy()
        for targets, sources in steps:
            by_label[targets] = keep(by_label[targets], keep.reduce(by_label[sources]))
        result[rows] = by_label.T
    return result
