"""Which columns hold the labels, and in which of three ways: as tags, as marks, or by position."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core import DataError, Interpreter, LabelOptions, LabelReading, Table, is_missing, name_key
from labelweave.plugins.interpreters.label_columns import (
    TAGS_NAMES,
    named_columns,
    numbered_like,
    options_of,
    stem_of,
)
from labelweave.plugins.interpreters.marks import decide_marks, is_yes_or_no, value_of, word_of, words_in
from labelweave.plugins.interpreters.positions import decide_positions
from labelweave.plugins.interpreters.tag_deciding import decide_tags
from labelweave.plugins.interpreters.tags import is_placeholder

_ANSWER_NAMES = (*TAGS_NAMES, "cats")
"""Names for an object that has a key for each label. The last is spaCy's."""
_MOST_COLUMNS, _FEWEST_CONTINUED = 200, 5
_INNER_NAME = re.compile(r"(?i)\.(tags|labels)$|(^|\.)(tags|labels)\.(nodes|edges)$")


class LabelColumns(Interpreter):
    """Reads labels from cells of tags, from a yes/no column for each label, or from lists of 0 and 1."""

    def find_labels(self, table: Table, options: LabelOptions) -> LabelReading | None:
        spec = table.label_spec if options.spec is None else options.spec
        if spec is None:
            spec = _usual_name(
                table.without([found for name in options.reserved if (found := table.find(name))])
            )
        if not (columns := [] if spec is None else named_columns(table, spec)):
            return None
        if len(columns) == 1:
            may_be_positions = options.separators is None and not options.marks and columns[0] in table.cells
            if may_be_positions and (positions := decide_positions(table, columns[0], options)):
                return positions
            if _is_tags_column(table, columns[0], options):
                return _tags(table, spec, columns, options)
        elif choices := _option_names(table, columns, options):
            return decide_tags(table, columns, replace(options, listed=options.listed or choices))
        elif _are_tag_columns(table, columns, options):
            return _tags(table, spec, columns, options)
        answers = options_of(table, spec) if isinstance(spec, str) else {}
        names = answers if list(answers) == columns else dict(zip(columns, columns))
        is_declared = (options.spec is None and table.label_spec is not None) or str(spec).lower().endswith(
            ".xml"
        )
        return decide_marks(table, names, options, seek_neighbours=not is_declared)


def _tags(table: Table, spec: Any, columns: list[str], options: LabelOptions) -> LabelReading:
    if not options.lenient:
        _refuse_continued_rows(table, columns)
    # A form's column for each option, beside the one that lists them, says which tags exist.
    twins = options_of(table, columns[0]) if not options.listed else {}
    if len(twins) > 1 and all(is_yes_or_no(words_in(table, name)) for name in twins):
        options = replace(options, listed=tuple(twins.values()))
    # `tag 2` and `Labels.1` go with their first column, unless the caller listed the columns one by one.
    if not isinstance(spec, str) or {_singular(stem_of(name)) for name in columns} != {_singular(spec)}:
        return decide_tags(table, columns, options)
    reserved = set(map(table.find, options.reserved))
    numbered = [name for name in numbered_like(table, spec) if name not in columns]
    others = [name for name in numbered if name in reserved or not _could_hold_tags(table, name, columns[0])]
    gathered = {*columns, *numbered} - set(others)
    reading = decide_tags(table, [name for name in table.names if name in gathered], options)
    return replace(reading, stem=name_key(spec), others=tuple(others))


def _singular(name: str) -> str:
    return name_key(name).removesuffix("s")


def _refuse_continued_rows(table: Table, columns: Sequence[str]) -> None:
    """A report often gives an item once, and each further tag in a row of its own with nothing else."""
    others = [name for name in table.names if name not in columns]
    if not others or len(others) > _MOST_COLUMNS or len(columns) > 1:
        return
    rows = np.flatnonzero(table.texts(columns[0]) != "")
    for name in others:
        rows = rows[table.texts(name)[rows] == ""]
        if len(rows) < max(_FEWEST_CONTINUED, len(table) / 10):
            return
    raise DataError(
        f"{table.place(int(rows[0]))}: this row and {len(rows) - 1:,} more have a tag and nothing else. If they belong "
        "to the row above, fill its cells down into them, or join the tags with semicolons. Otherwise remove them"
    )


def _usual_name(table: Table) -> str | None:
    """The name of the labels, for a caller who gave none."""
    if not table.names:
        return None
    for name in TAGS_NAMES:
        if found := table.find(name):
            return found
    for name in _ANSWER_NAMES if table.cells else ():
        answers = options_of(table, name)
        if len(answers) > 1 and all(is_yes_or_no(words_in(table, column)) for column in answers):
            return name
        if (numbered := numbered_like(table, name)) and _are_tag_columns(table, numbered, LabelOptions()):
            return name
    # An inner object's key, as in `fields.labels` and `labels.nodes`.
    inner = [name for name in table.cells if _INNER_NAME.search(name)]
    return inner[0] if len(inner) == 1 else None


def _could_hold_tags(table: Table, column: str, first: str) -> bool:
    """Numbers and marks are further tags only beside tags that are numbers."""

    def is_numeric(name: str) -> bool:
        values = [value_of(word, {}) for word in words_in(table, name) if not is_missing(word)]
        return bool(values) and bool(np.isfinite(values).all())

    is_repeat = column.rpartition(".")[2].isdecimal()
    return is_repeat or not is_numeric(column) or is_numeric(first)


def _is_tags_column(table: Table, column: str, options: LabelOptions) -> bool:
    """A lone column is tags if it holds words or lists. Plain numbers are a score or a class, unless named as tags."""
    if options.marks or options.tags_only or options.separators is not None:
        return not options.marks
    words: Counter[str] = Counter()
    for cell, count in Counter(table.texts(column).tolist()).items():
        if not is_missing(cell):
            words[word_of(cell)] += count
    values = {word: value_of(word, {}) for word in words}
    others = [word for word, value in values.items() if np.isinf(value)]
    has_both = 1 in values.values() and not {0, -1}.isdisjoint(values.values())
    named_as_tags = name_key(column) in TAGS_NAMES
    if others:  # A few other words among yeses and noes are slips, which reading the marks will name.
        mostly_marks = 2 * sum(words[word] for word in words if values[word] in (-1, 0, 1)) >= words.total()
        is_numbered = any(np.isfinite(value) and abs(value) > 1 for value in values.values())
        is_listed = any(mark in word for word in others for mark in ";,|[")
        slips = len(others) <= 3 and not (is_numbered or is_listed or options.lenient)
        return not (slips and (has_both or (mostly_marks and not named_as_tags)))
    are_decimals = all(re.fullmatch(r"-?[01],0+", word) for word in words)
    if not words or (any("," in word for word in words) and not are_decimals):
        return True
    if set(values.values()) <= {-1, 0, 1}:  # Tags may be called x and y.
        return named_as_tags and not has_both and len(words) > 1 and all(map(str.isalpha, words))
    return name_key(column) in TAGS_NAMES[:2]


def _option_names(table: Table, columns: Sequence[str], options: LabelOptions) -> tuple[str, ...]:
    """A form's options, if each has a column that holds its name or a blank."""
    if options.marks or not table.cells.keys() >= set(columns):
        return ()
    names: list[str] = []
    for column in columns:
        if len(cells := {" ".join(cell.split()) for cell in set(table.texts(column).tolist())} - {""}) > 1:
            return ()
        names += cells
    words = [name for name in names if np.isinf(value_of(word_of(name), {}))]
    return tuple(names) if 2 * len(words) > len(names) == len(set(map(name_key, names))) else ()


def _are_tag_columns(table: Table, columns: Sequence[str], options: LabelOptions) -> bool:
    """Whether several columns each name tags, as `first,second` do."""
    if options.marks:
        return False
    is_repeated = len({name_key(stem_of(name)) for name in columns}) == 1
    for name in columns:
        words = {word for word in words_in(table, name) if not is_missing(word)}
        finite = [word for word in words if np.isfinite(value_of(word, {}))]
        if is_yes_or_no(words) or (2 * len(finite) > len(words) and not is_repeated):
            return False
    # No row has one tag twice. Where rows do repeat a word, it is an answer such as `agree`.
    rows = zip(*(table.texts(name)[:1000].tolist() for name in columns))
    filled = [[word_of(cell) for cell in cells if not is_placeholder(cell)] for cells in rows]
    repeats = [len(set(words)) < len(words) for words in filled if len(words) > 1]
    return options.separators is not None or (any(filled) and 4 * sum(repeats) <= len(repeats))
