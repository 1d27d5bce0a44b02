"""A table as one matrix: imputed, encoded and scaled as the training rows decided."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from labelweave.core.data.blocks import Block, BlockKind, Split, joined, number_block
from labelweave.core.data.labels import Wording
from labelweave.core.data.samples import Named
from labelweave.core.data.schema import Schema
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError
from labelweave.core.numerics.arrays import Floats, Index, Matrix, dense, is_sparse, join_columns, ratio
from labelweave.core.numerics.distances import mean_squared_distance
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.results import ColumnCoder, Scaling, TextContext
from labelweave.core.pipeline.list_coders import fit_items, fit_vectors
from labelweave.core.pipeline.recipe import Recipe

LARGEST_NUMBER = 1e100
_LARGEST_SCALED = 1e15  # Squared distances must fit in float32.
_SPARSE_SHARE = 0.2
_SPARSE_WIDTH = 100


class Encoding(Fitted):
    """The matrix holds the numbers, then dates and categories, all scaled; then words, with one weight.

    Vectors come last. With `splits`, they are kept apart from the rest, in a `Split`.
    """

    schema: Schema
    means: Floats
    coders: tuple[tuple[str, ColumnCoder], ...]
    text_coders: tuple[tuple[str, ColumnCoder], ...]
    stored_sparse: bool
    scalings: tuple[Scaling, ...]
    text_weight: float = 1.0
    vector_coders: tuple[tuple[str, ColumnCoder], ...] = ()
    splits: bool = False

    def transform(self, table: Table) -> Matrix:
        """Encode a table that conforms to the schema."""
        block = join_columns([_imputed(table, self.means), *_encoded(self.coders, table)])
        block = sparse.csr_array(block) if self.stored_sparse else dense(block)
        for scaling in self.scalings:
            block = scaling.apply(block)
        if _too_far(block):  # So far outside the training rows, only the direction matters.
            block = block.copy()
            np.clip(_stored(block), -_LARGEST_SCALED, _LARGEST_SCALED, out=_stored(block))
        return self.with_text(block, _encoded(self.text_coders, table), table)

    def with_text(self, block: Matrix, words: list[Matrix], table: Table) -> Matrix:
        plain = join_columns([block, *(columns * self.text_weight for columns in words)])
        if not self.vector_coders:
            return plain
        vectors = join_columns(_encoded(self.vector_coders, table))
        return Split(plain, vectors) if self.splits else joined(Split(plain, vectors * self.text_weight))

    def named(self, wordings: Sequence[Wording]) -> Named | None:
        """The labels as rows, for a method that reads vectors."""
        texts = [name for name, role in self.schema.other_roles if role == "text"]
        if not (self.splits and wordings and set(texts).intersection(dict(self.vector_coders))):
            return None
        rows = self.schema.blank_row()[np.zeros(len(wordings), np.intp)]
        for name in texts:
            rows.cells[name][:] = [
                f"{label.words}: {label.description}".removesuffix(": ") for label in wordings
            ]
        return Named(tuple(label.name for label in wordings), self.transform(rows))


def _encoded(coders: tuple[tuple[str, ColumnCoder], ...], table: Table) -> list[Matrix]:
    return [coder.encode(table.cells[name]) for name, coder in coders]


def fit_encoding(
    recipe: Recipe, table: Table, wordings: tuple[Wording, ...] = (), needed: Index | None = None
) -> tuple[Encoding, Matrix, list[Block]]:
    """The encoding of a settled table, its matrix, and what that matrix's columns are.

    Vectors are costly, so where there are any, the matrix has only the `needed` rows.
    """
    context = TextContext(tuple(table.cells[name] for name in table.with_role("text")), wordings)

    def coders(*roles: str) -> tuple[tuple[str, ColumnCoder], ...]:
        return tuple(
            (name, encoder.fit_in_context(table.cells[name], context))
            for role in roles
            for name in table.with_role(role)
            for encoder in recipe.encode.for_role(role)
        )

    of_text = coders("text")
    of_words, of_vectors = (
        tuple(pair for pair in of_text if bool(pair[1].views()) == side) for side in (False, True)
    )
    of_lists = tuple(
        (name, fit_items(encoder, table.cells[name]))
        for name in table.with_role("list")
        for encoder in recipe.encode.for_role("category")
    )
    of_table = coders("date", "category") + tuple(pair for pair in of_lists if not pair[1].as_words)
    of_words += tuple(pair for pair in of_lists if pair[1].as_words)
    of_vectors += tuple((name, fit_vectors(table.cells[name])) for name in table.with_role("vector"))
    draft = Encoding(Schema.of(table), _means(table), of_table, of_words, False, ())
    draft = replace(draft, vector_coders=of_vectors, splits=bool(of_vectors) and recipe.method.reads_vectors)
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
    if (of_words or of_vectors) and block.shape[1]:
        # Texts of unit length are all about equally far apart, so a few other columns would drown them.
        draft = replace(draft, text_weight=float(np.clip(np.sqrt(4 * mean_squared_distance(block)), 1, 4)))
    blocks = [number_block(block, table.numbers.shape[1])]
    if of_vectors and needed is not None:
        block, texts, table = block[needed], [columns[needed] for columns in texts], table[needed]
    X = draft.with_text(block, texts, table)
    if not X.shape[1]:
        raise DataError(
            f"{table.source}: found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required. "
            "Ids and empty columns are not features"
        )
    usual_kinds: list[BlockKind] = [
        "measurements" if table.roles[name] == "date" else "categories" for name, _ in draft.coders
    ]
    usual_kinds += ["words"] * len(texts)
    for (name, coder), columns, usual in zip(draft.coders + draft.text_coders, coded + texts, usual_kinds):
        kind = coder.kind or usual
        blocks.append(Block(name, kind, blocks[-1].stop, blocks[-1].stop + columns.shape[1]))
    for name, coder in of_vectors:
        for view, kind, width in coder.views():
            blocks.append(Block(name, kind, blocks[-1].stop, blocks[-1].stop + width, view))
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
