"""Features that are the same for every label."""

import numpy as np
from numpy.random import Generator

from labelweave.core import FeatureMap, Featurizer, Index, Labels, Matrix, Samples
from labelweave.core.numerics.arrays import nearly_empty_length, take_columns, unit_rows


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


class UnitColumns(AllColumns):
    floor: float = 0.0

    def transform(self, X: Matrix, columns: Index) -> Matrix:
        return take_columns(unit_rows(X, self.floor), columns)


class UnitLength(Featurizer):
    """Every label uses every feature, with each row brought to length 1, unless its text is nearly empty."""

    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap:
        return UnitColumns(train.X.shape[1], nearly_empty_length(train.X) if train.text_columns else 0.0)
