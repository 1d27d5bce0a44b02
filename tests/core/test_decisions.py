"""Decisions, margins and scores mean what callers take them to mean."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from helpers import TICKETS, generated, refusal, tags_of
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import labelweave as lw
from labelweave.core.numerics import linear_models
from labelweave.core.numerics.conjugate import conjugate_gradients
from labelweave.core.numerics.descent import lbfgs
from labelweave.core.numerics.stopping import solver_stops

X, Y = generated(400)
NAMES = ["billing", "login", "refund", "shipping"]


def test_labels_are_matched_by_name():
    frame = pd.DataFrame(Y, columns=NAMES)
    model = lw.load_recipe("br").fit(X, frame)
    right = (model.predict(X) == Y).all(axis=1)
    assert model.score(X, frame[NAMES[::-1]].rename(columns=str.upper)) == model.score(X, Y) == right.mean()
    assert model.score(X, frame[["refund"]]) == (model.predict(X) == Y)[:, 2].mean()
    without_billing, tags = Y[:, 0] == 0, np.array(tags_of(Y), object)
    assert model.score(X[without_billing], tags[without_billing]) == right[without_billing].mean()
    tags[:100] = "aardvark"
    assert model.score(X, tags) == right[100:].sum() / 400
    assert "share no name" in refusal(model.score, X, frame.add_prefix("other "))
    scores = pd.DataFrame(model.predict_proba(X), columns=NAMES)
    assert lw.measure(frame[NAMES[::-1]], scores) == lw.measure(Y, scores.to_numpy())


@pytest.mark.parametrize(("recipe", "settings"), [("lp", {}), ("pcc", {"decode": "mode"})])
def test_margins_keep_the_ranking(recipe, settings):
    model = lw.load_recipe(recipe, settings).fit(X, Y)
    margins, scores = model.decision_function(X), model.predict_proba(X)
    assert roc_auc_score(Y, margins) == pytest.approx(roc_auc_score(Y, scores), abs=0.01)
    assert len(np.unique(margins)) > 1000


@pytest.mark.parametrize("scorer", ["roc_auc", "average_precision", "f1"])
def test_one_column_of_y_scores_as_a_flat_y(scorer):
    found = [get_scorer(scorer)(lw.load_recipe("br").fit(X, y), X, y) for y in (Y[:, 0], Y[:, :1])]
    assert found[0] == found[1] > 0.6


@pytest.mark.parametrize("graph", ["gaussian", "nearest_neighbours"])
def test_distant_rows_take_their_nearest_rows_labels(graph):
    line = np.linspace(-1, 1, 60)[:, None]
    model = lw.load_recipe("mlgc", {"sample_graph": graph, "alpha": 0.5}).fit(
        line, np.hstack([line < 0, line > 0])
    )
    assert model.predict([[-500.0], [500.0]]).tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "learner",
    [
        TunedThresholdClassifierCV(LogisticRegression(), scoring="f1"),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.1),
    ],
)
def test_a_learners_own_threshold_is_kept(learner):
    theirs = clone(learner).fit(X, Y[:, 0])
    assert (theirs.predict(X) != (theirs.predict_proba(X)[:, 1] > 0.5)).any()
    for method in "binary_relevance", "chain":
        model = lw.load_recipe({"preprocess": None, "method": {"use": method, "learner": learner}}).fit(X, Y)
        assert np.array_equal(model.predict(X)[:, 0], theirs.predict(X))
        np.testing.assert_allclose(model.predict_proba(X)[:, 0], theirs.predict_proba(X)[:, 1])


def test_tuning_tells_thresholders_apart_under_a_metric_of_the_ranking():
    cuts = [{"use": "fixed", "cut": cut} for cut in (0.99, 0.4, 0.001)]
    model = lw.load_recipe({"method": {"use": "tuned", "thresholders": cuts}}).fit(X, Y)
    assert np.array_equal(model.predict(X), model.predict_proba(X) > 0.4)


@pytest.mark.parametrize(
    ("recipe", "settings", "solver"),
    [
        ("mlgc", {"propagator": {"use": "iteration", "max_rounds": 1}}, "iteration"),
        ("llsf", {"max_rounds": 2}, "descent"),
        ("br", {"fast_start": False, "max_steps": 1}, "SVM"),
        ("pcc", {}, "Logistic"),
    ],
)
def test_a_model_says_when_a_solver_fell_short(recipe, settings, solver, monkeypatch):
    monkeypatch.setattr(linear_models, "_MOST_ROUNDS", 1)
    with pytest.warns(lw.LabelweaveWarning, match=f"{solver}.* did not converge"):
        lw.load_recipe(recipe, settings).fit(X, Y).save("m.npz")
    assert any("did not converge" in remark for remark in lw.explain(lw.load_model("m.npz"))["remarks"])


@pytest.mark.parametrize("recipe", ["socc", "mlgc", "auto", "lift", "rank-lsvm", "mlfe", "imlla"])
def test_a_model_that_converged_says_nothing(recipe):
    assert lw.load_recipe(recipe).fit(X, Y).fitted.shortfalls == ()


@pytest.mark.parametrize("rounds", [2, 200])
def test_solvers_report_their_stopping_measure(rounds):
    A, b = np.diag(np.arange(1.0, 21)), np.ones((20, 1))
    with solver_stops() as stops:
        x = conjugate_gradients(A.__matmul__, b, 1e-6, rounds)
        lbfgs(lambda x: (float(np.sum(x * (A @ x / 2 - b))) + 9, A @ x - b), 0 * b, lambda g: g, 1e-9, rounds)
    assert stops[0].measure == pytest.approx(np.linalg.norm(A @ x - b) / np.linalg.norm(b), abs=1e-9)
    assert [stop.converged for stop in stops] == [rounds > 2] * 2


def test_polars_frames_and_series():
    theirs = pl.read_csv(TICKETS, try_parse_dates=True).with_columns(pl.col("channel").cast(pl.Categorical))
    expected = lw.load_recipe("br").fit(lw.load_data(TICKETS)).predict_proba(lw.load_data(TICKETS))
    for tags in theirs["tags"], theirs["tags"].str.split(";").alias("topics"):
        np.testing.assert_allclose(
            lw.load_recipe("br").fit(theirs.drop("tags"), tags).predict_proba(theirs), expected
        )
    np.testing.assert_allclose(lw.load_recipe("br").fit(lw.load_data(theirs)).predict_proba(theirs), expected)
    model = lw.load_recipe("br").fit(pl.DataFrame(X), pl.DataFrame(Y > 0))
    np.testing.assert_allclose(model.predict_proba(X), lw.load_recipe("br").fit(X, Y).predict_proba(X))


def test_metadata_routing():
    weights, groups = np.linspace(0.1, 3, 400), np.arange(400) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), lw.load_recipe("br"))
        right = (pipeline.fit(X, Y, sample_weight=weights).predict(X) == Y).all(axis=1)
        assert pipeline.score(X, Y) == right.mean()
        assert pipeline.score(X, Y, sample_weight=weights) == pytest.approx(
            np.average(right, weights=weights)
        )
        model = lw.load_recipe("ml-knn").set_fit_request(sample_weight=False)
        found = cross_validate(
            model, X, Y, cv=GroupKFold(2), params={"groups": groups, "sample_weight": weights}
        )
        assert min(found["test_score"]) > 0.2


def test_a_random_state_of_none_draws_a_seed_that_is_saved():
    model = lw.load_recipe("ecc").set_params(random_state=None)
    first = model.fit(X, Y).predict_proba(X)
    model.save("m.npz")
    assert not np.array_equal(model.fit(X, Y).predict_proba(X), first)
    assert np.array_equal(clone(lw.load_model("m.npz")).fit(X, Y).predict_proba(X), first)


def test_the_error_for_an_unfitted_model_pickles():
    with pytest.raises(NotFittedError) as caught:
        lw.load_recipe("br").predict(X)
    again = pickle.loads(pickle.dumps(caught.value))
    assert (isinstance(again, NotFittedError), isinstance(again, lw.LabelweaveError), str(again)) == (
        True,
        True,
        str(caught.value),
    )


def test_tag_strings_one_text_and_feature_names():
    frame = pd.read_csv(TICKETS).rename(columns={"text": "message", "tags": "topics"})
    model = lw.load_recipe("br").fit(frame[["message"]], frame.topics)
    assert model.predict_tags("I would like a refund") == [["refund"]]
    assert "load_data" in refusal(model.predict, str(TICKETS))
    assert model.fit(frame.iloc[:, 1:5], frame.topics).feature_names_in_.tolist() == [
        "opened",
        "message",
        "amount",
        "channel",
    ]
    assert not hasattr(model.fit(X, Y), "feature_names_in_")
    assert set(lw.__all__) <= set(dir(lw))


def test_blocks_carry_each_columns_kind():
    from labelweave.core.pipeline.encoding import fit_encoding

    recipe = lw.load_recipe("br", {"encode.text": ["tfidf", {"use": "tfidf", "pairs": False}]}).recipe
    _, matrix, blocks = fit_encoding(recipe, lw.load_data(TICKETS).table)
    assert [(block.name, block.kind) for block in blocks] == [
        ("numbers", "measurements"),
        ("opened", "measurements"),
        ("channel", "categories"),
        ("text", "words"),
        ("text", "words"),
    ]
    assert sum(block.width for block in blocks) == blocks[-1].stop == matrix.shape[1]


def test_slips_in_a_call_are_caught():
    frame = pd.DataFrame(Y, columns=NAMES)
    model = lw.load_recipe("br").fit(X, frame, label_names=NAMES[::-1])
    assert model.score(X, frame) == lw.load_recipe("br").fit(X, Y).score(X, Y)
    assert "look like scores" in refusal(lw.measure, Y, model.predict(X), model.predict_proba(X))
    assert "0 and 1" in refusal(lw.measure, Y, model.predict_proba(X), model.predict_tags(X))
