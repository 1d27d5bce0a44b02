"""The two ways to hold label cells: as two masks, or as a list of the positives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from labelweave.core.numerics.arrays import Bools, Index, Matrix, marked_cells
from labelweave.core.numerics.budget import require_memory

_FEW_LABELS, _FEW_CELLS = 64, 2**18  # Up to either, masks are quicker and hardly larger.


@dataclass(frozen=True, eq=False)
class Masks:
    positive: Bools
    known: Bools

    @cached_property
    def listed(self) -> Matrix:
        return sparse.csr_array(self.positive)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.positive.shape

    def positives(self, axis: int) -> Index:
        return np.asarray(self.positive.sum(axis=axis))

    def knowns(self, axis: int) -> Index:
        return np.asarray(self.known.sum(axis=axis))

    def any_known(self) -> Bools:
        return np.asarray(self.known.any(axis=1))

    def at(self, rows: Index, columns: Index) -> tuple[Bools, Bools]:
        return self.positive[rows, columns], self.known[rows, columns]

    def take(self, rows: Index) -> "Cells":
        return Masks(self.positive[rows], self.known[rows])

    def select(self, columns: Index) -> "Cells":
        return Masks(self.positive[:, columns], self.known[:, columns])

    def keep(self, rows: Bools, columns: Bools) -> "Cells":
        """With every cell outside those rows and columns unknown."""
        known = self.known & rows[:, None] & columns
        return Masks(self.positive & known, known)


@dataclass(frozen=True, eq=False)
class Positives:
    """`listed` is a CSR array of the positives. Any other cell is off if both its row and its column were checked."""

    listed: Matrix
    rows: Bools
    columns: Bools

    @cached_property
    def positive(self) -> Bools:
        rows, labels = self.shape
        require_memory(4.0 * rows * labels, f"an array of {rows:,} rows by {labels:,} labels")
        return np.asarray(self.listed.toarray())

    @cached_property
    def known(self) -> Bools:
        return np.asarray(self.positive | (self.rows[:, None] & self.columns))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), len(self.columns)

    @cached_property
    def _places(self) -> tuple[Index, Index]:
        return np.repeat(np.arange(len(self.rows)), np.diff(self.listed.indptr)), self.listed.indices

    def positives(self, axis: int) -> Index:
        return np.bincount(self._places[1 - axis], minlength=self.shape[1 - axis])

    def knowns(self, axis: int) -> Index:
        rows, columns = self._places
        across, along = (self.rows, self.columns) if axis else (self.columns, self.rows)
        unchecked_positives = self._places[1 - axis][~(self.rows[rows] & self.columns[columns])]
        return np.asarray(across * along.sum() + np.bincount(unchecked_positives, minlength=len(across)))

    def any_known(self) -> Bools:
        return self.knowns(axis=1) > 0

    def at(self, rows: Index, columns: Index) -> tuple[Bools, Bools]:
        width = np.int64(len(self.columns))
        ascending = np.append(self._places[0] * width + self._places[1], np.iinfo(np.int64).max)
        asked = rows * width + columns
        positive = ascending[ascending.searchsorted(asked)] == asked
        return positive, positive | (self.rows[rows] & self.columns[columns])

    def take(self, rows: Index) -> "Cells":
        return held(self.listed[rows], self.rows[rows], self.columns)

    def select(self, columns: Index) -> "Cells":
        return held(self.listed[:, columns], self.rows, self.columns[columns])

    def keep(self, rows: Bools, columns: Bools) -> "Cells":
        own_rows, own_columns = self._places
        kept = rows[own_rows] & columns[own_columns]
        listed = marked_cells(own_rows[kept], own_columns[kept], self.shape)
        return Positives(listed, self.rows & rows, self.columns & columns)


Cells = Masks | Positives


def held(listed: Matrix, rows: Bools, columns: Bools) -> Cells:
    """As `Positives`, or as masks where those are the better way."""
    cells = Positives(sparse.csr_array(listed, dtype=bool).sorted_indices(), rows, columns)
    is_small = len(columns) <= _FEW_LABELS or len(rows) * len(columns) <= _FEW_CELLS
    return Masks(cells.positive, cells.known) if is_small else cells


def as_positives(cells: Cells) -> Positives | None:
    """None if the unknown cells are scattered, and not whole rows and columns."""
    if isinstance(cells, Positives):
        return cells
    negative = cells.known & ~cells.positive
    whole = cells.known.all(axis=0, where=cells.any_known()[:, None])
    columns = whole | negative.any(axis=0)
    rows = cells.known.any(axis=1, where=columns)
    listed = Positives(cells.listed, np.asarray(rows), np.asarray(columns))
    return listed if np.array_equal(listed.known, cells.known) else None


def stacked_cells(parts: Sequence[Cells]) -> Cells:
    """The rows of all parts, which have the same labels."""
    if any(isinstance(part, Positives) for part in parts):
        listed = [own for part in parts if (own := as_positives(part))]
        checked = [part.columns for part in listed if part.rows.any()] or [listed[0].columns]
        if len(listed) == len(parts) and all(np.array_equal(own, checked[0]) for own in checked):
            rows = np.concatenate([part.rows for part in listed])
            return held(sparse.vstack([part.listed for part in listed], format="csr"), rows, checked[0])
    return Masks(np.vstack([part.positive for part in parts]), np.vstack([part.known for part in parts]))


def spread(cells: Cells, places: Index, width: int, others_are_off: bool) -> Cells:
    """With label j moved to column places[j] of `width`. The other columns are unknown, or off in labelled rows."""
    own = as_positives(cells) if width > _FEW_LABELS else None
    if own is not None and (not others_are_off or np.array_equal(own.rows, own.any_known())):
        columns = np.full(width, others_are_off)
        columns[places] = own.columns
        rows, labels = own.listed.nonzero()
        return held(marked_cells(rows, places[labels], (len(own.rows), width)), own.rows, columns)
    positive = np.zeros((cells.shape[0], width), bool)
    known = np.repeat(cells.any_known()[:, None] & others_are_off, width, axis=1)
    positive[:, places], known[:, places] = cells.positive, cells.known
    return Masks(positive, known)


def merged_cells(cells: Cells, members: Matrix) -> Cells:
    """A row for each row of `members` (items, n), with every label that one of its members has."""
    if isinstance(cells, Positives):
        return held(members @ cells.listed > 0, members @ cells.rows > 0, cells.columns)
    return Masks(members @ cells.positive > 0, members @ cells.known > 0)
