"""Excel workbooks, through openpyxl."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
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
from labelweave.plugins.readers.grid import Row, tables_from_rows

_SHEET_ROWS = 2**20


class Workbook(Reader):
    """One sheet of an .xlsx file: the first visible one that has a table, unless --sheet names another."""

    suffixes = (".xlsx", ".xlsm")

    def read_tables(self, source: Source) -> Iterator[Table]:
        return tables_from_rows(_rows(source), source, ragged=True)


def _rows(source: Source) -> Iterator[Row]:
    openpyxl = import_extra("openpyxl", "xlsx")
    with parsed_by_library(source.path, "an .xlsx workbook"):
        with zipfile.ZipFile(source.path) as archive:
            check_archive(source.path, archive)
        values, formulas = (
            openpyxl.load_workbook(source.path, read_only=True, data_only=only) for only in (True, False)
        )
        with closing(values), closing(formulas):
            sheet = chosen_sheet(values, source)
            written, seen = None, 0
            for number, cells in enumerate(sheet.iter_rows(), 1):
                if number > _SHEET_ROWS:
                    raise source.error(f"a sheet may have at most {_SHEET_ROWS:,} rows")
                # A cell that is present but has no value may be a formula that was never calculated.
                if any(
                    cell.value is None and cell.data_type == "n" and hasattr(cell, "row") for cell in cells
                ):
                    if written is None:
                        formulas[sheet.title].reset_dimensions()
                        written = formulas[sheet.title].iter_rows()
                    twins, seen = next(islice(written, number - seen - 1, None)), number
                    for cell, twin in zip(cells, twins):
                        if cell.value is None and cell.data_type == "n" and twin.data_type == "f":
                            raise source.error(
                                f"the formula in {twin.coordinate} has no stored value. "
                                "Open the workbook and save it again"
                            )
                yield number, [_text(cell) for cell in cells]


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
    if type(cell.value) is int and set(cell.number_format) == {"0"}:  # An id shown with leading zeros.
        return str(cell.value).zfill(len(cell.number_format))
    # A fourth decimal keeps a stored 1.234 from ever being read as a thousand and more.
    text = cell_text(cell.value)
    return text + "0" if type(cell.value) is float and text[-4:-3] == "." and "e" not in text else text
