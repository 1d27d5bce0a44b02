"""Which row of a sheet names its columns, judged by how each row's cells compare with those below them."""

import re
from collections import Counter
from itertools import pairwise
from statistics import median

from labelweave.core import Source, is_missing, listed, name_key

Row = tuple[int, list[str]]
"""A line number and its cells."""

USUAL_NAMES = frozenset(["id", "text", "tag", "tags", "label", "labels", "标签"])
_OWN_NAME = "lw_status"  # One of the columns that `tag` adds to the header.
_TITLE_CELLS = 4
_TITLE_ROWS = 10
_COMPARED_COLUMNS = 40
_NUMBER = re.compile(r"[-+]?(\d+|\d*[.,]\d+)(e[-+]?\d+)?")
_CAPTION = re.compile(r"\b(19|20)\d\d\b|\d[-/.]\d\d?[-/.]\d|:( |$)")  # A year, a date, or "Author: Ann".


def filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def header_place(sample: list[Row]) -> int:
    """The first row that spans the table, unless that is a title with the names in a row below it."""
    rows = [cells for _, cells in sample]
    for place, cells in enumerate(rows):
        if _OWN_NAME in cells:
            return place
    first = _first_spanning(rows)
    for place, cells in enumerate(rows[:first]):  # Its last columns may have no names.
        if len(USUAL_NAMES.intersection(map(name_key, cells))) > 1:
            return place
    if _has_usual_name(rows[first]):
        return first
    found, captions = first, True
    for place in range(first + 1, min(first + _TITLE_ROWS, len(rows) - 1)):
        above, cells = rows[place - 1], rows[place]
        # A row that names groups of columns may be long, but it has gaps.
        if filled(above) > max(_TITLE_CELLS, filled(cells) - 1) or _is_data(above, rows[place:]):
            break
        captions = captions and (filled(above) < 2 or any(map(_CAPTION.search, above)))
        verdicts = _verdicts(cells, rows[place + 1 :])
        stands_out = 2 * (verdicts["unlike"] + verdicts["new"]) >= filled(cells[:_COMPARED_COLUMNS])
        signs = stands_out + _has_usual_name(cells) + captions
        if signs >= 2 and not verdicts["like"] and _first_spanning(rows[place:]) == 0:
            found = place
            if _has_usual_name(cells) or not any(map(_CAPTION.search, cells)):
                break
    return found


def check_header(sample: list[Row], source: Source) -> None:
    """Stop if the first of these rows looks like data, or if the second looks as much like a header."""
    header, *body = (cells for _, cells in sample)
    if not body or _has_usual_name(header) or _OWN_NAME in header:
        return
    advice = "If it is the header, name one of its columns id, text or tags"
    if _is_data(header, body):
        raise source.error(
            f"the first row must name the columns, but it holds {listed(header, 4)}, like the rows below it. "
            f"Add a row of names above it. {advice}",
            sample[0][0],
        )
    if 2 <= filled(header) <= _TITLE_CELLS:
        verdicts = _verdicts(body[0], body[1:])
        if verdicts["unlike"] and verdicts["unlike"] + verdicts["new"] >= filled(header):
            raise source.error(
                f"either this row or the next, {listed(body[0], 4)}, could be the header. "
                f"If this row is a title, remove it. {advice}",
                sample[0][0],
            )


def _first_spanning(rows: list[list[str]]) -> int:
    """Most titles and notes fill only a cell or two."""
    counts = sorted(map(filled, rows))
    width = counts[-1] if len(counts) < 20 else counts[-2]
    for place, cells in enumerate(rows):
        count = filled(cells)
        # A data frame's index has no name.
        if count + (not cells[0].strip() and count > 1) >= width or count > max(2, width / 2):
            return place
    return 0


def _has_usual_name(cells: list[str]) -> bool:
    return not USUAL_NAMES.isdisjoint(map(name_key, cells))


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    verdicts = _verdicts(cells, below)
    return verdicts["like"] > verdicts["unlike"]


def _verdicts(cells: list[str], below: list[list[str]]) -> Counter[str]:
    """How many of a row's cells get each verdict."""
    keys = [name_key(cell) for cell in cells[:_COMPARED_COLUMNS]]
    others = [[name_key(cell[:200]) for cell in row[:_COMPARED_COLUMNS]] for row in below]
    # Joined files repeat their titles and their header.
    others = [
        row for row in others if sorted(row) != sorted(keys) or not any(map(str.isalpha, "".join(keys)))
    ]
    columns = [[row[j] for row in others if j < len(row)] for j in range(len(keys))]
    pairs = [
        (key, [value for value in column if not is_missing(value)]) for key, column in zip(keys, columns)
    ]
    pairs = [(key, column) for key, column in pairs if column and not is_missing(key)]
    numerals = [(key, column) for key, column in pairs if _NUMBER.fullmatch(key)]
    steps = [b - a for a, b in pairwise(float(key.replace(",", ".")) for key, _ in numerals)]
    # Columns are also named 0, 1, 2, or by years, or by wavelengths.
    counts_up = set(steps) == {1} or (len(steps) >= 4 and min(steps) > 0)
    if counts_up and not all(key in column for key, column in numerals):
        pairs = [pair for pair in pairs if pair not in numerals]
    verdicts = Counter(_verdict(key, column) for key, column in pairs)
    # A form's long header may hold many sentences, but a short header seldom holds one that asks nothing.
    if len(cells) <= _TITLE_CELLS and not verdicts["like"]:
        verdicts["like"] = any(_is_sentence_among_others(key, column) for key, column in pairs)
    return verdicts


def _is_sentence_among_others(cell: str, column: list[str]) -> bool:
    # Lengths are in bytes, so that Chinese compares with English.
    is_sentence = len(cell.encode()) > 60 or (len(cell.encode()) > 20 and cell.endswith((".", "!", "。")))
    return is_sentence and "?" not in cell and median(len(value.encode()) for value in column) >= 25


def _verdict(cell: str, column: list[str]) -> str:
    """Whether a cell is `like` its column's values, `unlike` them, `new` among values that repeat, or none."""
    most = 0.8 * len(column)
    numbers = [float(value.replace(",", ".")) for value in column if _NUMBER.fullmatch(value)]
    if len(numbers) >= most:
        if not _NUMBER.fullmatch(cell):
            return "unlike"
        low, high = min(numbers), max(numbers)
        is_near = len(numbers) < 10 or 2 * low - high <= float(cell.replace(",", ".")) <= 2 * high - low
        return "like" if is_near else ""
    # Codes and dates keep one pattern of letters, digits and marks.
    patterns = Counter(_pattern(value) for value in column if re.search(r"\d", value))
    if patterns[_pattern(cell)] >= most:
        return "like"
    is_short = len(cell.split()) <= 2
    if is_short and any(count >= most for count in patterns.values()) and not re.search(r"\d", cell):
        return "unlike"
    items = Counter(item for value in column for item in _items(value))
    # A form's tick box repeats its column's name, and nothing else.
    if len(items) > 1 and 2 * sum(item in items for item in _items(cell)) >= len(_items(cell)):
        return "like"
    if is_short and sum(len(value) >= max(12, 1.5 * len(cell)) for value in column) >= most:
        return "unlike"  # A word or two above sentences.
    repeats = sum(count for count in items.values() if count > 1)
    return "new" if len(items) > 1 and repeats >= 0.9 * items.total() else ""


def _pattern(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _items(text: str) -> list[str]:
    return [item.strip(" []'\"") for item in re.split("[;,|]", text)]
