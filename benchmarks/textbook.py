"""The other methods, from scikit-learn's parts where they exist and as plain NumPy loops where they do not."""

from functools import partial
from math import comb

import numpy as np
from assemblies import (
    SVMS,
    beside,
    calibrated,
    chain,
    cosines,
    dense,
    ecc,
    kmeans_centres,
    lift,
    scaled,
    varies,
)
from scipy import linalg, optimize
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import KBinsDiscretizer, normalize
from sklearn.utils.extmath import randomized_svd


def logistic(Z, y):
    model = LogisticRegression().fit(Z, y)
    return model.coef_[0], model.intercept_[0]


def each_label(fit, X, Y, X_test):
    fitted = [fit(X, y) if varies(y) else (np.zeros(X.shape[1]), -30) for y in Y.T]
    return np.column_stack([expit(X_test @ w + b) for w, b in fitted])


def br(X, Y, X_test, svm):
    X, X_test = scaled(X, X_test)
    return each_label(lambda Z, y: calibrated(svm(), Z, y), X, Y, X_test)


def pcc(X, Y, X_test):
    X, X_test = scaled(X, X_test)
    states = np.zeros((X_test.shape[0], 128, Y.shape[1]))
    scores, draws = np.zeros(states.shape[::2]), np.random.default_rng(0).random(states.shape[1:])
    for j in np.flatnonzero([varies(y) for y in Y.T]):
        w, b = logistic(beside(X, Y[:, :j]), Y[:, j])
        chances = expit((X_test @ w[: X.shape[1]] + b)[:, None] + states[:, :, :j] @ w[X.shape[1] :])
        scores[:, j], states[:, :, j] = chances.mean(axis=1), chances > draws[:, j]
    return scores


def oocc(X, Y, X_test, size=15):
    X, X_test = scaled(X, X_test)
    ratings, outputs = np.zeros((len(Y), size)), []
    for member in range(size):
        order = np.random.default_rng(member).permutation(Y.shape[1])
        for train, test in KFold(5, shuffle=True, random_state=0).split(Y):
            on = chain(X[train], Y[train], X[test], logistic, order) > 0.5
            wrong, hits = (on != Y[test]).sum(axis=1), (on * Y[test]).sum(axis=1)
            ratings[test, member] = 1 - wrong / Y.shape[1] + hits / np.maximum(hits + wrong, 1) + (wrong == 0)
        outputs.append(chain(X, Y, X_test, logistic, order))
    near = NearestNeighbors(n_neighbors=5).fit(X).kneighbors(X_test)[1]
    return np.array(outputs)[ratings[near].sum(axis=1).argmax(axis=1), np.arange(len(near))]


def neighbour_counts(X, Y, X_test):
    X, X_test = map(dense, scaled(X, X_test))
    search = NearestNeighbors(n_neighbors=10).fit(X)
    return Y[search.kneighbors()[1]].sum(axis=1), Y[search.kneighbors(X_test)[1]].sum(axis=1)


def posteriors(counts, Y, test_counts):
    scores, bins = np.empty(test_counts.shape), max(counts.max(), test_counts.max()) + 1
    for j, y in enumerate(Y.T):
        on, off = (np.bincount(counts[y == side, j], minlength=bins) + 1.0 for side in (1, 0))
        on, off = on / on.sum() * (1 + y.sum()), off / off.sum() * (1 + len(y) - y.sum())
        scores[:, j] = (on / (on + off))[test_counts[:, j]]
    return scores


def ml_knn(X, Y, X_test):
    counts, test_counts = neighbour_counts(X, Y, X_test)
    return posteriors(counts, Y, test_counts)


def imlla(X, Y, X_test):
    counts, test_counts = neighbour_counts(X, Y, X_test)
    return LinearRegression().fit(counts, 2 * Y - 1).predict(test_counts)


def cml_knn(X, Y, X_test):
    F = KBinsDiscretizer(10, quantile_method="linear").fit_transform(dense(X)).T @ Y
    sizes = np.maximum(Y.sum(axis=0), 1)
    overlap = np.array([np.minimum(F[:, [j]], F).sum(axis=0) for j in range(len(sizes))]) + 1e-9
    products = np.outer(sizes, sizes)
    M = products / (sizes[:, None] + sizes + products) * overlap / np.maximum.outer(sizes, sizes)
    M /= np.sqrt(np.outer(M.diagonal(), M.diagonal()))
    counts, test_counts = (np.rint(c @ M).astype(int) for c in neighbour_counts(X, Y, X_test))
    return posteriors(counts, Y, test_counts)


def llsf(X, Y, X_test, mu=0.0, alpha=2**-5, beta=2**-3):
    X, X_test = (normalize(dense(Z)) for Z in scaled(X, X_test))
    G, XY, R = X.T @ X, X.T @ Y, alpha * (1 - cosines(Y))
    if mu:
        graph = kneighbors_graph(X, 10) / 10
        graph = (graph + graph.T) / 2
        G += mu * X.T @ (np.asarray(graph.sum(axis=1)) * X - graph @ X)
    step = 1 / np.sqrt(2 * (np.linalg.norm(G, 2) ** 2 + np.linalg.norm(R, 2) ** 2))
    W = previous = np.linalg.solve(G + 0.1 * np.eye(len(G)), XY)
    for t in range(100):
        ahead = W + t / (t + 3) * (W - previous)
        moved = ahead - step * (G @ ahead - XY + ahead @ R)
        previous, W = W, np.sign(moved) * np.maximum(np.abs(moved) - step * beta, 0)
    return X_test @ W


def lp(X, Y, X_test):
    X, X_test = scaled(X, X_test)
    sets, codes = np.unique(Y, axis=0, return_inverse=True)
    chances = each_label(logistic, X, (codes.reshape(-1, 1) == np.arange(len(sets))).astype(int), X_test)
    return normalize(chances, "l1") @ sets


def rakel(X, Y, X_test):
    votes, rng = np.zeros((X_test.shape[0], Y.shape[1])), np.random.default_rng(0)
    for _ in range(min(2 * Y.shape[1], comb(Y.shape[1], 3))):
        subset = rng.choice(Y.shape[1], 3, replace=False)
        votes[:, subset] += lp(X, Y[:, subset], X_test) > 0.5
    return votes


def rank_lsvm(X, Y, X_test):
    X, X_test = (beside(Z, np.ones((Z.shape[0], 1))) for Z in scaled(X, X_test))
    pairs = Y[:, :, None] * (1.0 - Y[:, None, :])
    pairs /= np.maximum(pairs.sum(axis=(1, 2), keepdims=True), 1)

    def objective(flat):
        W = flat.reshape(X.shape[1], -1)
        f = X @ W
        short = np.maximum(1 - f[:, :, None] + f[:, None, :], 0)
        pull = pairs * short
        return (flat @ flat + (pull * short).sum()) / 2, (
            W + X.T @ (pull.sum(axis=1) - pull.sum(axis=2))
        ).ravel()

    start = np.zeros(X.shape[1] * Y.shape[1])
    found = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    return X_test @ found.x.reshape(X.shape[1], -1)


def lf_lplc(X, Y, X_test):
    X, X_test = scaled(X, X_test)
    Y = Y[:, [varies(y) for y in Y.T]]
    count = int(np.median(np.ceil(0.1 * np.minimum(Y.sum(axis=0), (1 - Y).sum(axis=0)))))
    centres = [kmeans_centres(X, y, count) for y in Y.T]
    train, test = (
        np.array([np.hstack([np.sort(pairwise_distances(Z, side)) for side in sides]) for sides in centres])
        for Z in (X, X_test)
    )
    nearby, scores = Y[NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[1]], []
    for j, y in enumerate(Y.T):
        shares = (nearby * nearby[:, :, [j]]).mean(axis=1) * Y * y[:, None] * (np.arange(Y.shape[1]) != j)
        rows = np.flatnonzero(shares.max(axis=1) >= 0.5)
        Z = np.vstack([train[j], train[shares.argmax(axis=1)[rows], rows]])
        w, b = calibrated(SVMS["SVC"](), Z, np.append(y, np.ones(len(rows))))
        scores.append(expit(test[j] @ w + b))
    return np.column_stack(scores)


def boundary_centres(X, y):
    on, off, count = X[y == 1], X[y == 0], int(np.ceil(0.1 * min(y.sum(), (1 - y).sum())))
    squared = pairwise_distances(on, off) ** 2
    near = (squared <= np.sort(squared, axis=1)[:, :10][:, -1:]) | (
        squared <= np.sort(squared, axis=0)[:10][-1:]
    )
    W = near * np.exp(-squared / squared[near].mean()) + 1e-30
    U, _, V = randomized_svd(W / np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=0))), count, random_state=0)
    clusters = KMeans(count, n_init=1, random_state=0).fit_predict(normalize(np.vstack([U, V.T])))
    sides = zip((on, off), np.split(clusters, [len(U)]))
    return [np.ravel(side[own == c].mean(axis=0)) for side, own in sides for c in np.unique(own)]


def mlfe(X, Y, X_test, betas=(2, 10, 1)):
    X, X_test = map(dense, scaled(X, X_test))
    (n, q), T, G = Y.shape, 2.0 * Y - 1, X @ X.T
    inverse, penalty = linalg.inv(G + np.eye(n)), 0.01 * np.abs(G - np.diag(np.diag(G))).max(axis=0)
    Z, U = np.zeros((2, n, n))
    for _ in range(30):
        V = inverse @ (G + Z - U)
        Z = np.sign(V + U) * np.maximum(np.abs(V + U) - penalty, 0)
        np.fill_diagonal(Z, 0)
        U += V - Z
    M, enriched = (np.eye(n) - Z) @ (np.eye(n) - Z.T), T
    step = 1 / np.abs(M).sum(axis=1).max()
    for _ in range(100):
        enriched = T * np.clip(T * (enriched - step * M @ enriched), 1, 2)
    distances = pairwise_distances(X)
    spread = 2 * distances.mean() ** 2
    K, (beta1, beta2, beta3) = np.exp(-(distances**2) / spread), betas
    H, L, v = linalg.inv(K + np.eye(n) / (2 * beta1)), np.zeros((n, q)), np.zeros((n, 1))
    s, eta = H.sum(axis=1), 2 * beta1 / (beta2**2 + q * beta3**2)
    for _ in range(100):
        shifted = enriched + (beta2 * T * L - beta3 * v) / (2 * beta1)
        b = s @ shifted / s.sum()
        B = H @ (shifted - b)
        P = K @ B + b
        L, v = (
            np.clip(L - eta * beta2 * T * P, 0, 1),
            np.clip(v + eta * beta3 * P.sum(axis=1, keepdims=True), 0, 1),
        )
    return np.exp(-(pairwise_distances(X_test, X) ** 2) / spread) @ B + b


# A recipe with several peers is compared with the fastest.
PEERS = {
    "br": [partial(br, svm=svm) for svm in SVMS.values()],
    "cc": [partial(ecc, svm=svm, size=1) for svm in SVMS.values()],
    "pcc": [pcc],
    "oocc": [oocc],
    "ml-knn": [ml_knn],
    "imlla": [imlla],
    "cml-knn": [cml_knn],
    "llsf": [llsf],
    "lsf-ci": [partial(llsf, mu=0.25)],
    "lp": [lp],
    "rakel": [rakel],
    "rank-lsvm": [rank_lsvm],
    "lf-lplc": [lf_lplc],
    "ml-dfl": [partial(lift, centres_of=boundary_centres)],
    "mlfe": [mlfe],
}
