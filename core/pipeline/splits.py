"""Which rows each fold tests."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labelweave.core.data.dataset import Dataset
from labelweave.core.data.files import Source
from labelweave.core.data.groups import merged_groups
from labelweave.core.data.merging import merged_labels
from labelweave.core.data.table import Table
from labelweave.core.errors import DataError, quoted
from labelweave.core.numerics.arrays import Index
from labelweave.core.pipeline.held_out import with_their_groups
from labelweave.core.pipeline.recipe import Protocol


def groups_of(protocol: Protocol, table: Table) -> Index | None:
    """The data's groups and the splitter's, joined."""
    own, splitters = table.groups, protocol.splitter.groups_in(table)
    if own is None or splitters is None:
        return splitters if own is None else own
    return merged_groups(own, splitters)


def splits(
    protocol: Protocol, data: Dataset, rng: np.random.Generator
) -> Iterator[tuple[Index, Index | None]]:
    """Each fold's test rows and unused rows. Only labelled rows are tested, and the others are always trained on."""
    rows = data.labels.labelled_rows
    if protocol.split == "given":
        if data.test_from is None:
            raise DataError(f"{data.name}: it has no test rows of its own. Name a test file, or use folds")
        if rows[-1] < data.test_from:
            raise DataError(f"{data.name}: every label of the test rows is unknown, so nothing can be scored")
        yield np.arange(data.test_from, len(data.table)), None
        return
    if protocol.folds_file:
        folds = _read_folds(Source(Path(protocol.folds_file)), len(data.table))[rows]
    elif len(rows) < protocol.folds:
        raise DataError(
            f"{data.name}: {protocol.folds} folds need as many labelled rows, and it has {len(rows)}"
        )
    else:
        folds = _assigned_folds(protocol, data if len(rows) == len(data.table) else data.take(rows), rng)
    if len(np.unique(folds)) < 2:
        raise DataError(f"{protocol.folds_file or data.name}: all labelled rows are in one fold")
    forward = protocol.splitter.forward and not protocol.folds_file
    for fold in np.unique(folds[folds >= 0]):
        test, unused = folds == fold, (folds > fold) & forward
        if forward and (groups := data.table.groups) is not None:
            unused |= with_their_groups(groups, rows[test])[rows] & ~test
        yield rows[test], rows[unused] if forward else None


def _assigned_folds(protocol: Protocol, data: Dataset, rng: np.random.Generator) -> Index:
    """Where the data has groups, the splitter deals one row for each, which carries all its group's labels."""
    splitter, table, labels = protocol.splitter, data.table, data.labels
    if table.groups is None or splitter.forward:
        return splitter.assign_folds(table, labels, protocol.folds, rng)
    joined = np.asarray(groups_of(protocol, table))
    _, first_rows, groups = np.unique(joined, return_index=True, return_inverse=True)
    if len(first_rows) < protocol.folds:
        raise DataError(
            f"{data.name}: {protocol.folds} folds need as many groups, and it has {len(first_rows)}"
        )
    carried = merged_labels(labels, groups)
    return np.asarray(splitter.assign_folds(table[first_rows], carried, protocol.folds, rng))[groups]


def _read_folds(source: Source, rows: int) -> Index:
    folds = []
    for number, line in enumerate(source.lines(), 1):
        for word in line.replace(",", " ").split():
            if not word.isdecimal() or len(word) > 9:
                raise source.error(f"{quoted(word)} is not a fold number", number)
            folds.append(int(word))
    if len(folds) != rows:
        raise source.error(f"it gives folds for {len(folds):,} rows, but the data has {rows:,}")
    return np.array(folds)
