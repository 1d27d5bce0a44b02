import numpy as np
import pandas as pd
import pytest
from helpers import RECIPES, generated, refusal, tags_of, write
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import labelweave as lw

X, Y = generated(120)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))
REFUSING = {"oocc", "lf-lplc", "mlfe", "ml-knn", "imlla", "cml-knn", "llsf", "lsf-ci", "rank-lsvm"}


@pytest.mark.parametrize(
    ("learner", "theirs"),
    [
        ({"use": "logistic", "tolerance": 1e-8}, LogisticRegression(tol=1e-10)),
        ({"use": "linear_svm", "calibrate": False, "tolerance": 1e-6}, SVC(kernel="linear", tol=1e-6)),
    ],
)
def test_weighted_learners_match_scikit_learn(learner, theirs):
    scores = (
        lw.load_recipe("br", {"learner": learner, "preprocess": None})
        .fit(X, Y, sample_weight=WEIGHTS)
        .predict_proba(X)
    )
    expected = theirs.fit(X, Y[:, 0], sample_weight=WEIGHTS).decision_function(X)
    np.testing.assert_allclose(np.log(scores / (1 - scores))[:, 0], expected, atol=1e-3)


@pytest.mark.parametrize("learner", ["linear_svm", "logistic", "ridge"])
def test_whole_weights_are_repeated_rows(learner):
    model = lw.load_recipe("br", {"learner": learner})
    repeated = model.fit(X.repeat(WEIGHTS, axis=0), Y.repeat(WEIGHTS, axis=0)).predict_proba(X)
    np.testing.assert_allclose(model.fit(X, Y, sample_weight=WEIGHTS).predict_proba(X), repeated, atol=5e-3)


@pytest.mark.parametrize(
    "recipe", [*RECIPES, *({"method": name} for name in ("forest", "boosting", "kernel_views"))], ids=str
)
def test_a_recipe_follows_the_heavier_rows_or_says_that_it_cannot(recipe):
    """Two people tagged similar rows in opposite ways."""
    rows, model = (
        np.vstack([X, X + 0.05 * np.random.default_rng(0).standard_normal(X.shape)]),
        lw.load_recipe(recipe),
    )
    weights, labels = np.repeat([2.0, 0.05], len(X)), np.vstack([Y, 1 - Y])
    if str(recipe) in REFUSING:
        assert "cannot honour" in refusal(model.fit, rows, labels, sample_weight=weights)
        return
    for own, truth in (weights, Y), (weights[::-1], 1 - Y):
        scores = model.fit(rows, labels, sample_weight=own).predict_proba(X)
        assert lw.measure(truth, scores, metrics=["macro_auc"])["macro_auc"] > 0.55


def test_a_threshold_follows_the_weights():
    model = lw.load_recipe("br", {"learner": "logistic", "thresholder": "label_count"})
    weights = np.where(Y[:, 0], 4.0, 1.0)
    found = model.fit(X, Y[:, :1], sample_weight=weights).predict(X)[:, 0]
    assert np.average(found, weights=weights) == pytest.approx(np.average(Y[:, 0], weights=weights), abs=0.05)


def test_weights_from_a_role_and_from_arff(cli):
    expected = lw.load_recipe("br").fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(w=WEIGHTS, tags=tags_of(Y)).to_csv("w.csv", index=False)
    assert "weights" in cli("fit", "br", "--data", "w.csv", "--role", "w=weight", "--out", "m.npz").out
    np.testing.assert_allclose(lw.load_model("m.npz").predict_proba(frame), expected, atol=1e-6)
    assert (
        "neighbour_counts" in cli("recipe", "ml-knn", "--data", "w.csv", "--role", "w=weight", status=2).err
    )

    header = "@relation 'r: -C -4'\n" + "".join(f"@attribute c{j} real\n" for j in range(12)) + "@data\n"
    cells = np.hstack([X, Y]).tolist()
    dense = [",".join(map(str, row)) for row in cells]
    sparse = ["{" + ",".join(f"{j} {value}" for j, value in enumerate(row)) + "}" for row in cells]
    for lines in dense, sparse:
        text = "".join(
            f"{line}, {{{w}}} % note\n" if w != 1 else f"{line}\n" for line, w in zip(lines, WEIGHTS)
        )
        data = lw.load_data(write("w.arff", header + text))
        np.testing.assert_allclose(lw.load_recipe("br").fit(data).predict_proba(data), expected, atol=1e-6)


def test_braces_in_an_arff_text_are_no_weight():
    data = lw.load_data(
        write(
            "t.arff",
            "@relation 'r: -C 1'\n@attribute y {0,1}\n@attribute t string\n@data\n1,'a, {2}'\n0,b % {3}\n",
        )
    )
    assert (data.table.weights, data.table.cells["t"].tolist()) == (None, ["a, {2}", "b"])


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (-WEIGHTS - 1, "row 1"),
        (0 * WEIGHTS, "zero"),
        (WEIGHTS[:5], "120 rows"),
        (["a"] * 120, "numbers"),
        (WEIGHTS * np.nan, "missing"),
    ],
)
def test_bad_weights_are_named(weights, words):
    assert words in refusal(lw.load_recipe("br").fit, X, Y, sample_weight=weights)
