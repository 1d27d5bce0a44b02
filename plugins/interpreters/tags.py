"""Columns of tags, read as their training file was."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from labelweave.core import (
    MAX_LABELS,
    DataError,
    LabelReading,
    Labels,
    Nested,
    Table,
    is_missing,
    listed,
    quoted,
    unguarded,
)
from labelweave.core.numerics.arrays import marked_cells
from labelweave.plugins.interpreters.label_columns import numbered_like
from labelweave.plugins.interpreters.lists import declared_items, loose_items
from labelweave.plugins.interpreters.splitting import Splitting, end_keys, key_of

_NO_TAG = frozenset(["none", "(none)", "no tag", "no tags", "no label", "no labels"])
_NOT_YET = frozenset(["tbd", "untagged", "unlabelled", "unlabeled", "--", "(blank)", "(empty)"])
_ZERO_ONE = {"0", "1"}


def is_placeholder(text: str) -> bool:
    return is_missing(text) or key_of(text) in _NO_TAG or key_of(text) in _NOT_YET


def _tidy(items: Iterable[str]) -> list[str]:
    return [" ".join(item.split()) for item in items if item.strip()]


class TagCells(LabelReading):
    """Cells that name their row's tags. Columns numbered like `stem` hold further tags."""

    splitting: Splitting
    stem: str | None = None
    others: tuple[str, ...] = ()  # Columns that are numbered like the stem, and yet hold no tags.
    loose_lists: bool = True  # Whether `#a #b`, `<a><b>` and `[a, b]` are lists.
    mostly_lists: bool = False
    lone_gaps: bool = (
        False  # Whether a lone `NA` is a gap even if it is a tag, as models before format 3 had it.
    )
    placeholders: tuple[str, ...] = ()  # Words for nothing that the training file has.

    def columns_in(self, table: Table) -> list[str]:
        wanted = {*super().columns_in(table), *(numbered_like(table, self.stem) if self.stem else ())}
        wanted -= set(map(table.find, self.others))
        return [name for name in table.names if name in wanted]

    @cached_property
    def _spelt(self) -> dict[str, str]:
        return {key_of(tag): tag for tag in self.splitting.tags}

    def list_items(self, cell: str) -> list[str] | None:
        """The items of a cell that is written as a list."""
        if type(cell) is str and cell[:1].isalnum() and not cell.rstrip().endswith((")", "]", "'")):
            return None
        known, text = self.splitting.known, unguarded(cell.strip())
        if not isinstance(cell, Nested) and key_of(text) in known:
            return None
        if (items := declared_items(cell)) is None and (self.loose_lists or text == "[]"):
            items = loose_items(text)
            if items and not known.isdisjoint(end_keys(text)):
                return None
        return items if items is None else _tidy(items)

    def tags_in(self, cell: str) -> list[str] | None:
        """A cell's tags, or None if it does not say."""
        known, text = self.splitting.known, unguarded(cell.strip())
        if is_placeholder(text) and (key_of(text) not in known or (self.lone_gaps and is_missing(text))):
            return [] if key_of(text) in _NO_TAG else None
        if (items := self.list_items(cell)) is None:
            pieces = _tidy(self.splitting.split(text))
            items = [piece for piece in pieces if key_of(piece) in known or not is_placeholder(piece)]
        # People end a list with a full stop. It is part of a tag only if the tag never appears without it.
        return [item[:-1] if item[-1] in ".。" and key_of(item[:-1]) in known else item for item in items]

    def read(self, table: Table, blank_is_none: bool) -> Labels:
        """Labels sorted by name. A blank cell is an unlabelled row, and `[]` is a row with no tag."""
        columns = self.columns_in(table)
        rows = list(zip(*(table.texts(name).tolist() for name in columns)))
        codes = {cells: code for code, cells in enumerate(dict.fromkeys(rows))}
        row_codes = np.fromiter(map(codes.__getitem__, rows), np.intp, len(rows))
        tags = {
            cell: self._checked_tags(cell, table, columns)
            for cell in {c: 0 for cells in codes for c in cells}
        }
        spelt = {key_of(tag): tag for items in reversed(tags.values()) for tag in items or ()}
        # With no label at all, a row that says it has no tag could not be told from an unlabelled one.
        spelt = spelt or dict(list(self._spelt.items())[:1])
        _check_count(len(spelt), table, columns[0])
        keys = sorted(spelt, key=lambda key: key.zfill(20) if key.isdecimal() else key)
        place = {key: j for j, key in enumerate(keys)}
        carried, labelled = [], np.zeros(len(codes), bool)
        for cells, code in codes.items():
            carried += [(code, place[key_of(tag)]) for cell in cells for tag in tags[cell] or ()]
            is_blank = not "".join(cells).strip()
            labelled[code] = blank_is_none if is_blank else any(tags[cell] is not None for cell in cells)
        pairs = np.array(carried, np.intp).reshape(-1, 2)
        patterns = marked_cells(pairs[:, 0], pairs[:, 1], (len(codes), len(keys)))
        names = tuple(self._spelt.get(key, spelt[key]) for key in keys)
        return Labels.listing(patterns[row_codes], names, labelled[row_codes], from_tags=True)

    def _checked_tags(self, cell: str, table: Table, columns: Sequence[str]) -> list[str] | None:
        try:
            tags = self.tags_in(cell)
        except (ValueError, RecursionError) as error:
            raise DataError(
                f"{place_of(table, columns, cell)}: {quoted(cell)} names no tag: {error}"
            ) from None
        if tags and len(tags) > 2 and _ZERO_ONE.issuperset(tags):
            raise DataError(
                f"{place_of(table, columns, cell)}: {quoted(cell)} gives a 0 or 1 for each label, but the "
                "column's other cells, or the training file's, name their tags or have another length"
            )
        return tags

    def cell(self, tags: Sequence[str]) -> str:
        in_use = self.splitting.in_use
        mark = in_use[0] if in_use else ";"
        joined = (", " if mark == "," else mark).join(tags)
        holds_mark = len(tags) > 1 and any(mark in tag for tag in tags)
        if (
            tags
            and not (self.mostly_lists or holds_mark or joined[0] in "[{")
            and self.tags_in(joined) == list(tags)
        ):
            return joined
        return json.dumps(list(tags), ensure_ascii=False)

    def sentences(self) -> list[str]:
        marks = self.splitting.in_use
        ways = ["read as lists"] * self.mostly_lists + [f"split at {listed(marks)}"] * bool(marks)
        how = " and ".join(ways) or "one to a cell"
        suspects = "" if self.mostly_lists else ",/+&"
        whole = [tag for tag in self.splitting.tags if any(mark in tag for mark in marks or suspects)]
        how += f", keeping {listed(whole, 4)} whole" * bool(whole)
        option = "" if self.mostly_lists and not marks else " (--separator)"
        found = [f"The tags are in {listed(self.columns, 4)}, {how}{option}."]
        for words, meaning in (
            ([word for word in self.placeholders if key_of(word) in _NO_TAG], "means no tag"),
            ([word for word in self.placeholders if key_of(word) not in _NO_TAG], "means unlabelled"),
            ([tag for tag in self.splitting.tags if is_placeholder(tag)], "is a tag"),
        ):
            found += [f"{listed(words, 4)} {meaning} (--label-list)."] * bool(words)
        return found


def place_of(table: Table, columns: Sequence[str], part: str) -> str:
    """Where a cell is, or else the first cell that holds this part of one."""
    cells = [(row, name, cell) for name in columns for row, cell in enumerate(table.texts(name))]
    equal = (each for each in cells if each[2] == part)
    holding = (each for each in cells if key_of(part) in key_of(each[2]))
    row, name, _ = next(equal, None) or next(holding, cells[0])
    return table.place(row, name)


def _check_count(tags: int, table: Table, column: str) -> None:
    if tags > MAX_LABELS:
        raise DataError(
            f"{table.source}: the column {column!r} holds {tags:,} different tags; the limit is {MAX_LABELS:,}"
        )
