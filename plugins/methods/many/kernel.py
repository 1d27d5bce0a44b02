"""One kernel ridge regression for all labels, so that a label costs one more column and no more fits."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
    Influence,
    Labels,
    Matrix,
    Method,
    Predictor,
    Samples,
    inner_folds,
    stage,
)
from labelweave.core.numerics.arrays import (
    first_duplicates,
    is_sparse,
    rounded,
    sigmoid,
    squared_norms,
    take_rows,
)
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.core.numerics.distances import Points, inner_products, mean_squared_distance
from labelweave.core.numerics.kernel_ridge import kernel
from labelweave.core.numerics.linear_models import fit_linear
from labelweave.plugins.methods.many.ridge import merged_ridge
from labelweave.plugins.methods.stack.calibration import soft_logit
from labelweave.plugins.methods.stack.profiles import PROFILE_SHARE, profiles_of
from labelweave.plugins.methods.stack.views import View, stored_rows, views_of
from labelweave.plugins.methods.stack.weights import relative_weights

Term = tuple[int, float, float]
"""A view's number, a spread and a power."""

_PENALTIES = 0.15, 0.5, 1.5, 5.0
_PILOT_ROWS, _PILOT_LABELS = 1500, 300
_DOUBLE_PRECISION_ROWS = 500
_MOST_COUPLED_LABELS, _COUPLING_PENALTY = 1500, 30.0
_CALIBRATED_CELLS = 100_000


class KernelSum(Predictor):
    """`coefficients` (rows, q) weigh the sum of the terms' kernels. `link` is a slope and a bias on the log-odds."""

    rows: Matrix
    origins: Index
    views: tuple[View, ...]
    terms: tuple[Term, ...]
    coefficients: Floats
    priors: Floats
    link: Floats

    @cached_property
    def _points(self) -> dict[int, Points]:
        return {view: Points(self.views[view].of(self.rows)) for view, _, _ in self.terms}

    def _kernel(self, X: Matrix) -> Floats:
        squared = {view: points.squared_from(self.views[view].of(X)) for view, points in self._points.items()}
        return np.asarray(sum(kernel(squared[view], spread, power) for view, spread, power in self.terms))

    def score(self, X: Matrix) -> Floats:
        blocks = row_blocks(X.shape[0], 8 * len(self.origins), 8 * CACHE_BYTES)
        values = np.vstack([self._kernel(X[block]) @ self.coefficients for block in blocks])
        return _probabilities(values + self.priors, self.priors, self.link)

    def influence(self, row: Matrix) -> Influence | None:
        likeness = self._kernel(row)
        return self.origins, np.maximum(likeness - np.median(likeness), 0.0).T * self.coefficients


def _log_odds(values: Floats, priors: Floats) -> Floats:
    return soft_logit(values, priors.mean(keepdims=True))


def _probabilities(values: Floats, priors: Floats, link: Floats) -> Floats:
    blocks = row_blocks(len(values), 8 * len(priors), CACHE_BYTES // 8)
    return np.vstack([sigmoid(link[0] * _log_odds(values[block], priors) + link[1]) for block in blocks])


def _upper_kernel(X: Matrix, views: list[View], terms: list[Term], precision: Any) -> Floats:
    """The sum of the terms' kernels between the rows of X, on and above its diagonal."""
    total = np.zeros((X.shape[0],) * 2, precision)
    for number in dict.fromkeys(view for view, _, _ in terms):
        seen = views[number].of(X)
        seen = (seen if is_sparse(seen) else seen - seen.mean(axis=0)).astype(precision)
        norms, own = squared_norms(seen), [term[1:] for term in terms if term[0] == number]
        for block in row_blocks(len(total), 4 * len(total), 8 * CACHE_BYTES):
            products, later = inner_products(seen[block], seen[block.start :]), slice(block.start, None)
            np.fill_diagonal(products, norms[block])
            for strip in row_blocks(len(products), 4 * len(total), CACHE_BYTES // 16):
                squared = np.maximum(norms[block][strip, None] + norms[later] - 2 * products[strip], 0)
                for spread, power in own:
                    total[block][strip, later] += kernel(squared, spread, power)
    return total


def _gain_at_the_top(held_out: Floats, targets: Floats, priors: Floats) -> float:
    """About how many of each row's five best labels are true, summed over some thousands of rows."""
    rows, k = slice(None, None, len(targets) // 8000 + 1), min(5, len(priors))
    best = np.argpartition(held_out[rows] + priors, -k, axis=1)[:, -k:]
    return float((np.take_along_axis(targets[rows], best, axis=1) + priors[best]).sum())


def _coupled(
    coefficients: Floats, held_out: Floats, targets: Floats, priors: Floats, halves: list[Index]
) -> tuple[Floats, Floats]:
    """Each label corrected by a linear map of all labels' predictions, if a map from half the rows helps the rest."""
    parts = [(own := held_out[rows], targets[rows] - own) for rows in halves]
    grams, moments = zip(*((own.T @ own, own.T @ residuals) for own, residuals in parts))

    def fitted(gram: Floats, moment: Floats) -> Floats:
        return np.linalg.solve(gram + _COUPLING_PENALTY * np.eye(len(gram)), moment).astype(targets.dtype)

    corrected = held_out.copy()
    for rows, (own, _), gram, moment in zip(halves, parts, grams[::-1], moments[::-1]):
        corrected[rows] += own @ fitted(gram, moment)
    if _gain_at_the_top(corrected, targets, priors) <= _gain_at_the_top(held_out, targets, priors):
        return coefficients, held_out
    return coefficients + coefficients @ fitted(np.add(*grams), np.add(*moments)), corrected


def _fit_link(values: Floats, labels: Labels, weights: Floats, rng: Generator) -> Floats:
    """From a sample of the cells. Nearly all are plain negatives, so those are drawn seldom and weigh more."""
    draws, is_telling = rng.random(values.shape, np.float32), labels.positive | (values > 0.05)
    rates = [min(1.0, _CALIBRATED_CELLS / max(count, 1)) for count in (is_telling.sum(), values.size)]
    drawn = np.nonzero(labels.known & ((draws < rates[1]) | (is_telling & (draws < rates[0]))))
    counts = weights[drawn[0]] / np.where(is_telling[drawn], *rates)
    inputs = _log_odds(values[drawn].astype(float), labels.frequencies)[:, None]
    truth = labels.positive[drawn][:, None] * 1.0
    change, bias = fit_linear(inputs, truth, counts[:, None], None, 0.1, True, 1e-3, inputs)
    return np.array([1 + change[0, 0], bias[0]] if change[0, 0] > -0.99 else [1.0, 0.0])


class SharedKernel(Method):
    """Exact kernel ridge with one factorisation for all labels. It holds matrices of rows by rows and by labels."""

    honours_weights = True

    @property
    def takes_many_labels(self) -> bool:
        return True

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        return self.fit_held_out(train, labels, rng)[0]

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        n, priors, views = len(train), labels.frequencies, views_of(train)
        require_memory(
            4.0 * n * (n + 10 * labels.count), f"a kernel of {n:,} rows for {labels.count:,} labels"
        )
        precision = np.float64 if n <= _DOUBLE_PRECISION_ROWS else np.float32
        # Known cells stand in for the unknown ones, which keeps the fit unbiased with one matrix for all labels.
        targets = (labels.positive - priors.astype(precision)) * labels.known
        targets *= (n / labels.knowns()).astype(precision)
        weights = relative_weights(train, labels.labelled_rows)
        weights = np.ones(n) if weights is None else weights
        # A Laplacian kernel on the first view, and a Gaussian one on each other view.
        spreads = [mean_squared_distance(view.of(train.X)) for view in views]
        terms = [(0, spreads[0], 0.5), *((v, 0.4 * spreads[v], 1.0) for v in range(1, len(views)) or [0])]
        choices = [terms]
        for view in profiles_of(train, labels.count):
            narrow = len(views), PROFILE_SHARE * mean_squared_distance(view.of(train.X)), 1.0
            views, choices = [*views, view], [terms, [narrow], [*terms, narrow]]

        def solved(
            terms: list[Term], rows: Index, own: Floats, penalties: tuple[float, ...]
        ) -> list[tuple[Index, Floats, Floats]]:
            X = take_rows(train.X, rows)
            firsts, copy_of = np.unique(first_duplicates(X), return_inverse=True)
            system = _upper_kernel(take_rows(X, firsts), views, terms, precision)
            given = own, copy_of, weights[rows], train.groups[rows]
            return [
                (firsts, *merged_ridge(system.copy() if penalties[1:] else system, *given, p))
                for p in penalties
            ]

        with stage("choosing the penalty"):
            sample = np.sort(rng.permutation(n)[:_PILOT_ROWS])
            piloted = targets[np.ix_(sample, np.argsort(-priors, kind="stable")[:_PILOT_LABELS])]
            errors = [
                weights[sample] @ squared_norms(own - piloted)
                for terms in choices
                for *_, own in solved(terms, sample, piloted, _PENALTIES)
            ]
        # Squared error favours more smoothing than ranking does, so a near tie goes to the smaller penalty.
        by_choice = np.reshape(errors, (len(choices), -1))
        terms, errors = choices[best := int(by_choice.min(axis=1).argmin())], by_choice[best].tolist()
        penalty = next(p for p, error in zip(_PENALTIES, errors) if error <= 1.005 * min(errors))
        firsts, coefficients, held_out = solved(terms, np.arange(n), targets, (penalty,))[0]
        if (
            labels.count <= min(n, _MOST_COUPLED_LABELS)
            and len(halves := inner_folds(train.groups, 2, rng)) == 2
        ):
            coefficients, held_out = _coupled(
                coefficients, held_out, targets, priors.astype(precision), halves
            )
        held_out += priors.astype(precision)
        link, stored = (
            _fit_link(held_out, labels, weights, rng),
            rounded(coefficients, np.float16).astype(float),
        )
        predictor = KernelSum(
            stored_rows(take_rows(train.X, firsts)),
            train.origin[firsts],
            tuple(views),
            tuple(terms),
            stored,
            priors,
            link,
        )
        return predictor, _probabilities(held_out, priors, link)
