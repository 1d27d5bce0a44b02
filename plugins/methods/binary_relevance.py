"""Each label by itself."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Featurizer, Labels, Learner, Method, Param, Predictor, Samples, default, stage
from labelweave.plugins.methods.label_models import LabelModels, fit_batches


class BinaryRelevance(Method):
    """One independent model for each label."""

    honours_weights = True

    featurizer: Annotated[Featurizer, Param("builds each label's columns")] = default("original")
    learner: Annotated[Learner, Param("learns each label")] = default("linear_svm")

    def stored_numbers(self, rows: int, columns: int, labels: int) -> float:
        return float(labels * self.featurizer.numbers_for_a_label(columns, labels))

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        with stage("building features"):
            features = self.featurizer.fit_features(train, labels, rng)
        fitted = fit_batches(features, self.learner, train, labels, np.arange(labels.count), rng)
        return LabelModels(features, tuple(batch for batch, _ in fitted))
