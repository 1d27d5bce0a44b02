"""Rows as CSV, TSV or xlsx, in which text can never run as a formula."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from labelweave.core import LabelweaveError, atomic_write, import_extra

Row = tuple[Sequence[str], Sequence[Any]]
"""A row's text cells, and then its numbers."""

_SHEET_ROWS, _SHEET_COLUMNS = 2**20, 2**14
# A spreadsheet set to another separator also starts a cell after a semicolon, a comma or a tab.
_FORMULA = re.compile(r"(^|[;,\t\r\n])(?=[ \"]*[=+\-@])|^(?=[\t\r])")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def defused(text: str) -> str:
    if not _FORMULA.search(text) or _NUMBER.fullmatch(text):
        return text
    return _FORMULA.sub(lambda match: f"{match[1] or ''}'", text)


def write_rows(path: str | Path | None, header: Sequence[str], rows: Iterable[Row]) -> None:
    """To a file, atomically, in the format that its ending names; or as CSV to standard output."""
    suffix = ".csv" if path is None else Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx", ".txt", ""):
        raise LabelweaveError(f"{path}: the output must end in .csv, .tsv or .xlsx")
    # The first row is made before the header goes out, so that bad input prints nothing.
    remaining = iter(rows)
    everything = chain([(header, ())], list(islice(remaining, 1)), remaining)
    with nullcontext(sys.stdout.buffer) if path is None else atomic_write(path) as stream:
        if suffix == ".xlsx":
            _write_workbook(stream, everything, str(path))
            return
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        try:
            writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows([*map(defused, texts), *numbers] for texts, numbers in everything)
        finally:
            text.detach()


def _write_workbook(stream: IO[bytes], rows: Iterable[Row], name: str) -> None:
    openpyxl = import_extra("openpyxl", "xlsx")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("labelweave")

    def text_cell(text: str) -> Any:
        cell = openpyxl.cell.WriteOnlyCell(sheet, _CONTROL.sub(" ", text))
        cell.data_type = "s"
        return cell

    try:
        for count, (texts, numbers) in enumerate(rows, 1):
            if count > _SHEET_ROWS or len(texts) + len(numbers) > _SHEET_COLUMNS:
                raise LabelweaveError(f"{name}: this is more than a worksheet holds. Write a .csv file")
            sheet.append([*map(text_cell, texts), *numbers])
    finally:
        workbook.save(stream)  # Saving is also what removes openpyxl's temporary file.
