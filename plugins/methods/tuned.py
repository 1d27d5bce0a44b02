"""Choosing a method's settings inside its training rows."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Influence,
    Labels,
    Matrix,
    Method,
    Metric,
    Param,
    Predictor,
    Samples,
    Thresholder,
    Trial,
    default,
    draw_seed,
    filled,
    grid_points,
    name_of,
    under_key,
)


class Chosen(Predictor):
    inner: Predictor
    choice: tuple[tuple[str, str], ...]
    value: float

    def score(self, X: Matrix) -> Floats:
        return self.inner.score(X)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        return self.inner.decide(X)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"chosen": dict(self.choice), "inner_value": self.value} | self.inner.summary(names)

    def influence(self, row: Matrix) -> Influence | None:
        return self.inner.influence(row)


class Tuned(Method):
    """Tries each point of a grid, and each thresholder, by cross-validation, and refits the best."""

    method: Annotated[Method, Param("the method to tune")] = default("binary_relevance")
    grid: Annotated[dict[str, tuple[Any, ...]], Param("values for each path within the method")] = default({})
    thresholders: Annotated[
        tuple[Thresholder, ...], Param("candidates; none keeps the method's decisions")
    ] = ()
    metric: Annotated[Metric, Param("what to do best on")] = default("average_precision")
    folds: Annotated[int, Param("inner folds", ge=2)] = 3

    def check(self) -> None:
        with under_key("grid"):
            grid_points(self.method, self.grid)

    @property
    def uses_unlabelled_rows(self) -> bool:
        return any(method.uses_unlabelled_rows for _, method in grid_points(self.method, self.grid))

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        points, seed = grid_points(self.method, self.grid), draw_seed(rng)
        thresholders: tuple[Thresholder | None, ...] = self.thresholders or (None,)
        rows = rng.permutation(labels.labelled_rows)
        folds, truth = np.array_split(rows, min(self.folds, len(rows))), labels.take(rows)
        values = np.empty((len(points), len(thresholders)))
        for number, (_, method) in enumerate(points):
            outcomes = []
            for fold in folds:
                # Hiding labels, and not dropping rows, lets all fits share one neighbour search.
                trial = Trial(method, train, labels.hide(fold), seed)
                rules = [trial.rule(thresholder) if thresholder else None for thresholder in thresholders]
                scores, own = trial.predictor().decide(train.X[fold])
                outcomes.append([scores, *(rule.margins(scores) if rule else own for rule in rules)])
            scores, *margins = np.concatenate(outcomes, axis=1)
            values[number] = [self.metric.measure(truth, scores, margin > 0) for margin in margins]
        signed = np.nan_to_num(values if self.metric.greater_is_better else -values, nan=-np.inf)
        number, rule_number = divmod(int(signed.argmax()), len(thresholders))
        (point, method), thresholder = points[number], thresholders[rule_number]
        choice = point | ({"thresholder": name_of(thresholder)} if thresholder else {})
        predictor = Trial(method, train, labels, seed).decided(thresholder)
        texts = tuple((key, str(filled(value))) for key, value in choice.items())
        return Chosen(predictor, texts, float(values[number, rule_number]))
