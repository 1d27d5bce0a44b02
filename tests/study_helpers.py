from pathlib import Path

import numpy as np
import pandas as pd
from helpers import generated

SMALL = {"recipes": ["br", "llsf"], "data": ["d.npz"], "folds": 3, "metrics": ["hamming_loss"]}


def results(folder="out"):
    return pd.read_csv(Path(folder, "results.csv"))


def stored(folder="out"):
    return list(Path(folder, "folds").glob("*.json"))


def saved(name="d.npz", rows=90, labels=4, seed=0):
    X, Y = generated(rows, 6, labels, seed)
    np.savez(name, X=X, Y=Y)
    return X, Y


def saved_split(rows=160):
    """A data entry whose second half is for testing, and that half's labels."""
    X, Y = generated(rows, 6, 4)
    half = rows // 2
    np.savez("train.npz", X=X[:half], Y=Y[:half])
    np.savez("test.npz", X=X[half:], Y=Y[half:])
    return {"data": "train.npz", "test": "test.npz", "name": "d"}, Y[half:]


def table(text, caption):
    """The lines of the first printed table whose caption starts so."""
    return next(block for block in text.split("\n\n") if block.startswith(caption)).splitlines()[1:]


def places_that_say(comparison, words):
    """The LaTeX files with these words. Every other form of the report must have them as often."""
    files = [*Path("out/tables").iterdir(), Path("out/findings.tex")]
    places = {path.stem for path in files if words in path.read_text()}
    assert Path("out/tables.tex").read_text().count(words) == len(places - {"findings"})
    assert Path("out/report.html").read_text().count(words) >= len(places)
    assert comparison.text.count(words) == len(places)
    return places
