"""What typed formats hold beside plain values: inner objects, and numbers that stand for names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from labelweave.core import DataError, Interpreter, Nested, Table, cell_text, name_key, quoted, text_column
from labelweave.plugins.interpreters.label_columns import TAGS_NAMES

_DEEPEST = 20


class TypedCells(Interpreter):
    """Makes a column `outer.inner` of each inner key, and gives Hugging Face's class numbers their names."""

    def unwrap(self, table: Table) -> Table:
        for _ in range(_DEEPEST):
            if not (outer := [name for name, cells in table.cells.items() if _holds_objects(cells)]):
                break
            for name in outer:
                table = table.without([name]).with_cells(_inner_columns(name, table.cells[name]))
        for name, classes in table.class_names.items():
            table = _with_class_names(table, name, classes) if table.find(name) else table
        return table


def _holds_objects(cells: Any) -> bool:
    def is_object(cell: str) -> bool:
        return isinstance(cell, Nested) and isinstance(cell.value, dict)

    if cells.dtype != object or not is_object(next(filter(None, cells), "")):
        return False
    return all(map(is_object, filter(None, cells)))


def _inner_columns(name: str, cells: Any) -> dict[str, Any]:
    objects: list[dict[Any, Any]] = [cell.value if cell else {} for cell in cells]
    keys = dict.fromkeys(key for each in objects for key in each)
    return {f"{name}.{key}": text_column(each.get(key) for each in objects) for key in keys}


def _with_class_names(table: Table, name: str, classes: Sequence[str]) -> Table:
    cells, is_labels = table.texts(name).tolist(), name_key(name) in TAGS_NAMES
    lists = [cell.value for cell in cells if isinstance(cell, Nested)]
    is_by_position = len(classes) > 2 and all(
        len(own) == len(classes) and set(own) <= {0, 1} for own in lists
    )
    if (lists and is_by_position) or (not lists and len(classes) <= 2 and not is_labels):
        return table  # It is a 0 or 1 for each class, or for this column's own label.
    names = {str(number): title for number, title in enumerate(classes)} | {"-1": "", "": ""}

    def named(row: int, cell: str) -> Any:
        numbers = list(map(cell_text, cell.value)) if isinstance(cell, Nested) else [cell]
        if not names.keys() >= set(numbers):
            raise DataError(
                f"{table.place(row, name)}: {quoted(cell)} is not among its {len(classes):,} classes"
            )
        found = [names[number] for number in numbers if names[number]]
        if numbers and not found:  # -1 stands for a label that is withheld.
            return None
        return found if lists or is_labels else found[0]

    table = table.with_cells({name: text_column(named(row, cell) for row, cell in enumerate(cells))})
    class_names = {other: own for other, own in table.class_names.items() if other != name}
    roles = {**table.roles, name: "list" if lists or is_labels else "category"}
    return replace(table, class_names=class_names, roles=roles)
