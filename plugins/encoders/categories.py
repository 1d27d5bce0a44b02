"""Categories as indicator columns."""

import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from labelweave.core import ColumnCoder, Encoder, Matrix, Param, is_missing, name_key, unguarded
from labelweave.core.numerics.arrays import one_hot


def _category(text: str) -> str:
    """One spelling for a category, whichever program saved it. A spreadsheet turns 007 into 7."""
    key = "" if is_missing(text) else name_key(unguarded(text))
    if key.endswith((".", "。")) and key[-2:-1].isalpha():
        key = key[:-1]
    whole = re.fullmatch(r"0*(\d+?)(?:[.,]0{1,2})?", key) if len(key) < 30 else None
    return whole[1] if whole else {"yes": "true", "no": "false"}.get(key, key)


class Indicators(ColumnCoder):
    categories: tuple[str, ...]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {unguarded(category): place for place, category in enumerate(self.categories)}

    def encode(self, values: Any) -> Matrix:
        codes = {text: self._places.get(_category(text), -1) for text in set(values)}
        return one_hot(
            np.fromiter(map(codes.__getitem__, values), np.intp, len(values)), len(self.categories)
        )


class OneHot(Encoder):
    """A column for each category, whatever its letter case. Blank is a category; a new one is all zeros."""

    roles = ("category",)
    max_categories: Annotated[int, Param("only the most frequent get a column", ge=1)] = 1000

    def fit_column(self, values: Any) -> ColumnCoder:
        counts: Counter[str] = Counter()
        for text, count in Counter(values).items():
            counts[_category(text)] += count
        frequent = sorted(counts, key=lambda category: (-counts[category], category))[: self.max_categories]
        return Indicators(tuple(sorted(frequent)))
