"""What a column is for. Its values say, and its name only breaks a tie."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelweave.core import UNSPACED, has_id_name, is_missing, name_key
from labelweave.plugins.interpreters.list_columns import list_role, list_separator
from labelweave.plugins.interpreters.spelling import SERIAL_DATE, UNIX_TIME, read_column
from labelweave.plugins.interpreters.units import unit_form

_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|number|key|ref)\.?$|#$|^(index|row|ticket|num)$")
_COUNTED_NAME = re.compile(r"(?i)year|month|week|day|age")
_DATE_NAME = re.compile(
    r"(?i)(^|[\W_])(?<!to[\W_])(date|datum|datetime|timestamp)([\W_]|$)|[a-z](?-i:Date)$|日期"
    r"|^(opened|created|updated|closed)([\W_](utc|ts|ms|us|ns|time|epoch))?$|ed[\W_]?(at|on)$"
)
_TEXT_NAME = re.compile(r"(?i)text|body|message|description|comments?|notes?")
_DECIMAL = re.compile(r"-?\d+\.\d+(e-?\d+)?")
_CODE = re.compile(r"(?=.*\d)[\w.:/#+=-]+|\S+@\S+")
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_SAMPLE = 1000
_MOST_ID_CATEGORIES = 50
_FEWEST_GROUPS = 10


class Guess(NamedTuple):
    role: str
    form: str | None = None
    is_carried: bool = False  # Whether it goes to the output although it is a feature.
    groups: int = 0  # For an id whose rows belong together, how many groups it makes.


def infer_role(name: str, cells: NDArray[Any]) -> Guess:
    if cells.ndim > 1:
        return Guess("vector")
    spaced = cells[:: len(cells) // _SAMPLE + 1].tolist()
    if "" in spaced:
        filled = cells[cells != ""]
        spaced = filled[:: len(filled) // _SAMPLE + 1].tolist()
    plainly_numbers = all(map(_DECIMAL.fullmatch, spaced[:20])) and len(spaced) >= 20
    if plainly_numbers and len(set(spaced[:20])) > 12 and not has_id_name(name):
        return Guess("number")
    sample = [text.strip() for text in spaced if not is_missing(text)]
    if has_id_name(name) and _could_be_ids(sample):
        return _id_role(cells)
    if not sample:
        return Guess("ignore")
    if role := list_role([cell for cell in spaced if not is_missing(cell)]):
        return Guess(role)
    if all(map(str.isdecimal, sample)) and (role := _role_of_digits(name, cells, sample)):
        return Guess(role)
    return _measure(name, sample) or _role_of_words(name, sample)


def _could_be_ids(sample: list[str]) -> bool:
    """Fractions and sentences are none, whatever their column is called."""
    are_fractions = all(re.fullmatch(r"-?\d+([.,]\d+)?", text) for text in sample) and any(
        re.search(r"[.,]\d*[1-9]", text) for text in sample
    )
    return not (are_fractions or sum(len(text.split()) for text in sample) > 4 * len(sample))


def _id_role(cells: NDArray[Any]) -> Guess:
    """Under an id's name, a few values are a category, and many that repeat are groups."""
    counts = Counter(cells.tolist())
    sizes = [count for text, count in counts.items() if not is_missing(text)]
    rows = sum(sizes)
    if 1 < len(sizes) <= _MOST_ID_CATEGORIES and rows >= len(sizes) * max(len(sizes) / 2, 2):
        return Guess("category", is_carried=True)
    shared_rows = sum(size for size in sizes if size > 1)
    makes_groups = len(sizes) >= _FEWEST_GROUPS and 10 * shared_rows >= rows and 3 * max(sizes) <= rows
    return Guess("id", groups=len(sizes) * makes_groups)


def _role_of_digits(name: str, cells: NDArray[Any], sample: list[str]) -> str | None:
    if _DATE_NAME.search(name) and all(map(UNIX_TIME.fullmatch, sample)):
        return None
    distinct = set(sample)
    coded = any(len(text) > 15 or (len(text) > 1 and text[0] == "0") for text in distinct)
    head = [int(text) for text in cells[:50] if text.isdecimal() and len(text) < 16]
    counting = len(head) >= 10 and set(np.diff(head)) == {1} and len(head) == len(cells[:50])
    counts_time = _COUNTED_NAME.fullmatch(name.strip()) or _DATE_NAME.search(name.strip())
    is_serial = _SERIAL_NAME.search(name.strip()) or (counting and not counts_time)
    if len(distinct) == len(sample) > 2 * (name_key(name) != "row") and (coded or is_serial):
        return "id"
    return "category" if coded else None


def _measure(name: str, sample: list[str]) -> Guess | None:
    """Dates, numbers, or numbers with a unit."""
    # Only its name tells a spreadsheet's day counts, or seconds since 1970, from other numbers.
    are_counts = any(SERIAL_DATE.fullmatch(text) or UNIX_TIME.fullmatch(text) for text in sample)
    varied = len(set(sample)) > min(len(sample) / 2, 12)
    for role in ("date", "number") if _DATE_NAME.search(name) or not are_counts else ("number",):
        if read_column(np.array(sample[:20], object), role).unreadable.all():
            continue
        unreadable = read_column(np.array(sample, object), role).unreadable.mean()
        # A stray word among numbers is a slip to report, not a reason to treat them all as words.
        if unreadable == 0 or (unreadable <= 0.25 and varied):
            return Guess(role, unit_form(sample) if unreadable and role == "number" else None)
    might_have_units = (
        sum(len(text) < 60 and any(map(str.isdigit, text)) for text in sample[:20]) >= len(sample[:20]) / 2
    )
    form = unit_form(sample) if might_have_units else None
    return Guess("number", form) if form else None


def _role_of_words(name: str, sample: list[str]) -> Guess:
    distinct = set(sample)
    if _TEXT_NAME.fullmatch(name.strip()) is None and (separator := list_separator(sample)):
        return Guess("list", separator)
    words = np.mean([len(_WORD.findall(text[:200])) for text in sample])
    if len(distinct) == len(sample) > 2 and words == 1 and _are_codes(sample):
        return Guess("id")
    # Values that seldom repeat teach nothing as categories, but their words and pieces may.
    varied = len(distinct) > (len(sample) / 2 if words >= 2 else max(len(sample) / 2, 20))
    wordy = words >= 4 or (words >= 2 and len(distinct) > 100)
    return Guess("text" if varied or wordy or _TEXT_NAME.fullmatch(name.strip()) else "category")


def _are_codes(sample: list[str]) -> bool:
    """Addresses and file names are text where they differ in their words, and not only in their digits."""
    if np.mean([len(text) < 300 and bool(_CODE.fullmatch(text)) for text in sample]) <= 0.9:
        return False
    wordings = [
        tuple(re.findall(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])", text)) for text in sample if "@" not in text
    ]
    return len(set(wordings)) < 2 or sum(map(len, wordings)) < 3 * len(wordings)
