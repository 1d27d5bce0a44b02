"""The four peers of auto.yaml, at their defaults. Each returns scores and decisions for the test rows."""

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits


def each_label(make, X, Y, X_test):
    def margins(y):
        if y.min() == y.max():
            return np.full(X_test.shape[0], 1e3 if y[0] else -1e3)
        return make().fit(X, y).decision_function(X_test)

    with threadpool_limits(1):
        scores = np.column_stack(Parallel(-1, prefer="threads")(delayed(margins)(y) for y in Y.T))
    return scores, scores > 0


def logistic(X, Y, X_test):
    return each_label(lambda: LogisticRegression(max_iter=1000), X, Y, X_test)


def rbf_svm(X, Y, X_test):
    return each_label(SVC, X, Y, X_test)


def extra_trees(X, Y, X_test):
    X = X.toarray() if sparse.issparse(X) else X  # Its trees grow several times faster on dense input.
    forest = ExtraTreesClassifier(300, n_jobs=-1, random_state=0).fit(X, Y)
    scores = np.column_stack(
        [p @ classes for p, classes in zip(forest.predict_proba(X_test), forest.classes_)]
    )
    return scores, scores > 0.5


def boomer(X, Y, X_test):
    from mlrl.boosting import BoomerClassifier

    X, X_test = (sparse.csr_array(Z) if sparse.issparse(Z) else Z for Z in (X, X_test))
    model = BoomerClassifier(random_state=1).fit(X, Y)
    scores = np.asarray(model.decision_function(X_test))
    return scores, scores > 0


PEERS = {"BOOMER": boomer, "extra trees": extra_trees, "RBF SVM": rbf_svm, "logistic": logistic}
