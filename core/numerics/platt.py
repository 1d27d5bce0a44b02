"""Platt's sigmoid (1999), fitted to many problems at once."""

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats, sigmoid
from labelweave.core.numerics.conjugate import column_dots
from labelweave.core.numerics.stopping import report_stop


def fit_platt(
    margins: Floats, targets: Bools, known: Bools | Floats, ridge: float = 1.0
) -> tuple[Floats, Floats]:
    """Slopes a >= 0 and offsets b, each (m,), with P(on) = sigmoid(a margin + b). The inputs are (n, m),
    and `known` may weigh each cell.

    The targets are (P + 1) / (P + 2) and 1 / (N + 2). The ridge on a stops a model whose margins are
    nearly constant from having their noise magnified.
    """
    weights = known.astype(float)
    positives, total = (targets * weights).sum(axis=0), weights.sum(axis=0)
    soft = np.where(targets, (positives + 1) / (positives + 2), 1 / (total - positives + 2))
    middle = column_dots(margins, weights) / np.maximum(total, 1e-300)
    centred = (margins - middle) * (weights > 0)
    prior = np.log((positives + 1) / (total - positives + 1))
    slope, offset = np.zeros(len(prior)), prior.copy()
    reach = np.abs(centred).max(axis=0)
    for _ in range(100):
        p = sigmoid(centred * slope + offset)
        error, curve = (p - soft) * weights, p * (1 - p) * weights
        tilted = curve * centred
        g_a, g_b = column_dots(error, centred) + ridge * slope, error.sum(axis=0)
        h_aa, h_ab, h_bb = column_dots(tilted, centred) + ridge, tilted.sum(axis=0), curve.sum(axis=0) + 1e-9
        determinant = h_aa * h_bb - h_ab**2 + 1e-30
        d_a, d_b = (h_bb * g_a - h_ab * g_b) / determinant, (h_aa * g_b - h_ab * g_a) / determinant
        # Newton's step is safe while no logit moves far.
        largest = np.abs(d_a) * reach + np.abs(d_b)
        length = np.minimum(1.0, 6.0 / (largest + 1e-30))
        slope -= length * d_a
        offset -= length * d_b
        if largest.max(initial=0.0) < 1e-3:
            break
    report_stop("Platt's calibration", largest.max(initial=0.0), 1e-3)
    return np.maximum(slope, 0.0), np.where(slope > 0, offset - slope * middle, prior)
