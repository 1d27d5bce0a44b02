"""Ridge regression on a language model's vectors, for more rows than a kernel can hold."""

import numpy as np
from scipy import sparse

from labelweave.core import Floats, Index, Influence, Labels, Matrix, Predictor, Samples, Split
from labelweave.core.numerics.arrays import dense, ratio, scale_rows, squared_norms, squash
from labelweave.core.numerics.kernel_ridge import feature_ridge
from labelweave.plugins.methods.stack.text_views import TextView
from labelweave.plugins.methods.stack.weights import relative_weights

_PENALTIES = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0]
_MOST_COLUMNS = 4000
_EXAMPLES_OF_A_LABEL = 200


class VectorRidge(Predictor):
    """`weights` has a row for each column of vectors.

    `examples` holds some training rows' `example_columns`, and `example_labels` their labels, for explanations alone.
    """

    weights: Floats
    biases: Floats
    origins: Index
    example_columns: Index
    examples: Floats
    example_labels: Matrix

    def _vectors(self, X: Matrix) -> Floats:
        return Split.at(X, X.shape[1] - len(self.weights)).vectors

    def score(self, X: Matrix) -> Floats:
        return squash(self._vectors(X) @ self.weights + self.biases)

    def influence(self, row: Matrix) -> Influence | None:
        likeness = self.examples @ self._vectors(row)[0, self.example_columns]
        return self.origins, dense(scale_rows(self.example_labels, np.maximum(likeness, 0.0)))

    def remarks(self) -> list[str]:
        return ["With so many rows, ridge regression on the text's vectors takes the place of their kernels."]


def fit_text_ridge(
    train: Samples, X: Split, views: tuple[TextView, ...], labels: Labels
) -> tuple[Predictor, Floats]:
    """The predictor, and its held-out scores."""
    first_vector = X.plain.shape[1]
    views = tuple(view for view in views if view.start >= first_vector)
    # Landmarks come in random order, so the first of them are a fair sample.
    widest = max(_MOST_COLUMNS // len(views), _MOST_COLUMNS - 400 * (len(views) - 1))
    spans = [np.arange(view.start, min(view.stop, view.start + widest)) - first_vector for view in views]
    columns = np.concatenate(spans)
    scales = np.concatenate([np.full(len(span), view.scale**0.5) for view, span in zip(views, spans)])

    def features_of(rows: Index) -> Floats:
        return np.column_stack([X.vectors[rows].take(columns, axis=1), np.ones(len(rows))])

    weights = relative_weights(train, labels.labelled_rows)
    weights = np.ones(len(train)) if weights is None else weights
    targets = (labels.positive - labels.frequencies) * labels.known
    unbiased = ratio(targets, labels.known.mean(axis=0))
    solutions = feature_ridge(
        features_of, np.diag([*scales, 1.0]), unbiased, train.groups, weights, _PENALTIES
    )
    _, coefficients, held_out = min(
        solutions, key=lambda solution: squared_norms((solution[2] - targets) * labels.known) @ weights
    )
    full = np.zeros((X.vectors.shape[1], labels.count), np.float32)
    full[columns] = coefficients[:-1]
    shown = np.flatnonzero(
        (labels.positive & (labels.positive.cumsum(axis=0) <= _EXAMPLES_OF_A_LABEL)).any(axis=1)
    )
    means = np.concatenate([span for view, span in zip(views, spans) if view.name == "mean"] or spans[:1])
    examples = X.vectors[np.ix_(shown, means)], sparse.csr_array(labels.positive[shown])
    ridge = VectorRidge(full, labels.frequencies + coefficients[-1], train.origin[shown], means, *examples)
    return ridge, squash(labels.frequencies + held_out)
