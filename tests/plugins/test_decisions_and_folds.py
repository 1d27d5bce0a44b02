import numpy as np
import pandas as pd
import pytest
from helpers import generated, labels_of, refusal
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import labelweave as lw
from labelweave.core import Preprocessor, Samples, Splitter, Thresholder, Trial, build, fold_tasks

X, Y = generated(900, 8, 5)


def with_rule(thresholder, **learner):
    return lw.load_recipe("br", {"learner": {"use": "logistic", **learner}, "thresholder": thresholder}).fit(
        X[:600], Y[:600]
    )


def test_fixed_and_top_k():
    model = with_rule({"use": "fixed", "cut": 0.3})
    assert np.array_equal(model.predict(X), model.predict_proba(X) > 0.3)
    assert with_rule({"use": "fixed", "cut": 0.9, "at_least_one": True}).predict(X).any(axis=1).all()
    model = with_rule({"use": "top_k", "k": 2})
    assert np.array_equal(model.predict(X), model.predict_proba(X).argsort().argsort() >= 3)


@pytest.mark.parametrize("per_label", [False, True])
def test_label_count_matches_the_training_rows(per_label):
    found, axis = (
        with_rule({"use": "label_count", "per_label": per_label}).predict(X[:600]),
        0 if per_label else None,
    )
    np.testing.assert_allclose(found.mean(axis=axis), Y[:600].mean(axis=axis), atol=0.04)


def test_the_midpoint_scores_a_tenth_with_hidden_labels():
    class Scripted(Trial):
        def hidden_scores(self, rows):
            assert len(set(rows)) == 10
            return np.where(self.labels.positive[rows], 0.7, 0.1)

    labels = labels_of(np.column_stack([np.arange(100) < 20, np.arange(100) == 99, np.zeros(100)]))
    trial = Scripted(lw.load_recipe("br").recipe.method, Samples(X[:100]), labels, 0)
    cuts = build(Thresholder, "midpoint").fit_rule(trial, np.random.default_rng(0)).cuts
    np.testing.assert_allclose(cuts, [0.4, 0.5, 0.5])


@pytest.mark.parametrize("goal", ["micro_f1", "macro_f1", "sample_f1"])
def test_tuned_thresholds_are_applied_and_saved(goal):
    tuned, plain = with_rule({"use": "tuned", "goal": goal}, c=0.05), with_rule(None, c=0.05)
    tuned.save("model.npz")
    found = [
        lw.measure(Y[600:], model.predict_proba(X[600:]), model.predict(X[600:]), [goal])[goal]
        for model in (tuned, lw.load_model("model.npz"), plain)
    ]
    assert found[0] == found[1] > found[2] + 0.05
    assert np.array_equal(tuned.predict_proba(X), plain.predict_proba(X))


def folds_of(spec, labels, seed=0):
    return build(Splitter, spec).assign_folds(None, labels_of(labels), 10, np.random.default_rng(seed))


def test_shuffled_folds_are_a_split_permutation():
    tasks = fold_tasks(lw.load_recipe("br").recipe, lw.load_data("generated"), 0)
    expected = np.array_split(np.random.default_rng(0).permutation(600), 10)
    assert [task.test.tolist() for task in tasks] == [sorted(rows) for rows in expected]


@pytest.mark.parametrize("seed", range(5))
def test_ten_positives_fall_in_ten_stratified_folds(seed):
    rare = np.random.default_rng(seed).permutation(len(Y)) < 10
    labels = np.column_stack([Y, rare])
    folds = folds_of("stratified", labels, seed)
    assert sorted(folds[rare]) == list(range(10))
    assert np.ptp(np.bincount(folds)) <= 2
    assert np.ptp([Y[folds == fold].sum(axis=0) for fold in range(10)], axis=0).max() <= 6
    assert np.array_equal(folds, folds_of("stratified", labels, seed))


def test_grouped_folds_never_split_a_customer():
    customers = np.random.default_rng(0).integers(60, size=len(Y))
    data = lw.load_data(pd.DataFrame({"customer_id": customers, "x": X[:, 0], "y": Y[:, 0]}), "y")
    recipe = lw.load_recipe("br", {"splitter": {"use": "grouped", "column": "customer_id"}}).recipe
    assert sum(len(set(customers[task.test])) for task in fold_tasks(recipe, data, 0)) == 60
    assert "100 folds" in refusal(lw.evaluate, recipe, data, folds=100)


@pytest.mark.parametrize(("name", "theirs"), [("min_max", MinMaxScaler), ("standard", StandardScaler)])
def test_scaling_matches_scikit_learn_and_keeps_sparse_data_sparse(name, theirs):
    np.testing.assert_allclose(
        build(Preprocessor, name).fit_scaling(X[:99]).apply(X), theirs().fit(X[:99]).transform(X), atol=1e-12
    )
    wide = sparse.csr_array(np.column_stack([X[:, 0] + 1e6, X * (X > 1)]))
    found = build(Preprocessor, name).fit_scaling(wide).apply(wide)
    assert found.nnz <= wide.nnz
    gaps = found.toarray() - theirs().fit_transform(wide.toarray())
    assert np.ptp(gaps, axis=0).max() < 1e-6 > abs(gaps[:, 0]).max()
