"""A study file, expanded into experiments whose recipes share their folds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from labelweave.app.studies.arms import Arm, arms_of
from labelweave.app.studies.entries import DataEntry, Plan
from labelweave.core.data.dataset import Dataset
from labelweave.core.errors import LabelweaveError, SettingError, in_file, listed, nearest_name, under_key
from labelweave.core.parts.overrides import override
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import build, declarations
from labelweave.core.parts.yaml_text import read_yaml
from labelweave.core.pipeline.folds import FoldTask, fold_tasks
from labelweave.core.pipeline.loading import load_data
from labelweave.core.pipeline.recipe import Protocol, locate

MAX_FOLDS = 1_000_000


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str
    arms: list[Arm]
    datasets: dict[str, Dataset]
    folds_files: dict[str, str]
    protocol: Protocol
    seed: int
    control: str | None
    all_scores: bool
    inputs: list[str]  # The files that it reads.

    @cached_property
    def tasks(self) -> dict[tuple[Arm, str], list[FoldTask]]:
        """The folds of each arm on each data set."""
        tasks = {}
        for arm in self.arms:
            for name, data in self.datasets.items():
                own = self.folds_files.get(name)
                recipe = override(arm.recipe, {"evaluate.folds_file": own}) if own else arm.recipe
                tasks[arm, name] = fold_tasks(recipe, data, self.seed)
        return tasks

    @cached_property
    def levels(self) -> dict[str, list[Arm]]:
        """The arms of each protocol, named by the keys in which the protocols differ. A lone one has no name."""
        groups: dict[tuple[tuple[str, str], ...], list[Arm]] = {}
        for arm in self.arms:
            groups.setdefault(arm.level, []).append(arm)
        shared = set.intersection(*map(set, groups))
        return {
            ", ".join("=".join(setting) for setting in level if setting not in shared): arms
            for level, arms in groups.items()
        }

    def controls_among(self, arms: list[Arm]) -> list[Arm]:
        titled = [arm for arm in arms if self.control in (arm.title, arm.title_in_level)]
        return titled or [arm for arm in arms if arm.family == self.control]


@dataclass
class _Reading:
    """The files of one study. Paths start at its folder."""

    folder: Path
    inputs: list[str] = field(default_factory=list)
    loaded: dict[str, Dataset] = field(default_factory=dict)

    def beside(self, path: Any) -> Any:
        """A file's path, which is noted as an input. A name, or anything else, comes back as it is."""
        if not isinstance(path, str | os.PathLike):
            return path
        found = str(self.folder / path) if os.path.isfile(self.folder / path) else path
        self.inputs.append(os.fspath(found))
        return found

    def dataset(self, source: DataEntry) -> Dataset:
        if repr(source) not in self.loaded:
            options = source.get_params()
            del options["name"], options["folds_file"]
            options |= {key: self.beside(options[key]) for key in ("labels", "label_list")}
            options |= {key: self._rows_beside(options[key]) for key in ("data", "test") if options[key]}
            self.loaded[repr(source)] = load_data(**options)
        return self.loaded[repr(source)]

    def _rows_beside(self, path: str) -> Any:
        """Rows may also be a folder of parts, unless a data set has that name."""
        is_folder = os.path.isdir(self.folder / path) and path.lower() not in catalogue().names("dataset")
        return str(self.folder / path) if is_folder else self.beside(path)


def read_study(study: Any) -> tuple[str, list[Experiment]]:
    """Its title and experiments, from a path, a bundled name or a mapping. Everything is checked before any run."""
    if isinstance(study, Mapping):
        document, origin, reading = study, "the study", _Reading(Path())
    else:
        file = locate("study", study)
        document, origin, reading = read_yaml(file), str(file), _Reading(Path(str(file)).parent, [str(file)])
    further = document.get("experiments") or [] if isinstance(document, Mapping) else None
    if not isinstance(further, list) or not all(isinstance(keys, Mapping) for keys in further):
        raise LabelweaveError(
            f"{origin}: a study is a mapping with `recipes` and `data`; `experiments` is a list of such"
        )
    shared = {key: value for key, value in document.items() if key != "experiments"}
    experiments = []
    with in_file(origin):
        if "recipes" in shared or not further:
            experiments.append(_experiment(build(Plan, shared), reading))
        for number, keys in enumerate(further):
            with under_key(f"experiments.{number}"):
                plan = build(Plan, {**shared, "name": f"Experiment {number + 1}", **keys})
                experiments.append(_experiment(plan, reading))
                _check_control(keys.get("control"), experiments[-1:])
        _check_control(shared.get("control"), experiments)
        _check_distinct([experiment.name for experiment in experiments], "experiments")
    return Path(origin).stem, experiments


def _check_distinct(names: list[str], key: str) -> None:
    if not names:
        raise SettingError("list at least one", key)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise SettingError(f"{twice!r} is listed twice. Give each its own `name`", key)


def _check_control(control: str | None, experiments: list[Experiment]) -> None:
    """An experiment may lack a control that it only inherits, as long as another has it."""
    arms = [arm for experiment in experiments for arm in experiment.arms]
    names = dict.fromkeys(name for arm in arms for name in (arm.family, arm.title_in_level, arm.title))
    if control is not None and control not in names:
        raise SettingError(f"no entry is named {control!r}. {nearest_name(control, names)}", "control")


def _experiment(plan: Plan, reading: _Reading) -> Experiment:
    keys = {key: getattr(plan, key) for key in declarations(Protocol)}
    protocol = Protocol(**keys | {"folds_file": reading.beside(plan.folds_file)})
    names = [source.name or Path(source.data).stem for source in plan.data]
    arms: list[Arm] = []
    for number, entry in enumerate(plan.recipes):
        with under_key(f"recipes.{number}"):
            reading.beside(entry.recipe)
            if entry.predictions:
                entry = replace(entry, predictions=_predictions_files(entry.predictions, names, reading))
            arms += arms_of(entry, protocol, plan.grid, reading.folder)
            if any(arm.recipe.evaluate.metrics != protocol.metrics for arm in arms):
                raise SettingError("all recipes of an experiment must have the same metrics")
            if (
                len(names) * sum(arm.recipe.evaluate.folds * arm.recipe.evaluate.repeats for arm in arms)
                > MAX_FOLDS
            ):
                raise SettingError(f"an experiment may have at most {MAX_FOLDS:,} folds in all")
    reading.inputs += filter(None, {arm.recipe.evaluate.folds_file for arm in arms})
    _check_distinct([arm.title for arm in arms], "recipes")
    _check_distinct(names, "data")
    sources = dict(zip(names, plan.data))
    experiment = Experiment(
        plan.name,
        arms,
        {name: reading.dataset(source) for name, source in sources.items()},
        {name: reading.beside(source.folds_file) for name, source in sources.items() if source.folds_file},
        protocol,
        plan.seed,
        plan.control,
        plan.all_scores,
        reading.inputs,
    )
    for level in experiment.levels.values():
        if len(controls := experiment.controls_among(level)) > 1:
            titles = listed(arm.title_in_level for arm in controls)
            raise SettingError(f"it must name one line of the tables, and could mean {titles}", "control")
    return experiment


def _predictions_files(files: dict[str, Any], names: list[str], reading: _Reading) -> dict[str, Any]:
    """They need not exist yet, since the other tool first needs the folds that the study writes."""
    if missing := [name for name in names if name not in files]:
        raise SettingError(
            f"there is no file for the data set {listed(missing)}, only for {listed(files)}", "predictions"
        )
    paths = {
        name: reading.folder / file for name, file in files.items() if isinstance(file, str | os.PathLike)
    }
    reading.inputs += map(str, paths.values())
    return files | paths
