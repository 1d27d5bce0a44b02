"""Choosing a method's settings inside its training rows."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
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
    build,
    counted,
    default,
    draw_seed,
    filled,
    grid_points,
    inner_folds,
    name_of,
    under_key,
)


class Chosen(Predictor):
    inner: Predictor
    choice: tuple[tuple[str, str], ...]
    value: float

    @property
    def chosen_settings(self) -> dict[str, str]:
        """An evaluation keeps these with each fold."""
        return dict(self.choice)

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

    honours_weights = True

    method: Annotated[Method, Param("the method to tune")] = default("binary_relevance")
    grid: Annotated[dict[str, tuple[Any, ...]], Param("values for each path within the method")] = default({})
    thresholders: Annotated[
        tuple[Thresholder, ...], Param("candidates; none keeps the method's decisions")
    ] = ()
    metric: Annotated[Metric, Param("what to do best on; micro-F1 settles ties")] = default(
        "average_precision"
    )
    folds: Annotated[int, Param("inner folds", ge=2)] = 3

    def check(self) -> None:
        with under_key("grid"):
            grid_points(self.method, self.grid)

    @property
    def uses_unlabelled_rows(self) -> bool:
        return any(method.uses_unlabelled_rows for _, method in grid_points(self.method, self.grid))

    @property
    def reads_vectors(self) -> bool:
        return all(method.reads_vectors for _, method in grid_points(self.method, self.grid))

    @property
    def takes_many_labels(self) -> bool:
        return self.method.takes_many_labels

    def stored_numbers(self, rows: int, columns: int, labels: int) -> float:
        return self.method.stored_numbers(rows, columns, labels)

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        points, seed = grid_points(self.method, self.grid), draw_seed(rng)
        thresholders: tuple[Thresholder | None, ...] = self.thresholders or (None,)
        labelled = labels.labelled_rows
        folds = [labelled[fold] for fold in inner_folds(train.groups[labelled], self.folds, rng)]
        values = np.array(
            [
                self._values(Trial(method, train, labels, seed), folds, thresholders)
                for _, method in counted("setting", points)
            ]
        )
        signed = np.nan_to_num(values * (1 if self.metric.greater_is_better else -1, 1), nan=-np.inf)
        # A metric of the ranking cannot tell decision rules apart, so micro-F1 settles its ties.
        leads = signed[..., 0] == signed[..., 0].max()
        number, rule_number = divmod(
            int(np.where(leads, signed[..., 1], -np.inf).argmax()), len(thresholders)
        )
        (point, method), thresholder = points[number], thresholders[rule_number]
        choice = point | ({"thresholder": self._title(thresholder)} if thresholder else {})
        predictor = Trial(method, train, labels, seed).decided(thresholder)
        texts = tuple((key, str(filled(value))) for key, value in choice.items())
        return Chosen(predictor, texts, float(values[number, rule_number, 0]))

    def _title(self, thresholder: Thresholder) -> str:
        """Its name, with the settings that tell it from the other candidates of that name."""
        namesakes = [filled(other) for other in self.thresholders if type(other) is type(thresholder)]
        settings = [
            f"{key}={value}"
            for key, value in filled(thresholder).items()
            if any(other[key] != value for other in namesakes)
        ]
        return name_of(thresholder) + (f"({', '.join(settings)})" if settings else "")

    def _values(
        self, whole: Trial, folds: list[Index], thresholders: tuple[Thresholder | None, ...]
    ) -> list[list[float]]:
        """For each thresholder, the metric and micro-F1 out of fold."""
        outcomes = []
        for fold in folds:
            trial = whole.hiding(fold)
            scores, own = trial.predictor().decide(whole.samples.X[fold])
            margins = [trial.rule(rule).margins(scores) if rule else own for rule in thresholders]
            outcomes.append(np.stack([scores, *margins], axis=1))
        weighed, truth = whole.weighed(np.concatenate(folds), np.concatenate(outcomes))
        scores, *margins = weighed.transpose(1, 0, 2)
        metrics = self.metric, build(Metric, "micro_f1")
        return [
            [metric.measure_with_training(truth, scores, margin > 0, whole.labels) for metric in metrics]
            for margin in margins
        ]
