"""Numbers that carry a unit, and durations.

A column's form is its family of units and the one that all are converted to, such as `mass:kg`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelweave.core import Floats, TypedNumber, unguarded
from labelweave.plugins.interpreters.spelling import is_no_value

MIXED = "mixed:"
"""The form of a column whose units do not convert, as minutes and seasons do not. The unit becomes a category."""


def _sizes(table: str) -> dict[str, float]:
    """From entries such as `h hr 3600`: a unit's names, and then its size."""
    return {name: float(size) for *names, size in map(str.split, table.split(",")) for name in names}


_FAMILIES = {
    "length": _sizes("mm .001, cm .01, m metre meter 1, km 1e3, in inch inche .0254, ft foot feet .3048")
    | _sizes("mi mile 1609.344"),
    "time": _sizes("ms .001, s sec second 1, m min minute 60, h hr hour 3600, d day 86400")
    | _sizes("w wk week 604800, mo month 2629746, y yr year 31556952"),
    "mass": _sizes("mg .001, g gram 1, kg kilo 1e3, t tonne 1e6, oz ounce 28.349523125, lb pound 453.59237"),
    "volume": _sizes("ml .001, cl .01, l litre liter 1"),
    "multiple": _sizes("k 1e3, m mn million 1e6, b bn billion 1e9") | {"": 1.0},
    "data": _sizes("b byte 1, kb 1e3, mb 1e6, gb 1e9, tb 1e12, kib 1024, mib 1048576, gib 1073741824"),
}
_SYMBOLS = {
    "kwh",
    "kw",
    "hz",
    "khz",
    "mhz",
    "ghz",
    "km/h",
    "mph",
    "m2",
    "m²",
    "px",
    "kcal",
    "mah",
    "cc",
    "rpm",
}
_CURRENCIES = {
    "rs",
    "kr",
    "zł",
    "kč",
    "rp",
    "rm",
    "inr",
    "cad",
    "aud",
    "sek",
    "nok",
    "dkk",
    "pln",
    "brl",
    "rub",
}
_AMOUNT = r"[-+−]?[$€£]?\d(?:[\d.,'’]|\s(?=\d))*"
_SUFFIXED = re.compile(rf"({_AMOUNT})(\s*)((?:[^\W\d_]|°)(?:[^\W\d_]|/){{0,11}}[2²]?)?\.?")
_PREFIXED = re.compile(rf"([^\W\d_]{{2,3}})\.?\s*({_AMOUNT})")
_CLOCK = re.compile(r"(-?)(?:(\d{1,6}) days?,? \+?)?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_TERM = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)[\s,]*")
_ISO_DURATION = re.compile(r"p(\d+d)?t(\d[\d.hms]*)")
_FEWEST_MEASURES = 9


def _singular(unit: str) -> str:
    unit = unit.lower()
    return unit[:-1] if len(unit) > 2 and unit[-1] == "s" and "/" not in unit else unit


def _amount_and_unit(text: str) -> tuple[str, str, bool] | None:
    """With whether a space parts them. A bare number has the unit ''."""
    if match := _SUFFIXED.fullmatch(text):
        return match[1], _singular(match[3] or ""), bool(match[2])
    if (match := _PREFIXED.fullmatch(text)) and match[1].lower() in _CURRENCIES:
        return match[2], match[1].lower(), True
    return None


def _seconds(text: str, short_clock: str) -> float | None:
    """Of `1:30:00`, `1h 30m` or `PT1H30M`. `short_clock` is the unit that `1:30` starts with."""
    times, text = _FAMILIES["time"], text.lower()
    if clock := _CLOCK.fullmatch(text):
        first, second, third = (float(part or 0) for part in clock.groups()[2:])
        seconds = (first + second / 60) * (3600 if clock[5] else times[short_clock]) + third
        sign = -1 if clock[1] else 1  # Python gives the sign to the days alone.
        return sign * 86400 * int(clock[2]) + seconds if clock[2] else sign * seconds
    iso = _ISO_DURATION.fullmatch(text)
    text = (iso[1] or "") + iso[2] if iso else text
    terms = _TERM.findall(text)
    if (iso or terms[1:]) and not _TERM.sub("", text) and all(_singular(unit) in times for _, unit in terms):
        return sum(float(amount) * times[_singular(unit)] for amount, unit in terms)
    return None


def _tidied(cell: str) -> str:
    return unguarded(cell).strip() if len(cell) < 60 else "\0"


def unit_form(sample: Sequence[str]) -> str | None:
    """The form of a column with these filled cells, if nearly all of them are numbers with a unit."""
    texts = [_tidied(cell) for cell in sample if not is_no_value(cell)]
    clocks = [text for text in texts if _seconds(text, "h") is not None]
    found = [parts for text in texts if (parts := _amount_and_unit(text))]
    units = Counter(unit for _, unit, _ in found if unit)
    strays = len(texts) - len(clocks) - len(found)
    if (
        strays > len(texts) // 20
        or (strays and len(set(texts)) <= 12)
        or 2 * (units.total() + len(clocks)) < len(texts)
    ):
        return None
    if clocks:
        is_short = [clock for text in clocks if (clock := _CLOCK.fullmatch(text)) and not clock[5]]
        of_a_day = len(is_short) == len(clocks) and all(int(clock[3]) <= 24 for clock in is_short)
        return ("clock:h" if of_a_day else "clock:min") if _FAMILIES["time"].keys() >= set(units) else None
    if not units:
        return None
    is_spaced = all(spaced for _, unit, spaced in found if unit)
    # 4G, 3D and 12A are names, of which a column has few.
    if not is_spaced and all(len(unit) == 1 for unit in units) and len(set(texts)) < _FEWEST_MEASURES:
        return None
    usual = units.most_common(1)[0][0]
    for family, sizes in _FAMILIES.items():
        if sizes.keys() >= set(units):
            has_bare = any(not unit and amount.strip("0.,") for amount, unit, _ in found)
            if family == "multiple":
                return "multiple:"
            return MIXED if has_bare and len({sizes[unit] for unit in units}) > 1 else f"{family}:{usual}"
    is_known = [
        any(unit in names for names in (_SYMBOLS, _CURRENCIES, *_FAMILIES.values())) for unit in units
    ]
    if len(units) > 3 or not (is_spaced or (all(is_known) and min(map(len, units)) > 1) or usual[0] == "°"):
        return None
    return f"other:{usual}" if len(units) == 1 else MIXED


def without_units(cells: NDArray[Any], form: str) -> tuple[NDArray[Any], Floats, NDArray[Any]]:
    """Each cell's number as text, the factor that converts it, and its unit. An odd cell stays as it is."""
    family, _, usual = form.partition(":")
    sizes = _FAMILIES.get("time" if family == "clock" else family, {usual: 1.0})
    usual_size = 1.0 if family == "clock" else sizes[usual]

    def parts(cell: str) -> tuple[str, float, str]:
        text = _tidied(cell)
        if (
            family in ("clock", "time")
            and (seconds := _seconds(text, usual if family == "clock" else "min")) is not None
        ):
            return TypedNumber(seconds), 1 / usual_size, ""
        amount, unit, _ = _amount_and_unit(text) or (cell, "", False)
        if form == MIXED and unit:
            return amount, 1.0, unit
        return (amount, sizes[unit] / usual_size, unit) if unit and unit in sizes else (cell, 1.0, "")

    found = {cell: parts(cell) for cell in set(cells.tolist())}
    rows = [(cell, 1.0, "") if type(cell) is TypedNumber else found[cell] for cell in cells.tolist()]
    amounts, factors, units = np.array(rows, object).reshape(len(cells), 3).T
    return amounts, factors.astype(float), units
