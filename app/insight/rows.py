"""Reading rows for a fitted model, and naming them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelweave.core import (
    Bools,
    Classifier,
    DataError,
    Dataset,
    Index,
    LabelOptions,
    Labels,
    Model,
    Table,
    as_table,
    conventions_of,
    groups_from_values,
    open_data,
    stack_tables,
    stage,
)
from labelweave.core.data.merging import first_rows, merged_labels
from labelweave.core.data.stacking import stack_labels
from labelweave.core.parts.interpreter import find_labels


@dataclass(frozen=True)
class Rows:
    """A table with the model's columns, which of its rows already have labels, and those labels.

    Where the training file had a row for each tag, `items` numbers the item that each row is a part of.
    """

    table: Table
    labelled: Bools
    labels: Labels | None = None
    items: Index | None = None

    def merged(self) -> "Rows":
        """One row for each item."""
        if self.items is None:
            return self
        rows = first_rows(self.items)
        return Rows(
            self.table[rows], self.labelled[rows], None if self.labels is None else self.labels.take(rows)
        )


def split_as_trained(model: Model, raw: Table) -> tuple[Table, Labels | None]:
    """An unwrapped table without its labels, and those labels, read as the model's training file was."""
    schema = model.encoding.schema
    reading = schema.decided.labels
    if raw.labels is not None:
        return replace(raw, labels=None), raw.labels
    if reading is None or (raw.label_spec and not reading.columns_in(raw)):
        # The model has no reading of its own for these columns, so only its labels can guide one.
        own = [name for name in model.label_columns if raw.find(name)]
        options = LabelOptions(
            own or None, listed=model.label_names, reserved=tuple(schema.feature_roles), lenient=True
        )
        reading = find_labels(raw, options)
    if reading is None or not (columns := reading.columns_in(raw)):
        return raw, None
    return raw.without(columns), reading.read(raw, model.blank_is_none)


def stream_rows(
    model: Model,
    data: Any,
    read_labels: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    rename: Mapping[str, str] | None = None,
    whole: bool = False,
) -> Iterator[Rows]:
    """The rows of a file or a raw table, a bounded number at a time. `rename` maps its names to the model's."""
    schema, conventions = model.encoding.schema, conventions_of(decimal, dates)
    spellings: dict[str, str] = {}
    for _, raw in open_data(data, encoding, sheet, whole):
        raw = schema.unwrapped(raw)
        raw, labels = raw.renamed(rename) if rename else raw, None
        # Columns that go by position must first be rid of the labels.
        if read_labels or schema.number_names is None:
            raw, labels = split_as_trained(model, raw)
        table = schema.conform(raw, conventions)
        for name, spelling in table.spellings.items():
            if spellings.setdefault(name, spelling) != spelling:
                raise DataError(
                    f"{table.place(0, name)}: from here on the spelling is {spelling!r}, but earlier rows were read "
                    f"as {spellings[name]!r}. Fix it with --decimal or --dates"
                )
        schema = replace(schema, spellings=tuple((dict(schema.spellings) | spellings).items()))
        yield Rows(table, np.zeros(len(table), bool) if labels is None else labels.is_labelled, labels)


def all_rows(classifier: Classifier, data: Any, **options: Any) -> Rows:
    """From a data set, a raw table, an array, a data frame, a path or a name. The options are `stream_rows`'."""
    if isinstance(data, Rows):
        return data
    if isinstance(data, Dataset):
        labels, rename = data.found_labels, options.get("rename")
        table = classifier.fitted.encoding.schema.conform(
            data.table.renamed(rename) if rename else data.table
        )
        return Rows(table, np.zeros(len(table), bool) if labels is None else labels.is_labelled, labels)
    source = data if isinstance(data, str | os.PathLike) else as_table(data)
    with stage("reading the rows"):
        parts = list(stream_rows(classifier.fitted, source, read_labels=True, whole=True, **options))
    table, labels = stack_tables([part.table for part in parts]), _all_labels(parts)
    items = None
    if (column := table.decisions.merged_by) and table.find(column):
        items = groups_from_values(table.column(column))
        labels = None if labels is None else merged_labels(labels, items).take(items)
    return Rows(table, np.zeros(len(table), bool) if labels is None else labels.is_labelled, labels, items)


def _all_labels(parts: list[Rows]) -> Labels | None:
    if (some := next((part.labels for part in parts if part.labels is not None), None)) is None:
        return None
    no_rows = some.take(np.zeros(0, np.intp))
    return stack_labels(
        [no_rows.padded(len(part.table)) if part.labels is None else part.labels for part in parts]
    )


def identifiers(model: Model, table: Table, first_row: int = 0) -> dict[str, Any]:
    """The table's id columns, or else its row numbers from 1; then its features that are named like an id."""
    schema = model.encoding.schema
    ids = {name: table.cells[name] for name in schema.id_names if name in table.cells}
    if set(ids) - set(schema.decided.carried):
        return ids
    return {"row": np.arange(first_row + 1, first_row + len(table) + 1).astype(str).astype(object)} | ids
