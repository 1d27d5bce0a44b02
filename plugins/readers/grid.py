"""From rows of cells, as in a CSV file or a worksheet, to tables: the header, and what is not data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from labelweave.core import Source, Table, listed, name_key, quoted

Row = tuple[int, list[str]]
"""A line number and its cells."""

SAMPLE_ROWS = 60
CHUNK_CELLS = 400_000
CHUNK_CHARACTERS = 2_000_000
_TOTAL = re.compile(r"(?i)(grand |sub)?totals?:?|sum:?|合计|总计")


def filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def table_of_cells(names: list[str], rows: list[list[str]], lines: list[int], source: Source) -> Table:
    grid = np.array(rows, dtype=object).reshape(len(rows), len(names))
    cells = dict(zip(names, np.ascontiguousarray(grid.T)))
    return Table(np.empty((len(rows), 0)), (), cells, source=str(source), lines=np.array(lines, int))


def header_place(sample: list[Row]) -> int:
    """The first row that spans the table. Titles and notes above it fill only a cell or two."""
    counts = sorted(filled(cells) for _, cells in sample)
    width = counts[-1] if len(counts) < 20 else counts[-2]
    for place, (_, cells) in enumerate(sample):
        count = filled(cells)
        # A data frame's index has no name.
        if count + (not cells[0].strip() and count > 1) >= width or count > max(2, width / 2):
            return place
    return 0


def _numbered(names: list[str]) -> list[str]:
    """A repeated name becomes `Labels`, `Labels.1`, `Labels.2`, as in pandas."""
    taken = set(map(name_key, names))
    repeats: dict[str, int] = {}
    distinct = []
    for name in names:
        key, numbered = name_key(name), name
        if key in repeats:
            while name_key(numbered) in taken:
                repeats[key] += 1
                numbered = f"{name}.{repeats[key]}"
            taken.add(name_key(numbered))
        repeats.setdefault(key, 0)
        distinct.append(numbered)
    return distinct


def tables_from_rows(
    rows: Iterator[Row], source: Source, ragged: bool, points_may_group: bool = False
) -> Iterator[Table]:
    """`ragged` says that a row may leave out its empty cells at the end."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise source.error("it is empty")
    place = header_place(sample)
    (header_line, header), body = sample[place], sample[place + 1 :]
    names = [" ".join(name.split()) for name in header]
    while not names[-1]:
        names.pop()
    if (
        any(re.fullmatch(r"-?\d+[.,]\d+", name) for name in names)
        and len(body)
        and all(re.fullmatch(r"[-\d.,e]*", name) for name in names)
    ):
        raise source.error(
            f"the first row must name the columns, but it holds {listed(names, 4)}", header_line
        )
    used = [
        j
        for j, name in enumerate(names)
        if name or any(cells[j : j + 1] not in ([], [""]) for _, cells in body)
    ]
    unused = set(range(len(names))) - set(used)
    titles = _numbered([names[j] or ("Unnamed: 0" if j == 0 else f"column {j + 1}") for j in used])

    def checked(line: int, cells: list[str]) -> list[str]:
        if len(cells) < len(names) and ragged:
            cells = cells + [""] * (len(names) - len(cells))
        if len(cells) < len(names) or filled(cells[len(names) :]) or any(cells[j].strip() for j in unused):
            raise source.error(
                f"this row has {len(cells)} cells, but the header on line {header_line} names {len(used)}. "
                f"It starts with {quoted(cells[0])}. If a cell holds the separator, put it in quotes",
                line,
            )
        return [cells[j] for j in used]

    def table(lines: list[int], chunk: list[list[str]]) -> Table:
        return replace(table_of_cells(titles, chunk, lines, source), points_may_group=points_may_group)

    # Files joined end to end repeat their header. One of numbers, or of one cell, could also be a row of data.
    repeated = header if len(used) > 1 and any(map(str.isalpha, "".join(header))) else None
    lines: list[int] = []
    chunk: list[list[str]] = []
    characters = 0
    for line, cells in chain(body, rows):
        if cells == repeated:
            continue
        if len(chunk) * len(names) >= CHUNK_CELLS or characters >= CHUNK_CHARACTERS:
            yield table(lines, chunk)
            lines, chunk, characters = [], [], 0
        lines.append(line)
        chunk.append(cells if len(cells) == len(names) and not unused else checked(line, cells))
        characters += len("".join(cells))
    if len(chunk) > 1 and _TOTAL.fullmatch(chunk[-1][0].strip()) and filled(chunk[-1]) < len(used):
        raise source.error("this row looks like a total, not like data. Remove it", lines[-1])
    yield table(lines, chunk)
