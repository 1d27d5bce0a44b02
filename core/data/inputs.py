"""Arrays and data frames from Python callers, as tables and labels. The inputs are never changed."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core.data.cells import has_id_name, is_missing, text_column
from labelweave.core.data.decisions import LabelOptions
from labelweave.core.data.label_numbers import labels_from_numbers
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table, check_names, name_key
from labelweave.core.errors import DataError, listed
from labelweave.core.parts.interpreter import labels_in

_CATEGORY_TYPES = ("category", "Categorical", "Enum")


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "dtypes")


def _column(values: Any) -> Any:
    """A polars series as an array. Values that are not plain numbers stay Python's own, with None for missing."""
    if not hasattr(values, "null_count"):
        return values
    whole_with_gaps = values.dtype.is_integer() and values.null_count() and has_id_name(values.name)
    if values.dtype.is_float() or (values.dtype.is_integer() and not whole_with_gaps):
        return values.to_numpy()
    items = values.to_list()
    return np.array(items) if set(map(type, items)) == {bool} else np.fromiter(items, object, len(items))


def _vectors(values: Any) -> Any:
    """A column of equally long lists of floats as an (n, k) array, which is far smaller than their text."""
    first = next((row for row in values if row is not None and row is not np.nan), None)
    if not (
        isinstance(first, list | np.ndarray) and len(first) > 1 and isinstance(first[0], float | np.floating)
    ):
        return None
    gap = np.full(len(first), np.nan)
    try:
        return np.array([gap if row is None or row is np.nan else row for row in values], float)
    except (ValueError, TypeError):
        return None


def table_from_columns(columns: list[tuple[str, Any]], source: str) -> Table:
    """From typed columns. Whole numbers under an id's name stay text, so that long ones keep every digit."""
    names = [name for name, _ in columns]
    check_names(names, source)
    numbers, cells = {}, {}
    for name, values in columns:
        kind = getattr(getattr(values, "dtype", None), "kind", "O")
        array = np.asarray(values) if kind in "biuf" else None
        if array is not None and array.ndim == 2:
            cells[name] = array
        elif array is None or array.dtype == object or (has_id_name(name) and kind in "iu"):
            vectors = _vectors(values)
            cells[name] = text_column(values) if vectors is None else vectors
        else:
            numbers[name] = array
    rows = len(columns[0][1]) if columns else 0
    block = np.array(list(numbers.values()), float).reshape(len(numbers), rows).T
    return Table(np.ascontiguousarray(block), tuple(numbers), cells, tuple(names), source)


def as_table(X: Any, source: str = "X") -> Table:
    if isinstance(X, Table):
        return X
    if is_frame(X):
        pairs = X.items() if hasattr(X, "items") else ((name, X[name]) for name in X.columns)
        table = table_from_columns([(str(name), _column(values)) for name, values in pairs], source)
        declared = (
            name for name, dtype in zip(X.columns, X.dtypes) if str(dtype).startswith(_CATEGORY_TYPES)
        )
        return replace(table, roles=dict.fromkeys(map(str, declared), "category"))
    if isinstance(X, str | os.PathLike):
        if os.path.isfile(X) or not isinstance(X, str):
            raise DataError(f"{X} is a file. Read it with labelweave.load_data, and pass what that returns")
        X = [X]
    array = X if sparse.issparse(X) else _array(X, source)
    if array.dtype.kind == "c":
        raise DataError(f"{source}: Complex data not supported")
    if array.ndim == 1 and array.dtype.kind in "OU" and any(isinstance(value, str) for value in array):
        return replace(table_from_columns([("text", array)], source), roles={"text": "text"})
    if array.ndim != 2:
        raise DataError(
            f"{source} must have rows and columns, but its shape is {array.shape}. "
            "Reshape your data: one row is X.reshape(1, -1)"
        )
    if sparse.issparse(array):
        matrix = sparse.csr_array(array, dtype=float)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return Table(matrix, source=source)
    try:
        return Table(np.ascontiguousarray(array, dtype=float), source=source)
    except ValueError as error:
        raise DataError(f"{source}: {error}. Pass text or categories in a data frame") from None


def _array(values: Any, source: str) -> Any:
    # NumPy would pad every text to the length of the longest.
    texts = isinstance(values, list | tuple) and any(isinstance(value, str) for value in values)
    try:
        return np.asarray(values, dtype=object if texts else None)
    except ValueError:
        raise DataError(f"{source}: its rows have different lengths") from None


def as_labels(Y: Any, listed_tags: tuple[str, ...] = ()) -> tuple[Labels, tuple[Any, ...] | None, bool]:
    """The labels; the two values of a single label, if they are not 0 and 1; and whether Y was flat."""
    if Y is None:
        raise DataError("fitting requires y to be passed, but the target y is None")
    if isinstance(Y, Labels):
        return Y, None, False
    if is_frame(Y):
        table = as_table(Y, "Y")
        return labels_in(table, LabelOptions(table.names, listed=listed_tags)), None, False
    if sparse.issparse(Y):
        return labels_from_numbers(Y, None, "Y"), None, False
    named_as_tags = name_key(str(getattr(Y, "name", ""))) in ("tags", "labels")
    Y = _column(Y)
    has_texts = (
        bool(listed_tags) and isinstance(Y, Iterable) and any(isinstance(row, str | None) for row in Y)
    )
    if _holds_tags(Y, named_as_tags or has_texts):
        table = table_from_columns([("tags", list(Y))], "Y")
        return labels_in(table, LabelOptions("tags", listed=listed_tags, tags_only=True)), None, False
    array = _array(Y, "Y")
    if array.ndim not in (1, 2) or array.dtype.kind == "c" or 0 in array.shape[1:]:
        raise DataError(f"Y must be real, with shape (rows, labels) or (rows,); its shape is {array.shape}")
    flat, classes = array.ndim == 1, None
    if flat or array.shape[1] == 1:
        array, classes = _two_values(array.ravel(), keep_values=flat)
    if array.dtype.kind not in "biuf":
        try:
            array = array.astype(float)
        except (ValueError, TypeError):
            raise DataError("Unknown label type: Y must hold 0/1, booleans or +1/-1") from None
    return labels_from_numbers(array, None, "Y"), classes, flat


def _holds_tags(Y: Any, named_as_tags: bool) -> bool:
    """Whether each row is a list of tag names, or a text of tags. Two plain words are the values of one label."""
    if not isinstance(Y, list | tuple) and (getattr(Y, "ndim", 0) != 1 or Y.dtype.kind not in "OU"):
        return False
    if named_as_tags:
        return True
    first = next((row for row in Y if isinstance(row, list | tuple | set | np.ndarray) and len(row)), None)
    if first is not None:
        # A column of lists is read as a file's would be. Nested lists of numbers are a matrix.
        return isinstance(next(iter(first)), str | dict) or not isinstance(Y, list | tuple)
    texts = {name_key(row) for row in Y if isinstance(row, str) and not is_missing(row)}
    if any(mark in text for text in texts for mark in ";,|["):
        return True
    return len(texts) > 2 and not {"yes", "no"} <= texts


def _two_values(y: Any, keep_values: bool) -> tuple[Any, tuple[Any, ...] | None]:
    known = (text_column(y) != "") if y.dtype == object else y == y
    try:
        values = tuple(sorted(set(y[known].tolist())))
    except TypeError:
        raise DataError("Unknown label type: Y mixes text and numbers") from None
    if any(isinstance(value, float) and not value.is_integer() for value in values):
        raise DataError(f"Unknown label type: Y is continuous or infinite, with values {listed(values, 4)}")
    if len(values) > 2:
        raise DataError(
            f"Only binary classification is supported. The target Y has {len(values)} values: {listed(values)}"
        )
    binary = set(values) <= {0, 1} or set(values) <= {-1, 1}
    if len(values) < 2 and not binary:
        raise DataError(
            f"Y has only one class, {listed(values)}, so it is not clear whether that is on or off"
        )
    column = np.full((len(y), 1), np.nan)
    column[known, 0] = y[known] == (1 if binary else values[1])
    return column, values if len(values) == 2 and (keep_values or not binary) else None
