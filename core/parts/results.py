"""The interfaces of fitted objects: what each kind of part returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from labelweave.core.data.blocks import BlockKind
from labelweave.core.data.labels import Wording
from labelweave.core.data.samples import NeighbourIndex, Samples
from labelweave.core.numerics.arrays import Bools, Floats, Index, Matrix, join_columns, take_columns
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.shortlist import Shortlist

Influence = tuple[Index, Floats]
"""Training rows (k,), as `Samples.origin` numbers them, and their weight for each label (k, q)."""


class ColumnCoder(Fitted, ABC):
    kind: ClassVar[BlockKind | None] = None
    """What its columns are. None is the usual kind for the column's role, such as words for text."""

    def views(self) -> tuple[tuple[str, BlockKind, int], ...]:
        """Override it where the columns are several blocks of vectors: the name, kind and width of each."""
        return ()

    @abstractmethod
    def encode(self, values: Any) -> Matrix:
        """Columns (n, p) for an array of texts, or of days since 1970 for dates."""


@dataclass(frozen=True, eq=False)
class TextContext:
    """What an encoder may know beside its own column: all the training rows' text columns, and the labels' wordings."""

    columns: tuple[Any, ...] = ()
    wordings: tuple[Wording, ...] = ()


class Scaling(Fitted, ABC):
    @abstractmethod
    def apply(self, X: Matrix) -> Matrix:
        """A new matrix of X's shape, sparse if X is."""


class FeatureMap(Fitted, ABC):
    """A pool of columns, and which of them each label may use."""

    @abstractmethod
    def columns_of(self, label: int) -> Index:
        """The label's columns of the pool, ascending."""

    @abstractmethod
    def transform(self, X: Matrix, columns: Index) -> Matrix:
        """Those columns of the pool for new rows, shape (n, len(columns))."""

    def transform_training(self, samples: Samples, columns: Index) -> Matrix:
        """The same for the rows it was fitted on. Override it where a row must not see its own labels."""
        return self.transform(samples.X, columns)

    def anchors(self) -> Index | None:
        """The training row that each column measures closeness to, where there is one."""
        return None


@dataclass(frozen=True, eq=False)
class Centres:
    """Points (p, d), and each label's rows of them. `rows` says which samples they are, if they are."""

    points: Matrix
    of_label: list[Index]
    rows: Index | None = None
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Problems:
    """m binary problems over one pool (n, p). Each has at least one known positive and one negative.

    `targets` and `known` are (n, m). `allowed` (p, m) marks the columns that each problem may use.
    `weights` (n,) is None unless the rows have weights and the learner honours them.
    """

    pool: Matrix
    targets: Bools
    known: Bools
    allowed: Bools
    weights: Floats | None = None

    def __len__(self) -> int:
        return int(self.targets.shape[1])

    @property
    def cell_weights(self) -> Floats:
        """How much each target counts, shape (n, m): its row's weight, or 0 if it is unknown."""
        return self.known * (1.0 if self.weights is None else self.weights[:, None])

    def single(self, problem: int) -> tuple[Matrix, Bools]:
        """One problem's own columns and its targets, over the rows where it is known."""
        rows = np.flatnonzero(self.known[:, problem])
        X = take_columns(self.pool, np.flatnonzero(self.allowed[:, problem]))
        return X if len(rows) == X.shape[0] else X[rows], self.targets[rows, problem]


Conditional = Callable[[int, Index, Floats], Floats]
"""(problem, links (k,), their values (k, n, s)) -> logits (n, s)."""


class Scorer(Fitted, ABC):
    @abstractmethod
    def logits(self, pool: Matrix) -> Floats:
        """Log-odds (n, m) for rows of the pool."""

    def problem_logits(self, pool: Matrix, problem: int) -> Floats:
        """One column of `logits`. Override it where that saves work."""
        return self.logits(pool)[:, problem]

    @property
    def decides(self) -> bool:
        """Whether it has decisions of its own, in `problem_decisions`, that are not the logits' signs."""
        return False

    def problem_decisions(self, pool: Matrix, problem: int) -> Bools:
        return self.problem_logits(pool, problem) > 0

    def given(self, features: Matrix, link_count: int) -> Conditional:
        """For chains: fix the pool's first columns, and try s settings of its last `link_count` for each row."""

        def conditional(problem: int, links: Index, values: Floats) -> Floats:
            _, n, s = values.shape
            logits, tail = np.empty((n, s)), np.zeros((n, link_count))
            for setting in range(s):
                tail[:, links] = values[:, :, setting].T
                logits[:, setting] = self.problem_logits(join_columns([features, tail]), problem)
            return logits

        return conditional


class Predictor(Fitted, ABC):
    @abstractmethod
    def score(self, X: Matrix) -> Floats:
        """Scores (n, q) in [0, 1] that rank labels. A row's scores do not depend on the other rows."""

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        """The scores, and margins that are above 0 where a label is on."""
        scores = self.score(X)
        return scores, scores - 0.5

    def shortlist(self, X: Matrix) -> Shortlist | None:
        """Override it if each row has few labels that score above 0, and they are cheaper to find than all scores."""
        return None

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        """What was learned, as plain data for `explain`."""
        return {}

    def influence(self, row: Matrix) -> Influence | None:
        """The training rows behind one row's scores, for a model that has such rows."""
        return None


class Rule(Fitted, ABC):
    @abstractmethod
    def margins(self, scores: Floats) -> Floats:
        """Above 0 where a label is on, shape (n, q)."""

    def margins_among(self, listed: Shortlist) -> Floats | None:
        """The same for a shortlist, shape (n, k); or None if the rule needs every label's score."""
        return None

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {}


class Linker(Fitted, ABC):
    """Joins new rows to a sample graph."""

    index: NeighbourIndex
    edges_per_row: int

    @abstractmethod
    def affinities(self, X: Matrix) -> tuple[Index, Floats, Bools]:
        """Each new row's nodes and edge weights (n, k), nearest first, and whether it equals the first (n,)."""
