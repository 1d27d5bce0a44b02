"""Label cells, each on, off or unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.label_cells import Cells, Masks, Positives, held, spread, stacked_cells
from labelweave.core.numerics.arrays import Bools, Floats, Index, Matrix, ratio


class Wording(NamedTuple):
    """A label's name, and its description if it has one."""

    name: str
    description: str

    @property
    def words(self) -> str:
        """The name as a text."""
        return " ".join(self.name.replace("_", " ").split())


def are_positions(names: Sequence[str]) -> bool:
    """Whether these are the names that columns get when nobody names them."""
    return any(list(names) == [f"{stem}{j}" for j in range(len(names))] for stem in ("", "label_", "column_"))


@dataclass(frozen=True, eq=False, init=False)
class Labels:
    """`positive` and `known` are (n, q), and an unknown cell is never positive.

    With many labels, those arrays are made only when asked for. `listed`, the counts and `at` never make them.
    A method may be given only some of the caller's labels; `caller_names` lists them all.
    `from_tags` says that rows listed their labels, so that a label outside `names` is off and not unknown.
    `hierarchy` goes by name, and may hold other labels too: `hierarchy.among(names)` has these columns.
    """

    cells: Cells
    names: tuple[str, ...]
    caller_names: tuple[str, ...]
    from_tags: bool
    hierarchy: Hierarchy | None

    def __init__(
        self,
        positive: Bools | None = None,
        known: Bools | None = None,
        names: tuple[str, ...] = (),
        caller_names: tuple[str, ...] = (),
        from_tags: bool = False,
        hierarchy: Hierarchy | None = None,
        *,
        cells: Cells | None = None,
    ) -> None:
        # `dataclasses.replace` passes the old cells beside a new `positive` or `known`.
        if cells is not None and (positive is None) != (known is None):
            positive = cells.positive if positive is None else positive
            known = cells.known if known is None else known
        if positive is not None and known is not None:
            cells = Masks(positive, known)
        if cells is None:
            raise TypeError("Labels needs both `positive` and `known`")
        vars(self).update(
            cells=cells, names=names, caller_names=caller_names, from_tags=from_tags, hierarchy=hierarchy
        )

    @classmethod
    def listing(
        cls, positives: Matrix, names: Sequence[str], labelled: Bools | None = None, from_tags: bool = False
    ) -> Self:
        """From a sparse (n, q) of the positives. In the `labelled` rows, which are all by default, the rest is off."""
        rows = np.ones(positives.shape[0], bool) if labelled is None else labelled
        cells = held(positives, rows, np.ones(len(names), bool))
        return cls(names=tuple(names), from_tags=from_tags, cells=cells)

    def __len__(self) -> int:
        return self.cells.shape[0]

    @property
    def count(self) -> int:
        return len(self.names)

    @property
    def positive(self) -> Bools:
        return self.cells.positive

    @property
    def known(self) -> Bools:
        return self.cells.known

    @cached_property
    def negative(self) -> Bools:
        return self.known & ~self.positive

    @property
    def listed(self) -> Matrix:
        """The positives, as a CSR array of booleans."""
        return self.cells.listed

    def positives(self, axis: int = 0) -> Index:
        """How many cells are on: for each label, or with `axis` 1, for each row."""
        return self.cells.positives(axis)

    def knowns(self, axis: int = 0) -> Index:
        return self.cells.knowns(axis)

    def negatives(self, axis: int = 0) -> Index:
        return self.knowns(axis) - self.positives(axis)

    def at(self, columns: Index) -> "Labels":
        """Each row's cells at its own `columns` (n, k), as k nameless labels. A column of -1 is unknown."""
        positive, known = self.cells.at(np.arange(len(self))[:, None], np.maximum(columns, 0))
        return Labels(positive & (columns >= 0), known & (columns >= 0), ("",) * columns.shape[1])

    @cached_property
    def is_labelled(self) -> Bools:
        """For each row, whether it has a known cell."""
        return self.cells.any_known()

    @cached_property
    def labelled_rows(self) -> Index:
        return np.flatnonzero(self.is_labelled)

    @cached_property
    def frequencies(self) -> Floats:
        return ratio(self.positives(), self.knowns())

    @cached_property
    def varied(self) -> Bools:
        """For each label, whether it has both a positive and a negative."""
        positives = self.positives()
        return np.asarray((positives > 0) & (positives < self.knowns()))

    @cached_property
    def unchecked(self) -> Bools:
        """For each label, whether it has no negative and is unknown in some labelled row, as a new tag is."""
        knowns = self.knowns()
        return np.asarray((knowns == self.positives()) & (knowns < len(self.labelled_rows)))

    def with_cells(self, positive: Bools, known: Bools) -> Self:
        return replace(self, cells=Masks(positive, known))

    def without_cells_of(self, columns: Bools) -> Self:
        """With those labels unknown in every row."""
        return replace(self, cells=self.cells.keep(np.ones(len(self), bool), ~columns))

    def without_negatives_of(self, columns: Bools) -> Self:
        """With those labels unknown wherever they are not on."""
        if isinstance(self.cells, Positives):
            return replace(self, cells=replace(self.cells, columns=self.cells.columns & ~columns))
        return self.with_cells(self.positive, self.known & (self.positive | ~columns))

    def take(self, rows: Index) -> Self:
        return replace(self, cells=self.cells.take(rows))

    def select(self, columns: Index) -> "Labels":
        names = tuple(self.names[j] for j in columns)
        return replace(
            self, cells=self.cells.select(columns), names=names, caller_names=self.caller_names or self.names
        )

    def among(self, names: Sequence[str], places: Sequence[int], others_are_off: bool) -> "Labels":
        """As the labels `names`, of which label j is places[j]. The others are unknown, or off in labelled rows."""
        cells = spread(self.cells, np.array(places, np.intp), len(names), others_are_off)
        return replace(self, cells=cells, names=tuple(names), caller_names=())

    def hide(self, rows: Index) -> Self:
        shown = np.ones(len(self), bool)
        shown[rows] = False
        return replace(self, cells=self.cells.keep(shown, np.ones(self.count, bool)))

    def padded(self, rows: int) -> Self:
        """With that many unlabelled rows appended."""
        blank = held(sparse.csr_array((rows, self.count)), np.zeros(rows, bool), np.ones(self.count, bool))
        return replace(self, cells=stacked_cells([self.cells, blank]))
