"""Very many labels: auto and label-tree beside Omikuji, and how time, memory and model size grow with the labels.

Each fit runs in a new process, so that its peak memory is its own. Times cover fitting and the test rows' best labels.
"""

import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from common import heading, lw, row, run_sections, seconds
from many_labels_data import tagged_rows
from scipy import sparse

from labelweave.core.numerics.arrays import scale_columns, unit_rows

COLUMNS = "precision at 1, 3, 5", "time", "CPU time", "peak memory", "model"
TEST_ROWS = 5000


def delicious():
    data = lw.load_data("delicious")
    X, Y, cut = sparse.csr_array(data.X), data.labels.listed, data.test_from
    return X[:cut], Y[:cut], X[cut:], Y[cut:]


def generated(rows, labels):
    X, Y = tagged_rows(rows + TEST_ROWS, labels)
    return X[:rows], Y[:rows], X[rows:], Y[rows:]


def texts(labels, tags_in_a_row):
    """A thousand texts of made-up words, with tags drawn at random, to train on and to score."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(letters) for letters in rng.choice(list("acdefhilmnorstuw"), (5000, 7))])
    frame = pd.DataFrame({"text": [" ".join(words[rng.zipf(1.2, 40) % 5000]) for _ in range(1000)]})
    tags = rng.integers(labels, size=(1000, tags_in_a_row))
    Y = sparse.csr_array((np.ones(tags.size), (np.arange(tags.size) // tags_in_a_row, tags.ravel())))
    return frame, Y > 0, frame, None


def ours(recipe, X, Y, X_test, folder):
    model = lw.load_recipe(recipe)
    return lambda: model.fit(X, Y).predict_top(X_test, 5)[0], lambda: model.save(folder / "model")


def peer(_, X, Y, X_test, folder):
    """Omikuji at its defaults, on TF-IDF rows of length 1. Writing its input file is not timed."""
    import omikuji

    rarity = 1 + np.log((1 + X.shape[0]) / (1 + np.bincount(X.indices, minlength=X.shape[1])))
    rows, test_rows = (
        [list(zip(*pairs)) for pairs in zip(own.rows, own.data)]
        for own in (unit_rows(scale_columns(part, rarity)).tolil() for part in (X, X_test))
    )
    with open(folder / "train", "w") as file:
        print(*X.shape, Y.shape[1], file=file)
        for tags, pairs in zip(Y.tolil().rows, rows):
            print(",".join(map(str, tags)), *(f"{column}:{value:.5f}" for column, value in pairs), file=file)
    del rows
    models = []

    def work():
        models.append(omikuji.Model.train_on_data(str(folder / "train")))
        return np.array([[label for label, _ in models[0].predict(pairs, top_k=5)] for pairs in test_rows])

    return work, lambda: models[0].save(str(folder / "model"))


def measured(name, make, *arguments):
    for stream in 1, 2:  # Omikuji draws progress bars.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    X, Y, X_test, Y_test = make(*arguments)
    with tempfile.TemporaryDirectory() as path:
        work, save = (peer if name == "Omikuji" else ours)(name, X, Y, X_test, Path(path))
        started, used = time.perf_counter(), time.process_time()
        try:
            best = work()
        except MemoryError as error:
            return "", seconds(time.perf_counter() - started), "", "", f"refused: {error}"
        times = time.perf_counter() - started, time.process_time() - used
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        save()
        size = sum(file.stat().st_size for file in Path(path).rglob("*") if file.name != "train")
    precisions = ""
    if Y_test is not None:
        hits = Y_test[np.arange(len(best))[:, None], best].toarray()
        precisions = ", ".join(f"{100 * hits[:, :k].mean():.1f}" for k in (1, 3, 5))
    return precisions, *map(seconds, times), f"{peak:.2f} GiB", f"{size / 1e6:.0f} MB"


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measured, *arguments).result()


def beside_omikuji():
    heading("Beside Omikuji", "data", "model", *COLUMNS)
    for name in "auto", "label-tree", "Omikuji":
        row("delicious", name, *in_new_process(name, delicious))
    for name in "auto", "Omikuji":
        row("100,000 rows, 30,000 labels", name, *in_new_process(name, generated, 100_000, 30_000))


def few_texts():
    heading("1,000 texts", "labels", "recipe", *COLUMNS[1:])
    for recipe, labels, tags in ("auto", 100, 5), ("auto", 1000, 5), ("auto", 10_000, 20), ("br", 10_000, 20):
        row(f"{labels:,}", recipe, *in_new_process(recipe, texts, labels, tags)[1:])


def growth():
    heading("auto, with three labels a row", "rows", "labels", *COLUMNS)
    for rows in 2000, 20_000:
        for labels in 300, 3000, 30_000:
            row(f"{rows:,}", f"{labels:,}", *in_new_process("auto", generated, rows, labels))


if __name__ == "__main__":
    run_sections(__doc__, {"omikuji": beside_omikuji, "texts": few_texts, "growth": growth})
