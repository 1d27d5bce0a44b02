"""From blended scores to probabilities, with help from the row's other scores."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from labelweave.core import Fitted, Floats, Labels
from labelweave.core.numerics.arrays import logit, sigmoid
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.linear_models import fit_linear

_MOST_CELLS = 1_500_000
_MOST_COUPLED_LABELS = 1000
_COUPLING_C = 0.1


def _soft_logit(scores: Floats, priors: Floats) -> Floats:
    """The log-odds, bent so that scores at or past 0 and 1, as least squares gives, stay finite and in order."""
    softness = 0.04 * priors * (1 - priors) + 1e-8

    def positive_part(values: Floats) -> Floats:
        return np.asarray(values + np.sqrt(values**2 + softness))

    return np.log(positive_part(scores) / positive_part(1 - scores))


def _cell_features(scores: Floats, priors: Floats) -> Floats:
    """(n, q, f): a cell's own score, its label's prior, the row's best other score and total, and products."""
    own, prior = _soft_logit(scores, priors), logit(priors)
    ordered = np.sort(np.hstack([np.zeros((len(scores), 1)), scores]), axis=1)
    rival = np.where(scores >= ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
    total = scores.sum(axis=1, keepdims=True) / priors.sum() - 1
    features = (
        own,
        scores,
        prior,
        priors,
        rival,
        total,
        rival * scores,
        total * own,
        own * prior / 4,
        scores * priors,
    )
    return np.stack(np.broadcast_arrays(*features), axis=2)


class Calibration(Fitted):
    """One logistic model shared by all labels, and then each label's correction from the others' probabilities."""

    priors: Floats
    shared: Floats
    coupling: Floats | None
    biases: Floats

    def shared_logits(self, scores: Floats) -> Floats:
        blocks = row_blocks(len(scores), 80 * scores.shape[1], CACHE_BYTES)
        return np.vstack(
            [
                _cell_features(scores[block], self.priors) @ self.shared[:-1] + self.shared[-1]
                for block in blocks
            ]
        )

    def probabilities(self, scores: Floats) -> Floats:
        logits = self.shared_logits(scores)
        return sigmoid(
            logits if self.coupling is None else logits + sigmoid(logits) @ self.coupling + self.biases
        )


def fit_calibration(
    scores: Floats, labels: Labels, couple: bool, rng: Generator, row_weights: Floats | None
) -> Calibration:
    """Both stages are penalised towards leaving the scores as they are."""
    rows = np.sort(rng.permutation(len(scores))[: _MOST_CELLS // labels.count + 1])
    known = labels.known[rows]
    cell_weights = labels.known * (1.0 if row_weights is None else row_weights[:, None])
    cells, targets = _cell_features(scores[rows], labels.frequencies)[known], labels.positive[rows][known]
    strength, own_logits = min(1.0, len(rows) / 1000), cells[:, :1]
    weights, bias = fit_linear(
        cells,
        targets[:, None] * 1.0,
        cell_weights[rows][known][:, None],
        None,
        strength,
        True,
        1e-3,
        own_logits,
    )
    weights[0] += 1
    calibration = Calibration(labels.frequencies, np.append(weights, bias), None, np.zeros(labels.count))
    if not couple or labels.count > _MOST_COUPLED_LABELS:
        return calibration
    logits = calibration.shared_logits(scores)
    coupling, biases = fit_linear(
        sigmoid(logits), labels.positive * 1.0, cell_weights, None, _COUPLING_C, True, 1e-2, logits
    )
    return replace(calibration, coupling=coupling, biases=biases)
