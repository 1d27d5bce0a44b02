"""MLFE: kernel regression on labels enriched by the structure of the features."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Index, Influence, Labels, Matrix, Method, Param, Predictor, Samples
from labelweave.core.numerics.arrays import sigmoid
from labelweave.core.numerics.budget import require_memory
from labelweave.core.numerics.distances import gaussian, mean_distance
from labelweave.core.numerics.enrichment import enrich, reconstruct, regress
from labelweave.plugins.learners.kernel import Expansion


class KernelRegression(Predictor):
    expansion: Expansion
    origins: Index

    def score(self, X: Matrix) -> Floats:
        return sigmoid(2 * self.expansion.values(X))

    def influence(self, row: Matrix) -> Influence | None:
        closeness = gaussian(self.expansion.points.squared_from(row), self.expansion.spread)
        return self.origins, np.maximum(closeness - np.median(closeness), 0.0).T * self.expansion.coefficients


class Enrichment(Method):
    """Rebuilds each row from the others, grades the labels to match, and regresses on them. Needs n-by-n matrices."""

    beta1: Annotated[float, Param("weight of the fit to the enriched labels", gt=0)] = 2.0
    beta2: Annotated[float, Param("penalty on outputs of the wrong sign", ge=0)] = 10.0
    beta3: Annotated[float, Param("penalty on rows whose outputs sum above 0", ge=0)] = 1.0
    sparsity: Annotated[float, Param("L1 penalty, as a share of a row's largest inner product", gt=0)] = 0.01
    rounds: Annotated[int, Param("ADMM rounds", ge=1)] = 30
    tolerance: Annotated[float, Param("relative duality gap at which the regression stops", gt=0)] = 1e-3

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        require_memory(
            56.0 * len(train) ** 2, f"enrichment, with matrices of {len(train):,} by {len(train):,} rows,"
        )
        T = labels.positive.astype(float) - labels.negative
        U = enrich(reconstruct(train.X, self.sparsity, self.rounds), T)
        squared = train.points.squared_from(train.X)
        spread = 2 * mean_distance(squared) ** 2
        B, b = regress(gaussian(squared, spread), U, T, (self.beta1, self.beta2, self.beta3), self.tolerance)
        return KernelRegression(Expansion(train.X, spread, B, b), train.origin)
