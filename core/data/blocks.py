"""What the columns of an encoded matrix are."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelweave.core.numerics.arrays import Matrix, is_sparse

BlockKind = Literal["measurements", "categories", "counts", "words", "vectors"]
TEXT_KINDS: tuple[BlockKind, ...] = ("words", "vectors")

_FEWEST_COUNTS = 100
_MOST_MEASUREMENTS = 5000


@dataclass(frozen=True)
class Block:
    """The columns `start` to `stop` - 1, which encode the data's column `name`, or all its numbers."""

    name: str
    kind: BlockKind
    start: int
    stop: int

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
