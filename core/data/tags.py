"""One column of tags, in the ways that people and programs write lists."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from labelweave.core.data.labels import Labels
from labelweave.core.data.spelling import is_missing
from labelweave.core.data.table import MAX_LABELS, Table, name_key, text_column
from labelweave.core.errors import DataError
from labelweave.core.numerics.budget import require_memory

_BRACKETED = re.compile(r"(?:c|list|set|array)?[\[({]+(.*?)[\])}]+|character\(0\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_QUOTED_LIST = re.compile(rf"(?:u?(?:{_QUOTED})[\s,;]*+)++")
_STRONG = re.compile(r"[;|；、\n\r\t]")
_COMMA = re.compile(r"[,，]")
_HASHTAGS = re.compile(r"#[^\s#,;]+(?:[\s,;]*#[^\s#,;]+)*")
_ANGLED = re.compile(r"(?:<[^<>]++>)++")


def _listed_tags(text: str) -> list[str] | None:
    """The items of a list written by a program, whose items may themselves hold separators."""
    if text.startswith('["'):
        with suppress(ValueError, RecursionError):
            if all(isinstance(item, str) for item in json.loads(text)):
                return list(json.loads(text))
    if _HASHTAGS.fullmatch(text):
        return [tag.strip(" ,;") for tag in text.split("#")]
    if _ANGLED.fullmatch(text):
        return text[1:-1].split("><")
    bracketed = len(text) < 100_000 and _BRACKETED.fullmatch(text)
    inner = (bracketed[1] or "").strip() if bracketed else text
    if _QUOTED_LIST.fullmatch(inner):
        return [re.sub(r"\\(.)", r"\1", item[1:-1]) for item in re.findall(_QUOTED, inner)]
    if not bracketed or re.search(r"[\])}][\s;,|]*[\[({]", inner):
        return None
    items = re.split(r"[\s,;]+" if re.fullmatch(r"[\d\s,;]*", inner) else r"[,;|]", inner)
    return [item.strip().strip("'\"") for item in items]


def _at_weak_separator(cells: list[str]) -> dict[str, list[str]]:
    """Where nothing else separates tags, a mark that may be part of one does, if it mostly joins known tags."""
    alone = set(map(name_key, cells))
    for mark in "/+& ":
        marked = {text: text.split(mark) for text in cells if mark in text}
        known = {text: items for text, items in marked.items() if alone.issuperset(map(name_key, items))}
        if len(known) >= 3 and 2 * len(known) > len(marked):
            return known if mark == " " else marked
    return {}


def split_tags(texts: list[str]) -> dict[str, list[str]]:
    """The tags in each of a column's distinct cells."""
    lists = {text: _listed_tags(text) for text in texts}
    typed = {text: _STRONG.split(text) for text, items in lists.items() if items is None}
    alone = {name_key(piece) for pieces in typed.values() for piece in pieces}
    # Beside a stronger separator, a comma may be part of a tag: it splits only where it joins known tags.
    commas_only = all(len(pieces) == 1 for pieces in typed.values())

    def at_commas(piece: str) -> list[str]:
        items = _COMMA.split(piece)
        return items if commas_only or any(name_key(item) in alone for item in items) else [piece]

    split = {text: [item for piece in pieces for item in at_commas(piece)] for text, pieces in typed.items()}
    if all(len(items) == 1 for items in split.values()):
        split |= _at_weak_separator(list(split))
    return {
        text: [" ".join(item.split()) for item in split.get(text, items or []) if item.strip()]
        for text, items in lists.items()
    }


def _without_full_stops(tags: dict[str, list[str]]) -> dict[str, list[str]]:
    """People end a list with a full stop. It is part of a tag only if the tag never appears without it."""
    seen = {name_key(item) for items in tags.values() for item in items}
    return {
        text: [item[:-1] if item[-1] in ".。" and name_key(item[:-1]) in seen else item for item in items]
        for text, items in tags.items()
    }


def read_tags(table: Table, column: str, blank_is_none: bool, listed: Sequence[str] = ()) -> Labels:
    """Labels sorted by name. A blank cell is an unlabelled row, and `[]` is a row with no tag.

    A `listed` tag is never split, whatever marks it holds.
    """
    texts = [text.strip() for text in text_column(table.column(column))]
    counts = Counter(texts)
    tags = _without_full_stops(split_tags([text for text in counts if not is_missing(text)]))
    whole = set(map(name_key, listed))
    for text in counts if whole else ():
        pieces = [text] if name_key(text) in whole else [piece.strip() for piece in _STRONG.split(text)]
        if whole.issuperset(map(name_key, pieces)):
            tags[text] = pieces
    uses: Counter[str] = Counter()
    for text, items in tags.items():
        uses.update(dict.fromkeys(items, counts[text]))
    spelt: dict[str, str] = {}
    for tag, _ in uses.most_common():
        spelt.setdefault(name_key(tag), tag)
    if len(spelt) > MAX_LABELS:
        raise DataError(
            f"{table.source}: the column {column!r} holds {len(spelt):,} different tags; the limit is {MAX_LABELS:,}"
        )
    require_memory(4.0 * len(texts) * len(spelt), f"{table.source}: holding {len(spelt):,} tags for each row")
    keys = sorted(spelt, key=lambda key: key.zfill(20) if key.isdecimal() else key)
    place = {key: j for j, key in enumerate(keys)}
    code = {text: number for number, text in enumerate(counts)}
    patterns = np.zeros((len(code), len(keys)), bool)
    for text, items in tags.items():
        patterns[code[text], [place[name_key(item)] for item in items]] = True
    labelled = np.array([text in tags or (blank_is_none and not text) for text in code], bool)
    rows = np.array([code[text] for text in texts], np.intp)
    known = np.repeat(labelled[rows, None], len(keys), axis=1)
    return Labels(patterns[rows], known, tuple(spelt[key] for key in keys), from_tags=True)
