import numpy as np
import pytest
from helpers import fit_method, generated, refusal, with_gaps
from scipy.linalg import solve_sylvester
from scipy.spatial.distance import cdist

import labelweave as lw
from labelweave.core.data import samples
from labelweave.core.numerics.arrays import squash

X, Y = generated(130, 6, 3)


def by_the_book(rows, Y, new, centre, alpha=0.89, beta=0.1):
    """Scores of the graph's rows and of new rows, with dense matrices throughout."""
    D = cdist(rows, rows) + np.diag(np.full(len(rows), np.inf))
    s = np.sort(D)[:, 9]
    W = np.exp(-(D**2) / np.outer(s, s)) * (s[:, None] >= D)
    W, known, on = np.maximum(W, W.T), ~np.isnan(Y), np.nan_to_num(Y)
    C = on.T @ on / np.sqrt((on.T @ known) * (known.T @ on)) * (1 - np.eye(3))
    S, P = (G / np.sqrt(np.outer(G.sum(axis=1), G.sum(axis=1))) for G in (W, C))
    prior, A = np.nanmean(Y, axis=0), np.eye(len(rows)) - alpha * S
    F = solve_sylvester(A, -beta * P, (1 - alpha - beta) * (on - centre * prior * known))
    M = np.linalg.solve(A, (1 - alpha - beta) * known)
    E = cdist(new, rows)
    t = np.sort(E)[:, 9:10]
    w = np.exp(-(E**2) / (t * s)) * (t >= E)
    w = alpha * w / np.sqrt(w.sum(axis=1, keepdims=True) * W.sum(axis=1))
    F, M = np.vstack([F, w @ F @ np.linalg.inv(np.eye(3) - beta * P)]), np.vstack([M, w @ M])
    return prior + F / M if centre else F


@pytest.mark.parametrize("propagator", ["sylvester", "iteration"])
@pytest.mark.parametrize("centre", [True, False])
def test_scores_follow_the_equations(centre, propagator):
    gaps = with_gaps(Y[:100], 0.3)
    found = fit_method(
        {"use": "propagation", "centre": centre, "propagator": propagator}, X[:100], gaps
    ).score(X)
    np.testing.assert_allclose(found, squash(by_the_book(X[:100], gaps, X[100:], centre)), atol=1e-3)


def test_a_graph_from_cells_scores_like_the_exact_one(monkeypatch):
    rows, labels = generated(14_000, 8, 3)
    labels = np.where(np.arange(14_000)[:, None] % 10 == 0, labels, np.nan)
    exact = fit_method("propagation", rows, labels)
    monkeypatch.setattr(samples, "EXACT_SEARCH_ROWS", 1000)
    approximate = fit_method("propagation", rows, labels)
    assert approximate.linker.index.remarks()
    assert np.abs(exact.score(rows[:500]) - approximate.score(rows[:500])).mean() < 0.02


def test_a_component_with_no_labelled_row_gets_the_priors():
    rows, labels = np.vstack([X, X[:30] + 1000]), np.vstack([Y, np.full((30, 3), np.nan)])
    model = lw.load_recipe("mlgc").fit(rows, labels)
    np.testing.assert_allclose(model.predict_proba(rows[-30:]), np.tile(Y.mean(axis=0), (30, 1)))
    assert lw.explain(model)["counts"] == {"rows that no labelled row reaches": 30}


def test_unlabelled_rows_carry_labels_along_a_curve():
    along = np.linspace(0, 10, 200)
    rows, truth = (
        np.column_stack([np.tile(along, 2), np.repeat([0, 1], 200)]),
        np.repeat([[0], [1]], 200, axis=0),
    )
    labels = np.full((400, 1), np.nan)
    labels[[0, 10, 389, 399]] = truth[[0, 10, 389, 399]]
    settings = {"preprocess": None, "thresholder": None}
    assert (lw.load_recipe("lgc", settings).fit(rows, labels).predict(rows) == truth).mean() > 0.95
    assert (lw.load_recipe("br", settings).fit(rows, labels).predict(rows) == truth).mean() < 0.7


def test_tuning_picks_the_better_setting_and_its_thresholder():
    rows, labels = generated(300)
    method = {
        "use": "tuned",
        "method": {"use": "binary_relevance", "learner": "logistic"},
        "grid": {"c": [1e-6, 10]},
        "thresholders": [{"use": "fixed", "cut": 0.99}, "label_count"],
        "metric": "micro_f1",
    }
    summary = lw.explain(lw.load_recipe({"method": method}).fit(rows, labels))
    assert summary["chosen"]["thresholder"] == "label_count"
    assert max(summary["thresholds"].values()) < 0.9
    summary = lw.explain(
        lw.load_recipe({"method": method | {"thresholders": [], "metric": "hamming_loss"}}).fit(rows, labels)
    )
    assert summary["chosen"] == {"c": "10"}
    assert "method.grid" in refusal(lw.load_recipe, {"method": method | {"grid": {"cc": [1]}}})


def test_tuning_does_not_score_on_what_it_trained_on():
    rng = np.random.default_rng(0)
    model = lw.load_recipe("mlgc-tuned", {"metric": "macro_auc"}).fit(
        rng.random((300, 5)), rng.random((300, 3)) < 0.5
    )
    assert lw.explain(model)["inner_value"] < 0.6
