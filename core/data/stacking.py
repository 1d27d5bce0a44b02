"""The rows of several tables as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelweave.core.data.cells import text_column
from labelweave.core.data.label_cells import stacked_cells
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table, name_key
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Matrix, join_rows


def stack_tables(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns."""
    if len(tables) == 1:
        return tables[0]
    # A column can be numbers in one part of a data set, and text in another.
    as_text = {name for table in tables for name in table.cells}
    tables = [
        table.with_cells({name: table.texts(name) for name in mixed})
        if (mixed := as_text.intersection(table.positions))
        else table
        for table in tables
    ]
    first = tables[0]
    blocks, start = [_numbers_in_order(table, first.number_names) for table in tables], None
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
        cells={name: _joined([table.cells[name] for table in tables]) for name in first.cells},
        as_typed={
            name: np.concatenate([table.as_typed[name] for table in tables])
            for name in first.as_typed
            if all(name in table.as_typed for table in tables)
        },
        lines=np.concatenate(lines) if len(lines) == len(tables) else None,
        labels=stack_labels(labels) if labels else None,
        first_index=start,
    )


def _numbers_in_order(table: Table, names: tuple[str, ...] | None) -> Matrix:
    if not names or table.number_names == names or set(names) != set(table.positions):
        return table.numbers
    return table.numbers[:, [table.positions[name] for name in names]]


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Vectors beside lists of another length are all just lists."""
    alike = len({part.shape[1:] for part in parts}) == 1
    return np.concatenate(parts if alike else [text_column(part) for part in parts])


def stack_labels(parts: Sequence[Labels]) -> Labels:
    """Match labels by name. One that a part does not list is off in that part's labelled rows."""
    if all(part.names == parts[0].names for part in parts):
        return replace(parts[0], cells=stacked_cells([part.cells for part in parts]))
    spelt: dict[str, str] = {}
    for name in (name for part in parts for name in part.names):
        spelt.setdefault(name_key(name), name)
    keys = sorted(spelt, key=int) if all(key.isdecimal() and len(key) < 19 for key in spelt) else list(spelt)
    column = {key: place for place, key in enumerate(keys)}
    names = [spelt[key] for key in keys]
    return stack_labels(
        [part.among(names, [column[name_key(n)] for n in part.names], True) for part in parts]
    )
