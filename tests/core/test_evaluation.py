import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import generated, refusal, tags_of, with_gaps, write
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


def tasks_with(**protocol):
    data = lw.load_data("generated")
    return folds.fold_tasks(lw.load_recipe("br", {"folds": 3, **protocol}).recipe, data, 0)


def test_missing_and_noisy_labels_touch_that_share_of_the_training_cells():
    clean = tasks_with()[0].training_labels
    hidden, fewer, flipped = (
        tasks_with(**{key: 0.25})[0].training_labels
        for key in ("hidden_cells", "hidden_positives", "label_noise")
    )
    assert (~hidden.known).sum() == (flipped.positive != clean.positive).sum() == 400 * 6 / 4
    assert np.array_equal(hidden.positive, clean.positive & hidden.known)
    assert (clean.positive & fewer.negative).sum() == round(clean.positive.sum() / 4)
    assert not (fewer.positive & clean.negative).any()
    assert not (tasks_with(hidden_cells=0.5)[0].training_labels.known & ~hidden.known).any()


def test_the_model_gets_the_spoilt_labels_and_the_test_rows_keep_theirs(monkeypatch):
    seen, fit_model = [], folds.fit_model
    monkeypatch.setattr(folds, "fit_model", lambda *given: seen.append(given[1].labels) or fit_model(*given))
    task = tasks_with(labelled=0.8, hidden_cells=0.2, hidden_positives=0.2, label_noise=0.2)[0]
    hits, false, missed, rest = np.array(task().confusion).T
    assert np.array_equal(seen[0].positive, task.training_labels.positive)
    assert np.array_equal(seen[0].known, task.training_labels.known)
    assert np.array_equal(hits + missed, task.data.Y[task.test].sum(axis=0))
    assert set(hits + false + missed + rest) == {200}


def test_propensities_come_from_the_training_rows():
    result = lw.evaluate("br", (X, Y), folds=2, metrics=[{"use": "psp_at_k", "k": 1}])
    found = result.predictions
    test, train = found.folds == 0, found.folds == 1
    ours, leaky = (
        lw.measure(Y[test], found.scores[test], None, [{"use": "psp_at_k", "k": 1}], training=training)
        for training in (Y[train], Y)
    )
    assert result.folds[0].metrics == ours != leaky


def test_one_run_has_no_deviation(cli):
    np.savez("train.npz", X=X[:100], Y=Y[:100])
    np.savez("test.npz", X=X[100:], Y=Y[100:])
    assert "std" not in cli("recipe", "br", "--data", "train.npz", "--test", "test.npz").out
    assert '"std": null' in cli("recipe", "br", "--data", "train.npz", "--test", "test.npz", "--json").out


def test_the_datas_groups_and_the_splitters_both_stay_whole():
    table = pd.DataFrame(X).add_prefix("x").assign(site=(np.arange(150) + 1) // 2 % 75, tags=tags_of(Y))
    table.loc[::10, "site"] = np.arange(100, 115)
    data = lw.load_data(table, "tags").with_groups(np.arange(150) // 2)
    splitter = {"use": "grouped", "column": "site"}
    for task in folds.fold_tasks(lw.load_recipe("br", {"splitter": splitter, "folds": 3}).recipe, data, 0):
        assert not set(table.site[task.test]) & set(table.site[task.train])
        assert not set(task.test // 2) & set(task.train // 2)
