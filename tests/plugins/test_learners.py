import numpy as np
import pytest
from helpers import fit_method, generated, labels_of, with_gaps
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge

from labelweave.core import Learner, Problems, build
from labelweave.core.numerics.kernel_ridge import KernelRidgeProblem


def batch(storage=np.asarray):
    X, Y = generated(300, 10, 3)
    labels, allowed = labels_of(with_gaps(Y)), np.ones((10, 3), bool)
    allowed[:3, 1] = False
    return Problems(storage(X), labels.positive, labels.known, allowed), X


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("learner", ["logistic", "ridge"])
def test_linear_learners_match_scikit_learn(learner, storage):
    problems, X = batch(storage)
    found = (
        build(Learner, {"use": learner, "tolerance": 1e-8}).fit_batch(problems, None).logits(problems.pool)
    )
    for j, (known, own) in enumerate(zip(problems.known.T, problems.allowed.T)):
        Z, y = X[known][:, own], problems.targets[known, j]
        if learner == "logistic":
            expected = LogisticRegression(tol=1e-10, max_iter=1000).fit(Z, y).decision_function(X[:, own])
        else:
            expected = 2 * Ridge().fit(Z, 2.0 * y - 1).predict(X[:, own])
        np.testing.assert_allclose(found[:, j], expected, atol=1e-4)


def test_kernel_ridge_matches_scikit_learn():
    problems, X = batch()
    found = build(Learner, "kernel_ridge").fit_batch(problems, None).logits(X)
    for j, (known, own) in enumerate(zip(problems.known.T, problems.allowed.T)):
        squared, y = cdist(X[:, own], X[:, own], "sqeuclidean"), 4.0 * problems.targets[known, j] - 2
        K = np.exp(-squared / (0.5 * squared.mean()))[:, known] + 1
        expected = (
            KernelRidge(alpha=0.5, kernel="precomputed").fit(K[known], y - y.mean()).predict(K) + y.mean()
        )
        np.testing.assert_allclose(found[:, j], expected, atol=1e-4)


@pytest.mark.parametrize("power", [1.0, 0.5])
def test_leave_one_out_matches_refitting(power):
    X, Y = generated(40, 5, 2)
    known = ~np.isnan(with_gaps(Y))
    T, K = (Y - 0.3) * known, np.exp(-((cdist(X, X, "sqeuclidean") / 6) ** power)) + 1
    found = next(KernelRidgeProblem(X, T, known, 100, 10, None).solve(6.0, power, [0.3])).held_out
    for i, j in np.ndindex(Y.shape):
        rest = np.flatnonzero(known[:, j] & (np.arange(40) != i))
        expected = K[i, rest] @ np.linalg.solve(K[np.ix_(rest, rest)] + 0.3 * np.eye(len(rest)), T[rest, j])
        assert found[i, j] == pytest.approx(expected, abs=1e-5)


def test_low_rank_leave_one_out_matches_refitting():
    X, Y = generated(60, 5, 1)
    problem = KernelRidgeProblem(X, Y - 0.3, Y >= 0, 1, 12, np.random.default_rng(0))
    found, K = (
        next(problem.solve(6.0, 1.0, [0.3])),
        np.exp(-cdist(X, X[problem.basis], "sqeuclidean") / 6) + 1,
    )
    for i in range(60):
        A, t = np.delete(K, i, axis=0), np.delete(Y - 0.3, i, axis=0)
        expected = K[i] @ np.linalg.solve(A.T @ A + 0.3 * K[problem.basis], A.T @ t)
        assert found.held_out[i] == pytest.approx(expected, abs=1e-3)


def test_relevance_finds_the_keyword_among_noise():
    rng = np.random.default_rng(0)
    X = sparse.csr_array((rng.random((400, 600)) < 0.1) * 1.0)
    Y = X[:, [7]].toarray()
    plain, relevant = (
        fit_method(
            {"use": "binary_relevance", "learner": {"use": "logistic", "relevance": flag}}, X[:150], Y[:150]
        )
        for flag in (False, True)
    )
    errors = [np.mean((model.score(X[150:]) - Y[150:]) ** 2) for model in (plain, relevant)]
    assert errors[1] < errors[0] / 2
