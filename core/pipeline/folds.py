"""One fold of an evaluation: which rows it uses, and the task that fits and scores it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.files import Source
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, LabelweaveError, quoted
from labelweave.core.numerics.arrays import Bools, Index, dense, one_hot
from labelweave.core.numerics.budget import require_memory, rows_will_recur
from labelweave.core.parts.blame import plugin_place
from labelweave.core.parts.fitted import all_remarks, all_tallies
from labelweave.core.pipeline.held_out import with_their_groups
from labelweave.core.pipeline.model import fit_model
from labelweave.core.pipeline.recipe import Protocol, Recipe
from labelweave.core.pipeline.scoring import measure

_SHARED_GROUPS = (
    "Some test rows are in a group with training rows, so these figures do not hold for new groups."
)
_UNCHECKED = "new tags in a fold, which no row is known to lack"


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
    def shares_groups(self) -> bool:
        """Whether a test row is in a group with a training row, as it may be in a split that the caller gave."""
        protocol, table = self.recipe.evaluate, self.data.table
        if protocol.split != "given" and not protocol.folds_file:
            return False
        groups = protocol.splitter.groups_in(table) if table.groups is None else table.groups
        return groups is not None and bool(with_their_groups(groups, self.train)[self.test].any())

    def _run(self) -> FoldResult:
        protocol, data = self.recipe.evaluate, self.data
        rng = np.random.default_rng([self.seed, self.repeat, self.fold, 1])
        model_seed = int(rng.integers(2**63))
        training = data.take(self.train)
        table, labels = training.table, training.labels
        if protocol.labelled < 1:
            rows = rng.permutation(labels.labelled_rows)
            labels = labels.hide(rows[max(round(protocol.labelled * len(rows)), 2) :])
        if protocol.noise:
            table = _with_noise(table, protocol.noise, rng)
        test_table, truth = data.table[self.test], data.labels.take(self.test)
        # With no known negative, a new tag could only ever be right.
        unchecked = data.labels.unchecked & bool(data.label_list)
        truth = truth.without_cells_of(unchecked)
        started = time.perf_counter()
        training = replace(training, table=table, found_labels=labels)
        model = fit_model(self.recipe, training, model_seed, test_table if protocol.transductive else None)
        scores, margins = model.decide(test_table)
        seconds, on = time.perf_counter() - started, margins > 0
        cells = truth.positive & on, truth.negative & on, truth.positive & ~on, truth.negative & ~on
        skipped = {_UNCHECKED: int(unchecked.sum())}
        for metric in protocol.metrics:
            skipped |= metric.left_out(truth, on)
        result = FoldResult(
            self.repeat,
            self.fold,
            measure(truth, scores, on, protocol.metrics, training=data.labels.take(self.train)),
            seconds,
            np.array([cell.sum(axis=0) for cell in cells]).T.tolist(),
            all_tallies(model),
            {what: count for what, count in skipped.items() if count},
            list(model.constant_labels),
            all_remarks(model) + [_SHARED_GROUPS] * self.shares_groups,
        )
        if self.copied is None:
            return result
        rows = np.flatnonzero(~self.copied & truth.is_labelled)
        metrics = (
            measure(
                truth.take(rows),
                scores[rows],
                on[rows],
                protocol.metrics,
                training=data.labels.take(self.train),
            )
            if len(rows)
            else {}
        )
        copied_rows = int((self.copied & truth.is_labelled).sum())
        return replace(result, copied_rows=copied_rows, uncopied_rows=len(rows), uncopied_metrics=metrics)


def _with_noise(table: Table, size: float, rng: np.random.Generator) -> Table:
    require_memory(32.0 * len(table) * table.numbers.shape[1], "adding noise to every cell")
    X = dense(table.numbers)
    return replace(table, numbers=X + size * np.nanstd(X, axis=0) * rng.standard_normal(X.shape))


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
            _splits(recipe.evaluate, data, np.random.default_rng([seed, repeat]))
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


def _splits(
    protocol: Protocol, data: Dataset, rng: np.random.Generator
) -> Iterator[tuple[Index, Index | None]]:
    """Each fold's test rows and unused rows. Only labelled rows are tested, and the others are always trained on."""
    rows = data.labels.labelled_rows
    if protocol.split == "given":
        if data.test_from is None:
            raise DataError(f"{data.name}: it has no test rows of its own. Name a test file, or use folds")
        if rows[-1] < data.test_from:
            raise DataError(f"{data.name}: every label of the test rows is unknown, so nothing can be scored")
        yield np.arange(data.test_from, len(data.table)), None
        return
    if protocol.folds_file:
        folds = _read_folds(Source(Path(protocol.folds_file)), len(data.table))[rows]
    elif len(rows) < protocol.folds:
        raise DataError(
            f"{data.name}: {protocol.folds} folds need as many labelled rows, and it has {len(rows)}"
        )
    else:
        folds = _assigned_folds(protocol, data if len(rows) == len(data.table) else data.take(rows), rng)
    if len(np.unique(folds)) < 2:
        raise DataError(f"{protocol.folds_file or data.name}: all labelled rows are in one fold")
    forward = protocol.splitter.forward and not protocol.folds_file
    for fold in np.unique(folds[folds >= 0]):
        test, unused = folds == fold, (folds > fold) & forward
        if forward and (groups := data.table.groups) is not None:
            unused |= with_their_groups(groups, rows[test])[rows] & ~test
        yield rows[test], rows[unused] if forward else None


def _assigned_folds(protocol: Protocol, data: Dataset, rng: np.random.Generator) -> Index:
    """Where the data has groups, the splitter deals one row for each, which carries all its group's labels."""
    splitter, table, labels = protocol.splitter, data.table, data.labels
    if table.groups is None or splitter.forward:
        return splitter.assign_folds(table, labels, protocol.folds, rng)
    _, first_rows, groups = np.unique(table.groups, return_index=True, return_inverse=True)
    if len(first_rows) < protocol.folds:
        raise DataError(
            f"{data.name}: {protocol.folds} folds need as many groups, and it has {len(first_rows)}"
        )
    members = one_hot(groups, len(first_rows)).T
    carried = replace(labels, positive=members @ labels.positive > 0, known=members @ labels.known > 0)
    return np.asarray(splitter.assign_folds(table[first_rows], carried, protocol.folds, rng))[groups]


def _read_folds(source: Source, rows: int) -> Index:
    folds = []
    for number, line in enumerate(source.lines(), 1):
        for word in line.replace(",", " ").split():
            if not word.isdecimal() or len(word) > 9:
                raise source.error(f"{quoted(word)} is not a fold number", number)
            folds.append(int(word))
    if len(folds) != rows:
        raise source.error(f"it gives folds for {len(folds):,} rows, but the data has {rows:,}")
    return np.array(folds)
