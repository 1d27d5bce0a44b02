from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import BinaryModel, Bools, Floats, Matrix, OneLabelLearner, Param
from labelweave.core.numerics.arrays import dense


class Hyperplane(BinaryModel):
    weights: Floats
    bias: float

    def logit(self, X: Matrix) -> Floats:
        return np.asarray(X @ self.weights + self.bias)


class DiagonalLda(OneLabelLearner):
    """Linear discriminant analysis that treats the columns as independent."""

    smoothing: Annotated[float, Param("added to each column's variance", gt=0)] = 0.01

    def fit_one(self, X: Matrix, y: Bools, rng: Generator) -> BinaryModel:
        rows = dense(X)
        on, off = rows[y].mean(axis=0), rows[~y].mean(axis=0)
        variance = (rows - np.where(y[:, None], on, off)).var(axis=0)
        weights = (on - off) / (variance + self.smoothing)
        return Hyperplane(weights, float(np.log(y.sum() / (~y).sum()) - weights @ (on + off) / 2))
