"""Rows that belong together are held out together, wherever rows are held out."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import RECIPES, generated, labels_of, random_texts, refusal, tags_of, with_gaps, write
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import labelweave as lw
from labelweave.core import Method, Samples, Trial, fold_tasks, inner_folds, stratified_share
from labelweave.core.numerics.kernel_ridge import KernelRidgeProblem
from labelweave.core.pipeline import folds


def customers(seed, count=80, rows=6, signal=0.3):
    """Each customer has several nearly equal rows, and one set of labels."""
    rng, weights = np.random.default_rng(seed), np.random.default_rng(99).standard_normal((10, 3))
    centres, groups = rng.standard_normal((count, 10)), np.tile(np.arange(count), rows)
    Y = (signal * centres @ weights + 1.2 * rng.standard_normal((count, 3)) > 0) * 1
    return centres[groups] + 0.1 * rng.standard_normal((len(groups), 10)), Y[groups], groups


def auc(Y, scores):
    return lw.measure(Y, scores, metrics=["macro_auc"])["macro_auc"]


def estimated_auc(model):
    return np.mean([label["auc"] for label in lw.explain(model)["estimated_quality"].values()])


@pytest.mark.parametrize("recipe", RECIPES)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_random_labels_shared_within_groups_score_no_better_than_chance(recipe, seed):
    X, Y, groups = customers(seed, count=70, rows=3, signal=0)
    trial = Trial(lw.load_recipe(recipe).recipe.method, Samples(X / 6, groups=groups), labels_of(Y), seed)
    assert auc(Y, trial.held_out_scores(3)) < 0.64  # Three and a half deviations of chance, for 70 groups.


@pytest.mark.parametrize("recipe", ["auto", "mlgc"])
def test_the_same_rows_leak_without_their_groups(recipe):
    X, Y, _ = customers(0, count=70, rows=3, signal=0)
    assert (
        auc(
            Y, Trial(lw.load_recipe(recipe).recipe.method, Samples(X / 6), labels_of(Y), 0).held_out_scores(3)
        )
        > 0.64
    )


@pytest.mark.parametrize("recipe", RECIPES)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_test_rows_labels_never_change_a_model(recipe, seed, monkeypatch):
    X, Y = generated(60, 4, 3, seed)
    frame, models, fit_model = pd.DataFrame(X).add_prefix("x").assign(tags=tags_of(Y)), [], folds.fit_model
    for test_tags in frame.tags[40:], ["login;unheard of"] * 20:
        data = lw.load_data(frame[:40], test=frame[40:].assign(tags=test_tags))
        with monkeypatch.context() as patch:
            patch.setattr(folds, "fit_model", lambda *given: models.append(fit_model(*given)) or models[-1])
            lw.evaluate(recipe, data)
        models.append(lw.load_recipe(recipe).fit(data).fitted)
    in_fold, fitted, other_in_fold, other_fitted = (np.array(model.decide(data.table)) for model in models)
    assert np.array_equal(fitted, other_fitted)
    assert np.array_equal(in_fold[..., :3], other_in_fold[..., :3])
    assert [model.labelled_rows for model in models] == [40] * 4


@given(st.lists(st.integers(0, 12), min_size=2, max_size=60), st.integers(2, 6), st.booleans())
def test_inner_folds_cover_every_row_and_divide_no_group(groups, count, in_turn):
    groups = np.array(groups)
    found = inner_folds(groups, count, np.random.default_rng(0), in_turn)
    assert sorted(np.concatenate(found)) == list(range(len(groups)))
    assert 2 <= len(found) <= count
    assert min(map(len, found)) > 0
    if len(set(groups)) > 1:
        assert sum(len(set(groups[rows])) for rows in found) == len(set(groups))


def test_the_midpoints_share_is_of_whole_groups():
    _, Y, groups = customers(0)
    rows = stratified_share(groups, labels_of(Y), 0.1, np.random.default_rng(0))
    assert (len(rows), len(set(groups[rows]))) == (48, 8)


@pytest.mark.parametrize("weighted", [False, True])
def test_kernel_ridge_holds_groups_out_as_refitting_does(weighted):
    X, Y = generated(40, 5, 2)
    rng, known = np.random.default_rng(0), np.column_stack([np.ones(40, bool), ~np.isnan(with_gaps(Y))[:, 1]])
    groups, weights = rng.integers(15, size=40), rng.uniform(0.3, 3, 40) if weighted else np.ones(40)
    T, K = (Y - 0.3) * known, np.exp(-cdist(X, X, "sqeuclidean") / 6) + 1
    found = next(
        KernelRidgeProblem(X, T, known, 100, 10, None, groups, weights).solve(6.0, 1.0, [0.3])
    ).held_out
    for i, j in zip(*np.nonzero(known)):
        rest = np.flatnonzero(known[:, j] & (groups != groups[i]))
        expected = K[i, rest] @ np.linalg.solve(
            K[np.ix_(rest, rest)] + np.diag(0.3 / weights[rest]), T[rest, j]
        )
        assert found[i, j] == pytest.approx(expected, abs=1e-5)


def test_low_rank_kernel_ridge_holds_groups_out_as_refitting_does():
    X, Y = generated(80, 5, 1)
    rng = np.random.default_rng(0)
    groups, weights = np.maximum(rng.integers(-12, 30, size=80), 0), rng.uniform(0.3, 3, 80)
    problem = KernelRidgeProblem(X, Y - 0.3, Y >= 0, 1, 12, rng, groups, weights)
    found, K = (
        next(problem.solve(6.0, 1.0, [0.3])),
        np.exp(-cdist(X, X[problem.basis], "sqeuclidean") / 6) + 1,
    )
    assert np.bincount(groups).max() > 12
    for i in range(80):
        rest = groups != groups[i]
        weighted = K[rest].T * weights[rest]
        expected = K[i] @ np.linalg.solve(
            weighted @ K[rest] + 0.3 * K[problem.basis], weighted @ (Y[rest] - 0.3)
        )
        assert found.held_out[i] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("size", [3, 40])
def test_neighbours_come_from_other_groups(size):
    X, _, groups = customers(0, count=6, rows=size)
    squared = np.where(groups[:, None] == groups, np.inf, cdist(X, X, "sqeuclidean"))
    assert np.array_equal(
        Samples(X, groups=groups).neighbours(5, other_groups=True)[0], squared.argsort()[:, :5]
    )


def test_bootstrap_copies_are_a_group_and_not_each_others_neighbours():
    rng = np.random.default_rng(0)
    X, Y, rows = rng.random((600, 5)), rng.random((600, 3)) < 0.4, np.sort(rng.integers(300, size=300))
    sample = Samples(X).take(rows)
    assert sample.groups.max() + 1 == len(set(rows))
    assert (rows[sample.neighbours(5)[0]] != rows[:, None]).all()
    member = {"use": "binary_relevance", "featurizer": "neighbour_counts", "learner": "count_bayes"}
    model = lw.load_recipe({"method": {"use": "ensemble", "member": member}}).fit(X[:300], Y[:300])
    assert model.predict_proba(X[300:]).std() < 0.1  # There is nothing to learn, so it should stay near 0.4.


def test_autos_estimate_holds_for_new_customers_and_it_keeps_up_with_its_members():
    new_X, new_Y, _ = customers(1000, 3000, 1)
    found = []
    for seed in range(4):
        X, Y, groups = customers(seed)
        auto = lw.load_recipe("auto").fit(X, Y, groups=groups)
        linear = lw.load_recipe("br", {"learner": "logistic"}).fit(X, Y)
        found.append(
            [estimated_auc(auto), *(auc(new_Y, model.predict_proba(new_X)) for model in (auto, linear))]
        )
    estimate, truth, best_member = np.mean(found, axis=0)
    assert estimate == pytest.approx(truth, abs=0.04)
    assert truth > best_member - 0.015


def test_every_way_of_naming_groups_gives_one_model(cli):
    X, Y, groups = customers(0, 30, 4)
    frame = pd.DataFrame(X).add_prefix("x").assign(customer_id=groups, tags=tags_of(Y))
    frame.to_csv("c.csv", index=False)
    cli("fit", "auto", "--data", "c.csv", "--groups", "Customer_ID", "--out", "m.npz")
    data, auto = lw.load_data("c.csv", roles={"customer_id": "id"}), lw.load_recipe("auto")
    expected = lw.load_model("m.npz").predict_proba(data)
    for model, options in (
        (auto, {"groups": "customer_id"}),
        (auto, {"groups": [f"c{number}" for number in groups]}),
        (lw.load_recipe("auto", {"splitter": {"use": "grouped", "column": "customer_id"}}), {}),
    ):
        assert np.array_equal(model.fit(data, **options).predict_proba(data), expected)
    assert not np.allclose(auto.fit(data).predict_proba(data), expected, atol=0.05)
    assert np.array_equal(auto.fit(lw.load_data("c.csv")).predict_proba(data), expected)
    assert "one group" in refusal(auto.fit, data, groups=[1] * 120)
    assert "120 rows" in refusal(auto.fit, data, groups=[1, 2])


@pytest.mark.parametrize("splitter", ["shuffled", "stratified"])
def test_any_splitter_keeps_the_datas_groups_whole(splitter):
    X, Y, groups = customers(0, 30, 4)
    result = lw.evaluate("br", (X, Y), groups=groups, folds=3, splitter=splitter)
    assert sum(len(set(groups[task.test])) for task in fold_tasks(result.recipe, result.data, 0)) == 30


def replied(count=120, seed=0):
    """Random tags, and each text again in another form."""
    texts, tags = random_texts(count, seed), tags_of(np.random.default_rng(seed).random((count, 4)) < 0.4)
    forms = ["RE: {}", "Fwd: {} Sent from my phone", "{} (ticket {n})", "{}"]
    again = [forms[n % 4].format(text.upper() if n % 3 else text, n=1000 + n) for n, text in enumerate(texts)]
    return pd.DataFrame({"text": texts + again, "tags": tags * 2})


@pytest.mark.parametrize(
    "footer", ["", " This message is confidential, and if you got it by mistake then please delete it."]
)
def test_near_copies_are_found_and_a_shared_footer_makes_none(footer):
    frame = replied()
    assert lw.load_data(frame.assign(text=frame.text + footer)).near_copies.tolist() == [*range(120)] * 2
    assert lw.load_data(frame[:120].assign(text=frame.text + footer)).near_copies is None


def test_near_copies_do_not_flatter_fit_or_recipe(cli):
    replied().to_csv("r.csv", index=False)
    assert "cannot learn" in cli("fit", "auto", "--data", "r.csv", "--out", "m.npz").out
    assert estimated_auc(lw.load_model("m.npz")) < 0.6
    words = "recipe", "br", "--data", "r.csv", "--folds", "2", "--metrics", "micro_auc"
    result = json.loads(cli(*words, "--json").out)
    assert (
        result["metrics"]["micro_auc"]["mean"]
        > 0.75
        > 0.6
        > result["without_near_copies"]["metrics"]["micro_auc"]
    )
    assert "without near-copies" in cli(*words).out
    assert "no near-copy" in lw.compare({"recipes": ["br"], "data": ["r.csv"], "folds": 2}, "out").text


@pytest.mark.parametrize(("role", "distinct"), [("text", 10), ("text", 50), ("category", 12)])
def test_a_table_whose_few_distinct_rows_truly_repeat_loses_nothing(role, distinct):
    rng = np.random.default_rng(0)
    values, Y, rows = (
        np.array(random_texts(distinct)),
        rng.random((distinct, 4)) < 0.4,
        rng.integers(distinct, size=300),
    )
    data = lw.load_data(pd.DataFrame({"what": values[rows], "tags": tags_of(Y[rows])}), roles={"what": role})
    model = lw.load_recipe("auto").fit(data)
    assert model.score(data) == 1
    assert ("A few texts" in " ".join(lw.evaluate("br", data, folds=5).remarks)) == (role == "text")
    assert lw.explain(model)["estimate"]["micro_f1"]["value"] > 0.95


def test_a_trial_gives_the_same_in_any_order_of_asking():
    X, Y = generated(60)
    forest = lw.load_recipe({"method": "forest"}).recipe.method
    first, second = (Trial(replace(forest, trees=5), Samples(X), labels_of(Y), 0) for _ in range(2))
    predictor, scores = first.predictor(), first.held_out_scores(3)
    assert np.array_equal(scores, second.held_out_scores(3))
    assert np.array_equal(predictor.score(X), second.predictor().score(X))
    assert first.predictor() is predictor


def test_threads_and_quotes_are_near_copies_but_an_authors_texts_are_not():
    subjects, bodies, tags = random_texts(60, 1, 3), random_texts(120, 2, 20), ["a", "b"] * 60
    authors = [name for name in random_texts(40, 3, 2) for _ in range(3)]
    quotes = [f"{new} > {old}" for new, old in zip(random_texts(60, 4, 40), bodies)]
    for columns, expected in (
        (
            {"subject": subjects + [f"RE: {subject}" for subject in subjects], "body": bodies},
            [*range(60)] * 2,
        ),
        ({"body": bodies[:60] + quotes}, [*range(60)] * 2),
        ({"body": bodies[:60] * 2}, [*range(60)] * 2),
        ({"author": authors, "body": bodies}, None),
    ):
        found = lw.load_data(
            pd.DataFrame(columns | {"tags": tags}), roles=dict.fromkeys(columns, "text")
        ).near_copies
        assert (found if found is None else found.tolist()) == expected


def test_a_split_that_divides_groups_is_refused_or_noted():
    X, Y, groups = customers(0, 30, 4)
    folds_file = str(write("folds", "0\n" * 60 + "1\n" * 60))
    assert "divide a group" in refusal(lw.evaluate, "br", (X, Y), groups=groups, folds_file=folds_file)
    frame = pd.DataFrame(X).add_prefix("x").assign(customer_id=groups, tags=tags_of(Y))
    assert (
        "new groups"
        in lw.evaluate("br", lw.load_data(frame[:60], test=frame[60:], groups="customer_id")).remarks[0]
    )


def test_threads_fit_at_the_same_time():
    meeting, logistic = threading.Barrier(2, timeout=20), lw.load_recipe("pcc").recipe.method

    class Waits(Method):
        def fit_method(self, train, labels, rng):
            meeting.wait()
            return logistic.fit_method(train, labels, rng)

    X, Y = generated(60)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: lw.Classifier(Waits()).fit(X, Y).predict(X), range(2))
    assert np.array_equal(first, second)
