"""A table as one matrix: imputed, encoded and scaled as the training rows decided."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from labelweave.core.data.blocks import Block, BlockKind, number_block
from labelweave.core.data.schema import Schema
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError
from labelweave.core.numerics.arrays import Floats, Matrix, dense, is_sparse, join_columns, ratio
from labelweave.core.numerics.distances import mean_squared_distance
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import ColumnCoder, Scaling
from labelweave.core.pipeline.recipe import Recipe

LARGEST_NUMBER = 1e100
_LARGEST_SCALED = 1e15  # Squared distances must fit in float32.
_SPARSE_SHARE = 0.2
_SPARSE_WIDTH = 100
_KIND_OF_ROLE: dict[str, BlockKind] = {"date": "measurements", "category": "categories", "text": "words"}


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
        block = join_columns([_imputed(table, self.means), *_encoded(self.coders, table)])
        block = sparse.csr_array(block) if self.stored_sparse else dense(block)
        for scaling in self.scalings:
            block = scaling.apply(block)
        if _too_far(block):  # So far outside the training rows, only the direction matters.
            block = block.copy()
            np.clip(_stored(block), -_LARGEST_SCALED, _LARGEST_SCALED, out=_stored(block))
        return self.with_text(block, _encoded(self.text_coders, table))

    def with_text(self, block: Matrix, texts: list[Matrix]) -> Matrix:
        return join_columns([block, *(text * self.text_weight for text in texts)])


def _encoded(coders: tuple[tuple[str, ColumnCoder], ...], table: Table) -> list[Matrix]:
    return [coder.encode(table.cells[name]) for name, coder in coders]


def fit_encoding(recipe: Recipe, table: Table) -> tuple[Encoding, Matrix, list[Block]]:
    """The encoding of a settled table, its matrix, and what that matrix's columns are."""

    def coders(*roles: str) -> tuple[tuple[str, ColumnCoder], ...]:
        return tuple(
            (name, encoder.fit_column(table.cells[name]))
            for role in roles
            for name in table.with_role(role)
            for encoder in recipe.encode.for_role(role)
        )

    draft = Encoding(Schema.of(table), _means(table), coders("date", "category"), coders("text"), False, ())
    coded, texts = _encoded(draft.coders, table), _encoded(draft.text_coders, table)
    block = join_columns([_imputed(table, draft.means), *coded])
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
    X = draft.with_text(block, texts)
    if not X.shape[1]:
        raise DataError(
            f"{table.source}: found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required. "
            "Ids and empty columns are not features"
        )
    blocks = [number_block(block, table.numbers.shape[1])]
    for (name, coder), columns in zip(draft.coders + draft.text_coders, coded + texts):
        kind = coder.kind or _KIND_OF_ROLE[table.roles[name]]
        blocks.append(Block(name, kind, blocks[-1].stop, blocks[-1].stop + columns.shape[1]))
    return replace(draft, stored_sparse=bool(stored_sparse), scalings=tuple(scalings)), X, blocks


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
