"""Numbers and dates as people write them.

Each cell is read under both conventions: decimal point and comma, or day first and month first.
A cell that only one convention can read settles its column.
"""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelweave.core import Bools, Floats, TypedNumber, is_missing, unguarded

Pair = tuple[float, float]
_NEITHER = (np.nan, np.nan)


def is_no_value(text: str) -> bool:
    """Among numbers and dates, Python's None is a gap too."""
    return is_missing(text) or text.strip().lower() == "none"


@dataclass(frozen=True)
class Reading:
    """`values` (2, n) is NaN where that convention cannot read the cell."""

    values: Floats
    missing: Bools

    @cached_property
    def readable(self) -> Bools:
        return np.asarray(~np.isnan(self.values))

    @property
    def unreadable(self) -> Bools:
        return np.asarray(~self.readable.any(axis=0) & ~self.missing)

    @property
    def ambiguous(self) -> Bools:
        return np.asarray(self.readable.all(axis=0) & (self.values[0] != self.values[1]))

    @property
    def evidence(self) -> int | None:
        """The convention that more cells demand, if any do."""
        counts = (self.readable & ~self.readable[::-1]).sum(axis=1)
        return int(counts.argmax()) if counts.any() else None


def read_column(cells: NDArray[Any], role: str) -> Reading:
    if role != "number":
        return _read_texts(cells, role)
    reading = _plain_numbers(cells) or _read_texts(cells, role)
    if TypedNumber not in set(map(type, cells.tolist())):
        return reading
    typed = np.array([type(cell) is TypedNumber for cell in cells.tolist()])
    values = reading.values.copy()
    values[:, typed] = (
        values[0, typed] if reading.readable[0, typed].all() else list(map(float, cells[typed]))
    )
    return Reading(values, reading.missing)


def _read_texts(cells: NDArray[Any], role: str) -> Reading:
    parse: Callable[[str], Pair] = _number if role == "number" else _date
    texts = cells.tolist()
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    tidied = (unicodedata.normalize("NFKC", unguarded(text)).strip() for text in codes)
    pairs = np.array([parse(text) if len(text) < 80 else _NEITHER for text in tidied]).reshape(-1, 2)
    missing = np.array(list(map(is_no_value, codes)), bool)
    index = np.fromiter(map(codes.__getitem__, texts), np.intp, len(texts))
    return Reading(pairs[index].T, missing[index])


_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")


def _plain_numbers(cells: NDArray[Any]) -> Reading | None:
    """The quick way, for a column of ordinary numbers."""
    texts = cells.tolist()
    joined = "".join(texts)
    pointed = "." in joined
    if "_" in joined or (pointed and all(_GROUPED.fullmatch(text) for text in texts if "." in text)):
        return None
    try:
        values = np.fromiter(
            map(float, [text or "nan" for text in texts] if "" in texts else texts), float, len(texts)
        )
    except ValueError:
        return None
    with_comma = np.full_like(values, np.nan) if pointed else values
    return Reading(np.array([values, with_comma]), np.isnan(values))


_UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₩￥]|USD|EUR|GBP|CHF|CNY|JPY|元)"
_DECORATED = re.compile(
    rf"([-+(]?)\s*{_UNIT}?\s*([-+]?)([\d.,'’\s]+?)([eE][-+]?\d+)?\s*(?:{_UNIT}|(%))?\s*([-)]?)"
)
_DIGITS = [
    re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|[1-9]\d?(?:{lakh}\d\d)+{lakh}\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, group, lakh in [(".", ",", ","), (",", ".", "'")]
]


def _number(text: str) -> Pair:
    if text.lower().lstrip("+-") in ("inf", "infinity"):
        return np.inf, np.inf
    if not (match := _DECORATED.fullmatch(text.replace("−", "-").removeprefix("'"))):
        return _NEITHER
    opening, sign, digits, exponent, percent, closing = match.groups()
    if (opening == "(") != (closing == ")"):
        return _NEITHER
    factor = (-1 if "-" in (opening, sign, closing) or opening == "(" else 1) / (100 if percent else 1)

    def under(pattern: re.Pattern[str]) -> float:
        parts = pattern.fullmatch(digits)
        if not parts or not (parts[1] or parts[2]):
            return np.nan
        return factor * float(f"0{re.sub(r'[^0-9]', '', parts[1])}.{parts[2] or 0}{exponent or ''}")

    return under(_DIGITS[0]), under(_DIGITS[1])


_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_TIME = re.compile(
    r"(?:t|_|,?\s+(?:at\s+)?)(\d\d?)(?::|(?<=_\d\d)-)(\d\d)(?:(?::|(?<=-\d\d)-)(\d\d)(?:[.,]\d+)?)?\s*([ap]m)?"
    r"\s*(?:z|utc|[a-z]{2,3}t)?\s*(?:[-+]\d\d?(?::?\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_FIELD = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DAY = re.compile(rf"{_FIELD}([-/.,\s年]+){_FIELD}[-/.,\s月]+(\d{{1,4}})[日.]?")
SERIAL_DATE = re.compile(r"[2-6]\d{4}([.,]\d+)?")
"""A date that lost its format in a spreadsheet, which counts days from 30 December 1899."""
UNIX_TIME = re.compile(r"1\d{9}((?:\d{3}){1,3}|\.\d+)?")
"""Seconds, or thousandths to billionths of one, since 1970, from 2001 to 2033."""
_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
_SERIAL_EPOCH = 25569
_EPOCH = date(1970, 1, 1).toordinal()


def _date(text: str) -> Pair:
    """Days since 1970 on the writer's own clock: a time zone is ignored."""
    text, fraction = _WEEKDAY.sub("", text.lower()), 0.0
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
        text, fraction = text[: time.start()], (hour + int(time[2]) / 60 + int(time[3] or 0) / 3600) / 24

    def days(year: str, month: str, day: str) -> float:
        with suppress(ValueError):
            if len(year) in (2, 4):
                # Two-digit years follow POSIX: 69 to 99 are in the 1900s.
                full = int(year) + (0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000)
                return date(full, _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH + fraction
        return np.nan

    if SERIAL_DATE.fullmatch(text):
        both = float(text.replace(",", ".")) - _SERIAL_EPOCH
    elif unix := UNIX_TIME.fullmatch(text):
        both = float(f"{text[:10]}.{(unix[1] or '0').lstrip('.')}") / 86400
    elif month := _MONTH.fullmatch(text):
        both = days(month[1], month[2], "1")
    elif re.fullmatch(r"(19|20)\d{6}", text):
        both = days(text[:4], text[4:6], text[6:])
    elif not (match := _DAY.fullmatch(text)):
        both = np.nan
    else:
        first, separator, second, third = match.groups()
        if first.isalpha():
            both = days(third, first, second)
        elif len(first) == 4:
            both = days(first, second, third)
        elif second.isalpha():
            both = days(third, second, first)
        else:
            day_first, month_first = days(third, second, first), days(third, first, second)
            # Dotted dates are written day first, unless that is impossible.
            return day_first, np.nan if separator.strip() == "." and day_first == day_first else month_first
    return both, both
