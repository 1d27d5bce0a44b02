"""A user's sheet, written again with more columns."""

import io
import os
from pathlib import Path
from typing import IO, Any

from labelweave.app.output.spreadsheet import json_line, write_delimited, write_workbook
from labelweave.app.sheets.frames import spread
from labelweave.app.sheets.reading import Original, header_of, worksheet_values
from labelweave.app.sheets.sheet import Columns, places_for
from labelweave.app.sheets.workbook import Addition, copy_with
from labelweave.core import LabelweaveError, atomic_write, cell_text, import_extra

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson", ".xlsm")
_EXTRAS = {".xlsx": ("openpyxl", "xlsx"), ".parquet": ("pyarrow", "parquet")}


def check_destination(path: str | os.PathLike[str], data: Any) -> str:
    """Refuse what can be refused before any work. Returns the ending."""
    suffix, is_path = Path(path).suffix.lower(), isinstance(data, str | os.PathLike)
    if suffix not in _SUFFIXES:
        raise LabelweaveError(f"{path}: the output must end in .csv, .tsv, .xlsx, .parquet or .jsonl")
    if suffix in (".xlsx", ".xlsm") and (suffix == ".xlsm") != (
        is_path and Path(data).suffix.lower() == ".xlsm"
    ):
        raise LabelweaveError(f"{path}: a workbook with macros ends in .xlsm, and any other in .xlsx")
    if is_path and os.path.exists(path) and os.path.exists(data) and os.path.samefile(path, data):
        raise LabelweaveError(
            f"{path}: this is also the input, and would be overwritten. Choose another name"
        )
    if suffix in _EXTRAS:
        import_extra(*_EXTRAS[suffix])
    return suffix


def write_sheet(
    path: str | os.PathLike[str],
    data: Any,
    file_options: dict[str, Any],
    columns: Columns,
) -> None:
    suffix, original = check_destination(path, data), Original(data, **file_options)
    with atomic_write(path) as stream:
        if suffix in (".xlsx", ".xlsm"):
            _write_workbook(stream, original, columns, str(path))
        elif suffix == ".parquet":
            _write_parquet(stream, original, columns)
        elif suffix in (".jsonl", ".ndjson"):
            stream.writelines(json_line(record).encode() for record in _records(original, columns))
        else:
            sheet = original.sheet()
            separator = (
                "\t" if suffix == ".tsv" else sheet.separator if sheet.separator in (";", "|") else ","
            )
            if original.decimal == "," and separator != ",":
                columns = {
                    **columns,
                    "lw_confidence": [str(v).replace(".", ",") for v in columns["lw_confidence"]],
                }
            sheet.add(columns)
            # Only the byte-order mark tells Excel that the text is UTF-8.
            write_delimited(stream, sheet.rows, separator, "utf-8-sig")


def _typed_columns(original: Original, columns: Columns) -> dict[str, list[Any]]:
    sheet = original.typed_sheet()
    sheet.add(columns)
    return sheet.columns()


def _records(original: Original, columns: Columns) -> list[dict[str, Any]]:
    if not (records := original.records()):
        typed = _typed_columns(original, columns)
        return [dict(zip(typed, row)) for row in zip(*typed.values())]
    for row, values in zip(original.data_rows, zip(*columns.values()), strict=True):
        records[row].update(zip(columns, values))
    return records


def _write_parquet(stream: IO[bytes], original: Original, columns: Columns) -> None:
    arrow = import_extra("pyarrow", "parquet")

    def array(values: Any) -> Any:
        try:
            return arrow.array(values)
        except (arrow.ArrowException, OverflowError):  # A column of mixed types can only be text.
            return arrow.array([None if value is None else cell_text(value) for value in values])

    if original.kind != "parquet":
        table = arrow.table(
            {name: array(values) for name, values in _typed_columns(original, columns).items()}
        )
    else:
        table = original.arrow_table()
        placed = spread(columns, original.data_rows, len(table))
        for place, (name, values) in zip(places_for(placed, table.column_names), placed.items()):
            is_new = place >= table.num_columns
            table = (
                table.append_column(name, array(values))
                if is_new
                else table.set_column(place, name, array(values))
            )
    import_extra("pyarrow.parquet", "parquet").write_table(table, stream)


def _write_workbook(stream: IO[bytes], original: Original, columns: Columns, name: str) -> None:
    if original.kind == "xlsx":
        lines = original.data_rows
        part, top_rows = worksheet_values(original.source, lines[0] + 100)
        header = header_of(dict(enumerate(top_rows, 1)))
        copy_with(original.source.path, stream, Addition(part, header, top_rows[header - 1], lines, columns))
        return
    sheet = original.typed_sheet()
    write_workbook(plain := io.BytesIO(), sheet.rows, name, sheet.header + 1)
    lines = [place + 1 for place in sheet.data]
    copy_with(
        plain,
        stream,
        Addition("xl/worksheets/sheet1.xml", sheet.header + 1, sheet.rows[sheet.header], lines, columns),
    )
