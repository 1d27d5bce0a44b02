"""Rows that are parts of one item, as in a file with a row for each tag."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core.data.groups import groups_from_values
from labelweave.core.data.label_cells import merged_cells
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table, name_key
from labelweave.core.numerics.arrays import Bools, Index, is_sparse, one_hot


def items_of(table: Table, column: str) -> Index:
    """Each row's item, numbered in the order of their first rows."""
    return groups_from_values(table.column(table.require(column)))


def first_rows(items: Index) -> Index:
    return np.unique(items, return_index=True)[1]


def merged_labels(labels: Labels, items: Index) -> Labels:
    """An item has every label that one of its rows has."""
    members = one_hot(items, int(items.max(initial=-1)) + 1).T
    return replace(labels, cells=merged_cells(labels.cells, members))


def _filled(cells: Any) -> Bools:
    return np.asarray(
        cells != "" if cells.dtype == object else ~np.isnan(cells).reshape(len(cells), -1).all(axis=1)
    )


def _leaders(cells: Any, items: Index) -> Index:
    """For each item, its first row whose cell is filled, or else its first row."""
    order = np.argsort(~_filled(cells), kind="stable")
    return order[first_rows(items[order])]


def disagreeing_rows(cells: Any, items: Index) -> Bools:
    """The rows whose cell is filled, and differs from the first such cell of their item."""
    leading = cells[_leaders(cells, items)][items]
    differs: Bools = (cells != leading).reshape(len(cells), -1).any(axis=1) & _filled(cells)
    if cells.dtype == object:  # Letter case and spacing make no difference.
        differs[differs] = [name_key(a) != name_key(b) for a, b in zip(cells[differs], leading[differs])]
    return differs


def merged_table(table: Table, items: Index) -> Table:
    """A row for each item, with the first filled cell of each column."""
    merged = table[first_rows(items)]
    if not is_sparse(table.numbers):
        for place, values in enumerate(table.numbers.T):
            merged.numbers[:, place] = values[_leaders(values, items)]
    return replace(merged, cells={name: cells[_leaders(cells, items)] for name, cells in table.cells.items()})
