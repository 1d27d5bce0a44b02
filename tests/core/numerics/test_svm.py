import numpy as np
import pytest
from helpers import generated
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from labelweave.core.numerics.factors import inverse_root
from labelweave.core.numerics.platt import fit_platt
from labelweave.core.numerics.svm_batch import fit_svms


def objective(X, y, w, b, c=1.0):
    return w @ w / 2 + c * np.maximum(1 - np.where(y, 1, -1) * (X @ w + b), 0).sum()


def ours(X, y, c=1.0, fast_start=True, allowed=None, tolerance=1e-3, copies=1):
    allowed = np.ones((X.shape[1], copies), bool) if allowed is None else allowed
    targets = np.tile(y[:, None], allowed.shape[1])
    weights, biases, margins, converged = fit_svms(
        X, targets, np.ones_like(targets), allowed, c, tolerance, fast_start, 10**6
    )
    assert converged
    np.testing.assert_allclose(margins, X @ weights + biases, atol=1e-6)
    return weights[:, -1], biases[-1]


def libsvm_objective(X, y, c=1.0):
    X = (
        sparse.csr_matrix((X.data, X.indices.astype("i"), X.indptr.astype("i")), X.shape)
        if sparse.issparse(X)
        else X
    )
    model = SVC(kernel="linear", C=c).fit(X, y)
    w = model.coef_.toarray()[0] if sparse.issparse(X) else model.coef_[0]
    return objective(X, y, w, model.intercept_[0], c)


def problem(shape):
    rng = np.random.default_rng(1)
    if shape == "distances":
        X, Y = generated(1500, 30, 3)
        return cdist(X, X[:90]) / 4, Y[:, 1] > 0
    rows, width = {"wide": (300, 700), "sparse": (900, 1500), "large sparse": (3200, 2000)}[shape]
    X = sparse.csr_array((rng.random((rows, width)) < 0.01) * rng.random((rows, width)))
    y = X @ rng.standard_normal(width) + 0.5 * rng.standard_normal(rows) > 0.5
    return X.toarray() if shape == "wide" else X, y


@pytest.mark.parametrize(
    ("fast_start", "copies"), [(True, 1), (True, 3), (False, 1)], ids=["alone", "batch", "cold"]
)
@pytest.mark.parametrize("shape", ["distances", "wide", "sparse", "large sparse"])
def test_objective_is_libsvms_or_lower(shape, fast_start, copies):
    X, y = problem(shape)
    assert objective(X, y, *ours(X, y, fast_start=fast_start, copies=copies)) <= libsvm_objective(X, y) * (
        1 + 1e-4
    )


def test_each_problem_keeps_to_its_own_columns():
    X, y = problem("sparse")
    allowed = np.ones((X.shape[1], 2), bool)
    allowed[-40:, 0] = allowed[:20, 1] = False
    w, b = ours(X, y, allowed=allowed)
    assert not w[:20].any()
    assert objective(X, y, w, b) <= libsvm_objective(X[:, 20:], y) * (1 + 1e-4)


@pytest.mark.parametrize("shape", ["distances", "wide", "sparse"])
def test_a_chain_with_repeated_rows_and_unknown_cells_shares_one_start(shape):
    rng, (X, y) = np.random.default_rng(0), problem(shape)
    rows = rng.integers(len(y), size=len(y))
    X, y = X[rows], y[rows]
    allowed = rng.permutation(X.shape[1])[:, None] >= [6, 0, 20]
    known = rng.random((len(y), 3)) < [1, 0.8, 0.4]
    weights, biases, _, converged = fit_svms(
        X, np.tile(y[:, None], 3), known, allowed, 1.0, 1e-3, True, 10**6
    )
    assert converged
    assert not weights[~allowed].any()
    for w, b, own, seen in zip(weights.T, biases, allowed.T, known.T):
        assert objective(X[seen], y[seen], w, b) <= libsvm_objective(X[seen][:, own], y[seen]) * (1 + 1e-4)


@given(st.integers(0, 10**6), st.integers(1, 130))
def test_inverse_root_inverts(seed, size):
    X = np.random.default_rng(seed).standard_normal((size + 5, size))
    root = inverse_root(X.T @ X)
    np.testing.assert_allclose(np.triu(root) @ root.T, np.linalg.inv(X.T @ X), atol=1e-8)


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 6), st.sampled_from([0.01, 1.0, 30.0]))
def test_small_degenerate_problems(seed, rows, width, c):
    """Rounded features give duplicate rows, some with opposite labels."""
    rng = np.random.default_rng(seed)
    X, y = (
        rng.integers(3, size=(rows, width)).astype(float),
        np.append([True, False], rng.random(rows - 2) < 0.3),
    )
    assert (
        objective(X, y, *ours(X, y, c, tolerance=1e-6, copies=1 + seed % 4), c)
        <= libsvm_objective(X, y, c) * (1 + 1e-4) + 1e-4
    )


@given(st.integers(0, 10**6), st.sampled_from([0.0, 1.0, 8.0]), st.sampled_from([0.02, 0.5]))
def test_platt_minimises_its_loss(seed, separation, share):
    rng = np.random.default_rng(seed)
    y = np.append([True, False], rng.random(150) < share)
    margins = separation * np.where(y, 1, -1) + rng.standard_normal(len(y))
    soft = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))

    def loss(point):
        z = point[0] * margins + point[1]
        return np.sum(np.logaddexp(0, z) - soft * z) + point[0] ** 2 / 2

    found = np.ravel(fit_platt(margins[:, None], y[:, None], np.ones((len(y), 1), bool)))
    assert loss(found) <= optimize.minimize(loss, [1, 0], bounds=[(0, None), (None, None)]).fun + 0.05
