"""Micro-F1, precision and recall, with their intervals."""

from typing import Any

import numpy as np

from labelweave.core.data.labels import Labels
from labelweave.core.numerics.arrays import Bools, Floats, Index
from labelweave.core.parts.fitted import Fitted

_FIGURES = ("micro_f1", "precision", "recall")
_Z = 1.96


class Figures(Fitted):
    """`values` (3, 3) has micro-F1, precision and recall, each with the ends of its 95% interval."""

    values: Floats
    rows: int

    def summary(self) -> dict[str, Any]:
        parts = (dict(zip(("value", "low", "high"), figure)) for figure in self.values.tolist())
        return {**dict(zip(_FIGURES, parts)), "rows": self.rows}


def figures_of(truth: Labels, on: Bools, groups: Index) -> Figures:
    cells = on & truth.positive, on & truth.known, truth.positive
    hits, given, true = (np.bincount(groups, marked.sum(axis=1)).astype(float) for marked in cells)
    shares = share_interval(2 * hits, given + true), share_interval(hits, given), share_interval(hits, true)
    return Figures(np.array(shares), len(truth))


def share_interval(parts: Floats, wholes: Floats, z: float = _Z) -> tuple[float, float, float]:
    """sum(parts) / sum(wholes) over independent groups, and its interval. With no wholes it is 0, from 0 to 1.

    It is Wilson's interval, for as many independent cells as would give the variance seen between the groups.
    """
    total = float(wholes.sum())
    if not total:
        return 0.0, 0.0, 1.0
    share = float(parts.sum()) / total
    variance = float(np.sum((parts - share * wholes) ** 2)) / total**2
    cells = min(share * (1 - share) / variance, total) if variance > 1e-15 else np.count_nonzero(wholes)
    centre = (share * cells + z**2 / 2) / (cells + z**2)
    reach = z * float(np.sqrt(share * (1 - share) * cells + z**2 / 4)) / (cells + z**2)
    return share, max(centre - reach, 0.0), min(centre + reach, 1.0)
