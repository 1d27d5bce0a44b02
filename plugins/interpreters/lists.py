"""Cells that a program wrote as a list."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from labelweave.core import Nested, TypedNumber, cell_text, is_missing, name_key, unguarded

_LONGEST = 100_000
_BRACKETED = re.compile(r"(?:c|list|set|array|tensor)?[\[({]+(.*?)[\])}]+|character\(0\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_QUOTED_LIST = re.compile(rf"(?:u?(?:{_QUOTED})[\s,;]*+)++")
_NUMPY_TYPES = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)|,\s*dtype=[^()]*(?=\)$)")
# NumPy wraps an inner list in array(), and puts no commas between the outer one's items.
_NUMPY_SPELLING = re.compile(rf"""({_QUOTED}|[)}}])(\s+(?=['"{{a]))?|\barray(?=\()|,\s*dtype=[^()]*""")
_HASHTAGS = re.compile(r"#[^\s#,;]+(?:[\s,;]*#[^\s#,;]+)*")
_ANGLED = re.compile(r"(?:<[^<>]++>)++")
_SQUARED = re.compile(r"\[[^][]++\](?:\s*\[[^][]++\])++")
_SPAN = re.compile(r'\["\d+", "\d+", "[^\W\d][^"]*"\]')
_NAME_KEYS = ("name", "label", "tag", "title", "text", "value", "display_name")
_decode = json.JSONDecoder(parse_float=TypedNumber, parse_int=TypedNumber, parse_constant=TypedNumber).decode


def declared_value(text: str) -> Any:
    """The list or dict of a typed cell, of JSON, or of Python's spelling of objects. Otherwise None."""
    if isinstance(text, Nested):
        return text.value
    text = text.strip()
    if text[:1] not in ("[", "{"):
        return None
    with suppress(ValueError, RecursionError):
        return _decode(unguarded(text))
    return python_value(text) if re.search(r"\{\s*u?'[^']*':", text) else None


def python_value(text: str) -> Any:
    """The list or dict that Python or NumPy printed, as in a CSV file from a data frame. Otherwise None."""
    if text[:1] not in ("[", "{") or len(text) >= _LONGEST:
        return None
    plain = _NUMPY_SPELLING.sub(lambda match: match[1] + "," * bool(match[2]) if match[1] else "", text)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # On a backslash that escapes nothing.
        return ast.literal_eval(plain)
    return None


def declared_items(text: str) -> list[str] | None:
    """The items of a list whose writer marked where each begins and ends. It raises ValueError for unnamed ones."""
    if (value := declared_value(text)) is not None:
        return item_names(value)
    text = text.strip()
    if text.startswith("__label__"):
        return text.split("__label__")[1:]
    if "'" not in text and '"' not in text:
        return None
    if re.match(r"""\[\s*\{?\s*['"]""", text) and "]" not in text:
        raise ValueError("the list is cut off")
    inner = _inside_brackets(text)
    if not _QUOTED_LIST.fullmatch(inner := text if inner is None else inner):
        return None
    return [re.sub(r"\\(.)", r"\1", item[1:-1]) for item in re.findall(_QUOTED, inner)]


def item_names(value: Any) -> list[str]:
    """What a list's items are called. An object is one named item, holds a list of them, or says which are on."""
    if not isinstance(value, dict):
        cell = cell_text(value)
        if isinstance(cell, Nested) and _SPAN.fullmatch(cell):
            raise ValueError("it marks a span of the text, and not the whole row")
        return (
            [name for item in cell.value for name in item_names(item)] if isinstance(cell, Nested) else [cell]
        )
    fields = {name_key(str(key)): cell_text(item) for key, item in value.items()}
    switches = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
    if switches.keys() >= set(fields.values()) and "id" not in fields:
        return [str(key) for key, item in value.items() if switches[cell_text(item)]]
    if any(re.fullmatch(r"0(\.[0-4]\d*)?|.*e-\d+", fields.get(key, "")) for key in ("score", "confidence")):
        raise ValueError("it holds a model's scores. Keep only the tags that apply")
    named = [fields[key] for key in _NAME_KEYS if key in fields][:1]
    lists = [cell for cell in fields.values() if isinstance(cell, Nested)]
    words = [cell for cell in fields.values() if re.search(r"[^\W\d]", cell)]
    found: list[str] = [*(named or lists or words)]
    if len(found) != 1:
        raise ValueError("it holds an object, and none of its keys is name, label, tag, title, text or value")
    return item_names(found[0].value) if isinstance(found[0], Nested) else found


def _inside_brackets(text: str) -> str | None:
    if len(text) >= _LONGEST or not text.endswith(("]", ")", "}")):
        return None
    bracketed = _BRACKETED.fullmatch(_NUMPY_TYPES.sub(lambda match: match[1] or "", text))
    return (bracketed[1] or "").strip() if bracketed else None


def loose_items(text: str) -> list[str] | None:
    """The items of `#a #b`, `<a><b>` or `[a, b]`. Such a cell might also be one tag."""
    if _HASHTAGS.fullmatch(text):
        return [tag.strip(" ,;") for tag in text.split("#")]
    if _ANGLED.fullmatch(text):
        return text[1:-1].split("><")
    if _SQUARED.fullmatch(text):
        return re.findall(r"[^][]+", text)
    inner = _inside_brackets(text)
    if inner is None or re.search(r"[\])}][\s;,|]*[\[({]", inner):
        return None
    if re.fullmatch(r"[-+.e\d\s,;]*|(\s*(True|False)\b,?)+", inner):
        return re.findall(r"[^\s,;]+", inner)
    items = [item for item in re.findall(rf"\s*(?:{_QUOTED})\s*|[^,;|]+", inner) if item.strip() != "None"]
    return [item.strip().strip("'\"") for item in items if not is_missing(item) or item.strip() == "NA"]


def number_items(text: str) -> list[float] | None:
    """The numbers of a list that holds nothing else, with NaN for a null."""
    value = declared_value(text)
    if value is None and (inner := _inside_brackets(unguarded(text.strip()))) is not None:
        value = re.findall(r"[^\s,;]+", inner)
    if not isinstance(value, list):
        return None
    if len(value) == 1 and isinstance(value[0], list):  # A batch of one, as models give.
        value = value[0]
    with suppress(ValueError, TypeError, OverflowError):
        return list(map(float, value))
    words = {"true": 1.0, "false": 0.0, "": float("nan"), "none": float("nan")}
    with suppress(ValueError):
        return [
            words[word] if word in words else float(word)
            for word in (cell_text(item).lower() for item in value)
        ]
    return None
