"""Encoded rows, with the distances and neighbour lists that their users share."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index, Matrix, is_sparse
from labelweave.core.numerics.distances import Points
from labelweave.core.numerics.neighbours import nearest
from labelweave.core.numerics.partition import Cells, partition
from labelweave.core.parts.fitted import Fitted

EXACT_SEARCH_ROWS = 20_000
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


class Samples:
    """X is (n, d) in float64, dense or CSR, with no missing value. Never change it.

    Its last `text_columns` columns encode text. `origin` is each row's place in the caller's data.
    """

    def __init__(self, X: Matrix, text_columns: int = 0, origin: Index | None = None) -> None:
        self.X, self.text_columns = X, text_columns
        self.origin = np.arange(X.shape[0]) if origin is None else origin
        self._shared: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def take(self, rows: Index) -> "Samples":
        return Samples(self.X[rows], self.text_columns, self.origin[rows])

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

    def neighbours(self, k: int) -> tuple[Index, Floats]:
        """Each row's k nearest other rows and their squared distances, both (n, k)."""
        return self.shared(("neighbours", k), lambda: self.index.search(None, k))
