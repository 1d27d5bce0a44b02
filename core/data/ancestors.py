"""Given labels imply their ancestors."""

from dataclasses import replace

import numpy as np

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import name_key
from labelweave.core.numerics.arrays import Bools


def with_ancestors(labels: Labels, hierarchy: Hierarchy | None) -> Labels:
    """The labels in this hierarchy, with every ancestor of a label that is on switched on too."""
    if hierarchy is None:
        return labels
    if hierarchy.names != labels.names:
        spelt = {name_key(name): name for name in labels.names}
        names = tuple(spelt.get(name_key(name), name) for name in hierarchy.names)
        hierarchy = replace(hierarchy, names=names).among(labels.names)
    positive = hierarchy.lifted(labels.positive)
    known = labels.known | positive | _settled_by_children(labels.known, hierarchy)
    return replace(labels, positive=positive, known=known, hierarchy=hierarchy)


def _settled_by_children(known: Bools, hierarchy: Hierarchy) -> Bools:
    """A parent that the data never speaks of, as when only the leaves have columns, is known where they all are."""
    has_cells = np.asarray(known.any(axis=0))
    unspoken = ~has_cells & hierarchy.lifted(has_cells[None])[0]
    return unspoken & ~hierarchy.lifted(~known & has_cells) if unspoken.any() else np.zeros(1, bool)
