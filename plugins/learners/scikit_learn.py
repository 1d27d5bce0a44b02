"""Any scikit-learn classifier as a learner."""

from copy import deepcopy
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core import BinaryModel, Bools, Floats, Matrix, OneLabelLearner, Param, SettingError
from labelweave.core.numerics.arrays import is_sparse, logit


def _accepted(X: Matrix) -> Matrix:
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
            return logit(self.estimator.predict_proba(_accepted(X))[:, 1])
        return np.asarray(self.estimator.decision_function(_accepted(X)))

    def decisions(self, X: Matrix) -> Bools:
        """The estimator's own, since it may have tuned its threshold."""
        if not X.shape[0] or not hasattr(self.estimator, "predict"):
            return super().decisions(X)
        return np.asarray(self.estimator.predict(_accepted(X)) == 1)


class ScikitLearn(OneLabelLearner):
    """A copy of a scikit-learn classifier for each label. It is for Python callers, and cannot be saved."""

    estimator: Annotated[Any, Param("an object with `fit`, and `predict_proba` or `decision_function`")]

    def check(self) -> None:
        if not any(hasattr(self.estimator, name) for name in ("predict_proba", "decision_function")):
            raise SettingError("must be a classifier with predict_proba or decision_function", "estimator")

    def fit_one(self, X: Matrix, y: Bools, rng: Generator) -> BinaryModel:
        estimator = deepcopy(self.estimator)
        params = estimator.get_params() if hasattr(estimator, "get_params") else {}
        for name, value in params.items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
        estimator.fit(_accepted(X), y.astype(int))
        return ForeignModel(estimator)
