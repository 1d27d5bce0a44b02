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


def _dialect(lines: list[str]) -> tuple[str, Any]:
    """The separator that gives the most regular rows. Plain TSV has no quoting, so that is tried too."""
    options = [(separator, csv.QUOTE_MINIMAL) for separator in _SEPARATORS] + [("\t", csv.QUOTE_NONE)]
    fits = {option: _fit(lines, *option) for option in options}
    best = max(options, key=lambda option: (fits[option][0], option[0] == "\t", fits[option][1]))
    # In one column of text, commas are only punctuation: the header has none, and the rows disagree.
    filled = [line for line in lines if line.strip()]
    if filled and best[0] not in filled[0] and fits[best][0] < 0.5 * len(filled):
        return next(
            (separator for separator in _SEPARATORS if fits[separator, csv.QUOTE_MINIMAL][0] == 0), ","
        ), csv.QUOTE_MINIMAL
    return best


def dialect_of(source: Source) -> tuple[str, Any]:
    """The file's separator, and its quoting as the `csv` module names it."""
    return _dialect_and_lines(source)[:2]


def _dialect_and_lines(source: Source) -> tuple[str, Any, Iterator[str]]:
    lines = source.lines()
    head = list(islice(lines, 3 * SAMPLE_ROWS))
    if head and (declared := re.fullmatch(r'"?sep=([,;\t|])"?[,;\s]*', head[0], re.IGNORECASE)):
        return declared[1], csv.QUOTE_MINIMAL, chain(["\n"], head[1:], lines)
    return *_dialect(head), chain(head, lines)


class Delimited(Reader):
    """CSV and TSV, separated by commas, semicolons, tabs or bars."""

    suffixes = (".csv", ".tsv", ".tab", ".txt")

    def read_tables(self, source: Source) -> Iterator[Table]:
        separator, quoting, lines = _dialect_and_lines(source)
        rows = _rows(_parser(lines, separator, quoting), source)
        return tables_from_rows(rows, source, ragged=False, points_may_group=separator == ";")


def _rows(parser: Any, source: Source) -> Iterator[Row]:
    line = 1
    try:
        for cells in parser:
            yield line, cells
            line = parser.line_num + 1
    except csv.Error as error:
        raise source.error(
            f"{error}. A cell that starts with a quote must end with one, and quotes inside it must be doubled",
            line,
        ) from None
