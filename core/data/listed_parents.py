"""The `parent` column of a label list."""

import json
import re
from collections.abc import Container, Sequence
from contextlib import suppress
from difflib import get_close_matches

from labelweave.core.data.cells import is_missing
from labelweave.core.data.table import name_key
from labelweave.core.errors import DataError, listed

_CHECKED_FOR_SLIPS = 20


def parents_in(cell: str, tag_keys: Container[str]) -> list[str]:
    """One tag, a JSON list, or several between semicolons or bars. Commas part them only if each part is a tag."""
    if name_key(cell) in tag_keys:
        return [cell]
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return [str(name) for name in json.loads(cell) if name not in ("", None)]
    between_commas = [name.strip() for name in cell.split(",")]
    are_tags = all(name_key(name) in tag_keys for name in between_commas)
    names = between_commas if are_tags else [name.strip() for name in re.split("[;|]", cell)]
    return [name for name in names if name_key(name) in tag_keys or not is_missing(name)]


def headings(tags: Sequence[str], cells: Sequence[str], source: str) -> list[str]:
    """The parents that have no row, in a list that gives a row to none. Elsewhere such a parent is a likely slip."""
    tag_keys = set(map(name_key, tags))
    spelt: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        for name in parents_in(cell, tag_keys):
            spelt.setdefault(name_key(name), name)
    unlisted = [name for key, name in spelt.items() if key not in tag_keys]
    tops = {name_key(tag): tag for tag, cell in zip(tags, cells) if not cell}
    for name in unlisted[:_CHECKED_FOR_SLIPS]:
        close = get_close_matches(name_key(name)[:100], list(tops)[:5000], n=1, cutoff=0.8)
        if close or len(unlisted) < len(spelt):
            hint = f"Did you mean {tops[close[0]]!r}? " if close else ""
            raise DataError(
                f"{source}: the parent {listed([name] if close else unlisted)} is not in the column tag. "
                f"{hint}Correct it, or give it a row of its own"
            )
    for name in unlisted[:_CHECKED_FOR_SLIPS]:
        children = {tag for tag, cell in zip(tags, cells) if name in cell}
        others = (other for other in (*unlisted, *tags) if other not in children)
        if fuller := next(
            (other for other in others if _lacks_a_letter(name_key(name), name_key(other))), None
        ):
            raise DataError(
                f"{source}: the parent {name!r} is not in the column tag. Did you mean {fuller!r}? Correct it, or give "
                "every parent a row of its own"
            )
    return unlisted


def _lacks_a_letter(name: str, fuller: str) -> bool:
    if len(name) < 4 or len(fuller) != len(name) + 1:
        return False
    return any(letter.isalpha() and fuller[:n] + fuller[n + 1 :] == name for n, letter in enumerate(fuller))
