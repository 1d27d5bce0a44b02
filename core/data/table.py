"""Rows with named columns of mixed types."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelweave.core.data.cells import text_column, unguarded
from labelweave.core.data.decisions import Decisions
from labelweave.core.data.labels import Labels
from labelweave.core.errors import DataError, nearest_name
from labelweave.core.numerics.arrays import Floats, Index, Matrix, dense, is_sparse

MAX_COLUMNS = 5_000_000
MAX_LABELS = 50_000


def name_key(name: str) -> str:
    """Names of columns, categories and tags match whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


@dataclass(frozen=True, eq=False)
class Table:
    """What a reader yields.

    `numbers` (n, a) holds the columns stored as numbers, with NaN for missing; it may have no columns.
    `number_names` names them, or is None in a format without names. `cells` holds every other column
    as an object array of text as typed, with "" for missing, or as an (n, k) array of vectors, with NaN
    for missing. The remaining fields are optional.
    """

    numbers: Matrix
    number_names: tuple[str, ...] | None = None
    cells: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    header: tuple[str, ...] = ()  # All names in the file's order, where that differs.
    source: str = "X"
    lines: Index | None = None  # Each row's line in the file.
    roles: Mapping[str, str] = field(default_factory=dict)  # Roles that are declared or settled.
    spellings: Mapping[str, str] = field(default_factory=dict)  # Decimal marks and date orders, likewise.
    points_may_group: bool = False  # Whether 1.234 could be a thousand and more.
    labels: Labels | None = None  # For a format that keeps labels apart from its columns.
    label_spec: str | None = None  # For one that says which columns they are, as --labels would.
    # For one that declares a column's hierarchy of classes, as paths or as links.
    declared_classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    first_index: int | None = None  # For one that numbers features from here, with no fixed last one.
    first_row: int = 0  # How many rows came before this table, in a format without lines.
    is_test: bool = False  # Whether these are the test rows of a file that holds a split.
    weights: Floats | None = None  # How much each row counts in training.
    groups: Index | None = None  # A number that each row shares with the rows that it belongs with.
    left_out: Mapping[str, str] = field(default_factory=dict)  # Columns that are no features, and why.
    class_names: Mapping[str, Sequence[str]] = field(
        default_factory=dict
    )  # What a column's numbers stand for.
    decisions: Decisions = Decisions()
    as_typed: Mapping[str, NDArray[Any]] = field(
        default_factory=dict
    )  # The text of cells that were converted.

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.numbers.shape[1] + len(self.cells)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.header or (*(self.number_names or ()), *self.cells)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.number_names or ())}

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(unguarded(name)): name for name in self.names}

    def find(self, name: str) -> str | None:
        """This table's spelling of a column's name."""
        if name in self.cells or name in self.positions:
            return name
        return self._by_key.get(name_key(unguarded(name)))

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise DataError(f"{self.source}: there is no column {name!r}. {nearest_name(name, self.names)}")
        return found

    def column(self, name: str) -> NDArray[Any]:
        return self.cells[name] if name in self.cells else self.number_columns([name])[:, 0]

    def texts(self, name: str) -> NDArray[Any]:
        """A column's cells as text, however it is stored."""
        values = self.column(name)
        return values if values.dtype == object else text_column(values)

    def number_columns(self, names: Sequence[str]) -> Floats:
        return dense(self.numbers[:, [self.positions[name] for name in names]])

    def with_role(self, role: str) -> list[str]:
        return [name for name in self.names if self.roles.get(name) == role]

    def place(self, row: int, column: str | int | None = None) -> str:
        where = f"row {self.first_row + row + 1}" if self.lines is None else f"line {self.lines[row]}"
        if column is None:
            return f"{self.source}, {where}"
        if isinstance(column, int):
            column = column + 1 if self.number_names is None else self.number_names[column]
        return f"{self.source}, {where}, column {column!r}"

    def __getitem__(self, rows: Any) -> "Table":
        rows = rows[0] if isinstance(rows, tuple) and rows[1:] == (...,) else rows
        return replace(
            self,
            numbers=self.numbers[rows],
            cells={name: values[rows] for name, values in self.cells.items()},
            as_typed={name: values[rows] for name, values in self.as_typed.items()},
            lines=None if self.lines is None else self.lines[rows],
            labels=None if self.labels is None else self.labels.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def without(self, names: Sequence[str]) -> "Table":
        gone = set(names)
        kept = tuple(name for name in self.number_names or () if name not in gone)
        table = replace(
            self,
            cells={name: values for name, values in self.cells.items() if name not in gone},
            header=tuple(name for name in self.names if name not in gone),
            as_typed={name: values for name, values in self.as_typed.items() if name not in gone},
        )
        if len(kept) == len(self.positions):
            return table
        columns = np.array([self.positions[name] for name in kept], np.intp)
        numbers = self.numbers[:, columns] if is_sparse(self.numbers) else self.numbers.take(columns, axis=1)
        return replace(table, numbers=numbers, number_names=kept)

    def with_cells(self, cells: Mapping[str, NDArray[Any]]) -> "Table":
        """With these columns in place of those of the same names. New ones come last."""
        rest = self.without([name for name in cells if name in self.positions])
        return replace(
            rest, cells={**rest.cells, **cells}, header=tuple(dict.fromkeys([*self.names, *cells]))
        )

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """`names` maps columns to their new names. Another column that has such a name is dropped."""
        new = {self.require(old): name for old, name in names.items()}
        table = self.without(
            [found for name in new.values() if (found := self.find(name)) and found not in new]
        )

        def rekeyed(by_name: Mapping[str, Any]) -> dict[str, Any]:
            return {new.get(name, name): value for name, value in by_name.items() if table.find(name)}

        header = tuple(new.get(name, name) for name in table.names)
        check_names(header, self.source)
        by_name = "cells", "roles", "spellings", "left_out", "class_names", "as_typed"
        changes: dict[str, Any] = {key: rekeyed(getattr(table, key)) for key in by_name}
        number_names = table.number_names and tuple(rekeyed(table.positions))
        return replace(table, header=header, number_names=number_names, **changes)

    def renumbered(self, first_index: int, width: int) -> Matrix:
        """The features numbered first_index to first_index + width - 1, in a format with no fixed width."""
        cells = self.numbers.tocoo()
        columns = cells.col + (self.first_index or 0) - first_index
        kept = (columns >= 0) & (columns < width)
        return sparse.csr_array(
            (cells.data[kept], (cells.row[kept], columns[kept])), shape=(len(self), width)
        )


def check_names(names: Sequence[str], where: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name_key(name) in seen:
            raise DataError(f"{where}: two columns are named {name!r}")
        seen.add(name_key(name))
