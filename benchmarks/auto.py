"""auto.yaml beside BOOMER and three scikit-learn models, on the same folds. BOOMER needs Python 3.12 or later."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from auto_peers import PEERS
from common import FIVE_METRICS, SIX, heading, lw, narrow_indices, row, run_sections, seconds
from tables import measured_table, mixed_table

from labelweave.core import fold_tasks

SIGNS = np.array([1, 1, 1, 1, -1])


def contest(data, seed, peers=PEERS, **protocol):
    """Each contestant's mean metrics and total seconds, and auto's calibration error."""
    settings = {f"evaluate.{key}": value for key, value in protocol.items()}
    tasks = fold_tasks(lw.load_recipe("auto", settings).recipe, data, seed)
    found, spent, pooled = {name: [] for name in ["auto", *peers]}, dict.fromkeys(["auto", *peers], 0.0), []
    for task in tasks:
        train = task.train
        Y, truth = data.Y[train].astype(float), data.Y[task.test]
        rows = np.random.default_rng(task.fold).permutation(len(Y))
        kept, hidden = np.split(rows, [round(protocol.get("labelled", 1) * len(Y))])
        Y[hidden] = np.nan
        started = time.perf_counter()
        model = lw.load_recipe("auto", {"goal": "hamming_loss"}).fit(data.table[train], Y).fitted
        scores, margins = model.decide(data.table[task.test])
        spent["auto"] += time.perf_counter() - started
        found["auto"].append(lw.measure(truth, scores, margins > 0))
        pooled.append((truth, scores))
        # The peers get the same min-max scaling and one-hot columns, for free.
        kept = np.sort(kept)
        X, X_test = (
            narrow_indices(model.encoding.transform(data.table[part])) for part in (train[kept], task.test)
        )
        for name, peer in peers.items():
            started = time.perf_counter()
            outcome = peer(X, Y[kept].astype(int), X_test)
            spent[name] += time.perf_counter() - started
            found[name].append(lw.measure(truth, *outcome))
    means = {
        name: np.nanmean([list(fold.values()) for fold in folds], axis=0) for name, folds in found.items()
    }
    error = lw.measure(*map(np.vstack, zip(*pooled)), metrics=["calibration_error"])["calibration_error"]
    return means, spent, error


def versus_best(name, means, *more):
    """Prints auto's figures beside the best peer's, and returns how many it wins."""
    peers = [peer for peer in means if peer != "auto"]
    best = [min(peers, key=lambda peer, j=j: SIGNS[j] * means[peer][j]) for j in range(5)]
    wins = [SIGNS[j] * means["auto"][j] <= SIGNS[j] * means[peer][j] for j, peer in enumerate(best)]
    cells = [
        f"{'**' * won}{means['auto'][j]:.4f}{'**' * won} / {means[peer][j]:.4f} {peer[0].upper()}"
        for j, (peer, won) in enumerate(zip(best, map(int, wins)))
    ]
    row(name, *cells, *more)
    return sum(wins)


def six(seed):
    heading(
        f"Ten folds, seed {seed}: auto / best peer",
        "data",
        *FIVE_METRICS,
        "calibration error",
        "auto",
        "BOOMER",
    )
    wins, totals = 0, np.zeros(2)
    for name in SIX:
        means, spent, error = contest(lw.load_data(name), seed)
        totals += spent["auto"], spent["BOOMER"]
        wins += versus_best(name, means, error, seconds(spent["auto"]), seconds(spent["BOOMER"]))
    print(f"\nBest in {wins} of 30 cells, in {seconds(totals[0])} against BOOMER's {seconds(totals[1])}.")


def held_back():
    heading("Data that no setting was chosen on: auto / best peer", "data", *FIVE_METRICS)
    for name in "birds", "medical":
        versus_best(name, contest(lw.load_data(name), 0)[0])
    # One RBF SVM for each label takes too long on these.
    quick = {name: peer for name, peer in PEERS.items() if name != "RBF SVM"}
    for name in "bibtex", "tmc2007":
        versus_best(name, contest(lw.load_data(name), 0, quick, split="given")[0])


def small_tables(first_seed=2000):
    heading("Small tables, five folds: auto / best peer", "data", *FIVE_METRICS)
    tables = {name: measured_table(name) for name in ("wine", "diabetes", "breast_cancer", "digits")}
    tables |= {
        f"{['rules', 'smooth', 'linear'][s % 3]} {s}": mixed_table(s)
        for s in range(first_seed, first_seed + 9)
    }
    wins = 0
    for name, (X, Y) in tables.items():
        frame = pd.DataFrame(X).assign(**{f"y{j}": column for j, column in enumerate(Y.T)})
        wins += versus_best(
            f"{name} ({len(Y)} rows)", contest(lw.load_data(frame, -Y.shape[1]), 0, folds=5)[0]
        )
    print(f"\nBest in {wins} of {5 * len(tables)} cells.")


def few_labels():
    heading("5% of the training rows labelled: auto / extra trees", "data", *FIVE_METRICS)
    for name in SIX[:4]:
        versus_best(
            name, contest(lw.load_data(name), 0, {"extra trees": PEERS["extra trees"]}, labelled=0.05)[0]
        )


def goemotions():
    folder = Path(os.environ.get("LABELWEAVE_DATA", ""), "goemotions")
    if not folder.is_dir():
        print(
            "\ngoemotions needs goemotions-train.csv and goemotions-test.csv in $LABELWEAVE_DATA/goemotions/."
        )
        return
    data = lw.load_data(folder / "goemotions-train.csv", test=folder / "goemotions-test.csv")
    metrics = ["average_precision", "hamming_loss", "exact_match", "micro_f1", "macro_f1"]
    heading("goemotions, training file to test file", "goal", *metrics, "time")
    for goal in metrics[1:]:
        result = lw.evaluate(lw.load_recipe("auto", {"goal": goal}), data, split="given", metrics=metrics)
        row(goal, *(figures["mean"] for figures in result.metrics.values()), seconds(result.seconds))


if __name__ == "__main__":
    sections = {
        "six": lambda: six(0),
        "second": lambda: six(1),
        "held-back": held_back,
        "tables": small_tables,
    }
    run_sections(__doc__, sections | {"few-labels": few_labels, "goemotions": goemotions})
