"""The kinds of part. Each takes all labels at once, and has a method name of its own."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.random import Generator

from labelweave.core.data.files import Source
from labelweave.core.data.labels import Labels
from labelweave.core.data.samples import Samples
from labelweave.core.data.table import Table
from labelweave.core.numerics.arrays import Bools, Floats, Index, Matrix, ratio
from labelweave.core.numerics.budget import require_memory, row_blocks
from labelweave.core.parts.results import (
    Centres,
    ColumnCoder,
    FeatureMap,
    Linker,
    Predictor,
    Problems,
    Scaling,
    Scorer,
    TextContext,
)
from labelweave.core.parts.settings import Part, name_of
from labelweave.core.parts.shortlist import Shortlist

Result = TypeVar("Result")


class Featurizer(Part, kind="featurizer"):
    """Builds the columns that each label is learned from."""

    honours_weights: ClassVar[bool] = True
    """Set it to false if the columns are themselves votes of the training rows, and ignore `train.weights`."""

    def numbers_for_a_label(self, columns: int, labels: int) -> int:
        """About how many numbers a label's model on these features holds, given the size of X and Y."""
        return columns

    @abstractmethod
    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap: ...


class Orderer(Part, kind="orderer"):
    """Chooses the order of a chain."""

    @abstractmethod
    def order(self, labels: Labels, rng: Generator) -> Index:
        """A permutation of range(labels.count)."""


class Learner(Part, kind="learner"):
    """Learns many binary problems over one pool of columns."""

    honours_weights: ClassVar[bool] = False
    """Whether it uses `problems.weights`. If not, fitting on weighted rows is refused."""

    @abstractmethod
    def fit_batch(self, problems: Problems, rng: Generator) -> Scorer: ...

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        foreign = hasattr(value, "fit")
        return {"use": "scikit_learn", "estimator": value} if foreign else super().spelt_out(value)


class Propagator(Part, kind="propagator"):
    """Spreads seed values over a graph of rows and a graph of labels."""

    @abstractmethod
    def propagate(self, sample_graph: Matrix, label_graph: Floats, seeds: Floats) -> Floats:
        """Values (n, q), linear in the seeds (n, q). Both graphs are symmetric and normalised."""

    def extend(self, inflow: Floats, label_graph: Floats) -> Floats:
        """The values of new rows with no seeds, from S F (m, q), what flows in from their neighbours."""
        return inflow


class Metric(Part, kind="metric"):
    """Measures predictions on the known cells."""

    greater_is_better: ClassVar[bool]
    needs_training: ClassVar[bool] = False
    """Whether its value depends on the training labels, which it gets in `measure_with_training`."""

    @abstractmethod
    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        """NaN where the metric is undefined."""

    def measure_with_training(
        self, truth: Labels, scores: Floats, predicted: Bools, training: Labels
    ) -> float:
        """As `measure`, given also the training rows' labels, in the same columns."""
        return self.measure(truth, scores, predicted)

    def row_terms(self, truth: Labels, scores: Floats, predicted: Bools) -> tuple[Floats, Floats] | None:
        """Two numbers for each row, if the metric is the ratio of their sums. A test over rows is then faster."""
        return None

    def measure_shortlist(self, truth: Labels, listed: Shortlist, training: Labels | None) -> float:
        """Its value if the labels that a row does not list score 0 and are off. Override it where that saves work."""
        sums = np.zeros(2)
        for block in row_blocks(len(truth), 64 * truth.count):
            scores, margins = listed[block].spread(truth.count)
            part = truth.take(np.arange(block.start, block.stop))
            if self.needs_training or (terms := self.row_terms(part, scores, margins > 0)) is None:
                break
            sums += np.sum(terms, axis=1)
        else:
            return float(ratio(sums[0], sums[1], np.nan))
        require_memory(
            64.0 * len(truth) * truth.count, f"{name_of(self)}, which looks at all cells together,"
        )
        scores, margins = listed.spread(truth.count)
        if training is None:
            return self.measure(truth, scores, margins > 0)
        return self.measure_with_training(truth, scores, margins > 0, training)

    def skipped(self, truth: Labels) -> dict[str, int]:
        """Counts of what the metric leaves out, keyed by a description."""
        return {}

    def left_out(self, truth: Labels, predicted: Bools) -> dict[str, int]:
        """As `skipped`. Override this one where the decisions matter too."""
        return self.skipped(truth)


class Method(Part, kind="method"):
    """Turns rows and labels into a predictor, usually by composing other parts.

    Every label that it is given has a positive and a negative.
    """

    honours_weights: ClassVar[bool] = False
    """Whether it uses `train.weights`, or hands them on to its parts. If not, fitting on weighted rows is refused."""

    @property
    def takes_many_labels(self) -> bool:
        """Whether it copes with thousands of labels. If not, a model that would be too large is refused."""
        return False

    def chosen_for(self, train: Samples, labels: Labels) -> "Method":
        """Override it if the method picks its kind of model by the data's size, to keep that pick for fewer rows."""
        return self

    def stored_numbers(self, rows: int, columns: int, labels: int) -> float:
        """About how many numbers its model would hold."""
        return float(columns * labels)

    @property
    def reads_vectors(self) -> bool:
        """If true, X is a `Split` where it has blocks of vectors, and the method also gets every label of
        `train.named`, with or without examples."""
        return False

    @property
    def uses_unlabelled_rows(self) -> bool:
        """If false, rows with no known label are dropped before the method sees them."""
        return False

    @abstractmethod
    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor: ...

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats] | None:
        """The predictor, and each row's scores without its group's labels, if that is cheaper than folds.

        A method that defines this is fitted by it, in place of `fit_method`. It may leave out the scores of
        all unlabelled rows.
        """
        return None


class Preprocessor(Part, kind="preprocessor"):
    """Scales the columns that do not encode text."""

    @abstractmethod
    def fit_scaling(self, X: Matrix) -> Scaling: ...


class Encoder(Part, kind="encoder"):
    """Turns one column of categories, dates or text into numbers."""

    roles: ClassVar[tuple[str, ...]]
    makes_vectors: ClassVar[bool] = False
    """Whether its coder gives dense vectors, which it lists in `views`."""

    @abstractmethod
    def fit_column(self, values: Any) -> ColumnCoder: ...

    def fit_in_context(self, values: Any, context: TextContext) -> ColumnCoder:
        """Override it to use the other text columns, or what the labels are called."""
        return self.fit_column(values)


class Clusterer(Part, kind="clusterer"):
    """Finds centres that describe each label's positive and negative rows."""

    @abstractmethod
    def find_centres(self, train: Samples, labels: Labels, rng: Generator) -> Centres: ...


class SampleGraph(Part, kind="sample_graph"):
    """Joins similar rows."""

    @abstractmethod
    def join_rows(self, samples: Samples) -> tuple[Matrix, Linker]:
        """Symmetric, non-negative weights (n, n) with a zero diagonal, and the way to join new rows."""


class LabelGraph(Part, kind="label_graph"):
    """Joins related labels."""

    @abstractmethod
    def join_labels(self, labels: Labels) -> Floats:
        """Symmetric, non-negative weights (q, q) with a zero diagonal."""


class Splitter(Part, kind="splitter"):
    """Deals rows into folds."""

    forward: ClassVar[bool] = False
    """If true, the folds are in order of time, and each is tested on a model of the folds before it."""

    def groups_in(self, table: Table) -> Index | None:
        """The groups that it keeps whole, if any. The splits within training then keep them whole too."""
        return None

    @abstractmethod
    def assign_folds(self, table: Table, labels: Labels, folds: int, rng: Generator) -> Index:
        """Each row's test fold, from 0 to folds - 1, or -1 for a row that is never tested."""


class Reader(Part, kind="reader"):
    """Reads one file format."""

    suffixes: ClassVar[tuple[str, ...]]

    def claims(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    @abstractmethod
    def read_tables(self, source: Source) -> Iterator[Table]:
        """The file's rows, in one or more tables with the same columns."""


class DataSource(Part, kind="dataset"):
    """Provides a data set by name."""

    @abstractmethod
    def provide(self) -> list[Source] | list[Table]:
        """Its files or tables: one, or else the training rows and then the test rows."""


class Executor(Part, kind="executor"):
    """Runs independent tasks."""

    @abstractmethod
    def run_tasks(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result | Exception]]:
        """Yield each task's number with its result or its exception, as it finishes. Tasks can be pickled."""
