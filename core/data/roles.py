"""What each column is for, and its cells converted to suit."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelweave.core.data.spelling import CONVENTIONS, SERIAL_DATE, Reading, is_missing, read_column
from labelweave.core.data.table import Table, text_column
from labelweave.core.data.words import UNSPACED
from labelweave.core.errors import DataError, listed, nearest_name, quoted
from labelweave.core.numerics.arrays import is_sparse, join_columns

ROLES = ("number", "category", "date", "text", "id", "weight", "ignore")

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(#|unnamed: ?0|编号|序号)$)|[a-z](Id|ID)$")
_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|num|number|key|ref|index|row|ticket)\.?$|#$")
_VECTOR = re.compile(r'\[[-"\d\s,]*\d\.\d[-+e."\d\s,]*\]$')
_DECIMAL = re.compile(r"-?\d+\.\d+(e-?\d+)?")
_SAMPLE = 1000
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datum|day|opened|created|updated|closed|due|at)$|^date|日期")
_TEXT_NAME = re.compile(r"(?i)text|body|message|description|comments?|notes?")
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def infer_role(name: str, cells: NDArray[Any]) -> str:
    if has_id_name(name):
        return "id"
    spaced = cells[:: len(cells) // _SAMPLE + 1].tolist()
    if "" in spaced:
        filled = cells[cells != ""]
        spaced = filled[:: len(filled) // _SAMPLE + 1].tolist()
    if all(map(_DECIMAL.fullmatch, spaced[:20])) and len(spaced) >= 20 and len(set(spaced[:20])) > 12:
        return "number"
    sample = [text.strip() for text in spaced if not is_missing(text)]
    if not sample:
        return "ignore"
    distinct = set(sample)
    unique = len(distinct) == len(sample) > 2
    if all(text.isdecimal() for text in sample):
        coded = any(len(text) > 15 or (len(text) > 1 and text[0] == "0") for text in distinct)
        head = [int(text) for text in cells[:50] if text.isdecimal() and len(text) < 16]
        counting = len(head) >= 10 and set(np.diff(head)) == {1} and len(head) == len(cells[:50])
        if unique and (coded or counting or _SERIAL_NAME.search(name.strip())):
            return "id"
        if coded:
            return "category"
    # Only its name tells a column of a spreadsheet's day counts from other numbers.
    counts_days = _DATE_NAME.search(name) or not any(map(SERIAL_DATE.fullmatch, sample))
    for role in ("date", "number") if counts_days else ("number",):
        if read_column(np.array(sample[:20], object), role).unreadable.all():
            continue
        unreadable = read_column(np.array(sample, object), role).unreadable.mean()
        # A stray word among numbers is a slip to report, not a reason to treat them all as words.
        if unreadable == 0 or (unreadable <= 0.25 and len(distinct) > min(len(sample) / 2, 12)):
            return role
    words = np.mean([len(_WORD.findall(text[:200])) for text in sample])
    if unique and words == 1 and np.mean([bool(re.search(r"[\d@]", text)) for text in sample]) > 0.9:
        return "id"
    # Values that seldom repeat teach nothing as categories, but their words and pieces may.
    varied = len(distinct) > (len(sample) / 2 if words >= 2 else max(len(sample) / 2, 20))
    wordy = words >= 4 or (words >= 2 and len(distinct) > 100)
    return "text" if varied or wordy or _TEXT_NAME.fullmatch(name.strip()) else "category"


def settle(
    table: Table,
    roles: Mapping[str, str] | None = None,
    conventions: Mapping[str, str | None] | None = None,
    fallback: Mapping[str, str] | None = None,
) -> Table:
    """Give every column a role, and convert it: numbers join `numbers`, and dates become days since 1970.

    `roles` overrides what is declared or inferred. `conventions` fixes the spelling of all numbers or
    dates. `fallback` gives a column's spelling where the table's own cells leave it open.
    """
    chosen = dict(table.roles)
    for name, role in (roles or {}).items():
        if role not in ROLES:
            raise DataError(f"{role!r} is not a role for the column {name!r}. {nearest_name(role, ROLES)}")
        chosen[table.require(name)] = role
    if weighing := [name for name, role in chosen.items() if role == "weight"]:
        if weighing[1:]:
            raise DataError(f"{table.source}: only one column can hold the weights, not {listed(weighing)}")
        table = settle(table, chosen | {weighing[0]: "number"}, conventions, fallback)
        left_out = {**table.left_out, weighing[0]: "it holds the rows' weights"}
        return replace(table.without(weighing), weights=table.column(weighing[0]), left_out=left_out)
    if not is_sparse(table.numbers) and roles is not None:
        for name in filter(has_id_name, table.number_names or ()):
            values = table.column(name)
            if name not in chosen and (values == np.round(values)).all() and len(np.unique(values)) > 2:
                chosen[name] = "id"
    as_words = [name for name, role in chosen.items() if role != "number" and name in table.positions]
    if not table.cells and not as_words:
        return table
    cells = dict(table.cells) | {name: text_column(table.column(name)) for name in as_words}
    for name, values in cells.items():
        if name not in chosen and len(values) and _VECTOR.match(values[0]):
            raise DataError(
                f"{table.place(0, name)}: this is a list of numbers. Give each its own column, "
                "or give this column a role with --role"
            )
        chosen[name] = chosen.get(name) or infer_role(name, values)
        if values.dtype != object and chosen[name] not in ("date", "ignore"):
            raise DataError(
                f"{table.source}: {name!r} was read as dates. Load it with the role {chosen[name]!r}"
            )
    table = replace(table.without(as_words), cells=cells, header=table.names, roles=chosen)
    spellings = dict(table.spellings)
    for role in CONVENTIONS:
        names = [name for name in cells if chosen[name] == role and cells[name].dtype == object]
        readings = {name: read_column(cells[name], role) for name in names}
        shown = {reading.evidence for reading in readings.values()} - {None}
        for name, reading in readings.items():
            fixed = (conventions or {}).get(role) or spellings.get(name)
            side = CONVENTIONS[role].index(fixed) if fixed in CONVENTIONS[role] else reading.evidence
            if side is None and reading.ambiguous.any():
                side = _open_side(table, name, role, reading, shown, (fallback or {}).get(name))
            _check_cells(table, name, role, reading, side)
            cells[name] = reading.values[side or 0]
            if side is not None:
                spellings[name] = CONVENTIONS[role][side]
        table = replace(table, spellings=spellings)
    numeric = [name for name in cells if chosen[name] == "number"]
    if not numeric:
        return table
    numbers = join_columns([table.numbers, np.column_stack([cells.pop(name) for name in numeric])])
    # The numbers keep the file's order, in which a caller would pass them as a bare matrix.
    places = {name: place for place, name in enumerate([*(table.number_names or ()), *numeric])}
    ordered = tuple(name for name in table.names if name in places)
    if ordered != tuple(places):
        numbers = numbers[:, [places[name] for name in ordered]]
    return replace(table, numbers=numbers, number_names=ordered, cells=cells)


def _open_side(
    table: Table, name: str, role: str, reading: Reading, shown: set[int | None], fallback: str | None
) -> int:
    """The convention for a column whose own cells could be read either way."""
    row = int(reading.ambiguous.argmax())
    text = table.cells[name][row]
    if len(shown) == 1:
        return next(iter(shown)) or 0
    if role == "number" and not table.points_may_group and not any("," in cell for cell in table.cells[name]):
        return 0
    if fallback in CONVENTIONS[role]:
        return CONVENTIONS[role].index(fallback)
    if role == "number":
        point, comma = reading.values[:, row]
        choice = f"{point:g} or {comma:g}. Give the decimal mark with --decimal . or --decimal ,"
    else:
        choice = "day first or month first. Say which with --dates dmy or --dates mdy"
    raise DataError(f"{table.place(row, name)}: {quoted(text)} is ambiguous: it could be {choice}")


def _check_cells(table: Table, name: str, role: str, reading: Reading, side: int | None) -> None:
    bad = reading.unreadable if reading.unreadable.any() else ~reading.readable[side or 0] & ~reading.missing
    if not bad.any():
        return
    row = int(bad.argmax())
    where = f"{table.place(row, name)}: {quoted(table.cells[name][row])}"
    if reading.unreadable[row]:
        raise DataError(f"{where} is not a {role}. Correct it, or give the column another role with --role")
    what = "decimal mark" if role == "number" else "date order"
    raise DataError(f"{where} does not fit this column's {what}, which is {CONVENTIONS[role][side or 0]!r}")
