"""Categories as indicator columns."""

import re
from collections import Counter
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from labelweave.core import ColumnCoder, Encoder, Matrix, Param, is_missing, name_key, unguarded
from labelweave.core.numerics.arrays import one_hot
from labelweave.plugins.readers.declared import DeclaredValue

_SWITCHES = {"1": "true", "0": "false"}


def _category(text: str) -> str:
    """One spelling for a category, whichever program saved it. A spreadsheet turns 007 into 7."""
    key = "" if is_missing(text) else name_key(unguarded(text))
    if key.endswith((".", "。")) and key[-2:-1].isalpha():
        key = key[:-1]
    whole = re.fullmatch(r"0*(\d+?)(?:[.,]0{1,2})?", key) if len(key) < 30 else None
    return whole[1] if whole else {"yes": "true", "no": "false"}.get(key, key)


class Indicators(ColumnCoder):
    categories: tuple[str, ...]
    exact: tuple[
        str, ...
    ] = ()  # Declared values that look like another, or like a blank. They follow the rest.

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[str, int]]:
        by_category = {unguarded(category): place for place, category in enumerate(self.categories)}
        if by_category.keys() - {""} <= {"true", "false"}:  # Another program may write them as 1 and 0.
            by_category |= {
                digit: by_category[word] for digit, word in _SWITCHES.items() if word in by_category
            }
        return by_category, {text: place for place, text in enumerate(self.exact, len(self.categories))}

    def encode(self, values: Any) -> Matrix:
        by_category, by_text = self._places
        codes = {text: by_text.get(text, by_category.get(_category(text), -1)) for text in set(values)}
        places = np.fromiter(map(codes.__getitem__, values), np.intp, len(values))
        return one_hot(places, len(self.categories) + len(self.exact))


class OneHot(Encoder):
    """A column for each category, whatever its letter case. Blank is a category; a new one is all zeros."""

    roles = ("category",)
    max_categories: Annotated[int | None, Param("if set, only the most frequent get a column", ge=1)] = None

    def fit_column(self, values: Any) -> ColumnCoder:
        uses = Counter(values)
        declared = [text for text in uses if isinstance(text, DeclaredValue)]
        alike = Counter(["", *map(_category, declared)])
        exact = {str(text) for text in declared if alike[_category(text)] > 1}
        counts: Counter[str] = Counter()
        for text in uses.keys() - exact:
            counts[_category(text)] += uses[text]
        frequent = sorted(counts, key=lambda category: (-counts[category], category))[: self.max_categories]
        return Indicators(tuple(sorted(frequent)), tuple(sorted(exact)))
