"""Given labels imply their ancestors."""

from dataclasses import replace

import numpy as np

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.label_cells import Positives, held
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import name_key
from labelweave.core.numerics.arrays import Bools, Matrix, marked_cells


def with_ancestors(labels: Labels, hierarchy: Hierarchy | None) -> Labels:
    """The labels in this hierarchy, with every ancestor of a label that is on switched on too."""
    if hierarchy is None:
        return labels
    if hierarchy.names != labels.names:
        spelt = {name_key(name): name for name in labels.names}
        names = tuple(spelt.get(name_key(name), name) for name in hierarchy.names)
        hierarchy = replace(hierarchy, names=names).among(labels.names)
    if isinstance(cells := labels.cells, Positives) and cells.columns.all():
        return replace(
            labels,
            cells=held(_lifted(cells.listed, hierarchy), cells.rows, cells.columns),
            hierarchy=hierarchy,
        )
    positive = hierarchy.lifted(labels.positive)
    known = labels.known | positive | _settled_by_children(labels.known, hierarchy)
    if not labels.from_tags:  # A no for a parent is a no for all below it, which people then leave blank.
        known |= ~hierarchy.capped(positive | ~labels.known)
    return replace(labels.with_cells(positive, known), hierarchy=hierarchy)


def without_unjudged_parents(truth: Labels, hierarchy: Hierarchy | None) -> Labels:
    """As `with_ancestors`, for rows to score on. A parent with no column is unknown if a label below it has none."""
    implied = with_ancestors(truth, hierarchy)
    if implied.hierarchy is None or hierarchy is None or truth.from_tags:
        return implied
    absent = (truth.knowns() == 0)[None]
    is_leaf = np.bincount(implied.hierarchy.parents, minlength=truth.count) == 0
    unjudged = (absent & implied.hierarchy.lifted(absent & is_leaf))[0]
    return implied.without_cells_of(unjudged) if unjudged.any() else implied


def _lifted(listed: Matrix, hierarchy: Hierarchy) -> Matrix:
    to_parents = marked_cells(hierarchy.children, hierarchy.parents, (len(hierarchy.names),) * 2)
    for _ in range(hierarchy.depth - 1):
        listed = listed + listed @ to_parents
    return listed


def _settled_by_children(known: Bools, hierarchy: Hierarchy) -> Bools:
    """A parent that the data never speaks of, as when only the leaves have columns, is known where they all are."""
    has_cells = np.asarray(known.any(axis=0))
    unspoken = ~has_cells & hierarchy.lifted(has_cells[None])[0]
    return unspoken & ~hierarchy.lifted(~known & has_cells) if unspoken.any() else np.zeros(1, bool)
