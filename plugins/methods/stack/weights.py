"""How much each labelled row counts in a stack."""

import numpy as np

from labelweave.core import Floats, Index, Samples


def relative_weights(samples: Samples, rows: Index) -> Floats | None:
    """All the weights, scaled so that those of `rows` have a mean of 1, for which the penalties were chosen."""
    return None if samples.weights is None else samples.weights / samples.weights[rows].mean()


def evidence_weights(samples: Samples, rows: Index) -> Floats | None:
    """The weights of `rows` against a prior. They add up to the number of groups, whose rows are not independent."""
    share = len(np.unique(samples.groups[rows])) / len(rows)
    if (weights := relative_weights(samples, rows)) is None:
        return None if share == 1 else np.full(len(rows), share)
    return share * weights[rows]
