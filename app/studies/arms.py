"""From a study's entry to its lines in the tables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from labelweave.app.studies.entries import Grid, RecipeEntry, Tuning, protocol_key
from labelweave.app.studies.wording import short_key, value_text
from labelweave.core.errors import SettingError, quoted, under_key
from labelweave.core.parts.overrides import grid_points, override
from labelweave.core.parts.settings import build, declarations
from labelweave.core.pipeline.estimator import Classifier, as_recipe
from labelweave.core.pipeline.recipe import Protocol, Recipe, read_recipe
from labelweave.plugins.methods.scikit_learn import ScikitLearn
from labelweave.plugins.methods.tuned import Tuned

_DEGRADING = ("labelled", "hidden_cells", "hidden_positives", "label_noise", "noise")


@dataclass(frozen=True, eq=False)
class Arm:
    """One line of the tables: a recipe at one point of its grid, or another tool's `predictions`.

    Of the latter's recipe, only the protocol is used.
    """

    family: str
    point: dict[str, Any]
    recipe: Recipe
    predictions: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        settings = ", ".join(f"{short_key(key)}={value_text(value)}" for key, value in self.point.items())
        return f"{self.family} ({settings})" if settings else self.family

    @property
    def level(self) -> tuple[tuple[str, str], ...]:
        """Its protocol. Arms of one level have the same folds and training labels, and can be compared."""
        settings = self.recipe.evaluate.get_params()
        return tuple(
            (key, value_text(value).removesuffix(".0")) for key, value in settings.items() if sets_level(key)
        )

    @property
    def title_in_level(self) -> str:
        return replace(self, point={path: v for path, v in self.point.items() if not sets_level(path)}).title


def degradation(protocol: Protocol) -> dict[str, float]:
    """Its settings that spoil the training rows."""
    clean = Protocol()
    return {
        key: getattr(protocol, key) for key in _DEGRADING if getattr(protocol, key) != getattr(clean, key)
    }


def settings_text(settings: Mapping[str, float]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in settings.items()) + "}"


def sets_level(path: str) -> bool:
    """Seeing the test rows is a trait of a method, which leaves the folds and labels as they are."""
    return protocol_key(path) not in (None, "transductive", "metrics")


def arms_of(entry: RecipeEntry, protocol: Protocol, shared_grid: Grid, folder: Path) -> list[Arm]:
    if entry.predictions:
        return [_outside_arm(entry, protocol, shared_grid)]
    name, recipe = _named_recipe(entry, folder)
    recipe = override(replace(recipe, evaluate=protocol), _routed(entry.set, recipe))
    grid, arms = shared_grid | entry.grid, []
    for point, varied in grid_points(recipe, _routed(grid, recipe)):
        if entry.tune:
            with under_key("tune"):
                varied = _tuned(varied, entry.tune)
        arms.append(Arm(entry.name or name, dict(zip(grid, point.values())), varied))
    return arms


def _named_recipe(entry: RecipeEntry, folder: Path) -> tuple[str, Recipe]:
    given = entry.estimator if entry.recipe is None else entry.recipe
    if entry.estimator is None and isinstance(given, str | os.PathLike):
        return Path(given).name.removesuffix(".yaml"), read_recipe(given, folder)
    if isinstance(given, Classifier | Recipe | Mapping):
        return type(given).__name__, as_recipe(given)
    if entry.estimator is None and not hasattr(given, "fit"):
        raise SettingError(f"must be a recipe's name, path or keys, not {quoted(given)}", "recipe")
    # The estimator is the whole method, so nothing is scaled for it.
    return type(given).__name__, build(Recipe, {"method": ScikitLearn(estimator=given), "preprocess": []})


def _routed(changes: Mapping[str, Any], recipe: Recipe) -> dict[str, Any]:
    """For an estimator, a path may be one of its own parameters, spelt as scikit-learn spells it."""
    if not isinstance(recipe.method, ScikitLearn):
        return dict(changes)
    estimator, routed = recipe.method.estimator, {}
    own = estimator.get_params() if hasattr(estimator, "get_params") else {}
    for path, value in changes.items():
        if (parameter := path.replace(".", "__")) in own:
            routed[f"method.estimator.{parameter}"] = value
        else:
            routed[path] = value
    return routed


def _tuned(recipe: Recipe, tuning: Tuning) -> Recipe:
    """The thresholder moves inside the tuning, so that each setting is judged by the decisions that it would give."""
    for_method, for_thresholder = {}, {}
    for path, values in _routed(tuning.grid, recipe).items():
        slot = path.partition(".")[0]
        if slot == "thresholder":
            for_thresholder[path] = values
        elif path != "method" and (slot == "method" or slot not in declarations(Recipe)):
            for_method[path.removeprefix("method.")] = values
        else:
            raise SettingError(
                "only the method's settings and the thresholder can be tuned. Use `grid`", path
            )
    candidates = [varied.thresholder for _, varied in grid_points(recipe, for_thresholder)]
    thresholders = tuple(candidate for candidate in candidates if candidate)
    if thresholders and None in candidates:
        raise SettingError("null cannot be a candidate. `fixed` is a cut at 0.5", "thresholder")
    grid_points(recipe.method, for_method)  # So that an error names the path as it was typed.
    method = Tuned(
        method=recipe.method,
        grid=for_method,
        thresholders=thresholders,
        metric=tuning.metric,
        folds=tuning.folds,
    )
    return replace(recipe, method=method, thresholder=None)


def _outside_arm(entry: RecipeEntry, protocol: Protocol, shared_grid: Grid) -> Arm:
    """A file holds the predictions of one level, which the entry names with `set`."""
    for path in entry.set:
        if not protocol_key(path):
            raise SettingError("beside `predictions`, only keys of the protocol can be set", f"set.{path}")
    own = {path.removeprefix("evaluate."): value for path, value in entry.set.items()}
    point = {}
    for path, values in shared_grid.items():
        if not sets_level(path):
            continue
        key = path.removeprefix("evaluate.")
        if key not in own or own[key] not in values:
            raise SettingError(
                f"the grid varies {key}, so say which of its levels these predictions are for, "
                f"as in `set: {{{key}: {value_text(values[0])}}}`"
            )
        point[path] = values[values.index(own[key])]
    if (spoilt := degradation(protocol)).keys() - own.keys():
        raise SettingError(
            f"this experiment spoils the training rows, and {entry.name} does not say that it was trained so. "
            "Train it on the labels in the `-training.csv` files of splits/, and declare that with "
            f"`set: {settings_text(spoilt)}`. Or give the experiment its own `recipes`, without this entry"
        )
    recipe = build(Recipe, {"method": "binary_relevance", "evaluate": override(protocol, own)})
    return Arm(str(entry.name), point, recipe, entry.predictions)
