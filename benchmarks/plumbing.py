"""Speed of everything around the methods: readers, metrics, models, start-up and the commands."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import scipy.io
from common import ROOT, first_fold, generated, heading, lw, row, seconds, timed, times
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain

from labelweave.core import DataSource, build

CLI = [sys.executable, str(ROOT / "cli.py")]


def compare(work, ours, peer_name, peer):
    own, other = timed(ours, 0.5), timed(peer, 0.5)
    row(work, seconds(own), peer_name, seconds(other), times(other / own))


def command(*words, **options):
    return partial(subprocess.run, [str(word) for word in words], check=True, capture_output=True, **options)


def frame_of(X, Y):
    return pd.DataFrame(np.round(X, 6)).add_prefix("x").join(pd.DataFrame(Y).add_prefix("y"))


def write_arff(path, X, Y):
    header = [f"@relation 'made: -C -{Y.shape[1]}'"] + [f"@attribute x{j} numeric" for j in range(X.shape[1])]
    header += [f"@attribute y{j} {{0,1}}" for j in range(Y.shape[1])] + ["@data"]
    if sparse.issparse(X):
        both = sparse.hstack([X, Y], format="lil")
        lines = ["{" + ",".join(f"{j} 1" for j in columns) + "}" for columns in both.rows]
    else:
        lines = frame_of(X, Y).to_csv(header=False, index=False).splitlines()
    path.write_text("\n".join(header + lines))


def readers():
    heading(
        "Reading a file of 50 features and 10 labels (sparse: 2,000 features)",
        "work",
        "ours",
        "peer",
        "its time",
        "ratio",
    )
    for rows in 300, 20_000:
        X, Y = generated(rows, 50, 10)
        frame, words = (
            frame_of(X, Y),
            sparse.random_array((rows, 2000), density=0.03, rng=0, format="csr").sign(),
        )
        formats = {
            "dense.arff": (
                lambda p, X=X, Y=Y: write_arff(p, X, Y),
                "liac-arff",
                lambda p: np.array(arff.loads(p.read_text(), encode_nominal=True)["data"]),
            ),
            "sparse.arff": (
                lambda p, X=words, Y=Y: write_arff(p, X, Y),
                "liac-arff",
                lambda p: arff.loads(p.read_text(), True, arff.COO),
            ),
            "table.csv": (partial(frame.to_csv, index=False), "pandas", pd.read_csv),
            "table.jsonl": (
                partial(frame.to_json, orient="records", lines=True),
                "pandas",
                partial(pd.read_json, lines=True),
            ),
            "table.parquet": (frame.to_parquet, "pandas", pd.read_parquet),
            "table.xlsx": (partial(frame[:3000].to_excel, index=False), "pandas", pd.read_excel),
            "arrays.npz": (partial(np.savez, X=X, Y=Y), "NumPy", lambda p: dict(np.load(p))),
            "arrays.mat": (partial(scipy.io.savemat, mdict={"X": X, "Y": Y}), "SciPy", scipy.io.loadmat),
            "words.svm": (
                lambda p, X=words, Y=Y: dump_svmlight_file(X, Y, str(p), multilabel=True),
                "scikit-learn",
                partial(load_svmlight_file, multilabel=True),
            ),
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, (write, peer_name, peer) in formats.items():
                write(path := Path(folder, name))
                ours = partial(lw.load_data, path, -10 if name.startswith("table") else None)
                compare(
                    f"{name}, {min(rows, 3000) if 'xlsx' in name else rows:,} rows",
                    ours,
                    peer_name,
                    partial(peer, path),
                )
    for name in "yeast", "scene", "bibtex":
        path = build(DataSource, name).provide()[0].path
        peer = partial(arff.loads, path.read_text(), True, arff.COO if name == "bibtex" else arff.DENSE)
        compare(path.name, partial(lw.load_data, path), "liac-arff", peer)


def five_metrics(Y, scores):
    metrics.hamming_loss(Y, scores > 0.5)
    metrics.label_ranking_loss(Y, scores)
    metrics.coverage_error(Y, scores)
    metrics.label_ranking_average_precision_score(Y, scores)
    return 1 - Y[np.arange(len(Y)), scores.argmax(axis=1)].mean()


def models():
    heading("Metrics, models and start-up", "work", "ours", "peer", "its time", "ratio")
    rng = np.random.default_rng()
    for shape in (200, 6), (100_000, 100):
        Y, scores = (rng.random(shape) < 0.1).astype(int), rng.random(shape)
        compare(
            f"five metrics, {shape[0]:,} by {shape[1]}",
            partial(lw.measure, Y, scores),
            "scikit-learn",
            partial(five_metrics, Y, scores),
        )
    X, Y, X_test, _ = first_fold(*generated(2400, 100, 14))
    model, peer = lw.load_recipe("cc").fit(X, Y), ClassifierChain(LogisticRegression()).fit(X, Y)
    with tempfile.TemporaryDirectory() as folder:
        file, pickled = Path(folder, "model.npz"), Path(folder, "model.pickle")
        compare(
            "saving a chain",
            partial(model.save, file),
            "pickle",
            lambda: pickled.write_bytes(pickle.dumps(peer)),
        )
        compare(
            "loading it", partial(lw.load_model, file), "pickle", lambda: pickle.loads(pickled.read_bytes())
        )
        for count in 1, 240:
            ours, theirs = (partial(each.predict, X_test[:count]) for each in (lw.load_model(file), peer))
            compare(f"predicting {count} row{'s' * (count > 1)} with it", ours, "`ClassifierChain`", theirs)
        python = partial(command, sys.executable, "-c", env=os.environ | {"PYTHONPATH": str(ROOT / "src")})
        loading = python(f"import labelweave; labelweave.load_model({str(file)!r})")
        compare(
            "a new process that loads it",
            loading,
            "importing `sklearn.multioutput`",
            python("import sklearn.multioutput"),
        )


def commands():
    heading("Whole commands, start-up included", "command", "300 rows", "20,000 rows")
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in 300, 20_000:
            frame = frame_of(*generated(rows, 20, 6)).astype(object)
            frame.iloc[rows // 3 :, -6:] = None
            frame.to_csv(Path(folder, "d.csv"), index=False)
            for line in [
                "describe d.csv --labels y*",
                "recipe mlgc --data d.csv --labels y* --folds 3",
                "fit socc --data d.csv --labels y* --out m.npz",
                "predict m.npz --data d.csv --out p.csv",
                "explain m.npz --data d.csv",
                "suggest m.npz --data d.csv",
            ]:
                found.setdefault(line, []).append(
                    seconds(timed(command(*CLI, *line.split(), cwd=folder), 1.0))
                )
    for line, cells in found.items():
        row(f"`{line.split(' --')[0].removesuffix(' d.csv').removesuffix(' m.npz')}`", *cells)


def workers():
    heading(
        "`compare`: socc and lift on image, scene and yeast, two repeats, with the report",
        "workers",
        "time",
        "ratio",
    )
    study = {"recipes": ["socc", "lift"], "data": ["image", "scene", "yeast"], "repeats": 2}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(json.dumps(study))
        run = partial(command, *CLI, "compare", "study.yaml", "--out", "out", cwd=folder)
        one = timed(
            run("--fresh", preexec_fn=lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})), 0
        )
        row("one process, held to one core", seconds(one), "")
        for title, words in (
            ("two processes", ["--fresh", "--jobs", "2"]),
            ("a rerun, with every fold stored", []),
        ):
            spent = timed(run(*words), 0)
            row(title, seconds(spent), f"{one / spent:.2f}x")


SECTIONS = {"readers": readers, "models": models, "commands": commands, "workers": workers}
