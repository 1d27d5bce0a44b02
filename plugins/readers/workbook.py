"""Excel workbooks, through openpyxl."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from itertools import chain, islice, zip_longest
from typing import Any

from labelweave.core import (
    Reader,
    Source,
    Table,
    cell_text,
    check_archive,
    import_extra,
    name_key,
    nearest_name,
    parsed_by_library,
)
from labelweave.plugins.readers.grid import SAMPLE_ROWS, Row, filled, header_line, tables_from_rows
from labelweave.plugins.readers.sheet_outline import merged_ranges

_SHEET_ROWS = 2**20
_SHEET_COLUMNS = 2**14
_HEADER_ROWS = 3
_ERROR = "#N/A"  # It is missing, but it is no blank, which --blank none would take for a no.
# What XML cannot hold is stored as _x000D_. openpyxl has already dropped the mark that tells such text from
# an escape, so other codes, as in SharePoint's First_x0020_Name, are left as they are.
_ESCAPES = re.compile(r"(?:_x(?:00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2})_)+", re.IGNORECASE)

Range = tuple[int, int, int, int]
"""The first column, first row, last column and last row of merged cells, from 1."""


class Workbook(Reader):
    """One sheet of an .xlsx file: the first visible one that has a table, unless --sheet names another."""

    suffixes = (".xlsx", ".xlsm")

    def read_tables(self, source: Source) -> Iterator[Table]:
        openpyxl = import_extra("openpyxl", "xlsx")
        with parsed_by_library(source.path, "an .xlsx workbook"), zipfile.ZipFile(source.path) as archive:
            check_archive(source.path, archive)
            with closing(openpyxl.load_workbook(source.path, read_only=True, data_only=True)) as workbook:
                sheet = chosen_sheet(workbook, source)
                names = merged_ranges(archive, sheet._worksheet_path, source)
                ranges = [openpyxl.utils.range_boundaries(name) for name in names]
                rows = _rows(sheet, source)
                # The header is found first, since a merged title would pass for one once it was spread.
                sample = list(islice(rows, SAMPLE_ROWS))
                line = header_line(iter(sample))
                rows = _with_one_header_row(line, _spread(chain(sample, rows), ranges, line), ranges)
                yield from tables_from_rows(rows, source, ragged=True, line=line)


def _rows(sheet: Any, source: Source) -> Iterator[Row]:
    """The rows that show a value."""
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _SHEET_ROWS:
            raise source.error(f"a sheet may have at most {_SHEET_ROWS:,} rows")
        texts = [_text(cell) for cell in cells]
        if any(text.strip() and text != _ERROR for text in texts):
            yield number, texts


def _spread(rows: Iterator[Row], ranges: list[Range], header: int) -> Iterator[Row]:
    """From the header on, a merged cell gives its value to each cell that it covers."""
    waiting = sorted(ranges, key=lambda merged: merged[1], reverse=True)
    current: list[tuple[Range, str]] = []
    for number, cells in rows:
        current = [(merged, value) for merged, value in current if merged[3] >= number]
        while waiting and waiting[-1][1] <= number:
            left, top, _, _ = merged = waiting.pop()
            if top == number and left <= len(cells) and cells[left - 1].strip():
                current.append((merged, cells[left - 1]))
        # A heading or a footnote, alone in its row, is no value of the columns that it crosses.
        is_caption = len(current) == 1 and current[0][0][1] == number and filled(cells) == 1
        for (left, _, right, _), value in current if number >= header and not is_caption else ():
            right = min(right, _SHEET_COLUMNS)
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [value] * (right - left + 1)
        yield number, cells


def _with_one_header_row(line: int, rows: Iterator[Row], ranges: list[Range]) -> Iterator[Row]:
    """Where names are merged downwards beside a group's name, each column's lowest name counts."""
    bottoms = {bottom for _, top, _, bottom in ranges if top == line}
    last = max(bottoms) if line in bottoms and max(bottoms) < line + _HEADER_ROWS else line
    head = list(islice(rows, SAMPLE_ROWS))
    layers = [cells for number, cells in head if line <= number <= last]
    lowest = [next(filter(str.strip, reversed(names)), "") for names in zip_longest(*layers, fillvalue="")]
    above, below = [row for row in head if row[0] < line], [row for row in head if row[0] > last]
    return chain(above, [(line, lowest)], below, rows)


def chosen_sheet(workbook: Any, source: Source) -> Any:
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Writers often declare them wrongly.
    if source.sheet is not None:
        for sheet in workbook.worksheets:
            if name_key(sheet.title) == name_key(source.sheet):
                return sheet
        raise source.error(
            f"there is no sheet {source.sheet!r}. {nearest_name(source.sheet, workbook.sheetnames)}"
        )
    # A cover sheet of notes has one cell in a row, so a sheet with more goes before it.
    for least in 2, 1:
        for sheet in workbook.worksheets:
            widths = (len(row) - row.count(None) for row in islice(sheet.values, 1000))
            if sheet.sheet_state == "visible" and any(width >= least for width in widths):
                return sheet
    raise source.error("it is empty")


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return _ERROR
    if type(value) is str:
        return _ESCAPES.sub(_unescaped, value).replace("\r\n", "\n") if "_x" in value else value
    if cell.data_type == "d":
        return _time_text(cell)
    if type(value) is int and set(cell.number_format) == {"0"}:  # An id shown with leading zeros.
        return str(value).zfill(len(cell.number_format))
    # A fourth decimal keeps a stored 1.234 from ever being read as a thousand and more.
    text = cell_text(value)
    return text + "0" if type(value) is float and text[-4:-3] == "." and "e" not in text else text


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("[_xX]", "", escapes[0])).decode("utf-16-be", "replace")


def _time_text(cell: Any) -> str:
    """A date as in ISO 8601, a time of day as HH:MM:SS, and a duration as H:MM:SS, whose hours may pass 24."""
    value = cell.value
    if isinstance(value, datetime) and value.year > 1904:
        return str(value)
    shown = cell.number_format.lower()
    is_elapsed = isinstance(value, timedelta) or re.search(r"\[(h+|m+|s+)\]", shown)
    # Under a format such as h:mm, openpyxl makes a day or more into a date near the calendar's start.
    if not (is_elapsed or isinstance(value, time)) and re.search("[dy]", re.sub(r'\[.*?\]|".*?"', "", shown)):
        return str(value)
    days = import_extra("openpyxl.utils.datetime", "xlsx").to_excel(value, cell.parent.parent.epoch)
    milliseconds = round(abs(days) * 86_400_000, 0 if "s.0" in shown or "s].0" in shown else -3)
    minutes, seconds = divmod(milliseconds / 1000, 60)
    hours = f"{minutes // 60:.0f}".zfill(1 if is_elapsed else 2)
    return f"{'-' * (days < 0)}{hours}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
