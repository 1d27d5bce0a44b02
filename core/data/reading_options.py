"""The options of reading, checked and put in the form that interpreters take."""

from collections.abc import Sequence

from labelweave.core.data.decisions import CONVENTIONS
from labelweave.core.errors import DataError, listed

_NAMED_SEPARATORS = {"space": " ", "tab": "\t", "\\t": "\t", "newline": "\n", "\\n": "\n"}


def conventions_of(decimal: str | None, dates: str | None) -> dict[str, str | None]:
    chosen = {"number": decimal, "date": dates}
    for role, value in chosen.items():
        if value not in (None, *CONVENTIONS[role]):
            raise DataError(
                f"the spelling of a {role} must be one of {listed(CONVENTIONS[role])}, not {value!r}"
            )
    return chosen


def separators_of(separator: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if separator is None:
        return None
    marks = [separator] if isinstance(separator, str) else list(separator)
    if not all(isinstance(mark, str) and mark for mark in marks) or ("none" in marks and marks[1:]):
        raise DataError(
            f"a separator is a mark such as ';', or space, tab, newline or none, not {separator!r}"
        )
    return tuple(_NAMED_SEPARATORS.get(mark, mark) for mark in marks if mark != "none")


def marks_of(marks: str | None) -> tuple[str, str] | None:
    if marks is None:
        return None
    yes, _, no = marks.partition("/")
    if not yes.strip() or yes.strip().lower() == no.strip().lower():
        raise DataError(
            f"the marks are the word for yes, a slash and the word for no, as in tak/nie, not {marks!r}"
        )
    return yes, no
