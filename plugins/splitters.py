"""Ways to deal rows into folds."""

from types import MappingProxyType
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    DataError,
    Floats,
    Index,
    Labels,
    Param,
    Splitter,
    Table,
    groups_from_values,
    listed,
)


class Shuffled(Splitter):
    """A random permutation, cut into equal parts."""

    def assign_folds(self, table: Table, labels: Labels, folds: int, rng: Generator) -> Index:
        assigned = np.empty(len(labels), np.intp)
        for fold, rows in enumerate(np.array_split(rng.permutation(len(labels)), folds)):
            assigned[rows] = fold
        return assigned


class Stratified(Splitter):
    """Iterative stratification (Sechidis et al., 2011): each label is spread evenly, the rarest first."""

    def assign_folds(self, table: Table, labels: Labels, folds: int, rng: Generator) -> Index:
        shuffled = rng.permutation(len(labels))
        by_row, left = labels.listed[shuffled].sorted_indices(), labels.positives()
        by_label = by_row.tocsc()
        wanted, sizes = np.tile(left / folds, (folds, 1)), np.zeros(folds)
        assigned = np.full(len(labels), -1)
        while left.any():
            label = int(np.where(left > 0, left, np.inf).argmin())
            rows = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
            for row in rows[assigned[rows] < 0]:
                carried = by_row.indices[by_row.indptr[row] : by_row.indptr[row + 1]]
                # Ties go to the fold that most wants the row's other rare labels, then to the smallest.
                others = (np.minimum(wanted[:, carried], 1) / left[carried]).sum(axis=1)
                assigned[row] = fold = np.lexsort((sizes, -others.round(9), -wanted[:, label]))[0]
                wanted[fold, carried] -= 1
                left[carried] -= 1
                sizes[fold] += 1
        for row in np.flatnonzero(assigned < 0):
            assigned[row] = sizes.argmin()
            sizes[assigned[row]] += 1
        return assigned[np.argsort(shuffled)]


class Grouped(Splitter):
    """Rows that share a value in one column stay in one fold. A blank is a group of its own."""

    example = MappingProxyType({"column": "group"})
    column: Annotated[str, Param("the column that names each row's group")]

    def assign_folds(self, table: Table, labels: Labels, folds: int, rng: Generator) -> Index:
        groups = groups_from_values(table.column(table.require(self.column)))
        counts = np.bincount(groups)
        if len(counts) < folds:
            raise DataError(
                f"{table.source}: {folds} folds need as many groups, and {self.column!r} has {len(counts)}"
            )
        sizes, assigned = np.zeros(folds), np.empty(len(counts), np.intp)
        roughly_largest_first = np.argsort(-counts * rng.uniform(1, 1.5, len(counts)))
        for group in roughly_largest_first:
            assigned[group] = sizes.argmin()
            sizes[assigned[group]] += counts[group]
        return np.asarray(assigned[groups])

    def groups_in(self, table: Table) -> Index | None:
        column = table.find(self.column)
        return None if column is None else groups_from_values(table.column(column))


class ByTime(Splitter):
    """Each fold is a period, tested on a model of the periods before it. The first period is never tested."""

    forward = True
    example = MappingProxyType({"column": "time"})
    column: Annotated[str | None, Param("a column of dates or numbers; null is the only date column")] = None

    def _times(self, table: Table) -> Floats:
        dates = table.with_role("date")
        if self.column is None and len(dates) != 1:
            found = f"the date columns {listed(dates)}" if dates else "no date column"
            raise DataError(f"{table.source}: it has {found}. Name the time with --set splitter.column=NAME")
        name = table.require(self.column or dates[0])
        if (times := table.column(name)).dtype == object:
            raise DataError(
                f"{table.source}: {name!r} holds neither dates nor numbers. Give it the role date"
            )
        return times

    def assign_folds(self, table: Table, labels: Labels, folds: int, rng: Generator) -> Index:
        """Rows of one moment stay together. A row with no time is only ever trained on."""
        times = self._times(table)
        dated = np.sort(times[~np.isnan(times)])
        moments = np.unique(dated)
        if len(moments) <= folds:
            raise DataError(
                f"{table.source}: {folds} folds by time need {folds + 1} different times, and it has {len(moments)}"
            )
        wanted_starts = moments.searchsorted(dated[np.arange(1, folds + 1) * len(dated) // (folds + 1)])
        # Where many rows share a moment, move the starts apart so that no period is empty.
        steps = np.arange(1, folds + 1)
        starts = np.maximum.accumulate(np.clip(wanted_starts - steps, 0, len(moments) - 1 - folds)) + steps
        return np.where(np.isnan(times), -1, moments[starts].searchsorted(times, "right") - 1)
