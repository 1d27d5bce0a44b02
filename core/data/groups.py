"""Groups: for each row, a number that it shares with the rows that it belongs with."""

from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core.data.cells import is_missing, text_column
from labelweave.core.data.table import name_key
from labelweave.core.numerics.arrays import Index


def renumbered(groups: Index) -> Index:
    """The same groups, numbered from 0 in the order of their first rows."""
    _, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first_rows))[codes])


def groups_from_values(values: Any) -> Index:
    """Equal values are a group, whatever their letter case. A blank is a group of its own."""
    codes: dict[str | int, int] = {}
    keys = (row if is_missing(text) else name_key(text) for row, text in enumerate(text_column(values)))
    return np.array([codes.setdefault(key, len(codes)) for key in keys], np.intp)


def linked_groups(rows: int, first: Index, second: Index) -> Index:
    """The groups that arise when each first[i] is joined to second[i]."""
    from scipy.sparse.csgraph import connected_components

    ends = first.astype(np.int32), second.astype(np.int32)
    links = sparse.csr_array((np.ones(len(first)), ends), shape=(rows, rows))
    return renumbered(connected_components(links, directed=False)[1])


def merged_groups(one: Index, other: Index) -> Index:
    """Rows are together if either grouping has them together."""
    leaders = [np.unique(groups, return_index=True)[1][groups] for groups in map(renumbered, (one, other))]
    return linked_groups(len(one), np.tile(np.arange(len(one)), 2), np.concatenate(leaders))
