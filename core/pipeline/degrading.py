"""What a protocol does to the training rows: fewer labels, wrong labels and noisy features."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.numerics.arrays import Bools, dense
from labelweave.core.numerics.budget import require_memory
from labelweave.core.pipeline.recipe import Protocol


def degrades_labels(protocol: Protocol) -> bool:
    return protocol.labelled < 1 or any(
        (protocol.hidden_positives, protocol.label_noise, protocol.hidden_cells)
    )


def degraded_labels(labels: Labels, protocol: Protocol, rng: Generator) -> Labels:
    """Each step has a stream of its own, so a higher level touches the cells of a lower one, and more."""
    if not degrades_labels(protocol):
        return labels
    for_positives, for_flips, for_cells = rng.spawn(3)
    if protocol.labelled < 1:
        rows = rng.permutation(labels.labelled_rows)
        labels = labels.hide(rows[max(round(protocol.labelled * len(rows)), 2) :])
    positive = labels.positive & ~_share_of(labels.positive, protocol.hidden_positives, for_positives)
    positive ^= _share_of(labels.known, protocol.label_noise, for_flips)
    known = labels.known & ~_share_of(labels.known, protocol.hidden_cells, for_cells)
    return labels.with_cells(positive & known, known)


def _share_of(cells: Bools, share: float, rng: Generator) -> Bools:
    chosen = np.zeros(cells.shape, bool)
    if share:
        places = rng.permutation(np.flatnonzero(cells))
        chosen.flat[places[: round(share * len(places))]] = True
    return chosen


def with_noise(table: Table, size: float, rng: Generator) -> Table:
    require_memory(32.0 * len(table) * table.numbers.shape[1], "adding noise to every cell")
    X = dense(table.numbers)
    return replace(table, numbers=X + size * np.nanstd(X, axis=0) * rng.standard_normal(X.shape))
