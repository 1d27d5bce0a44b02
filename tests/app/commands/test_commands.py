import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import CLI, TICKETS, environment, generated, write

import labelweave as lw
from labelweave.plugins.readers import grid

FRAME = pd.read_csv(TICKETS, dtype=str)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def model(cli):
    cli("fit", "br", "--data", TICKETS, "--out", "m.npz")
    return "m.npz"


@pytest.mark.parametrize("recipe", ["socc.yaml", "mlgc.yaml"])
def test_recipe_runs_offline_on_generated_data(cli, recipe):
    out = cli("recipe", recipe).out
    lines = [line for line in out.splitlines() if line.endswith(("lower", "higher"))]
    assert len({line.rindex(" ") for line in lines}) == 1 < len(lines)
    assert "generated" in out
    assert "--data" in out


def test_recipe_as_json(cli):
    words = (
        "--folds",
        "3",
        "--repeats",
        "2",
        "--metrics",
        "micro_f1, coverage",
        "--set",
        "c=1e-1",
        "--groups",
        "id",
        "--json",
    )
    found = json.loads(cli("recipe", "br", "--data", TICKETS, *words).out)
    assert [found["data"][key] for key in ("rows", "features", "labels")] == [180, 4, 6]
    assert (list(found["metrics"]), len(found["folds"])) == (["micro_f1", "coverage"], 6)
    assert found["recipe"]["method"]["learner"]["c"] == 0.1
    assert "feature request" in cli("recipe", "br", "--data", TICKETS, "--test", TICKETS, "--per-label").out


def test_an_undefined_metric_is_null(cli):
    write("one.csv", "x,y\n" + "1,0\n2,1\n" * 5)
    found = json.loads(
        cli("recipe", "br", "--data", "one.csv", "--labels", "y", "--folds", "2", "--json").out
    )
    assert found["metrics"]["ranking_loss"]["mean"] is None


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only(cli):
    ours, theirs = os.openpty()
    subprocess.run([*CLI, "recipe", "mlgc"], stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"fold 1 of 10" in os.read(ours, 10_000)
    assert cli("recipe", "mlgc").err == ""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("recipe bad.yaml", "bad.yaml: method.lerner"),
        ("recipe soc", "'socc'"),
        ("recipe socc --data absent.arff", "absent.arff: no such file"),
        ("recipe socc --data emotion", "'emotions'"),
        ("recipe socc --data bad.arff", "bad.arff, line 5"),
        ("recipe socc --data bad.yaml", "no reader"),
        ("recipe socc --set c", "NAME=VALUE"),
        ("recipe socc --set c=0", "above 0"),
        ("recipe socc --metrics f2", "'f2'"),
        ("recipe socc --folds 1", "at least 2"),
        ("recipe socc --jobs -3", "jobs"),
        ("fit socc --data generated --out absent/m.npz", "folder"),
        ("predict absent.npz --data generated", "absent.npz"),
        ("recipe socc --scheduler nonsense://127.0.0.1", "nonsense"),
        ("plugins lerner", "'learner'"),
        ("plugins learner svm", "'svm'"),
        ("compare absent.yaml --out out", "absent.yaml"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(cli, line, words):
    write("bad.yaml", "method: {use: chain, lerner: ridge}")
    write("bad.arff", "@relation 'r: -C 1'\n@attribute y {0,1}\n@attribute x real\n@data\n1,oops\n")
    result = cli(*line.split(), status=2)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert words in result.err


@pytest.mark.skipif(os.name != "posix", reason="it needs a pseudo-terminal")
def test_a_long_command_shows_its_stage():
    slow = (
        "import time, labelweave.app.output.progress as p, labelweave.plugins.methods.stack.forest as f\n"
        "p.QUIET_SECONDS, columns = 0, f.tree_columns\n"
        "f.tree_columns = lambda train: time.sleep(1) or columns(train)\n"
        "from labelweave.__main__ import main; main('fit auto --data generated --out m.npz'.split())"
    )
    ours, theirs = os.openpty()
    subprocess.run(
        [sys.executable, "-c", slow], stderr=theirs, stdout=subprocess.DEVNULL, env=environment(), check=True
    )
    assert b"fitting > member 2 of 4 > forest" in os.read(ours, 10_000)


def test_describe(cli):
    pd.concat([FRAME, FRAME[:1].assign(id="x", tags="rare")]).to_csv("t.csv", index=False)
    found = json.loads(cli("describe", "t.csv", "--role", "channel=ignore", "--json").out)
    assert [
        found[key]
        for key in ("rows", "features", "labels", "unlabelled_rows", "unknown_cells", "duplicate_rows")
    ] == [181, 3, 7, 120, 840, 1]
    assert ("rare" in found["rare_labels"], found["positives"]["bug"]) == (
        True,
        FRAME.tags.str.contains("bug").sum(),
    )
    assert found["columns"]["amount"] == {"role": "number", "missing": FRAME.amount.isna().sum()}
    assert "unlabelled rows: 120" in cli("describe", "t.csv").out


def test_plugins(cli):
    assert "linear_svm" in cli("plugins").out
    assert "above 0" in cli("plugins", "learner", "linear_svm").out
    assert "use: chain" in cli("plugins", "recipe", "socc").out
    assert "skipped" in cli("plugins", "executor", "dask", "--check").out


def test_predict_streams_and_agrees_with_python(cli, model, monkeypatch):
    whole = cli("predict", model, "--data", TICKETS).out
    monkeypatch.setattr(grid, "CHUNK_CELLS", 40)
    assert cli("predict", model, "--data", TICKETS).out == whole
    rows, loaded = table(whole), lw.load_model(model)
    assert [row["id"] for row in rows] == FRAME.id.tolist()
    assert [row["tags"] for row in rows] == [";".join(tags) for tags in loaded.predict_tags(FRAME)]
    np.testing.assert_allclose(
        [float(row["score_bug"]) for row in rows], loaded.predict_proba(FRAME)[:, 1], atol=1e-6
    )
    assert [
        row["id"] for row in table(cli("predict", model, "--data", TICKETS, "--unlabelled").out)
    ] == FRAME.id[FRAME.tags.isna()].tolist()


def test_predict_matches_columns_by_name(cli, model):
    expected = table(cli("predict", model, "--data", TICKETS).out)
    moved = FRAME[["channel", "amount", "text", "opened"]].assign(extra="?").rename(columns=str.upper)
    moved.loc[1, "CHANNEL"] = "carrier pigeon"
    moved.to_csv("new.csv", index=False)
    found = table(cli("predict", model, "--data", "new.csv").out)
    assert (found[0]["row"], found[0]["score_bug"], len(found)) == ("1", expected[0]["score_bug"], 180)
    moved.drop(columns="AMOUNT").to_csv("new.csv", index=False)
    assert "'amount'" in cli("predict", model, "--data", "new.csv", status=2).err


def test_predict_writes_one_line_for_each_row(cli, model):
    pd.read_csv(TICKETS, dtype=str)[:0].to_parquet("none.parquet")
    assert len(cli("predict", model, "--data", "none.parquet").out.splitlines()) == 1
    write("words.csv", "message,tags\n" + "late parcel,delivery\nwrong bill,billing\n" * 3)
    cli("fit", "br", "--data", "words.csv", "--out", "words.npz")
    lone = write("lone.csv", "message\nlate\nmessage\nbill\n")
    assert len(cli("predict", "words.npz", "--data", lone).out.splitlines()) == 4


def test_a_date_order_that_changes_midway_is_caught(cli, model, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", 6)
    FRAME[:2].assign(opened=["25/01/2026", "01/25/2026"]).to_csv("new.csv", index=False)
    assert "--dates" in cli("predict", model, "--data", "new.csv", "--out", "p.csv", status=2).err
    assert not Path("p.csv").exists()


def test_inputs_and_old_files_are_never_lost(cli, model):
    before = Path(model).read_bytes()
    write("t.csv", TICKETS.read_text())
    cli("predict", model, "--data", "t.csv", "--out", "./t.csv", status=2)
    cli("fit", "br", "--data", "t.csv", "--out", "t.csv", status=2)
    cli("fit", "br", "--data", write("bad.csv", "x,tags\n1,\n"), "--out", model, status=2)
    assert (Path(model).read_bytes(), Path("t.csv").read_text()) == (before, TICKETS.read_text())


def test_written_text_cannot_run_as_a_formula(cli):
    ids = ["=1+1", "+A1", "@SUM(1)", "-2+3", "-5", "a;=1"]
    pd.DataFrame({"id": ids, "x": [1, 1, 1, 9, 9, 8], "tags": ["=bad;+worse"] * 3 + ["ok"] * 3}).to_csv(
        "t.csv", index=False
    )
    cli("fit", "br", "--data", "t.csv", "--out", "m.npz")
    rows = table(cli("predict", "m.npz", "--data", "t.csv").out)
    assert [row["id"] for row in rows] == ["'=1+1", "'+A1", "'@SUM(1)", "'-2+3", "-5", "a;'=1"]
    assert rows[0]["tags"] == "'+worse;'=bad"
    cli("predict", "m.npz", "--data", "t.csv", "--out", "p.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook("p.xlsx").active][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ids]


def test_explain_shows_what_socc_learned_and_draws_it(cli):
    cli("fit", "socc", "--data", TICKETS, "--out", "m.npz")
    found = json.loads(cli("explain", "m.npz", "--json", "--plot", "links.svg").out)
    assert sum(map(len, found["links"].values())) == found["counts"]["links"] > 0
    assert set(found["exemplars"]["bug"]) <= set(FRAME.id[FRAME.tags.notna()])
    assert all(name in Path("links.svg").read_text() for name in found["order"])
    assert "order: " in cli("explain", "m.npz").out
    assert "training rows: 0" in cli("explain", "m.npz", "--data", TICKETS, "--row", "00017").out
    cli("fit", "mlgc", "--data", TICKETS, "--out", "m.npz")
    assert "thresholds" in cli("explain", "m.npz", "--plot", "graph.png").out
    assert Path("graph.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize("recipe", ["br", "auto"])
def test_explain_finds_the_word_that_matters(recipe):
    model = lw.load_recipe(recipe).fit(lw.load_data(TICKETS))
    row = FRAME[:1].assign(text="Hello, the invoice", amount="")
    assert next(iter(lw.explain(model, row)["rows"][0]["labels"]["billing"]["evidence"])) == '"invoice"'


@pytest.mark.parametrize("recipe", ["mlgc", "mlfe", "auto", "socc"])
def test_the_training_rows_behind_a_label_mostly_carry_it(recipe):
    X, Y = generated(300)
    rows = lw.explain(lw.load_recipe(recipe).fit(X[20:], Y[20:]), X, range(20))["rows"]
    carried = [
        Y[19 + int(next(iter(why["training_rows"]))[4:]), int(label[-1])]
        for row in rows
        for label, why in row["labels"].items()
        if why["on"]
    ]
    assert np.mean(carried) > 0.7


def test_suggest_lists_unlabelled_rows(cli, model):
    rows = table(cli("suggest", model, "--data", TICKETS, "-n", "7").out)
    assert len({row["id"] for row in rows} & set(FRAME.id[FRAME.tags.isna()])) == 7
    assert len(table(cli("suggest", model, "--data", TICKETS, "-n", "999").out)) == 120
    FRAME.dropna(subset="tags").to_csv("done.csv", index=False)
    assert "no unlabelled row" in cli("suggest", model, "--data", "done.csv", status=2).err


def test_suggestions_are_uncertain_and_varied():
    X, Y = generated(600)
    model = lw.load_recipe("br").fit(X[:100], Y[:100])
    pool = np.tile(X[100:], (3, 1))
    picks, doubt = lw.suggest(model, pool, 20), -np.abs(model.decision_function(pool)).mean(axis=1)
    assert len(set(picks % 500)) == 20
    assert doubt[picks].mean() > np.median(doubt)
