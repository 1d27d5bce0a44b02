import warnings

import numpy as np
import pytest
from helpers import generated, refusal, with_gaps, write
from sklearn.metrics import f1_score

import labelweave as lw
from labelweave.core.pipeline import folds

X, Y = generated(150)


def test_cross_validation_matches_a_loop():
    result = lw.evaluate("br", (X, Y), folds=3, metrics=["micro_f1"])
    values, predicted = [], np.empty_like(Y)
    for test in np.array_split(np.random.default_rng(0).permutation(150), 3):
        predicted[test] = (
            lw.load_recipe("br").fit(np.delete(X, test, 0), np.delete(Y, test, 0)).predict(X[test])
        )
        values.append(f1_score(Y[test], predicted[test], average="micro"))
    assert result.metrics["micro_f1"] == pytest.approx(
        {"mean": np.mean(values), "std": np.std(values, ddof=1), "greater_is_better": True}
    )
    assert [label["f1"] for label in result.per_label.values()] == pytest.approx(
        f1_score(Y, predicted, average=None)
    )


def test_test_rows_in_the_graph_bring_no_labels_and_no_scaling(monkeypatch):
    seen, fit_model = [], folds.fit_model
    monkeypatch.setattr(folds, "fit_model", lambda *arguments: seen.append(fit_model(*arguments)) or seen[-1])
    lw.evaluate("mlgc", (X, Y), folds_file=str(write("folds", "0\n" * 50 + "1\n" * 100)))
    assert (seen[0].rows, seen[0].labelled_rows) == (150, 100)
    assert np.array_equal(seen[0].encoding.scalings[0].shift, X[50:].min(axis=0))
    seen.clear()
    lw.evaluate("mlgc", (X, Y), folds=3, labelled=0.2, transductive=False)
    assert (seen[0].rows, seen[0].labelled_rows) == (100, 20)


def test_unknown_cells_are_counted_and_not_scored():
    gaps = with_gaps(Y)
    gaps[:30] = np.nan
    result = lw.evaluate("socc", (X, gaps), folds=3)
    assert result.to_dict()["data"]["unknown_cells"] == np.isnan(gaps).sum()
    assert np.sum([fold.confusion for fold in result.folds]) == (~np.isnan(gaps)).sum()
    assert sum(result.to_dict()["skipped"].values()) > 0


def test_a_label_missing_from_training_folds_warns_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lw.evaluate("br", (X, np.column_stack([Y, np.arange(150) == 0])), folds=3, repeats=2)
    assert ["'label_4'" in str(warning.message) for warning in caught] == [True]


def test_seeds_repeats_and_noise_change_the_folds():
    def values(**options):
        return [
            fold.metrics["ranking_loss"] for fold in lw.evaluate("lift", (X, Y), folds=2, **options).folds
        ]

    assert values() == values(repeats=2)[:2] != values(repeats=2)[2:]
    assert values(seed=1) != values() != values(noise=1.0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 200}, "200 folds"),
        ({"split": "given"}, "no test rows"),
        ({"fold": 2}, "'folds'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_protocols(options, words):
    assert words in refusal(lw.evaluate, "br", (X, Y), **options)


@pytest.mark.parametrize(
    ("text", "words"),
    [("0\n1\n", "2 rows, but the data has 150"), ("0\nx\n", "line 2"), ("3\n" * 150, "one fold")],
)
def test_bad_folds_files(text, words):
    assert words in refusal(lw.evaluate, "br", (X, Y), folds_file=str(write("folds", text)))
