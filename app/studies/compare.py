"""Running a study: only the folds that are not stored yet, and then the report."""

import os
import warnings
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.app.studies.outcome import Cell, Outcome
from labelweave.app.studies.store import Store
from labelweave.app.studies.study import read_study
from labelweave.core import (
    FoldResult,
    FoldTask,
    LabelweaveError,
    LabelweaveWarning,
    Progress,
    choose_executor,
    constant_label_warning,
    fold_tasks,
    override,
    run_folds,
    stage,
    with_places,
)


@dataclass(frozen=True)
class Comparison:
    outcomes: list[Outcome]
    text: str
    failures: list[str]
    computed: int
    reused: int


def compare(
    study: Any,
    out: str | os.PathLike[str],
    *,
    jobs: int = 1,
    executor: Any = None,
    fresh: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Run a study, given as a path, a bundled name or a mapping, and write its report in `out`."""
    runner = choose_executor(jobs, executor)
    title, experiments = read_study(study)
    store = Store(Path(out))
    # A fold that several experiments share is run once, with the metrics of them all.
    tasks: dict[str, FoldTask] = {}
    places: dict[str, str] = {}
    keys: dict[tuple[Any, str], list[str]] = {}
    for experiment in experiments:
        for arm in experiment.arms:
            for name, data in experiment.datasets.items():
                own = fold_tasks(experiment.recipe_for(arm, name), data, experiment.seed)
                keys[arm, name] = [store.key(task) for task in own]
                for key, task in zip(keys[arm, name], own):
                    tasks[key] = _with_metrics_of(tasks.get(key, task), task)
                    places.setdefault(key, f"{arm.title} on {name}, repeat {task.repeat}, fold {task.fold}")
    results = {key: found for key, task in tasks.items() if not fresh and (found := store.load(key, task))}
    reused, pending, failures = len(results), [key for key in tasks if key not in results], {}
    with (
        stage("comparing"),
        closing(run_folds([tasks[key] for key in pending], runner, progress)) as finished,
    ):
        for number, result in finished:
            key = pending[number]
            if isinstance(result, FoldResult):
                store.save(key, tasks[key], result)
                results[key] = result
            else:
                kind = "" if isinstance(result, LabelweaveError) else f"{type(result).__name__}: "
                failures[number] = f"{places[key]}: {kind}{with_places(result)}"

    def cell(own: list[str]) -> Cell:
        rows = len(tasks[own[0]].data.table)
        return Cell(
            [results.get(key) for key in own], float(np.mean([len(tasks[key].test) for key in own])) / rows
        )

    outcomes = [
        Outcome(
            e,
            [[cell(keys[arm, name]) for name in e.datasets] for arm in e.arms],
        )
        for e in experiments
    ]
    if constant := list(
        dict.fromkeys(name for result in results.values() for name in result.constant_labels)
    ):
        warnings.warn(
            constant_label_warning(constant, "the training rows of some folds"),
            LabelweaveWarning,
            stacklevel=2,
        )
    # SciPy's statistics take half a second to import, which need not delay the first fold.
    from labelweave.app.studies.report import write_report

    failed = [failures[number] for number in sorted(failures)]
    with stage("writing the report"):
        text = write_report(Path(out), title, outcomes, failed, store.versions)
    return Comparison(outcomes, text, failed, len(results) - reused, reused)


def _with_metrics_of(task: FoldTask, other: FoldTask) -> FoldTask:
    own = task.recipe.evaluate.metrics
    more = tuple(metric for metric in other.recipe.evaluate.metrics if metric not in own)
    return replace(task, recipe=override(task.recipe, {"evaluate.metrics": own + more})) if more else task
