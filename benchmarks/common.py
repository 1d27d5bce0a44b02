"""What the benchmarks share: the checkout on the path, data, timing and Markdown tables."""

import platform
import sys
import time
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "src"))

import numpy as np  # noqa: E402
import scipy  # noqa: E402
from scipy import sparse  # noqa: E402

import labelweave as lw  # noqa: E402
from labelweave.core import DataSource, build  # noqa: E402
from labelweave.core.numerics.budget import core_count  # noqa: E402

SIX = ["emotions", "image", "scene", "yeast", "cal500", "enron"]
LARGE = ["image", "scene", "yeast", "enron"]
FIVE_METRICS = ["hamming_loss", "ranking_loss", "one_error", "coverage", "average_precision"]

warnings.simplefilter("ignore", lw.LabelweaveWarning)
warnings.filterwarnings("ignore", module="sklearn|mlrl")


def generated(rows, features, labels, seed=0, factors=8):
    spec = {"use": "generated", "rows": rows, "features": features, "labels": labels, "seed": seed}
    data = lw.load_data(build(DataSource, spec | {"factors": factors}).provide()[0])
    return data.X, data.Y


def narrow_indices(X):
    """scikit-learn's solvers take 32-bit indices only."""
    if not sparse.issparse(X):
        return X
    return sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


def first_fold(X, Y):
    """Training X and Y, and test X and Y, of the first of ten folds."""
    order = np.random.default_rng(0).permutation(len(Y))
    test, train = np.sort(order[: -(-len(Y) // 10)]), np.sort(order[-(-len(Y) // 10) :])
    X = narrow_indices(X)
    return X[train], Y[train], X[test], Y[test]


def timed(work, budget=1.5, most=200):
    """The least time of several runs, within about `budget` seconds."""
    time.sleep(0.15)  # Lets the other side's BLAS threads go idle.
    times = []
    while not times or (sum(times) < budget and len(times) < most):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def heading(title, *columns):
    print(f"\n### {title}\n\n| " + " | ".join(columns) + " |\n|" + "---|" * len(columns), flush=True)


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def seconds(value):
    return (
        f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s" if value < 100 else f"{value:.0f} s"
    )


def times(ratio):
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"


def run_sections(description, sections, optional=()):
    """Run the sections named on the command line, or else all but the optional ones."""
    import argparse

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    chosen = parser.parse_args().sections or [name for name in sections if name not in optional]
    if unknown := set(chosen) - set(sections):
        parser.error(f"no section named {unknown.pop()}")
    print(
        f"{core_count()} cores, Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    )
    for name in chosen:
        sections[name]()
