"""The keys of a study file."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

from labelweave.core.errors import SettingError
from labelweave.core.parts.interfaces import Metric
from labelweave.core.parts.settings import Param, Settings, declarations, default
from labelweave.core.pipeline.recipe import Protocol

Grid = dict[str, tuple[Any, ...]]


class Tuning(Settings):
    grid: Annotated[Grid, Param("values for each path within the method or the thresholder")]
    metric: Annotated[Metric, Param("what to do best on")] = default("average_precision")
    folds: Annotated[int, Param("inner folds", ge=2)] = 3

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return {"grid": value} if isinstance(value, Mapping) and "grid" not in value else value

    def check(self) -> None:
        if not self.grid:
            raise SettingError("name at least one setting to tune")
        for key in self.grid.keys() & {"metric", "folds"}:
            if len(self.grid[key]) == 1:
                raise SettingError(
                    f"to set the tuning's own {key}, put the settings to tune under `grid`", key
                )


class RecipeEntry(Settings):
    recipe: Annotated[Any, Param("a path from the study's folder, a bundled name, or a recipe's keys")] = None
    estimator: Annotated[Any, Param("from Python, a scikit-learn multi-label estimator")] = None
    predictions: Annotated[dict[str, Any], Param("another tool's file for each data set")] = default({})
    name: Annotated[str | None, Param("its name in tables")] = None
    set: Annotated[dict[str, Any], Param("changes, as --set makes them")] = default({})
    grid: Annotated[Grid, Param("values for each path; every combination is run")] = default({})
    tune: Annotated[Tuning | None, Param("values for each path; each fold's training rows choose one")] = None

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | None) else {"recipe": value}

    def check(self) -> None:
        if (self.recipe is not None) + (self.estimator is not None) + bool(self.predictions) != 1:
            raise SettingError("an entry needs exactly one of `recipe`, `estimator` and `predictions`")
        if (self.predictions or isinstance(self.recipe, Mapping)) and not self.name:
            raise SettingError("this entry needs a name for the tables", "name")
        if self.predictions and (self.grid or self.tune):
            raise SettingError("another tool's predictions cannot be varied with `grid` or `tune`")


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
    separator: Annotated[str | tuple[str, ...] | None, Param("as --separator")] = None
    marks: Annotated[str | None, Param("as --marks")] = None
    merge_by: Annotated[str | None, Param("as --merge-by")] = None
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
    control: Annotated[str | None, Param("the entry that each of the others is tested against")] = None
    grid: Annotated[Grid, Param("a grid for every recipe, such as `evaluate.folds`")] = default({})
    seed: Annotated[int, Param("seed of the folds and the models", ge=0)] = 0
    all_scores: Annotated[bool, Param("store every score, also where there are many labels")] = False
    # Listed so that a misspelling is offered this name; `read_study` takes it out first.
    experiments: Annotated[Any, Param("further experiments")] = None

    def check(self) -> None:
        super().check()
        if self.experiments is not None:
            raise SettingError("experiments cannot be nested", "experiments")


def protocol_key(path: str) -> str | None:
    """The key of `evaluate` that a path of `set` or `grid` leads into, if any."""
    key = path.removeprefix("evaluate.").partition(".")[0]
    return key if key in declarations(Protocol) else None
