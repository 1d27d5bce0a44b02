"""One fold of an evaluation: which rows it uses, and the task that fits and scores it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from labelweave.core.data.files import Source
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, quoted
from labelweave.core.numerics.arrays import Index, dense
from labelweave.core.numerics.budget import require_memory
from labelweave.core.parts.fitted import all_remarks, all_tallies
from labelweave.core.pipeline.loading import Dataset
from labelweave.core.pipeline.model import fit_model
from labelweave.core.pipeline.recipe import Protocol, Recipe
from labelweave.core.pipeline.scoring import measure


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


@dataclass(frozen=True, eq=False)
class FoldTask:
    """Its seeds depend on its place alone, so it gives one result wherever and whenever it runs."""

    recipe: Recipe
    data: Dataset
    seed: int
    repeat: int
    fold: int
    test: Index

    def __call__(self) -> FoldResult:
        protocol, data = self.recipe.evaluate, self.data
        rng = np.random.default_rng([self.seed, self.repeat, self.fold, 1])
        model_seed = int(rng.integers(2**63))
        train = np.delete(np.arange(len(data.table)), self.test)
        table, labels = data.table[train], data.labels.take(train)
        if protocol.labelled < 1:
            rows = rng.permutation(labels.labelled_rows)
            labels = labels.hide(rows[max(round(protocol.labelled * len(rows)), 2) :])
        if protocol.noise:
            table = _with_noise(table, protocol.noise, rng)
        test_table, truth = data.table[self.test], data.labels.take(self.test)
        started = time.perf_counter()
        training = replace(data, table=table, found_labels=labels)
        model = fit_model(self.recipe, training, model_seed, test_table if protocol.transductive else None)
        scores, margins = model.decide(test_table)
        seconds, on = time.perf_counter() - started, margins > 0
        cells = truth.positive & on, truth.negative & on, truth.positive & ~on, truth.negative & ~on
        return FoldResult(
            self.repeat,
            self.fold,
            measure(truth, scores, on, protocol.metrics),
            seconds,
            np.array([cell.sum(axis=0) for cell in cells]).T.tolist(),
            all_tallies(model),
            {
                what: count
                for metric in protocol.metrics
                for what, count in metric.skipped(truth).items()
                if count
            },
            list(model.constant_labels),
            all_remarks(model),
        )


def _with_noise(table: Table, size: float, rng: np.random.Generator) -> Table:
    require_memory(32.0 * len(table) * table.numbers.shape[1], "adding noise to every cell")
    X = dense(table.numbers)
    return replace(table, numbers=X + size * np.nanstd(X, axis=0) * rng.standard_normal(X.shape))


def fold_tasks(recipe: Recipe, data: Dataset, seed: int) -> list[FoldTask]:
    """Folds depend on the data, the protocol and the seed, never on the method."""
    if not len(data.labels.labelled_rows):
        raise DataError(
            f"{data.name}: every label is unknown, so there is nothing to train on or score against"
        )
    return [
        FoldTask(recipe, data, seed, repeat, fold, test)
        for repeat in range(recipe.evaluate.repeats)
        for fold, test in enumerate(_test_rows(recipe.evaluate, data, np.random.default_rng([seed, repeat])))
    ]


def _test_rows(protocol: Protocol, data: Dataset, rng: np.random.Generator) -> Iterator[Index]:
    """Only labelled rows are tested. Unlabelled ones always stay with the training rows."""
    rows = data.labels.labelled_rows
    if protocol.split == "given":
        if data.test_from is None:
            raise DataError(f"{data.name}: it has no test rows of its own. Name a test file, or use folds")
        if rows[-1] < data.test_from:
            raise DataError(f"{data.name}: every label of the test rows is unknown, so nothing can be scored")
        yield np.arange(data.test_from, len(data.table))
        return
    if protocol.folds_file:
        folds = _read_folds(Source(Path(protocol.folds_file)), len(data.table))[rows]
    elif len(rows) < protocol.folds:
        raise DataError(
            f"{data.name}: {protocol.folds} folds need as many labelled rows, and it has {len(rows)}"
        )
    else:
        table = data.table if len(rows) == len(data.table) else data.table[rows]
        folds = protocol.splitter.assign_folds(table, data.labels.take(rows), protocol.folds, rng)
    if len(np.unique(folds)) < 2:
        raise DataError(f"{protocol.folds_file or data.name}: all labelled rows are in one fold")
    for fold in np.unique(folds):
        yield rows[folds == fold]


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
