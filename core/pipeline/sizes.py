"""Refusing a fit that is too large, before any work is done."""

import os

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.labels import Labels
from labelweave.core.numerics.budget import TooLargeError, require_memory
from labelweave.core.parts.interfaces import Method
from labelweave.core.parts.settings import name_of
from labelweave.core.parts.shortlist import MANY_LABELS, needs_shortlist
from labelweave.core.pipeline.training import FEWEST_ROWS

_ADVICE = "For this many labels, use the recipe auto or label-tree"
_LIMITED_FROM_LABELS, _MODEL_MEGABYTES = 2000, "100"


def require_room(method: Method, data: Dataset) -> None:
    table, count = data.table, data.labels.count
    cells = 0 if method.takes_many_labels and count > MANY_LABELS else len(table) * count
    job = f"fitting {len(table):,} rows with {table.shape[1]:,} columns and {count:,} labels"
    require_memory(32.0 * table.numbers.size, job)
    try:
        require_memory(32.0 * table.numbers.size + 80.0 * cells, job)
    except TooLargeError as error:
        raise TooLargeError(f"{error}. {_ADVICE}" if count > MANY_LABELS else str(error)) from None


def require_modest_model(method: Method, columns: int, labels: Labels) -> None:
    """With thousands of labels, a small file can give a model of gigabytes, and take hours over it."""
    count, setting = int(labels.varied.sum()), os.environ.get("LABELWEAVE_MODEL_MB") or _MODEL_MEGABYTES
    if method.takes_many_labels or count <= _LIMITED_FROM_LABELS:
        return
    if not setting.isdecimal():
        raise TooLargeError(f"LABELWEAVE_MODEL_MB must be a whole number, not {setting!r}")
    megabytes = 8e-6 * method.stored_numbers(len(labels), columns, count)
    if megabytes > int(setting):
        raise TooLargeError(
            f"with {count:,} labels and {columns:,} columns, the method {name_of(method)!r} could make a model of "
            f"about {megabytes:,.0f} MB. {_ADVICE}. To go on anyway, set LABELWEAVE_MODEL_MB above that size"
        )


def names_fit(labels: Labels) -> bool:
    """Whether to match rows with the labels' names. That costs the square of the labels, so thousands must need it."""
    rows = len(labels.labelled_rows)
    is_worth_it = labels.count <= _LIMITED_FROM_LABELS or rows < FEWEST_ROWS or bool(labels.unchecked.any())
    return is_worth_it and not needs_shortlist(rows, labels.count)
