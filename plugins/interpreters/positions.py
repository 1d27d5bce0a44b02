"""One column whose cells hold a 0 or a 1 for each label, such as `[0, 1, 0, 1]`."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelweave.core import (
    DataError,
    LabelOptions,
    LabelReading,
    Labels,
    Table,
    check_label_size,
    is_missing,
    labels_from_numbers,
    name_key,
    quoted,
    unguarded,
)
from labelweave.plugins.interpreters.lists import declared_items, number_items

_BARE = re.compile(r"[01](?:[\s,;|]*[01])+")


def _numbers(cell: str) -> list[float] | None:
    if cell[:1].isalpha() and "(" not in cell:
        return None
    if _BARE.fullmatch(text := cell.strip()):
        return [float(digit) for digit in text if digit in "01"]
    return number_items(cell)


def _default_names(count: int) -> tuple[str, ...]:
    return tuple(f"label_{j}" for j in range(count))


class Positions(LabelReading):
    """A label for each place in the list. A cell may also name its labels, as our own output does."""

    names: tuple[str, ...]

    def values_in(self, cell: str, blank_is_none: bool) -> Sequence[float] | None:
        if is_missing(cell):
            return [0.0 if blank_is_none and not cell.strip() else np.nan] * len(self.names)
        if (numbers := _numbers(cell)) and len(numbers) == len(self.names):
            return numbers
        try:
            named = declared_items(cell)
        except (ValueError, RecursionError):
            return None
        keys = set(map(name_key, unguarded(cell).split(";") if named is None else named))
        values = [float(name_key(name) in keys) for name in self.names]
        return values if sum(values) == len(keys) else None

    def read(self, table: Table, blank_is_none: bool) -> Labels:
        column = self.columns_in(table)[0]
        check_label_size(len(table), len(self.names), table.source)
        cells = table.texts(column).tolist()
        codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        patterns = np.empty((len(codes), len(self.names)))
        for cell, code in codes.items():
            if (values := self.values_in(cell, blank_is_none)) is None:
                raise DataError(
                    f"{table.place(cells.index(cell), column)}: this column's lists hold a 0 or 1 for each of "
                    f"{len(self.names):,} labels, but this cell is {quoted(cell)}"
                )
            patterns[code] = values
        return labels_from_numbers(patterns[[codes[cell] for cell in cells]], self.names, table.source)

    def sentences(self) -> list[str]:
        naming = " (--label-list names them)" * (self.names == _default_names(len(self.names)))
        return [
            f"{self.columns[0]!r} holds a 0 or 1 for each of {len(self.names):,} labels, by position{naming}."
        ]


def decide_positions(table: Table, column: str, options: LabelOptions) -> Positions | None:
    """None for any other column, such as one that lists its labels' numbers."""
    cells = Counter(cell for cell in table.texts(column).tolist() if not is_missing(cell))
    lists = {cell: numbers for cell in cells if (numbers := _numbers(cell))}
    values = {value for numbers in lists.values() for value in numbers if value == value}
    if 2 * sum(cells[cell] for cell in lists) < cells.total() - cells["[]"] or not lists:
        return None
    lengths = Counter(map(len, lists.values()))
    count = lengths.most_common(1)[0][0]
    if odd := [value for value in values if not value.is_integer()]:
        if len(lengths) > 1 or count == 1:
            return None
        raise DataError(
            f"{table.source}: the lists in {column!r} hold numbers such as {odd[0]:g}, which are scores and not "
            "labels. Round them to 0 or 1, or name the labels' column with --labels"
        )
    if not values <= {-1, 0, 1} or count < 2:
        return None
    # Lists of the label numbers 0 and 1 have no more than two items, and name neither twice.
    repeats = any(len(set(numbers)) < len(numbers) for numbers in lists.values())
    has_single = len(lengths) > 1 or any(cell.strip().isdecimal() and cell not in lists for cell in cells)
    is_decimal = all(re.fullmatch(r"[01],0+", cell.strip()) for cell in lists)
    if is_decimal or (has_single and (count == 2 or not repeats)):
        return None
    names = options.listed or tuple(table.class_names.get(column, ())) or _default_names(count)
    if len(names) != count and options.lenient:
        names = _default_names(count)
    if len(names) != count:
        raise DataError(
            f"{table.source}: the lists in {column!r} hold a 0 or 1 for each of {count:,} labels, "
            f"but the label list names {len(names):,}"
        )
    return Positions((column,), names)
