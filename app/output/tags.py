"""Rows' labels as cells."""

import json
import re
from collections.abc import Iterable, Sequence

from labelweave.core import Bools
from labelweave.core.parts.shortlist import names_by_row


def joined_tags(rows: Iterable[Sequence[str]], names: Sequence[str]) -> list[str]:
    """Each row's labels, joined by semicolons; or as a JSON list, if one of all the `names` holds a separator."""
    as_json = any(re.search(r"[;,|]", name) for name in names)
    return [json.dumps(tags, ensure_ascii=False) if as_json else ";".join(tags) for tags in rows]


def tags_cells(on: Bools, names: Sequence[str]) -> list[str]:
    return joined_tags(names_by_row(on, names), names)
