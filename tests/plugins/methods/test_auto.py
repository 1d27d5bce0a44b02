import numpy as np
import pytest
from helpers import TICKETS, fit_method, generated, labels_of, refusal, with_gaps
from scipy import optimize
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier

import labelweave as lw
from labelweave.core import Samples, Trial
from labelweave.core.numerics.blending import blend_weights
from labelweave.core.numerics.boosting import boost, tree_values
from labelweave.core.numerics.trees import descend, grow


def rule_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 10))
    Y = np.column_stack(
        [(X[:, 0] > 0.5) & (X[:, 1] < 0.6), X[:, 2] + X[:, 3] > 1.2, abs(X[:, 4] - 0.5) < 0.2]
    )
    return X, (Y ^ (rng.random(Y.shape) < 0.05)).astype(int)


def squared_error(scores, Y):
    return np.mean((scores - Y) ** 2)


def test_the_forest_is_as_good_as_scikit_learns():
    X, Y = rule_table(1500)
    theirs = ExtraTreesRegressor(100, max_features=0.6, random_state=0).fit(X[:700], Y[:700]).predict(X[700:])
    assert squared_error(
        fit_method("forest", X[:700], Y[:700]).score(X[700:]), Y[700:]
    ) < 1.1 * squared_error(theirs, Y[700:])


def test_trees_end_in_pure_leaves_that_descent_finds_again():
    X, Y = generated(200, 6, 9)
    X, samples = X.astype(np.float32), np.tile(np.arange(200), (3, 1))
    trees, leaves = grow(X, Y * 1.0, samples, 4, 2, np.random.default_rng(0))
    assert np.array_equal(descend(trees, X, samples.ravel(), np.repeat(range(3), 200)), leaves.ravel())
    assert all(len(np.unique(Y[leaves[0] == leaf], axis=0)) == 1 for leaf in set(leaves[0]))


def test_boosting_is_as_good_as_scikit_learns():
    X, Y = rule_table(1500)
    models = [HistGradientBoostingClassifier(max_depth=3, max_iter=50).fit(X[:700], y) for y in Y[:700].T]
    theirs = np.column_stack([model.predict_proba(X[700:])[:, 1] for model in models])
    assert squared_error(
        fit_method("boosting", X[:700], Y[:700]).score(X[700:]), Y[700:]
    ) < 1.1 * squared_error(theirs, Y[700:])


def test_stored_boosted_trees_give_the_training_logits():
    X, Y = rule_table(200)
    X, logits = X.astype(np.float32), np.zeros((3, 200), np.float32)
    rounds = boost(X, Y.T > 0, Y.T >= 0, logits, 3, 0.3, 30, np.random.default_rng(0))
    total = sum(tree_values(X, *next(rounds)) for _ in range(5))
    np.testing.assert_allclose(total, logits.T, atol=1e-5)


@pytest.mark.parametrize("method", ["forest", "boosting", "kernel_views", "stacking", "propagation"])
def test_held_out_scores_do_not_leak(method):
    rng = np.random.default_rng(0)
    X, Y = rng.random((400, 5)), with_gaps(rng.random((400, 3)) < 0.4)
    labels = labels_of(Y)
    scores = Trial(lw.load_recipe({"method": method}).recipe.method, Samples(X), labels, 0).held_out_scores(5)
    assert lw.measure(Y[labels.labelled_rows], scores, metrics=["macro_auc"])["macro_auc"] < 0.57


def test_blend_weights_match_scipy():
    rng = np.random.default_rng(0)
    members = rng.standard_normal((3, 5000, 2))
    targets = 0.8 * members[0] - 0.3 * members[1] + 0.1 * members[2] + 0.1 * rng.standard_normal((5000, 2))
    expected = optimize.nnls(members.reshape(3, -1).T, targets.ravel())[0]
    np.testing.assert_allclose(blend_weights(members, targets, targets == targets), expected, atol=2e-3)


def test_auto_is_calibrated_follows_the_data_and_reports_honestly():
    X, Y = rule_table(4600)
    model = lw.load_recipe("auto").fit(X[:600], Y[:600])
    found = lw.measure(Y[600:], model.predict_proba(X[600:]), metrics=["calibration_error", "macro_auc"])
    summary = lw.explain(model)
    assert found["calibration_error"] < 0.03
    assert max(summary["members"], key=lambda name: summary["members"][name]["weight"]) == "boosting"
    assert np.mean([label["auc"] for label in summary["estimated_quality"].values()]) == pytest.approx(
        found["macro_auc"], abs=0.03
    )
    assert summary["unlabelled_rows"] == "there are none"


def test_auto_picks_members_by_the_kind_of_data():
    summary = lw.explain(lw.load_recipe("auto").fit(lw.load_data(TICKETS)))
    assert {"keywords", "graph", "forest"} <= set(summary["members"])
    assert "held-out skill" in summary["unlabelled_rows"]
    only_text = {"use": "stacking", "members": [{"method": "forest", "data": "text"}]}
    assert "no member" in refusal(lw.load_recipe({"method": only_text}).fit, *generated())


def test_a_stack_says_when_its_rows_repeat():
    X, Y = generated(40)
    model = lw.load_recipe({"method": {"use": "stacking", "members": ["kernel_views"]}})
    assert not lw.explain(model.fit(X, Y))["remarks"]
    assert "50% of the labelled" in lw.explain(model.fit(np.vstack([X, X]), np.vstack([Y, Y])))["remarks"][0]


def test_low_rank_kernels_come_close_and_say_so():
    X, Y = generated(1500, 8, 4)
    exact, low_rank = (
        fit_method({"use": "kernel_views", "exact_rows": rows, "landmarks": 300}, X[:1000], Y[:1000])
        for rows in (1000, 1)
    )
    assert squared_error(low_rank.score(X[1000:]), Y[1000:]) < 1.05 * squared_error(
        exact.score(X[1000:]), Y[1000:]
    )
    assert (exact.remarks(), "300 landmark" in low_rank.remarks()[0]) == ([], True)
