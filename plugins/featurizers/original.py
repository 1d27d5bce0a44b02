"""The features as they are."""

import numpy as np
from numpy.random import Generator

from labelweave.core import FeatureMap, Featurizer, Index, Labels, Matrix, Samples
from labelweave.core.numerics.arrays import take_columns


class AllColumns(FeatureMap):
    width: int

    def columns_of(self, label: int) -> Index:
        return np.arange(self.width)

    def transform(self, X: Matrix, columns: Index) -> Matrix:
        return take_columns(X, columns)


class Original(Featurizer):
    """Every label uses every feature, unchanged."""

    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap:
        return AllColumns(train.X.shape[1])
