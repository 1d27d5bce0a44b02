"""Label cells, each on, off or unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.numerics.arrays import Bools, Floats, Index, ratio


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


@dataclass(frozen=True, eq=False)
class Labels:
    """`positive` and `known` are (n, q), and an unknown cell is never positive.

    A method may be given only some of the caller's labels; `caller_names` lists them all.
    `from_tags` says that rows listed their labels, so that a label outside `names` is off and not unknown.
    `hierarchy` goes by name, and may hold other labels too: `hierarchy.among(names)` has these columns.
    """

    positive: Bools
    known: Bools
    names: tuple[str, ...]
    caller_names: tuple[str, ...] = ()
    from_tags: bool = False
    hierarchy: Hierarchy | None = None

    def __len__(self) -> int:
        return len(self.positive)

    @property
    def count(self) -> int:
        return len(self.names)

    @cached_property
    def negative(self) -> Bools:
        return self.known & ~self.positive

    @cached_property
    def is_labelled(self) -> Bools:
        """For each row, whether it has a known cell."""
        return np.asarray(self.known.any(axis=1))

    @cached_property
    def labelled_rows(self) -> Index:
        return np.flatnonzero(self.is_labelled)

    @cached_property
    def frequencies(self) -> Floats:
        return ratio(self.positive.sum(axis=0), self.known.sum(axis=0))

    @cached_property
    def varied(self) -> Bools:
        """For each label, whether it has both a positive and a negative."""
        return np.asarray(self.positive.any(axis=0) & self.negative.any(axis=0))

    @cached_property
    def unchecked(self) -> Bools:
        """For each label, whether it has no negative and is unknown in some labelled row, as a new tag is."""
        return np.asarray(~self.negative.any(axis=0) & ~self.known[self.is_labelled].all(axis=0))

    def without_cells_of(self, columns: Bools) -> Self:
        """With those labels unknown in every row."""
        return replace(self, positive=self.positive & ~columns, known=self.known & ~columns)

    def take(self, rows: Index) -> Self:
        return replace(self, positive=self.positive[rows], known=self.known[rows])

    def select(self, columns: Index) -> "Labels":
        names = tuple(self.names[j] for j in columns)
        return Labels(
            self.positive[:, columns],
            self.known[:, columns],
            names,
            self.caller_names or self.names,
            self.from_tags,
            self.hierarchy,
        )

    def hide(self, rows: Index) -> Self:
        known = self.known.copy()
        known[rows] = False
        return replace(self, positive=self.positive & known, known=known)

    def padded(self, rows: int) -> Self:
        """With that many unlabelled rows appended."""
        widths = (0, rows), (0, 0)
        return replace(self, positive=np.pad(self.positive, widths), known=np.pad(self.known, widths))
