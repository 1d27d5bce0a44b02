"""Label columns whose cells say yes or no."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from labelweave.core import (
    Bools,
    DataError,
    Floats,
    LabelOptions,
    LabelReading,
    Labels,
    Table,
    check_label_size,
    is_missing,
    labels_from_numbers,
    listed,
    quoted,
    unguarded,
)
from labelweave.core.numerics.arrays import is_sparse

_TICKS = frozenset("✓✔☑✅√○〇◯⭕")
_YES = _TICKS | {
    "+",
    "yes",
    "y",
    "true",
    "t",
    "on",
    "checked",
    "selected",
    "ja",
    "j",
    "wahr",
    "waar",
    "oui",
    "vrai",
}
_YES |= {"si", "sí", "sì", "verdadero", "vero", "sim", "verdadeiro", "да", "是", "はい"}
_NO = {
    "☐",
    "no",
    "n",
    "false",
    "f",
    "off",
    "unchecked",
    "not selected",
    "nein",
    "nee",
    "nej",
    "falsch",
    "onwaar",
}
_NO |= {"non", "faux", "falso", "não", "нет", "否", "いいえ"}
_CROSSES = frozenset("✗✘✕✖❌")
_EXES = frozenset("x×☒")
"""A cross on a form chooses an option, but beside a tick it refuses one."""
_DASHES = frozenset("-–—−")
_NUMBER = re.compile(r"[-+]?\d{1,9}([.,]\d+)?(e[-+]?\d\d?)?")
_MOST_NEIGHBOURS = 50


def word_of(cell: str) -> str:
    return unguarded(cell.strip()).lower().replace("\ufe0f", "")


def value_of(word: str, meanings: Mapping[str, float]) -> float:
    """NaN for unknown, and infinity for a word that is not a yes or a no."""
    if word in meanings:
        return meanings[word]
    if is_missing(word):
        return np.nan
    if _NUMBER.fullmatch(word):
        return float(word.replace(",", "."))
    return 1.0 if word in _YES or word in _EXES else 0.0 if word in _NO or word in _CROSSES else np.inf


def words_in(table: Table, column: str) -> set[str]:
    values = table.column(column)
    if values.ndim == 1 and values.dtype != object:
        return {f"{value:g}" if value == value else "" for value in np.unique(values).tolist()}
    return set(map(word_of, set(table.texts(column).tolist())))


def is_yes_or_no(words: Collection[str]) -> bool:
    """Whether a column with these words is one of marks."""
    values = {value_of(word, {}) for word in words if not is_missing(word)}
    return bool(values) and values <= {-1.0, 0.0, 1.0}


def yeses_of(table: Table, column: str) -> Bools | None:
    """Where a column of marks says yes. None for any other column."""
    if not is_yes_or_no(words := words_in(table, column)):
        return None
    return np.asarray(_values(table, column, _meanings([words]), False) == 1)


def _values(table: Table, column: str, meanings: Mapping[str, float], blank_is_none: bool) -> Floats:
    cells = table.texts(column).tolist()
    meanings = {**meanings, "": 0.0} if blank_is_none else meanings
    values = {cell: value_of(word_of(cell), meanings) for cell in set(cells)}
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def _meanings(columns: Sequence[set[str]]) -> dict[str, float]:
    """What the marks mean that can mean either, judged by their company."""
    words = set().union(*columns)
    meanings: dict[str, float] = {}
    if any(own & _TICKS and own & _EXES for own in columns):
        meanings |= dict.fromkeys(words & _EXES, 0.0)
    if not any(value_of(word, {}) == 1 for word in words):
        meanings |= dict.fromkeys(words & _CROSSES, 1.0)
    if "+" in words or not any(value_of(word, meanings) <= 0 for word in words):
        meanings |= dict.fromkeys(words & _DASHES, 0.0)
    return meanings


class MarkColumns(LabelReading):
    """A column for each label. `names` are the labels' own, and `meanings` holds the marks that can mean either."""

    names: tuple[str, ...]
    meanings: tuple[tuple[str, float], ...] = ()
    neighbours: tuple[str, ...] = ()  # Columns of marks that adjoin these, and are features.

    @cached_property
    def _name_of(self) -> dict[str, str]:
        return dict(zip(self.columns, self.names))

    def read(self, table: Table, blank_is_none: bool) -> Labels:
        own = {found: self._name_of[name] for name in self.columns if (found := table.find(name)) is not None}
        columns = list(own)
        check_label_size(len(table), len(columns), table.source)
        stored = [name for name in columns if name not in table.cells]
        numbers = dict(zip(stored, table.number_columns(stored).T)) if stored else {}
        if blank_is_none:
            numbers = {name: np.nan_to_num(values, posinf=np.inf) for name, values in numbers.items()}
        meanings = dict(self.meanings)
        numbers |= {
            name: _values(table, name, meanings, blank_is_none) for name in columns if name in table.cells
        }
        Y = np.column_stack([numbers[name] for name in columns])
        if (odd := ~(np.isin(Y, (-1, 0, 1)) | np.isnan(Y))).any():
            row, j = (int(place[0]) for place in np.nonzero(odd))
            values = table.column(columns[j]).tolist()
            as_tags = ", or read its values as tags with --separator none" * (len(columns) == 1)
            raise DataError(
                f"{table.place(row, columns[j])}: a label column holds two values, such as 0/1 or yes/no, but this "
                f"cell is {quoted(values[row])} and the column has {listed(dict.fromkeys(map(str, values)), 5)}. "
                f"Correct it or leave it blank, name other words with --marks YES/NO{as_tags}"
            )
        return labels_from_numbers(Y, list(own.values()), table.source)

    def sentences(self) -> list[str]:
        count = f"{len(self.columns):,} yes/no column{'s' * (len(self.columns) > 1)}"
        meant = [f"{word!r} means {'yes' if value else 'no'}" for word, value in self.meanings]
        where = f", where {' and '.join(meant)} (--marks)" * bool(meant)
        found = [f"The labels are {count}: {listed(self.columns, 4)}{where}."]
        if self.neighbours:
            found.append(
                f"The yes/no columns beside them are features: {listed(self.neighbours)}. "
                "If they are labels, add them to --labels, which takes a range as FIRST:LAST."
            )
        return found


def decide_marks(
    table: Table, names: Mapping[str, str], options: LabelOptions, seek_neighbours: bool
) -> MarkColumns:
    """`names` has the label of each column."""
    words = {name: words_in(table, name) for name in names if name in table.cells}
    meanings = _meanings(list(words.values()))
    if options.marks:
        for value, said in zip((1.0, 0.0), options.marks):
            meanings |= {word_of(word): value for word in said.split(",") if word.strip()}
    elif not options.lenient:
        _refuse_doubtful_exes(table, words, options.blank_is_none)
    neighbours = _neighbours(table, names, options.reserved) if seek_neighbours else ()
    labels = tuple(map(unguarded, names.values()))
    return MarkColumns(tuple(names), labels, tuple(sorted(meanings.items())), neighbours)


def _refuse_doubtful_exes(table: Table, words: Mapping[str, set[str]], blank_is_none: bool) -> None:
    for name, own in words.items():
        exes, yeses = sorted(own & _EXES), sorted(word for word in own - _EXES if value_of(word, {}) == 1)
        has_a_no = any(value_of(word, {}) in (0, -1) for word in own) or ("" in own and blank_is_none)
        # Beside a tick, an x is the no unless something else is.
        # Beside a word for yes, it is another yes only if something else can be the no.
        if exes and yeses and has_a_no == bool(own & _TICKS) and (has_a_no or "" not in own):
            raise DataError(
                f"{table.source}: the label column {name!r} holds both {yeses[0]!r} and {exes[0]!r}, so {exes[0]!r} "
                f"could mean yes or no. Say which with --marks {yeses[0]}/{exes[0]} or --marks {yeses[0]},{exes[0]}/"
            )


def _neighbours(table: Table, columns: Collection[str], reserved: Sequence[str]) -> tuple[str, ...]:
    if is_sparse(table.numbers):
        return ()
    passed = {*columns, *map(table.find, reserved)}
    found: set[str] = set()
    for names in table.names, table.names[::-1]:
        adjoins = False
        for name in names:
            if name in passed:
                adjoins |= name in columns
            elif adjoins := adjoins and len(found) < _MOST_NEIGHBOURS and is_yes_or_no(words_in(table, name)):
                found.add(name)
    return tuple(name for name in table.names if name in found)
