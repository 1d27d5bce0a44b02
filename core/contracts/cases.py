"""The small inputs that contracts are checked on, and how a failure is worded."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core.data.label_numbers import labels_from_numbers
from labelweave.core.data.labels import Labels
from labelweave.core.data.samples import Samples
from labelweave.core.numerics.arrays import Floats


class ContractError(AssertionError):
    pass


class NeedsSettings(Exception):
    """A part that cannot be built from its defaults."""


def rng() -> Generator:
    return np.random.default_rng(7)


def require(holds: object, advice: str) -> None:
    if not holds:
        raise ContractError(advice)


@contextmanager
def case(title: str, advice: str) -> Iterator[None]:
    """Name the input on which a check failed. `advice` is for a part that crashed on it."""
    try:
        yield
    except ContractError as error:
        raise ContractError(f"With {title}: {error}") from None
    except Exception as error:
        raise ContractError(f"With {title}, it raised {type(error).__name__}: {error}. {advice}") from error


def plain_data(rows: int = 72) -> tuple[Floats, Floats]:
    """Three independent labels, each nearly a copy of one feature, and one feature of noise."""
    Y = np.array([[n % 2, n // 2 % 2, n // 4 % 3 == 0] for n in range(rows)], float)
    return np.column_stack([Y, np.zeros(rows)]) + 0.1 * rng().standard_normal((rows, 4)), Y


def awkward_data() -> Iterator[tuple[str, str, Floats, Floats]]:
    """A title, advice, X and Y. The sparse case is wide enough to stay sparse through encoding."""
    X, Y = plain_data()
    yield "plain data", "Start from the example plugin in the docs.", X, Y
    yield "one label", "Keep the label axis: shapes are (n, 1), not (n,).", X, Y[:, :1]
    one_positive = np.column_stack([Y[:, :2], np.arange(len(Y)) == 5])
    yield "a label with one positive", "Do not assume several rows on each side.", X, one_positive
    yield "two rows", "Ask for no more neighbours or centres than there are rows.", X[:2], np.eye(2)
    yield "identical rows", "Guard divisions by a distance or a variance of 0.", np.ones_like(X), Y
    gaps = np.where((rng().random(Y.shape) < 0.15) | (np.arange(len(Y)) % 5 == 0)[:, None], np.nan, Y)
    yield "unknown cells", "Use only the cells that `known` marks.", X, gaps
    wide = sparse.csr_array(np.hstack([np.round(X), rng().random((len(X), 116)) < 0.02]))
    yield (
        "sparse input",
        "X may be a SciPy CSR array; labelweave.core.numerics.arrays has helpers for both.",
        wide,
        Y,
    )


def awkward_samples() -> Iterator[tuple[str, str, Samples, Labels]]:
    for title, advice, X, Y in awkward_data():
        yield title, advice, Samples(X), labels_from_numbers(Y, None, title)
