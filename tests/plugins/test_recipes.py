"""What every bundled part and recipe must do."""

import numpy as np
import pytest
from helpers import RECIPES, REGISTRY, SHARED, TICKETS, generated, needs_shared, python, with_gaps
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import labelweave as lw
from labelweave.core.contracts import check_part

SETTINGS = {
    ("learner", "scikit_learn"): {"estimator": LogisticRegression()},
    ("method", "scikit_learn"): {"estimator": OneVsRestClassifier(LogisticRegression())},
    ("encoder", "language_model"): {"views": ["mean", "matches", "peaks"]},
}
# The Dask executor's contract is checked beside its cluster.
PARTS = [(kind, name) for kind, names in REGISTRY.items() for name in names if name != "dask"]


@pytest.mark.parametrize(("kind", "name"), PARTS)
def test_contract(kind, name):
    check_part(kind, name, SETTINGS.get((kind, name)))


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_beats_label_frequencies(recipe):
    # At the papers' alpha, a small graph is smoothed almost flat.
    X, Y = generated(3000 if "lgc" in recipe else 600, 12, 6, seed=3)
    scores = lw.load_recipe(recipe).fit(X[:-200], with_gaps(Y[:-200], 0.05)).predict_proba(X[-200:])
    found, baseline = (
        lw.measure(Y[-200:], s)["ranking_loss"] for s in (scores, np.tile(Y.mean(axis=0), (200, 1)))
    )
    assert found < 0.8 * baseline


@pytest.mark.parametrize("recipe", ["socc", "mlgc", "lift", "ml-knn", "llsf", "mlfe", "auto"])
@pytest.mark.parametrize(("size", "offset"), [(1e6, 0), (1e-6, 0), (1, 1e6)])
def test_the_size_of_features_does_not_matter(recipe, size, offset):
    X, Y = generated(120)
    expected = lw.load_recipe(recipe).fit(X[:90], Y[:90]).predict_proba(X[90:])
    moved = X * size + offset
    np.testing.assert_allclose(
        lw.load_recipe(recipe).fit(moved[:90], Y[:90]).predict_proba(moved[90:]), expected, atol=2e-3
    )


def test_every_recipe_scores_the_same_in_a_new_process():
    data = lw.load_data(TICKETS)
    expected = {}
    for recipe in RECIPES:
        model = lw.load_recipe(recipe).fit(data)
        model.save(f"{recipe}.npz")
        expected[recipe] = model.decision_function(data), model.predict_proba(data)
    python(
        f"import labelweave as lw, numpy as np\ndata = lw.load_data({str(TICKETS)!r})\nfor name in {RECIPES}:\n"
        "    model = lw.load_model(name + '.npz'); np.save(name, [model.decision_function(data), model.predict_proba(data)])"
    )
    for recipe in RECIPES:
        rounding = 1e-4 if recipe == "auto-text" else 0  # The language model works in float32.
        np.testing.assert_allclose(
            np.load(f"{recipe}.npy"), expected[recipe], rtol=0, atol=rounding, err_msg=recipe
        )


@pytest.mark.parametrize("recipe", [name for name in RECIPES if "lgc" not in name and "auto" not in name])
def test_supervised_recipes_skip_unlabelled_rows(recipe):
    X, Y = generated(90)
    padded = np.vstack([Y[:60], np.full((30, 4), np.nan)])
    alone, beside = (
        lw.load_recipe(recipe, {"preprocess": None}).fit(*rows) for rows in ((X[:60], Y[:60]), (X, padded))
    )
    assert np.array_equal(alone.predict_proba(X), beside.predict_proba(X))


@needs_shared
@pytest.mark.parametrize(
    ("recipe", "data", "least", "most"),
    [
        ("socc", "emotions", {"average_precision": 0.810}, {"hamming_loss": 0.190}),
        ("socc", "image", {"average_precision": 0.817}, {"hamming_loss": 0.161}),
        ("lift", "emotions", {"average_precision": 0.803}, {}),
        ("mlgc", "emotions", {"micro_f1": 0.635, "macro_f1": 0.622}, {}),
        ("mlgc", "yeast", {"micro_f1": 0.505, "macro_f1": 0.446}, {}),
        ("lgc", "emotions", {"micro_f1": 0.630, "macro_f1": 0.607}, {}),
        ("auto", "emotions", {"average_precision": 0.825}, {"hamming_loss": 0.18}),
    ],
)
def test_accuracy_on_public_data(recipe, data, least, most):
    recipe = lw.load_recipe(recipe, {"goal": "hamming_loss"} if recipe == "auto" else {})
    found = lw.evaluate(recipe, data, folds_file=str(SHARED / "datasets" / data / f"{data}.folds")).metrics
    assert all(found[name]["mean"] >= bound for name, bound in least.items()), found
    assert all(found[name]["mean"] <= bound for name, bound in most.items()), found
