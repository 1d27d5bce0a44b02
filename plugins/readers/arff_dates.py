"""Dates in the format that an ARFF header declares, which is a pattern of Java's SimpleDateFormat."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from labelweave.core import quoted
from labelweave.plugins.readers.declared import DeclaredDate

_PIECE = re.compile(r"'((?:[^']|'')++)'|'(')|(([a-zA-Z])\4*)|(.)")
_NUMBERS = "yYMLdDHkhKmsSu"
_WORDS = {"M": "[a-z]+", "L": "[a-z]+", "E": "[a-z]+", "G": "[a-z]+", "a": "[ap]m"}
_ZONE = r"[a-z]*(?:[-+]\d\d?(?::?\d\d)?)?"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SAME_AS = {"Y": "y", "L": "M"}


class DateFormat:
    def __init__(self, pattern: str) -> None:
        """Raises ValueError for a pattern that cannot be followed."""
        self.pattern, self._letters = pattern, list[str]()
        pieces, expression = _PIECE.findall(pattern), ""
        for (literal, quote, run, letter, mark), following in zip(pieces, [*pieces[1:], [""] * 5]):
            if not run:
                expression += re.escape(literal.replace("''", "'") + quote + mark)
                continue
            if letter in _NUMBERS and not (letter in "ML" and len(run) > 2):
                # Only a number that touches the next field has a fixed width.
                field = rf"\d{{{len(run)}}}" if following[2] and following[3] in _NUMBERS else r"\d{1,9}+"
            elif letter in _WORDS or letter in "zZX":
                field = _WORDS.get(letter, _ZONE).replace("]+", "]++")
            else:
                raise ValueError(f"{run!r} in the date format {quoted(pattern)} is not supported")
            expression += f" *+({field})"
            self._letters.append(_SAME_AS.get(letter, letter))
        if {"y", "m", "d"} <= set(self._letters) and "M" not in self._letters:
            raise ValueError(
                f"the date format {quoted(pattern)} has no month. MM is the month, mm the minute"
            )
        self._expression = re.compile(expression, re.IGNORECASE)

    def read(self, text: str) -> str:
        """The date in ISO spelling, on the writer's own clock. Raises ValueError if it does not fit."""
        if match := self._expression.match(text):
            with suppress(ValueError, OverflowError):
                moment = _moment(dict(zip(self._letters, match.groups())))
                # A time of day that the format leaves out is kept.
                rest = "" if set(self._letters) & set("HkhK") else text[match.end() :]
                date = DeclaredDate(moment.date().isoformat() + rest if rest else moment.isoformat(" "))
                date.as_typed = text
                return date
        if not text or re.match(r"\d{4}-\d\d-\d\d", text):
            return text
        raise ValueError(f"{quoted(text)} is not a date in its declared format, {quoted(self.pattern)}")


def _moment(fields: dict[str, str]) -> datetime:
    year, month = fields.get("y", "1970"), fields.get("M", "1")
    # Two-digit years follow POSIX, since Java's century moves with today's date.
    century = 0 if len(year) != 2 else 1900 if int(year) >= 69 else 2000
    hour = int(fields.get("H", 0)) + int(fields.get("k", 0)) % 24
    if on_dial := fields.get("h") or fields.get("K"):
        hour = int(on_dial) % 12 + 12 * (fields["a"].lower() == "pm") if "a" in fields else int(on_dial)
    moment = datetime(
        century + int(year),
        int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1,
        int(fields.get("d", 1)),
        hour,
        int(fields.get("m", 0)),
        int(fields.get("s", 0)),
    )
    return moment if "d" in fields else moment + timedelta(int(fields.get("D", 1)) - 1)
