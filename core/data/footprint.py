"""Refusing a file that will not fit in memory, long before it has all been read."""

import sys
from collections.abc import Callable, Iterator

from labelweave.core.data.files import Source
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError
from labelweave.core.numerics.arrays import is_sparse
from labelweave.core.numerics.budget import memory_limit, require_memory

_ROW_BYTES = 48  # The least that a row costs: its line number, its labels and the work on one column.
_COPIES = 2  # Joining the tables copies their arrays, though not their text.
_SAMPLED_CELLS = 2000


def held_tables(source: Source, read: Callable[[Source], Iterator[Table]]) -> Iterator[Table]:
    """The tables that `read` gives, for a caller that keeps them all.

    The first rows of a text file stand for the rest, so the refusal comes after the first table.
    """
    job, is_text = f"reading {source}", _is_text(source)
    # Some readers pass over every line before they give a table.
    if is_text and (source.is_compressed or _ROW_BYTES * source.path.stat().st_size > memory_limit()):
        require_memory(_ROW_BYTES * source.extent.lines[-1], job)
    held = 0.0
    for table in read(source):
        held += _bytes_needed(table)
        share = 1.0
        if is_text and table.lines is not None and len(table):
            share = source.extent.share_up_to(int(table.lines[-1]))
        require_memory(held / share, job)
        yield table


def _is_text(source: Source) -> bool:
    try:
        return any(source.lines())
    except DataError:
        return False


def _bytes_needed(table: Table) -> float:
    numbers = table.numbers
    arrays = 12 * numbers.nnz if is_sparse(numbers) else numbers.nbytes
    arrays += sum(column.nbytes for column in table.cells.values())
    step = len(table) * len(table.cells) // _SAMPLED_CELLS + 1
    sample = [cell for column in table.cells.values() for cell in column[::step].tolist()]
    # Cells that are one object, as single characters and declared values are, are paid for once.
    sizes = {id(cell): sys.getsizeof(cell) for cell in sample}
    texts = sum(sizes.values()) / max(len(sample), 1) * len(table) * len(table.cells)
    return float(_COPIES * arrays + texts + _ROW_BYTES * len(table))
