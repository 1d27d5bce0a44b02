"""The columns that a model was fitted on, and how other tables are matched to them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from labelweave.core.data.roles import settle
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, listed
from labelweave.core.parts.fitted import Fitted


class Schema(Fitted):
    """The columns that a model needs. `number_names` is None where they go by position."""

    width: int
    number_names: tuple[str, ...] | None
    first_index: int | None
    other_roles: tuple[tuple[str, str], ...]
    spellings: tuple[tuple[str, str], ...]
    order: tuple[str, ...] = ()  # The names as the file had them, unless all are numbers.

    @classmethod
    def of(cls, table: Table) -> "Schema":
        roles = tuple((name, table.roles[name]) for name in table.names if name in table.cells)
        width, spellings = table.numbers.shape[1], tuple(table.spellings.items())
        return cls(
            width, table.number_names, table.first_index, roles, spellings, table.names if roles else ()
        )

    @property
    def id_names(self) -> list[str]:
        return [name for name, role in self.other_roles if role == "id"]

    @property
    def feature_roles(self) -> dict[str, str]:
        others = {name: role for name, role in self.other_roles if role not in ("id", "ignore")}
        return dict.fromkeys(self.number_names or (), "number") | others

    @property
    def feature_names(self) -> list[str]:
        roles = self.feature_roles
        return [name for name in self.order if name in roles] or list(roles)

    def blank_row(self) -> Table:
        cells = {
            name: np.array([np.nan]) if role == "date" else np.array([""], object)
            for name, role in self.other_roles
        }
        return Table(sparse.csr_array((1, self.width)), self.number_names, cells)

    def conform(self, table: Table, conventions: Mapping[str, str | None] | None = None) -> Table:
        """`table` with exactly these features, under these names, and with whichever ids it has."""
        if self.first_index is not None and table.first_index is not None:
            return replace(table, numbers=table.renumbered(self.first_index, self.width))
        if self.number_names is None or not table.names:
            return self._by_position(table if not table.names else settle(table, {}, conventions))
        needed = self.feature_roles
        if table.names == ("text",) == tuple(table.roles) and list(needed.values()) == ["text"]:
            # Bare texts are for the model's only column, whatever its name.
            table = replace(table, cells=dict.fromkeys(needed, table.cells["text"]), header=(), roles=needed)
        if missing := [name for name in needed if table.find(name) is None]:
            raise DataError(f"{table.source}: the model needs the missing column(s) {listed(missing)}")
        roles = dict(self.other_roles) | needed
        own = {name: found for name in roles if (found := table.find(name)) is not None}
        used = set(own.values())
        table = settle(
            table.without([name for name in table.names if name not in used]),
            {found: roles[name] for name, found in own.items()},
            conventions,
            {own[name]: spelling for name, spelling in self.spellings if name in own},
        )
        order = [table.positions[own[name]] for name in self.number_names]
        return replace(
            table,
            numbers=table.numbers if order == list(range(len(order))) else table.numbers[:, order],
            number_names=self.number_names,
            cells={name: table.cells[found] for name, found in own.items() if found in table.cells},
            header=(),
            roles={name: roles[name] for name in own},
            spellings={
                name: table.spellings[found] for name, found in own.items() if found in table.spellings
            },
        )

    def _by_position(self, table: Table) -> Table:
        if words := [name for name, role in self.other_roles if role not in ("id", "ignore")]:
            raise DataError(f"{table.source}: the model needs named columns, such as {listed(words)}")
        if table.numbers.shape[1] != self.width:
            raise DataError(
                f"{table.source} has {table.numbers.shape[1]} features, but Classifier is expecting "
                f"{self.width} features as input"
            )
        return table
