"""Files that repeat a row for each of its tags, as a database join does."""

import numpy as np

from labelweave.core import (
    DataError,
    Index,
    Interpreter,
    Labels,
    Table,
    disagreeing_rows,
    groups_from_values,
    has_id_name,
    is_missing,
)
from labelweave.core.numerics.arrays import is_sparse
from labelweave.plugins.interpreters.roles import infer_role

_MOST_COLUMNS = 200
_FIRST_COLUMNS = 5  # Where a column that names the item is sought, unless it is called an id.


class RowPerTag(Interpreter):
    """Merges rows that have one id, the same cells, and each another tag."""

    def find_merge_column(self, table: Table, labels: Labels) -> str | None:
        counts = labels.positives(axis=1) if labels.from_tags else np.zeros(0)
        if not counts.any() or np.mean(counts > 1) > 0.1 or is_sparse(table.numbers):
            return None
        names = [name for name in table.names[:_MOST_COLUMNS] if table.roles.get(name) != "ignore"]
        plain = [name for name in names if name in table.positions or table.cells[name].ndim == 1]
        keys = [name for name in plain if has_id_name(name) or name in list(table.cells)[:_FIRST_COLUMNS]]
        tags = np.where(counts > 0, labels.listed.argmax(axis=1).ravel(), -1).tolist()
        found = {name: _items_with_a_row_per_tag(table.texts(name).tolist(), tags) for name in keys}
        suspects = {name: items for name, items in found.items() if items is not None}
        if not suspects:
            return None
        roles = {name: table.roles.get(name) or _role_of_values(table, name) for name in plain}
        features = [name for name in names if roles.get(name) != "id"]
        texts = [name for name in features if roles.get(name) == "text"]
        for name, items in sorted(suspects.items(), key=lambda pair: roles[pair[0]] != "id"):
            repeats = len(items) - items.max() - 1
            shares = {
                other: disagreeing_rows(table.column(other), items).sum() / repeats for other in features
            }
            differing = [other for other in features if shares[other]]
            if roles[name] == "id" and not differing:
                return name
            if repeats < max(5, 0.05 * len(items)):
                continue
            if roles[name] == "id" and max(shares[other] for other in texts or features) <= 0.5:
                raise _question(table, name, f"each another tag, but some differ in {differing[0]!r}")
            if roles[name] == "text" and not differing:
                raise _question(table, name, "the same cells and each another tag")
        return None


def _items_with_a_row_per_tag(cells: list[str], tags: list[int]) -> Index | None:
    """Each row's item, if these cells repeat, and hardly ever with the same tag. A row without a tag has -1."""
    distinct = set(cells)
    if len(distinct) == len(cells):
        return None
    blanks = set(filter(is_missing, distinct))
    given = [(cell, tag) for cell, tag in zip(cells, tags) if tag >= 0 and cell not in blanks]
    pairs = set(given)
    further_tags = len(pairs) - len({cell for cell, _ in pairs})
    return groups_from_values(cells) if further_tags > 4 * (len(given) - len(pairs)) else None


def _role_of_values(table: Table, name: str) -> str:
    """The role that the column would have with each value once."""
    if has_id_name(name):
        return "id"
    return infer_role(name, np.array(list(dict.fromkeys(table.texts(name))), object)).role


def _question(table: Table, name: str, finding: str) -> DataError:
    return DataError(
        f"{table.source}: many rows that share their {name!r} have {finding}. If they are one item with several "
        f"tags, add --merge-by {name!r}. If they are different items, add --merge-by none"
    )
