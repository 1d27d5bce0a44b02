"""Cross-validation of one recipe on one data set."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.errors import LabelweaveError, LabelweaveWarning, Remark
from labelweave.core.numerics.arrays import ratio
from labelweave.core.parts.interfaces import Executor
from labelweave.core.parts.overrides import override
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import build, filled
from labelweave.core.pipeline.estimator import Classifier, as_recipe, checked_seed
from labelweave.core.pipeline.folds import FoldResult, FoldTask, fold_tasks
from labelweave.core.pipeline.loading import as_dataset, load_data
from labelweave.core.pipeline.model import constant_label_warning
from labelweave.core.pipeline.predictions import Predictions
from labelweave.core.pipeline.recipe import Recipe
from labelweave.core.pipeline.scoring import SHORTLISTED, metric_title
from labelweave.core.progress import stage

Progress = Callable[[int, int], None]

_FOLD_KEYS = {"split", "folds", "folds_file", "splitter"}
_REFITTED = (
    "These figures are not the fitted model's: evaluate refitted its recipe on this data. To score the model "
    "itself, use model.score(data), or labelweave.measure on its predictions."
)
_WEIGHTED = "The rows' weights were used in training. The metrics count every test row once."


@dataclass(frozen=True, eq=False)
class Evaluation:
    recipe: Recipe
    data: Dataset
    folds: list[FoldResult]
    seconds: float
    refitted: bool = False  # Whether the caller passed a fitted model, of which only the recipe was used.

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

    @property
    def predictions(self) -> Predictions:
        """Every tested row's scores and decisions."""
        parts = [fold.predictions for fold in self.folds if fold.predictions]
        if SHORTLISTED in self.remarks:
            raise LabelweaveError(
                "no predictions were kept, since the test rows times the labels are too many"
            )
        if not parts:
            raise LabelweaveError(
                "no predictions were kept, since evaluate was called with predictions=False"
            )
        return Predictions.joined(parts)

    @property
    def without_near_copies(self) -> dict[str, Any] | None:
        """If some test rows have a near-copy among the training rows: their number, and the other rows' metrics."""
        if not (copied := sum(fold.copied_rows for fold in self.folds)):
            return None
        metrics = {title: uncopied_mean(self.folds, title) for title in self.metrics}
        return {
            "rows_left_out": copied,
            "rows": sum(fold.uncopied_rows for fold in self.folds),
            "metrics": metrics,
        }

    @property
    def remarks(self) -> list[str]:
        own = [_REFITTED] * self.refitted + [_WEIGHTED] * (self.data.table.weights is not None)
        by_opening = {
            remark.partition(": the stopping")[0]: remark for f in self.folds for remark in f.remarks
        }
        return [*own, *by_opening.values()]

    def _repr_html_(self) -> str:
        rows = ["<tr><th>metric</th><th>mean</th><th>std</th><th>better</th></tr>"]
        for title, found in self.metrics.items():
            figures = ("n/a" if np.isnan(found[key]) else f"{found[key]:.4f}" for key in ("mean", "std"))
            cells = escape(title), *figures, "higher" if found["greater_is_better"] else "lower"
            rows.append(f"<tr><td>{'</td><td>'.join(cells)}</td></tr>")
        heading = f"{self.data.name}: {len(self.folds):,} fold{'s' * (len(self.folds) > 1)}"
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        return f"<p>{escape(heading)}</p><table>{''.join(rows)}</table>{remarks}"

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
                "unknown_cells": len(labels) * labels.count - int(labels.knowns().sum()),
            },
            "metrics": self.metrics,
            "per_label": self.per_label,
            "folds": [{"repeat": fold.repeat, "fold": fold.fold} | fold.metrics for fold in self.folds],
            "counts": {
                name: float(np.mean([fold.counts.get(name, 0) for fold in self.folds])) for name in counted
            },
            "chosen": [fold.chosen for fold in self.folds if fold.chosen],
            "skipped": dict(skipped),
            "constant_labels": list(dict.fromkeys(n for fold in self.folds for n in fold.constant_labels)),
            "remarks": self.remarks,
            "refitted": self.refitted,
            "without_near_copies": self.without_near_copies,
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
    """Over the folds where the metric is defined. The deviation is the sample's, and NaN for one fold."""
    defined = [value for value in values if value == value]
    if not defined:
        return {"mean": float("nan"), "std": float("nan")}
    return {"mean": float(np.mean(defined)), "std": float(np.std(defined, ddof=1)) if defined[1:] else np.nan}


def uncopied_mean(folds: Sequence[FoldResult], title: str) -> float:
    """A metric's mean on the test rows with no near-copy. A fold counts by its number of such rows."""
    values = np.array([fold.uncopied_metrics.get(title, np.nan) for fold in folds])
    rows = np.array([fold.uncopied_rows for fold in folds]) * ~np.isnan(values)
    return float(ratio(np.nansum(values * rows), rows.sum(), np.nan))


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
    label_list: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    seed: int = 0,
    jobs: int = 1,
    executor: Any = None,
    progress: Progress | None = None,
    predictions: bool = True,
    **protocol: Any,
) -> Evaluation:
    """Evaluate a recipe on a data set, a name, a path or a pair (X, Y).

    Other keywords replace keys of the recipe's `evaluate` block, such as `folds` and `metrics`.
    Data loaded with `test=` is scored on those rows, unless folds are asked for, which then leave them out.
    With `predictions=False`, the rows' scores are not kept, which saves memory.
    """
    started = time.perf_counter()
    if refitted := isinstance(recipe, Classifier) and hasattr(recipe, "model_"):
        warnings.warn(_REFITTED, Remark, stacklevel=2)
    if isinstance(data, tuple):
        data = replace(as_dataset(data[0], data[1], label_list)[0], name="data")
    elif isinstance(data, Dataset):
        data = as_dataset(data, None, label_list)[0]
    else:
        data = load_data(data, label_list=label_list)
    data = data.with_groups(groups).with_weights(sample_weight)
    if data.holds_out and not _FOLD_KEYS & set(protocol) and len(data.test.labels.labelled_rows):
        protocol |= {"split": "given", "folds_file": None}
    recipe = override(as_recipe(recipe), {f"evaluate.{key}": value for key, value in protocol.items()})

    results: dict[int, FoldResult] = {}
    tasks = fold_tasks(recipe, data, checked_seed(seed))
    with (
        stage("evaluating"),
        closing(run_folds(tasks, choose_executor(jobs, executor), progress)) as outcomes,
    ):
        for number, outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
            results[number] = outcome if predictions else replace(outcome, predictions=None)
    folds = [results[number] for number in range(len(tasks))]
    if constant := list(dict.fromkeys(name for fold in folds for name in fold.constant_labels)):
        where = "the training rows of some folds" if folds[1:] else "the training rows"
        warnings.warn(constant_label_warning(constant, where), LabelweaveWarning, stacklevel=2)
    return Evaluation(recipe, tasks[0].data, folds, time.perf_counter() - started, refitted)
