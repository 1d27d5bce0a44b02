import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import TICKETS, generated, refusal, with_gaps
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import labelweave as lw

X, Y = generated(120)


def scores(rows=X, labels=Y, recipe="socc"):
    return lw.load_recipe(recipe).fit(rows, labels).predict_proba(rows)


@pytest.mark.filterwarnings("ignore:Estimator Classifier does not inherit", "ignore:Skipping check")
@pytest.mark.parametrize(
    ("recipe", "failures"),
    [("socc", {}), ("mlgc", {"check_classifiers_train": "its threshold is not 0.5"})],
)
def test_scikit_learns_checks(recipe, failures):
    results = check_estimator(lw.load_recipe(recipe), expected_failed_checks=failures)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_pipeline_grid_search_and_cross_val_predict():
    pipeline = make_pipeline(StandardScaler(), lw.load_recipe("br"))
    search = GridSearchCV(
        pipeline, {"classifier__method__learner__c": [1e-9, 1.0]}, scoring="f1_micro", cv=3
    ).fit(X, Y)
    assert search.best_params_ == {"classifier__method__learner__c": 1.0}
    for method in "predict", "predict_proba", "decision_function":
        assert cross_val_predict(lw.load_recipe("mlgc"), X, Y, cv=3, method=method).shape == Y.shape
    assert clone(lw.load_recipe("socc")).get_params()["method__min_cosine"] == 0.3


@pytest.mark.parametrize("learner", [ExtraTreesClassifier(10), LinearSVC()])
def test_a_scikit_learn_classifier_as_the_learner(learner):
    model = lw.load_recipe("cc").set_params(method__learner=learner)
    assert np.array_equal(clone(model).fit(X, Y).predict_proba(X), model.fit(X, Y).predict_proba(X))
    assert (model.predict(X) == Y).mean() > 0.8
    assert "cannot be saved" in refusal(model.save, "model.npz")
    assert (
        model.set_params(method__learner__estimator__random_state=5).method.learner.estimator.random_state
        == 5
    )
    assert learner.random_state is None


@pytest.mark.parametrize(
    "coded", [Y > 0, 2 * Y - 1, Y.astype(np.uint8), Y.tolist(), sparse.csr_matrix(Y), pd.DataFrame(Y > 0)]
)
def test_every_coding_of_y_gives_one_model(coded):
    assert np.array_equal(scores(labels=coded), scores())


@pytest.mark.parametrize(
    "form", [np.uint8, np.float32, sparse.csc_matrix, sparse.coo_array, pd.DataFrame, np.asfortranarray]
)
def test_every_form_of_x_gives_one_model(form):
    whole = np.round(X * 25 + 128).clip(0, 255)
    np.testing.assert_allclose(scores(form(whole)), scores(whole), atol=1e-9)


def test_tag_lists_series_and_plain_texts():
    frame = pd.read_csv(TICKETS, dtype={"id": str})
    expected = lw.load_recipe("br").fit(lw.load_data(TICKETS))
    lists = [tags.split(";") if isinstance(tags, str) else None for tags in frame.tags]
    for tags in frame.tags, lists:
        model = lw.load_recipe("br").fit(frame.drop(columns="tags"), tags)
        assert model.label_names_ == expected.label_names_
        np.testing.assert_allclose(
            model.predict_proba(frame[frame.columns[::-1]]), expected.predict_proba(frame)
        )
    assert lw.load_recipe("br").fit(frame.text.tolist(), lists).predict_tags(["I would like a refund"]) == [
        ["refund"]
    ]


@pytest.mark.parametrize(
    ("rows", "labels", "words"),
    [
        (X, Y[:50], ["120", "50"]),
        (X, np.where(Y == 0, np.arange(4) % 2 - 1, 1), ["-1 and 0", "ambiguous"]),
        (X, Y * 2, ["'label_", "is 2"]),
        (X, np.arange(120) % 3, ["3 values"]),
        (X, pd.DataFrame({"ok": Y[:, 0], "stars": np.arange(120) % 5}), ["'stars'", "two values"]),
        (X, np.full(Y.shape, np.nan), ["known label"]),
        (np.where(np.arange(X.size).reshape(X.shape) == 19, np.inf, X), Y, ["row 3", "column 4", "infinity"]),
        (X[:, 0], Y, ["Reshape"]),
    ],
)
def test_bad_input_is_named(rows, labels, words):
    message = refusal(scores, rows, labels)
    assert all(word in message for word in words), message


def test_prediction_checks_the_width_and_the_fit():
    with pytest.raises(NotFittedError):
        lw.load_recipe("br").predict(X)
    model = lw.load_recipe("br").fit(X, Y)
    assert "has 5 features, but Classifier is expecting 8" in refusal(model.predict, X[:, :5])
    assert "has 16 features" in refusal(model.predict, np.hstack([X, X]))


@pytest.mark.parametrize("recipe", ["socc", "mlgc", "auto", "ml-knn", "lp", "oocc", "mlfe"])
def test_no_rows_give_no_predictions(recipe):
    assert lw.load_recipe(recipe).fit(X, Y).predict(X[:0]).shape == (0, 4)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_a_missing_feature_gets_the_training_mean(storage):
    holed, filled = X.copy(), X.copy()
    holed[3, 2], filled[3, 2] = np.nan, np.delete(X[:, 2], 3).mean()
    np.testing.assert_allclose(scores(storage(holed)), scores(filled), atol=1e-6)
    assert np.isnan(holed[3, 2])


def test_constant_labels_get_constant_scores_and_one_warning():
    padded = np.column_stack([np.zeros(120), Y, np.ones(120)])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = lw.load_recipe("mlgc").fit(X, padded, label_names=["never", *"abcd", "always"])
    assert ["'never', 'always'" in str(warning.message) for warning in caught] == [True]
    assert np.array_equal(model.predict(X)[:, [0, -1]], padded[:, [0, -1]])


@pytest.mark.parametrize("recipe", ["socc", "mlgc", "auto", "ml-knn"])
def test_an_absurdly_large_new_value_still_gets_a_score(recipe):
    assert np.isfinite(lw.load_recipe(recipe).fit(X, Y).predict_proba(X[:2] * 1e90)).all()
    assert "need scaling" in refusal(lw.load_recipe(recipe, {"preprocess": None}).fit, X * 1e30, Y)


def test_a_fitted_model_pickles():
    model = lw.load_recipe("auto").fit(X, with_gaps(Y))
    assert np.array_equal(model.predict_proba(X), pickle.loads(pickle.dumps(model)).predict_proba(X))
