"""How a data set was read, and what is odd in it."""

from typing import Any

import numpy as np

from labelweave.core import Dataset, Table, is_missing, name_key
from labelweave.core.data.leaks import left_out_remarks
from labelweave.core.numerics.arrays import dense, first_duplicates, is_sparse, join_columns

RARE_POSITIVES = 10
_LISTED_COLUMNS = 5000


def _columns(table: Table) -> dict[str, dict[str, Any]]:
    X = table.numbers
    gaps = (
        np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1])
        if is_sparse(X)
        else np.isnan(X).sum(axis=0)
    )
    found = {
        name: {"role": "number", "missing": int(count)} for name, count in zip(table.number_names or (), gaps)
    }
    for name, values in table.cells.items():
        first_numbers = values.reshape(len(table), -1)[:, 0]
        missing = sum(map(is_missing, values)) if values.dtype == object else np.isnan(first_numbers).sum()
        found[name] = {"role": table.roles[name], "missing": int(missing)}
    return {name: found[name] for name in table.names[:_LISTED_COLUMNS]}


def _comparable(table: Table) -> Any:
    """The features as numbers that are equal where the cells are."""
    X = table.numbers.copy()
    np.nan_to_num(X.data if is_sparse(X) else X, copy=False, nan=np.pi)
    codes = [
        first_duplicates(np.nan_to_num(values, nan=np.pi))
        if values.ndim > 1
        else np.unique(np.array([name_key(str(value)) for value in values], object), return_inverse=True)[1]
        for name, values in table.cells.items()
        if table.roles[name] not in ("id", "ignore")
    ]
    return join_columns([X, np.array(codes, float).reshape(len(codes), len(table)).T])


def describe(data: Dataset) -> dict[str, Any]:
    table, labels = data.table, data.found_labels
    features = _comparable(table)
    positives = {} if labels is None else dict(zip(labels.names, labels.positives().tolist()))
    labelled = 0 if labels is None else len(labels.labelled_rows)
    tagged = 0 if labels is None else int(np.count_nonzero(labels.positives(axis=1)))
    return {
        "rows": len(table),
        "features": data.feature_count,
        "labels": len(positives),
        "label_names": list(positives),
        "positives": positives,
        "unknown_cells": 0 if labels is None else len(labels) * labels.count - int(labels.knowns().sum()),
        "unlabelled_rows": len(table) - labelled,
        "rows_with_no_label_on": labelled - tagged,
        "labels_per_labelled_row": sum(positives.values()) / max(labelled, 1),
        "rare_labels": [name for name, count in positives.items() if count < RARE_POSITIVES],
        "duplicate_rows": int((first_duplicates(features) != np.arange(len(table))).sum()),
        "constant_features": int((dense(features.max(axis=0)) == dense(features.min(axis=0))).sum()),
        "test_rows": 0 if data.test_from is None else len(table) - data.test_from,
        "columns": _columns(table),
        "remarks": left_out_remarks(table),
    }
