"""From a ridge regression's values to probabilities, with help from the other labels' values."""

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
    Labels,
)
from labelweave.core.numerics.arrays import (
    sigmoid,
)
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.linear_models import fit_linear
from labelweave.plugins.methods.stack.calibration import soft_logit

_COUPLING_PENALTY = 30.0
_CALIBRATED_CELLS = 100_000


def _gain_at_the_top(held_out: Floats, targets: Floats, priors: Floats) -> float:
    """About how many of each row's five best labels are true, summed over some thousands of rows."""
    rows, k = slice(None, None, len(targets) // 8000 + 1), min(5, len(priors))
    best = np.argpartition(held_out[rows] + priors, -k, axis=1)[:, -k:]
    return float((np.take_along_axis(targets[rows], best, axis=1) + priors[best]).sum())


def coupled(
    coefficients: Floats,
    held_out: Floats,
    targets: Floats,
    priors: Floats,
    halves: list[Index],
    sources: Index,
) -> tuple[Floats, Floats]:
    """Each label corrected by a linear map of the `sources`' predictions, if a map from half the rows helps the rest."""
    parts = [(held_out[np.ix_(rows, sources)], targets[rows] - held_out[rows]) for rows in halves]
    grams, moments = zip(*((own.T @ own, own.T @ residuals) for own, residuals in parts))

    def fitted(gram: Floats, moment: Floats) -> Floats:
        return np.linalg.solve(gram + _COUPLING_PENALTY * np.eye(len(gram)), moment).astype(targets.dtype)

    corrected = held_out.copy()
    for rows, (own, _), gram, moment in zip(halves, parts, grams[::-1], moments[::-1]):
        corrected[rows] += own @ fitted(gram, moment)
    # The map from all rows is far less noisy, so a best multiple of these corrections over 1/4 shows a gain.
    corrections = corrected - held_out
    lowers_error = 4 * np.vdot(corrections, targets - held_out) > np.vdot(corrections, corrections)
    if not lowers_error and _gain_at_the_top(corrected, targets, priors) <= _gain_at_the_top(
        held_out, targets, priors
    ):
        return coefficients, held_out
    return coefficients + coefficients[:, sources] @ fitted(np.add(*grams), np.add(*moments)), corrected


def _log_odds(values: Floats, priors: Floats) -> Floats:
    return soft_logit(values, priors.mean(keepdims=True))


def probabilities(values: Floats, priors: Floats, link: Floats) -> Floats:
    blocks = row_blocks(len(values), 8 * len(priors), CACHE_BYTES // 8)
    return np.vstack([sigmoid(link[0] * _log_odds(values[block], priors) + link[1]) for block in blocks])


def fit_link(values: Floats, labels: Labels, weights: Floats, rng: Generator) -> Floats:
    """From a sample of the cells. Nearly all are plain negatives, so those are drawn seldom and weigh more."""
    draws, is_telling = rng.random(values.shape, np.float32), labels.positive | (values > 0.05)
    rates = [min(1.0, _CALIBRATED_CELLS / max(count, 1)) for count in (is_telling.sum(), values.size)]
    drawn = np.nonzero(labels.known & ((draws < rates[1]) | (is_telling & (draws < rates[0]))))
    counts = weights[drawn[0]] / np.where(is_telling[drawn], *rates)
    inputs = _log_odds(values[drawn].astype(float), labels.frequencies)[:, None]
    truth = labels.positive[drawn][:, None] * 1.0
    change, bias = fit_linear(inputs, truth, counts[:, None], None, 0.1, True, 1e-3, inputs)
    return np.array([1 + change[0, 0], bias[0]] if change[0, 0] > -0.99 else [1.0, 0.0])
