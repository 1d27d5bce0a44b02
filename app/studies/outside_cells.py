"""A study's cells that hold other tools' predictions."""

from pathlib import Path

from labelweave.app.studies.arms import Arm, degradation, settings_text
from labelweave.app.studies.fingerprints import arrays_checksum
from labelweave.app.studies.outcome import Cell
from labelweave.app.studies.outside import read_predictions
from labelweave.app.studies.plausibility import doubts_about
from labelweave.app.studies.runs import run_of
from labelweave.app.studies.study import Experiment
from labelweave.core.errors import DataError, LabelweaveError


def outside_cells(experiments: list[Experiment], splits: Path) -> dict[tuple[Arm, str], Cell]:
    cells, first_uses = {}, dict[str, tuple[dict[str, float], str]]()
    for (arm, data), tasks in (item for experiment in experiments for item in experiment.tasks.items()):
        if not arm.predictions:
            continue
        if isinstance(file := arm.predictions[data], Path) and not file.exists():
            raise LabelweaveError(
                f"{file}: no such file. It should hold the predictions of {arm.family} on {data}, "
                f"for the folds that are now in {splits}"
            )
        source = str(file) if isinstance(file, Path) else f"the table of {arm.family} on {data}"
        found, spoilt = list(read_predictions(file, tasks)), degradation(arm.recipe.evaluate)
        # By content, since a copy under another name is the same slip.
        content = arrays_checksum(array for both in found for array in both)
        first_spoilt, first_source = first_uses.setdefault(content, (spoilt, source))
        if first_spoilt != spoilt:
            raise DataError(
                f"{source}: these predictions are given for {_training_text(spoilt)}, and in {first_source} also "
                f"for {_training_text(first_spoilt)}. Train the tool anew for each, and give each its own file"
            )
        doubts = doubts_about(source, tasks, found)
        runs = (run_of(task, task.scored(*both)) for task, both in zip(tasks, found))
        cells[arm, data] = Cell(tasks, list(runs), doubts=doubts)
    return cells


def _training_text(spoilt: dict[str, float]) -> str:
    return f"training under {settings_text(spoilt)}" if spoilt else "clean training rows"
