"""Encoded rows, with the distances and neighbour lists that their users share."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from labelweave.core.data.blocks import TEXT_KINDS, Block, BlockKind, number_block
from labelweave.core.data.groups import renumbered
from labelweave.core.numerics.arrays import Floats, Index, Matrix, is_sparse
from labelweave.core.numerics.distances import Points
from labelweave.core.numerics.neighbours import nearest, nearest_outside
from labelweave.core.numerics.partition import Cells, partition
from labelweave.core.parts.fitted import Fitted

EXACT_SEARCH_ROWS = 20_000
_SPARE_NEIGHBOURS = 20
Value = TypeVar("Value")


class NeighbourIndex(Fitted):
    """Rows that can be searched. Many dense rows are cut into cells, and then searched approximately."""

    X: Matrix
    centres: Floats | None = None
    cells: Index | None = None
    probes: int = 0
    recall: float = 1.0

    @classmethod
    def over(cls, X: Matrix) -> "NeighbourIndex":
        if is_sparse(X) or len(X) <= EXACT_SEARCH_ROWS:
            return cls(X)
        centres, cells, probes, recall = partition(X, 10)
        # Rows with no structure need so many cells that exact search is as cheap.
        return cls(X, centres, cells, probes, recall) if 2 * probes < len(centres) else cls(X)

    @cached_property
    def _points(self) -> Points:
        return Points(self.X)

    @cached_property
    def _cells(self) -> Cells | None:
        return None if self.centres is None or self.cells is None else Cells(self.X, self.centres, self.cells)

    def search(self, queries: Matrix | None, k: int) -> tuple[Index, Floats]:
        """Indices and squared distances (m, k), nearest first. None asks for each row's other rows."""
        if self._cells is None or k >= self.X.shape[0] - 1:
            return nearest(self._points, queries, k)
        return self._cells.search(queries, k, self.probes)

    def remarks(self) -> list[str]:
        if self.centres is None:
            return []
        return [
            f"Neighbours are approximate: {self.probes} of {len(self.centres):,} cells are searched, "
            f"which found {self.recall:.0%} of the true neighbours in a sample."
        ]


@dataclass(frozen=True, eq=False)
class Named:
    """Labels whose names are known. Row j of X is a row whose texts are label j's name and description."""

    labels: tuple[str, ...]
    X: Matrix

    def places_of(self, names: Sequence[str]) -> Index:
        """Each name's row, or -1."""
        places = {name: place for place, name in enumerate(self.labels)}
        return np.array([places.get(name, -1) for name in names], np.intp)


class Samples:
    """X is (n, d) in float64, dense or CSR, with no missing value. Never change it.

    `blocks` says what its columns are. `origin` is each row's place in the caller's data. `weights` (n,) is above 0,
    or None where all rows count alike. Rows that share a number in `groups` must be held out together.
    For a method that `reads_vectors`, X may be a `Split`, and `named` has the labels' names, encoded as rows.
    """

    def __init__(
        self,
        X: Matrix,
        blocks: Sequence[Block] = (),
        origin: Index | None = None,
        groups: Index | Callable[[], Index | None] | None = None,
        weights: Floats | None = None,
        named: Named | None = None,
    ) -> None:
        self.X, self.weights, self.named = X, weights, named
        self.blocks = tuple(blocks) or (number_block(X, X.shape[1]),)
        self.origin = np.arange(X.shape[0]) if origin is None else origin
        self._groups = groups
        self._shared: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @cached_property
    def groups(self) -> Index:
        """Each row's group, from 0. They are found when first asked for, since many methods hold no row out."""
        given = self._groups() if callable(self._groups) else self._groups
        return np.arange(len(self)) if given is None else renumbered(given)

    def width_of(self, *kinds: BlockKind) -> int:
        """How many columns are of these kinds."""
        return sum(block.width for block in self.blocks if block.kind in kinds)

    @property
    def text_columns(self) -> int:
        """How many columns encode text. They come last."""
        return self.width_of(*TEXT_KINDS)

    def take(self, rows: Index) -> "Samples":
        """Those rows. A row that is taken twice is in one group with its copy."""
        weights = None if self.weights is None else self.weights[rows]
        return Samples(
            self.X[rows], self.blocks, self.origin[rows], lambda: self.groups[rows], weights, self.named
        )

    def with_weights(self, weights: Floats | None) -> "Samples":
        return Samples(self.X, self.blocks, self.origin, lambda: self.groups, weights, self.named)

    def with_columns(self, X: Matrix, blocks: Sequence[Block]) -> "Samples":
        """The same rows, encoded otherwise."""
        return Samples(X, blocks, self.origin, lambda: self.groups, self.weights)

    @cached_property
    def points(self) -> Points:
        return Points(self.X)

    @cached_property
    def index(self) -> NeighbourIndex:
        return NeighbourIndex.over(self.X)

    def shared(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute something of these rows once, for all the fits that differ only in labels or settings."""
        if key not in self._shared:
            self._shared[key] = compute()
        value: Value = self._shared[key]
        return value

    def neighbours(self, k: int, other_groups: bool = False) -> tuple[Index, Floats]:
        """Each row's k nearest other rows and their squared distances, both (n, k). Its copies are left out.

        With `other_groups`, so is its whole group, as it must be where a row learns from its neighbours' labels.
        """
        apart = self.groups if other_groups else self.origin
        return self.shared(("neighbours", k, other_groups), lambda: self._nearest_outside(apart, k))

    def _nearest_outside(self, groups: Index, k: int) -> tuple[Index, Floats]:
        largest = int(np.bincount(groups).max())
        if largest in (1, len(self)):
            return self.index.search(None, k)
        k = min(k, len(self) - largest)
        nodes, squared = self.index.search(None, k + min(largest - 1, _SPARE_NEIGHBOURS))
        outside = groups[nodes] != groups[:, None]
        first_outside = np.argsort(~outside, axis=1, kind="stable")[:, :k]
        nodes, squared = (
            np.take_along_axis(nodes, first_outside, 1),
            np.take_along_axis(squared, first_outside, 1),
        )
        if len(short := np.flatnonzero(outside.sum(axis=1) < k)):
            nodes[short], squared[short] = nearest_outside(self.points, short, groups, k)
        return nodes, squared
