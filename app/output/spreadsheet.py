"""Rows as CSV, TSV, xlsx or JSON Lines, in which text can never run as a formula."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from math import isfinite
from pathlib import Path
from typing import IO, Any

from labelweave.core import LabelweaveError, atomic_write, cell_text, import_extra, quoted

Row = tuple[Sequence[Any], Sequence[Any]]
"""A row's text cells, and then its numbers."""

SHEET_ROWS, SHEET_COLUMNS, _CELL_CHARACTERS = 2**20, 2**14, 32_767
_LARGEST_EXACT = 10**15
# A spreadsheet set to another separator also starts a cell after a semicolon, a comma or a tab. There, a dash or
# an @ is mostly prose, and is guarded only before a call of a function or a program.
_FORMULA = re.compile(
    r"^(?=[ \"]*[=+\-@]|[\t\r])|([;,\t\r\n])(?=[ \"]*(?:=|[+\-@][^;,\t\r\n]{0,300}?(?:\w\(|\|)))"
)
_NUMBER = re.compile(r"[-+]([\d.,]*\d([eE][-+]?\d+)?%?)?")
# One quick look at a whole row, its cells joined by NUL, spares most rows a look at each cell.
_SUSPECT = re.compile(r"""[=+@\t\r]|-(?:(?<=[ ";,\n]-)|(?<![^\0]-)(?!\d+(?:\.\d+)?(?:\0|\Z)))""")
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def defused(text: str) -> str:
    if not _FORMULA.search(text) or _NUMBER.fullmatch(text):
        return text
    return _FORMULA.sub(lambda match: f"{match[1] or ''}'", text)


def json_text(value: Any) -> str:
    """As `json.dumps`, but a Decimal keeps its digits, a date is text, and NaN is null."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json_text(str(key))}: {json_text(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(json_text, value)) + "]"
    if isinstance(value, float | Decimal):
        return str(value) if isfinite(value) else "null"
    return json.dumps(value, ensure_ascii=False, default=str)


def json_line(record: dict[str, Any]) -> str:
    return json_text(record) + "\n"


def _text(value: Any) -> str:
    return json_text(value) if isinstance(value, dict | list | tuple) else cell_text(value)


def write_rows(path: str | Path | None, header: Sequence[str], rows: Iterable[Row]) -> None:
    """To a file, atomically, in the format that its ending names; or as CSV to standard output."""
    suffix = ".csv" if path is None else Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx", ".jsonl", ".txt", ""):
        raise LabelweaveError(f"{path}: the output must end in .csv, .tsv, .xlsx or .jsonl")
    # The first row is made before the header goes out, so that bad input prints nothing.
    remaining = iter(rows)
    body = chain(list(islice(remaining, 1)), remaining)
    with nullcontext(sys.stdout.buffer) if path is None else atomic_write(path) as stream:
        if suffix == ".xlsx":
            write_workbook(
                stream, chain([header], ([*texts, *numbers] for texts, numbers in body)), str(path)
            )
        elif suffix == ".jsonl":
            stream.writelines(
                json_line(dict(zip(header, [*texts, *numbers]))).encode() for texts, numbers in body
            )
        else:
            guarded = ([*map(defused, texts), *numbers] for texts, numbers in chain([(header, ())], body))
            _write_cells(stream, guarded, "\t" if suffix == ".tsv" else ",", "utf-8")


def write_delimited(stream: IO[bytes], rows: Iterable[Sequence[Any]], separator: str, encoding: str) -> None:
    def guarded(row: Sequence[Any]) -> list[str]:
        texts = [cell if type(cell) is str else _text(cell) for cell in row]
        return list(map(defused, texts)) if _SUSPECT.search("\0".join(texts)) else texts

    _write_cells(stream, map(guarded, rows), separator, encoding)


def _write_cells(stream: IO[bytes], rows: Iterable[Sequence[Any]], separator: str, encoding: str) -> None:
    text = io.TextIOWrapper(stream, encoding, newline="")
    try:
        csv.writer(text, delimiter=separator).writerows(rows)
    finally:
        text.detach()


def workbook_text(text: str, place: str) -> str:
    """With what XML cannot hold written as the format's own _x000D_."""
    if len(text) > _CELL_CHARACTERS:
        raise LabelweaveError(
            f"{place}: {quoted(text)} has {len(text):,} characters, and a workbook's cell holds {_CELL_CHARACTERS:,}. "
            "Write a .csv file"
        )
    return _NOT_FOR_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def write_workbook(stream: IO[bytes], rows: Iterable[Sequence[Any]], name: str, header: int = 1) -> None:
    """`header` is the row, from 1, that stays in view and gets the filter buttons."""
    openpyxl = import_extra("openpyxl", "xlsx")
    workbook = openpyxl.Workbook(write_only=True)
    sheet, bold = workbook.create_sheet("labelweave"), openpyxl.styles.Font(bold=True)
    sheet.freeze_panes, width, count = f"A{header + 1}", 1, 0

    def cell_of(value: Any) -> Any:
        if count != header and _is_native(value):
            return value
        if not (text := _text(value)):
            return None
        cell = openpyxl.cell.WriteOnlyCell(sheet)
        # openpyxl's own setter would cut the text short, and take some texts for formulas.
        cell._value, cell.data_type = workbook_text(text, f"{name}, row {count}"), "s"
        if count == header:
            cell.font = bold
        return cell

    try:
        for count, row in enumerate(rows, 1):
            if count > SHEET_ROWS or len(row) > SHEET_COLUMNS:
                raise LabelweaveError(f"{name}: this is more than a worksheet holds. Write a .csv file")
            width = len(row) if count == header else width
            sheet.append(list(map(cell_of, row)))
        sheet.auto_filter.ref = f"A{header}:{openpyxl.utils.get_column_letter(width)}{max(count, header)}"
    except BaseException:
        with suppress(Exception):  # Saving is also what closes and removes openpyxl's temporary file.
            workbook.save(io.BytesIO())
        raise
    # In memory first, since a zip file that fails halfway complains again as it is discarded.
    workbook.save(whole := io.BytesIO())
    stream.write(whole.getbuffer())


def _is_native(value: Any) -> bool:
    """Whether a workbook holds it exactly."""
    if isinstance(value, int):
        return abs(value) < _LARGEST_EXACT
    if isinstance(value, float | Decimal):
        return isfinite(value)
    return isinstance(value, date | time | timedelta) and getattr(value, "tzinfo", None) is None
