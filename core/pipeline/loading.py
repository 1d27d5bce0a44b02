"""From a path, a name or a data frame to a data set."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.decisions import ColumnOptions, LabelOptions, LabelSpec
from labelweave.core.data.inputs import as_labels, as_table, is_frame, table_from_columns
from labelweave.core.data.label_list import LabelList
from labelweave.core.data.label_numbers import refuse_only_yeses
from labelweave.core.data.labels import Labels, are_positions
from labelweave.core.data.leaks import leaving_out, left_out_remarks, without_leaks
from labelweave.core.data.merging import disagreeing_rows, items_of, merged_labels, merged_table
from labelweave.core.data.reading_options import conventions_of, marks_of, separators_of
from labelweave.core.data.schema import Schema, without_tagging_columns
from labelweave.core.data.stacking import stack_labels, stack_tables
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, Remark, listed
from labelweave.core.parts.interpreter import find_labels, find_merge_column, settle, unwrapped
from labelweave.core.pipeline.encoding import has_gaps
from labelweave.core.pipeline.opening import open_data
from labelweave.core.progress import stage


def split_labels(
    table: Table, spec: LabelSpec, blank_is_none: bool, label_list: LabelList | None = None
) -> tuple[Table, Labels | None, list[str]]:
    """The table without its labels, those labels, and the columns that held them."""
    options = LabelOptions(spec, blank_is_none=blank_is_none, listed=label_list.tags if label_list else ())
    return _split(_with_label_reading(table, options), blank_is_none, label_list)


def _plain(table: Table, spec: LabelSpec) -> Table:
    """Out of its tool's wrapping, and without what the `tag` command added, unless `spec` names that."""
    named = spec.split(",") if isinstance(spec, str) else spec if isinstance(spec, Sequence) else ()
    return unwrapped(without_tagging_columns(table, list(map(str, named))))


def _with_label_reading(table: Table, options: LabelOptions) -> Table:
    spec = options.spec
    reading = None if spec is None and table.labels is not None else find_labels(table, options)
    return replace(table, decisions=replace(table.decisions, labels=reading))


def _split(
    table: Table, blank_is_none: bool, label_list: LabelList | None
) -> tuple[Table, Labels | None, list[str]]:
    reading = table.decisions.labels
    columns = reading.columns_in(table) if reading else []
    labels = checked = reading.read(table, blank_is_none) if reading else table.labels
    left_out = {name: reason for name, reason in table.left_out.items() if name not in columns}
    rest = replace(table.without(columns), labels=None, left_out=left_out)
    if label_list is None:
        return rest, labels, columns
    if labels is not None and not labels.from_tags and label_list.hierarchy:
        parents = (label_list.tags[place] for place in np.unique(label_list.hierarchy.parents))
        if strays := [name for name in map(rest.find, parents) if name]:
            raise DataError(
                f"{table.source}: the column {listed(strays)} is a parent in the label list, so it would be both a "
                "label and a feature. Add it to --labels, or remove it"
            )
    if reading and blank_is_none:  # A blank is never a no for a new tag.
        checked = reading.read(table, False)
    return rest, label_list.applied(labels, table, checked), columns


def read_label_list(source: Any, encoding: str = "utf-8") -> LabelList | None:
    """From a file, a data frame, a list of tags, or a mapping from tags to their descriptions."""
    if source is None or isinstance(source, LabelList):
        return source
    if isinstance(source, list | tuple | Mapping):
        descriptions = [("description", list(source.values()))] if isinstance(source, Mapping) else []
        return LabelList.of(table_from_columns([("tag", list(source)), *descriptions], "the label list"))
    if not (tables := [table for _, table in open_data(source, encoding, whole=True)]):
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
    separator: str | Sequence[str] | None = None,
    marks: str | None = None,
    merge_by: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a file, a public data set or a data frame. The options are those of the command line."""
    if blank not in ("unknown", "none"):
        raise DataError(f"blank must be 'unknown' or 'none', not {blank!r}")
    name = str(data) if isinstance(data, str | os.PathLike) else "data"
    of_columns = ColumnOptions(roles or {}, conventions_of(decimal, dates))
    of_labels = LabelOptions(
        labels, separators_of(separator), marks_of(marks), blank == "none", (), tuple(roles or ())
    )
    with stage(f"reading {name}"):
        listed_tags = read_label_list(label_list, encoding)
        opened = list(open_data(data, encoding, sheet, whole=True))
    train_tables = [table for is_test, table in opened if not is_test or test is not None]
    test_tables = [table for is_test, table in opened if is_test]
    if test is not None:
        with stage("reading the test rows"):
            test_tables = [table for _, table in open_data(test, encoding, sheet, whole=True)]
    if not sum(map(len, train_tables)):
        raise DataError(f"{name}: it has no rows of data")
    with stage("understanding the columns"):
        table = _plain(stack_tables(train_tables), labels)
        del opened, train_tables
        table = _with_label_reading(table, replace(of_labels, listed=listed_tags.tags if listed_tags else ()))
        table, found, columns = _split(table, blank == "none", listed_tags)
        dataset = Dataset(table, found, name, tuple(columns), blank == "none", label_list=listed_tags)
        dataset = checked_dataset(_settled(dataset, of_columns, merge_by), of_columns.roles)
    if test_tables:
        dataset = _with_test_rows(dataset, _plain(stack_tables(test_tables), labels), of_columns.conventions)
    dataset = replace(dataset, holds_out=test is not None).with_groups(
        groups or dataset.table.decisions.grouped_by
    )
    return dataset.with_weights(dataset.table.weights)


def _settled(data: Dataset, options: ColumnOptions, merge_by: str | None) -> Dataset:
    """From a data set of raw rows: one row for each item, and a role for each column."""
    raw = data.table
    if merge_by is None and data.found_labels is not None:
        merge_by = raw.decisions.merged_by or find_merge_column(raw, data.labels)
    merge_by = None if merge_by in (None, "none") else raw.require(str(merge_by))
    data = _merged(
        replace(data, table=replace(raw, decisions=replace(raw.decisions, merged_by=merge_by))), merge_by
    )
    table = settle(data.table, options)
    has_gaps(table)
    if data.merged_rows is not None:
        settled = {*table.with_role("id"), *table.with_role("ignore"), *table.left_out}
        features = set(raw.names) - settled - set(map(raw.find, options.roles))
        repeats, items = len(raw) - len(table), data.merged_rows
        varying = [name for name in features if 2 * disagreeing_rows(raw.column(name), items).sum() > repeats]
        table = leaving_out(table, dict.fromkeys(varying, "it differs between the rows that were merged"))
    return replace(data, table=table)


def _merged(data: Dataset, column: str | None) -> Dataset:
    if column is None or data.table.find(column) is None:
        return data
    items = items_of(data.table, column)
    if items.max(initial=-1) + 1 == len(items):
        return data
    labels = None if data.found_labels is None else merged_labels(data.labels, items)
    return replace(data, table=merged_table(data.table, items), found_labels=labels, merged_rows=items)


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
    if isinstance(X, Dataset):
        data = X
    else:
        table = _plain(as_table(X), None) if is_frame(X) else as_table(X)
        data = Dataset(settle(table), None, "Y")
        if is_frame(X):
            data = data.with_groups(data.table.decisions.grouped_by)
    labels, classes, flat = (
        (None, None, False)
        if y is None and listed_tags
        else as_labels(y, listed_tags.tags if listed_tags else ())
    )
    if labels and listed_tags and are_positions(labels.names):
        labels = replace(labels, names=listed_tags.names_for(labels.count) or labels.names)
    data = replace(data, found_labels=labels, label_list=None).with_label_list(listed_tags)
    # Only a data frame's columns are still to be judged. A table's were when it was loaded.
    return checked_dataset(data, () if is_frame(X) else data.table.names), classes, flat


def _with_test_rows(train: Dataset, raw: Table, conventions: Mapping[str, str | None]) -> Dataset:
    """The test rows are read as the training rows were."""
    decisions = train.table.decisions
    if decisions.labels and not decisions.labels.columns_in(raw):
        raw.require(decisions.labels.columns[0])
    raw = replace(raw, decisions=replace(raw.decisions, labels=decisions.labels))
    label_list = train.label_list and train.label_list.for_test_rows()
    table, labels, columns = _split(raw, train.blank_is_none, label_list)
    if labels is not None and not labels.from_tags and len(columns) < len(train.label_columns):
        raw.require(next(name for name in train.label_columns if raw.find(name) is None))
    test = _merged(Dataset(table, labels, raw.source), decisions.merged_by or raw.decisions.merged_by)
    found = (
        None if labels is None or train.found_labels is None else stack_labels([train.labels, test.labels])
    )
    table = test.table
    if table.first_index is None:
        table = Schema.of(train.table).conform(table, conventions)
    has_gaps(table)
    blanks = {name: np.full(len(table), "", object) for name in train.table.cells if name not in table.cells}
    both = stack_tables([train.table, replace(table, cells={**table.cells, **blanks})])
    any_merged = train.merged_rows is not None or test.merged_rows is not None
    merged_rows = np.append(train.file_rows, len(train.table) + test.file_rows) if any_merged else None
    return replace(train, table=both, found_labels=found, test_from=len(train.table), merged_rows=merged_rows)
