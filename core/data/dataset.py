"""A table with its labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from labelweave.core.data.groups import groups_from_values
from labelweave.core.data.label_list import LabelList
from labelweave.core.data.labels import Labels, Wording, are_positions
from labelweave.core.data.near_copies import near_copy_groups
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Floats, Index


@dataclass(frozen=True, eq=False)
class Dataset:
    """A settled table and its labels. Rows from `test_from` on are the data's own test rows.

    With `holds_out`, the caller passed them as `test=`, and nothing is ever trained on them.
    """

    table: Table
    found_labels: Labels | None
    name: str
    label_columns: tuple[str, ...] = ()
    blank_is_none: bool = False
    test_from: int | None = None
    holds_out: bool = False
    label_list: LabelList | None = None
    merged_rows: Index | None = None  # Where rows were merged, the row that each row of the file went into.

    def __post_init__(self) -> None:
        if self.found_labels is not None and len(self.table) != len(self.found_labels):
            raise DataError(f"X has {len(self.table):,} rows, but Y has {len(self.found_labels):,}")

    @property
    def labels(self) -> Labels:
        if self.found_labels is None:
            raise DataError(
                f"{self.name}: say which columns are labels, with --labels. "
                f"The columns are {listed(self.table.names, 12)}"
            )
        return self.found_labels

    @property
    def X(self) -> Any:
        """A NumPy or SciPy matrix if every column is a number, and otherwise the table."""
        return self.table if self.table.cells else self.table.numbers

    @property
    def Y(self) -> Any:
        """(n, q) of 0 and 1; floats with NaN for unknown, if any cell is unknown."""
        labels = self.labels
        return (
            labels.positive.astype(int)
            if labels.known.all()
            else np.where(labels.known, labels.positive, np.nan)
        )

    @property
    def label_names(self) -> list[str]:
        return list(self.labels.names)

    @property
    def feature_count(self) -> int:
        return self.table.shape[1] - len(self.table.with_role("id") + self.table.with_role("ignore"))

    @property
    def file_rows(self) -> Index:
        """For each row of the file, and then of its test file, the number of the row here that it went into."""
        return np.arange(len(self.table)) if self.merged_rows is None else self.merged_rows

    def take(self, rows: Index) -> "Dataset":
        labels = None if self.found_labels is None else self.found_labels.take(rows)
        return replace(
            self,
            table=self.table[rows],
            found_labels=labels,
            test_from=None,
            holds_out=False,
            merged_rows=None,
        )

    @cached_property
    def train(self) -> "Dataset":
        """The rows that may be trained on: all but those that were passed as `test=`."""
        if not self.holds_out:
            return self
        part = self.take(np.arange(self.test_from or 0))
        if part.found_labels is None or not part.labels.from_tags or self.label_list:
            return part
        own_tags = part.labels.select(np.flatnonzero(part.labels.positives()))
        return replace(part, found_labels=replace(own_tags, caller_names=()))

    @property
    def test(self) -> "Dataset":
        if self.test_from is None:
            raise DataError(f"{self.name}: it has no test rows of its own. Name a test file, or use folds")
        return self.take(np.arange(self.test_from, len(self.table)))

    @cached_property
    def near_copies(self) -> Index | None:
        """A group for each family of nearly equal texts, and one for each other row. None if there are none."""
        return near_copy_groups(self.table)

    def with_label_list(self, label_list: LabelList | None) -> "Dataset":
        if label_list is None:
            return self
        labels = label_list.applied(self.found_labels, self.table, self.found_labels)
        return replace(self, found_labels=labels, label_list=label_list)

    @property
    def wordings(self) -> tuple[Wording, ...]:
        """What each label is called and means. Without a label list, only those that some row has count."""
        labels = self.labels
        if self.label_list:
            return tuple(map(Wording, labels.names, self.label_list.descriptions))
        if are_positions(labels.names):
            return ()
        return tuple(Wording(name, "") for name, given in zip(labels.names, labels.frequencies) if given)

    def with_groups(self, groups: Any) -> "Dataset":
        """`groups` is a column's name, or a value for each row. None changes nothing."""
        if groups is None:
            return self
        table = self.table
        values = table.column(table.require(groups)) if isinstance(groups, str) else groups
        codes = groups_from_values(self._one_for_each_row(np.asarray(values, object), "groups"))
        if len(codes) > 1 and not codes.any():
            raise DataError(f"{table.source}: all rows are in one group, so none could be held out")
        decisions = replace(
            table.decisions, grouped_by=table.find(groups) if isinstance(groups, str) else None
        )
        return replace(self, table=replace(table, groups=codes, decisions=decisions))

    def with_weights(self, weights: Any) -> "Dataset":
        """`weights` has a number of at least 0 for each labelled row. None changes nothing."""
        if weights is None:
            return self
        try:
            numbers = np.array(weights, float)
        except (TypeError, ValueError):
            raise DataError("the weights must be numbers") from None
        numbers = self._one_for_each_row(numbers, "weights")
        labelled = np.zeros(len(numbers), bool) if self.found_labels is None else self.labels.is_labelled
        numbers[np.isnan(numbers) & ~labelled] = 1.0
        if (wrong := ~(np.isfinite(numbers) & (numbers >= 0))).any():
            row = int(wrong.argmax())
            found = "missing" if np.isnan(numbers[row]) else f"{numbers[row]:g}"
            raise DataError(
                f"{self.table.place(row)}: its weight is {found}. A weight is a number, at least 0"
            )
        if labelled.any() and not numbers[labelled].any():
            raise DataError(f"{self.table.source}: the weight of every labelled row is zero")
        kept: Floats | None = None if (numbers == 1).all() else numbers
        return replace(self, table=replace(self.table, weights=kept))

    def _one_for_each_row(self, values: Any, what: str) -> Any:
        if values.shape != (len(self.table),):
            raise DataError(f"X has {len(self.table):,} rows, but the {what} have the shape {values.shape}")
        return values
