"""JSON: one object on each line, or one document that holds the rows."""

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.core import (
    DataError,
    Reader,
    Source,
    Table,
    name_key,
    stack_tables,
    table_from_columns,
)
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.readers.grid import CHUNK_CELLS, CHUNK_CHARACTERS

MAX_KEYS = 20_000
_KEPT_CHARACTERS = 20_000_000  # A longer file is parsed twice, so that it can stream.
_BYTES_PER_CHARACTER = 12  # Of a parsed document.
_ROW_LISTS = {
    "data",
    "records",
    "rows",
    "items",
    "results",
    "examples",
    "issues",
    "tickets",
    "tasks",
    "value",
}

Record = tuple[int, int, dict[str, Any]]
"""A line or row number, a size in characters, and the row's values."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key appears twice")
    return record


_decoder = json.JSONDecoder(object_pairs_hook=_object)


def decoded(text: str) -> Any:
    value = _decoder.decode(text)
    if "\\ud" in text or "\\uD" in text:
        json.dumps(value, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
    return value


def _reason(error: Exception) -> str:
    return (
        "it is nested too deeply" if isinstance(error, RecursionError) else str(getattr(error, "msg", error))
    )


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """An inner object's keys become `outer.inner`."""
    if dict not in set(map(type, record.values())):
        return record
    flat = {key: value for key, value in record.items() if type(value) is not dict}
    for key, value in record.items():
        if type(value) is dict:
            flat.update({f"{key}.{inner}": item for inner, item in _flat(value).items()})
    return flat


def _line_records(source: Source) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        try:
            if type(record := decoded(line)) is not dict:
                raise ValueError("this one is not in braces")
            record = _flat(record)
        except (ValueError, RecursionError) as error:
            raise source.error(f"each line must be one JSON object: {_reason(error)}", number) from None
        yield number, len(line), record


def _document_text(source: Source) -> str | None:
    """The whole text, unless it has an object on each line. One line of a document may be of any length."""
    with source.binary() as stream:
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        try:
            text = io.TextIOWrapper(stream, source.encoding)
            head = text.read(2**20).removeprefix("\ufeff")
            first, _, rest = head.strip().partition("\n")
            may_hold_rows = source.suffix == ".json" and not (rest and first.rstrip().endswith("}"))
            if not (first.startswith("[") or (first.startswith("{") and may_hold_rows)):
                return None
            require_memory(_BYTES_PER_CHARACTER * size, f"reading {source}")
            return head + text.read()
        except (LookupError, UnicodeError):
            return None  # Reading the lines names the place and the option.


def _has_digit(key: str) -> bool:
    return any(map(str.isdigit, key))


def rows_of(document: Any) -> list[Any]:
    """An array; an object around one; one of pandas' layouts; or else a single row."""
    if type(document) is not dict:
        return document if type(document) is list else [document]
    values = list(document.values())
    if type(document.get("columns")) is list and type(document.get("data")) is list:
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    for key, value in document.items():
        if (
            type(value) is list
            and set(map(type, value)) == {dict}
            and (key in _ROW_LISTS or len(values) == 1)
        ):
            return value
    if values and all(type(value) is list and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row)) for row in zip(*values)]
    if values and all(type(value) is dict and value.keys() == values[0].keys() for value in values):
        # Columns by their names, or rows by their ids. The ids are the keys that have digits.
        is_by_column = all(map(_has_digit, values[0])) or (
            len(values) < len(values[0]) and not all(map(_has_digit, document))
        )
        if is_by_column:
            return [{name: column[row] for name, column in document.items()} for row in values[0]]
        return [{"id": key} | row for key, row in document.items()]
    return [document]


def _document_records(source: Source, text: str) -> list[Record] | None:
    """None where the first object is followed by others."""
    try:
        rows = rows_of(decoded(text))
        if odd := [number for number, row in enumerate(rows, 1) if type(row) is not dict]:
            raise ValueError(f"each row must be an object in braces, and row {odd[0]} is not")
        return [(number, len(text) // len(rows), _flat(row)) for number, row in enumerate(rows, 1)]
    except (ValueError, TypeError, RecursionError) as error:
        if _reason(error) == "Extra data":
            return None
        raise source.error(
            f"cannot be read as JSON: {_reason(error)}", getattr(error, "lineno", None)
        ) from None


class JsonLines(Reader):
    """One JSON object on each line, or an array of them. A key that a row lacks is a missing value."""

    suffixes = (".jsonl", ".ndjson", ".json")

    def read_tables(self, source: Source) -> Iterator[Table]:
        text = _document_text(source)
        records = None if text is None else _document_records(source, text)
        del text
        if records is None:
            yield from _tables(source, lambda: _line_records(source))
            return
        rows = 0
        for table in _tables(source, lambda: iter(records), "row"):
            yield replace(table, lines=None, first_row=rows)
            rows += len(table)


def table_of_records(records: Sequence[Mapping[str, Any]], source: str) -> Table:
    """The raw table of objects that are already parsed."""
    rows = [(number, 0, _flat(dict(record))) for number, record in enumerate(records, 1)]
    table = stack_tables(list(_tables(Source(Path(source)), lambda: iter(rows), "row")))
    return replace(table, source=source, lines=None)


def _tables(source: Source, records: Callable[[], Iterator[Record]], unit: str = "line") -> Iterator[Table]:
    def error(problem: str, number: int) -> DataError:
        return DataError(f"{source}, {unit} {number}: {problem}")

    # A first pass finds every key, so that all tables have the same columns.
    spellings: dict[str, None] = {}
    kept, read = [], 0
    for number, size, record in records():
        if (read := read + size) <= _KEPT_CHARACTERS:
            kept.append((number, size, record))
        spellings.update(dict.fromkeys(record))
        if len(spellings) > MAX_KEYS:
            raise error(f"a file may have at most {MAX_KEYS:,} different keys", number)
    columns: dict[str, list[str]] = {}
    for key in spellings:
        columns.setdefault(name_key(key), []).append(key)
    if not columns:
        raise source.error("it is empty")

    names = [keys[0].strip() for keys in columns.values()]
    usual = {key: keys[0] for keys in columns.values() for key in keys}
    order, characters = [keys[0] for keys in columns.values()], 0
    lines, rows = list[int](), list[list[Any]]()

    def table() -> Table:
        try:
            columns = list(zip(names, map(_typed, zip(*rows))))
            return replace(table_from_columns(columns, str(source)), lines=np.array(lines, int))
        except (RecursionError, OverflowError):
            raise error(
                "from here on, a list is nested too deeply or a number is too large", lines[0]
            ) from None

    for number, size, record in kept if read <= _KEPT_CHARACTERS else records():
        if len(rows) * len(names) >= CHUNK_CELLS or characters >= CHUNK_CHARACTERS:
            yield table()
            lines, rows, characters = [], [], 0
        respelt = record if len(usual) == len(order) else {usual[key]: value for key, value in record.items()}
        if len(respelt) < len(record):
            raise error("two of its keys differ only in letter case or spacing", number)
        rows.append(list(map(respelt.get, order)))
        lines.append(number)
        characters += size
    yield table()


def _typed(values: tuple[Any, ...]) -> Any:
    """Floats as an array. Whole numbers become text, which keeps every digit of an id."""
    kinds = set(map(type, values))
    return np.array(values, float) if float in kinds and kinds <= {float, int, type(None)} else values
