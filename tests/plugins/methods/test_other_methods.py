"""Each of the papers' other methods, against a brute-force version, an optimality condition or SciPy."""

import numpy as np
import pytest
from helpers import fit_method, generated, labels_of, refusal, with_gaps
from scipy import optimize
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.svm import SVC

import labelweave as lw
from labelweave.core import Clusterer, Samples, build
from labelweave.core.numerics.enrichment import enrich, reconstruct, regress
from labelweave.plugins.clusterers.boundary import boundary_graph, singular_pairs
from labelweave.plugins.methods.baselines.ranking_svm import best_cuts

ROWS, LABELS = generated(120, 6, 4)
X, Y, NEW = ROWS[:100], LABELS[:100], ROWS[100:]
NEAR, NEW_NEAR = cdist(X, X).argsort()[:, 1:11], cdist(NEW, X).argsort()[:, :10]


def scores(recipe, labels=Y, **settings):
    return lw.load_recipe(recipe, {"preprocess": None} | settings).fit(X, labels).predict_proba(NEW)


def posteriors(counts, new_counts):
    found, bins = np.empty(new_counts.shape), counts.max() + 1
    for (i, j), count in np.ndenumerate(np.minimum(new_counts, bins - 1)):
        on, off = (
            (1 + side.sum()) / (2 + len(Y)) * (1 + (counts[side, j] == count).sum()) / (bins + side.sum())
            for side in (Y[:, j] == 1, Y[:, j] == 0)
        )
        found[i, j] = on / (on + off)
    return found


def test_ml_knn():
    assert Y[NEAR].sum(axis=1).max() == 10
    np.testing.assert_allclose(scores("ml-knn"), posteriors(Y[NEAR].sum(axis=1), Y[NEW_NEAR].sum(axis=1)))


def test_ml_knn_learns_nothing_from_random_labels():
    rng = np.random.default_rng(0)
    rows = np.tile(rng.random((500, 3)), (2, 1))
    model = lw.load_recipe("ml-knn", {"k": 1}).fit(rows, rng.random((1000, 4)) < 0.5)
    assert np.abs(model.predict_proba(rows) - 0.5).max() < 0.1


def test_imlla():
    expected = LinearRegression().fit(Y[NEAR].sum(axis=1), 2 * Y - 1).predict(Y[NEW_NEAR].sum(axis=1))
    np.testing.assert_allclose(scores("imlla"), expit(2 * expected), atol=1e-3)


def test_cml_knn():
    bins, n, M = X.argsort(axis=0).argsort(axis=0) // 10, Y.sum(axis=0), np.zeros((4, 4))
    for j, k, feature, value in np.ndindex(4, 4, 6, 10):
        carrying = Y[bins[:, feature] == value].sum(axis=0)
        M[j, k] += n[j] * n[k] / (n[j] + n[k] + n[j] * n[k]) * min(carrying[j], carrying[k]) / max(n[j], n[k])
    M /= np.sqrt(np.outer(M.diagonal(), M.diagonal()))
    counts = (np.rint(Y[near].sum(axis=1) @ M).astype(int) for near in (NEAR, NEW_NEAR))
    np.testing.assert_allclose(scores("cml-knn"), posteriors(*counts))


def powerset_by_hand(rows, labels):
    sets = np.unique(labels, axis=0)
    models = [LogisticRegression(tol=1e-10).fit(rows, (labels == own).all(axis=1)) for own in sets]
    chances = np.column_stack([model.predict_proba(NEW)[:, 1] for model in models])
    return chances @ sets / chances.sum(axis=1, keepdims=True), sets[chances.argmax(axis=1)]


def test_label_powerset_uses_and_counts_the_complete_rows():
    gaps = with_gaps(Y, 0.05)
    whole = ~np.isnan(gaps).any(axis=1)
    model = lw.load_recipe("lp", {"preprocess": None, "tolerance": 1e-8}).fit(X, gaps)
    expected, likeliest = powerset_by_hand(X[whole], Y[whole])
    np.testing.assert_allclose(model.predict_proba(NEW), expected, atol=1e-4)
    assert np.array_equal(model.predict(NEW), likeliest)
    assert lw.explain(model)["counts"] == {"rows with every label known": whole.sum()}


def test_rakel():
    votes = np.zeros((len(NEW), 4))
    for left_out in range(4):  # There are only four triples, so all are used.
        subset = np.delete(range(4), left_out)
        votes[:, subset] += powerset_by_hand(X, Y[:, subset])[1]
    np.testing.assert_allclose(scores("rakel", tolerance=1e-8), votes / 3, atol=1.1e-3)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("mu", [0.0, 0.5])
def test_llsf_and_lsf_ci_reach_the_optimum(mu, gaps):
    labels = with_gaps(Y) if gaps else Y * 1.0
    W = fit_method(
        {"use": "sparse_linear", "mu": mu, "beta": 3, "alpha": 1, "max_rounds": 3000, "tolerance": 0},
        X,
        labels,
    ).weights
    e, A = np.sort(cdist(X, X, "sqeuclidean"))[:, 1:12], np.zeros((100, 100))
    np.put_along_axis(
        A, NEAR, (e[:, 10:] - e[:, :10]) / (10 * e[:, 10:] - e[:, :10].sum(axis=1, keepdims=True)), axis=1
    )
    A, on, known = (A + A.T) / 2, np.nan_to_num(labels), ~np.isnan(labels)
    R = 1 - on.T @ on / np.sqrt((on.T @ known) * (known.T @ on))
    gradient = X.T @ ((X @ W - on) * known + mu * (np.diag(A.sum(axis=1)) - A) @ X @ W) + W @ R
    assert 0 < np.count_nonzero(W) < W.size
    np.testing.assert_allclose(gradient[W != 0], -3 * np.sign(W[W != 0]), atol=1e-3)
    assert np.abs(gradient[W == 0]).max() <= 3 + 1e-3


def test_rank_lsvm_matches_a_general_minimiser():
    def objective(flat):
        f = np.column_stack([X, np.ones(100)]) @ flat.reshape(7, 4)
        pairs = Y[:, :, None] * (1 - Y[:, None, :])
        shortfalls = (np.maximum(1 - f[:, :, None] + f[:, None, :], 0) ** 2 * pairs).sum(axis=(1, 2))
        return (flat @ flat + (shortfalls / np.maximum(pairs.sum(axis=(1, 2)), 1)).sum()) / 2

    found = objective(fit_method("ranking_svm", X, Y).weights.ravel())
    assert found == pytest.approx(optimize.minimize(objective, np.zeros(28)).fun, rel=1e-4)
    np.testing.assert_allclose(best_cuts(np.array([[3.0, 0, 2, 1]]), labels_of([[1, 0, 1, 0]])), [1.5])


@pytest.mark.parametrize("width", [6, 40])
def test_mlfe_reconstructs_rows_as_the_lasso_does(width):
    rows = np.random.default_rng(0).random((30, width))
    W = reconstruct(rows, 0.01, 3000).toarray()
    assert not W.diagonal().any()
    for i in 0, 17:
        A = np.delete(rows, i, axis=0).T
        penalty = 0.01 * np.abs(A.T @ rows[i]).max()
        expected = (
            Lasso(penalty / width, fit_intercept=False, tol=1e-12, max_iter=10**6).fit(A, rows[i]).coef_
        )
        np.testing.assert_allclose(np.delete(W[i], i), expected, atol=2e-3)


def test_mlfe_enriches_as_bounded_least_squares_does():
    W, T = reconstruct(X[:40], 0.01, 100), 2.0 * Y[:40, :1] - 1
    A, bounds = np.eye(40) - W.toarray(), np.sort([T[:, 0], 2 * T[:, 0]], axis=0)
    assert np.sum((A @ enrich(W, T)) ** 2) == pytest.approx(
        2 * optimize.lsq_linear(A, np.zeros(40), bounds).cost, rel=1e-3
    )


def test_mlfe_regresses_as_a_general_solver_does():
    K, T = np.exp(-cdist(X[:8], X[:8], "sqeuclidean") / 30), 2.0 * Y[:8, :2] - 1
    T[3, 0] = 0
    U = T * 1.3

    def outputs(z):
        return K @ z[:16].reshape(8, 2) + z[16:18]

    def smooth(z):
        B = z[:16].reshape(8, 2)
        return 0.5 * np.sum(B * (K @ B)) + 0.5 * np.sum((U - outputs(z)) ** 2 * (T != 0))

    def hinged(z):
        return np.append(-10 * T * outputs(z), outputs(z).sum(axis=1))

    slacks = {"type": "ineq", "fun": lambda z: np.append(z[18:], z[18:] - hinged(z))}
    best = optimize.minimize(
        lambda z: smooth(z) + z[18:].sum(), np.zeros(42), constraints=slacks, options={"maxiter": 500}
    )
    found = np.append(*regress(K, U, T, (0.5, 10, 1), 1e-6, 20_000))
    assert smooth(found) + np.maximum(hinged(found), 0).sum() == pytest.approx(best.fun, rel=1e-3)


def test_lf_lplc_borrows_the_rows_that_a_loop_would():
    model = fit_method({"use": "borrowing", "learner": {"use": "linear_svm", "calibrate": False}}, X, Y)
    centres = model.features.centres.reshape(4, 2, -1, 6)
    views = [np.hstack([np.sort(cdist(X, side)) for side in sides]) for sides in centres]
    for j in range(4):
        borrowed = []
        for i in np.flatnonzero(Y[:, j]):
            shares = {k: (Y[NEAR[i], j] * Y[NEAR[i], k]).mean() for k in np.flatnonzero(Y[i]) if k != j}
            if shares and max(shares.values()) >= 0.5:
                borrowed.append(views[max(shares, key=shares.get)][i])
        svm = SVC(kernel="linear", tol=1e-6).fit(
            np.vstack([views[j], *borrowed]), np.append(Y[:, j], [1] * len(borrowed))
        )
        np.testing.assert_allclose(model.score(X)[:, j], expit(svm.decision_function(views[j])), atol=0.01)
    assert "as many columns" in refusal(scores, "lf-lplc", featurizer="centre_distances")


def test_ml_dfl_embeds_by_singular_pairs_and_pairs_its_centres():
    W = boundary_graph(cdist(X[:60], X[60:], "sqeuclidean"), 10)
    (left, right), (U, sizes, V) = singular_pairs(W, 4), np.linalg.svd(W.toarray())
    assert sizes[0] == pytest.approx(1)
    np.testing.assert_allclose(left @ right.T, U[:, :4] @ V[:4], atol=1e-8)
    # Two separate boundaries, each with positives just above its negatives.
    corners = np.array([[0, 1], [9, 1], [0, 0], [9, 0]])
    rows = corners.repeat(10, axis=0) + np.random.default_rng(0).normal(0, 0.01, (40, 2))
    found = build(Clusterer, "boundary").find_centres(
        Samples(rows), labels_of(np.arange(40)[:, None] < 20), np.random.default_rng(0)
    )
    assert cdist(corners, found.points).min(axis=1).max() < 0.02


def test_lift_has_a_tenth_of_the_smaller_side_on_each_side():
    model = lw.load_recipe("lift").fit(X, Y).fitted.predictor
    assert [len(own) for own in model.features.of_label] == (2 * np.ceil(Y.sum(axis=0) / 10)).tolist()


@pytest.mark.parametrize(
    "method",
    [
        "enrichment",
        "kernel_views",
        {"use": "binary_relevance", "learner": "kernel_ridge"},
        {"use": "propagation", "sample_graph": "gaussian"},
    ],
)
def test_a_square_matrix_is_refused_with_an_estimate(method, monkeypatch):
    monkeypatch.setenv("LABELWEAVE_MEMORY_GIB", "0.5")
    message = refusal(lw.load_recipe({"method": method}).fit, *generated(6000, 3, 2))
    assert "needs about" in message
    assert "6,000" in message
