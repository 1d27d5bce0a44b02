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
    dense,
    first_duplicates,
    is_sparse,
    rounded,
    squared_norms,
    take_rows,
)
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.core.numerics.distances import Points, inner_products, mean_squared_distance
from labelweave.core.numerics.kernel_ridge import kernel
from labelweave.plugins.methods.many.corrections import coupled, fit_link, probabilities
from labelweave.plugins.methods.many.ridge import merged_ridge
from labelweave.plugins.methods.stack.profiles import PROFILE_SHARE, profiles_of
from labelweave.plugins.methods.stack.views import View, stored_rows, views_of
from labelweave.plugins.methods.stack.weights import relative_weights

Term = tuple[int, float, float]
"""A view's number, a spread and a power."""

_PENALTIES = 0.15, 0.5, 1.5, 5.0
_PILOT_ROWS, _PILOT_LABELS = 1500, 300
_DOUBLE_PRECISION_ROWS = 500
_NARROW_COLUMNS = 1000  # Up to here, dense products are quicker however sparse the rows.
_MOST_COUPLED_LABELS = 1500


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
        return probabilities(values + self.priors, self.priors, self.link)

    def influence(self, row: Matrix) -> Influence | None:
        likeness = self._kernel(row)
        return self.origins, np.maximum(likeness - np.median(likeness), 0.0).T * self.coefficients


def _upper_kernel(X: Matrix, views: list[View], terms: list[Term], precision: Any) -> Floats:
    """The sum of the terms' kernels between the rows of X, on and above its diagonal."""
    total = np.zeros((X.shape[0],) * 2, precision)
    for number in dict.fromkeys(view for view, _, _ in terms):
        seen = views[number].of(X)
        seen = dense(seen) if seen.shape[1] <= _NARROW_COLUMNS else seen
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
        if len(halves := inner_folds(train.groups, 2, rng)) == 2:
            source_count = labels.count if labels.count <= min(n, _MOST_COUPLED_LABELS) else _PILOT_LABELS
            sources = np.sort(np.argsort(-priors, kind="stable")[:source_count])
            coefficients, held_out = coupled(
                coefficients, held_out, targets, priors.astype(precision), halves, sources
            )
        held_out += priors.astype(precision)
        link, stored = (
            fit_link(held_out, labels, weights, rng),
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
        return predictor, probabilities(held_out, priors, link)
