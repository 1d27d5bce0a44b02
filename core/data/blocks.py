"""What the columns of an encoded matrix are."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from labelweave.core.numerics.arrays import Floats, Matrix, dense, is_sparse, join_columns, join_rows

BlockKind = Literal["measurements", "categories", "counts", "words", "vectors", "names"]
VECTOR_KINDS: tuple[BlockKind, ...] = ("vectors", "names")
TEXT_KINDS: tuple[BlockKind, ...] = ("words", *VECTOR_KINDS)

_FEWEST_COUNTS = 100
_MOST_MEASUREMENTS = 5000


@dataclass(frozen=True)
class Block:
    """The columns `start` to `stop` - 1, which encode the data's column `name`, or all its numbers.

    `view` tells apart the blocks of one encoder. A block of `names` has a column for each of `Samples.named`.
    """

    name: str
    kind: BlockKind
    start: int
    stop: int
    view: str = ""

    @property
    def width(self) -> int:
        return self.stop - self.start


def number_block(X: Matrix, width: int) -> Block:
    """X's first `width` columns, which came as plain numbers. No file says whether those are counts.

    They are taken as counts if they are many and sparse, and none has graded values in most rows.
    """
    if not is_sparse(X) or width < _FEWEST_COUNTS:
        return Block("numbers", "measurements", 0, width)
    graded_rows = np.bincount(X.indices[X.data != 1], minlength=width)[:width]
    measured = width <= _MOST_MEASUREMENTS and (2 * graded_rows > X.shape[0]).any()
    return Block("numbers", "measurements" if measured else "counts", 0, width)


@dataclass(frozen=True, eq=False)
class Split:
    """A matrix in two parts, since dense vectors in float32 would take six times the memory inside a sparse one."""

    plain: Matrix
    vectors: Floats

    @classmethod
    def at(cls, X: "Matrix | Split", first_vector: int) -> "Split":
        if isinstance(X, Split):
            return X
        return cls(X[:, :first_vector], dense(X[:, first_vector:]).astype(np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.vectors), self.plain.shape[1] + self.vectors.shape[1]

    def __getitem__(self, rows: Any) -> "Split":
        return Split(self.plain[rows], self.vectors[rows])

    def columns(self, start: int, stop: int) -> Matrix:
        """Those columns, which lie within one part."""
        first_vector = self.plain.shape[1]
        if start < first_vector or start == stop:
            return self.plain if stop - start == first_vector else self.plain[:, start:stop]
        return self.vectors[:, start - first_vector : stop - first_vector]


def joined(X: Matrix | Split) -> Matrix:
    """One matrix, in float64."""
    return join_columns([X.plain, X.vectors.astype(float)]) if isinstance(X, Split) else X


def stacked(top: Matrix | Split, bottom: Matrix | Split) -> Matrix | Split:
    if isinstance(top, Split):
        return Split(join_rows([top.plain, bottom.plain]), np.vstack([top.vectors, bottom.vectors]))
    return join_rows([top, bottom])
