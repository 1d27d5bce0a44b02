"""Settings, each declared once: the declaration gives the constructor, validation, help and recipes."""

import dataclasses
import operator
from abc import ABC
from collections.abc import Mapping
from functools import cache
from math import isfinite
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from labelweave.core.errors import SettingError, nearest_name, quoted, under_key
from labelweave.core.parts.overrides import override
from labelweave.core.parts.registry import KINDS, catalogue

_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", NoneType: "null"}


@dataclasses.dataclass(frozen=True)
class Param:
    """A setting's help and bounds, as in `c: Annotated[float, Param("penalty", gt=0)] = 1.0`."""

    help: str
    gt: float | None = None
    ge: float | None = None
    lt: float | None = None
    le: float | None = None

    @property
    def bounds(self) -> str:
        limits = [(words, getattr(self, key)) for key, words in _BOUNDS.items()]
        return " and ".join(f"{words} {limit:g}" for words, limit in limits if limit is not None)

    def allows(self, value: float) -> bool:
        limits = [(getattr(operator, key), getattr(self, key)) for key in _BOUNDS]
        return all(limit is None or compare(value, limit) for compare, limit in limits)


class Declared(NamedTuple):
    hint: Any
    param: Param


def default(spec: Any) -> Any:
    """A default written as in a recipe, such as `default("linear_svm")` or `default({})`."""
    return dataclasses.field(default_factory=lambda: spec)


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Settings:
    """An immutable, validated group of settings."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, (hint, param) in declarations(type(self)).items():
            with under_key(name):
                value = build(hint, getattr(self, name))
                for item in value if isinstance(value, tuple) else [value]:
                    if type(item) in (int, float) and not param.allows(item):
                        raise SettingError(f"must be {param.bounds}, not {item}")
            object.__setattr__(self, name, value)
        self.check()

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        """Override to accept a short form: return the mapping that it stands for."""
        return value

    def check(self) -> None:
        """Override to raise SettingConflict where settings disagree with each other."""

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """The settings. With `deep`, also those of inner parts, named like `learner__c`."""
        params = {name: getattr(self, name) for name in declarations(type(self))}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params"):
                params.update({f"{name}__{key}": inner for key, inner in value.get_params(deep=True).items()})
        return params

    def set_params(self, **changes: Any) -> Self:
        """A copy with these changes, since settings are immutable."""
        return override(self, {key.replace("__", "."): value for key, value in changes.items()})

    def __sklearn_clone__(self) -> Self:
        return self


class Part(Settings, ABC):
    """An interchangeable part. It holds settings only; fitting returns a separate Fitted object."""

    kind: ClassVar[str]
    example: ClassVar[Mapping[str, Any]] = {}
    """Values for its required settings, with which the contract checks can build it."""

    check_needs: ClassVar[str | None] = None
    """A setting whose default the contract checks must not use, such as a model that would be downloaded."""

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        if kind:
            cls.kind, KINDS[kind] = kind, cls

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return {"use": value} if isinstance(value, str) else value


def declarations(settings: type) -> dict[str, Declared]:
    """Each setting's type and Param."""
    return _declarations(settings)


@cache
def _declarations(settings: type) -> dict[str, Declared]:
    hints = get_type_hints(settings, include_extras=True)
    return {
        field.name: Declared(*get_args(hint)[:2])
        if get_origin(hint) is Annotated
        else Declared(hint, Param(""))
        for field in dataclasses.fields(settings)
        for hint in [hints[field.name]]
    }


def describe_type(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " or ".join(map(describe_type, arguments))
    if origin is Literal:
        return " or ".join(map(str, arguments))
    if origin is tuple:
        return f"a list, each {describe_type(arguments[0])}"
    if isinstance(hint, type) and issubclass(hint, Part):
        return f"{'an' if hint.kind[0] in 'aeiou' else 'a'} {hint.kind}"
    return "anything" if hint is Any else _WORDS.get(hint, "a mapping")


def build(hint: Any, value: Any) -> Any:
    """The one rule that turns plain data, as in a recipe, into a value of the type `hint`."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return value
    if origin in (Union, UnionType):
        if value is None and NoneType in arguments:
            return None
        options = [option for option in arguments if option is not NoneType]
        if isinstance(value, list | tuple):
            options.sort(key=lambda option: getattr(option, "__origin__", None) is not tuple)
        return build(type(value) if type(value) in options else options[0], value)
    if origin is tuple:
        items = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
        return tuple(_build_at(place, arguments[0], item) for place, item in enumerate(items))
    if origin is dict and isinstance(value, Mapping):
        return {str(key): _build_at(key, arguments[1], item) for key, item in value.items()}
    if origin is Literal and isinstance(value, str):
        if value in arguments:
            return value
        raise SettingError(f"{quoted(value)} is not a choice. {nearest_name(value, arguments)}")
    if origin is None and issubclass(hint, Settings):
        if isinstance(value, hint):
            return value
        value = hint.spelt_out(value)
        if issubclass(hint, Part):
            return _build_part(hint, value)
        if isinstance(value, Mapping | None):
            return _construct(hint, value or {})
    elif isinstance(value, bool) == (hint is bool):
        if hint is int and isinstance(value, Integral):
            return int(value)
        if hint is float and isinstance(value, Real) and isfinite(value):
            return float(value)
        if hint in (bool, str) and isinstance(value, hint):
            return value
    raise SettingError(f"must be {describe_type(hint)}, not {quoted(value)}")


def _build_at(key: object, hint: Any, value: Any) -> Any:
    with under_key(key):
        return build(hint, value)


def _build_part(interface: type[Part], spec: Any) -> Any:
    if not isinstance(spec, Mapping) or not isinstance(spec.get("use"), str):
        raise SettingError(
            f"must be the name of {describe_type(interface)}, or a mapping with that name under 'use', "
            f"not {quoted(spec)}"
        )
    part = catalogue().find(interface.kind, spec["use"]).load()
    return _construct(part, {key: item for key, item in spec.items() if key != "use"})


def _construct(settings: Any, values: Mapping[str, Any]) -> Any:
    known = declarations(settings)
    for key in values:
        if key not in known:
            raise SettingError(f"unknown key. {nearest_name(key, known)}", str(key))
    for field in dataclasses.fields(settings):
        if field.name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise SettingError("this key is required", field.name)
    return settings(**values)


def name_of(part: Part) -> str:
    entry = catalogue().entry_of(type(part))
    return entry.name if entry else type(part).__name__


def filled(value: Any) -> Any:
    """The inverse of `build`: plain data, with every default written out."""
    if isinstance(value, Settings):
        head = {"use": name_of(value)} if isinstance(value, Part) else {}
        return head | filled(value.get_params())
    if isinstance(value, dict):
        return {key: filled(item) for key, item in value.items()}
    return [filled(item) for item in value] if isinstance(value, list | tuple) else value
