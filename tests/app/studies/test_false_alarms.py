"""Two equally good methods: ridge regression on either half of features that matter alike.

LABELWEAVE_SIMULATION_RUNS=1000 gives a larger simulation with more metrics, and `-s` shows its rates.
"""

import os
from dataclasses import replace

import numpy as np
import pytest

import labelweave as lw
from labelweave.app.studies import statistics
from labelweave.app.studies.outcome import Cell
from labelweave.app.studies.runs import run_of
from labelweave.app.studies.significance import Friedman, paired_p
from labelweave.core import Dataset, Labels, Table, fold_tasks

RUNS = int(os.environ.get("LABELWEAVE_SIMULATION_RUNS", 250))
LARGE = RUNS > 250
METRICS = ["hamming_loss"] + ["average_precision", "micro_f1", "macro_f1", "macro_auc"] * LARGE
ROWS, FEATURES, LABELS = 120, 5, 4
WEIGHTS = np.random.default_rng(1).standard_normal((FEATURES, LABELS))
CASES = {
    "folds": {"folds": 5},
    "repeats": {"folds": 10, "repeats": 5} if LARGE else {"folds": 4, "repeats": 2},
    "partly labelled": {"folds": 5},
    "given": {"split": "given", "repeats": 2},
    "given, seeded": {"split": "given", "repeats": 3},
    "given, grouped": {"split": "given"},
}


def data_for(case, signal, rng):
    X = rng.standard_normal((ROWS, 2 * FEATURES))
    Y = signal * (X[:, :FEATURES] + X[:, FEATURES:]) @ WEIGHTS + rng.standard_normal((ROWS, LABELS)) > 0
    rows = np.arange(ROWS).repeat(4 if case in ("partly labelled", "given, grouped") else 1)
    known = np.ones((len(rows), LABELS), bool)
    if case == "partly labelled":
        known[np.arange(len(rows)) % 4 > 0] = False
    table = Table(X[rows], groups=rows if case == "given, grouped" else None)
    return Dataset(table, Labels(Y[rows] & known, known, tuple("abcd")), "d", test_from=len(rows) // 2)


def cell(tasks, columns, jitter, rng):
    runs = []
    for task in tasks:
        X, labels = task.data.table.numbers[:, columns], task.data.labels
        train = task.train[labels.is_labelled[task.train]]
        weights = np.linalg.solve(
            X[train].T @ X[train] + np.eye(FEATURES), X[train].T @ (labels.positive[train] - 0.5)
        )
        scores = 0.5 + X[task.test] @ (weights + jitter * rng.standard_normal(weights.shape))
        runs.append(run_of(task, task.scored(scores, scores > 0.5)))
    return Cell(tasks, runs)


@pytest.mark.parametrize("signal", [0.1, 0.5] if LARGE else [0.3])
@pytest.mark.parametrize("case", CASES)
def test_tests_on_one_data_set(case, signal):
    rng, p = np.random.default_rng(0), []
    recipe = lw.load_recipe("br", CASES[case] | {"metrics": METRICS}).recipe
    for run in range(RUNS):
        tasks = fold_tasks(recipe, data_for(case, signal, rng), run)
        halves = slice(FEATURES), slice(FEATURES, None)
        first, second = (cell(tasks, half, 0.05 * (case == "given, seeded"), rng) for half in halves)
        p.append([paired_p(first, second, metric) for metric in METRICS])
    rates = (np.array(p) < 0.05).mean(axis=0)
    print(case, signal, dict(zip(METRICS, rates.tolist())))
    assert not np.isnan(p).any()
    assert rates.max() <= 0.08


@pytest.mark.parametrize(("methods", "datasets"), [(3, 4), (3, 8), (6, 7), (4, 20)] if LARGE else [(4, 8)])
def test_tests_across_data_sets(methods, datasets):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(2 * RUNS):
        losses = rng.standard_normal((methods, datasets)).round(1)
        test = Friedman(statistics.mean_ranks(losses), datasets, *statistics.friedman(losses))
        apart = np.ptp(test.ranks) >= test.critical_difference
        alarms.append(
            [test.rejects, apart, test.against(0)[0].min() < 0.05, statistics.wilcoxon(*losses[:2]) < 0.05]
        )
    rates = np.mean(alarms, axis=0)
    print(
        methods, datasets, dict(zip(["Friedman", "Nemenyi", "control", "Wilcoxon"], rates.round(3).tolist()))
    )
    assert rates.max() <= 0.08


@pytest.mark.parametrize("case", ["folds", "given"])
def test_a_real_difference_is_found(case):
    rng = np.random.default_rng(0)
    tasks = fold_tasks(lw.load_recipe("br", CASES[case]).recipe, data_for(case, 1.0, rng), 0)
    good = cell(tasks, slice(FEATURES), 0, rng)
    wrong = Cell(
        tasks, [run_of(task, task.scored(1.0 * task.truth.negative, task.truth.negative)) for task in tasks]
    )
    assert paired_p(good, wrong, "hamming_loss") < 0.001
    assert np.isnan(paired_p(good, replace(wrong, runs=[None] * len(tasks)), "hamming_loss"))
