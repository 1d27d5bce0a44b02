"""Giving each column its role, and converting its cells to suit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from labelweave.core import (
    CONVENTIONS,
    ROLES,
    ColumnOptions,
    DataError,
    Floats,
    Interpreter,
    Table,
    has_id_name,
    listed,
    nearest_name,
    quoted,
)
from labelweave.core.numerics.arrays import is_sparse, join_columns
from labelweave.plugins.interpreters.list_columns import as_lists, as_vectors, likeliest_separator
from labelweave.plugins.interpreters.roles import infer_role
from labelweave.plugins.interpreters.spelling import Reading, read_column
from labelweave.plugins.interpreters.units import MIXED, unit_form, without_units

_UNIT_SUFFIX = " (unit)"


class Columns(Interpreter):
    """Gives each column a role from its values, and reads numbers, units, dates, lists and vectors."""

    def settle(self, table: Table, options: ColumnOptions) -> Table:
        """Numbers join `numbers`, dates become days since 1970, and vectors become rows of an array."""
        chosen = dict(table.roles)
        for name, role in options.roles.items():
            if role not in ROLES:
                raise DataError(
                    f"{role!r} is not a role for the column {name!r}. {nearest_name(role, ROLES)}"
                )
            is_derived = name.endswith(_UNIT_SUFFIX) and table.find(name.removesuffix(_UNIT_SUFFIX))
            chosen[(table.find(name) or name) if is_derived else table.require(name)] = role
        put_back = {table.find(name) for name, role in options.roles.items() if role != "ignore"}
        if not put_back.isdisjoint(table.left_out):
            table = replace(
                table, left_out={name: why for name, why in table.left_out.items() if name not in put_back}
            )
        if weighing := [name for name, role in chosen.items() if role == "weight"]:
            if weighing[1:]:
                raise DataError(
                    f"{table.source}: only one column can hold the weights, not {listed(weighing)}"
                )
            table = self.settle(
                table, replace(options, roles={**options.roles, **chosen, weighing[0]: "number"})
            )
            left_out = {**table.left_out, weighing[0]: "it holds the rows' weights"}
            return replace(table.without(weighing), weights=table.column(weighing[0]), left_out=left_out)
        as_words = [name for name, role in chosen.items() if role != "number" and name in table.positions]
        as_words += [name for name in _numbers_like_ids(table) if name not in chosen]
        if not table.cells and not as_words:
            return table
        table = table.with_cells({name: table.texts(name) for name in as_words})
        return _converted(_with_roles(table, chosen, options), options)


def _numbers_like_ids(table: Table) -> list[str]:
    if is_sparse(table.numbers):
        return []
    named = [name for name in table.number_names or () if name == "row" or has_id_name(name)]
    return [name for name in named if not np.nansum(table.column(name) % 1)]


def _with_roles(table: Table, chosen: Mapping[str, str], options: ColumnOptions) -> Table:
    guesses = {name: infer_role(name, cells) for name, cells in table.cells.items() if name not in chosen}
    roles = {**chosen, **{name: guess.role for name, guess in guesses.items()}}
    forms = dict(table.decisions.forms) | {name: guess.form for name, guess in guesses.items() if guess.form}
    for name, cells in table.cells.items():
        if cells.dtype != object and cells.ndim == 1 and roles[name] not in ("date", "ignore"):
            raise DataError(
                f"{table.source}: {name!r} was read as dates. Load it with the role {roles[name]!r}"
            )
        if roles[name] == "number" and name not in guesses and options.forms is None:
            sample = table.texts(name)[:: len(table) // 1000 + 1].tolist()
            forms |= {name: form} if (form := unit_form(sample)) else {}
    forms = forms if options.forms is None else dict(options.forms)
    decisions = table.decisions
    groupings = {name: guess.groups for name, guess in guesses.items() if guess.groups}
    decisions = replace(
        decisions,
        forms=tuple(forms.items()),
        carried=(*decisions.carried, *(name for name, guess in guesses.items() if guess.is_carried)),
        grouped_by=min(groupings, key=groupings.__getitem__, default=decisions.grouped_by),
    )
    return replace(table, roles=roles, decisions=decisions)


def _converted(table: Table, options: ColumnOptions) -> Table:
    roles, forms, derived = dict(table.roles), dict(table.decisions.forms), list(table.decisions.derived)
    cells, as_typed, factors = dict(table.cells), dict(table.as_typed), dict[str, Floats]()
    for name, values in table.cells.items():
        role = roles[name]
        if role == "vector":
            values = values if values.ndim > 1 else table.texts(name)
            cells[name] = as_vectors(table, name, values, int(forms[name]) if name in forms else None)
            forms[name] = str(cells[name].shape[1])
        elif values.ndim > 1:
            cells[name] = np.full(len(table), "", object) if role == "ignore" else table.texts(name)
        if role == "list":
            forms[name] = forms.get(name) or likeliest_separator(cells[name])
            cells[name] = as_lists(table, name, cells[name], forms[name])
        elif role == "number" and name in forms:
            cells[name], factors[name], units = without_units(cells[name], forms[name])
            if forms[name] == MIXED:
                derived.append(unit_name := name + _UNIT_SUFFIX)
                cells[unit_name] = units
                roles.setdefault(unit_name, "category")
        is_converted = role in ("date", "list", "vector") or name in factors
        if is_converted and values.dtype == object and (role != "vector" or values.size < 10**5):
            as_typed.setdefault(name, values)
    decisions = replace(table.decisions, forms=tuple(forms.items()), derived=tuple(dict.fromkeys(derived)))
    table = replace(table.with_cells(cells), roles=roles, as_typed=as_typed, decisions=decisions)
    for role in CONVENTIONS:
        table = _spelt_out(table, role, options)
    return _with_numbers(table, factors)


def _spelt_out(table: Table, role: str, options: ColumnOptions) -> Table:
    """With the values of all columns of numbers, or of dates."""
    cells, spellings = dict(table.cells), dict(table.spellings)
    names = [name for name in cells if table.roles[name] == role and cells[name].dtype == object]
    readings = {name: read_column(cells[name], role) for name in names}
    shown = {reading.evidence for reading in readings.values()} - {None}
    for name, reading in readings.items():
        fixed = options.conventions.get(role) or spellings.get(name)
        side = CONVENTIONS[role].index(fixed) if fixed in CONVENTIONS[role] else reading.evidence
        if side is None and reading.ambiguous.any():
            side = _open_side(table, name, role, reading, shown, options.spellings.get(name))
        _check_cells(table, name, role, reading, side)
        cells[name] = reading.values[side or 0]
        if side is not None:
            spellings[name] = CONVENTIONS[role][side]
    return replace(table, cells=cells, spellings=spellings)


def _with_numbers(table: Table, factors: Mapping[str, Floats]) -> Table:
    cells = dict(table.cells)
    numeric = [name for name in cells if table.roles[name] == "number"]
    if not numeric:
        return table
    columns = [cells.pop(name) * factors[name] if name in factors else cells.pop(name) for name in numeric]
    numbers = join_columns([table.numbers, np.column_stack(columns)])
    # The numbers keep the file's order, in which a caller would pass them as a bare matrix.
    places = {name: place for place, name in enumerate([*(table.number_names or ()), *numeric])}
    ordered = tuple(name for name in table.names if name in places)
    if ordered != tuple(places):
        numbers = numbers[:, [places[name] for name in ordered]]
    return replace(table, numbers=numbers, number_names=ordered, cells=cells, header=table.names)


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
