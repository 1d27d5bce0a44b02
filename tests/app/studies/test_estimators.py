"""Python estimators in a study: their scores, their caveats, and when their results are reused."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from helpers import environment, generated
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from study_helpers import SMALL, places_that_say, results, saved

import labelweave as lw
from labelweave.core import Orderer
from labelweave.plugins.learners.scikit_learn import seeded_copy, unsaturated

pytestmark = pytest.mark.usefixtures("no_plots")
BOTH = {"metrics": ["ranking_loss", "micro_f1"], "folds": 2}


def study_of(*estimators, **keys):
    entries = [{"estimator": estimator, "name": name} for name, estimator in zip("EFG", estimators)]
    return SMALL | {"recipes": entries, "folds": 2, "metrics": ["ranking_loss"]} | keys


def inner_margins(fitted, X):
    return np.column_stack([inner.decision_function(X) for inner in fitted.estimators_])


@pytest.mark.parametrize(
    ("estimator", "scores_of"),
    [
        (MultiOutputClassifier(RidgeClassifier()), inner_margins),
        (
            make_pipeline(StandardScaler(), MultiOutputClassifier(LinearSVC(random_state=0))),
            lambda fitted, X: inner_margins(fitted[1], fitted[0].transform(X)),
        ),
        (
            GridSearchCV(MultiOutputClassifier(RidgeClassifier()), {"estimator__alpha": [1, 9]}, cv=2),
            lambda fitted, X: inner_margins(fitted.best_estimator_, X),
        ),
        (Ridge(), Ridge.predict),
    ],
)
def test_scores_come_from_within_an_estimator_that_hides_them(estimator, scores_of):
    X, Y = saved(rows=60)
    comparison = lw.compare(study_of(estimator), "out")
    found = comparison.predictions("E", "d")
    test = found.folds == 0
    fitted = clone(estimator).fit(X[~test], Y[~test])
    assert np.array_equal(rankdata(found.scores[test]), rankdata(scores_of(fitted, X[test])))
    assert np.array_equal(found.predicted[test], fitted.predict(X[test]) > 0.5)
    assert "no scores" not in comparison.text


def test_an_estimator_with_no_scores_is_named_under_each_table_that_ranks():
    saved(rows=40)
    study = study_of(MultiOutputClassifier(VotingClassifier([("a", RidgeClassifier())])), Ridge(), **BOTH)
    lw.compare(study, "out")
    again = lw.compare(study, "out")
    expected = {"findings", "1-ranking-loss", "1-mean-ranks", "1-tests-on-d"}
    assert (again.computed, places_that_say(again, "On d, E gave only decisions")) == (0, expected)


def test_unknown_cells_taken_as_negatives_are_named_at_their_level():
    saved(rows=40)
    study = study_of(KNeighborsClassifier(), grid={"hidden_cells": [0, 0.5]}, **BOTH)
    comparison = lw.compare(study | {"recipes": [*study["recipes"], "br"]}, "out")
    expected = {"findings", "1-ranking-loss", "1-micro-f1", "1-mean-ranks", "1-tests-on-d"}
    assert places_that_say(comparison, "learnt them as negatives") == expected
    assert "At hidden_cells=0.5: On d, E could not" in comparison.text
    assert "At hidden_cells=0: On d" not in comparison.text


def test_saturated_probabilities_keep_their_order():
    X, Y = generated(80, 6, 4)
    X = np.tile(X, 25)
    bayes = OneVsRestClassifier(GaussianNB())
    theirs = clone(bayes).fit(X[:50], Y[:50]).predict_proba(X[50:])
    assert len(np.unique(theirs[theirs < 1e-15])) > 5
    for method in (
        {"use": "scikit_learn", "estimator": bayes},
        {"use": "binary_relevance", "learner": {"use": "scikit_learn", "estimator": GaussianNB()}},
    ):
        ours = lw.Classifier(method=method, preprocess=[]).fit(X[:50], Y[:50]).predict_proba(X[50:])
        assert np.array_equal(rankdata(ours), rankdata(theirs))


@given(st.lists(st.integers(0, 320), max_size=9), st.lists(st.integers(0, 99), max_size=9))
def test_unsaturated_is_strictly_increasing_and_leaves_the_middle(powers, steps):
    chances = np.unique([0, 0.6, 1, *(10.0**-p for p in powers), *(1 - step * 2.0**-53 for step in steps)])
    moved = unsaturated(chances)
    assert ((np.diff(moved) > 0).all(), moved[0] > 1e-15, moved[-1] < 1 - 1e-15) == (True, True, True)
    assert (0.6 in moved, abs(moved - chances).max() < 1e-9) == (True, True)


def test_a_copy_is_seeded_and_forgets_an_earlier_fit():
    X, Y = generated(30)
    copy = seeded_copy(SGDClassifier(warm_start=True).fit(X, Y[:, 0]), np.random.default_rng(0))
    assert (hasattr(copy, "coef_"), copy.random_state is None) == (False, False)


def test_a_learner_of_ones_own_needs_no_scikit_learn():
    script = """
import sys; sys.modules["sklearn"] = None
import numpy as np, labelweave as lw
class First:
    def fit(self, X, y): pass
    def decision_function(self, X): return X[:, 0] - 0.5
recipe = lw.load_recipe("br", {"learner": {"use": "scikit_learn", "estimator": First()}})
assert (recipe.fit(np.eye(2)[[0, 1] * 5], np.eye(2)[[0, 1] * 5]).predict(np.eye(2))[:, 0] == [1, 0]).all()
"""
    assert subprocess.run([sys.executable, "-c", script], env=environment()).returncode == 0


KEPT = {"columns": 6}


def cut(X):
    return X[:, : KEPT["columns"]]


class Cutter(FunctionTransformer):
    def transform(self, X):
        return cut(X)


@pytest.mark.parametrize("step", [FunctionTransformer(cut), FunctionTransformer(partial(cut)), Cutter()])
@pytest.mark.parametrize("as_learner", [False, True])
def test_code_that_may_read_a_global_is_never_reused(step, as_learner, monkeypatch):
    saved(rows=40)
    estimator = make_pipeline(step, KNeighborsClassifier())
    learner = {"recipe": "br", "set": {"learner": {"use": "scikit_learn", "estimator": estimator}}}
    study = study_of(estimator) | ({"recipes": [learner]} if as_learner else {})
    lw.compare(study, "out")
    before = results().value.tolist()
    monkeypatch.setitem(KEPT, "columns", 1)
    assert (lw.compare(study, "out").reused, results().value.tolist() == before) == (0, False)


def test_estimators_with_equal_parameters_and_other_closures_or_state_are_told_apart():
    X, _ = saved(rows=40)

    def keeping(columns):
        class Closed(FunctionTransformer):
            def transform(self, X):
                return X[:, :columns]

        return Closed()

    frozen = [FrozenEstimator(StandardScaler().fit(rows)) for rows in (X, X * 10.0 ** np.arange(6))]
    for steps, reused in ([keeping(1), keeping(6)], 0), (frozen, 4):
        study = study_of(*(make_pipeline(step, KNeighborsClassifier()) for step in steps))
        assert lw.compare(study, "out").computed == 4
        first, second = results().value.to_numpy().reshape(2, -1).tolist()
        assert (first != second, lw.compare(study, "out").reused) == (True, reused)


def test_scikit_learns_own_objects_are_reused_also_after_the_caller_fits_them():
    X, Y = saved(rows=40)
    estimator = make_pipeline(FunctionTransformer(np.tanh), OneVsRestClassifier(LogisticRegression()))
    lw.compare(study_of(estimator), "out")
    assert lw.compare(study_of(estimator.fit(X, Y)), "out").computed == 0


def test_a_part_defined_in_a_function_is_never_reused(fresh_registry):
    class Local(Orderer):
        def order(self, labels, rng):
            return np.arange(labels.count)

    saved(rows=40)
    lw.register("orderer", "local", Local)
    study = study_of(recipes=[{"recipe": "cc", "set": {"orderer": "local"}}])
    assert [lw.compare(study, "out").computed for _ in range(2)] == [2, 2]
