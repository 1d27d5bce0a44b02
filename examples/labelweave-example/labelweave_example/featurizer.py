from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import FeatureMap, Featurizer, Index, Labels, Matrix, Param, Samples


class Selection(FeatureMap):
    chosen: Index

    def columns_of(self, label: int) -> Index:
        return np.sort(self.chosen[:, label])

    def transform(self, X: Matrix, columns: Index) -> Matrix:
        return X[:, columns]


class TopColumns(Featurizer):
    """Each label keeps the columns whose means differ most between its two sides."""

    count: Annotated[int, Param("columns for each label", ge=1)] = 10

    def fit_features(self, train: Samples, labels: Labels, rng: Generator) -> FeatureMap:
        on, off = (train.X.T @ (side / side.sum(axis=0)) for side in (labels.positive, labels.negative))
        return Selection(np.argsort(-np.abs(on - off), axis=0, kind="stable")[: self.count])
