"""Feature columns whose cells are lists: of categories, or of the numbers of a vector."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelweave.core import DataError, Floats, Nested, Table, is_missing, name_key, quoted, unguarded
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.interpreters.lists import declared_items, number_items
from labelweave.plugins.interpreters.splitting import Cutter

_LEAST_SHARES = {";": 0.02, "|": 0.02, ",": 0.1}
"""Of the cells, how many must hold the mark. Commas are also in ordinary names."""
_MOST_WORDS = 3.5
_LARGEST_NUMBER = 1e100
_LIST_START = re.compile(r"\s*(?:\[|c?[({]-?\d+\.\d|array\(|(?:'?-?\d+\.\d[-+e\d]*[,;\s]+){3})")
_ELIDED = re.compile(r"\d,?\s+\.\.\.,?\s+-?\d")


def _vector_numbers(cell: str) -> list[float] | None:
    return number_items(cell) or number_items(f"[{unguarded(cell)}]" if "[" not in cell else cell)


def list_role(sample: Sequence[str]) -> str | None:
    """The role of a column of lists that a program wrote, from its filled cells."""
    if not all(isinstance(cell, Nested) or _LIST_START.match(cell) for cell in sample):
        return None
    if all(_ELIDED.search(cell) for cell in sample[:20]):
        return "vector"  # NumPy left out its middle, which reading it will report.
    numbers = [_vector_numbers(cell) for cell in sample[:200]]
    lengths = {len(items) for items in numbers if items}
    if None not in numbers and lengths:
        is_whole = all(value.is_integer() for items in numbers for value in items or ())
        if not is_whole or (len(lengths) == 1 and lengths != {1}):
            return "vector"
    with suppress(ValueError, RecursionError):
        lists = [declared_items(cell) for cell in sample]
        if None not in lists:
            words = [len(item.split()) for items in lists for item in items or ()]
            return "ignore" if not words else "list" if sum(words) <= _MOST_WORDS * len(words) else "text"
    return None


def list_separator(sample: Sequence[str]) -> str | None:
    """The mark between the items, if these filled cells are lists of short names that recur in other company."""
    distinct = set(sample)
    if 10 * sum(cell.endswith((".", "?", "!")) for cell in distinct) > len(distinct):
        return None
    for mark, least_share in _LEAST_SHARES.items():
        if sum(mark in cell for cell in sample) < max(least_share * len(sample), 2):
            continue
        lists = list(map(Cutter([mark]).everywhere, distinct))
        items = [item for own in lists for item in own]
        words = [len(item.split()) for item in items]
        # "Smith, John" and "Paris, France" always have two parts.
        if not items or np.mean(words) > _MOST_WORDS or (mark == "," and len(set(map(len, lists))) == 1):
            continue
        uses = Counter(map(name_key, items))
        recurring = sum(count for count in uses.values() if count > 1)
        are_names = len(items) >= 3 * len(lists) and np.mean([item.istitle() for item in items]) > 0.8
        if (2 * recurring >= len(items) or are_names) and np.mean(np.array(words) > 5) < 0.02:
            return mark
    return None


def likeliest_separator(cells: NDArray[Any]) -> str:
    """For a column that is known to hold lists."""
    typed = "".join(cell for cell in cells[:1000] if not cell.lstrip().startswith("["))
    return next((mark for mark in ";|\n," if mark in typed), ",")


def as_lists(table: Table, name: str, cells: NDArray[Any], separator: str) -> NDArray[Any]:
    """Each cell with its text, and its distinct items as its `value`. A semicolon or a bar always separates."""
    cutter, lists = Cutter(dict.fromkeys([separator, ";", "|"])), {}
    for row, cell in enumerate(cells.tolist()):
        if cell not in lists:
            try:
                items = declared_items(cell)
            except (ValueError, RecursionError) as error:
                raise DataError(
                    f"{table.place(row, name)}: {quoted(cell)} is no list of names: {error}"
                ) from None
            items = cutter.everywhere(unguarded(cell)) if items is None else items
            lists[cell] = Nested.of(cell, list(dict.fromkeys(item for item in items if not is_missing(item))))
    return np.array([lists[cell] for cell in cells.tolist()], object)


def as_vectors(table: Table, name: str, cells: NDArray[Any], length: int | None) -> Floats:
    """Shape (n, length), with NaN for a missing cell. A `length` of None takes the first vector's."""
    if cells.ndim == 1:
        cells = _parsed_vectors(table, name, cells, length)
    if cells.shape[1] != (length or cells.shape[1]):
        raise DataError(
            f"{table.source}: the vectors in {name!r} have {cells.shape[1]:,} numbers, not {length:,}"
        )
    if (huge := (np.abs(cells) > _LARGEST_NUMBER).any(axis=1)).any():
        raise DataError(
            f"{table.place(int(huge.argmax()), name)}: this vector holds infinity, or too large a number"
        )
    return np.asarray(cells, float)


def _parsed_vectors(table: Table, name: str, cells: NDArray[Any], length: int | None) -> Floats:
    vectors = None
    for row, cell in enumerate(cells.tolist()):
        if len(cell) < 9 and (is_missing(cell) or re.fullmatch(r"\[\s*\]", cell)):
            continue
        numbers = _vector_numbers(cell)
        length = length or len(numbers or ())
        if not numbers or len(numbers) != length:
            raise DataError(
                f"{table.place(row, name)}: {quoted(cell)} is not a list of {length or 'some'} numbers. "
                "Correct it, or give the column another role with --role"
            )
        if vectors is None:
            require_memory(8.0 * len(cells) * length, f"{table.source}: holding the vectors in {name!r}")
            vectors = np.full((len(cells), length), np.nan)
        vectors[row] = numbers
    return np.full((len(cells), length or 1), np.nan) if vectors is None else vectors
