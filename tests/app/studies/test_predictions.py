"""Predictions going out to other tools, and coming in from them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import generated, refusal, with_gaps, write
from sklearn import metrics as sk
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from study_helpers import SMALL, results, saved, saved_split, table

import labelweave as lw

pytestmark = pytest.mark.usefixtures("no_plots")
THEIRS = {
    "hamming_loss": lambda Y, scores, on: sk.hamming_loss(Y, on),
    "micro_f1": lambda Y, scores, on: sk.f1_score(Y, on, average="micro"),
    "macro_auc": lambda Y, scores, on: sk.roc_auc_score(Y, scores),
    "mean_average_precision": lambda Y, scores, on: sk.average_precision_score(Y, scores),
    "micro_auprc": lambda Y, scores, on: sk.average_precision_score(Y, scores, average="micro"),
    "ranking_loss": lambda Y, scores, on: sk.label_ranking_loss(
        *(A[np.ptp(Y, axis=1) > 0] for A in (Y, scores))
    ),
}


def read(path):
    return pd.read_csv(path, keep_default_na=False, converters={f"score_label_{j}": float for j in range(4)})


def test_scikit_learn_gets_the_tables_figures_from_the_predictions_of_a_seeded_recipe(cli):
    _, Y = saved()
    study = SMALL | {"recipes": ["rakel"], "folds": 2, "repeats": 2, "seed": 7, "metrics": list(THEIRS)}
    comparison = lw.compare(study, "out", predictions=True)
    found, figures = (
        read("out/predictions/1-d-rakel.csv"),
        results().set_index(["repeat", "fold", "metric"]).value,
    )
    assert list(found) == ["row", "repeat", "fold", "tags", *(f"score_label_{j}" for j in range(4))]
    for (repeat, fold), lines in found.groupby(["repeat", "fold"]):
        on = np.array([[f"label_{j}" in tags for j in range(4)] for tags in lines.tags])
        for metric, theirs in THEIRS.items():
            expected = theirs(Y[lines.row - 1], lines.iloc[:, 4:].to_numpy(), on)
            assert figures[repeat, fold, metric] == pytest.approx(expected, abs=1e-12)
    assert f"{figures[:, :, 'micro_f1'].mean():.4f} ±" in table(comparison.text, "Micro-F1")[1]
    assert found.iloc[:, :3].equals(read("out/splits/1-d.csv"))

    cli(
        *[
            "recipe",
            "rakel",
            "--data",
            "d.npz",
            "--folds",
            "2",
            "--repeats",
            "2",
            "--seed",
            "7",
            "--predictions",
            "p.csv",
        ]
    )
    assert read("p.csv").equals(found)
    for own in (
        lw.evaluate("rakel", "d.npz", folds=2, repeats=2, seed=7).predictions,
        comparison.predictions("rakel", "d"),
    ):
        assert np.array_equal(own.scores, found.iloc[:, 4:])
        assert np.array_equal(own.rows + 1, found.row)
    assert "'rakel', 'd'" in refusal(comparison.predictions, "br", "d")


@pytest.mark.parametrize(("name", "words"), [("d.csv", "also an input"), ("p.npz", "end in .csv")])
def test_recipe_refuses_a_bad_predictions_file_before_any_work(cli, name, words):
    write("d.csv", "x,tags\n1,a\n")
    assert words in cli("recipe", "br", "--data", "d.csv", "--predictions", name, status=2).err


def with_outside(file="p.csv", **keys):
    return SMALL | {"recipes": ["br", {"name": "theirs", "predictions": {"d": file}}]} | keys


@pytest.fixture
def ours():
    saved(rows=30)
    lw.compare(SMALL | {"recipes": ["br"]}, "out", predictions=True)
    return read("out/predictions/1-d-br.csv")


def assert_same_as_br():
    first, second = results().value.to_numpy().reshape(2, -1)
    assert first.tolist() == second.tolist()


def test_another_tools_file_is_scored_as_ours_however_it_is_saved(ours):
    shuffled = (
        ours.sample(frac=1, random_state=0).iloc[:, ::-1].drop(columns="repeat").rename(columns=str.upper)
    )
    shuffled.assign(TAGS=[str(tags.split(";")) for tags in shuffled.TAGS]).to_csv(
        "p.csv", sep=";", decimal=","
    )
    for file in "p.csv", ours, "out/predictions/1-d-br.csv":
        assert lw.compare(with_outside(file, metrics=list(THEIRS)), "out").computed == 0
        assert_same_as_br()
    assert results().query("recipe == 'theirs'").fit_seconds.isna().all()


def test_awkward_label_names_and_a_given_split_go_out_and_come_back():
    X, Y = generated(60, 4, 4)
    rows = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y, columns=["-a", "b,=c", "[]", "NA"]))
    rows[:40].to_csv("d.csv", index=False)
    rows[40:].to_csv("t.csv", index=False)
    keys = {"data": [{"data": "d.csv", "test": "t.csv", "labels": -4}], "split": "given"}
    lw.compare(SMALL | keys, "out", predictions=True)
    text = lw.compare(with_outside("out/predictions/1-d-br.csv", **keys), "out").text
    assert_same_as_br()
    assert table(text, "Paired t-test")[1].split()[-1] == "1.000"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p: p.drop([4, 6]), "no prediction for the tested row 5, 7"),
        (lambda p: pd.concat([p, p[2:3]]), "line 32: row 3 of repeat 0 is given a second time"),
        (lambda p: p.assign(fold=p.fold + 1), "line 2: row 1 of repeat 0 is tested in fold"),
        (lambda p: p.assign(row=p.row - 1), "there is no row 0"),
        (lambda p: p.assign(row=p.row / 2), "0.5 is not a whole number"),
        (lambda p: p.assign(repeat=1), "no repeat 1"),
        (lambda p: p.drop(columns="fold"), "no column 'fold'"),
        (lambda p: p.drop(columns="tags"), "lacks the column 'tags'"),
        (lambda p: p.assign(tags="label_1;lable_2"), "no label 'lable_2'. Did you mean 'label_2'"),
        (lambda p: p.assign(score_other=0.5), "'score_other' is for no label"),
        (lambda p: p.drop(columns="score_label_3"), "lacks the column 'score_label_3'"),
        (
            lambda p: p.assign(score_label_1=p.score_label_1.where(p.row != 9)),
            "line 10, column 'score_label_1'",
        ),
        (lambda p: p.assign(score_label_1=-3), "calibration_error needs scores from 0 to 1"),
    ],
)
def test_a_wrong_file_is_refused_by_name(ours, change, words):
    change(ours).to_csv("p.csv", index=False)
    message = refusal(lw.compare, with_outside(metrics=["calibration_error"]), "out")
    assert (message.startswith("p.csv"), words in message) == (True, True), message


def test_a_training_row_is_refused_and_a_missing_file_gets_its_folds():
    study = with_outside(data=[saved_split()[0]], split="given")
    assert "no such file" in refusal(lw.compare, study, "out")
    assert read("out/splits/1-d.csv").row.tolist() == list(range(81, 161))
    write("p.csv", "row,tags\n1,\n")
    assert "row 1 is never tested" in refusal(lw.compare, study, "out")


def test_another_tool_gets_the_spoilt_training_labels_and_joins_its_level(ours):
    ours.to_csv("p.csv", index=False)
    study = with_outside(grid={"hidden_cells": [0, 0.5]})
    assert "set: {hidden_cells: 0}" in refusal(lw.compare, study, "out")
    study["recipes"][1]["set"] = {"hidden_cells": 0.5}
    comparison = lw.compare(study, "out")
    assert [level.titles for level in comparison.outcomes[0].levels] == [["br"], ["br", "theirs"]]
    task = comparison.outcomes[0].cells[1][0].tasks[0]
    lines = read("out/splits/1-d-hidden-cells-0-5-training.csv").query("fold == 0")
    labels = task.training_labels.take(task.train.searchsorted(lines.row - 1))
    for column, cells in (lines.tags, labels.positive), (lines.unknown, ~labels.known):
        assert [[name in tags for name in labels.names] for tags in column] == cells.tolist()


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        RandomForestClassifier(3, random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
        RidgeClassifier(),
        MultiOutputClassifier(RidgeClassifier()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_scikit_learn_estimator_is_an_entry(estimator):
    X, Y = saved(rows=60)
    found = lw.compare(SMALL | {"recipes": [estimator], "folds": 2}, "out").predictions(
        type(estimator).__name__, "d"
    )
    assert not hasattr(estimator, "n_features_in_")
    test = found.folds == 0
    assert np.array_equal(found.predicted[test], estimator.fit(X[~test], Y[~test]).predict(X[test]))
    assert sk.roc_auc_score(Y, found.scores, average="micro") > 0.6


def test_an_estimator_copes_with_one_label_unknown_cells_and_sparse_rows():
    from scipy import sparse

    X, Y = generated(60, 4, 2)
    boosted = {
        "method": {
            "use": "scikit_learn",
            "estimator": MultiOutputClassifier(HistGradientBoostingClassifier(max_iter=2)),
        }
    }
    result = lw.evaluate(boosted, (sparse.csr_array(X), with_gaps(Y)), folds=2)
    assert "as negatives" in result.remarks[0]
    assert lw.evaluate(boosted, (X, Y[:, :1]), folds=2).predictions.scores.shape == (60, 1)


def test_estimators_that_print_alike_are_told_apart_and_take_their_own_paths(monkeypatch):
    saved(rows=60)

    def wrapped(k):
        return OneVsRestClassifier(KNeighborsClassifier(k))

    monkeypatch.setattr(OneVsRestClassifier, "__repr__", lambda self: "Terse()")
    entries = [{"estimator": wrapped(1), "name": "a"}, {"estimator": wrapped(9), "name": "b"}]
    entries += [
        {"estimator": wrapped(1), "name": "c", "set": {"estimator__n_neighbors": 9}},
        {"recipe": lw.load_recipe("br"), "name": "e"},
    ]
    assert lw.compare(SMALL | {"recipes": entries}, "out").computed == 9
    assert lw.compare(SMALL | {"recipes": entries}, "out").computed == 0
    a, b, c, _ = results().value.to_numpy().reshape(4, -1).tolist()
    assert a != b == c


def test_tuning_is_the_tuned_method_and_its_choices_are_kept():
    saved()
    grid = {"learner.c": [1e-4, 10]}
    by_hand = {"method": {"use": "tuned", "method": "binary_relevance", "grid": grid}}
    cuts = {
        "grid": {"thresholder": [{"use": "top_k", "k": k} for k in (4, 1)]},
        "metric": "hamming_loss",
        "folds": 2,
    }
    recipes = [
        {"recipe": "br", "tune": grid},
        {"recipe": "llsf", "tune": cuts},
        {
            "estimator": OneVsRestClassifier(RidgeClassifier()),
            "name": "ridge",
            "tune": {"estimator__alpha": [1e6, 1]},
        },
    ]
    lw.compare(SMALL | {"recipes": recipes}, "out")
    again, expected = lw.compare(SMALL | {"recipes": recipes}, "out"), lw.evaluate(by_hand, "d.npz", folds=3)
    assert results().value[:3].tolist() == pytest.approx(
        [fold.metrics["hamming_loss"] for fold in expected.folds]
    )
    chosen = pd.read_csv("out/tuning.csv").groupby("recipe").value.agg(list)
    assert (again.computed, chosen["br"]) == (0, [fold.chosen["learner.c"] for fold in expected.folds])
    assert (chosen["llsf"], chosen["ridge"]) == (["top_k(k=1)"] * 3, ["1"] * 3)
    assert "top_k(k=1) (3×)" in table(again.text, "Settings chosen")[2]


@pytest.mark.parametrize(
    "name", ["results.csv", "tuning.csv", "splits/1-d.csv", "predictions/1-d-br.csv", "link.csv"]
)
@pytest.mark.parametrize("role", ["data", "test", "label_list", "folds_file", "predictions"])
def test_no_input_is_overwritten(name, role):
    rows = "x,tags\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(12))
    content = {"label_list": "tag\na\nb\n", "folds_file": "0\n1\n" * 6}.get(role, rows)
    path = write(f"out/{name}", content)
    if name == "link.csv":
        Path("out/report.html").symlink_to("link.csv")
    write("d.csv", rows)
    entry = {"data": "d.csv", "name": "d"}
    study = (
        with_outside(str(path), data=[entry])
        if role == "predictions"
        else SMALL | {"data": [entry | {role: str(path)}]}
    )
    assert "would be overwritten" in refusal(lw.compare, study, "out", predictions=True)
    assert (path.read_text(), Path("out/folds").exists()) == (content, False)


def test_an_input_may_lie_in_the_folder_under_a_name_of_its_own():
    Path("folds").mkdir()
    saved("folds/d.npz")
    assert lw.compare(SMALL | {"data": ["folds/d.npz"]}, ".").computed == 6
    write("tables.tex", "recipes: [br]\ndata: [generated]")
    assert "would be overwritten" in refusal(lw.compare, "tables.tex", ".")
