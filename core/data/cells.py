"""Cells are text. One that its format gave a type keeps that type, so that it is never guessed at."""

import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHEET_ERRORS = ("#n/a", "#div/0!", "#ref!", "#value!", "#name?", "#num!", "#null!")
_MISSING = frozenset(
    ["", "?", "-", "'-", "–", "—", "na", "n/a", "nan", "nat", "null", "<na>", "\\n", *_SHEET_ERRORS]
)
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(#|unnamed: ?0|编号|序号)$)|[a-z](Id|ID)$")
_GUARD = re.compile(r"(^|[;,\t\r\n])'(?=[ \"]*[=+\-@])")
_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)


class TypedNumber(str):
    """A number that was stored as one. Its point is a decimal point, whatever the rest of the file uses."""

    __slots__ = ()


class Nested(str):
    """A list or an object. `value` is the list or the dict itself."""

    __slots__ = ("value",)
    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> "Nested":
        cell = cls(text)
        cell.value = value
        return cell


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def unguarded(text: str) -> str:
    """Without the apostrophes that keep a spreadsheet from running a cell as a formula."""
    return _GUARD.sub(r"\1", text) if "'" in text else text


def cell_text(value: Any) -> str:
    """A typed cell of a data frame, workbook or JSON file, as it would be typed in a CSV file."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        is_whole = value.is_integer() and abs(float(value)) < 1e16
        return TypedNumber(int(value) if is_whole else value)
    if isinstance(value, _SEQUENCES):
        items = value.tolist() if isinstance(value, np.ndarray) and value.ndim else list(value)
        if isinstance(value, np.ndarray) and items and value.dtype.kind == "f" and np.isnan(value).all():
            return ""
        return Nested.of(json.dumps(list(map(cell_text, items)), ensure_ascii=False), items)
    if isinstance(value, dict):
        return Nested.of(str(value), value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    kind = type(value).__name__
    if value is None or kind in ("NAType", "NaTType"):
        return ""
    return TypedNumber(value) if kind == "Decimal" else str(value)


def text_column(values: Any) -> NDArray[Any]:
    return np.array([value if type(value) is str else cell_text(value) for value in values], dtype=object)
