"""Reading rows for a fitted model, and naming them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelweave.core import (
    Bools,
    Classifier,
    DataError,
    Dataset,
    Model,
    Table,
    as_table,
    conventions_of,
    open_data,
    split_labels,
    stack_tables,
    stage,
)


@dataclass(frozen=True)
class Rows:
    """A table with the model's columns, and which of its rows already have labels."""

    table: Table
    labelled: Bools


def stream_rows(
    model: Model,
    data: Any,
    read_labels: bool = False,
    encoding: str = "utf-8",
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Iterator[Rows]:
    """A file's rows, a bounded number at a time."""
    schema, conventions = model.encoding.schema, conventions_of(decimal, dates)
    spellings: dict[str, str] = {}
    for _, raw in open_data(data, encoding, sheet):
        labelled = np.zeros(len(raw), bool)
        # Columns that go by position must first be rid of the labels.
        if read_labels or schema.number_names is None:
            own = [name for name in model.label_columns if raw.find(name)]
            raw, labels, _ = split_labels(raw, own or None, model.blank_is_none)
            labelled = labelled if labels is None else labels.is_labelled
        table = schema.conform(raw, conventions)
        for name, spelling in table.spellings.items():
            if spellings.setdefault(name, spelling) != spelling:
                raise DataError(
                    f"{table.place(0, name)}: from here on the spelling is {spelling!r}, but earlier rows were read "
                    f"as {spellings[name]!r}. Fix it with --decimal or --dates"
                )
        schema = replace(schema, spellings=tuple((dict(schema.spellings) | spellings).items()))
        yield Rows(table, labelled)


def all_rows(classifier: Classifier, data: Any, **options: Any) -> Rows:
    """From a data set, an array, a data frame, a path or a name."""
    if isinstance(data, Rows):
        return data
    if isinstance(data, Dataset):
        labels = data.found_labels
        return Rows(
            classifier.conformed(data),
            np.zeros(len(data.table), bool) if labels is None else labels.is_labelled,
        )
    source = data if isinstance(data, str | os.PathLike) else as_table(data)
    with stage("reading the rows"):
        parts = list(stream_rows(classifier.fitted, source, read_labels=True, **options))
    return Rows(
        stack_tables([part.table for part in parts]), np.concatenate([part.labelled for part in parts])
    )


def identifiers(model: Model, table: Table, first_row: int = 0) -> dict[str, Any]:
    """The table's id columns, or else its row numbers from 1."""
    ids = {name: table.cells[name] for name in model.encoding.schema.id_names if name in table.cells}
    return ids or {"row": np.arange(first_row + 1, first_row + len(table) + 1).astype(str).astype(object)}
