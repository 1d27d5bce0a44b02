"""A sheet as a data frame."""

from importlib import import_module
from typing import Any

from labelweave.app.sheets.reading import Original
from labelweave.app.sheets.sheet import Columns
from labelweave.core import LabelweaveError
from labelweave.core.data.inputs import is_frame


def tagged_frame(data: Any, file_options: dict[str, Any], columns: Columns) -> Any:
    """A copy of a pandas or polars frame with `columns`. A file gives a pandas frame."""
    original = Original(data, **file_options)
    if not is_frame(data):
        try:
            pandas = import_module("pandas")
        except ImportError:
            raise LabelweaveError(
                "giving a file back as a data frame needs pandas. tagging(...).write needs none"
            ) from None
        sheet = original.typed_sheet()
        sheet.add(columns)
        return pandas.DataFrame(sheet.columns())
    placed = (
        spread(columns, original.data_rows, len(data)) if len(columns["lw_status"]) < len(data) else columns
    )
    if hasattr(data, "assign"):
        return data.assign(**placed)
    polars = import_module("polars")
    return data.with_columns(polars.Series(name, list(values)) for name, values in placed.items())


def spread(columns: Columns, rows: list[int], count: int) -> Columns:
    """The columns for `count` rows, of which those outside `rows` are no data and get None."""
    return {
        name: list(map(dict(zip(rows, values, strict=True)).get, range(count)))
        for name, values in columns.items()
    }
