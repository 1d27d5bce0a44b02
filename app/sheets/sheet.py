"""A user's sheet, cell for cell."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from labelweave.core import cell_text, name_key
from labelweave.plugins.readers.grid import numbered

Columns = Mapping[str, Sequence[Any]]
"""Columns to add, each with a value for each row of data."""

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,15})?")


def places_for(names: Iterable[str], header: Sequence[Any]) -> list[int]:
    """Each name's column, from 0: the one that has that name already, or else the next after the header's last."""
    keys = [name_key(cell_text(cell)) for cell in header]
    while keys and not keys[-1]:
        keys.pop()
    keys += [name for name in names if name not in keys]
    return [keys.index(name) for name in names]


@dataclass
class Sheet:
    """`rows` also has titles and empty rows. `header` and `data` are places in it.

    `separator` is that of a delimited file, whose cells are all text.
    """

    rows: list[list[Any]]
    header: int
    data: list[int]
    separator: str | None = None

    def add(self, columns: Columns) -> None:
        def keys(row: list[Any]) -> list[str]:
            return [name_key(cell_text(cell)) for cell in row]

        names, places = keys(self.rows[self.header]), places_for(columns, self.rows[self.header])
        values = dict(zip(self.data, zip(*columns.values()), strict=True))
        for number, row in enumerate(self.rows[self.header :], self.header):
            if number not in values and not any(keys(row)):
                continue
            own = values.get(number) or (tuple(columns) if keys(row) == names else ("",) * len(columns))
            row += [""] * (max(places) + 1 - len(row))
            for place, value in zip(places, own):
                row[place] = value

    def with_numbers(self, decimal_mark: str = ".") -> None:
        """Make numbers of each column of text in which every cell would read the same as one."""
        for place in range(len(self.rows[self.header])) if self.separator else ():
            rows = [row for row in map(self.rows.__getitem__, self.data) if place < len(row)]
            numbers = {text: _number(text, decimal_mark) for text in {row[place] for row in rows} - {""}}
            if numbers and None not in numbers.values():
                for row in rows:
                    row[place] = numbers.get(row[place])

    def columns(self) -> dict[str, list[Any]]:
        """The rows of data alone, by name. A column with no name and no values is left out."""
        header, rows = self.rows[self.header], [self.rows[number] for number in self.data]
        found = [
            (cell_text(name), [row[place] if place < len(row) else None for row in rows])
            for place, name in enumerate(header)
        ]
        kept = [(name, values) for name, values in found if name or any(map(cell_text, values))]
        names = numbered([name or f"Unnamed: {place}" for place, (name, _) in enumerate(kept)])
        return dict(zip(names, (values for _, values in kept)))


def _number(text: str, decimal_mark: str) -> float | None:
    if not _NUMBER.fullmatch(pointed := text.replace(decimal_mark, ".")):
        return None
    number = float(pointed) if "." in pointed else int(pointed)
    return number if str(number).replace(".", decimal_mark) == text else None


def sheet_of_columns(columns: Columns, data: Sequence[int]) -> Sheet:
    """`data` counts from the first row below the header."""
    return Sheet([list(columns), *map(list, zip(*columns.values()))], 0, [row + 1 for row in data])
