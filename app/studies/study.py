"""A study file, expanded into experiments whose recipes share their folds."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from labelweave import load_data
from labelweave.core import (
    Dataset,
    LabelweaveError,
    Param,
    Protocol,
    Recipe,
    SettingError,
    Settings,
    build,
    declarations,
    default,
    filled,
    grid_points,
    in_file,
    locate,
    override,
    read_recipe,
    read_yaml,
    under_key,
)

MAX_FOLDS = 1_000_000
Grid = dict[str, tuple[Any, ...]]


class RecipeEntry(Settings):
    recipe: Annotated[str, Param("a path from the study's folder, or a bundled name")]
    name: Annotated[str | None, Param("its name in tables")] = None
    set: Annotated[dict[str, Any], Param("changes, as --set makes them")] = default({})
    grid: Annotated[Grid, Param("values for each path; every combination is run")] = default({})

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return {"recipe": os.fspath(value)} if isinstance(value, str | os.PathLike) else value


class DataEntry(Settings):
    data: Annotated[str, Param("a path from the study's folder, or a public name")]
    name: Annotated[str | None, Param("its name in tables")] = None
    labels: Annotated[Any, Param("as --labels")] = None
    test: Annotated[str | None, Param("a file of test rows, for `split: given`")] = None
    folds_file: Annotated[str | None, Param("each row's test fold")] = None
    label_list: Annotated[str | None, Param("as --label-list")] = None
    groups: Annotated[str | None, Param("as --groups")] = None
    roles: Annotated[dict[str, str], Param("as --role")] = default({})
    blank: Annotated[str, Param("as --blank")] = "unknown"
    encoding: Annotated[str, Param("as --encoding")] = "utf-8"
    decimal: Annotated[str | None, Param("as --decimal")] = None
    dates: Annotated[str | None, Param("as --dates")] = None
    sheet: Annotated[str | None, Param("as --sheet")] = None

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return {"data": os.fspath(value)} if isinstance(value, str | os.PathLike) else value


class Plan(Protocol):
    name: Annotated[str, Param("the heading of its tables")] = "Comparison"
    recipes: Annotated[tuple[RecipeEntry, ...], Param("what to compare")]
    data: Annotated[tuple[DataEntry, ...], Param("where to compare it")]
    grid: Annotated[Grid, Param("a grid for every recipe, such as `evaluate.folds`")] = default({})
    seed: Annotated[int, Param("seed of the folds and the models", ge=0)] = 0
    # Listed so that a misspelling is offered this name; `read_study` takes it out first.
    experiments: Annotated[Any, Param("further experiments")] = None

    def check(self) -> None:
        super().check()
        if self.experiments is not None:
            raise SettingError("experiments cannot be nested", "experiments")


@dataclass(frozen=True, eq=False)
class Arm:
    """One line of the tables: a recipe at one point of its grid."""

    family: str
    point: dict[str, Any]
    recipe: Recipe

    @property
    def title(self) -> str:
        settings = ", ".join(f"{short_key(key)}={value_text(value)}" for key, value in self.point.items())
        return f"{self.family} ({settings})" if settings else self.family


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str
    arms: list[Arm]
    datasets: dict[str, Dataset]
    folds_files: dict[str, str]
    protocol: Protocol
    seed: int

    def recipe_for(self, arm: Arm, data: str) -> Recipe:
        own = self.folds_files.get(data)
        return override(arm.recipe, {"evaluate.folds_file": own}) if own else arm.recipe


def short_key(path: str) -> str:
    return path.rpartition(".")[2]


def value_text(value: Any) -> str:
    return str(filled(value)).replace("'", "")


def read_study(study: Any) -> tuple[str, list[Experiment]]:
    """Its title and experiments, from a path, a bundled name or a mapping. Everything is checked before any run."""
    if isinstance(study, Mapping):
        document, origin, folder = study, "the study", Path()
    else:
        file = locate("study", study)
        document, origin, folder = read_yaml(file), str(file), Path(str(file)).parent
    further = document.get("experiments") or [] if isinstance(document, Mapping) else None
    if not isinstance(further, list) or not all(isinstance(keys, Mapping) for keys in further):
        raise LabelweaveError(
            f"{origin}: a study is a mapping with `recipes` and `data`; `experiments` is a list of such"
        )
    shared = {key: value for key, value in document.items() if key != "experiments"}
    loaded: dict[str, Dataset] = {}
    experiments = []
    with in_file(origin):
        if "recipes" in shared or not further:
            experiments.append(_experiment(build(Plan, shared), folder, loaded))
        for number, keys in enumerate(further):
            with under_key(f"experiments.{number}"):
                plan = build(Plan, {**shared, "name": f"Experiment {number + 1}", **keys})
                experiments.append(_experiment(plan, folder, loaded))
        _check_distinct([experiment.name for experiment in experiments], "experiments")
    return Path(origin).stem, experiments


def _check_distinct(names: list[str], key: str) -> None:
    if not names:
        raise SettingError("list at least one", key)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise SettingError(f"{twice!r} is listed twice. Give each its own `name`", key)


def _experiment(plan: Plan, folder: Path, loaded: dict[str, Dataset]) -> Experiment:
    def beside(path: Any) -> Any:
        return str(folder / path) if isinstance(path, str) and os.path.isfile(folder / path) else path

    keys = {key: getattr(plan, key) for key in declarations(Protocol)}
    protocol = Protocol(**keys | {"folds_file": beside(plan.folds_file)})
    arms = []
    for number, entry in enumerate(plan.recipes):
        with under_key(f"recipes.{number}"):
            recipe = override(replace(read_recipe(entry.recipe, folder), evaluate=protocol), entry.set)
            family = entry.name or Path(entry.recipe).name.removesuffix(".yaml")
            arms += [
                Arm(family, point, varied) for point, varied in grid_points(recipe, plan.grid | entry.grid)
            ]
            if any(arm.recipe.evaluate.metrics != protocol.metrics for arm in arms):
                raise SettingError("all recipes of an experiment must have the same metrics")
            if (
                len(plan.data) * sum(arm.recipe.evaluate.folds * arm.recipe.evaluate.repeats for arm in arms)
                > MAX_FOLDS
            ):
                raise SettingError(f"an experiment may have at most {MAX_FOLDS:,} folds in all")
    names = [source.name or Path(source.data).stem for source in plan.data]
    _check_distinct([arm.title for arm in arms], "recipes")
    _check_distinct(names, "data")
    for source in plan.data:
        if repr(source) not in loaded:
            options = {
                key: getattr(source, key)
                for key in ("groups", "roles", "blank", "encoding", "decimal", "dates", "sheet")
            }
            loaded[repr(source)] = load_data(
                beside(source.data),
                beside(source.labels),
                test=beside(source.test),
                label_list=beside(source.label_list),
                **options,
            )
    datasets = {name: loaded[repr(source)] for name, source in zip(names, plan.data)}
    folds_files = {
        name: beside(source.folds_file) for name, source in zip(names, plan.data) if source.folds_file
    }
    return Experiment(plan.name, arms, datasets, folds_files, protocol, plan.seed)
