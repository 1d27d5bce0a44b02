"""From blended scores to probabilities, with help from the row's other scores and the labels' names."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from labelweave.core import Fitted, Floats, Index, Labels, inner_folds
from labelweave.core.numerics.arrays import logit, sigmoid
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.linear_models import fit_linear

_MOST_CELLS = 1_500_000
_MOST_COUPLED_LABELS = 1000
_PRIOR_FEATURE, _NAME_FEATURE = 2, 10
_NAME_SLOPE = 0.7  # What a name score is worth before any label says otherwise.
_ROWS_FOR_A_PARAMETER = 50
_FEW_ROWS = 80
_COUPLING_C = 0.1
_COUPLING_C_WITH_NAMES = 2.0


def soft_logit(scores: Floats, priors: Floats) -> Floats:
    """The log-odds, bent so that scores at or past 0 and 1, as least squares gives, stay finite and in order."""
    softness = 0.04 * priors * (1 - priors) + 1e-8

    def positive_part(values: Floats) -> Floats:
        return np.asarray(values + np.sqrt(values**2 + softness))

    return np.log(positive_part(scores) / positive_part(1 - scores))


@dataclass(frozen=True, eq=False)
class Cells:
    """What is known of each cell: its blended score and its prior (n, q), and any cues from names (n, q, c)."""

    scores: Floats
    priors: Floats
    cues: Floats | None = None

    def __getitem__(self, rows: Index | slice) -> "Cells":
        priors = self.priors if self.priors.ndim == 1 else self.priors[rows]
        return Cells(self.scores[rows], priors, None if self.cues is None else self.cues[rows])

    def features(self, usual_total: float) -> Floats:
        """(n, q, f): a cell's own score, its prior, the row's best other score and total, products, and the cues."""
        scores, priors = self.scores, self.priors
        own, prior = soft_logit(scores, priors), logit(priors)
        ordered = np.sort(np.hstack([np.zeros((len(scores), 1)), scores]), axis=1)
        best, second = ordered[:, -1:], ordered[:, -2:-1]
        rival = np.where(scores >= best, second, best)
        total = scores.sum(axis=1, keepdims=True) / usual_total - 1
        products = rival * scores, total * own, own * prior / 4, scores * priors
        features = np.stack(np.broadcast_arrays(own, scores, prior, priors, rival, total, *products), axis=2)
        if self.cues is None:
            return features
        name_score = self.cues[:, :, 0]
        more_products = np.stack([name_score * own, name_score * prior, own * np.abs(own)], axis=2) / 4
        return np.concatenate([features, self.cues, more_products], axis=2)


class Calibration(Fitted):
    """One logistic model shared by all labels, and then each label's correction from the others' probabilities."""

    priors: Floats
    shared: Floats
    coupling: Floats | None
    biases: Floats

    def shared_logits(self, cells: Cells) -> Floats:
        blocks = row_blocks(len(cells.scores), 80 * len(self.priors), CACHE_BYTES)
        slopes, bias, usual_total = self.shared[:-1], self.shared[-1], float(self.priors.sum())
        return np.vstack([cells[block].features(usual_total) @ slopes + bias for block in blocks])

    def probabilities(self, cells: Cells) -> Floats:
        logits = self.shared_logits(cells)
        return sigmoid(
            logits if self.coupling is None else logits + sigmoid(logits) @ self.coupling + self.biases
        )


def fit_calibration(
    cells: Cells, priors: Floats, labels: Labels, couple: bool, rng: Generator, row_weights: Floats | None
) -> Calibration:
    """`priors` (q,) are those of new rows. Both stages are penalised towards leaving the scores as they are."""
    rows = np.sort(rng.permutation(len(labels))[: _MOST_CELLS // labels.count + 1])
    known, cell_weights = (
        labels.known[rows],
        labels.known * (1.0 if row_weights is None else row_weights[:, None]),
    )
    features = cells[rows].features(float(priors.sum()))[known]
    targets, counts = labels.positive[rows][known][:, None] * 1.0, cell_weights[rows][known][:, None]
    start = np.zeros(features.shape[1])
    start[0] = 1.0
    if cells.cues is not None:
        start[_NAME_FEATURE] = _NAME_SLOPE
        start[_PRIOR_FEATURE] = -15 / (
            15 + len(rows)
        )  # A tag that is frequent in a dozen rows may well be rare.
    strength = min(1.0, len(rows) / 1000)
    weights, bias = fit_linear(
        features, targets, counts, None, strength, True, 1e-3, features @ start[:, None]
    )
    calibration = Calibration(priors, np.append(start + weights[:, 0], bias), None, np.zeros(labels.count))
    if not couple or labels.count > _MOST_COUPLED_LABELS or not labels.varied.any():
        return calibration

    logits, varied = calibration.shared_logits(cells), np.flatnonzero(labels.varied)
    c = _COUPLING_C if cells.cues is None else _COUPLING_C_WITH_NAMES
    coupling, biases = np.zeros((labels.count, labels.count)), np.zeros(labels.count)
    targets, counts, offsets = (
        values.take(varied, axis=1) for values in (labels.positive * 1.0, cell_weights, logits)
    )
    coupling[:, varied], biases[varied] = fit_linear(
        sigmoid(logits), targets, counts, None, c, True, 1e-2, offsets
    )
    # That weak a penalty suits a thousand rows. With fewer, the corrections are too sure of themselves.
    trust = 1.0 if cells.cues is None else min(1.0, 0.5 + len(labels) / 2000)
    return replace(calibration, coupling=trust * coupling, biases=trust * biases)


def held_out_probabilities(
    calibration: Calibration,
    cells: Cells,
    labels: Labels,
    groups: Index,
    rng: Generator,
    row_weights: Floats | None,
) -> Floats:
    """Probabilities of the rows that `calibration` was fitted on, by as much of it as does not flatter them."""
    group_count = len(np.unique(groups))
    if group_count >= _ROWS_FOR_A_PARAMETER * labels.count:
        return calibration.probabilities(cells)
    logits = calibration.shared_logits(cells)
    # Names give the shared stage enough freedom to flatter a few dozen rows, so it is then fitted again without each.
    for fold in inner_folds(groups, 5, rng) if cells.cues is not None and group_count < _FEW_ROWS else ():
        blind = fit_calibration(cells, calibration.priors, labels.hide(fold), False, rng, row_weights)
        logits[fold] = blind.shared_logits(cells[fold])
    return sigmoid(logits)
