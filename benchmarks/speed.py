"""Times labelweave beside what a user would assemble from scikit-learn, and prints the ratios."""

from functools import cache, partial

import assemblies
import numpy as np
import plumbing
import textbook
from common import (
    LARGE,
    SIX,
    first_fold,
    generated,
    geometric_mean,
    heading,
    lw,
    row,
    run_sections,
    seconds,
    timed,
    times,
)
from scipy import sparse
from sklearn.cluster import AffinityPropagation
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from labelweave.core import Learner, Problems, build
from labelweave.core.numerics.budget import core_count
from labelweave.core.numerics.distances import Points
from labelweave.core.numerics.exemplars import find_exemplars


@cache
def fold_of(name):
    if name == "generated":
        return first_fold(*generated(3000, 60, 10, seed=int(np.random.default_rng().integers(2**31))))[:3]
    data = lw.load_data(name)
    return first_fold(data.X, data.Y)[:3]


def ours(recipe, X, Y, X_test):
    return lw.load_recipe(recipe).fit(X, Y).predict_proba(X_test)


def best_of(peer, budget):
    """Held to one BLAS thread, which is often faster for scikit-learn's small problems, or with BLAS free."""
    with threadpool_limits(1):
        held = timed(peer, budget)
    return held if held > 0.5 else min(held, timed(peer, budget))


def fastest_svm(X, Y, X_test):
    trial = partial(assemblies.ecc, X, Y[:, :4], X_test, size=2)
    return min(assemblies.SVMS.values(), key=lambda svm: timed(partial(trial, 2, svm), 0))


def papers():
    contests = [
        ("socc", "`AffinityPropagation` and `SVC`", assemblies.socc),
        ("lift", "`KMeans` and `SVC`", assemblies.lift),
        ("ecc", "the fastest of `SVC` and `LinearSVC`", assemblies.ecc),
        ("mlgc", "`LabelSpreading` for each label", assemblies.label_spreading),
        ("mlgc", "the iteration on a sparse graph", assemblies.mlgc_iteration),
    ]
    names = [*SIX, "generated"]
    heading("One fold: our time, and how many times faster than the peer", "work", *names, "large")
    for recipe, title, peer in contests:
        cells, ratios = [], {}
        for name in names:
            fold = fold_of(name)
            options = {"svm": fastest_svm(*fold)} if recipe == "ecc" else {}
            own, other = (
                timed(partial(ours, recipe, *fold)),
                timed(partial(peer, *fold, core_count(), **options), 0.7),
            )
            ratios[name] = other / own
            cells.append(f"{seconds(own)}, {times(other / own)}")
        row(
            f"{recipe} against {title}",
            *cells,
            f"**{times(geometric_mean([ratios[name] for name in LARGE]))}**",
        )


def others():
    names = ["emotions", "yeast", "medical"]
    heading("The other recipes: our time, and how many times faster than the peer", "recipe", *names)
    for recipe, peers in textbook.PEERS.items():
        cells = []
        for name in names:
            own = timed(partial(ours, recipe, *fold_of(name)), 0.7)
            other = min(best_of(partial(peer, *fold_of(name)), 0.4) for peer in peers)
            cells.append(f"{seconds(own)}, {times(other / own)}")
        row(recipe, *cells)


def fit_learner(spec, X, Y):
    problems = Problems(X, Y > 0, np.ones(Y.shape, bool), np.ones((X.shape[1], Y.shape[1]), bool))
    return build(Learner, spec).fit_batch(problems, np.random.default_rng(0))


def hinge_objective(X, y, w, b):
    return w @ w / 2 + np.maximum(1 - (2 * y - 1) * (X @ w + b), 0).sum()


def kernels():
    heading(
        "Affinity propagation",
        "data",
        "rows",
        "ours",
        "scikit-learn",
        "ratio",
        "our net similarity, relative",
    )
    features = {}
    for name in LARGE:
        X, Y, X_test = fold_of(name)
        X = assemblies.dense(assemblies.scaled(X, X_test)[0])
        distinct = np.unique(X, axis=0)
        squared = pairwise_distances(distinct) ** 2
        found, peer = [], AffinityPropagation(damping=assemblies.DAMPING, random_state=0)
        own = timed(lambda Z=distinct, out=found: out.extend(find_exemplars(Points(Z), [np.arange(len(Z))])))
        other = timed(partial(peer.fit, distinct.astype(np.float32)))
        costs = [
            squared[:, e].min(axis=1).sum() + np.median(squared) * len(e)
            for e in (found[0].rows, peer.cluster_centers_indices_)
        ]
        row(
            name,
            len(distinct),
            seconds(own),
            seconds(other),
            times(other / own),
            f"{1 - costs[0] / costs[1]:+.2%}",
        )
        features[name] = pairwise_distances(X, distinct[found[0].rows]), Y[:, np.argsort(-Y.sum(axis=0))[:5]]
    heading(
        "Linear SVM on distance features, five labels",
        "data",
        "ours",
        "LIBSVM",
        "ratio",
        "our objective, relative",
        "cold SMO, first label",
        "ratio",
    )
    for name, (Z, Y) in features.items():
        svm, peers = {"use": "linear_svm", "calibrate": False}, []
        own = timed(partial(fit_learner, svm, Z, Y))
        cold = timed(partial(fit_learner, svm | {"fast_start": False}, Z, Y[:, :1]))
        cold_peer = timed(partial(SVC(kernel="linear").fit, Z, Y[:, 0]), 0)
        other = timed(lambda Z=Z, Y=Y, out=peers: out.extend(SVC(kernel="linear").fit(Z, y) for y in Y.T))
        scorer = fit_learner(svm, Z, Y)
        gap = max(
            hinge_objective(Z, y, w, b) / hinge_objective(Z, y, peer.coef_[0], peer.intercept_[0]) - 1
            for y, w, b, peer in zip(Y.T, scorer.weights.T, scorer.biases, peers)
        )
        row(
            name,
            seconds(own),
            seconds(other),
            times(other / own),
            f"{gap:+.0e}",
            seconds(cold),
            f"{cold_peer / cold:.2f}x",
        )


def sparse_text():
    heading(
        "Linear models on sparse text, 20 labels, rows of unit length",
        "data",
        "model",
        "ours",
        "LIBLINEAR",
        "ratio",
    )
    peers = {
        "logistic": lambda: LogisticRegression(solver="liblinear"),
        "linear_svm": assemblies.SVMS["LinearSVC"],
    }
    for name in "enron", "bibtex", "tmc2007":
        X, Y, _ = fold_of(name)
        X, Y = normalize(X), Y[:, np.argsort(-Y.sum(axis=0))[:20]]
        for learner, peer in peers.items():
            own = timed(partial(fit_learner, learner, sparse.csr_array(X), Y))
            other = timed(lambda X=X, Y=Y, peer=peer: [peer().fit(X, y) for y in Y.T])
            row(name, learner, seconds(own), seconds(other), times(other / own))


def machine():
    heading("This machine", "measure", "rate")
    A, block = np.random.default_rng(0).random((2000, 2000)), np.ones(2**25)
    row("float64 matrix product", f"{16 / timed(lambda: A @ A):.0f} GFLOP/s")
    row(
        "memory, read and write in place on one core",
        f"{2 * block.nbytes / 1e9 / timed(lambda: np.negative(block, out=block)):.0f} GB/s",
    )


if __name__ == "__main__":
    sections = {"papers": papers, "kernels": kernels, "text": sparse_text, "others": others}
    run_sections(__doc__, sections | plumbing.SECTIONS | {"machine": machine})
