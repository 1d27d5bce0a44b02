"""Where a study's files go, and the check that none of them replaces an input."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labelweave.app.studies.arms import Arm
from labelweave.app.studies.store import STORED_FILE
from labelweave.app.studies.study import Experiment
from labelweave.app.studies.wording import Stems
from labelweave.core.errors import LabelweaveError
from labelweave.core.pipeline.degrading import degrades_labels
from labelweave.core.pipeline.folds import FoldTask


class Layout:
    def __init__(self, out: Path, experiments: list[Experiment], with_predictions: bool) -> None:
        self.out, self.tables, self.plots = out, out / "tables", out / "plots"
        self.results, self.tuning = out / "results.csv", out / "tuning.csv"
        self.report, self.all_tables, self.findings = (
            out / "report.html",
            out / "tables.tex",
            out / "findings.tex",
        )
        self.test_rows: dict[Path, list[FoldTask]] = {}
        self.training_rows: dict[Path, list[FoldTask]] = {}
        self.predictions: dict[tuple[Arm, str], Path] = {}
        self._splits, prediction_stems = Stems(), Stems()
        for number, experiment in enumerate(experiments, 1):
            for data in experiment.datasets:
                self._add_splits(experiment, number, data)
            for arm, data in experiment.tasks if with_predictions else ():
                if not arm.predictions:
                    stem = prediction_stems.new(number, data, arm.title)
                    self.predictions[arm, data] = out / "predictions" / f"{stem}.csv"
        self._refuse_overwriting({path for experiment in experiments for path in experiment.inputs})

    def _add_splits(self, experiment: Experiment, number: int, data: str) -> None:
        def path(*words: str) -> Path:
            return self.out / "splits" / f"{self._splits.new(number, data, *words)}.csv"

        levels = {level: experiment.tasks[arms[0], data] for level, arms in experiment.levels.items()}
        first = next(iter(levels.values()))
        if all(_same_test_rows(first, tasks) for tasks in levels.values()):
            self.test_rows[path()] = first
        else:
            self.test_rows |= {path(level): tasks for level, tasks in levels.items()}
        for level, tasks in levels.items():
            if degrades_labels(tasks[0].recipe.evaluate) or tasks[0].unused is not None:
                self.training_rows[path(level, "training")] = tasks

    def _written(self) -> Iterator[Path]:
        """Every file that a run could replace."""
        yield from (self.results, self.tuning, self.report, self.all_tables, self.findings)
        yield from (*self.test_rows, *self.training_rows, *self.predictions.values())
        yield from (*self.tables.glob("*.tex"), *self.plots.glob("*.svg"), *self.plots.glob("*.pdf"))
        yield from (path for path in (self.out / "folds").glob("*") if STORED_FILE.fullmatch(path.name))

    def _refuse_overwriting(self, inputs: set[str]) -> None:
        read = {_identity(path) for path in inputs if os.path.exists(path) or Path(path).suffix}
        for path in self._written():
            if _identity(path) in read:
                raise LabelweaveError(
                    f"{path}: this is an input of the study, and would be overwritten. Choose another folder for --out"
                )

    def make_folders(self) -> None:
        try:
            for name in ["folds", "splits", "tables"] + ["predictions"] * bool(self.predictions):
                (self.out / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LabelweaveError(f"{self.out}: cannot be written: {error.strerror}") from None


def _identity(path: str | Path) -> object:
    """Equal for two names of one file, also through a link."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _same_test_rows(first: list[FoldTask], second: list[FoldTask]) -> bool:
    return len(first) == len(second) and all(np.array_equal(a.test, b.test) for a, b in zip(first, second))
