"""The contract of a whole recipe. A part is also checked inside a recipe built around it."""

import tempfile
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from labelweave.core.contracts.cases import awkward_data, case, plain_data, require
from labelweave.core.numerics.arrays import dense, is_sparse
from labelweave.core.parts.settings import Part, build
from labelweave.core.pipeline.estimator import Classifier, load_model, load_recipe
from labelweave.core.pipeline.recipe import Recipe


def recipe_around(kind: str, part: Part) -> Recipe | None:
    quick = {"use": "chain", "learner": "logistic"}
    method: dict[str, Any] = {
        "method": part,
        "featurizer": quick | {"featurizer": part},
        "clusterer": quick | {"featurizer": {"use": "centre_distances", "clusterer": part}},
        **{slot: quick | {slot: part} for slot in ("orderer", "learner")},
        **{
            slot: {"use": "propagation", slot: part} for slot in ("propagator", "sample_graph", "label_graph")
        },
    }
    slot = {"preprocessor": "preprocess", "thresholder": "thresholder"}.get(kind)
    spec = {"method": method[kind]} if kind in method else slot and {"method": quick, slot: part}
    return build(Recipe, spec) if spec else None


def check_recipe(recipe: Recipe, saved: bool = True) -> None:
    for title, advice, X, Y in awkward_data():
        with case(title, advice):
            before = dense(X).copy(), Y.copy()
            model = load_recipe(recipe).fit(X, Y)
            scores = _scores(model, X, Y.shape)
            unchanged = np.array_equal(dense(X), before[0]) and np.array_equal(Y, before[1], equal_nan=True)
            require(unchanged, "the inputs were changed. Copy an array before writing to it.")
            again = load_recipe(recipe).fit(dense(X) if is_sparse(X) else X, Y).predict_proba(dense(X))
            require(
                np.allclose(scores, again, atol=1e-6),
                "one seed gave two results. Draw only from the `rng` given.",
            )
            alone = np.vstack([model.predict_proba(X[row : row + 1]) for row in (0, 1)])
            require(
                np.allclose(alone, scores[:2], atol=1e-6),
                "a row's scores depend on the other rows. Use only what was fitted.",
            )
            if saved:
                with tempfile.TemporaryDirectory() as folder:
                    model.save(path := Path(folder, "model.npz"))
                    restored = load_model(path).predict_proba(X)
                require(
                    np.array_equal(restored, scores),
                    "a saved model scores differently. Keep all state in Fitted fields.",
                )
    X, Y = plain_data()
    with case("an empty label", "Labels that never vary are handled for you; do not rely on their number."):
        scores = _scores(load_recipe(recipe).fit(X, np.insert(Y, 1, 0, axis=1)), X, (len(X), 4))
        require(np.ptp(scores[:, 1]) == 0, "its score is not constant.")
        # gaps[j, k] is how far score j sets label k's positives above its negatives.
        gaps = np.delete(scores, 1, axis=1).T @ (Y / Y.sum(axis=0) - (1 - Y) / (1 - Y).sum(axis=0))
        best = max(permutations(range(3)), key=lambda order: gaps[range(3), order].sum())
        require(
            best == (0, 1, 2) and (gaps.diagonal() > 0).all(),
            "column j of the scores must rise with label j, in the caller's order.",
        )


def check_weights(recipe: Recipe) -> None:
    X, Y = plain_data()
    with case("weighted rows", "Weights are positive numbers, one for each row."):
        plain, weighted = (
            load_recipe(recipe).fit(X, Y, sample_weight=weights).predict_proba(X)
            for weights in (None, np.where(X[:, 3] > 0, 5.0, 0.2))
        )
        require(
            not np.array_equal(plain, weighted), "they changed nothing. Use them, or drop honours_weights."
        )


def _scores(model: Classifier, X: Any, shape: tuple[int, ...]) -> Any:
    scores, predicted = model.predict_proba(X), model.predict(X)
    require(scores.shape == predicted.shape == shape, f"outputs must have shape {shape}, not {scores.shape}.")
    raw = model.fitted.predictor.score(model.fitted.encoding.transform(model.conformed(X)))
    require(((raw >= 0) & (raw <= 1 + 1e-9)).all(), "scores must be finite and between 0 and 1.")
    return scores
