"""Accuracy of the recipes, and of `suggest` in a simulation."""

from dataclasses import replace

import numpy as np
from common import FIVE_METRICS, SIX, heading, lw, row, run_sections

from labelweave.core import fold_tasks

OTHERS = (
    "br cc ecc pcc oocc lift lf-lplc ml-dfl mlfe ml-knn imlla cml-knn llsf lsf-ci rank-lsvm lp rakel mlgc lgc"
)


def means(recipe, data, **protocol):
    return [figures["mean"] for figures in lw.evaluate(recipe, data, jobs=0, **protocol).metrics.values()]


def papers():
    heading("socc.yaml", "data", *FIVE_METRICS, "links", "lift.yaml's average precision")
    for name in SIX:
        result = lw.evaluate("socc", name, jobs=0).to_dict()
        figures = [metric["mean"] for metric in result["metrics"].values()]
        row(name, *figures, f"{result['counts']['links']:.1f}", means("lift", name)[-1])
    heading(
        "Exact match / micro-F1 / macro-F1, with the test rows in the graph", "recipe", "emotions", "yeast"
    )
    for title, recipe, settings in [
        ("lgc.yaml", "lgc", {}),
        ("mlgc.yaml", "mlgc", {}),
        ("mlgc.yaml at alpha 0.5", "mlgc", {"alpha": 0.5}),
        ("the same, cut at 0.5", "mlgc", {"alpha": 0.5, "thresholder": "fixed"}),
        ("mlgc-tuned.yaml", "mlgc-tuned", {}),
    ]:
        found = [means(lw.load_recipe(recipe, settings), name)[:3] for name in ("emotions", "yeast")]
        row(title, *(" / ".join(f"{value:.3f}" for value in values) for values in found))


def frequencies(data):
    Y, found = data.Y, []
    for task in fold_tasks(lw.load_recipe("br", {"folds": 3}).recipe, data, 0):
        scores = np.tile(np.delete(Y, task.test, axis=0).mean(axis=0), (len(task.test), 1))
        found.append(lw.measure(Y[task.test], scores)["average_precision"])
    return float(np.mean(found))


def others():
    names = [name for name in SIX if name != "cal500"]
    datasets = [lw.load_data(name) for name in names]
    heading("Average precision of the other recipes, three folds", "recipe", *names)
    row("label frequencies", *(f"{frequencies(data):.3f}" for data in datasets))
    for recipe in OTHERS.split():
        row(
            recipe,
            *(f"{means(recipe, data, folds=3, metrics=['average_precision'])[0]:.3f}" for data in datasets),
        )


def labelling_run(recipe, data, seed, suggested, start=100, batch=50, batches=4):
    """Test-row metrics after labelling `batches` more batches, suggested or random."""
    order = np.random.default_rng(seed).permutation(len(data.Y))
    test, pool = np.split(order, [len(order) // 3])
    X, Y, known = data.X[pool], data.Y[pool], np.arange(len(pool)) < start
    for step in range(batches + 1):
        if suggested or step == batches:
            settings = {"goal": "hamming_loss"} if recipe == "auto" else {}
            model = lw.load_recipe(recipe, settings).fit(X, np.where(known[:, None], Y, np.nan))
        waiting = np.flatnonzero(~known)
        if step < batches:
            rows = replace(data.take(pool), found_labels=data.labels.take(pool).hide(waiting))
            known[lw.suggest(model, rows, batch) if suggested else waiting[:batch]] = True
    metrics = ["average_precision", "micro_f1", "hamming_loss"]
    return list(
        lw.measure(
            data.Y[test], model.predict_proba(data.X[test]), model.predict(data.X[test]), metrics
        ).values()
    )


def suggestions(runs=20):
    columns = [
        f"{metric}: random / suggested (gain)" for metric in ("average precision", "micro-F1", "Hamming loss")
    ]
    heading(
        f"From 100 labelled rows to 300, in batches of 50; mean of {runs} runs, ± standard error",
        "data",
        "recipe",
        *columns,
    )
    for name in "scene", "yeast":
        data = lw.load_data(name)
        for recipe in "auto", "socc":
            random, picked = (
                np.array([labelling_run(recipe, data, seed, side) for seed in range(runs)]) for side in (0, 1)
            )
            errors = (picked - random).std(axis=0, ddof=1) / np.sqrt(runs)
            figures = zip(random.mean(axis=0), picked.mean(axis=0), errors)
            row(name, recipe, *(f"{a:.3f} / {b:.3f} ({b - a:+.4f} ± {error:.4f})" for a, b, error in figures))


if __name__ == "__main__":
    run_sections(__doc__, {"papers": papers, "others": others, "suggest": suggestions})
