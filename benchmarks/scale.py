"""Time and peak memory on large inputs, each in a process of its own; and what each approximation costs."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import ROOT, generated, heading, lw, row, run_sections, seconds

from labelweave.core import NeighbourIndex
from labelweave.core.data import samples


def peak_gib():
    status = Path("/proc/self/status")
    if status.exists():  # Linux's ru_maxrss would include the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def job(recipe, source):
    """Runs in the child: fit, and predict 2,000 new rows or the data's own test rows."""
    if recipe == "predict":
        from labelweave.__main__ import main

        started = time.perf_counter()
        main(["predict", f"{source}.npz", "--data", f"{source}.csv", "--out", f"{source}-out.csv"])
        return {"seconds": time.perf_counter() - started}
    if isinstance(source, str):
        data = lw.load_data(source, test=source.replace("-train", "-test") if "-train" in source else None)
        result = lw.evaluate(recipe, data, split="given")
        return {"seconds": result.seconds, "precision": result.metrics["average_precision"]["mean"]}
    rows, features, labelled = source
    X, Y = generated(rows + 2000, features, 20, seed=rows)
    truth, Y = Y[:2000].copy(), Y[2000:].astype(np.float32)
    Y[int(labelled * rows) :] = np.nan
    started = time.perf_counter()
    model = lw.load_recipe(recipe).fit(X[2000:], Y)
    found = {"precision": lw.measure(truth, model.predict_proba(X[:2000]))["average_precision"]}
    found["seconds"] = time.perf_counter() - started
    if recipe == "mlgc":
        found["gib"] = peak_gib()
        index, queries = (
            model.fitted.predictor.inner.linker.index,
            model.fitted.encoding.transform(model.conformed(X[:300])),
        )
        pairs = zip(index.search(queries, 10)[0], NeighbourIndex(index.X).search(queries, 10)[0])
        found["recall"] = np.mean([len(np.intersect1d(*pair)) / 10 for pair in pairs])
    return found


def in_child(recipe, source):
    words = [sys.executable, __file__, "--job", json.dumps([recipe, source])]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)


def report(title, found, earlier=None):
    growth = f"{found['seconds'] / earlier['seconds']:.1f}x" if earlier else ""
    extras = [f"{found[key]:.3f}" if key in found else "" for key in ("precision", "recall")]
    row(title, seconds(found["seconds"]), growth, f"{found['gib']:.2f} GiB", *extras)


def growth():
    heading(
        "Scale",
        "work",
        "time",
        "growth for ten times the rows",
        "peak memory",
        "average precision",
        "true neighbours found",
    )
    curves = {}
    for recipe, features, labelled, largest in (
        ("socc", 100, 1, 5),
        ("auto", 100, 1, 5),
        ("mlgc", 50, 0.01, 6),
    ):
        found = curves[recipe] = {}
        for rows in (10**power for power in range(largest - 2, largest + 1)):
            found[rows] = in_child(recipe, [rows, features, labelled])
            report(f"{recipe}, {rows:,} rows by {features}", found[rows], found.get(rows // 10))
    with tempfile.TemporaryDirectory() as folder:
        stem, found = f"{folder}/rows", curves.setdefault("predict from CSV", {})
        X, Y = generated(10_000, 20, 6)
        lw.load_recipe("socc").fit(X[:2000], Y[:2000]).save(f"{stem}.npz")
        body = "".join(",".join(f"{value:.4f}" for value in values) + "\n" for values in X)
        for rows in 10_000, 100_000, 1_000_000:
            Path(f"{stem}.csv").write_text(
                ",".join(f"x{j}" for j in range(20)) + "\n" + body * (rows // 10_000)
            )
            found[rows] = in_child("predict", stem)
            report(f"predict, CSV of {rows:,} rows by 20", found[rows], found.get(rows // 10))
    text = Path(os.environ.get("LABELWEAVE_DATA", ""), "goemotions", "goemotions-train.csv")
    for recipe, name in [("socc", "tmc2007"), ("auto", "bibtex")] + [("auto", str(text))] * text.exists():
        report(f"{recipe}, {Path(name).stem.removesuffix('-train')}", in_child(recipe, name))
    plot(curves)


def plot(curves):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    figure = Figure((8, 3), layout="constrained")
    for axes, key, title in zip(figure.subplots(1, 2), ("seconds", "gib"), ("seconds", "peak memory, GiB")):
        for name, found in curves.items():
            axes.loglog(list(found), [point[key] for point in found.values()], "o-", label=name)
        axes.set(xlabel="rows", ylabel=title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "growth.svg", metadata={"Date": None})


def approximations():
    heading(
        "Average precision with each approximation, and without",
        "approximation",
        "data",
        "exact",
        "approximate",
        "loss",
    )

    def compare(title, recipe, rows, exact, approximate, labelled=1.0, labels=10):
        X, Y = generated(rows + 5000, 50, labels, seed=7)
        known, found = np.where(np.arange(rows)[:, None] < labelled * rows, Y[5000:], np.nan), []
        for settings in exact, approximate:
            settings = dict(settings)
            samples.EXACT_SEARCH_ROWS = settings.pop("exact_search_rows", usual)
            scores = lw.load_recipe(recipe, settings).fit(X[5000:], known).predict_proba(X[:5000])
            found.append(lw.measure(Y[:5000], scores)["average_precision"])
        row(title, f"generated, {rows:,} rows", *found, f"{found[0] - found[1]:+.4f}")

    def compare_on(title, recipe, name, exact, approximate, **protocol):
        results = [
            lw.evaluate(lw.load_recipe(recipe, each), name, jobs=0, **protocol)
            for each in (exact, approximate)
        ]
        found = [result.metrics["average_precision"]["mean"] for result in results]
        row(title, name, *found, f"{found[0] - found[1]:+.4f}")

    usual = samples.EXACT_SEARCH_ROWS
    compare_on("affinity propagation on a neighbour graph", "socc", "image", {"neighbours": None}, {})
    compare("exemplars from 3,000 rows of a side", "socc", 6000, {"max_rows": 6000}, {})
    compare(
        "k-means from 10,000 rows of a side, at most 300 centres",
        "lift",
        16_000,
        {"max_rows": 10**6, "max_centres": 10**6},
        {},
        labels=5,
    )
    compare_on("marginals from 128 draws (against 4,096)", "pcc", "yeast", {"draws": 4096}, {})
    compare("neighbours from cells", "mlgc", 60_000, {"exact_search_rows": 10**9}, {}, labelled=0.05)
    kernels = {"method": "kernel_views"}
    compare("low-rank kernels", "br", 9000, kernels | {"method.exact_rows": 9000}, kernels)
    compare_on(
        "low-rank kernels, within auto",
        "auto",
        "bibtex",
        {},
        {"members.0.method.exact_rows": 1},
        split="given",
    )
    forest = {"method": "forest", "method.trees": 50}
    compare("trees from 25,000 rows", "br", 60_000, forest | {"method.max_rows": 10**6}, forest)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        outcome = job(*json.loads(sys.argv[2]))
        print(json.dumps({"gib": peak_gib()} | outcome))
    else:
        run_sections(__doc__, {"growth": growth, "approximations": approximations})
