"""The base class of everything that fitting returns."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar, dataclass_transform

FITTED_CLASSES: dict[str, type["Fitted"]] = {}
"""The only classes that a model file may name. Importing a registered part enters those that it uses."""


@dataclass_transform(frozen_default=True)
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Frozen:
    pass


class Fitted(_Frozen):
    """A frozen record of arrays, numbers, text, tuples and other Fitted objects.

    Model files name it by its package and class, and its fields by their names. To rename a class
    and still open old files, pass the old name: `class New(Fitted, saved_as="Old")`.
    """

    saved_name: ClassVar[str]

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        cls.saved_name = f"{cls.__module__.split('.')[0]}.{saved_as or cls.__name__}"
        earlier = FITTED_CLASSES.get(cls.saved_name, cls)
        if earlier.__module__ != cls.__module__:
            raise TypeError(f"{earlier.__module__} already has a Fitted class named {cls.saved_name}")
        FITTED_CLASSES[cls.saved_name] = cls

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self.fields()  # Leaves out cached properties.

    def remarks(self) -> list[str]:
        """Sentences on what was approximated, skipped or left unconverged in fitting this object."""
        return []

    def tallies(self) -> dict[str, int]:
        """Counts worth reporting with a result, such as a chain's links. A model's parts add up."""
        return {}


def walk_fitted(value: Any) -> Iterator[Fitted]:
    if isinstance(value, Fitted):
        yield value
        value = tuple(value.fields().values())
    if isinstance(value, tuple):
        for item in value:
            if isinstance(item, Fitted | tuple):
                yield from walk_fitted(item)


def all_remarks(fitted: Fitted) -> list[str]:
    return list(dict.fromkeys(remark for inner in walk_fitted(fitted) for remark in inner.remarks()))


def all_tallies(fitted: Fitted) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for inner in walk_fitted(fitted):
        totals.update(inner.tallies())
    return dict(totals)
