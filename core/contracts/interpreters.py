"""What an interpreter must do with tables that it was not written for."""

import pickle
from collections.abc import Iterator

import numpy as np

from labelweave.core.contracts.cases import case, require
from labelweave.core.data.decisions import ROLES, ColumnOptions, LabelOptions, LabelReading
from labelweave.core.data.inputs import table_from_columns
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.parts.interpreter import Interpreter, labels_in, settle


def _tables() -> Iterator[tuple[str, Table]]:
    texts = ["my parcel is very late", "", "退款", "I cannot log in at all"]
    table = table_from_columns(
        [
            ("id", ["a1", "a2", "a3", "a4"]),
            ("text", texts),
            ("amount", np.array([1.5, np.nan, 3, 4])),
            ("vector", np.eye(4, 2)),
            ("tags", ["late;parcel", "", ["late"], "login"]),
        ],
        "a table",
    )
    yield "columns of several kinds", table
    yield "one row", table[np.array([0])]
    yield "a blank row", table[np.array([1])]
    yield "only a column of tags", table.without(table.names[:-1])


def _content(table: Table) -> bytes:
    return pickle.dumps([table.names, table.numbers, dict(table.cells), dict(table.roles)])


def check_interpreter(part: Interpreter) -> None:
    for title, table in _tables():
        with case(title, "Leave a table that is not yours as it is, or return None."):
            before = _content(table)
            plain = part.unwrap(table)
            require(
                isinstance(plain, Table) and len(plain) == len(table),
                "unwrap must return a Table with the same rows. To merge rows, define find_merge_column.",
            )
            if (reading := part.find_labels(table, LabelOptions())) is not None:
                _check_reading(reading, table)
            _check_columns(part, table.without(["tags"]), labels_in(table, LabelOptions("tags")))
            require(_content(table) == before, "the table was changed. Return a new one, as with_cells does.")


def _check_reading(reading: LabelReading, table: Table) -> None:
    require(isinstance(reading, LabelReading), "find_labels must return a LabelReading, or None.")
    labels = pickle.loads(pickle.dumps(reading)).read(table, False)
    require(len(labels) == len(table), "read must give labels for every row.")
    require(not (labels.positive & ~labels.known).any(), "an unknown label must not be positive.")
    require(reading.sentences(), "sentences must say what was decided.")
    for row in range(len(table)):
        alone = reading.read(table[np.array([row])], False)
        require(
            _tags(alone, 0) == _tags(labels, row),
            "a row's labels depend on the other rows. Decide in find_labels, and only apply that in read.",
        )


def _tags(labels: Labels, row: int) -> set[str]:
    return {name for name, on in zip(labels.names, labels.positive[row]) if on}


def _check_columns(part: Interpreter, table: Table, labels: Labels) -> None:
    column = part.find_merge_column(table, labels)
    require(
        column is None or column in table.names, "find_merge_column must return a column's name, or None."
    )
    chosen = dict.fromkeys(table.names[:1], "category")
    if (settled := part.settle(table, ColumnOptions(chosen))) is not None:
        has_roles = all(settled.roles.get(name) in ROLES for name in settled.cells)
        require(
            len(settled) == len(table) and has_roles,
            "settle must keep the rows, and give each column a role.",
        )
        require(settled.roles.items() >= chosen.items(), "settle must keep the roles in options.roles.")
    suspects = set(table.names[1:3])
    leaks = part.find_leaks(settle(table), labels, suspects)
    require(suspects.issuperset(leaks), "find_leaks may name only the suspects that it is given.")
