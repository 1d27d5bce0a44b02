import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

import labelweave as lw
from labelweave.core import DataSource, Samples, build, labels_from_numbers

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
TICKETS = ROOT / "examples" / "tickets.csv"
FIXTURES = ROOT / "tests" / "fixtures"
CLI = [sys.executable, str(ROOT / "cli.py")]
REGISTRY = yaml.safe_load((ROOT / "registry.yaml").read_text())
RECIPES = list(REGISTRY["recipe"])

needs_shared = pytest.mark.skipif(not (SHARED / "datasets").is_dir(), reason="the public data is not here")


def generated(rows=200, features=8, labels=4, seed=0):
    spec = {"use": "generated", "rows": rows, "features": features, "labels": labels, "seed": seed}
    data = lw.load_data(build(DataSource, spec).provide()[0])
    return data.X, data.Y


def labels_of(Y):
    return labels_from_numbers(np.asarray(Y, float), None, "Y")


def fit_method(spec, X, Y, seed=0):
    """A method's own predictor, with no scaling around it."""
    method = lw.load_recipe({"method": spec}).recipe.method
    return method.fit_method(Samples(X), labels_of(Y), np.random.default_rng(seed))


def with_gaps(Y, share=0.15, seed=0):
    return np.where(np.random.default_rng(seed).random(Y.shape) < share, np.nan, Y)


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def environment(*paths, **variables):
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*paths, ROOT / "src"]))} | variables


def python(code, *paths, **variables):
    """Runs code in a new process, which must succeed."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment(*paths, **variables), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def refusal(work, *args, **options):
    """The message of the error that `work` must raise."""
    with pytest.raises((lw.LabelweaveError, MemoryError)) as caught:
        work(*args, **options)
    return str(caught.value)


def random_texts(count, seed=0, words=12):
    """Texts of made-up words, which say nothing about any label."""
    rng = np.random.default_rng(seed)
    vocabulary = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (2000, 6))]
    return [" ".join(rng.choice(vocabulary, words)) for _ in range(count)]


def tags_of(Y, names=("billing", "login", "refund", "shipping")):
    return [";".join(name for name, on in zip(names, row) if on) or "[]" for row in Y]
