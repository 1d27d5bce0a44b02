"""Ways to deal rows into folds."""

from types import MappingProxyType
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import DataError, Index, Labels, Param, Splitter, Table, name_key, text_column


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
        positive = labels.positive[shuffled]
        left = positive.sum(axis=0)
        wanted, sizes = np.tile(left / folds, (folds, 1)), np.zeros(folds)
        assigned = np.full(len(labels), -1)
        while left.any():
            label = int(np.where(left > 0, left, np.inf).argmin())
            for row in np.flatnonzero(positive[:, label] & (assigned < 0)):
                carried = np.flatnonzero(positive[row])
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
        codes: dict[str | int, int] = {}
        texts = text_column(table.column(table.require(self.column)))
        groups = np.array(
            [codes.setdefault(name_key(text) or row, len(codes)) for row, text in enumerate(texts)]
        )
        if len(codes) < folds:
            raise DataError(
                f"{table.source}: {folds} folds need as many groups, and {self.column!r} has {len(codes)}"
            )
        counts, sizes, assigned = np.bincount(groups), np.zeros(folds), np.empty(len(codes), np.intp)
        for group in np.argsort(-counts * rng.uniform(1, 1.5, len(counts))):
            assigned[group] = sizes.argmin()
            sizes[assigned[group]] += counts[group]
        return np.asarray(assigned[groups])
