"""Cross-validation of one recipe on one data set."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelweave.core.data.inputs import as_labels, as_table
from labelweave.core.data.roles import settle
from labelweave.core.errors import LabelweaveWarning
from labelweave.core.numerics.arrays import ratio
from labelweave.core.parts.interfaces import Executor
from labelweave.core.parts.overrides import override
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import build, filled
from labelweave.core.pipeline.estimator import as_recipe, checked_seed
from labelweave.core.pipeline.folds import FoldResult, FoldTask, fold_tasks
from labelweave.core.pipeline.loading import Dataset, load_data
from labelweave.core.pipeline.model import constant_label_warning
from labelweave.core.pipeline.recipe import Recipe
from labelweave.core.pipeline.scoring import metric_title

Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Evaluation:
    recipe: Recipe
    data: Dataset
    folds: list[FoldResult]
    seconds: float

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """For each metric: `mean`, `std` and `greater_is_better`."""
        return {
            title: mean_and_deviation([fold.metrics[title] for fold in self.folds])
            | {"greater_is_better": metric.greater_is_better}
            for metric in self.recipe.evaluate.metrics
            for title in [metric_title(metric)]
        }

    @property
    def per_label(self) -> dict[str, dict[str, float]]:
        """Each label's figures, from its counts pooled over the folds."""
        return label_table(self.data.labels.names, np.sum([fold.confusion for fold in self.folds], axis=0))

    def to_dict(self) -> dict[str, Any]:
        data, labels = self.data, self.data.labels
        skipped: Counter[str] = Counter()
        for fold in self.folds:
            skipped.update(fold.skipped)
        counted = dict.fromkeys(name for fold in self.folds for name in fold.counts)
        return {
            "data": {
                "name": data.name,
                "rows": len(labels),
                "features": data.feature_count,
                "labels": labels.count,
                "unlabelled_rows": len(labels) - len(labels.labelled_rows),
                "unknown_cells": int((~labels.known).sum()),
            },
            "metrics": self.metrics,
            "per_label": self.per_label,
            "folds": [{"repeat": fold.repeat, "fold": fold.fold} | fold.metrics for fold in self.folds],
            "counts": {
                name: float(np.mean([fold.counts.get(name, 0) for fold in self.folds])) for name in counted
            },
            "skipped": dict(skipped),
            "constant_labels": list(dict.fromkeys(n for fold in self.folds for n in fold.constant_labels)),
            "remarks": list(dict.fromkeys(remark for fold in self.folds for remark in fold.remarks)),
            "recipe": filled(self.recipe),
            "seconds": self.seconds,
        }


def label_table(names: Sequence[str], confusion: Any) -> dict[str, dict[str, float]]:
    """From each label's true positives, false positives, false negatives and true negatives."""
    return {
        name: {
            "positives": int(hit + missed),
            "precision": float(ratio(hit, hit + false)),
            "recall": float(ratio(hit, hit + missed)),
            "f1": float(ratio(2 * hit, 2 * hit + false + missed)),
        }
        for name, (hit, false, missed, _) in zip(names, confusion)
    }


def mean_and_deviation(values: Sequence[float]) -> dict[str, Any]:
    """Over the folds where the metric is defined. The deviation is the sample's, and 0 for one fold."""
    defined = [value for value in values if value == value]
    if not defined:
        return {"mean": float("nan"), "std": float("nan")}
    return {"mean": float(np.mean(defined)), "std": float(np.std(defined, ddof=1)) if defined[1:] else 0.0}


def choose_executor(jobs: int = 1, executor: Any = None) -> Executor:
    spec = executor or ("in_process" if jobs == 1 else {"use": "processes", "jobs": jobs})
    chosen: Executor = build(Executor, spec)
    return chosen


def run_folds(
    tasks: Sequence[FoldTask], executor: Executor, progress: Progress | None = None
) -> Generator[tuple[int, FoldResult | Exception], None, None]:
    """Each task's number and outcome, as it finishes."""
    outcomes: Any = executor.run_tasks(tasks) if tasks else iter(())
    try:
        for done, (number, outcome) in enumerate(outcomes, 1):
            yield number, outcome
            if isinstance(outcome, FoldResult):
                catalogue().notify_fold(outcome, done, len(tasks))
            if progress:
                progress(done, len(tasks))
    finally:
        getattr(outcomes, "close", lambda: None)()  # Stops the workers at once.


def evaluate(
    recipe: Any,
    data: Any,
    *,
    seed: int = 0,
    jobs: int = 1,
    executor: Any = None,
    progress: Progress | None = None,
    **protocol: Any,
) -> Evaluation:
    """Evaluate a recipe on a data set, a name, a path or a pair (X, Y).

    Other keywords replace keys of the recipe's `evaluate` block, such as `folds` and `metrics`.
    """
    started = time.perf_counter()
    recipe = override(as_recipe(recipe), {f"evaluate.{key}": value for key, value in protocol.items()})
    if isinstance(data, tuple):
        data = Dataset(settle(as_table(data[0]), {}), as_labels(data[1])[0], "data")
    elif not isinstance(data, Dataset):
        data = load_data(data)
    results: dict[int, FoldResult] = {}
    tasks = fold_tasks(recipe, data, checked_seed(seed))
    with closing(run_folds(tasks, choose_executor(jobs, executor), progress)) as outcomes:
        for number, outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
            results[number] = outcome
    folds = [results[number] for number in range(len(tasks))]
    if constant := list(dict.fromkeys(name for fold in folds for name in fold.constant_labels)):
        where = "the training rows of some folds" if folds[1:] else "the training rows"
        warnings.warn(constant_label_warning(constant, where), LabelweaveWarning, stacklevel=2)
    return Evaluation(recipe, data, folds, time.perf_counter() - started)
