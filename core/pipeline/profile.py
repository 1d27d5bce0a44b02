"""What the labelled rows' columns usually hold, so that a model can tell when new rows are unlike them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from labelweave.core.data.cells import is_missing
from labelweave.core.data.table import Table
from labelweave.core.data.words import occurrences, tokenise
from labelweave.core.numerics.arrays import Bools, Floats, Index, is_sparse, ratio
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import ColumnCoder
from labelweave.core.pipeline.encoding import Encoding
from labelweave.core.pipeline.record import Hashes, text_hashes

_SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 200_000
_SAMPLE_CHARACTERS = 300
_MOST_NUMBERS = 2000
_FEWEST_WORDS = 3
_TAIL = 0.05


class Oddity(NamedTuple):
    """The `rows` in which a column is "blank", "unseen", "foreign", "shifted" or "extreme".

    `usual` is the share of new rows that would be so if nothing had changed.
    """

    column: str
    kind: str
    rows: Bools
    usual: float


def _share(count: Any, total: int) -> Any:
    return (count + 0.5) / (total + 1)


def _blanks(cells: Any) -> Bools:
    if cells.dtype != object:
        return np.asarray(np.isnan(cells).all(axis=tuple(range(1, cells.ndim))))
    blank = {text: is_missing(text) for text in set(cells)}
    return np.fromiter(map(blank.__getitem__, cells), bool, len(cells))


def _openings(texts: Any) -> list[str]:
    return [text[:_SAMPLE_CHARACTERS] for text in texts]


class Words(Fitted):
    """The hashes of a text column's words. A text is foreign if under `least_share` of its words are among them."""

    hashes: Hashes
    least_share: float
    usual: float

    @classmethod
    def of(cls, texts: Any) -> "Words":
        distinct, words, rows = tokenise(_openings(texts))
        rows_with_word = np.bincount(occurrences(rows, words, (len(texts), len(distinct))).indices)
        shares = cls._known_shares(rows_with_word[words] > 1, rows, len(texts))
        typical = float(np.median(shares[shares >= 0])) if (shares >= 0).any() else 0.0
        # Where most words are new anyway, as in a column of names, new words show nothing.
        least = 0.4 * typical if typical >= 0.4 else 0.0
        usual = _share(np.count_nonzero((shares >= 0) & (shares < least)), len(texts))
        return cls(np.unique(text_hashes(distinct)), least, usual)

    @staticmethod
    def _known_shares(known: Bools, rows: Index, count: int) -> Floats:
        """For each row, or -1 if it is too short to tell."""
        lengths = np.bincount(rows, minlength=count)
        return np.where(lengths >= _FEWEST_WORDS, ratio(np.bincount(rows, known, count), lengths), -1.0)

    def foreign(self, texts: Any) -> Bools:
        distinct, words, rows = tokenise(_openings(texts))
        shares = self._known_shares(np.isin(text_hashes(distinct), self.hashes)[words], rows, len(texts))
        return (shares >= 0) & (shares < self.least_share)


class Categories(Fitted):
    """Which of a coder's columns some labelled row uses."""

    used: Bools
    usual: float

    @classmethod
    def of(cls, coder: ColumnCoder, cells: Any) -> "Categories":
        uses = Counter(cells.tolist())
        marks = coder.encode(np.array(list(uses), object)) != 0
        counts = np.array(list(uses.values()), float)
        rows_with_mark = counts @ marks
        alone = (marks @ (rows_with_mark > 1).astype(float)) == 0
        return cls(rows_with_mark > 0, _share(counts[alone].sum(), len(cells)))

    def unseen(self, coder: ColumnCoder, cells: Any) -> Bools:
        distinct = list(dict.fromkeys(cells.tolist()))
        marks = coder.encode(np.array(distinct, object)) != 0
        is_new = dict(zip(distinct, marks @ self.used.astype(float) == 0))
        return np.fromiter(map(is_new.__getitem__, cells), bool, len(cells))


class Numbers(Fitted):
    """`limits` (4, columns) has each column's least value, the ends of its middle nine tenths, and its greatest."""

    limits: Floats
    usual_shifted: Floats
    usual_blank: Floats
    rows: int

    @classmethod
    def of(cls, X: Floats) -> "Numbers":
        ordered, filled = np.sort(X, axis=0), np.count_nonzero(X == X, axis=0)
        places = np.outer([0, _TAIL, 1 - _TAIL, 1], np.maximum(filled - 1, 0)).round().astype(np.intp)
        limits = np.take_along_axis(ordered, places, axis=0)
        outside = np.count_nonzero((limits[1] > X) | (limits[2] < X), axis=0)
        return cls(limits, _share(outside + 2, len(X) + 2), _share(len(X) - filled, len(X)), len(X))

    def oddities(self, X: Floats, names: tuple[str, ...] | None) -> Iterator[Oddity]:
        least, low, high, greatest = self.limits
        reach = 2 * (greatest - least)
        extreme = ((least - reach > X) | (greatest + reach < X)) & (reach > 0)
        kinds = {
            "blank": (np.isnan(X), self.usual_blank),
            "extreme": (extreme, np.full(len(reach), _share(0, self.rows))),
            "shifted": ((low > X) | (high < X), self.usual_shifted),
        }
        for kind, (odd, usual) in kinds.items():
            for j in np.flatnonzero(odd.any(axis=0)).tolist():
                yield Oddity(names[j] if names else f"feature {j + 1}", kind, odd[:, j], float(usual[j]))


class Profile(Fitted):
    """`categories` has one entry for each of the encoding's coders, which is None for those of other roles."""

    numbers: Numbers | None
    usual_blank: tuple[tuple[str, float], ...]
    categories: tuple[Categories | None, ...]
    words: tuple[tuple[str, Words], ...]

    @classmethod
    def of(cls, table: Table, labelled: Index, encoding: Encoding) -> "Profile":
        width, roles = table.numbers.shape[1], encoding.schema.feature_roles
        count = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // (width + 1), 200))
        sample = table[np.random.default_rng(0).permutation(labelled)[:count]]
        has_numbers = 0 < width <= _MOST_NUMBERS and not is_sparse(table.numbers)
        others = [name for name in roles if name in table.cells]
        return cls(
            Numbers.of(sample.numbers) if has_numbers else None,
            tuple((name, float(_share(_blanks(sample.cells[name]).sum(), len(sample)))) for name in others),
            tuple(
                Categories.of(coder, table.cells[name][labelled])
                if table.cells[name].dtype == object
                else None
                for name, coder in encoding.coders
            ),
            tuple((name, Words.of(sample.cells[name])) for name in others if roles[name] == "text"),
        )

    def oddities(self, table: Table, encoding: Encoding) -> Iterator[Oddity]:
        """Of a table that conforms to the schema."""
        if self.numbers and not is_sparse(table.numbers):
            yield from self.numbers.oddities(table.numbers, encoding.schema.number_names)
        blanks = {name: _blanks(table.cells[name]) for name, _ in self.usual_blank}
        for name, usual in self.usual_blank:
            yield Oddity(name, "blank", blanks[name], usual)
        for (name, coder), seen in zip(encoding.coders, self.categories):
            if seen:
                yield Oddity(
                    name, "unseen", seen.unseen(coder, table.cells[name]) & ~blanks[name], seen.usual
                )
        for name, words in self.words:
            yield Oddity(name, "foreign", words.foreign(table.cells[name]), words.usual)
