"""Parquet, through pyarrow."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from labelweave.core import (
    Reader,
    Source,
    Table,
    has_id_name,
    import_extra,
    parsed_by_library,
    table_from_columns,
)
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.readers.grid import CHUNK_CELLS

MAX_CELLS = 2_000_000_000


class Parquet(Reader):
    """A Parquet file. A list column can be the tags column, and pandas' index is an id."""

    suffixes = (".parquet", ".pq")

    def read_tables(self, source: Source) -> Iterator[Table]:
        parquet, types = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow.types", "parquet")
        with parsed_by_library(source.path, "Parquet"), parquet.ParquetFile(source.path) as file:
            about, schema = file.metadata, file.schema_arrow
            if about.num_rows * about.num_columns > MAX_CELLS:
                raise source.error(
                    f"it declares {about.num_rows * about.num_columns:,} cells; the limit is {MAX_CELLS:,}"
                )
            groups = map(about.row_group, range(about.num_row_groups))
            require_memory(max((group.total_byte_size for group in groups), default=0), f"reading {source}")
            roles = {field.name: "category" for field in schema if types.is_dictionary(field.type)}
            index = _metadata(schema, b"pandas").get("index_columns", [])
            stored = [name for name in index if name in schema.names]
            roles |= {name: "id" for name in stored if not types.is_temporal(schema.field(name).type)}
            # pandas stores an evenly spaced index as its start and step.
            ranges = [
                each for each in index if isinstance(each, dict) and each["name"] not in (None, *schema.names)
            ]
            roles |= {str(each["name"]): "id" for each in ranges}
            class_names = _class_names(_metadata(schema, b"huggingface"))
            start = 0
            size = max(CHUNK_CELLS // max(len(schema), 20), 1)
            for batch in file.iter_batches(size) if about.num_rows else [schema.empty_table()]:
                columns = [
                    (name, _values(column, has_id_name(name) or roles.get(name) == "id"))
                    for name, column in zip(schema.names, batch.columns)
                ]
                rows = range(start, start + len(batch))
                columns += [
                    (str(each["name"]), [each["start"] + row * each["step"] for row in rows])
                    for each in ranges
                ]
                table = table_from_columns(columns, str(source))
                yield replace(table, roles=roles, first_row=start, class_names=class_names)
                start += len(batch)


def _values(column: Any, is_id: bool) -> Any:
    arrow = import_extra("pyarrow", "parquet")
    types, kind = arrow.types, column.type
    if getattr(kind, "unit", None) == "ns":  # Python's own times end at microseconds.
        makers = arrow.duration if types.is_duration(kind) else arrow.time64
        column = column.cast(
            arrow.timestamp("us", kind.tz) if types.is_timestamp(kind) else makers("us"), safe=False
        )
    holds_floats = not types.is_dictionary(kind) and types.is_floating(getattr(kind, "value_type", kind))
    # Whole numbers beside a null would become floats, and a long id would lose digits.
    if holds_floats or (types.is_integer(kind) and not is_id):
        return column.to_numpy(zero_copy_only=False)
    return column.to_pylist()


def _metadata(schema: Any, key: bytes) -> dict[str, Any]:
    return dict(json.loads((schema.metadata or {}).get(key, "{}")))


def _class_names(about: dict[str, Any]) -> dict[str, list[str]]:
    """The names of each Hugging Face `ClassLabel` column, or list of them. Versions differ in how they write a list."""
    found = {}
    for name, feature in (about.get("info", {}).get("features") or {}).items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if isinstance(inner, dict) and inner.get("_type") == "ClassLabel" and inner.get("names"):
            found[name] = list(map(str, inner["names"]))
    return found
