"""Any scikit-learn classifier as a learner."""

from copy import deepcopy
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core import BinaryModel, Bools, Floats, Matrix, OneLabelLearner, Param, SettingError
from labelweave.core.numerics.arrays import is_sparse, logit

_TAIL, _FLOOR = 1e-9, 1e-12


def unfitted_copy(estimator: Any) -> Any:
    """scikit-learn's own copy forgets an earlier fit, which `warm_start` would carry into this one."""
    return estimator.__sklearn_clone__() if hasattr(estimator, "__sklearn_clone__") else deepcopy(estimator)


def seeded_copy(estimator: Any, rng: Generator) -> Any:
    """With a seed wherever the caller gave none."""
    copy = unfitted_copy(estimator)
    params = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in params.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: int(rng.integers(2**31))})
    return copy


def unsaturated(probabilities: Floats) -> Floats:
    """Moves those within 1e-9 of 0 or 1 away from the ends, in order, so that no later clipping ties them."""
    chances = np.asarray(probabilities, float)
    from_end = np.minimum(chances, 1 - chances)
    with np.errstate(divide="ignore"):
        depth = np.log(_TAIL) - np.log(np.clip(from_end, 0, _TAIL))
    moved = _FLOOR + (_TAIL - _FLOOR) / (1 + depth)
    return np.where(abs(from_end) < _TAIL, np.where(chances < 0.5, moved, 1 - moved), chances)


def with_short_indices(X: Matrix) -> Matrix:
    """LIBSVM, LIBLINEAR and the trees take 32-bit indices only."""
    if not is_sparse(X):
        return X
    return sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), shape=X.shape)


class ForeignModel(BinaryModel):
    estimator: Any

    def logit(self, X: Matrix) -> Floats:
        if not X.shape[0]:
            return np.empty(0)
        if hasattr(self.estimator, "predict_proba"):
            return logit(unsaturated(self.estimator.predict_proba(with_short_indices(X))[:, 1]))
        return np.asarray(self.estimator.decision_function(with_short_indices(X)))

    def decisions(self, X: Matrix) -> Bools:
        """The estimator's own, since it may have tuned its threshold."""
        if not X.shape[0] or not hasattr(self.estimator, "predict"):
            return super().decisions(X)
        return np.asarray(self.estimator.predict(with_short_indices(X)) == 1)


class ScikitLearn(OneLabelLearner):
    """A copy of a scikit-learn classifier for each label. It is for Python callers, and cannot be saved."""

    estimator: Annotated[Any, Param("an object with `fit`, and `predict_proba` or `decision_function`")]

    def check(self) -> None:
        if not any(hasattr(self.estimator, name) for name in ("predict_proba", "decision_function")):
            raise SettingError("must be a classifier with predict_proba or decision_function", "estimator")

    def fit_one(self, X: Matrix, y: Bools, rng: Generator) -> BinaryModel:
        estimator = seeded_copy(self.estimator, rng)
        estimator.fit(with_short_indices(X), y.astype(int))
        return ForeignModel(estimator)
