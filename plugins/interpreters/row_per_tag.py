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
)
from labelweave.core.numerics.arrays import is_sparse
from labelweave.plugins.interpreters.roles import infer_role

_MOST_COLUMNS = 200


class RowPerTag(Interpreter):
    """Merges rows that have one id, the same cells, and each another tag."""

    def find_merge_column(self, table: Table, labels: Labels) -> str | None:
        counts = labels.positive.sum(axis=1) if labels.from_tags else np.zeros(0)
        if not counts.any() or np.mean(counts > 1) > 0.1 or is_sparse(table.numbers):
            return None
        names = [name for name in table.names[:_MOST_COLUMNS] if table.roles.get(name) != "ignore"]
        plain = [name for name in names if table.column(name).ndim == 1]
        suspects = {
            name: items
            for name in plain
            if (items := _items_with_a_row_per_tag(table, name, labels)) is not None
        }
        if not suspects:
            return None
        roles = {name: table.roles.get(name) or _role_of_values(table, name) for name in plain}
        features = [name for name in names if roles.get(name) != "id"]
        texts = [name for name in features if roles.get(name) == "text"]
        for name, items in sorted(suspects.items(), key=lambda pair: roles[pair[0]] != "id"):
            differing = [other for other in features if disagreeing_rows(table.column(other), items).any()]
            if roles[name] == "id" and not differing and features:
                return name
            repeats = len(items) - items.max() - 1
            is_common = repeats >= max(5, 0.05 * len(items))
            if roles[name] == "id" and set(texts) - set(differing) and is_common:
                raise _question(
                    table, name, f"the same text and each another tag, but differ in {differing[0]!r}"
                )
            if roles[name] == "text" and not differing and is_common and "id" not in roles.values():
                raise _question(table, name, "the same cells and each another tag")
        return None


def _items_with_a_row_per_tag(table: Table, name: str, labels: Labels) -> Index | None:
    """Each row's item, if this column's values repeat, and hardly ever with the same tag."""
    values = table.column(name).tolist()
    if len(set(values)) == len(values):
        return None
    tagged = np.flatnonzero(labels.positive.any(axis=1))
    given = [
        (values[row], tag)
        for row, tag in zip(tagged.tolist(), labels.positive[tagged].argmax(axis=1).tolist())
    ]
    given = [pair for pair in given if pair[0] == pair[0] and pair[0] != ""]
    further_tags = len(set(given)) - len({value for value, _ in given})
    return groups_from_values(values) if further_tags > 4 * (len(given) - len(set(given))) else None


def _role_of_values(table: Table, name: str) -> str:
    """The role that the column would have with each value once."""
    values = table.column(name)
    if has_id_name(name):
        return "id"
    return infer_role(
        name, np.array(list(dict.fromkeys(table.texts(name) if values.dtype != object else values)), object)
    ).role


def _question(table: Table, name: str, finding: str) -> DataError:
    return DataError(
        f"{table.source}: many rows that share their {name!r} have {finding}. If they are one item with several "
        f"tags, add --merge-by {name!r}. If they are different items, add --merge-by none"
    )
