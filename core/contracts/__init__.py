"""Executable contracts for every kind of part, for pytest and for `labelweave plugins --check`."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from labelweave.core.contracts.cases import ContractError, NeedsSettings
from labelweave.core.contracts.kinds import CHECKS
from labelweave.core.contracts.pipelines import check_recipe, check_weights, recipe_around
from labelweave.core.errors import LabelweaveWarning, SettingError
from labelweave.core.parts.blame import plugin_place
from labelweave.core.parts.interfaces import Learner, Method
from labelweave.core.parts.registry import KINDS, catalogue
from labelweave.core.parts.settings import Part, Settings, build, declarations, filled
from labelweave.core.parts.yaml_text import read_yaml
from labelweave.core.pipeline.recipe import read_recipe

__all__ = ["ContractError", "NeedsSettings", "check_part"]


def check_part(kind: str, name: str, settings: Mapping[str, Any] | None = None) -> None:
    """Raise ContractError, which says how to comply, unless the registered part or recipe keeps its contract."""
    entry = catalogue().find(kind, name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LabelweaveWarning)
        if kind == "recipe":
            with _placed(recipe := read_recipe(name)):
                check_recipe(recipe)
            return
        if kind == "study":
            if not isinstance(read_yaml(entry.load()), dict):
                raise ContractError("A study must be a mapping with `recipes` and `data`.")
            return
        if settings is None and (needed := entry.load().check_needs):
            raise NeedsSettings(f"it needs the setting {needed!r}; pass settings to check_part")
        try:
            part = build(
                KINDS[kind], {"use": name, **(entry.load().example if settings is None else settings)}
            )
        except SettingError as error:
            if settings is None and "required" in error.problem:
                raise NeedsSettings(
                    f"it needs the setting {error.path!r}; pass settings to check_part"
                ) from None
            raise
        with _placed(part):
            _check_built(kind, part)


@contextmanager
def _placed(settings: Settings) -> Iterator[None]:
    """Add the plugin's own file and line to a failure."""
    try:
        yield
    except ContractError as error:
        place = plugin_place(error.__cause__, settings)
        raise ContractError(f"{error} ({place})" if place else str(error)) from error.__cause__


def _check_built(kind: str, part: Part) -> None:
    declared = declarations(type(part))
    if vague := [setting for setting, declaration in declared.items() if not declaration.param.help]:
        raise ContractError(
            f'Declare {vague[0]!r} as Annotated[type, Param("what it is")], so that it has help.'
        )
    before = repr(vars(part))
    if kind in CHECKS:
        CHECKS[kind](part)
    # A setting that may be any object, such as another library's estimator, cannot be saved.
    if recipe := recipe_around(kind, part):
        check_recipe(recipe, saved=not any(declaration.hint is Any for declaration in declared.values()))
    if recipe and isinstance(part, Method | Learner) and part.honours_weights:
        check_weights(recipe)
    if repr(vars(part)) != before or build(KINDS[kind], filled(part)) != part:
        raise ContractError("A part must hold settings only. Return what was learned in a Fitted object.")
