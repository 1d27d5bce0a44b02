import json
import os
import shutil
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CLI, FIXTURES, environment, generated, needs_shared, refusal, write
from study_helpers import results, stored

import labelweave as lw
from labelweave.app.studies.study import read_study
from labelweave.core import Executor, Orderer, build
from labelweave.core.contracts import check_part

STUDY = {
    "recipes": ["br", "mlgc"],
    "data": ["generated"],
    "folds": 3,
    "metrics": ["hamming_loss", "average_precision"],
}
LONG = STUDY | {"recipes": ["socc", "lift", "mlgc", "ecc"], "folds": 6, "repeats": 2}


def wait_until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_study_agrees_with_evaluate_and_two_methods_get_a_paired_test(no_plots):
    text = lw.compare(STUDY, "out").text
    found = results().query("recipe == 'br' and metric == 'hamming_loss'").value
    assert found.tolist() == pytest.approx(
        [fold.metrics["hamming_loss"] for fold in lw.evaluate("br", "generated", folds=3).folds]
    )
    assert len(results()) == 2 * 3 * 2
    assert "Corrected resampled t-test" in text
    assert "Friedman" not in text
    record = json.loads(stored()[0].read_text())
    assert {"recipe", "data_checksum", "seed", "versions"} <= set(record)
    assert "not installed" in Path("out/report.html").read_text()


def test_a_rerun_computes_only_what_changed(no_plots):
    def computed(**changes):
        return lw.compare(STUDY | {"data": ["d.npz"]} | changes, "out").computed

    X, Y = generated()
    np.savez("d.npz", X=X, Y=Y)
    assert (computed(), computed(), computed(metrics=["hamming_loss"]), computed(repeats=2)) == (6, 0, 0, 6)
    assert computed(recipes=["br", {"recipe": "mlgc", "set": {"alpha": 0.5}}]) == 3
    assert (computed(metrics=["coverage"]), computed()) == (0, 0)
    for path in stored():
        path.write_text(path.read_text()[:50])
    assert computed() == 6
    np.savez("d.npz", X=X[::-1], Y=Y)
    assert (computed(), computed(seed=1)) == (6, 6)
    assert lw.compare(STUDY | {"data": ["d.npz"]}, "out", fresh=True).computed == 6


def test_results_of_format_1_still_open(no_plots):
    shutil.copytree(FIXTURES / "format-1" / "folds", "out/folds")
    result = lw.compare(FIXTURES / "format-1" / "study.yaml", "out")
    assert (result.reused, result.computed) == (2, 0)
    write(stored()[0], '{"format": 99}')
    assert "Upgrade" in refusal(lw.compare, FIXTURES / "format-1" / "study.yaml", "out")


class FailsOnce(Orderer):
    calls = iter(range(10**6))

    def order(self, labels, rng):
        return np.arange(labels.count) if next(self.calls) != 1 else 1 / 0


def test_a_failing_fold_stops_nothing_and_never_scores(no_plots, fresh_registry, cli):
    lw.register("orderer", "fails_once", FailsOnce)
    write(
        "s.yaml",
        json.dumps(STUDY | {"recipes": [{"recipe": "cc", "set": {"orderer": "fails_once"}}, "lgc-literal"]}),
    )
    done = cli("compare", "s.yaml", "--out", "out", status=1)
    assert "cc on generated, repeat 0, fold 1: ZeroDivisionError" in done.err
    assert (len(results()), "(2 of 3 folds) *" in done.out, "(2 of 3 folds)" in done.out) == (10, False, True)
    assert "1 folds computed, 5 reused" in cli("compare", "s.yaml", "--out", "out").err


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"recipe": ["br"]}, "'recipes'"),
        ({"recipes": ["br", "br"]}, "listed twice"),
        ({"recipes": [{"recipe": "br", "grid": {"cc": [1]}}]}, "recipes.0.cc"),
        ({"data": []}, "at least one"),
        ({"data": ["absent.csv"]}, "absent.csv"),
        ({"experiments": [{"fold": 2}]}, "experiments.0.fold"),
        ({"control": "mlgcc"}, "Did you mean 'mlgc'"),
        ({"experiments": [{"control": "cc"}]}, "experiments.0.control"),
        ({"control": "br", "recipes": [{"recipe": "br", "grid": {"c": [1, 2]}}]}, "could mean 'br (c=1)'"),
        ({"recipes": [{"name": "x"}]}, "exactly one of"),
        ({"recipes": [3]}, "recipes.0.recipe"),
        ({"recipes": [{"predictions": {"generated": "p.csv"}}]}, "needs a name"),
        ({"recipes": [{"name": "x", "predictions": {"other": "p.csv"}}]}, "data set 'generated'"),
        ({"recipes": [{"recipe": "br", "tune": {"cc": [1, 2]}}]}, "recipes.0.tune.cc"),
        ({"recipes": [{"recipe": "br", "tune": {"c": [1, 2], "folds": 5}}]}, "under `grid`"),
        ({"recipes": [{"recipe": "br", "tune": {"preprocess": ["standard"]}}]}, "Use `grid`"),
        ({"hidden_cells": 1}, "below 1"),
        ({"repeats": 1000, "folds": 600}, "1,000,000"),
    ],
)
def test_a_bad_study_is_refused_before_anything_runs(changes, words):
    assert words in refusal(lw.compare, STUDY | changes, "out")
    assert not Path("out").exists()


@needs_shared
@pytest.mark.parametrize(
    ("name", "arms"), [("socc-paper", [5, 2, 4, 5, 6, 2]), ("mlgc-paper", [6, 54, 46, 24])]
)
def test_the_bundled_studies_are_valid(name, arms):
    assert [len(experiment.arms) for experiment in read_study(name)[1]] == arms


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.texts, self.tags, self.sources = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.add(data)


NAMES = ["<script>a&b_c 5%", r"[x] \input{y} $z$ #~^", "退款--é"]


@pytest.fixture
def awkward_report():
    X, Y = generated(60, 4, 3)
    pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y, columns=NAMES)).to_csv("d.csv", index=False)
    data = [{"data": "d.csv", "labels": -3, "name": name} for name in NAMES[:2]]
    grids = [
        {"recipes": ["mlgc"], "grid": grid}
        for grid in ({"alpha": [0.3, 0.6]}, {"alpha": [0.3, 0.6], "beta": [0, 0.5]})
    ]
    recipes = [{"recipe": "br", "name": "_=br"}, "mlgc", {"recipe": "llsf", "name": "=1+1"}]
    return lw.compare(
        STUDY | {"data": data, "recipes": recipes, "metrics": ["hamming_loss"], "experiments": grids}, "out"
    )


def test_the_report_is_self_contained_and_shows_names_as_typed(awkward_report):
    page = Page(Path("out/report.html").read_text())
    assert (set(NAMES) <= page.texts, "script" in page.tags, "b" in page.tags) == (True, False, True)
    assert all(source.startswith(("data:", "#")) for source in page.sources)
    assert sorted(path.stem for path in Path("out/plots").glob("*.svg")) == [
        "1-accuracy-against-time",
        "1-critical-difference-hamming-loss",
        "1-mean-ranks",
        "2-curves-alpha",
        "3-heat-map-mlgc",
    ]
    assert "$z$" in Path("out/plots/2-curves-alpha.svg").read_text()
    assert "Friedman" in awkward_report.text
    assert "'=1+1" in set(results().recipe)


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="it needs pdflatex and pdftotext"
)
@pytest.mark.parametrize("name", ["tables", "paper"])
def test_the_tables_compile_alone_and_inside_a_paper(no_plots, awkward_report, name):
    write(
        "out/paper.tex",
        r"\documentclass{article}\usepackage[T1]{fontenc}\begin{document}\input{tables}THE END\end{document}",
    )
    subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name],
        cwd="out",
        check=True,
        capture_output=True,
    )
    text = subprocess.run(
        ["pdftotext", "-layout", f"out/{name}.pdf", "-"], capture_output=True, text=True
    ).stdout
    assert NAMES[0] in text
    assert r"\input{y} $z$" in text
    assert ("THE END" in text) == (name == "paper")
    assert r"\textbf{0." in Path("out/tables.tex").read_text()


def test_one_worker_two_workers_and_a_cluster_that_loses_one_agree(no_plots):
    study = LONG | {"folds": 3}
    lw.compare(study, "one")
    lw.compare(study, "two", jobs=2)

    def start(program, *words):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{program}",
            "--scheduler-file",
            "scheduler.json",
        ]
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen([*command, *local, *words], env=environment(), stderr=subprocess.DEVNULL)

    cluster = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        from distributed import Client

        with Client(scheduler_file="scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, 120)
            address = client.scheduler.address
        executor = {"use": "dask", "address": address}
        result = lw.compare(
            study, "dask", executor=executor, progress=lambda done, _: done == 5 and cluster[1].kill()
        )
        assert (result.computed, result.failures, cluster[1].wait()) == (24, [], -signal.SIGKILL)
        check_part("executor", "dask", {"address": address})
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    one, two, dask = (results(name).loc[:, :"value"].to_csv() for name in ("one", "two", "dask"))
    assert one == two == dask


def test_a_crashed_worker_costs_one_task_and_workers_share_the_cores():
    from functools import partial

    tasks = [partial(os._exit, 9), partial(os.getenv, "OPENBLAS_NUM_THREADS"), partial(abs, -2)]
    before, outcomes = (
        dict(os.environ),
        dict(build(Executor, {"use": "processes", "jobs": 2}).run_tasks(tasks)),
    )
    assert ("code 9" in str(outcomes[0]), outcomes[2], dict(os.environ)) == (True, 2, before)
    assert int(outcomes[1]) <= max(os.cpu_count() // 2, 1)


@pytest.mark.skipif(os.name != "posix", reason="it needs process groups")
@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("stop", ["kill", "interrupt"])
def test_a_stopped_study_keeps_its_finished_folds(no_plots, stop, jobs):
    write("s.yaml", json.dumps(LONG))
    process = subprocess.Popen(
        [*CLI, "compare", "s.yaml", "--out", "out", "--jobs", jobs],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: len(stored()) >= 4)
    process.kill() if stop == "kill" else os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=60)[1]  # It returns only once the workers have gone too.
    assert "Traceback" not in errors
    assert process.returncode == (-signal.SIGKILL if stop == "kill" else 130)
    kept, result = len(stored()), lw.compare("s.yaml", "out")
    assert (result.reused, result.computed) == (kept, 48 - kept)
    assert result.computed > 0


def test_a_data_entry_takes_the_reading_options_and_recipe_says_what_was_decided(no_plots, cli):
    rows = pd.DataFrame({"x": np.arange(12.0), "tags": ["a~b", "a", "c"] * 4})
    write("study/s.yaml", json.dumps(STUDY | {"data": [{"data": "parts", "separator": "~"}]}))
    Path("study/parts").mkdir()
    rows.to_parquet("study/parts/0.parquet")
    assert lw.compare("study/s.yaml", "out").predictions("br", "parts").label_names == ("a", "b", "c")
    assert "(--blank)" in cli("recipe", "br", "--data", "study/parts", "--folds", 2).out


def test_results_show_in_a_notebook_with_names_as_text(no_plots):
    X, Y = generated(40)
    np.savez("a&amp;b.npz", X=X, Y=Y)
    evaluation = lw.evaluate("br", "a&amp;b.npz", folds=2)
    page = Page(evaluation._repr_html_())
    assert {"a&amp;b.npz: 2 folds", f"{evaluation.metrics['coverage']['mean']:.4f}"} <= page.texts
    page = Page(
        lw.compare(STUDY | {"recipes": [{"recipe": "br", "name": NAMES[0]}, "llsf"]}, "out")._repr_html_()
    )
    assert (NAMES[0] in page.texts, "table" in page.tags, page.tags & {"script", "style"}) == (
        True,
        True,
        set(),
    )
