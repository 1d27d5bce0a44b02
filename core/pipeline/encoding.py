"""A table as one matrix: imputed, encoded and scaled as the training rows decided."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from labelweave.core.data.roles import settle
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Floats, Matrix, dense, is_sparse, join_columns, ratio
from labelweave.core.numerics.distances import mean_squared_distance
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import ColumnCoder, Scaling
from labelweave.core.pipeline.recipe import Recipe

LARGEST_NUMBER = 1e100
_LARGEST_SCALED = 1e15  # Squared distances must fit in float32.
_SPARSE_SHARE = 0.2
_SPARSE_WIDTH = 100


class Schema(Fitted):
    """The columns that a model needs. `number_names` is None where they go by position."""

    width: int
    number_names: tuple[str, ...] | None
    first_index: int | None
    other_roles: tuple[tuple[str, str], ...]
    spellings: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, table: Table) -> "Schema":
        roles = tuple((name, table.roles[name]) for name in table.names if name in table.cells)
        width, spellings = table.numbers.shape[1], tuple(table.spellings.items())
        return cls(width, table.number_names, table.first_index, roles, spellings)

    @property
    def id_names(self) -> list[str]:
        return [name for name, role in self.other_roles if role == "id"]

    @property
    def feature_roles(self) -> dict[str, str]:
        others = {name: role for name, role in self.other_roles if role not in ("id", "ignore")}
        return dict.fromkeys(self.number_names or (), "number") | others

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


class Encoding(Fitted):
    """The matrix holds the numbers, then dates and categories, all scaled; then text, with one weight."""

    schema: Schema
    means: Floats
    coders: tuple[tuple[str, ColumnCoder], ...]
    text_coders: tuple[tuple[str, ColumnCoder], ...]
    stored_sparse: bool
    scalings: tuple[Scaling, ...]
    text_weight: float = 1.0

    def transform(self, table: Table) -> Matrix:
        """Encode a table that conforms to the schema."""
        block = self._measurements(table)
        block = sparse.csr_array(block) if self.stored_sparse else dense(block)
        for scaling in self.scalings:
            block = scaling.apply(block)
        if _too_far(block):  # So far outside the training rows, only the direction matters.
            block = block.copy()
            np.clip(_stored(block), -_LARGEST_SCALED, _LARGEST_SCALED, out=_stored(block))
        return self._with_text(block, table)

    def _measurements(self, table: Table) -> Matrix:
        coded = [coder.encode(table.cells[name]) for name, coder in self.coders]
        return join_columns([_imputed(table, self.means), *coded])

    def _with_text(self, block: Matrix, table: Table) -> Matrix:
        texts = (coder.encode(table.cells[name]) * self.text_weight for name, coder in self.text_coders)
        return join_columns([block, *texts])


def fit_encoding(recipe: Recipe, table: Table) -> tuple[Encoding, Matrix, int]:
    """The encoding of a settled table, its matrix, and how many of the last columns encode text."""

    def coders(*roles: str) -> tuple[tuple[str, ColumnCoder], ...]:
        return tuple(
            (name, getattr(recipe.encode, role).fit_column(table.cells[name]))
            for role in roles
            for name in table.with_role(role)
        )

    draft = Encoding(Schema.of(table), _means(table), coders("date", "category"), coders("text"), False, ())
    block = draft._measurements(table)
    # Content decides the storage, so dense and sparse copies of one data set give one model.
    filled = np.count_nonzero(block.data if is_sparse(block) else block)
    stored_sparse = (
        block.shape[1] >= _SPARSE_WIDTH and filled < _SPARSE_SHARE * block.shape[0] * block.shape[1]
    )
    block = sparse.csr_array(block) if stored_sparse else dense(block)
    scalings = []
    for step in recipe.preprocess if block.shape[1] else ():
        scalings.append(step.fit_scaling(block))
        block = scalings[-1].apply(block)
    if _too_far(block):
        raise DataError(
            f"{table.source}: numbers above {_LARGEST_SCALED:g} need scaling, such as preprocess: min_max"
        )
    if draft.text_coders and block.shape[1]:
        # Texts of unit length are all about equally far apart, so a few other columns would drown them.
        draft = replace(draft, text_weight=float(np.clip(np.sqrt(4 * mean_squared_distance(block)), 1, 4)))
    X = draft._with_text(block, table)
    if not X.shape[1]:
        raise DataError(
            f"{table.source}: found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required. "
            "Ids and empty columns are not features"
        )
    return (
        replace(draft, stored_sparse=bool(stored_sparse), scalings=tuple(scalings)),
        X,
        X.shape[1] - block.shape[1],
    )


def _stored(X: Matrix) -> Floats:
    return np.asarray(X.data if is_sparse(X) else X)


def _too_far(X: Matrix) -> bool:
    return bool(max(_stored(X).max(initial=0.0), -_stored(X).min(initial=0.0)) > _LARGEST_SCALED)


def has_gaps(table: Table) -> bool:
    """Whether any number is missing. One that is infinite, or too large to square, is an error."""
    X, values = table.numbers, _stored(table.numbers)
    if not values.size or -LARGEST_NUMBER <= values.min() <= values.max() <= LARGEST_NUMBER:
        return False
    if (huge := np.abs(values) > LARGEST_NUMBER).any():
        spot = int(huge.argmax())
        if is_sparse(X):
            row, column = int(np.searchsorted(X.indptr, spot, "right")) - 1, int(X.indices[spot])
        else:
            row, column = divmod(spot, X.shape[1])
        raise DataError(
            f"{table.place(row, column)}: {values.flat[spot]:g} is infinity or too large. "
            "Leave the cell empty or NaN if it is missing"
        )
    return True


def _means(table: Table) -> Floats:
    X = table.numbers
    if not has_gaps(table):
        return ratio(X.sum(axis=0), len(table))
    gaps = np.isnan(_stored(X))
    missing = np.bincount(X.indices[gaps], minlength=X.shape[1]) if is_sparse(X) else gaps.sum(axis=0)
    return ratio(_imputed(table, np.zeros(X.shape[1])).sum(axis=0), len(table) - missing)


def _imputed(table: Table, means: Floats) -> Matrix:
    X = table.numbers
    if not has_gaps(table):
        return X
    if not is_sparse(X):
        return np.where(np.isnan(X), means, X)
    return sparse.csr_array(
        (np.where(np.isnan(X.data), means[X.indices], X.data), X.indices, X.indptr), X.shape
    )
