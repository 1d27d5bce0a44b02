"""LF-LPLC's enlarged training sets."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Bools,
    Featurizer,
    Index,
    Labels,
    LabelweaveError,
    Learner,
    Method,
    Param,
    Predictor,
    Problems,
    Samples,
    default,
)
from labelweave.core.numerics.arrays import dense
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.methods.label_models import Batch, LabelModels


def local_partners(positive: Bools, neighbours: Index, label: int, min_share: float) -> tuple[Index, Index]:
    """The label's positive rows that borrow, and for each the other label most often beside it nearby."""
    rows = np.flatnonzero(positive[:, label])
    nearby = positive[neighbours[rows]]
    shares = np.where(positive[rows], (nearby & nearby[:, :, label, None]).mean(axis=1), -1.0)
    shares[:, label] = -1.0
    strong = shares.max(axis=1) >= min_share
    return rows[strong], shares.argmax(axis=1)[strong]


class Borrowing(Method):
    """A label gains extra positives: its rows as seen in the features of a label that goes with it nearby."""

    featurizer: Annotated[Featurizer, Param("must give all labels comparable columns")] = default(
        "sorted_distances"
    )
    learner: Annotated[Learner, Param("learns each label")] = default("linear_svm")
    k: Annotated[int, Param("neighbours", ge=1, le=1000)] = 10
    min_share: Annotated[float, Param("share of the neighbours that must carry both labels", gt=0, le=1)] = (
        0.5
    )

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        features = self.featurizer.fit_features(train, labels, rng)
        columns = [features.columns_of(label) for label in range(labels.count)]
        if len({len(own) for own in columns}) > 1:
            raise LabelweaveError(
                "borrowing needs as many columns for every label, as sorted_distances gives"
            )
        width = len(columns[0])
        require_memory(16.0 * labels.count * len(train) * width, "holding every label's features")
        views = np.array([dense(features.transform_training(train, own)) for own in columns])
        batches = []
        for label, own in enumerate(columns):
            rows, partners = local_partners(
                labels.positive, train.neighbours(self.k, other_groups=True)[0], label, self.min_share
            )
            targets, known = (
                np.append(cells[:, label], np.ones(len(rows), bool))[:, None]
                for cells in (labels.positive, labels.known)
            )
            problem = Problems(
                np.vstack([views[label], views[partners, rows]]), targets, known, np.ones((width, 1), bool)
            )
            batches.append(
                Batch(np.array([label]), own, np.empty(0, np.intp), self.learner.fit_batch(problem, rng))
            )
        return LabelModels(features, tuple(batches))
