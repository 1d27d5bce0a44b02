"""From a path, a name or a data frame to raw tables."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from labelweave.core.data.files import Source
from labelweave.core.data.footprint import held_tables
from labelweave.core.data.inputs import as_table, is_frame
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, PluginError, listed, nearest_name
from labelweave.core.parts.interfaces import DataSource, Reader
from labelweave.core.parts.registry import catalogue
from labelweave.core.parts.settings import build

TEST_ROWS = "test rows"
"""The words that end the `source` of a file's test rows, in messages. They imply `Table.is_test`."""
_PART_SUFFIXES = (".parquet", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_SPLIT = re.compile(r"(?i)(?:^|[-_./=])(train|test|validation|valid|val|dev)(?=[-_./])")


def read_tables(source: Source) -> Iterator[Table]:
    return reader_of(source).read_tables(source)


def reader_of(source: Source) -> Reader:
    """The reader that claims a file."""
    suffixes: list[str] = []
    # Later plugins go first, so that a package can take over a format.
    for name in reversed(catalogue().names("reader")):
        reader: Reader | None = None
        with suppress(PluginError):  # A broken reader must not block other formats.
            reader = build(Reader, name)
        if reader and reader.claims(source):
            return reader
        suffixes += reader.suffixes if reader else []
    raise source.error(
        f"no reader knows this kind of file. The known endings are {', '.join(sorted(set(suffixes)))}"
    )


def open_data(
    data: Any, encoding: str = "utf-8", sheet: str | None = None, whole: bool = False
) -> Iterator[tuple[bool, Table]]:
    """The raw tables of a path, a data set's name or a data frame, and whether each holds test rows.

    `whole` says that the caller keeps every table, so that a file too large for that is refused early.
    """
    parts: Any
    if isinstance(data, Table) or is_frame(data):
        parts = [as_table(data, "the data frame")]
    elif not isinstance(data, str | os.PathLike):
        raise DataError(f"data must be a path, a name or a data frame, not {type(data).__name__}")
    elif os.path.isfile(data):
        parts = [Source(Path(data), encoding, sheet)]
    elif (name := os.fspath(data).lower()) in catalogue().names("dataset"):
        parts = build(DataSource, name).provide()
    elif os.path.isdir(data):
        yield from _folder_tables(Path(data), encoding, sheet)
        return
    elif os.path.exists(data):
        raise DataError(f"{data}: this is not a regular file")
    else:
        hint = "" if Path(data).suffix else " " + nearest_name(name, catalogue().names("dataset"))
        raise DataError(f"{data}: no such file, and no data set has that name.{hint}")
    for number, part in enumerate(parts):
        is_file = isinstance(part, Source)
        for table in (held_tables(part, read_tables) if whole else read_tables(part)) if is_file else [part]:
            yield number > 0 or table.is_test or table.source.endswith(TEST_ROWS), table


def _folder_tables(folder: Path, encoding: str, sheet: str | None) -> Iterator[tuple[bool, Table]]:
    """A folder of Parquet parts, as Spark, Arrow and Hugging Face write them. `name=value` folders are a column."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in _PART_SUFFIXES)
    visible = [path for path in found if path.parts and not any(name[0] in "._" for name in path.parts)]
    parts = sorted((path for path in visible if (folder / path).is_file()), key=_in_counting_order)
    if not parts:
        raise DataError(f"{folder}: this is not a regular file, nor a folder of .parquet files")
    splits = {path: match[1].lower() if (match := _SPLIT.search(path.as_posix())) else "" for path in parts}
    names = set(splits.values())
    if len(names) > 1 and names != {"train", "test"}:
        raise DataError(
            f"{folder}: it holds the splits {listed(sorted(names - {''}))}, and only train and test can be read "
            "together. Name one split's file or folder, and the test rows with --test"
        )
    for path in sorted(parts, key=lambda path: splits[path] == "test"):
        keys = [name.partition("=") for name in path.parts[:-1] if "=" in name]
        for table in read_tables(Source(folder / path, encoding, sheet)):
            constant = {
                unquote(name): np.full(len(table), unquote(value).replace(_NO_VALUE, ""), object)
                for name, _, value in keys
            }
            yield len(names) > 1 and splits[path] == "test", table.with_cells(constant)


def _in_counting_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())
