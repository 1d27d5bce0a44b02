"""The label tree and the shared kernel, against brute force; and auto with many labels."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
from helpers import fit_method, generated, refusal
from many_helpers import many_labelled, many_tagged_texts
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import labelweave as lw
from labelweave.core.numerics.arrays import unit_rows
from labelweave.core.numerics.kmeans import balanced_kmeans
from labelweave.plugins.methods.many.ridge import merged_ridge

pytestmark = pytest.mark.filterwarnings("ignore:constant scores")
X, Y = many_labelled(1900, 600)
TRAIN, TEST = slice(1500), slice(1500, None)


@cache
def fitted(recipe):
    return lw.load_recipe(recipe).fit(X[TRAIN], Y[TRAIN])


def test_a_trees_scores_are_products_of_logistic_regressions_on_each_nodes_rows():
    X, Y = generated(150, 6, 9)
    learner = {"use": "logistic", "c": 2.0, "tolerance": 1e-7}
    tree = fit_method({"use": "label_tree", "branches": 3, "prune": 0, "learner": learner}, X, Y)
    rows, expected = unit_rows(X), np.zeros(Y.shape)

    def chance(seen, targets):
        if targets.all():
            return 1.0
        return LogisticRegression(C=2.0, tol=1e-9).fit(rows[seen], targets).predict_proba(rows)[:, 1]

    for group in np.split(tree.labels, tree.levels[1].starts[1:-1]):
        reaches = Y[:, group].any(axis=1)
        for label in group:
            expected[:, label] = chance(slice(None), reaches) * chance(reaches, Y[reaches, label])
    np.testing.assert_allclose(tree.score(X), expected, atol=2e-3)


def test_a_narrow_beam_scores_the_labels_of_the_best_node_as_a_full_one_does():
    X, Y = generated(150, 6, 16)
    narrow, full = (fit_method({"use": "label_tree", "branches": 4, "beam": b}, X, Y) for b in (1, 4))
    root = full.levels[0]
    best = (unit_rows(X) @ root.weights.toarray().T + root.biases).argmax(axis=1)
    node_of_label = np.repeat(np.arange(4), np.diff(full.levels[1].starts))[np.argsort(full.labels)]
    np.testing.assert_allclose(narrow.score(X), full.score(X) * (node_of_label == best[:, None]))


def test_a_tree_needs_a_linear_learner():
    model = lw.load_recipe("label-tree", {"method.learner": "kernel_ridge"})
    assert "needs a linear learner" in refusal(model.fit, *generated(40))


def test_balanced_groups_are_the_planted_ones_and_never_too_large():
    rng = np.random.default_rng(0)
    planted = np.arange(60) % 3
    rows = unit_rows(np.eye(3)[planted] + 0.01 * rng.random((60, 3)))
    assert len(set(zip(planted, balanced_kmeans(rows, 3, 20, rng)))) == 3
    assert np.bincount(balanced_kmeans(np.ones((60, 1)), 4, 15, rng)).tolist() == [15] * 4


@pytest.mark.parametrize("seed", range(4))
def test_merged_ridge_equals_refitting_without_each_group(seed):
    rng = np.random.default_rng(seed)
    points, copy_of = (
        rng.random((12, 3)),
        rng.permutation(np.append(np.arange(12), rng.integers(12, size=10))),
    )
    distinct = np.exp(-((points[:, None] - points) ** 2).sum(axis=2))
    K, T = distinct[np.ix_(copy_of, copy_of)], rng.normal(size=(22, 4))
    weights, groups = rng.uniform(0.5, 2, 22), rng.integers(14, size=22)

    def refitted(kept):
        return K[:, kept] @ np.linalg.solve(K[np.ix_(kept, kept)] + np.diag(0.3 / weights[kept]), T[kept])

    coefficients, held_out = merged_ridge(np.triu(distinct), T, copy_of, weights, groups, 0.3)
    np.testing.assert_allclose(distinct[copy_of] @ coefficients, refitted(groups >= 0), atol=1e-8)
    np.testing.assert_allclose(
        held_out, [refitted(groups != g)[row] for row, g in enumerate(groups)], atol=1e-8
    )


@pytest.mark.parametrize("recipe", ["auto", "label-tree"])
def test_the_best_labels_and_the_tags_agree_with_all_scores(recipe):
    model = fitted(recipe)
    scores, on = model.predict_proba(X[TEST]), model.predict(X[TEST])
    for k in 1, 5, 590, 1000:
        labels, best = model.predict_top(X[TEST], k)
        assert labels.shape == (400, min(k, 600))
        assert (np.diff(np.sort(labels), axis=1) > 0).all()
        np.testing.assert_allclose(best, -np.sort(-scores)[:, :k], atol=1e-12)
        np.testing.assert_allclose(np.take_along_axis(scores, labels, axis=1), best, atol=1e-12)
    assert model.predict_tags(X[TEST]) == [[f"label_{j}" for j in np.flatnonzero(row)] for row in on]
    assert "at least 1" in refusal(model.predict_top, X[TEST], 0)


@pytest.mark.parametrize("recipe", ["auto", "label-tree"])
def test_the_estimate_holds_on_new_rows(recipe):
    model = fitted(recipe)
    found = lw.measure(Y[TEST], model.predict_proba(X[TEST]), model.predict(X[TEST]), ["micro_f1"])[
        "micro_f1"
    ]
    assert found > 0.5
    assert model.fitted.estimate.overall.values[0, 0] == pytest.approx(found, abs=0.06)


@pytest.mark.parametrize("recipe", ["auto", "label-tree"])
def test_sparse_and_dense_labels_give_the_same_model_which_survives_saving(recipe):
    lw.load_recipe(recipe).fit(X[TRAIN], Y[TRAIN].toarray()).save("m.npz")
    assert np.array_equal(
        lw.load_model("m.npz").decision_function(X[TEST]), fitted(recipe).decision_function(X[TEST])
    )


def test_no_array_of_rows_by_labels_is_made(monkeypatch):
    rows, tags = many_labelled(6000, 800)
    tags = sparse.hstack([tags, sparse.csr_array((6000, 39_200))], format="csr")
    monkeypatch.setenv("LABELWEAVE_MEMORY_GIB", "0.2")
    tracemalloc.start()
    model = lw.load_recipe("label-tree").fit(rows, tags)
    top = model.predict_top(rows, 3)
    found = lw.measure(tags, top, metrics=["precision_at_k"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 40_000  # Less than one array of booleans.
    assert found["precision_at_k"] > 0.5
    assert "predict_top" in refusal(model.predict_proba, rows)


def test_auto_turns_to_the_tree_past_the_kernels_reach(monkeypatch):
    monkeypatch.delattr(
        "labelweave.plugins.methods.many.kernel.merged_ridge"
    )  # Not even for the held-out fit.
    model = lw.load_recipe("auto", {"method.many_labels.0.max_rows": 1499}).fit(X[TRAIN], Y[TRAIN])
    assert "label_tree" in model.fitted.predictor.summary(model.fitted.label_names)


def test_a_large_evaluation_gives_the_figures_of_a_small_one(monkeypatch):
    metrics = ["precision_at_k", "psp_at_k", "micro_f1", "macro_f1", "hamming_loss"]
    whole = lw.evaluate("label-tree", (X[:900], Y[:900]), folds=2, metrics=metrics)
    monkeypatch.setattr("labelweave.core.pipeline.folds.needs_shortlist", lambda rows, labels: True)
    short = lw.evaluate("label-tree", (X[:900], Y[:900]), folds=2, metrics=metrics)
    for first, second in zip(whole.folds, short.folds):
        assert (second.metrics, second.confusion) == (pytest.approx(first.metrics), first.confusion)
    assert "best 100 labels" in short.remarks[-1]


def test_auto_text_scores_many_tags_by_their_words_and_names():
    frame = many_tagged_texts(500, 700)
    names = sorted({tag for cell in frame["tags"] for tag in cell.split(";")} | {"unused"})
    model = lw.load_recipe("auto-text").fit(lw.load_data(frame, label_list=names))
    best = model.predict_top(frame[["text"]], 1)[0][:, 0]
    assert np.mean([names[j] in cell.split(";") for j, cell in zip(best, frame["tags"])]) > 0.8
    assert len(names) > 500 and model.fitted.constant_labels == ()


@pytest.mark.parametrize("recipe", ["br", "cc", "mlgc", "socc"])
def test_a_recipe_that_cannot_scale_is_refused_with_the_one_to_use(recipe):
    frame = many_tagged_texts(1500, 30_000)
    message = refusal(lw.load_recipe(recipe).fit, lw.load_data(frame))
    assert " MB" in message and "auto or label-tree" in message


def test_a_macro_goal_gives_rare_labels_the_shared_cut():
    model = lw.load_recipe("auto", {"goal": "macro_f1"}).fit(X[TRAIN], Y[TRAIN])
    assert model.predict(X[TEST]).sum() == pytest.approx(Y[TEST].sum(), rel=0.3)
