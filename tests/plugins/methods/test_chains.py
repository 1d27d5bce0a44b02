from itertools import product

import numpy as np
import pytest
from helpers import fit_method, generated, refusal, with_gaps
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain

import labelweave as lw
from labelweave.plugins.methods import label_models
from labelweave.plugins.methods.chains import chain

X, Y = generated(150, 5, 4)
LOGISTIC = {"use": "logistic", "tolerance": 1e-8}
ORDER = [2, 0, 3, 1]


def ours(Y=Y, **settings):
    return fit_method(
        {"use": "chain", "learner": LOGISTIC, "orderer": {"use": "given", "labels": ORDER}} | settings, X, Y
    )


def theirs():
    return ClassifierChain(LogisticRegression(tol=1e-10, max_iter=1000), order=ORDER).fit(X, Y)


def joint():
    """Every label set, and its probability for each row, by brute force."""
    sets, links = np.array(list(product([0, 1], repeat=4))), theirs().estimators_
    chances = np.ones((len(X), len(sets)))
    for s, values in enumerate(sets[:, ORDER]):
        for place, link in enumerate(links):
            chances[:, s] *= link.predict_proba(np.hstack([X, np.tile(values[:place], (len(X), 1))]))[
                :, values[place]
            ]
    return sets, chances


def test_greedy_decoding_matches_scikit_learns_chain():
    np.testing.assert_allclose(ours(decode="greedy").score(X), theirs().predict_proba(X), atol=1e-5)


def test_marginals_and_the_mode_match_enumeration():
    sets, chances = joint()
    scores, margins = ours(decode="mode").decide(X)
    np.testing.assert_allclose(scores, chances @ sets, atol=1e-5)
    assert np.array_equal(margins > 0, sets[chances.argmax(axis=1)])


def test_sampling_and_a_narrow_beam_come_close(monkeypatch):
    monkeypatch.setattr(chain, "EXACT_LABELS", 0)
    sets, chances = joint()
    scores, margins = ours(decode="mode", draws=2000, beam=4).decide(X)
    np.testing.assert_allclose(scores, chances @ sets, atol=0.02)
    assert ((margins > 0) == sets[chances.argmax(axis=1)]).all(axis=1).mean() > 0.97


def test_a_foreign_learner_decodes_the_same():
    np.testing.assert_allclose(
        ours(learner=LogisticRegression(tol=1e-10, max_iter=1000)).score(X), ours().score(X), atol=1e-5
    )


def test_an_unknown_parent_is_replaced_by_its_links_probability():
    gaps = with_gaps(Y)
    first, second = (np.flatnonzero(~np.isnan(gaps[:, j])) for j in ORDER[:2])
    parent = LogisticRegression(tol=1e-10).fit(X[first], gaps[first, 2]).predict_proba(X)[:, 1]
    parent[first] = gaps[first, 2]
    expected = LogisticRegression(tol=1e-10).fit(np.column_stack([X, parent])[second], gaps[second, 0])
    np.testing.assert_allclose(ours(gaps).batches[1].scorer.weights[:, 0], expected.coef_[0], atol=1e-4)


def test_column_j_is_label_j_when_learned_in_reverse():
    copies = (np.random.default_rng(0).random((90, 3)) < 0.5).astype(int)
    model = lw.load_recipe("cc", {"orderer": {"use": "given", "labels": [2, 1, 0]}}).fit(copies, copies)
    assert lw.explain(model)["order"] == ["label_2", "label_1", "label_0"]
    for output in (
        model.predict(copies),
        model.predict_proba(copies) > 0.5,
        model.decision_function(copies) > 0,
    ):
        assert np.array_equal(output, copies)


def test_a_given_order_survives_a_constant_label_and_refuses_a_wrong_name():
    padded = np.column_stack([np.zeros(len(Y)), Y])
    model = lw.load_recipe("cc", {"orderer": {"use": "given", "labels": [3, 0, "b"]}})
    assert lw.explain(model.fit(X, padded, label_names="abcde"))["order"] == ["d", "b", "c", "e"]
    assert "'b'" in refusal(model.fit, X, padded)


def test_socc_links_only_similar_labels_and_measures_distances_to_exemplars():
    model = lw.load_recipe("socc", {"preprocess": None, "min_cosine": 0.4}).fit(X, Y).fitted.predictor
    place, cosines = np.argsort(model.order), 1 - cdist(Y.T, Y.T, "cosine")
    assert np.array_equal(model.links, (cosines >= 0.4) & (place[:, None] < place))
    own = model.features.columns_of(1)
    rows = model.features.anchors()[own]
    assert set(Y[rows, 1]) == {0, 1}
    np.testing.assert_allclose(model.features.transform(X, own), cdist(X, X[rows]), atol=1e-7)


def test_unsettled_exemplars_are_recorded():
    assert "did not settle" in lw.explain(lw.load_recipe("socc", {"max_rounds": 2}).fit(X, Y))["remarks"][0]


def test_sampled_sides_are_recorded():
    big_X, big_Y = generated(6100, 4, 2)
    model = lw.load_recipe("socc", {"max_rows": 300}).fit(big_X, big_Y)
    assert "sample of at most 300" in lw.explain(model)["remarks"][0]
    assert (model.predict(big_X) == big_Y).mean() > 0.8


@pytest.mark.parametrize("recipe", ["socc", "lift", "pcc"])
def test_small_batches_change_nothing(recipe, monkeypatch):
    whole = lw.load_recipe(recipe).fit(X, Y).predict_proba(X)
    monkeypatch.setattr(label_models, "BLOCK_BYTES", 4000)
    model = lw.load_recipe(recipe).fit(X, Y)
    assert len(model.fitted.predictor.batches) == 4
    np.testing.assert_allclose(model.predict_proba(X), whole, atol=5e-3)


def test_ecc_averages_chains_of_different_orders():
    model = fit_method({"use": "ensemble", "size": 6}, X, Y)
    assert len({tuple(member.order) for member in model.members}) > 2
    np.testing.assert_allclose(model.score(X), np.mean([member.score(X) for member in model.members], axis=0))


def test_oocc_uses_the_chain_rated_best_nearby():
    model = fit_method({"use": "local_choice", "size": 4}, X[:120], Y[:120])
    best = model.ratings[cdist(X[120:], X[:120]).argsort()[:, :5]].sum(axis=1).argmax(axis=1)
    expected = [model.members[member].score(X[[120 + i]])[0] for i, member in enumerate(best)]
    np.testing.assert_allclose(model.score(X[120:]), expected)
    assert len(set(best)) > 1


def test_ooccs_rating_worked_by_hand():
    from helpers import labels_of

    from labelweave.plugins.methods.chains.local_choice import row_quality

    found = row_quality(
        labels_of([[1, 1, 0, 0], [0, 0, 0, np.nan]]), np.array([[1, 0, 1, 0], [0, 0, 0, 1]], bool)
    )
    np.testing.assert_allclose(found, [(1 / 2 + 1 / 3 + 0) / 3, 1])
