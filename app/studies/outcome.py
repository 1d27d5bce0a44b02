"""An experiment's fold results, and the figures drawn from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from labelweave.app.studies.arms import Arm
from labelweave.app.studies.records import Record
from labelweave.app.studies.runs import Run
from labelweave.app.studies.store import predictions_in
from labelweave.app.studies.study import Experiment
from labelweave.app.studies.wording import readable_name
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import Floats
from labelweave.core.parts.interfaces import Metric
from labelweave.core.pipeline.evaluation import mean_and_deviation
from labelweave.core.pipeline.folds import FoldResult, FoldTask
from labelweave.core.pipeline.predictions import Predictions
from labelweave.core.pipeline.recipe import Protocol
from labelweave.core.pipeline.scoring import metric_title


@dataclass(frozen=True, eq=False)
class Cell:
    """One arm on one data set, with a run for each task. One that failed is None."""

    tasks: list[FoldTask]
    runs: list[Run | None]
    records: list[Record | None] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # About another tool's file.

    @classmethod
    def of_records(cls, tasks: list[FoldTask], records: list[Record | None]) -> "Cell":
        return cls(tasks, [record.run if record else None for record in records], records)

    @property
    def finished(self) -> list[FoldResult]:
        return [run.result for run in self.runs if run]

    @property
    def complete(self) -> bool:
        return None not in self.runs

    def values(self, metric: str) -> list[float]:
        return [fold.metrics[metric] for fold in self.finished]

    def predictions(self) -> Predictions:
        parts = [predictions_in(record, task) for record, task in zip(self.records, self.tasks) if record]
        if not parts or None in parts:
            raise LabelweaveError(
                "these predictions are not stored. For a recipe, run compare again with predictions=True"
            )
        return Predictions.joined([part for part in parts if part])

    @cached_property
    def distinct_folds(self) -> list[list[int]]:
        """The runs that share their test rows, as repeats do on folds from a file or by time."""
        runs: dict[bytes, list[int]] = {}
        for number, task in enumerate(self.tasks):
            runs.setdefault(task.test.tobytes(), []).append(number)
        return list(runs.values())

    @cached_property
    def first_repeat(self) -> list[FoldTask]:
        return [task for task in self.tasks if task.repeat == 0]

    @cached_property
    def test_to_training(self) -> float:
        """Labelled test rows for each labelled training row."""
        labelled = self.tasks[0].data.labels.is_labelled
        tested, trained = np.sum(
            [[labelled[t.test].sum(), labelled[t.train].sum()] for t in self.first_repeat], axis=0
        )
        return float(tested / trained)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A whole experiment, or one of its `levels`. cells[a][d] is arm a on data set d."""

    experiment: Experiment
    arms: list[Arm]
    cells: list[list[Cell]]
    level: str | None = None

    @cached_property
    def levels(self) -> list["Outcome"]:
        """Only the arms of one level are ranked and tested against each other."""
        rows = dict(zip(self.arms, self.cells))
        return [
            Outcome(self.experiment, arms, [rows[arm] for arm in arms], name)
            for name, arms in self.experiment.levels.items()
        ]

    @cached_property
    def titles(self) -> list[str]:
        return [arm.title_in_level if self.level else arm.title for arm in self.arms]

    @property
    def data_names(self) -> list[str]:
        return list(self.experiment.datasets)

    @property
    def protocol(self) -> Protocol:
        """Of a level."""
        return self.arms[0].recipe.evaluate

    @cached_property
    def control(self) -> int | None:
        """The place of a level's control, if it has one and a rival."""
        found = self.experiment.controls_among(self.arms)
        return self.arms.index(found[0]) if found and self.arms[1:] else None

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return {metric_title(metric): metric for metric in self.experiment.protocol.metrics}

    @cached_property
    def metric_names(self) -> dict[str, str]:
        return {title: readable_name(metric) for title, metric in self.metrics.items()}

    @property
    def folds(self) -> list[FoldResult]:
        return [fold for row in self.cells for cell in row for fold in cell.finished]

    @cached_property
    def _summaries(self) -> dict[str, Floats]:
        def summary(cell: Cell, metric: str) -> list[float]:
            return list(mean_and_deviation(cell.values(metric) if cell.complete else []).values())

        return {m: np.array([[summary(cell, m) for cell in row] for row in self.cells]) for m in self.metrics}

    def means(self, metric: str) -> Floats:
        """(arms, data sets). A cell with a failed fold is NaN, so it wins no comparison."""
        return self._summaries[metric][..., 0]

    def deviations(self, metric: str) -> Floats:
        return self._summaries[metric][..., 1]

    def losses(self, metric: str) -> Floats:
        """The means, signed so that lower is better, and rounded so that equal results tie."""
        return np.round(self.means(metric) * (-1 if self.metrics[metric].greater_is_better else 1), 12)

    def counts(self) -> dict[str, Floats]:
        names = dict.fromkeys(name for fold in self.folds for name in fold.counts)
        return {name: self.averaged(lambda fold, name=name: fold.counts.get(name)) for name in names}

    def averaged(self, figure: Callable[..., float | None]) -> Floats:
        """(arms, data sets): the mean over the folds that have the figure."""

        def mean(cell: Cell) -> float:
            values = [value for value in map(figure, cell.finished) if value is not None]
            return float(mean_and_deviation(values)["mean"])

        return np.array([list(map(mean, row)) for row in self.cells])
