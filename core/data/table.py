"""Rows with named columns of mixed types."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelweave.core.data.labels import Labels
from labelweave.core.errors import DataError, listed, nearest_name
from labelweave.core.numerics.arrays import Floats, Index, Matrix, dense, is_sparse, join_rows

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
    as an object array of text as typed, with "" for missing. The remaining fields are optional.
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
    first_index: int | None = None  # For one that numbers features from here, with no fixed last one.
    first_row: int = 0  # How many rows came before this table, in a format without lines.
    is_test: bool = False  # Whether these are the test rows of a file that holds a split.
    weights: Floats | None = None  # How much each row counts in training.
    groups: Index | None = None  # A number that each row shares with the rows that it belongs with.
    left_out: Mapping[str, str] = field(default_factory=dict)  # Columns that are no features, and why.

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
        return {name_key(name): name for name in self.names}

    def find(self, name: str) -> str | None:
        """This table's spelling of a column's name."""
        return name if name in self.cells or name in self.positions else self._by_key.get(name_key(name))

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise DataError(f"{self.source}: there is no column {name!r}. {nearest_name(name, self.names)}")
        return found

    def column(self, name: str) -> NDArray[Any]:
        return self.cells[name] if name in self.cells else self.number_columns([name])[:, 0]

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
        )
        if len(kept) == len(self.positions):
            return table
        columns = np.array([self.positions[name] for name in kept], np.intp)
        numbers = self.numbers[:, columns] if is_sparse(self.numbers) else self.numbers.take(columns, axis=1)
        return replace(table, numbers=numbers, number_names=kept)

    def renumbered(self, first_index: int, width: int) -> Matrix:
        """The features numbered first_index to first_index + width - 1, in a format with no fixed width."""
        cells = self.numbers.tocoo()
        columns = cells.col + (self.first_index or 0) - first_index
        kept = (columns >= 0) & (columns < width)
        return sparse.csr_array(
            (cells.data[kept], (cells.row[kept], columns[kept])), shape=(len(self), width)
        )


def stack_tables(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    first = tables[0]
    if len(tables) == 1:
        return first
    blocks, start = [table.numbers for table in tables], None
    if all(table.first_index is not None for table in tables):
        start = min(table.first_index or 0 for table in tables)
        end = max((table.first_index or 0) + table.shape[1] for table in tables)
        blocks = [table.renumbered(start, end - start) for table in tables]
    for table, block in zip(tables, blocks):
        if odd := set(table.names) ^ set(first.names):
            raise DataError(
                f"{table.source}: its columns differ from the first rows' in {listed(sorted(odd))}"
            )
        if block.shape[1] != blocks[0].shape[1]:
            raise DataError(
                f"{table.source} has {block.shape[1]:,} features, and {first.source} has {blocks[0].shape[1]:,}"
            )
    labels = [table.labels for table in tables if table.labels is not None]
    lines = [table.lines for table in tables if table.lines is not None]
    weighted = any(table.weights is not None for table in tables)
    weights = (np.ones(len(table)) if table.weights is None else table.weights for table in tables)
    return replace(
        first,
        weights=np.concatenate(list(weights)) if weighted else None,
        groups=None,
        numbers=join_rows(blocks),
        cells={name: np.concatenate([table.cells[name] for table in tables]) for name in first.cells},
        lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        labels=stack_labels(labels) if labels else None,
        first_index=start,
    )


def stack_labels(parts: Sequence[Labels]) -> Labels:
    """Match labels by name. One that a part does not list is off in that part's labelled rows."""
    if all(part.names == parts[0].names for part in parts):
        positive, known = np.vstack([p.positive for p in parts]), np.vstack([p.known for p in parts])
        return replace(parts[0], positive=positive, known=known)
    spelt: dict[str, str] = {}
    for name in (name for part in parts for name in part.names):
        spelt.setdefault(name_key(name), name)
    keys = sorted(spelt, key=int) if all(key.isdecimal() and len(key) < 19 for key in spelt) else list(spelt)
    column = {key: place for place, key in enumerate(keys)}
    widened = []
    for part in parts:
        positive = np.zeros((len(part), len(keys)), bool)
        known = np.repeat(part.is_labelled[:, None], len(keys), axis=1)
        own = [column[name_key(name)] for name in part.names]
        positive[:, own], known[:, own] = part.positive, part.known
        widened.append(replace(part, positive=positive, known=known, names=tuple(spelt[key] for key in keys)))
    return stack_labels(widened)


def cell_text(value: Any) -> str:
    """A typed cell of a data frame, workbook or JSON file, as it would be typed in a CSV file."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return (
            ""
            if value != value
            else str(int(value))
            if value.is_integer() and abs(float(value)) < 1e16
            else str(value)
        )
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        import json

        return json.dumps([cell_text(item) for item in value], ensure_ascii=False)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def text_column(values: Any) -> NDArray[Any]:
    return np.array([cell_text(value) for value in values], dtype=object)


def check_names(names: Sequence[str], where: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name_key(name) in seen:
            raise DataError(f"{where}: two columns are named {name!r}")
        seen.add(name_key(name))
