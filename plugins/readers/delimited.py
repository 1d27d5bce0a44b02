"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from labelweave.core import Reader, Source, Table
from labelweave.plugins.readers.grid import SAMPLE_ROWS, Row, tables_from_rows

_SEPARATORS = ",;\t|"


def _parser(lines: Any, separator: str, quoting: Any = csv.QUOTE_MINIMAL) -> Any:
    return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)


def _fit(lines: list[str], separator: str, quoting: Any) -> tuple[float, int]:
    """How many of the first lines fall into rows of one width, and that width."""
    covered: Counter[int] = Counter()
    parser, previous = _parser(lines, separator, quoting), 0
    with suppress(csv.Error):
        for cells in parser:
            covered[len(cells)] += parser.line_num - previous
            previous = parser.line_num
    return max(((count, width) for width, count in covered.items() if width > 1), default=(0, 1))


def _separator(lines: list[str], source: Source) -> str:
    """The one that gives the most regular rows. Plain TSV has no quoting, so that is tried too."""
    fits = {separator: _fit(lines, separator, csv.QUOTE_MINIMAL) for separator in _SEPARATORS}
    fits["\t"] = max(fits["\t"], _fit(lines, "\t", csv.QUOTE_NONE))
    best = max(fits, key=lambda separator: (fits[separator][0], separator == "\t", fits[separator][1]))
    # In one column of text, commas are only punctuation: the header has none, and the rows disagree.
    filled = [line for line in lines if line.strip()]
    if filled and best not in filled[0] and fits[best][0] < 0.5 * len(filled):
        choices = "\t" + _SEPARATORS if source.suffix in (".tsv", ".tab") else _SEPARATORS
        return next((separator for separator in choices if fits[separator][0] == 0), ",")
    return best


def _tsv_quoting(source: Source, head: list[str]) -> Any:
    """Whether quotes enclose cells, as Excel and pandas write them, or are text, as in plain TSV.

    The first line that tells them apart decides, wherever it is in the file.
    """
    tabs = max(_fit(head, "\t", quoting) for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE))[1] - 1
    lines = source.lines()
    for line in lines:
        if '"' not in line:
            continue
        typed = line.split("\t")
        if not any(cell.lstrip(" ").startswith('"') for cell in typed):
            continue
        is_whole_row = len(typed) == tabs + 1
        parser = _parser(chain([line], lines), "\t")
        try:
            cells = next(parser)
        except csv.Error:
            return csv.QUOTE_NONE if is_whole_row or parser.line_num == 1 else csv.QUOTE_MINIMAL
        if parser.line_num > 1:
            ends_a_whole_row = "\t".join(cells).rpartition("\n")[2].count("\t") == tabs
            return csv.QUOTE_NONE if tabs and is_whole_row and ends_a_whole_row else csv.QUOTE_MINIMAL
        if len(cells) != len(typed):
            return csv.QUOTE_NONE if is_whole_row else csv.QUOTE_MINIMAL
        has_doubled_quotes = any('"' in cell and raw.startswith('"') for cell, raw in zip(cells, typed))
        if has_doubled_quotes or (line == head[0] and is_whole_row):
            break
    return csv.QUOTE_MINIMAL


def dialect_of(source: Source) -> tuple[str, Any]:
    """The file's separator, and its quoting as the `csv` module names it."""
    return _dialect_and_lines(source)[:2]


def _dialect_and_lines(source: Source) -> tuple[str, Any, Iterator[str]]:
    lines = source.lines()
    head = list(islice(lines, 3 * SAMPLE_ROWS))
    if head and (declared := re.fullmatch(r'"?sep=([,;\t|])"?[,;\s]*', head[0], re.IGNORECASE)):
        return declared[1], csv.QUOTE_MINIMAL, chain(["\n"], head[1:], lines)
    separator = _separator(head, source)
    quoting = _tsv_quoting(source, head) if separator == "\t" else csv.QUOTE_MINIMAL
    return separator, quoting, chain(head, lines)


class Delimited(Reader):
    """CSV and TSV, separated by commas, semicolons, tabs or bars."""

    suffixes = (".csv", ".tsv", ".tab", ".txt")

    def read_tables(self, source: Source) -> Iterator[Table]:
        separator, quoting, lines = _dialect_and_lines(source)
        rows = _rows(_parser(lines, separator, quoting), source)
        return tables_from_rows(rows, source, ragged=False, points_may_group=separator == ";")


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether each line of a row is itself a whole row, whose separators are not a sentence's punctuation."""
    lines = separator.join(cells).split("\n")
    if any(line.strip() and line.count(separator) != len(cells) - 1 for line in lines):
        return False
    unspaced = re.compile(rf"\S{re.escape(separator)}\S")
    return sum(bool(unspaced.search(line)) for line in lines) >= 3 and f"{separator} " not in "".join(
        lines[1:-1]
    )


def _rows(parser: Any, source: Source) -> Iterator[Row]:
    line = 1
    try:
        for cells in parser:
            last = parser.line_num
            if last - line >= 2 and _holds_rows(cells, parser.dialect.delimiter):
                raise source.error(
                    f"a quote opens here and closes on line {last}, which would make one cell of "
                    "what look like rows. If these quotes are text, put their cells in quotes and double them",
                    line,
                )
            yield line, cells
            line = last + 1
    except csv.Error as error:
        raise source.error(
            f"{error}. A cell that starts with a quote must end with one, and quotes inside it must be doubled",
            line,
        ) from None
