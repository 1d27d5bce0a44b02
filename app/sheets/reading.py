"""A file's cells as they were typed, which a reader's tables no longer are."""

import csv
import io
import json
import os
import re
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.app.sheets.sheet import Sheet, sheet_of_columns
from labelweave.core import (
    Index,
    Source,
    Table,
    cell_text,
    import_extra,
    open_data,
    parsed_by_library,
    stack_tables,
)
from labelweave.core.numerics.budget import require_memory
from labelweave.core.parts.interpreter import unwrapped
from labelweave.core.parts.settings import name_of
from labelweave.core.parts.shortlist import names_by_row
from labelweave.core.pipeline.opening import reader_of
from labelweave.plugins.readers.delimited import dialect_of
from labelweave.plugins.readers.grid import header_line
from labelweave.plugins.readers.json_lines import rows_of
from labelweave.plugins.readers.workbook import chosen_sheet

_SEPARATOR_LINE = re.compile(r"(?i)sep=.?")


class Original:
    """A path, a data set's name or a data frame. `kind` is the name of a file's reader, and "" for the others."""

    def __init__(
        self,
        data: Any,
        encoding: str = "utf-8",
        sheet: str | None = None,
        decimal: str = ".",
        lines: Index | None = None,
    ) -> None:
        """`lines` has each row of data's line, which spares reading the file again."""
        self._lines = lines
        self.decimal = decimal
        self.data, self._options = data, (encoding, sheet)
        is_file = isinstance(data, str | os.PathLike) and os.path.isfile(data)
        self.source = Source(Path(data if is_file else ""), encoding, sheet)
        self.kind = name_of(reader_of(self.source)) if is_file else ""

    @cached_property
    def raw(self) -> Table:
        return stack_tables([table for _, table in open_data(self.data, *self._options, whole=True)])

    @cached_property
    def data_rows(self) -> list[int]:
        """Each row of data's line in a delimited file or a worksheet, and otherwise its place from 0."""
        if self._lines is not None and self.kind in ("csv", "xlsx"):
            return [int(line) for line in self._lines]
        raw = self.raw
        table = unwrapped(raw if self.kind in ("csv", "xlsx") else replace(raw, lines=np.arange(len(raw))))
        return list(range(len(table))) if table.lines is None else table.lines.tolist()

    def sheet(self) -> Sheet:
        if self.kind == "csv":
            return self._of_lines(*_delimited_rows(self.source))
        if self.kind == "xlsx":
            return self._of_lines(dict(enumerate(worksheet_values(self.source)[1], 1)))
        if self.kind == "parquet":
            with parsed_by_library(self.source.path, "Parquet"):
                return sheet_of_columns(self.arrow_table().to_pydict(), self.data_rows)
        if records := self.records():
            keys = dict.fromkeys(key for record in records for key in record)
            return sheet_of_columns(
                {key: [record.get(key) for record in records] for key in keys}, self.data_rows
            )
        return sheet_of_columns(_columns_of(self.raw), self.data_rows)

    def typed_sheet(self) -> Sheet:
        """For a format that tells numbers from text."""
        (sheet := self.sheet()).with_numbers(self.decimal)
        return sheet

    def _of_lines(self, rows: dict[int, list[Any]], separator: str | None = None) -> Sheet:
        places = {line: place for place, line in enumerate(rows)}
        return Sheet(
            list(rows.values()), places[header_of(rows)], [places[line] for line in self.data_rows], separator
        )

    def arrow_table(self) -> Any:
        return import_extra("pyarrow.parquet", "parquet").ParquetFile(self.source.path).read()

    def records(self) -> list[dict[str, Any]]:
        """A JSON file's rows, with every digit of their numbers."""
        if self.kind != "json_lines":
            return []
        text = _text(self.source).read()
        decode, values, spaces = (
            json.JSONDecoder(parse_float=Decimal).raw_decode,
            [],
            re.compile(r"[\s\ufeff]*"),
        )
        end = 0
        while (start := spaces.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = decode(text, start)
            values.append(value)
        return values if len(values) == len(self.raw) and type(values[0]) is dict else rows_of(values[0])


def header_of(rows: dict[int, list[Any]]) -> int:
    return header_line((line, list(map(cell_text, cells))) for line, cells in rows.items())


def _text(source: Source) -> io.StringIO:
    """With its own line ends, since those inside a cell are part of it."""
    with source.binary() as stream:
        return io.StringIO(stream.read().decode(source.encoding).removeprefix("\ufeff"), newline="")


def _delimited_rows(source: Source) -> tuple[dict[int, list[Any]], str]:
    separator, quoting = dialect_of(source)
    lines = [line.removeprefix("\ufeff") for line in _text(source)]

    def parser(part: list[str], trims: bool) -> Any:
        return csv.reader(part, delimiter=separator, quoting=quoting, skipinitialspace=trims)

    rows, first, whole = {}, 0, parser(lines, True)
    for cells in whole:
        # The reader trims the spaces before a cell. They stay, unless they stand before a quote.
        typed: list[str] = next(parser(lines[first : whole.line_num], False), [])
        same = len(typed) == len(cells) and all(
            own.lstrip(" ") == cell.lstrip(" ") for own, cell in zip(typed, cells)
        )
        rows[first + 1], first = typed if same else cells, whole.line_num
    if (
        rows and rows[1] and _SEPARATOR_LINE.fullmatch(rows[1][0])
    ):  # With this line, Excel would misread the text.
        del rows[1]
    return rows, separator


def worksheet_values(source: Source, most: int | None = None) -> tuple[str, list[list[Any]]]:
    """The name of the sheet's part in the archive, and its rows' values."""
    openpyxl = import_extra("openpyxl", "xlsx")
    unescape = import_extra("openpyxl.utils.escape", "xlsx").unescape

    def value(cell: Any) -> Any:
        if type(cell.value) is int and len(cell.number_format) > 1 and set(cell.number_format) == {"0"}:
            return str(cell.value).zfill(len(cell.number_format))
        return unescape(cell.value) if isinstance(cell.value, str) and "_x00" in cell.value else cell.value

    with closing(openpyxl.load_workbook(source.path, read_only=True, data_only=True)) as workbook:
        sheet = chosen_sheet(workbook, source)
        return sheet._worksheet_path, [list(map(value, row)) for row in islice(sheet.iter_rows(), most)]


def _columns_of(raw: Table) -> dict[str, list[Any]]:
    """For a format that is no sheet, such as ARFF: the reader's own columns and labels."""
    require_memory(
        40.0 * len(raw) * raw.shape[1], f"{raw.source}: writing {raw.shape[1]:,} columns as a sheet"
    )
    if not raw.names:
        raw = replace(raw, number_names=tuple(f"feature_{j + 1}" for j in range(raw.shape[1])))
    numbers = dict(zip(raw.positions, raw.number_columns(list(raw.positions)).T))
    columns = {name: (numbers[name] if name in numbers else raw.cells[name]).tolist() for name in raw.names}
    if raw.labels is not None:
        rows = zip(names_by_row(raw.labels.listed, raw.labels.names), raw.labels.is_labelled)
        columns["tags"] = [raw.decisions.tags_cell(tags) if known else "" for tags, known in rows]
    return columns
