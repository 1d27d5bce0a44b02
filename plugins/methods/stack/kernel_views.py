"""Kernel ridge regression on several views of the features, blended on held-out predictions."""

from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
    Influence,
    Labels,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    draw_seed,
)
from labelweave.core.numerics.arrays import compact, squash, take_rows
from labelweave.core.numerics.blending import blend_weights
from labelweave.core.numerics.budget import CACHE_BYTES, row_blocks
from labelweave.core.numerics.distances import Points, mean_squared_distance
from labelweave.core.numerics.kernel_ridge import (
    EXACT_ROWS,
    LANDMARKS,
    KernelRidgeProblem,
    Solution,
    kernel,
)
from labelweave.plugins.learners.kernel import low_rank_remark
from labelweave.plugins.methods.stack.profiles import PROFILE_SHARE, Profiles, profiles_of
from labelweave.plugins.methods.stack.views import View, stored_rows, views_of
from labelweave.plugins.methods.stack.weights import evidence_weights, relative_weights

# Each kernel's spread, as a share of the mean squared distance, and its power.
_GAUSSIAN, _LAPLACIAN, _NARROW = (1 / 3, 1.0), (1.0, 0.5), (1 / 6, 1.0)
_PENALTIES = [0.007, 0.03, 0.12, 0.5, 2.0, 8.0, 32.0]
_USUAL = 2


class KernelBlend(Predictor):
    """Each term is a view's number, a spread, a power and coefficients for `rows`."""

    rows: Matrix
    origins: Index
    views: tuple[View, ...]
    terms: tuple[tuple[int, float, float, Floats], ...]
    biases: Floats
    exact: bool

    @cached_property
    def _points(self) -> dict[int, Points]:
        return {view: Points(self.views[view].of(self.rows)) for view in {term[0] for term in self.terms}}

    def _kernels(self, X: Matrix) -> list[tuple[Floats, Floats]]:
        squared = {view: points.squared_from(self.views[view].of(X)) for view, points in self._points.items()}
        return [(kernel(squared[view], spread, power), own) for view, spread, power, own in self.terms]

    def score(self, X: Matrix) -> Floats:
        values = np.tile(self.biases, (X.shape[0], 1))
        for block in row_blocks(X.shape[0], 8 * len(self.origins), 4 * CACHE_BYTES):
            for K, coefficients in self._kernels(X[block]):
                values[block] += K @ coefficients
        return squash(values)

    def influence(self, row: Matrix) -> Influence | None:
        pulls = [np.maximum(K - np.median(K), 0.0).T * own for K, own in self._kernels(row)]
        return (self.origins, np.sum(pulls, axis=0)) if pulls else None

    def remarks(self) -> list[str]:
        return [] if self.exact else [low_rank_remark(len(self.origins))]


def _best_penalties(problem: KernelRidgeProblem, spread: float, power: float, start: int) -> list[Solution]:
    """The two best solutions met while walking downhill in held-out error."""
    if not problem.exact:  # There, all penalties cost no more than one.
        return sorted(problem.solve(spread, power, _PENALTIES), key=lambda solution: solution.error)[:2]
    met = list(problem.solve(spread, power, [_PENALTIES[start]]))
    for direction in _PENALTIES[start + 1 :], _PENALTIES[:start][::-1]:
        for solution in problem.solve(spread, power, direction):
            gain = 1 - solution.error / max(met[0].error, 1e-12)
            met = sorted([*met, solution], key=lambda solution: solution.error)
            if gain < 0.003:
                break
        if met[0].penalty != _PENALTIES[start]:
            break
    return met[:2]


class KernelViews(Method):
    """Kernel ridge on scaled, ranked and unit-length features. It needs n-by-n matrices up to `exact_rows`."""

    honours_weights = True

    exact_rows: Annotated[int, Param("with more rows, the kernels have low rank", ge=1)] = EXACT_ROWS
    landmarks: Annotated[int, Param("rank of those kernels", ge=1)] = LANDMARKS

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        return self.fit_held_out(train, labels, rng)[0]

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        T, seed = (labels.positive - labels.frequencies) * labels.known, draw_seed(rng)
        row_weights = relative_weights(train, labels.labelled_rows)
        views, chosen = views_of(train) + profiles_of(train, labels.count), dict[float, float]()
        candidates: list[tuple[tuple[int, float, float], Solution]] = []
        for number, view in enumerate(views):
            X = view.of(train.X)
            problem = KernelRidgeProblem(
                X,
                T,
                labels.known,
                self.exact_rows,
                self.landmarks,
                np.random.default_rng(seed),
                train.groups,
                row_weights,
            )
            scale, small = mean_squared_distance(X), len(train) <= 1000
            shapes = (
                [_GAUSSIAN, _LAPLACIAN, _NARROW] if problem.exact else [(_GAUSSIAN, _LAPLACIAN)[number > 0]]
            )
            if isinstance(view, Profiles):
                shapes, chosen = [(PROFILE_SHARE, 1.0)], {}
            for share, power in shapes if len(views) > 1 else dict.fromkeys([*shapes, _LAPLACIAN]):
                # With many rows, reuse the penalty found for the first kernel of each power.
                if power not in chosen or small or not problem.exact:
                    found = _best_penalties(problem, share * scale, power, _USUAL + (power != 1))
                    chosen[power] = found[0].penalty
                else:
                    penalty = chosen[power] / (4 if (share, power) == _NARROW else 1)
                    found = list(problem.solve(share * scale, power, [penalty]))
                candidates += [((number, share * scale, power), solution) for solution in found]
        evidence = evidence_weights(train, labels.labelled_rows)
        weights = blend_weights([solution.held_out for _, solution in candidates], T, labels.known, evidence)
        terms: dict[tuple[int, float, float], Floats] = {}
        held_out = np.tile(labels.frequencies, (len(T), 1))
        for (shape, solution), weight in zip(candidates, weights):
            if weight > 0:
                terms[shape] = terms.get(shape, 0.0) + weight * solution.coefficients
                held_out += weight * solution.held_out
        blend = KernelBlend(
            stored_rows(take_rows(train.X, problem.basis)),
            train.origin[problem.basis],
            tuple(views),
            tuple((*shape, compact(coefficients)) for shape, coefficients in terms.items()),
            labels.frequencies + sum(coefficients.sum(axis=0) for coefficients in terms.values()),
            problem.exact,
        )
        return blend, squash(held_out)
