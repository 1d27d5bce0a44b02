"""Scores, decisions and figures under a hierarchy of labels."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import FIXTURES, RECIPES, generated, labels_of, random_texts, refusal, with_gaps
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse.csgraph import shortest_path
from sklearn.metrics import precision_recall_fscore_support

import labelweave as lw
from labelweave.core import Hierarchy, LabelGraph, LabelweaveWarning, build, with_ancestors

SEEDS = st.integers(0, 2**32 - 1)


def random_links(count, rng):
    """links[child, parent], for labels in no useful order. There is at least one."""
    links = np.tril(rng.random((count, count)) < 0.3, -1)
    links[1, 0] = True
    order = rng.permutation(count)
    return links[np.ix_(order, order)]


def at_or_under(links):
    return np.isfinite(shortest_path(links * 1.0))


def hierarchy_of(links):
    return Hierarchy.of([f"label_{j}" for j in range(len(links))], zip(*np.nonzero(links)), "test")


def list_of(links):
    parents = [";".join(f"t{j}" for j in np.flatnonzero(row)) for row in links]
    return pd.DataFrame({"tag": [f"t{j}" for j in range(len(links))], "parent": parents})


def assert_obeys(links, *arrays):
    children, parents = np.nonzero(links)
    for values in arrays:
        assert (values[:, children] <= values[:, parents]).all()


@given(SEEDS, st.integers(2, 12))
def test_values_spread_to_every_ancestor_and_descendant(seed, count):
    rng = np.random.default_rng(seed)
    links, values = random_links(count, rng), rng.random((5, count))
    hierarchy, under = hierarchy_of(links), at_or_under(links)
    for label in range(count):
        assert (hierarchy.lifted(values)[:, label] == values[:, under[:, label]].max(axis=1)).all()
        assert (hierarchy.capped(values)[:, label] == values[:, under[label]].min(axis=1)).all()
    obedient = hierarchy.lifted(values)
    np.testing.assert_array_equal(hierarchy.reconciled(obedient), obedient)


@pytest.mark.parametrize("seed", range(5))
def test_no_consistent_scores_have_a_smaller_largest_change(seed):
    rng = np.random.default_rng(seed)
    links, values, unit = random_links(8, rng), rng.random(8), np.eye(8)
    order = [[*(unit[child] - unit[parent]), 0] for child, parent in zip(*np.nonzero(links))]
    change = np.hstack([np.vstack([unit, -unit]), -np.ones((16, 1))])
    least = linprog([0] * 8 + [1], [*order, *change], [0] * len(order) + [*values, *-values]).fun
    found = hierarchy_of(links).reconciled(values[None])
    assert_obeys(links, found)
    assert np.abs(found - values).max() == pytest.approx(least, abs=1e-9)


@given(SEEDS)
def test_leaving_labels_out_keeps_the_others_ancestors(seed):
    rng = np.random.default_rng(seed)
    links, kept = random_links(9, rng), rng.permutation(9)[:5]
    part = hierarchy_of(links).among([f"label_{j}" for j in kept])
    np.testing.assert_array_equal(part.lifted(np.eye(5, dtype=bool)), at_or_under(links)[np.ix_(kept, kept)])


def test_too_many_levels_are_refused():
    assert "101 levels; the limit is 100" in refusal(hierarchy_of, np.eye(101, k=-1))


@pytest.mark.parametrize(("recipe", "seed"), list(product(RECIPES, range(2))))
def test_every_recipe_obeys_a_random_hierarchy(recipe, seed):
    rng = np.random.default_rng([seed, RECIPES.index(recipe)])
    links, X = random_links(7, rng), rng.normal(size=(70, 4))
    Y = (X @ rng.normal(size=(4, 7)) + 2 * rng.normal(size=(70, 7)) > 3) * 1.0
    Y[:, links.sum(axis=1).argmax()] *= seed  # Some label may have no example.
    Y = with_gaps(Y, 0.03 * seed)
    if recipe == "auto-text":
        X = random_texts(70, seed, words=4)
    model = lw.load_recipe(recipe).fit(X[:45], Y[:45], label_list=list_of(links), estimate=not seed)
    model.save("model.npz")
    saved = lw.load_model("model.npz")
    assert_obeys(links, saved.predict_proba(X), saved.decision_function(X), saved.predict(X))
    np.testing.assert_array_equal(saved.predict(X), model.predict(X))
    best = np.zeros(Y.shape, bool)
    np.put_along_axis(best, saved.predict_top(X, 2)[0], True, axis=1)
    assert_obeys(links, best)
    if held_out := saved.fitted.record.held_out:
        assert_obeys(links, held_out.scores, held_out.on)
    assert seed or held_out is not None


@pytest.mark.parametrize(
    "thresholder",
    [
        None,
        "midpoint",
        {"use": "tuned", "goal": "macro_f1"},
        {"use": "label_count", "per_label": True},
        {"use": "top_k", "k": 2},
        {"use": "fixed", "cut": 0.99, "at_least_one": True},
    ],
)
def test_every_rule_obeys_it_in_folds_and_in_held_out_rows(thresholder):
    links, (X, Y) = random_links(6, np.random.default_rng(1)), generated(60, 5, 6)
    recipe, options = {"method": "kernel_views", "thresholder": thresholder}, {"label_list": list_of(links)}
    result = lw.evaluate(recipe, (X, Y), folds=2, metrics=["hierarchical_f1", "micro_f1"], **options)
    assert result.metrics["hierarchical_f1"] == result.metrics["micro_f1"]
    assert not result.to_dict()["skipped"]
    tested = result.predictions
    held_out = lw.load_recipe(recipe).fit(X, Y, **options).fitted.record.held_out
    assert_obeys(links, tested.scores, tested.predicted, held_out.scores, held_out.on)
    if thresholder == {"use": "top_k", "k": 2}:
        assert (held_out.on.sum(axis=1) == 2).all()


def test_a_rows_best_labels_hold_their_parents():
    links, (X, Y) = random_links(8, np.random.default_rng(2)), generated(60, 5, 8)
    scores = lw.load_recipe("br").fit(X, Y, label_list=list_of(links)).predict_proba(X)
    assert_obeys(links, np.argsort(np.argsort(scores, axis=1), axis=1))


def test_a_model_is_scored_against_the_implied_ancestors_too():
    X = np.arange(40.0)[:, None]
    tags = [["pear"] if x >= 20 else ["nail"] for x in X[:, 0]]
    listed = pd.DataFrame({"tag": ["pear", "nail"], "parent": ["fruit", "iron"]})
    model = lw.load_recipe("br").fit(X, tags, label_list=listed)
    assert model.predict_tags(X[[0, -1]]) == [["nail", "iron"], ["pear", "fruit"]]
    assert model.score(X[[0, -1]], [["nail"], ["pear"]]) == 1


def test_a_model_of_the_last_release_ignores_its_parents_as_it_did():
    """Its list has a cycle, and a parent with no row."""
    expected = json.loads((FIXTURES / "release-0.2.0" / "parents.json").read_text())
    model, X = lw.load_model(FIXTURES / "release-0.2.0" / "parents.npz"), np.array(expected["X"])
    np.testing.assert_allclose(model.predict_proba(X), expected["scores"], rtol=1e-12)
    assert model.score(X, expected["on"]) == 1


METRICS = ["hierarchical_precision", "hierarchical_recall", "hierarchical_f1"]


def test_a_sibling_earns_credit_for_the_shared_ancestors():
    # 0 holds 1, which holds 2 and 3. 4 stands alone.
    links = np.zeros((5, 5), bool)
    links[[1, 2, 3], [0, 1, 1]] = True
    truth, on = with_ancestors(labels_of([[0, 0, 1, 0, 0]]), hierarchy_of(links)), [[0, 0, 0, 1, 1]]
    assert list(lw.measure(truth, on, on, METRICS).values()) == pytest.approx([2 / 4, 2 / 3, 4 / 7])


@given(SEEDS)
def test_the_metrics_are_the_pooled_ones_of_both_sides_with_their_ancestors(seed):
    rng = np.random.default_rng(seed)
    links, (Y, on) = random_links(8, rng), rng.random((2, 20, 8)) < 0.2
    expected = precision_recall_fscore_support(
        *(side @ at_or_under(links) for side in (Y, on)), average="micro"
    )
    found = lw.measure(with_ancestors(labels_of(Y), hierarchy_of(links)), on, on, METRICS)
    assert list(found.values()) == pytest.approx(expected[:3])


def test_the_label_graph_joins_parents_and_children():
    links, graph = random_links(6, np.random.default_rng(3)), build(LabelGraph, "hierarchy")
    X, Y = generated(60, 5, 6)
    labels = with_ancestors(labels_of(Y), hierarchy_of(links))
    np.testing.assert_array_equal(graph.join_labels(labels), links | links.T)
    with pytest.warns(LabelweaveWarning, match="no hierarchy"):
        assert not graph.join_labels(labels_of(Y)).any()
    links = np.zeros((6, 6), bool)
    links[1, 0] = True
    model = lw.load_recipe("mlgc", {"label_graph": "hierarchy"}).fit(X, Y, label_list=list_of(links))
    assert model.fitted.predictor.summary(model.fitted.label_names)["label_graph"]["t1"] == {"t0": 1.0}
