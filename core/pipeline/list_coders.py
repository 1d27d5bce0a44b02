"""Columns whose cells are lists: of categories, or of the numbers of a vector."""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core.data.blocks import BlockKind
from labelweave.core.data.words import occurrences
from labelweave.core.numerics.arrays import Floats, Matrix, ratio, unit_rows
from labelweave.core.parts.interfaces import Encoder
from labelweave.core.parts.results import ColumnCoder

_MOST_TABLE_COLUMNS = 200


def _items(cells: Any) -> list[list[str]]:
    """A row without items has the blank category."""
    return [getattr(cell, "value", None) or [""] for cell in cells]


class SummedItems(ColumnCoder):
    """The sum of the columns that a coder of categories gives each item.

    Very many items, such as the actors of films, are like the words of a text, and likewise get unit length.
    """

    coder: ColumnCoder
    as_words: bool

    def encode(self, values: Any) -> Matrix:
        lists = _items(values)
        codes = {item: code for code, item in enumerate(dict.fromkeys(chain.from_iterable(lists)))}
        rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        columns = np.fromiter(map(codes.__getitem__, chain.from_iterable(lists)), np.intp, len(rows))
        of_items = sparse.csr_array(self.coder.encode(np.array(list(codes), object)))
        summed = occurrences(rows, columns, (len(lists), len(codes))) @ of_items
        summed.sort_indices()
        return unit_rows(summed) if self.as_words else summed


def fit_items(encoder: Encoder, cells: Any) -> SummedItems:
    items = np.array(list(chain.from_iterable(_items(cells))), object)
    coder = encoder.fit_column(items)
    return SummedItems(coder, coder.encode(items[:1]).shape[1] > _MOST_TABLE_COLUMNS)


class GivenVectors(ColumnCoder):
    """Vectors about the training mean, all at one scale, so that they keep their geometry. A gap is the mean."""

    mean: Floats
    scale: float

    def views(self) -> tuple[tuple[str, BlockKind, int], ...]:
        return (("mean", "vectors", len(self.mean)),)

    def encode(self, values: Any) -> Matrix:
        return np.nan_to_num((values - self.mean) * self.scale).astype(np.float32)


def fit_vectors(values: Floats) -> GivenVectors:
    given = ~np.isnan(values)
    mean = ratio(np.nansum(values, axis=0), given.sum(axis=0))
    mean_squared_length = np.nansum((values - mean) ** 2) / max(given.any(axis=1).sum(), 1)
    return GivenVectors(mean, float(mean_squared_length or 1.0) ** -0.5)
