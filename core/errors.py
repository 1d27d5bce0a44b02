"""Errors that a user can mend, and helpers for wording them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class LabelweaveError(ValueError):
    """A mistake in a file, a setting or a call. The command line prints it and exits with 2."""


class DataError(LabelweaveError):
    pass


class ModelFileError(LabelweaveError):
    pass


class PluginError(LabelweaveError):
    pass


class NotFittedError(LabelweaveError, AttributeError):
    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted_error, self.args


class SettingError(LabelweaveError):
    """A bad setting. Its path grows as the error passes out through the settings that hold it."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(problem, path)
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}" if self.path else self.problem


class SettingConflict(SettingError):
    """Settings that are each valid, but not together. A grid skips such a point."""


class LabelweaveWarning(UserWarning):
    pass


class Remark(LabelweaveWarning):
    """A warning that the model or result also keeps, so that a command can print it with the rest."""


def not_fitted_error(message: str) -> NotFittedError:
    """Where scikit-learn is loaded, the error is also of its class, which its tools catch."""
    theirs = sys.modules.get("sklearn.exceptions")
    bases = (NotFittedError, theirs.NotFittedError) if theirs else (NotFittedError,)
    error: NotFittedError = type("NotFittedError", bases, {"__module__": __name__})(message)
    return error


@contextmanager
def under_key(key: object) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise type(error)(error.problem, f"{key}.{error.path}" if error.path else str(key)) from None


@contextmanager
def in_file(name: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise LabelweaveError(f"{name}: {error}") from None


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listed(names: Iterable[object], most: int = 8) -> str:
    names = [quoted(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def nearest_name(name: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to `name`, or else lists the choices."""
    from difflib import get_close_matches

    valid = list(valid)
    if close := get_close_matches(str(name)[:100].lower(), valid[:5000], n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The choices are {listed(valid, 20)}." if valid else "There is nothing to choose here."


def import_extra(module: str, extra: str) -> Any:
    """Import an optional library, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PluginError(
            f"this needs {module.split('.')[0]}, from labelweave's {extra!r} extra. "
            f"In a checkout, run: pip install '.[{extra}]' ({error})"
        ) from None
