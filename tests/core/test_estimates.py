"""A printed figure holds on new rows, and nothing that new rows lack is learned from."""

import numpy as np
import pandas as pd
import pytest
from helpers import generated, random_texts, refusal, tags_of
from scipy import stats
from sklearn.metrics import f1_score

import labelweave as lw
from labelweave.core import fold_tasks
from labelweave.core.pipeline.figures import share_interval

X, Y = generated(3300, 8, 4, seed=2)
FRAME = pd.DataFrame(X[:200]).add_prefix("x").assign(tags=tags_of(Y[:200]))
FIGURES = ["micro_f1", "precision", "recall"]


def true_figures(model, rows, truth):
    return lw.measure(truth, model.predict_proba(rows), model.predict(rows), FIGURES)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("auto", {}),
        ("auto", {"goal": "macro_f1"}),
        ("socc", {}),
        ("lp", {}),
        ("mlgc", {"alpha": 0.5}),
        ("br", {"thresholder": "top_k"}),
    ],
)
def test_the_estimate_describes_the_model_as_saved(recipe, settings):
    errors = []
    for rows in np.arange(900).reshape(3, -1):
        lw.load_recipe(recipe, settings).fit(X[rows], Y[rows], estimate=True).save("m.npz")
        model = lw.load_model("m.npz")
        estimate, truth = lw.explain(model)["estimate"], true_figures(model, X[900:], Y[900:])
        errors.append([estimate[name]["value"] - truth[name] for name in FIGURES])
        f1 = estimate["micro_f1"]
        assert f1["low"] < f1["value"] < f1["high"] < f1["low"] + 0.12
    assert np.abs(np.mean(errors, axis=0)).max() < 0.04


def test_with_a_weak_signal_the_estimate_has_the_saved_cut():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((3000, 3))
    truth = (0.3 * rows[:, :1] + rng.standard_normal((3000, 1)) > 0.8) * 1
    model = lw.load_recipe("auto").fit(rows[:300], truth[:300])
    recall = true_figures(model, rows[300:], truth[300:])["recall"]
    assert recall > 0.4
    assert lw.explain(model)["estimated_quality"]["label_0"]["recall"] == pytest.approx(recall, abs=0.15)


def test_cuts_for_each_label_are_not_judged_on_the_rows_that_chose_them():
    rng = np.random.default_rng(0)
    rows, truth = rng.random((2100, 5)), rng.random((2100, 40)) < 0.05
    model = lw.load_recipe("auto", {"goal": "macro_f1"}).fit(rows[:100], truth[:100])
    assert (
        lw.explain(model)["estimate"]["micro_f1"]["value"]
        < true_figures(model, rows[100:], truth[100:])["micro_f1"] + 0.03
    )


def test_the_interval_is_wilsons_for_single_cells_and_covers_the_truth_for_groups():
    hits = np.arange(50) < 40
    expected = stats.binomtest(40, 50).proportion_ci(method="wilson")
    assert share_interval(hits * 1.0, np.ones(50))[1:] == pytest.approx(tuple(expected), abs=1e-4)
    rng = np.random.default_rng(0)
    intervals = [
        share_interval(rng.binomial(8, rng.beta(1.4, 0.6, 40)) * 1.0, np.full(40, 8.0)) for _ in range(500)
    ]
    assert 0.91 < np.mean([low < 0.7 < high for _, low, high in intervals]) < 0.99


def test_fit_opens_with_one_line_and_names_what_it_cannot_learn(cli):
    noise = np.random.default_rng(1).random(200) < 0.3
    FRAME.assign(tags=tags_of(np.column_stack([Y[:200, :3], noise]))).to_csv("t.csv", index=False)
    brief, verbose = (
        cli("fit", "auto", "--data", "t.csv", "--out", "m.npz", *more).out for more in ([], ["--verbose"])
    )
    first, second, *_ = brief.splitlines()
    assert all(word in first for word in ("micro-F1", "precision", "recall", "interval"))
    assert "cannot learn 'shipping' from" in second
    assert ("skill" in brief, "skill" in verbose, "auc" in verbose) == (False, True, True)
    assert "micro-F1" in cli("explain", "m.npz").out
    assert cli("fit", "br", "--data", "t.csv", "--out", "m.npz", "--no-estimate").out.startswith("Saved")


def test_by_default_auto_leaves_few_rows_without_a_tag():
    rng = np.random.default_rng(0)
    label = rng.integers(8, size=600)
    texts = [f"{text} topic{j}" if rng.random() < 0.2 else text for text, j in zip(random_texts(600), label)]
    default, cautious = (
        lw.load_recipe("auto", settings)
        .fit(texts[:150], np.eye(8)[label[:150]])
        .predict(texts[150:])
        .any(axis=1)
        .mean()
        for settings in ({}, {"goal": "hamming_loss"})
    )
    assert lw.load_recipe("auto").recipe == lw.load_recipe("auto", {"goal": "micro_f1"}).recipe
    assert default > cautious


def drifting():
    """Each fortnight has its own topic word and its own tags."""
    period = np.arange(240) // 14
    tags = np.array(tags_of(np.random.default_rng(0).random((20, 4)) < 0.5))[period]
    texts = [
        f"{text} {topic}"
        for text, topic in zip(random_texts(240, words=4), np.array(random_texts(20, 1, 1))[period])
    ]
    return pd.DataFrame({"opened": pd.date_range("2024-01-01", periods=240), "text": texts, "tags": tags})


def test_fit_gives_the_figure_on_the_latest_rows_only_if_it_differs(cli):
    drifting().to_csv("d.csv", index=False)
    assert "On the latest 60 rows by 'opened'" in cli("fit", "auto", "--data", "d.csv", "--out", "m.npz").out
    estimate = lw.explain(lw.load_model("m.npz"))["estimate"]
    assert estimate["latest"]["micro_f1"]["value"] < 0.75 < 0.9 < estimate["micro_f1"]["value"]
    FRAME.assign(opened=pd.date_range("2024-01-01", periods=200)).to_csv("d.csv", index=False)
    assert "latest" not in cli("fit", "br", "--data", "d.csv", "--out", "m.npz").out


def test_by_time_trains_on_earlier_rows_only():
    frame = drifting().sample(frac=1, random_state=0)
    frame["opened"] = frame.opened.where(frame.opened < "2024-06-01", "2024-06-01")
    data = lw.load_data(frame)
    days, tasks = (
        data.table.cells["opened"],
        fold_tasks(lw.load_recipe("br", {"splitter": "by_time", "folds": 5}).recipe, data, 0),
    )
    assert [days[task.train].max() < days[task.test].min() for task in tasks] == [True] * 5
    assert len(tasks[-1].train) + len(tasks[-1].test) == 240
    found = [
        lw.evaluate("br", data, splitter=name, folds=3, metrics="micro_auc").metrics["micro_auc"]["mean"]
        for name in ("by_time", "shuffled")
    ]
    assert found[0] < 0.75 < 0.9 < found[1]
    assert "no date column" in refusal(lw.evaluate, "br", lw.load_data(FRAME), splitter="by_time")


PARTLY = FRAME.assign(tags=FRAME.tags.where(FRAME.index < 100))


@pytest.mark.parametrize(
    ("frame", "column", "values"),
    [
        (PARTLY, "tagged_by", np.where(FRAME.index < 100, np.where(Y[:200, 0], "ann", "bo"), "")),
        (PARTLY, "minutes", np.where(FRAME.index < 100, X[:200, 0], np.nan)),
        (PARTLY, "reviewed", np.where((FRAME.index < 100) & (Y[:200, 0] > 0), "2024-05-01", "")),
        (PARTLY, "queue", np.where(FRAME.index < 100, np.where(Y[:200, 0], "a", "b"), "unassigned")),
        (PARTLY, "count", np.where(FRAME.index < 100, Y[:200].sum(axis=1) + 1, 0)),
        (PARTLY, "team", np.where(FRAME.index < 110, np.where(Y[:200, 0], "a", "b"), "")),
        (FRAME, "reason", np.where(Y[:200].any(axis=1), "checked", "")),
        (FRAME, "main", [tags.split(";")[0].title() for tags in FRAME.tags]),
        (FRAME, "second opinion", np.roll(FRAME.tags.str.replace(";", ", "), 1)),
        (FRAME, "labels", tags_of(Y[:200], "wxyz")),
        (FRAME, "is_login", Y[:200, 1]),
        (FRAME, "Refund", np.where(Y[:200, 2], "yes", "no")),
        (FRAME, "score_login", 0.1 + 0.8 * Y[:200, 1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_that_gives_the_labels_away_is_left_out_and_named(cli, frame, column, values):
    expected = lw.load_recipe("br").fit(lw.load_data(frame)).predict_proba(frame)
    leaky = frame.assign(**{column: values})
    leaky.to_csv("t.csv", index=False)
    for command in ("fit", "br", "--out", "m.npz", "--data"), ("recipe", "br", "--data"), ("describe",):
        assert f"{column!r} is not a feature" in cli(*command, "t.csv").out
    np.testing.assert_allclose(lw.load_model("m.npz").predict_proba(frame), expected, atol=1e-6)
    with pytest.warns(lw.LabelweaveWarning, match=column):
        assert (
            column not in lw.load_recipe("br").fit(leaky.drop(columns="tags"), leaky.tags).feature_names_in_
        )
    assert (
        column
        in lw.load_recipe("br").fit(lw.load_data("t.csv", roles={column: "category"})).feature_names_in_
    )


def test_predicts_own_output_teaches_nothing(cli):
    FRAME.to_csv("t.csv", index=False)
    cli("fit", "br", "--data", "t.csv", "--out", "m.npz")
    cli("predict", "m.npz", "--data", "t.csv", "--out", "p.csv")
    merged = FRAME.join(pd.read_csv("p.csv").rename(columns={"tags": "tags_y"})).drop(columns="row")
    assert lw.load_data(merged).feature_count == 8


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("often blank", np.where(np.arange(200) % 3, "", "a")),
        ("score_credit", X[:200, 0] % 1),
        ("topic", np.where(Y[:200, 0], "billing", "login")),
        ("sorted", np.where(np.arange(200) < 60, "film", "series")),
        ("kind", np.where(Y[:200, 0], "invoice", "other")),
        ("login", Y[200:400, 1]),
        ("note", ["about my login" if on else "billing is wrong" for on in Y[:200, 1]]),
    ],
)
def test_an_honest_column_stays(column, values):
    assert lw.load_data(PARTLY.assign(**{column: values})).feature_count == 9


def test_test_rows_are_held_out_everywhere():
    data, alone = lw.load_data(FRAME[:120], test=FRAME[120:]), lw.load_data(FRAME[:120])
    model = lw.load_recipe("br").fit(data)
    assert np.array_equal(model.predict_proba(FRAME), lw.load_recipe("br").fit(alone).predict_proba(FRAME))
    on_test = (model.predict(FRAME[120:]) == Y[120:200]).all(axis=1).mean()
    assert (
        lw.evaluate("br", data, metrics="exact_match").metrics["exact_match"]["mean"]
        == pytest.approx(on_test)
        == model.score(data)
    )
    assert lw.evaluate("br", data, folds=3).metrics == lw.evaluate("br", alone, folds=3).metrics


def test_evaluate_says_that_it_refits_a_fitted_model():
    model = lw.load_recipe("br").fit(X[:100], 1 - Y[:100])
    with pytest.warns(lw.LabelweaveWarning, match="model.score"):
        result = lw.evaluate(model, (X[:100], Y[:100]), folds=2).to_dict()
    assert (result["refitted"], "refitted" in result["remarks"][0]) == (True, True)
    assert not lw.evaluate(lw.load_recipe("br"), (X[:100], Y[:100]), folds=2).refitted


def test_a_macro_average_leaves_out_and_counts_labels_that_a_fold_lacks():
    truth = np.eye(6)[np.arange(60) % 6]
    result = lw.evaluate(
        "br", (truth, truth), folds=15, metrics=["macro_f1", {"use": "macro_f1", "when_empty": 0}]
    ).to_dict()
    new_rule, old_rule = (figures["mean"] for figures in result["metrics"].values())
    assert (new_rule, list(result["skipped"].values())) == (1, [pytest.approx(90 * (1 - old_rule))])
    predicted = np.array([[1, 1, 0, 0], [0, 0, 0, 0]])
    found = lw.measure([[1, 0, 1, 0], [0, 0, 0, 0]], predicted, metrics=["macro_f1"])["macro_f1"]
    assert found == pytest.approx(
        f1_score([[1, 0, 1, 0], [0, 0, 0, 0]], predicted, average="macro", zero_division=np.nan)
    )


def test_a_label_column_of_yeses_and_blanks_is_refused(cli):
    frame = FRAME.drop(columns="tags").assign(is_old=Y[:200, 0], is_new=np.where(FRAME.index < 3, "yes", ""))
    frame.to_csv("t.csv", index=False)
    words = "fit", "br", "--data", "t.csv", "--labels", "is_*", "--out", "m.npz"
    assert all(word in cli(*words, status=2).err for word in ("'is_new'", "--blank none", "`new`"))
    cli(*words, "--blank", "none")
    assert lw.load_model("m.npz").predict(frame)[:, 1].mean() < 0.1
    assert "only yeses" in refusal(lw.load_recipe("br").fit, X[:200], np.where(Y[:200], 1, np.nan))
