"""From a path, a name or a data frame to a data set."""

import os
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.files import Source
from labelweave.core.data.inputs import as_labels, as_table, is_frame, table_from_columns
from labelweave.core.data.label_columns import LabelSpec, label_columns, read_labels, refuse_only_yeses
from labelweave.core.data.label_list import LabelList
from labelweave.core.data.labels import Labels, are_positions
from labelweave.core.data.leaks import left_out_remarks, without_leaks
from labelweave.core.data.roles import settle
from labelweave.core.data.schema import Schema
from labelweave.core.data.spelling import CONVENTIONS
from labelweave.core.data.table import Table, stack_labels, stack_tables
from labelweave.core.errors import DataError, PluginError, Remark, listed, nearest_name
from labelweave.core.parts.interfaces import DataSource, Reader
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import build
from labelweave.core.pipeline.encoding import has_gaps
from labelweave.core.progress import stage

TEST_ROWS = "test rows"
"""The words that end the `source` of a file's test rows, in messages. They imply `Table.is_test`."""


def read_tables(source: Source) -> Iterator[Table]:
    """A file's tables, from the reader that claims it."""
    suffixes: list[str] = []
    # Later plugins go first, so that a package can take over a format.
    for name in reversed(catalogue().names("reader")):
        reader = None
        with suppress(PluginError):  # A broken reader must not block other formats.
            reader = build(Reader, name)
        if reader and reader.claims(source):
            tables: Iterator[Table] = reader.read_tables(source)
            return tables
        suffixes += reader.suffixes if reader else []
    raise source.error(
        f"no reader knows this kind of file. The known endings are {', '.join(sorted(set(suffixes)))}"
    )


def open_data(data: Any, encoding: str = "utf-8", sheet: str | None = None) -> Iterator[tuple[bool, Table]]:
    """The raw tables of a path, a data set's name or a data frame, and whether each holds test rows."""
    parts: Any
    if isinstance(data, Table) or is_frame(data):
        parts = [as_table(data, "the data frame")]
    elif not isinstance(data, str | os.PathLike):
        raise DataError(f"data must be a path, a name or a data frame, not {type(data).__name__}")
    elif os.path.isfile(data):
        parts = [Source(Path(data), encoding, sheet)]
    elif (name := os.fspath(data).lower()) in catalogue().names("dataset"):
        parts = build(DataSource, name).provide()
    elif os.path.exists(data):
        raise DataError(f"{data}: this is not a regular file")
    else:
        hint = "" if Path(data).suffix else " " + nearest_name(name, catalogue().names("dataset"))
        raise DataError(f"{data}: no such file, and no data set has that name.{hint}")
    for number, part in enumerate(parts):
        for table in read_tables(part) if isinstance(part, Source) else [part]:
            yield number > 0 or table.is_test or table.source.endswith(TEST_ROWS), table


def conventions_of(decimal: str | None, dates: str | None) -> dict[str, str | None]:
    chosen = {"number": decimal, "date": dates}
    for role, value in chosen.items():
        if value not in (None, *CONVENTIONS[role]):
            raise DataError(
                f"the spelling of a {role} must be one of {listed(CONVENTIONS[role])}, not {value!r}"
            )
    return chosen


def split_labels(
    table: Table, spec: LabelSpec, blank_is_none: bool, label_list: LabelList | None = None
) -> tuple[Table, Labels | None, list[str]]:
    """The table without its labels, those labels, and the columns that held them."""
    labels, columns = table.labels, list[str]()
    if spec is None and labels is not None:
        rest = replace(table, labels=None)
    else:
        columns = label_columns(table, spec)
        rest, tags = table.without(columns), label_list.tags if label_list else ()
        labels = read_labels(table, columns, blank_is_none, tags) if columns else None
    if label_list is None:
        return rest, labels, columns
    # A blank is never a no for a new tag.
    checked = read_labels(table, columns, False, label_list.tags) if columns and blank_is_none else labels
    return rest, label_list.applied(labels, table, checked), columns


def read_label_list(source: Any, encoding: str = "utf-8") -> LabelList | None:
    """From a file, a data frame, a list of tags, or a mapping from tags to their descriptions."""
    if source is None or isinstance(source, LabelList):
        return source
    if isinstance(source, list | tuple | Mapping):
        descriptions = [("description", list(source.values()))] if isinstance(source, Mapping) else []
        return LabelList.of(table_from_columns([("tag", list(source)), *descriptions], "the label list"))
    if not (tables := [table for _, table in open_data(source, encoding)]):
        raise DataError(f"{source}: the label list has no tags")
    return LabelList.of(stack_tables(tables))


def load_data(
    data: Any,
    labels: LabelSpec = None,
    *,
    test: Any = None,
    label_list: Any = None,
    groups: str | None = None,
    roles: Mapping[str, str] | None = None,
    blank: str = "unknown",
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a file, a public data set or a data frame. The options are those of the command line."""
    if blank not in ("unknown", "none"):
        raise DataError(f"blank must be 'unknown' or 'none', not {blank!r}")
    conventions, name = (
        conventions_of(decimal, dates),
        str(data) if isinstance(data, str | os.PathLike) else "data",
    )
    with stage(f"reading {name}"):
        listed_tags = read_label_list(label_list, encoding)
        opened = list(open_data(data, encoding, sheet))
    train_tables = [table for is_test, table in opened if not is_test or test is not None]
    test_tables = [table for is_test, table in opened if is_test]
    if test is not None:
        with stage("reading the test rows"):
            test_tables = [table for _, table in open_data(test, encoding, sheet)]
    if not sum(map(len, train_tables)):
        raise DataError(f"{name}: it has no rows of data")
    with stage("understanding the columns"):
        table, found, columns = split_labels(stack_tables(train_tables), labels, blank == "none", listed_tags)
        del opened, train_tables
        table = settle(table, roles or {}, conventions)
        has_gaps(table)
        dataset = checked_dataset(
            Dataset(table, found, name, tuple(columns), blank == "none", label_list=listed_tags), roles or {}
        )
    if test_tables:
        dataset = _with_test_rows(dataset, stack_tables(test_tables), conventions)
    return (
        replace(dataset, holds_out=test is not None).with_groups(groups).with_weights(dataset.table.weights)
    )


def checked_dataset(data: Dataset, chosen_roles: Collection[str] = ()) -> Dataset:
    """Newly read training rows, without the columns that give their labels away."""
    if data.found_labels is None:
        return data
    refuse_only_yeses(data.labels, data.name, data.label_list.new_tags if data.label_list else ())
    table = without_leaks(data.table, data.labels, chosen_roles)
    for remark in left_out_remarks(table) if table is not data.table else ():
        warnings.warn(remark, Remark, stacklevel=3)
    return replace(data, table=table)


def as_dataset(X: Any, y: Any, label_list: Any = None) -> tuple[Dataset, tuple[Any, ...] | None, bool]:
    """From a Python caller's rows and labels; with the two values of a single label, and whether y was flat."""
    listed_tags = read_label_list(label_list)
    if isinstance(X, Dataset) and y is None:
        return X.with_label_list(listed_tags), None, False
    data = X if isinstance(X, Dataset) else Dataset(settle(as_table(X), {}), None, "Y")
    labels, classes, flat = (
        (None, None, False) if y is None and listed_tags else as_labels(y, bool(listed_tags))
    )
    if labels and listed_tags and labels.count == len(listed_tags.tags) and are_positions(labels.names):
        labels = replace(labels, names=listed_tags.tags)
    data = replace(data, found_labels=labels, label_list=None).with_label_list(listed_tags)
    # Only a data frame's columns are still to be judged. A table's were when it was loaded.
    return checked_dataset(data, () if is_frame(X) else data.table.names), classes, flat


def _with_test_rows(train: Dataset, raw: Table, conventions: Mapping[str, str | None]) -> Dataset:
    spec = train.label_columns or None
    table, labels, _ = split_labels(
        raw, spec, train.blank_is_none, train.label_list and train.label_list.for_test_rows()
    )
    found = None if labels is None or train.found_labels is None else stack_labels([train.labels, labels])
    if table.first_index is None:
        table = Schema.of(train.table).conform(table, conventions)
    has_gaps(table)
    blanks = {name: np.full(len(table), "", object) for name in train.table.cells if name not in table.cells}
    both = stack_tables([train.table, replace(table, cells={**table.cells, **blanks})])
    return replace(train, table=both, found_labels=found, test_from=len(train.table))
