"""auto-text beside frozen embeddings, SetFit and auto. The data is in $LABELWEAVE_DATA; docs/text.md says how."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import text_peers
from common import ROOT, heading, lw, row, run_sections, seconds, timed, times

from labelweave.core.numerics.budget import rows_will_recur
from labelweave.plugins.encoders.language.checkpoint import load_model
from labelweave.plugins.encoders.language.hub import ENGLISH, MULTILINGUAL
from labelweave.plugins.encoders.language.memory import read_afresh

DATA = Path(os.environ.get("LABELWEAVE_DATA", ""))
SETS = ["banking", "goemotions", "netflix", "reuters", "duee"]
METRICS = ["average_precision", "micro_f1"]
VECTORS = {"encode.text": "language_model"}
OURS = {
    "auto": ("auto", {}),
    "socc": ("socc", VECTORS),
    "mlgc": ("mlgc", VECTORS),
    "auto-text": ("auto-text", {}),
}


@cache
def few(name, part):
    return pd.read_csv(DATA / "few" / name / f"{part}.csv", keep_default_na=False)


def partly_labelled(name, rows):
    pool = few(name, "pool")
    return lw.load_data(
        pool.assign(tags=pool.tags.where(pool.index.isin(rows), "")), label_list=few(name, "labels")
    )


def quality(model, test, metrics=METRICS):
    scores, margins = model.fitted.decide(model.conformed(test))
    return list(lw.measure(test.tags, scores, margins > 0, metrics, model.label_names_).values())


def peer_quality(name, rows, peer):
    data, test = partly_labelled(name, rows), few(name, "test")
    scores = peer(few(name, "pool").text[rows], data.labels.positive[rows] * 1, test.text)
    return list(lw.measure(test.tags, scores, None, METRICS, data.label_names).values())


def cell(figures):
    return "" if figures is None else " / ".join(f"{value:.3f}" for value in figures)


@cache
def setfit(name):
    """Its figures from the first 100 rows, and the seconds that its fit took."""
    rows = np.arange(100)
    texts, Y = few(name, "pool").text[rows], partly_labelled(name, rows).labels.positive[rows] * 1
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        body = text_peers.fit_setfit(model_for(name), texts, Y)
    spent = time.perf_counter() - started
    return peer_quality(name, rows, lambda *given: text_peers.setfit_scores(body, *given)), spent


def model_for(name):
    return MULTILINGUAL if name == "duee" else ENGLISH


def table(setfit_sets=("banking", "goemotions")):
    heading("Average precision / micro-F1", "set", "labelled rows", "frozen", "SetFit", *OURS)
    found = {}
    for name in SETS:
        for count in 0, 100, 300, 1000:
            splits = [np.arange(count), np.arange(count, 2 * count)][: 2 if count == 100 else 1]
            line = dict.fromkeys(["frozen", "SetFit", *OURS])
            for title, (recipe, settings) in OURS.items():
                if count or title == "auto-text":
                    with rows_will_recur():
                        models = (
                            lw.load_recipe(recipe, settings).fit(partly_labelled(name, rows))
                            for rows in splits
                        )
                        line[title] = np.mean([quality(model, few(name, "test")) for model in models], axis=0)
            if count:
                frozen = lambda *given, name=name: text_peers.frozen(model_for(name), *given)  # noqa: E731
                line["frozen"] = np.mean([peer_quality(name, rows, frozen) for rows in splits], axis=0)
            if count == 100 and name in setfit_sets:
                line["SetFit"] = setfit(name)[0]
            found.setdefault(count, []).append(list(line.values()))
            row(name, f"{count:,}", *map(cell, line.values()))
    for count, lines in found.items():
        means = (
            None if any(each is None for each in column) else np.mean(column, axis=0)
            for column in zip(*lines)
        )
        row("**mean**", f"{count:,}", *map(cell, means))


def agreement():
    heading("Pooled vectors against sentence-transformers'", "model", "texts", "lowest cosine")
    for name in ENGLISH, MULTILINGUAL:
        ours, texts = load_model(name), [text for each in SETS for text in few(each, "test").text[:100]]
        # sentence-transformers cuts a long text short, so only texts of one window can agree.
        readings = {
            text: each for text, each in zip(texts, read_afresh(ours, texts)) if len(each.ids) <= ours.window
        }
        theirs = text_peers.sentence_transformer(name).encode(list(readings), normalize_embeddings=True)
        cosines = np.einsum("ij,ij->i", [each.pooled for each in readings.values()], theirs, dtype=float)
        row(name, len(readings), f"{cosines.min():.6f}")


def command_seconds(*words):
    return timed(
        lambda: subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True), 10
    )


def speed():
    heading("Speed, with both cores", "work", "ours", "peer", "ratio")

    def compared(work, ours, theirs):
        row(work, seconds(ours), seconds(theirs), times(theirs / ours))

    ours, theirs = load_model(ENGLISH), text_peers.sentence_transformer(ENGLISH)
    for title, name, count in ("1,000 short texts", "goemotions", 1000), ("300 longer texts", "netflix", 300):
        texts = few(name, "test").text[:count].tolist()
        ours_spent = timed(lambda texts=texts: read_afresh(ours, texts), 5)
        compared(
            f"{title} against sentence-transformers",
            ours_spent,
            timed(lambda texts=texts: theirs.encode(texts), 5),
        )

    with tempfile.TemporaryDirectory() as folder:
        model, test = Path(folder, "model.npz"), DATA / "few" / "goemotions" / "test.csv"
        lw.load_recipe("auto-text").fit(partly_labelled("goemotions", range(100))).save(model)
        script = (
            "import csv, sentence_transformers as st\n"
            f"texts = [line['text'] for line in csv.DictReader(open({str(test)!r}))]\n"
            f"st.SentenceTransformer({ENGLISH!r}, local_files_only=True).encode(texts)"
        )
        predicting = command_seconds(ROOT / "cli.py", "predict", model, "--data", test)
        compared(
            "`predict` on 1,000 short texts, against a script that only encodes them",
            predicting,
            command_seconds("-c", script),
        )

        for name in "banking", "goemotions":
            pool = few(name, "pool")
            for title, frame in ("alone", pool[:100]), (f"among {len(pool):,}", pool):
                frame.assign(tags=frame.tags.where(frame.index < 100, "")).to_csv(
                    rows := Path(folder, "rows.csv"), index=False
                )
                fitting = command_seconds(ROOT / "cli.py", "fit", "auto-text", "--data", rows, "--out", model)
                compared(
                    f"`fit` on 100 {name} rows {title}, against SetFit's training", fitting, setfit(name)[1]
                )


def mixed_table():
    frame = pd.read_csv(DATA / "netflix" / "netflix_titles.csv.gz").rename(columns={"listed_in": "tags"})
    frame = frame.sample(frac=1, random_state=0).reset_index(drop=True)
    training, test = frame.assign(tags=frame.tags.where(frame.index < 600)), frame[600:2600]
    texts = lw.load_data(training).table.with_role("text")
    heading("The Netflix table with 600 rows labelled", "recipe", "columns", "average precision / micro-F1")
    for recipe, title, columns in (
        ("auto-text", "all", frame.columns),
        ("auto-text", ", ".join(texts), [*texts, "tags"]),
        ("auto-text", "title, description", ["title", "description", "tags"]),
        ("auto-text", "all but " + ", ".join(texts), frame.columns.drop(texts)),
        ("auto", "all", frame.columns),
    ):
        with rows_will_recur():
            row(
                recipe,
                title,
                cell(quality(lw.load_recipe(recipe).fit(lw.load_data(training[columns])), test)),
            )


def whole_sets():
    heading("Whole data sets, training file to test file", "data", "goal", "micro-F1 / macro-F1", "time")
    for name, ending, goals in (
        ("goemotions", "csv", ["micro_f1", "macro_f1"]),
        ("reuters", "csv.gz", ["micro_f1"]),
    ):
        train, test = (DATA / name / f"{name}-{part}.{ending}" for part in ("train", "test"))
        data = lw.load_data(train, test=test)
        for goal in goals:
            result = lw.evaluate(
                lw.load_recipe("auto-text", {"goal": goal}), data, metrics=["micro_f1", "macro_f1"]
            )
            row(
                name,
                goal,
                cell([figures["mean"] for figures in result.metrics.values()]),
                seconds(result.seconds),
            )


def scale(count=100_000):
    """Each text joins the start of one comment to the end of another, so that nearly all differ."""
    comments, rng = pd.read_csv(DATA / "goemotions" / "goemotions-train.csv"), np.random.default_rng(0)
    first, second = (comments.iloc[rng.integers(len(comments), size=count)].reset_index() for _ in range(2))
    texts = (
        first.text.str.split().str[:7].str.join(" ") + " " + second.text.str.split().str[-4:].str.join(" ")
    )
    heading(f"{count:,} short texts, all labelled", "command", "time", "peak memory")
    with tempfile.TemporaryDirectory() as folder:
        rows, model = Path(folder, "rows.csv"), Path(folder, "model.npz")
        pd.DataFrame({"text": texts, "tags": first.tags}).to_csv(rows, index=False)
        for words in (
            ("fit", "auto-text", "--out", model),
            ("predict", model, "--out", Path(folder, "out.csv")),
        ):
            started = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, ROOT / "cli.py", *words, "--data", rows], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert not status
            row(words[0], seconds(time.perf_counter() - started), f"{usage.ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    sections = {"agreement": agreement, "table": table, "speed": speed, "netflix": mixed_table}
    slow = {"whole": whole_sets, "scale": scale, "all-setfit": lambda: table(SETS)}
    run_sections(__doc__, sections | slow, optional=slow)
