"""Each row's best labels and those that are on, with no array of all rows by all labels."""

from collections.abc import Callable

from labelweave.core.numerics.arrays import Floats, Matrix
from labelweave.core.numerics.budget import row_blocks
from labelweave.core.parts.results import Predictor
from labelweave.core.parts.shortlist import Shortlist

_BLOCK_BYTES = 2**26


def best_in_blocks(
    decide: Callable[[slice], tuple[Floats, Floats]], rows: int, count: int, k: int
) -> Shortlist:
    """`decide` gives the scores and margins of all `count` labels, for a few of the rows at a time."""
    blocks = row_blocks(rows, 32 * count, _BLOCK_BYTES)
    return Shortlist.joined([Shortlist.of_all(*decide(block)).best(k) for block in blocks])


def leading(predictor: Predictor, X: Matrix, count: int, k: int) -> Shortlist:
    """Of the predictor's `count` labels, each row's k best and any others that are on, best first.

    Where its own shortlist is shorter, the rest are fillers.
    """
    if (own := predictor.shortlist(X)) is not None:
        return own.best(k).widened(k)
    return best_in_blocks(lambda block: predictor.decide(X[block]), X.shape[0], count, k)
