import numpy as np

from labelweave.core import Bools, Floats, Labels, Metric


class LogLoss(Metric):
    """The mean of -log(the probability given to the truth), over the known cells."""

    greater_is_better = False

    def measure(self, truth: Labels, scores: Floats, predicted: Bools) -> float:
        given = np.where(truth.positive, scores, 1 - scores)[truth.known]
        return float(-np.log(np.maximum(given, 1e-15)).mean())
