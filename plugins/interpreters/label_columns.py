"""Which columns hold the labels."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from labelweave.core import DataError, Table, name_key
from labelweave.plugins.interpreters.mulan import mulan_labels

TAGS_NAMES = ("tags", "labels", "tag", "label", "标签")
_NUMBERING = r"(?:_duplicated)?[ ._#-]*[(\[]?\d{1,3}[)\]]?"  # polars writes `Labels_duplicated_0`.
_ORDINAL = r"(?:first|second|third|fourth|fifth|1st|2nd|3rd|\dth)[ _-]"


def named_columns(table: Table, spec: Any) -> list[str]:
    """The columns that `spec` names, as --labels does."""
    if not table.names:
        raise DataError(f"{table.source}: this format marks its own labels, so leave out --labels")
    if not isinstance(spec, str | int | os.PathLike):
        return [table.require(str(name)) for name in spec]
    text = str(spec)
    if re.fullmatch(r"[-+]?\d{1,9}", text):
        count = int(text)
        if not 0 < abs(count) < len(table.names):
            raise DataError(
                f"{table.source}: it has {len(table.names)} columns, so {abs(count)} cannot be labels"
            )
        return list(table.names[:count] if count > 0 else table.names[count:])
    if found := table.find(text):
        return [found]
    if text.lower().endswith(".xml"):
        names = {table.require(name) for name in mulan_labels(Path(text))}
        return [name for name in table.names if name in names]
    items = [text] if options_of(table, text) else filter(None, map(str.strip, text.split(",")))
    return list(dict.fromkeys(name for item in items for name in _matches(table, item)))


def _matches(table: Table, item: str) -> list[str]:
    """One name, a range, a pattern, or the question that several columns answer."""
    if found := table.find(item):
        return [found]
    ends = [(item[: colon.start()], item[colon.end() :]) for colon in re.finditer(":", item)]
    for first, last in ends:
        if table.find(first) and table.find(last):
            start, stop = sorted(table.names.index(table.require(end)) for end in (first, last))
            return list(table.names[start : stop + 1])
    matches = [name for name in table.names if fnmatchcase(name_key(name), name_key(item))]
    if matches := matches or list(options_of(table, item)) or numbered_like(table, item):
        return matches
    return [table.require(end) for end in (ends[0] if ends and any(map(table.find, ends[0])) else [item])]


def numbered_like(table: Table, stem: str) -> list[str]:
    """The columns such as `tag 2`, `tags.1` and `second tag`, for the stem `tag` or `tags`."""
    word = re.escape(name_key(stem).removesuffix("s")) + "s?"
    pattern = re.compile(f"{word}{_NUMBERING}|{_ORDINAL}{word}")
    return [name for name in table.names if pattern.fullmatch(name_key(name))]


def stem_of(name: str) -> str:
    return re.sub(f"(?i){_NUMBERING}$|^{_ORDINAL}", "", name) or name


def options_of(table: Table, question: str) -> dict[str, str]:
    """The columns such as `topics.bug`, `topics/bug` and `topics [bug]`, each with its last part."""
    pattern = re.compile(re.escape(question.strip()) + r"(?:(?:[./]|___)(.+)| ?\[(.+)\])", re.IGNORECASE)
    return {name: match[1] or match[2] for name in table.names if (match := pattern.fullmatch(name))}
