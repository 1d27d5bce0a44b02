"""Deciding, from a training file, how its tags are written."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from labelweave.core import DataError, LabelOptions, Nested, Table, quoted, unguarded
from labelweave.plugins.interpreters.lists import declared_items, loose_items
from labelweave.plugins.interpreters.separators import COMMAS, STRONG, WEAK, Decider, Doubt
from labelweave.plugins.interpreters.splitting import Splitting, end_keys, key_of
from labelweave.plugins.interpreters.tags import TagCells, is_placeholder, place_of

_ABBREVIATIONS = frozenset(["na", "tbd"])
"""Words for nothing that are also names, such as North America's. Beside another tag, they are a tag."""
_SEPARATOR_NAMES = {" ": "space", "\t": "tab", "\n": "newline"}


def decide_tags(table: Table, columns: Sequence[str], options: LabelOptions) -> TagCells:
    cells = Counter(cell for name in columns for cell in table.texts(name).tolist())
    reading, doubts, odd_cells = _decided(cells, options)
    # A label list settles both: a tag that it lacks is an error later on.
    if not (options.lenient or options.listed):
        for doubt in doubts:
            raise DataError(f"{place_of(table, columns, doubt.piece)}: {_question(doubt, reading.splitting)}")
        for word, cell in odd_cells.items():
            raise DataError(
                f"{place_of(table, columns, cell)}: {quoted(word)} stands beside another tag, but it usually "
                "means that there is none. Remove it, or say which tags exist with --label-list"
            )
    return replace(reading, columns=tuple(columns))


def likely_tags(cells: Sequence[str], known: Sequence[str]) -> dict[str, list[str]]:
    """The tags that these cells would hold, if they were a tags column."""
    reading, tags = _decided(Counter(cells), LabelOptions(listed=tuple(known)))[0], {}
    for cell in cells:
        with suppress(ValueError, RecursionError):
            tags[cell] = reading.tags_in(cell) or []
    return tags


def _question(doubt: Doubt, splitting: Splitting) -> str:
    def option(marks: Sequence[str]) -> str:
        return " ".join(f"--separator {_SEPARATOR_NAMES.get(mark) or repr(mark)}" for mark in marks)

    others = [mark for mark in splitting.in_use if mark != doubt.mark]
    return (
        f"{quoted(doubt.piece)} could be one tag or several. To split at every {doubt.mark!r}, add "
        f"{option([*others, doubt.mark])}. If it never separates tags, add {option(others) or '--separator none'}. "
        "If it does both, name the tags with --label-list"
    )


def _lists_and_typed(cells: Mapping[str, int], loose: bool) -> tuple[dict[str, list[str]], Counter[str]]:
    """The items of the cells that are lists, and the rows of each other cell."""
    lists, loose_lists, typed = {}, {}, Counter[str]()
    for cell, count in cells.items():
        text = unguarded(cell.strip())
        with suppress(ValueError, RecursionError):  # Reading the cell names the place.
            if is_placeholder(text) and not isinstance(cell, Nested):
                continue
            if (items := declared_items(cell)) is not None:
                lists[cell] = items
            elif loose and (items := loose_items(text)) is not None:
                loose_lists[cell] = items
            else:
                typed[text] += count

    def pieces(text: str) -> set[str]:
        return set(map(key_of, re.split(r"[;,|]", text)))

    # `#urgent` is a list of one, unless it is also a tag in a cell that is no list.
    plain_pieces = set().union(*map(pieces, typed)) if loose_lists else set()
    # Nor is it where such cells are few and none lists several, unless it is a known tag in other dress.
    are_usual = len(loose_lists) > len(typed) or any(
        len(list(filter(None, items))) > 1 for items in loose_lists.values()
    )
    for cell, items in loose_lists.items():
        is_list = are_usual or plain_pieces.issuperset(map(key_of, filter(None, items)))
        if is_list and plain_pieces.isdisjoint(end_keys(cell)):
            lists[cell] = items
        else:
            typed[unguarded(cell.strip())] += cells[cell]
    return lists, typed


def _decided(cells: Mapping[str, int], options: LabelOptions) -> tuple[TagCells, list[Doubt], dict[str, str]]:
    """The reading, with its doubts about marks, and the cells in which a word for nothing stands beside a tag."""
    loose = options.separators is None
    lists, typed = _lists_and_typed(cells, loose)
    sure = (
        *options.listed,
        *(" ".join(item.split()) for items in lists.values() for item in items if item.strip()),
    )
    doubts: list[Doubt] = []
    if options.separators is not None:
        splitting = Splitting(options.separators, tags=sure, in_use=options.separators)
    else:
        decider = Decider(typed, sure)
        splitting, doubts = decider.splitting((*sure, *decider.pieces)), decider.doubts
        if options.listed:  # Any mark may join listed tags.
            splitting = replace(splitting, between_known=(*STRONG, *COMMAS, *WEAK), tags=sure)

    uses: Counter[str] = Counter()
    odd_cells: dict[str, str] = {}
    for cell, items in lists.items():
        uses.update({" ".join(item.split()): cells[cell] for item in items if item.strip()})
    for text, count in typed.items():
        pieces = [" ".join(piece.split()) for piece in splitting.split(text)]
        for piece in pieces:
            if not is_placeholder(piece) or (
                key_of(piece) in _ABBREVIATIONS and pieces[1:] and not options.listed
            ):
                uses[piece] += count
            elif not all(map(is_placeholder, pieces)):
                odd_cells.setdefault(piece, text)
    spelt = {key_of(tag): tag for tag in reversed([*options.listed, *(tag for tag, _ in uses.most_common())])}
    tags = [tag for key, tag in spelt.items() if not (key[-1:] in (".", "。") and key[:-1] in spelt)]
    unsaid = {key_of(cell): cell.strip() for cell in cells if is_placeholder(cell) and cell.strip()}
    reading = TagCells(
        (),
        replace(splitting, tags=tuple(sorted(tags))),
        loose_lists=loose,
        lone_gaps=options.lenient,
        mostly_lists=sum(cells[cell] for cell, items in lists.items() if items) > typed.total(),
        placeholders=tuple(word for key, word in unsaid.items() if key not in spelt),
    )
    return reading, doubts, {word: cell for word, cell in odd_cells.items() if key_of(word) not in spelt}
