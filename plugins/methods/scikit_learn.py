"""Any scikit-learn multi-label estimator as a method."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import Floats, Labels, Matrix, Method, Param, Predictor, Samples, SettingError
from labelweave.core.numerics.arrays import dense, is_sparse, margins_for, squash
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.learners.scikit_learn import seeded_copy, unsaturated, with_short_indices

AS_NEGATIVES = "could not leave out unknown cells, and learnt them as negatives"
NO_SCORES = "gave only decisions and no scores, which is a handicap in any metric that ranks"
_PROBED_ROWS = 20


def _rows_for(estimator: Any, X: Matrix) -> Matrix:
    tags = getattr(estimator, "__sklearn_tags__", None)
    if is_sparse(X) and tags and not tags().input_tags.sparse:
        require_memory(8.0 * X.shape[0] * X.shape[1], f"dense rows for {type(estimator).__name__}")
        return dense(X)
    return with_short_indices(X)


def _chances_of_one(probabilities: Any) -> Floats:
    """Some estimators give one (n, q) array, and others a list with an (n, 2) array for each label."""
    if isinstance(probabilities, list):
        return np.column_stack([both[:, 1] for both in probabilities])
    return dense(probabilities)


def _scores(estimator: Any, rows: Any) -> Floats | None:
    """From 0 to 1, with the positive class last for a single label. None if it only has `predict`."""
    if hasattr(estimator, "predict_proba"):
        return unsaturated(_chances_of_one(estimator.predict_proba(rows)))
    if hasattr(estimator, "decision_function"):
        # A sigmoid would round large values to 1, and so tie them.
        return squash(0.5 + np.asarray(dense(estimator.decision_function(rows)), float) / 4)
    return _inner_scores(estimator, rows)


def _inner_scores(estimator: Any, rows: Any) -> Floats | None:
    """MultiOutputClassifier hides its estimators' `decision_function`, and so does all that is wrapped around it."""
    from sklearn.base import RegressorMixin
    from sklearn.multioutput import MultiOutputClassifier
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        return _scores(estimator[-1], estimator[:-1].transform(rows) if len(estimator) > 1 else rows)
    if hasattr(estimator, "best_estimator_"):
        return _scores(estimator.best_estimator_, rows)
    if isinstance(estimator, MultiOutputClassifier):
        found = [_scores(inner, rows) for inner in estimator.estimators_]
        columns = [scores.reshape(len(scores), -1)[:, -1] for scores in found if scores is not None]
        return np.column_stack(columns) if len(columns) == len(found) else None
    return squash(_predicted(estimator, rows)) if isinstance(estimator, RegressorMixin) else None


def _predicted(estimator: Any, rows: Any) -> Floats:
    return np.asarray(dense(estimator.predict(rows)), float)


def _has_scores(estimator: Any, rows: Matrix) -> bool:
    if hasattr(estimator, "predict_proba") or _scores(estimator, rows) is not None:
        return True
    return not np.isin(_predicted(estimator, rows), (0, 1)).all()


class ForeignPredictor(Predictor):
    estimator: Any
    label_count: int
    had_unknown_cells: bool
    has_scores: bool = True

    def score(self, X: Matrix) -> Floats:
        if not X.shape[0]:
            return np.empty((0, self.label_count))
        rows = _rows_for(self.estimator, X)
        if (scores := _scores(self.estimator, rows)) is None:
            scores = _predicted(self.estimator, rows)
            scores = squash(scores) if self.has_scores else scores
        return scores[:, : self.label_count]

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        scores = self.score(X)
        if not X.shape[0]:
            return scores, scores
        on = _predicted(self.estimator, _rows_for(self.estimator, X))[:, : self.label_count] > 0.5
        return scores, margins_for(on, scores)

    def remarks(self) -> list[str]:
        caveats = [AS_NEGATIVES] * self.had_unknown_cells + [NO_SCORES] * (not self.has_scores)
        return [f"{type(self.estimator).__name__} {caveat}." for caveat in caveats]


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
        has_scores = _has_scores(estimator, _rows_for(estimator, train.X[:_PROBED_ROWS]))
        return ForeignPredictor(estimator, labels.count, not labels.known.all(), has_scores)
