"""The kind of part that says what a raw table means, and the way to ask all such parts."""

import warnings
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from labelweave.core.data.decisions import ColumnOptions, LabelOptions, LabelReading
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.errors import LabelweaveWarning, PluginError
from labelweave.core.parts.registry import Entry, catalogue
from labelweave.core.parts.settings import Part


class Interpreter(Part, kind="interpreter"):
    """Says what a table's columns and cells mean, whichever reader it came from.

    Define only the steps that you need. Later plugins are asked first, and None leaves a step to the next.
    """

    def unwrap(self, table: Table) -> Table:
        """A tool's export as a plain table of the same rows; any other as it is. Each is asked in turn."""
        return table

    def find_labels(self, table: Table, options: LabelOptions) -> LabelReading | None:
        """Which columns of a training table hold the labels, and how they are written."""
        return None

    def find_merge_column(self, table: Table, labels: Labels) -> str | None:
        """The column whose value is shared by rows that each hold a part of one item's labels."""
        return None

    def settle(self, table: Table, options: ColumnOptions) -> Table | None:
        """The table with a role for each column, and its cells converted to suit."""
        return None

    def find_leaks(self, table: Table, labels: Labels, suspects: Collection[str]) -> Mapping[str, str]:
        """Those of a settled table's `suspects` that give the labels away, and why. Every interpreter is asked."""
        return {}


def interpreters() -> tuple[Interpreter, ...]:
    """In the order in which they are asked."""
    return _built(tuple(entry for entry in catalogue().entries if entry.kind == "interpreter"))


@lru_cache(maxsize=1)
def _built(entries: tuple[Entry, ...]) -> tuple[Interpreter, ...]:
    built = []
    for entry in reversed(entries):
        try:
            built.append(entry.load()())
        except PluginError as error:
            warnings.warn(f"{error}. It was skipped", LabelweaveWarning, stacklevel=2)
    return tuple(built)


def _first_answer(step: str, *arguments: Any) -> Any:
    answers = (getattr(interpreter, step)(*arguments) for interpreter in interpreters())
    return next((answer for answer in answers if answer is not None), None)


def unwrapped(table: Table) -> Table:
    for interpreter in interpreters() if table.cells or table.class_names else ():
        if table.decisions.export is None:
            table = interpreter.unwrap(table)
    return table


def find_labels(table: Table, options: LabelOptions) -> LabelReading | None:
    reading: LabelReading | None = _first_answer("find_labels", table, options)
    return reading


def labels_in(table: Table, options: LabelOptions) -> Labels:
    """The labels in the columns that the options name."""
    if (reading := find_labels(table, options)) is None:
        raise PluginError(f"{table.source}: no interpreter reads its labels")
    return reading.read(table, options.blank_is_none)


def find_merge_column(table: Table, labels: Labels) -> str | None:
    column: str | None = _first_answer("find_merge_column", table, labels)
    return column


def settle(table: Table, options: ColumnOptions | None = None) -> Table:
    options = options or ColumnOptions()
    if not (table.names or options.roles):  # A bare matrix is all numbers.
        return table
    settled: Table = _first_answer("settle", table, options)
    return settled
