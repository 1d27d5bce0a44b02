"""From rows of cells, as in a CSV file or a worksheet, to tables: the header, and what is not data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from labelweave.core import Source, Table, listed, name_key, quoted
from labelweave.plugins.readers.header import USUAL_NAMES, Row, check_header, filled, header_place

__all__ = [
    "CHUNK_CELLS",
    "CHUNK_CHARACTERS",
    "SAMPLE_ROWS",
    "Row",
    "filled",
    "header_line",
    "header_place",
    "numbered",
    "table_of_cells",
    "tables_from_rows",
]

SAMPLE_ROWS = 60
CHUNK_CELLS = 400_000
CHUNK_CHARACTERS = 2_000_000
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|sum:?|合计|总计")


def table_of_cells(names: list[str], rows: list[list[str]], lines: list[int], source: Source) -> Table:
    grid = np.array(rows, dtype=object).reshape(len(rows), len(names))
    cells = dict(zip(names, np.ascontiguousarray(grid.T)))
    return Table(np.empty((len(rows), 0)), (), cells, source=str(source), lines=np.array(lines, int))


def _filled_rows(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def header_line(rows: Iterator[Row]) -> int:
    """The header's line, or 1 if there is no row. It takes only the first rows."""
    sample = list(islice(_filled_rows(rows), SAMPLE_ROWS))
    return sample[header_place(sample)][0] if sample else 1


def numbered(names: list[str]) -> list[str]:
    """A repeated name becomes `Labels`, `Labels.1`, `Labels.2`, as in pandas."""
    taken = set(map(name_key, names))
    repeats: dict[str, int] = {}
    distinct = []
    for name in names:
        key, candidate = name_key(name), name
        if key in repeats:
            while name_key(candidate) in taken:
                repeats[key] += 1
                candidate = f"{name}.{repeats[key]}"
            taken.add(name_key(candidate))
        repeats.setdefault(key, 0)
        distinct.append(candidate)
    return distinct


def _spellings(names: list[str]) -> set[str]:
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    return {case(name.strip()) + end for name in names if name.strip() for case in cases for end in ("", " ")}


def _starts_another_file(row: Row, previous: Row, top: list[Row], source: Source) -> bool:
    """Whether `row` is the header again, which is the last of the `top` rows. Another header is an error."""
    *titles, (first_line, header) = top
    keys, names = ([name_key(cell) for cell in cells if cell.strip()] for cells in (row[1], header))
    if keys == names:
        # A title as wide as the table would pass for a row.
        word = "".join(previous[1]).split()[0]
        if previous[0] > first_line and any(word == "".join(cells).split()[0] for _, cells in titles):
            raise source.error("this row looks like the title of a second file. Remove it", previous[0])
        return True
    shared = set(keys) & set(names)
    # Form tools put a second row of names just below the first.
    is_partly = len(shared) >= 2 and shared & USUAL_NAMES and previous[0] > first_line
    if is_partly or sorted(keys) == sorted(names):
        raise source.error(
            f"this row, {listed(row[1], 4)}, looks like the header of a second file, but it differs from the "
            f"header on line {first_line}. Give both parts the same columns, in the same order",
            row[0],
        )
    return False


def tables_from_rows(
    rows: Iterator[Row], source: Source, ragged: bool, points_may_group: bool = False, line: int | None = None
) -> Iterator[Table]:
    """`ragged` says that a row may leave out its empty cells at the end. `line` is the header's, if known."""
    rows = _filled_rows(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise source.error("it is empty")
    place = header_place(sample) if line is None else [number for number, _ in sample].index(line)
    top, body = sample[: place + 1], sample[place + 1 :]
    names_line, header = top[-1]
    check_header([top[-1], *body], source)
    names = [" ".join(name.split()) for name in header]
    while not names[-1]:
        names.pop()
    used = [
        j
        for j, name in enumerate(names)
        if name or any(cells[j : j + 1] not in ([], [""]) for _, cells in body)
    ]
    unused = set(range(len(names))) - set(used)
    titles = numbered([names[j] or ("Unnamed: 0" if j == 0 else f"column {j + 1}") for j in used])

    def checked(line: int, cells: list[str]) -> list[str]:
        if len(cells) < len(names) and ragged:
            cells = cells + [""] * (len(names) - len(cells))
        nameless = [j for j, cell in enumerate(cells) if (j >= len(names) or j in unused) and cell.strip()]
        if nameless and (ragged or len(cells) == len(header)):
            raise source.error(
                f"column {nameless[0] + 1} holds {quoted(cells[nameless[0]])}, but has no name in the header on line "
                f"{names_line}. Name it, or remove it. If it holds further tags, name it as in `tags 2`",
                line,
            )
        if nameless or len(cells) < len(names):
            raise source.error(
                f"this row has {len(cells)} cells, but the header on line {names_line} names {len(used)}. "
                f"It starts with {quoted(cells[0])}. If a cell holds the separator, put it in quotes",
                line,
            )
        return [cells[j] for j in used]

    def table(lines: list[int], chunk: list[list[str]]) -> Table:
        return replace(table_of_cells(titles, chunk, lines, source), points_may_group=points_may_group)

    # Files joined end to end repeat their header. One of numbers, or of one cell, could also be a row of data.
    may_repeat = len(used) > 1 and any(map(str.isalpha, "".join(header)))
    repeated_titles = [cells for _, cells in top[:-1]]
    # Looking up the cell at each end spares most rows a closer look.
    telling = {cells[0] for cells in repeated_titles} | _spellings(header)
    lines: list[int] = []
    chunk: list[list[str]] = []
    characters, previous = 0, top[-1]
    for row in chain(body, rows):
        line, cells = row
        if (cells[0] in telling or cells[-1] in telling or cells == header) and (
            cells in repeated_titles or (may_repeat and _starts_another_file(row, previous, top, source))
        ):
            continue
        previous = row
        if len(chunk) * len(names) >= CHUNK_CELLS or characters >= CHUNK_CHARACTERS:
            yield table(lines, chunk)
            lines, chunk, characters = [], [], 0
        lines.append(line)
        chunk.append(cells if len(cells) == len(names) and not unused else checked(line, cells))
        characters += len("".join(cells))
    if len(chunk) > 1 and _TOTAL.fullmatch(chunk[-1][0].strip()) and filled(chunk[-1]) < len(used):
        raise source.error("this row looks like a total, not like data. Remove it", lines[-1])
    yield table(lines, chunk)
