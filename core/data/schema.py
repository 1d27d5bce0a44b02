"""The columns that a model was fitted on, and how other tables are matched to them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core.data.decisions import ColumnOptions, Decisions
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, listed
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.interpreter import settle, unwrapped

TAGGING_COLUMNS = ("lw_tags", "lw_status", "lw_confidence", "lw_note")


def without_tagging_columns(table: Table, named: Collection[str] = ()) -> Table:
    """Without what the `tag` command wrote, unless the caller `named` it."""
    own = [name for name in table.names if name[:3].lower() == "lw_" and name.lower() in TAGGING_COLUMNS]
    if not own:
        return table
    kept = set(map(table.find, named))
    return table.without([name for name in own if name not in kept])


class Schema(Fitted):
    """The columns that a model needs. `number_names` is None where they go by position."""

    width: int
    number_names: tuple[str, ...] | None
    first_index: int | None
    other_roles: tuple[tuple[str, str], ...]
    spellings: tuple[tuple[str, str], ...]
    order: tuple[str, ...] = ()  # The names as the file had them, unless all are numbers.
    decisions: Decisions | None = None  # Models of formats 1 and 2 have none.

    @classmethod
    def of(cls, table: Table) -> "Schema":
        roles = tuple((name, table.roles[name]) for name in table.names if name in table.cells)
        width, spellings = table.numbers.shape[1], tuple(table.spellings.items())
        order = table.names if roles else ()
        return cls(width, table.number_names, table.first_index, roles, spellings, order, table.decisions)

    @property
    def decided(self) -> Decisions:
        return self.decisions or Decisions()

    @property
    def id_names(self) -> list[str]:
        """The columns that go to the output: the ids, and then the features that are named like one."""
        return [name for name, role in self.other_roles if role == "id"] + list(self.decided.carried)

    @property
    def feature_roles(self) -> dict[str, str]:
        others = {name: role for name, role in self.other_roles if role not in ("id", "ignore")}
        return dict.fromkeys(self.number_names or (), "number") | others

    @property
    def feature_names(self) -> list[str]:
        """The columns that a file must have."""
        roles, derived = self.feature_roles, self.decided.derived
        return [name for name in self.order if name in roles and name not in derived] or list(roles)

    def unwrapped(self, table: Table) -> Table:
        """A raw table, out of its tool's wrapping. A model from before exports were known reads them as it did."""
        if not table.names:
            return table
        needed = (*self.feature_roles, *(self.decided.labels.columns if self.decided.labels else ()))
        table = without_tagging_columns(table, needed)
        as_it_came = self.decisions is None and all(table.find(name) for name in self.feature_roles)
        return table if as_it_came else unwrapped(table)

    def blank_row(self) -> Table:
        def blank(name: str, role: str) -> Any:
            if role == "vector":
                return np.full((1, int(dict(self.decided.forms)[name])), np.nan)
            return np.array([np.nan]) if role == "date" else np.array([""], object)

        cells = {name: blank(name, role) for name, role in self.other_roles}
        return Table(sparse.csr_array((1, self.width)), self.number_names, cells)

    def conform(self, table: Table, conventions: Mapping[str, str | None] | None = None) -> Table:
        """`table` with exactly these features, under these names, and with whichever ids it has."""
        if self.first_index is not None and table.first_index is not None:
            return replace(table, numbers=table.renumbered(self.first_index, self.width))
        if self.number_names is None or not table.names:
            return self._by_position(
                settle(without_tagging_columns(table), ColumnOptions({}, conventions or {}))
            )
        needed = self.feature_roles
        if table.names == ("text",) == tuple(table.roles) and list(needed.values()) == ["text"]:
            # Bare texts are for the model's only column, whatever its name.
            table = replace(table, cells=dict.fromkeys(needed, table.cells["text"]), header=(), roles=needed)
        roles, derived = dict(self.other_roles) | needed, self.decided.derived
        own = _found(table, roles)
        if missing := [name for name in needed if name not in own and name not in derived]:
            raise DataError(
                f"{table.source}: the model needs the missing column(s) {listed(missing)}. "
                "If one has another name now, use --rename OLD=NEW"
            )
        used = set(own.values())
        options = ColumnOptions(
            {found: roles[name] for name, found in own.items()},
            conventions or {},
            {own[name]: spelling for name, spelling in self.spellings if name in own},
            {own[name]: form for name, form in self.decided.forms if name in own},
        )
        table = table.without([name for name in table.names if name not in used])
        table = settle(self._as_typed(table, options), options)
        own = _found(table, roles) if derived else own
        order = [table.positions[own[name]] for name in self.number_names]
        return replace(
            table,
            numbers=table.numbers if order == list(range(len(order))) else table.numbers[:, order],
            number_names=self.number_names,
            cells={name: table.cells[found] for name, found in own.items() if found in table.cells},
            header=(),
            as_typed={},
            decisions=self.decided,
            roles={name: roles[name] for name in own},
            spellings={
                name: table.spellings[found] for name, found in own.items() if found in table.spellings
            },
        )

    def _as_typed(self, table: Table, options: ColumnOptions) -> Table:
        """A table that was loaded by itself made its own decisions. Undo those that differ from the model's."""
        theirs, ours = dict(table.decisions.forms), options.forms or {}
        undone = {
            name: cells
            for name, cells in table.as_typed.items()
            if (table.roles[name], theirs.get(name)) != (options.roles[name], ours.get(name))
            and options.roles[name] != "ignore"
        }
        table = table.with_cells(undone) if undone else table
        return table if self.decisions else _as_before_format_3(table, options)

    def _by_position(self, table: Table) -> Table:
        if words := [name for name, role in self.other_roles if role not in ("id", "ignore")]:
            raise DataError(f"{table.source}: the model needs named columns, such as {listed(words)}")
        if table.numbers.shape[1] != self.width:
            raise DataError(
                f"{table.source} has {table.numbers.shape[1]} features, but Classifier is expecting "
                f"{self.width} features as input"
            )
        return table


def _found(table: Table, names: Collection[str]) -> dict[str, str]:
    """The table's spelling of those names that it has."""
    return {name: found for name in names if (found := table.find(name)) is not None}


def _as_before_format_3(table: Table, options: ColumnOptions) -> Table:
    """Those models learned from dates without their declared format, and from typed numbers read as text."""
    cells = {}
    for name, role in options.roles.items():
        typed = table.as_typed.get(name, table.cells.get(name, ()))
        was_text = name in table.cells or (table.lines is not None and name not in table.roles)
        if role == "date" and any(hasattr(cell, "as_typed") for cell in typed):
            cells[name] = np.array([getattr(cell, "as_typed", cell) for cell in typed], object)
        elif role == "number" and options.spellings.get(name) == "," and was_text:
            cells[name] = np.array(list(map(str, table.texts(name))), object)
    return table.with_cells(cells) if cells else table
