"""The papers' methods as a user would assemble them from scikit-learn and SciPy.

Each takes training X and Y and test X, and returns test scores. `jobs` threads share the labels.
"""

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.special import expit
from sklearn.cluster import AffinityPropagation, KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, normalize
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

# The same as ours. scikit-learn is no faster at 0.5, and slower from 0.7 up.
DAMPING = 0.6


def scaled(X, X_test):
    scaler = (MaxAbsScaler if sparse.issparse(X) else MinMaxScaler)().fit(X)
    return scaler.transform(X), scaler.transform(X_test)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def over(work, items, jobs=1):
    if jobs == 1:
        return [work(item) for item in items]
    with threadpool_limits(1):
        return Parallel(jobs, prefer="threads")(delayed(work)(item) for item in items)


def varies(y):
    return y.min() < y.max()


def cosines(Y):
    unit = normalize(Y.astype(float), axis=0)
    return unit.T @ unit


def calibrated(svm, Z, y):
    """Weights and bias of a linear SVM with Platt's sigmoid folded in."""
    svm.fit(Z, y)
    w, b = np.ravel(dense(svm.coef_)), svm.intercept_[0]
    platt = LogisticRegression().fit((Z @ w + b)[:, None], y)
    return w * platt.coef_[0, 0], b * platt.coef_[0, 0] + platt.intercept_[0]


def entropy_order(Y):
    n, both = len(Y), Y.T.astype(float) @ Y
    on = np.diag(both)[:, None]
    cells = np.array([both, on - both, on.T - both, n - on - on.T + both]) / n
    joint = -(cells * np.log2(np.where(cells > 0, cells, 1))).sum(axis=0)
    conditional, left, order = joint - np.diag(joint)[:, None], list(range(Y.shape[1])), []
    while left:
        order.append(left.pop(int(conditional[np.ix_(left, left)].sum(axis=1).argmin())))
    return order


def exemplars(squared, rows):
    if len(rows) < 3:
        return rows
    model = AffinityPropagation(damping=DAMPING, affinity="precomputed", copy=False, random_state=0)
    found = model.fit(-squared[np.ix_(rows, rows)].astype(np.float32)).cluster_centers_indices_
    return rows[found] if len(found) else rows[:1]


def socc(X, Y, X_test, jobs=1):
    """One distance matrix serves all labels. Links pass hard decisions, which is less work than ours."""
    X, X_test = map(dense, scaled(X, X_test))
    squared, test_distances = pairwise_distances(X) ** 2, pairwise_distances(X_test, X)
    order, related = entropy_order(Y), cosines(Y) >= 0.3

    def link(place):
        j = order[place]
        if not varies(Y[:, j]):
            return None
        centres = np.concatenate([exemplars(squared, np.flatnonzero(Y[:, j] == side)) for side in (1, 0)])
        parents = [i for i in order[:place] if related[i, j]]
        Z = np.hstack([np.sqrt(squared[:, centres]), Y[:, parents]])
        return centres, parents, *calibrated(SVC(kernel="linear"), Z, Y[:, j])

    scores = np.zeros((len(X_test), Y.shape[1]))
    for j, fitted in zip(order, over(link, range(len(order)), jobs)):
        if fitted:
            centres, parents, w, b = fitted
            scores[:, j] = expit(np.hstack([test_distances[:, centres], scores[:, parents] > 0.5]) @ w + b)
    return scores


def kmeans_centres(X, y, count=None):
    count = count or int(np.ceil(0.1 * min(y.sum(), (1 - y).sum())))
    sides = [X[y == side] for side in (1, 0)]
    found = [
        KMeans(min(count, side.shape[0]), n_init=1, random_state=0).fit(side).cluster_centers_
        for side in sides
    ]
    return [centres[np.arange(count) % len(centres)] for centres in found]


def lift(X, Y, X_test, jobs=1, centres_of=kmeans_centres):
    X, X_test = scaled(X, X_test)

    def label(y):
        if not varies(y):
            return np.zeros(X_test.shape[0])
        centres = np.vstack(centres_of(X, y))
        w, b = calibrated(SVC(kernel="linear"), pairwise_distances(X, centres), y)
        return expit(pairwise_distances(X_test, centres) @ w + b)

    return np.column_stack(over(label, Y.T, jobs))


SVMS = {
    "SVC": lambda: SVC(kernel="linear"),
    "LinearSVC": lambda: LinearSVC(loss="hinge", dual=True),
    "LinearSVC, squared hinge": LinearSVC,
}


def beside(X, columns):
    return sparse.hstack([X, columns], format="csr") if sparse.issparse(X) else np.hstack([X, columns])


def chain(X, Y, X_test, fit_link, order):
    scores, order = np.zeros((X_test.shape[0], Y.shape[1])), list(order)
    for place, j in enumerate(order):
        if varies(Y[:, j]):
            w, b = fit_link(beside(X, Y[:, order[:place]]), Y[:, j])
            scores[:, j] = expit(
                X_test @ w[: X.shape[1]] + (scores[:, order[:place]] > 0.5) @ w[X.shape[1] :] + b
            )
    return scores


def ecc(X, Y, X_test, jobs=1, svm=SVMS["SVC"], size=10):
    X, X_test = scaled(X, X_test)

    def member(seed):
        rng = np.random.default_rng(seed)
        rows = rng.integers(len(Y), size=len(Y)) if size > 1 else np.arange(len(Y))
        return chain(
            X[rows], Y[rows], X_test, lambda Z, y: calibrated(svm(), Z, y), rng.permutation(Y.shape[1])
        )

    return np.mean(over(member, range(size), jobs), axis=0)


def label_spreading(X, Y, X_test, jobs=1):
    rows = np.vstack(list(map(dense, scaled(X, X_test))))

    def label(y):
        model = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.89)
        return model.fit(rows, np.append(y, np.full(X_test.shape[0], -1))).label_distributions_[len(y) :, -1]

    return np.column_stack(over(label, Y.T, jobs))


def mlgc_iteration(X, Y, X_test, jobs=1, alpha=0.89, beta=0.1):
    """The same job as mlgc.yaml, threshold included, by the paper's iteration on one sparse graph."""
    rows = np.vstack(list(map(dense, scaled(X, X_test))))
    distances, nodes = NearestNeighbors(n_neighbors=10).fit(rows).kneighbors()
    reach = np.maximum(distances[:, -1], 1e-6)
    weights = np.exp(-(distances**2) / reach[:, None] / reach[nodes])
    W = sparse.csr_array((weights.ravel(), nodes.ravel(), np.arange(len(rows) + 1) * 10))

    def normalised(graph):
        roots = sparse.diags_array(np.maximum(graph.sum(axis=1), 1e-300) ** -0.5)
        return roots @ graph @ roots

    S, P = normalised(W.maximum(W.T)), np.pad(normalised(cosines(Y) * (1 - np.eye(Y.shape[1]))), (0, 1))

    def scores(known):
        seeds = np.zeros((len(rows), Y.shape[1] + 1))
        seeds[known] = np.column_stack([Y[known] - Y[known].mean(axis=0), np.ones(len(known))])
        F = seeds = (1 - alpha - beta) * seeds
        for _ in range(3000):
            previous, F = F, alpha * (S @ F) + beta * (F @ P) + seeds
            if np.abs(F - previous).max() < 1e-5 * np.abs(F).max():
                break
        return Y[known].mean(axis=0) + F[:, :-1] / (F[:, -1:] + 1e-12)

    tenth, rest = np.split(np.random.default_rng(0).permutation(len(Y)), [len(Y) // 10])
    hidden = scores(rest)[tenth]
    cuts = (
        sum(
            (hidden * side).sum(axis=0) / np.maximum(side.sum(axis=0), 1) for side in (Y[tenth], 1 - Y[tenth])
        )
        / 2
    )
    final = scores(np.arange(len(Y)))[len(Y) :]
    return final, final > cuts
