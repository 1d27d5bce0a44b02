"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from typing import Any

from labelweave.core import Reader, Source, Table, cell_text, name_key
from labelweave.plugins.readers.grid import CHUNK_CELLS, CHUNK_CHARACTERS, table_of_cells

MAX_KEYS = 20_000
_KEPT_CHARACTERS = 20_000_000  # A longer file is parsed twice, so that it can stream.


def _flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An inner object's keys become `outer.inner`."""
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key appears twice")
    for key, value in pairs if dict in set(map(type, record.values())) else ():
        if type(value) is dict:
            del record[key]
            record.update({f"{key}.{inner}": item for inner, item in value.items()})
    return record


def _records(source: Source) -> Iterator[tuple[int, int, dict[str, Any]]]:
    # Numbers stay as typed, which keeps every digit of an id.
    decode = json.JSONDecoder(
        object_pairs_hook=_flat, parse_float=str, parse_int=str, parse_constant=str
    ).decode
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        try:
            record = decode(line)
            if "\\ud" in line or "\\uD" in line:
                json.dumps(record, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
        except (ValueError, RecursionError) as error:
            reason = (
                "it is nested too deeply"
                if isinstance(error, RecursionError)
                else getattr(error, "msg", error)
            )
            raise source.error(f"each line must be one JSON object: {reason}", number) from None
        if type(record) is not dict:
            raise source.error("each line must be one JSON object, in braces", number)
        yield number, len(line), record


class JsonLines(Reader):
    """One JSON object on each line. A key that a line lacks is a missing value."""

    suffixes = (".jsonl", ".ndjson", ".json")

    def read_tables(self, source: Source) -> Iterator[Table]:
        # A first pass finds every key, so that all tables have the same columns.
        spellings: dict[str, None] = {}
        kept, read = [], 0
        for number, size, record in _records(source):
            if (read := read + size) <= _KEPT_CHARACTERS:
                kept.append((number, size, record))
            spellings.update(dict.fromkeys(record))
            if len(spellings) > MAX_KEYS:
                raise source.error(f"a file may have at most {MAX_KEYS:,} different keys", number)
        columns: dict[str, list[str]] = {}
        for key in spellings:
            columns.setdefault(name_key(key), []).append(key)
        if not columns:
            raise source.error("it is empty")

        names = [keys[0].strip() for keys in columns.values()]
        usual = {key: keys[0] for keys in columns.values() for key in keys}
        order, characters = [keys[0] for keys in columns.values()], 0
        lines, rows = list[int](), list[list[str]]()
        for number, size, record in kept if read <= _KEPT_CHARACTERS else _records(source):
            if len(rows) * len(names) >= CHUNK_CELLS or characters >= CHUNK_CHARACTERS:
                yield table_of_cells(names, rows, lines, source)
                lines, rows, characters = [], [], 0
            respelt = (
                record if len(usual) == len(order) else {usual[key]: value for key, value in record.items()}
            )
            if len(respelt) < len(record):
                raise source.error("two of its keys differ only in letter case or spacing", number)
            try:
                rows.append(
                    [value if type(value) is str else cell_text(value) for value in map(respelt.get, order)]
                )
            except RecursionError:
                raise source.error("a list is nested too deeply", number) from None
            lines.append(number)
            characters += size
        yield table_of_cells(names, rows, lines, source)
