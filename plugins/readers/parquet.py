"""Parquet, through pyarrow."""

from collections.abc import Iterator
from dataclasses import replace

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
    """A Parquet file. A list column can be the tags column."""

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
            roles |= {name: "ignore" for name in schema.names if name.startswith("__index_level_")}
            start = 0
            size = max(CHUNK_CELLS // max(len(schema), 20), 1)
            for batch in file.iter_batches(size) if about.num_rows else [schema.empty_table()]:
                # Whole numbers beside a null would become floats, and a long id would lose digits.
                columns = [
                    (name, column.to_numpy(zero_copy_only=False))
                    if types.is_floating(column.type)
                    or (types.is_integer(column.type) and not has_id_name(name))
                    else (name, column.to_pylist())
                    for name, column in zip(schema.names, batch.columns)
                ]
                yield replace(table_from_columns(columns, str(source)), roles=roles, first_row=start)
                start += len(batch)
