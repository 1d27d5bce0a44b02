"""Any scikit-learn multi-label estimator as a method."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Labels, Matrix, Method, Param, Predictor, Samples, SettingError
from labelweave.core.numerics.arrays import dense, is_sparse, margins_for, squash
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.learners.scikit_learn import _accepted


def seeded_copy(estimator: Any, rng: Generator) -> Any:
    """An unfitted copy, with a seed wherever the caller gave none."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    params = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in params.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: int(rng.integers(2**31))})
    return copy


def _rows_for(estimator: Any, X: Matrix) -> Matrix:
    tags = getattr(estimator, "__sklearn_tags__", None)
    if is_sparse(X) and tags and not tags().input_tags.sparse:
        require_memory(8.0 * X.shape[0] * X.shape[1], f"dense rows for {type(estimator).__name__}")
        return dense(X)
    return _accepted(X)


def _chances_of_one(probabilities: Any) -> Floats:
    """Some estimators give one (n, q) array, and others a list with an (n, 2) array for each label."""
    if isinstance(probabilities, list):
        return np.column_stack([both[:, 1] for both in probabilities])
    return dense(probabilities)


class ForeignPredictor(Predictor):
    estimator: Any
    label_count: int
    had_unknown_cells: bool

    def score(self, X: Matrix) -> Floats:
        if not X.shape[0]:
            return np.empty((0, self.label_count))
        estimator, rows = self.estimator, _rows_for(self.estimator, X)
        if hasattr(estimator, "predict_proba"):
            scores = _chances_of_one(estimator.predict_proba(rows))
        elif hasattr(estimator, "decision_function"):
            # A sigmoid would round large values to 1, and so tie them.
            scores = squash(0.5 + dense(estimator.decision_function(rows)) / 4)
        else:
            scores = dense(estimator.predict(rows))
        return np.asarray(scores[:, : self.label_count], float)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        scores = self.score(X)
        if not X.shape[0]:
            return scores, scores
        on = dense(self.estimator.predict(_rows_for(self.estimator, X)))[:, : self.label_count] == 1
        return scores, margins_for(on, scores)

    def remarks(self) -> list[str]:
        name = type(self.estimator).__name__
        return [f"{name} cannot leave out unknown cells, and was trained with them as negatives."] * (
            self.had_unknown_cells
        )


class ScikitLearn(Method):
    """A copy of a scikit-learn multi-label estimator. It is for Python callers, and cannot be saved."""

    estimator: Annotated[Any, Param("an object with `fit` and `predict` that takes Y as rows by labels")]

    def check(self) -> None:
        if isinstance(self.estimator, type) or not all(
            hasattr(self.estimator, n) for n in ("fit", "predict")
        ):
            raise SettingError("must be an estimator object with fit and predict", "estimator")

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        estimator, Y = seeded_copy(self.estimator, rng), labels.positive.astype(int)
        # scikit-learn would read one column as a single-label problem, and answer in another shape.
        estimator.fit(_rows_for(estimator, train.X), Y if labels.count > 1 else np.tile(Y, 2))
        return ForeignPredictor(estimator, labels.count, not labels.known.all())
