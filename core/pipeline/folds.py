"""One fold of an evaluation: the task that fits and scores it, and its result."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import scipy

from labelweave import __version__
from labelweave.core.data.dataset import Dataset
from labelweave.core.data.labels import Labels
from labelweave.core.errors import DataError, LabelweaveError
from labelweave.core.numerics.arrays import Bools, Floats, Index
from labelweave.core.numerics.budget import rows_will_recur
from labelweave.core.parts.blame import plugin_place
from labelweave.core.parts.fitted import Fitted, all_remarks, all_tallies, walk_fitted
from labelweave.core.parts.shortlist import SHORTLIST, Shortlist, label_counts, needs_shortlist
from labelweave.core.pipeline.degrading import degraded_labels, with_noise
from labelweave.core.pipeline.held_out import with_their_groups
from labelweave.core.pipeline.model import fit_model
from labelweave.core.pipeline.predictions import Predictions
from labelweave.core.pipeline.recipe import Recipe
from labelweave.core.pipeline.scoring import SHORTLISTED, measure, measure_shortlist
from labelweave.core.pipeline.splits import groups_of, splits

VERSIONS = {
    "labelweave": __version__,
    "python": platform.python_version(),
    "numpy": np.__version__,
    "scipy": scipy.__version__,
}
_SHARED_GROUPS = (
    "Some test rows are in a group with training rows, so these figures do not hold for new groups."
)
UNCHECKED_TAGS = "new tags in a fold, which no row is known to lack"


@dataclass(frozen=True)
class FoldResult:
    repeat: int
    fold: int
    metrics: dict[str, float]
    seconds: float
    # For each label: true positives, false positives, false negatives and true negatives.
    confusion: list[list[int]] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    constant_labels: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    # Where the data has near-copies: the test rows that have one in training, the others, and the others' metrics.
    copied_rows: int = 0
    uncopied_rows: int = 0
    uncopied_metrics: dict[str, float] = field(default_factory=dict)
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    chosen: dict[str, str] = field(default_factory=dict)  # The settings that tuning chose.
    versions: dict[str, str] = field(default_factory=dict)  # Of the process that computed it.
    predictions: Predictions | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class FoldTask:
    """Its seeds depend on its place alone, so it gives one result wherever and whenever it runs."""

    recipe: Recipe
    data: Dataset
    seed: int
    repeat: int
    fold: int
    test: Index
    unused: Index | None = None  # Rows that are neither tested nor trained on, since they come later.
    copied: Bools | None = None  # For each test row, whether a labelled training row is a near-copy of it.

    def __call__(self) -> FoldResult:
        try:
            with rows_will_recur():
                return self._run()
        except Exception as error:
            if not isinstance(error, LabelweaveError | MemoryError) and (
                place := plugin_place(error, self.recipe)
            ):
                error.add_note(place)
            raise

    @property
    def train(self) -> Index:
        aside = self.test if self.unused is None else np.append(self.test, self.unused)
        return np.delete(np.arange(len(self.data.table)), aside)

    @property
    def groups(self) -> Index | None:
        """Each row's group, if the data or the splitter has groups."""
        return groups_of(self.recipe.evaluate, self.data.table)

    @property
    def shares_groups(self) -> bool:
        """Whether a test row is in a group with a training row, as it may be in a split that the caller gave."""
        protocol = self.recipe.evaluate
        if protocol.split != "given" and not protocol.folds_file:
            return False
        groups = self.groups
        return groups is not None and bool(with_their_groups(groups, self.train)[self.test].any())

    @property
    def _unchecked(self) -> Bools:
        return self.data.labels.unchecked & bool(self.data.label_list)

    @property
    def truth(self) -> Labels:
        """The test rows' labels. With no known negative, a new tag could only ever be right, and is left out."""
        return self.data.labels.take(self.test).without_cells_of(self._unchecked)

    @property
    def training_truth(self) -> Labels:
        """The training rows' labels as the data has them."""
        return self.data.labels.take(self.train)

    @property
    def training_labels(self) -> Labels:
        """The training rows' labels as every method gets them."""
        return degraded_labels(self.training_truth, self.recipe.evaluate, self._draws()[1])

    def _draws(self) -> tuple[int, np.random.Generator]:
        """The model's seed, and the generator for what the protocol does to the training rows."""
        rng = np.random.default_rng([self.seed, self.repeat, self.fold, 1])
        return int(rng.integers(2**63)), rng

    def _run(self) -> FoldResult:
        protocol, (model_seed, rng) = self.recipe.evaluate, self._draws()
        training, test_table = self.data.take(self.train), self.data.table[self.test]
        labels = degraded_labels(training.labels, protocol, rng)
        table = with_noise(training.table, protocol.noise, rng) if protocol.noise else training.table
        training = replace(training, table=table, found_labels=labels)
        started = time.perf_counter()
        model = fit_model(self.recipe, training, model_seed, test_table if protocol.transductive else None)
        fitted = time.perf_counter()
        if self.recipe.method.takes_many_labels and needs_shortlist(len(test_table), labels.count):
            deepest = max(getattr(metric, "k", 0) for metric in protocol.metrics)
            best, finished = model.shortlist(test_table, max(SHORTLIST, deepest)), time.perf_counter()
            result = self._scored_shortlist(best)
        else:
            (scores, margins), finished = model.decide(test_table), time.perf_counter()
            result = self.scored(scores, margins > 0)
        return replace(
            result,
            seconds=finished - started,
            fit_seconds=fitted - started,
            predict_seconds=finished - fitted,
            counts=all_tallies(model),
            constant_labels=list(model.constant_labels),
            remarks=all_remarks(model) + result.remarks,
            chosen=_chosen_settings(model),
            versions=VERSIONS,
        )

    def predictions(self, scores: Floats, on: Bools) -> Predictions:
        repeats, folds = (np.full(len(self.test), number) for number in (self.repeat, self.fold))
        return Predictions(self.test, repeats, folds, scores, on, self.data.labels.names)

    def scored(self, scores: Floats, on: Bools) -> FoldResult:
        """The result of these scores and decisions for the test rows, whatever made them."""
        metrics, truth, training = self.recipe.evaluate.metrics, self.truth, self.training_truth
        cells = truth.positive & on, truth.negative & on, truth.positive & ~on, truth.negative & ~on
        left_out = [{UNCHECKED_TAGS: int(self._unchecked.sum())}, *(m.left_out(truth, on) for m in metrics)]
        result = FoldResult(
            self.repeat,
            self.fold,
            measure(truth, scores, on, metrics, training=training),
            seconds=np.nan,
            confusion=np.array([cell.sum(axis=0) for cell in cells]).T.tolist(),
            skipped={what: count for counts in left_out for what, count in counts.items() if count},
            remarks=[_SHARED_GROUPS] * self.shares_groups,
            predictions=self.predictions(scores, on),
        )
        return self._with_uncopied(
            result,
            truth,
            lambda rows: measure(truth.take(rows), scores[rows], on[rows], metrics, training=training),
        )

    def _scored_shortlist(self, best: Shortlist) -> FoldResult:
        metrics, truth, training = self.recipe.evaluate.metrics, self.truth, self.training_truth
        hits, given, true = label_counts(truth, best)
        confusion = hits, given - hits, true - hits, truth.negatives() - (given - hits)
        result = FoldResult(
            self.repeat,
            self.fold,
            measure_shortlist(truth, best, metrics, training),
            seconds=np.nan,
            confusion=np.transpose(confusion).tolist(),
            skipped={UNCHECKED_TAGS: int(self._unchecked.sum())} if self._unchecked.any() else {},
            remarks=[_SHARED_GROUPS] * self.shares_groups + [SHORTLISTED],
        )
        return self._with_uncopied(
            result, truth, lambda rows: measure_shortlist(truth.take(rows), best[rows], metrics, training)
        )

    def _with_uncopied(
        self, result: FoldResult, truth: Labels, measured: Callable[[Index], dict[str, float]]
    ) -> FoldResult:
        if self.copied is None:
            return result
        rows = np.flatnonzero(~self.copied & truth.is_labelled)
        values = measured(rows) if len(rows) else {}
        copied_rows = int((self.copied & truth.is_labelled).sum())
        return replace(result, copied_rows=copied_rows, uncopied_rows=len(rows), uncopied_metrics=values)


def _chosen_settings(model: Fitted) -> dict[str, str]:
    """From each tuned method within the model. Where several chose differently, their values are joined."""
    values: dict[str, dict[str, None]] = {}
    for part in walk_fitted(model):
        for path, value in getattr(part, "chosen_settings", {}).items():
            values.setdefault(path, {})[value] = None
    return {path: " / ".join(distinct) for path, distinct in values.items()}


def fold_tasks(recipe: Recipe, data: Dataset, seed: int) -> list[FoldTask]:
    """Folds depend on the data, the protocol and the seed, never on the method."""
    if recipe.evaluate.split != "given":
        data = data.train
    if not len(data.labels.labelled_rows):
        raise DataError(
            f"{data.name}: every label is unknown, so there is nothing to train on or score against"
        )
    tasks = [
        _with_copies_marked(FoldTask(recipe, data, seed, repeat, fold, test, unused))
        for repeat in range(recipe.evaluate.repeats)
        for fold, (test, unused) in enumerate(
            splits(recipe.evaluate, data, np.random.default_rng([seed, repeat]))
        )
    ]
    if recipe.evaluate.folds_file and any(task.shares_groups for task in tasks):
        raise DataError(
            f"{recipe.evaluate.folds_file}: its folds divide a group. Leave out the file or the groups"
        )
    return tasks


def _with_copies_marked(task: FoldTask) -> FoldTask:
    if (families := task.data.near_copies) is None:
        return task
    taught = task.train[task.data.labels.is_labelled[task.train]]
    return replace(task, copied=with_their_groups(families, taught)[task.test])
