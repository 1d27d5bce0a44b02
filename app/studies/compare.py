"""Running a study: only the folds that are not stored yet, and then the report."""

import os
import warnings
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from labelweave.app.studies.exchange import write_predictions, write_test_rows, write_training_rows
from labelweave.app.studies.layout import Layout
from labelweave.app.studies.outcome import Cell, Outcome
from labelweave.app.studies.outside_cells import outside_cells
from labelweave.app.studies.records import Record
from labelweave.app.studies.render import as_fragment, as_text
from labelweave.app.studies.sections import Report
from labelweave.app.studies.store import Store
from labelweave.app.studies.study import Experiment, read_study
from labelweave.core.errors import LabelweaveError, LabelweaveWarning, listed
from labelweave.core.parts.blame import with_places
from labelweave.core.parts.interfaces import Executor
from labelweave.core.parts.overrides import override
from labelweave.core.pipeline.evaluation import Progress, choose_executor, run_folds
from labelweave.core.pipeline.folds import VERSIONS, FoldResult, FoldTask
from labelweave.core.pipeline.model import constant_label_warning
from labelweave.core.pipeline.predictions import Predictions
from labelweave.core.progress import stage


@dataclass(frozen=True)
class Comparison:
    outcomes: list[Outcome] = field(repr=False)
    report: Report = field(repr=False)
    failures: list[str]
    computed: int
    reused: int

    @property
    def text(self) -> str:
        """The findings and tables, as the command prints them."""
        return as_text(self.report)

    def _repr_html_(self) -> str:
        return as_fragment(self.report)

    def predictions(self, recipe: str, data: str, experiment: str | None = None) -> Predictions:
        """The stored predictions behind one cell, named as in results.csv. A score that was not kept is NaN."""
        cells = {
            (title, name, outcome.experiment.name): cell
            for outcome in self.outcomes
            for title, row in zip(outcome.titles, outcome.cells)
            for name, cell in zip(outcome.data_names, row)
        }
        for (title, name, heading), cell in cells.items():
            if (title, name) == (recipe, data) and experiment in (None, heading):
                return cell.predictions()
        raise LabelweaveError(f"the study has no {recipe!r} on {data!r}. It has {listed(cells)}")


@dataclass
class _Pending:
    task: FoldTask
    place: str
    all_scores: bool = False


def compare(
    study: Any,
    out: str | os.PathLike[str],
    *,
    jobs: int = 1,
    executor: Any = None,
    fresh: bool = False,
    predictions: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Run a study, given as a path, a bundled name or a mapping, and write its report in `out`.

    With `predictions`, each recipe's are also written as CSV files.
    """
    runner = choose_executor(jobs, executor)
    title, experiments = read_study(study)
    layout, store = Layout(Path(out), experiments, predictions), Store(Path(out))
    layout.make_folders()
    with stage("writing the folds"):
        for path, tasks in layout.test_rows.items():
            write_test_rows(path, tasks)
        for path, tasks in layout.training_rows.items():
            write_training_rows(path, tasks)
    with stage("reading other tools' predictions"):
        cells = outside_cells(experiments, layout.out / "splits")

    keys: dict[FoldTask, str] = {}
    stored: dict[Experiment, dict[str, Record]] = {}
    pending: dict[str, _Pending] = {}
    with stage("reading the stored folds"):
        for experiment in experiments:
            own = {
                task: place
                for place, tasks in experiment.tasks.items()
                if place not in cells
                for task in tasks
            }
            keys |= {task: store.key(task) for task in own}
            all_scores = predictions or experiment.all_scores
            stored[experiment] = {} if fresh else store.find({keys[task]: task for task in own}, all_scores)
            for task, (arm, data) in own.items():
                if keys[task] not in stored[experiment]:
                    # A fold that several experiments share is run once, with the metrics of them all.
                    where = f"{arm.title} on {data}, repeat {task.repeat}, fold {task.fold}"
                    shared = pending.setdefault(keys[task], _Pending(task, where))
                    shared.task = _with_metrics_of(shared.task, task)
                    shared.all_scores |= all_scores
    computed, failures = _compute(pending, store, runner, progress)

    for experiment in experiments:
        records = computed | stored[experiment]
        for place, tasks in experiment.tasks.items():
            if place not in cells:
                cells[place] = Cell.of_records(tasks, [records.get(keys[task]) for task in tasks])
    outcomes = [
        Outcome(e, e.arms, [[cells[arm, name] for name in e.datasets] for arm in e.arms]) for e in experiments
    ]
    if constant := [
        name for cell in cells.values() for fold in cell.finished for name in fold.constant_labels
    ]:
        message = constant_label_warning(list(dict.fromkeys(constant)), "the training rows of some folds")
        warnings.warn(message, LabelweaveWarning, stacklevel=2)
    # SciPy's statistics take half a second to import, which need not delay the first fold.
    from labelweave.app.studies.report import write_report

    with stage("writing the report"):
        report = write_report(layout, title, outcomes, failures)
        for place, path in layout.predictions.items():
            if cells[place].finished:
                write_predictions(path, cells[place].predictions())
    reused = {record.path for found in stored.values() for record in found.values()}
    reused -= {record.path for record in computed.values()}
    return Comparison(outcomes, report, failures, len(computed), len(reused))


def _compute(
    pending: dict[str, _Pending], store: Store, runner: Executor, progress: Progress | None
) -> tuple[dict[str, Record], list[str]]:
    """Each fold is stored as it finishes. Returns the records, and the failures in the order of the folds."""
    jobs, computed, failures = list(pending.items()), {}, {}
    with stage("comparing"), closing(run_folds([job.task for _, job in jobs], runner, progress)) as finished:
        for number, result in finished:
            key, job = jobs[number]
            if not isinstance(result, FoldResult):
                kind = "" if isinstance(result, LabelweaveError) else f"{type(result).__name__}: "
                failures[number] = f"{job.place}: {kind}{with_places(result)}"
            elif getattr(result, "versions", {}).get("labelweave") != VERSIONS["labelweave"]:
                failures[number] = (
                    f"{job.place}: its worker does not have labelweave {VERSIONS['labelweave']}"
                )
            else:
                computed[key] = store.save(key, job.task, result, job.all_scores)
    return computed, [failures[number] for number in sorted(failures)]


def _with_metrics_of(task: FoldTask, other: FoldTask) -> FoldTask:
    own = task.recipe.evaluate.metrics
    more = tuple(metric for metric in other.recipe.evaluate.metrics if metric not in own)
    return replace(task, recipe=override(task.recipe, {"evaluate.metrics": own + more})) if more else task
