from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Labels, Matrix, Method, Param, Predictor, Samples
from labelweave.core.numerics.arrays import ratio, sigmoid
from labelweave.core.numerics.distances import squared_distances


class SideMeans(Predictor):
    on: Floats
    off: Floats
    sharpness: float

    def score(self, X: Matrix) -> Floats:
        to_on, to_off = squared_distances(X, self.on), squared_distances(X, self.off)
        return sigmoid(self.sharpness * ratio(to_off - to_on, to_off + to_on))


class Prototypes(Method):
    """A label is on where a row is nearer to the mean of its positives than to that of its negatives."""

    honours_weights = True
    sharpness: Annotated[float, Param("how fast a score rises with nearness", gt=0)] = 5.0

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        row_weights = np.ones(len(train)) if train.weights is None else train.weights

        def mean_of(side: Matrix) -> Floats:
            shares = side.T * row_weights
            return np.asarray(shares @ train.X / shares.sum(axis=1, keepdims=True))

        return SideMeans(mean_of(labels.positive), mean_of(labels.negative), self.sharpness)
