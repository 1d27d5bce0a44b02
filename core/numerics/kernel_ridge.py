"""Kernel ridge regression with closed-form leave-one-out predictions."""

import numpy as np

from labelweave.core.numerics.arrays import Floats, Matrix
from labelweave.core.numerics.distances import Points, gaussian


def gaussian_expansion(points: Points, X: Matrix, spread: float, coefficients: Floats) -> Floats:
    """sum_l exp(-|x - x_l|^2 / spread) coefficients[l] for each row of X, in blocks."""
    blocks = points.query_blocks(X.shape[0])
    return np.vstack([gaussian(points.squared_from(X[block]), spread) @ coefficients for block in blocks])
