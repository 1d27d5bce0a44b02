"""Kernel ridge regression on a language model's views of the text, blended on held-out predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Fitted,
    Floats,
    Index,
    Influence,
    Labels,
    LabelweaveError,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    Split,
    counted,
    stacked,
)
from labelweave.core.numerics.arrays import squared_norms, squash
from labelweave.core.numerics.blending import blend_weights
from labelweave.core.numerics.budget import CACHE_BYTES, require_memory, row_blocks
from labelweave.core.numerics.distances import gaussian, mean_squared_distance, squared_distances
from labelweave.core.numerics.kernel_ridge import exact_ridge
from labelweave.plugins.methods.stack.text_ridge import fit_text_ridge
from labelweave.plugins.methods.stack.text_views import TextView, first_vector, text_views
from labelweave.plugins.methods.stack.views import measurement_count
from labelweave.plugins.methods.stack.weights import evidence_weights, relative_weights

_PENALTIES = [0.03, 0.1, 0.3, 1.0, 3.0]
_USUAL = 2
_FEW_ROWS = 1500
_MANY_ROWS = 4000


class Shape(Fitted):
    """A kernel. Its base k is the mean likeness over some views, and it is exp(1.5 (k - 1)) if `bent`.

    `with_table` multiplies it by a Gaussian kernel of the other columns, so that words can mean more in some rows.
    """

    views: tuple[int, ...]
    bent: bool = False
    with_table: bool = False


class Kernels(Fitted):
    """Kernels between any rows and the basis, whose two parts are `plain` and `vectors`."""

    views: tuple[TextView, ...]
    plain: Matrix
    vectors: Floats
    table_width: int
    table_spread: float

    def between(self, X: Split, shapes: tuple[Shape, ...]) -> Iterator[Floats]:
        """Each shape's kernel (n, basis rows), without its bias."""
        basis = Split(self.plain, self.vectors)
        bases = {shape.views: np.zeros((X.shape[0], basis.shape[0]), np.float32) for shape in shapes}
        for number in sorted({number for views in bases for number in views}):
            likeness = self.views[number].likeness(X, basis)
            for views in (views for views in bases if number in views):
                bases[views] += likeness / np.float32(len(views))
        for shape in shapes:
            K = np.exp(1.5 * (bases[shape.views] - 1)) if shape.bent else bases[shape.views]
            if shape.with_table:
                squared = squared_distances(*(rows.columns(0, self.table_width) for rows in (X, basis)))
                K = K * gaussian(squared, self.table_spread)
            yield K


class TextKernelBlend(Predictor):
    """The basis is the training rows at `origins`, and then the labels' own rows."""

    kernels: Kernels
    shapes: tuple[Shape, ...]
    coefficients: tuple[Floats, ...]
    biases: Floats
    origins: Index

    def _terms(self, X: Matrix) -> Iterator[tuple[Floats, Floats]]:
        return zip(
            self.kernels.between(Split.at(X, self.kernels.plain.shape[1]), self.shapes), self.coefficients
        )

    def score(self, X: Matrix) -> Floats:
        values = np.tile(self.biases, (X.shape[0], 1))
        for block in row_blocks(X.shape[0], 8 * len(self.kernels.vectors), 4 * CACHE_BYTES):
            for K, coefficients in self._terms(X[block]):
                values[block] += K @ coefficients
        return squash(values)

    def influence(self, row: Matrix) -> Influence | None:
        pulls = [np.maximum(K - np.median(K), 0.0).T * own for K, own in self._terms(row)]
        return (self.origins, np.sum(pulls, axis=0)[: len(self.origins)]) if pulls else None


def _shapes(views: tuple[TextView, ...], has_table: bool, rows: int) -> tuple[Shape, ...]:
    """The shapes worth their cost at this size."""

    def where(**wanted: str) -> tuple[int, ...]:
        return tuple(
            n for n, view in enumerate(views) if all(getattr(view, key) == wanted[key] for key in wanted)
        )

    everything, columns = where(), dict.fromkeys(view.column for view in views)
    found = [(everything, True, False), (where(name="matches"), False, False)]
    found += [(everything, True, True)] * has_table
    if rows <= _MANY_ROWS:
        found += [
            (everything, False, False),
            (where(name="mean"), True, False),
            (where(name="words"), False, False),
        ]
        found += [(where(column=column), False, table) for column in columns for table in {False, has_table}]
    return tuple(Shape(*shape) for shape in dict.fromkeys(found) if shape[0])


@dataclass(frozen=True)
class _Problem:
    """The first `rows` rows are the training rows. Any after them are labels' names, each with its label alone."""

    rows: int
    targets: Floats
    known: np.ndarray
    groups: Index
    weights: Floats

    def solve(self, K: Floats, size: int, penalty: float) -> tuple[float, Floats, Floats]:
        """The held-out error, the coefficients and the held-out predictions, on the first `size` rows."""
        n, system = self.rows, np.add(K[:size, :size], 1.0, dtype=float)
        system[n:, n:] += 1  # The names are unlike real rows, so they get a bias of their own.
        system.flat[:: size + 1] += penalty / self.weights[:size]
        coefficients, held_out = exact_ridge(
            system, self.targets[:size], self.known[:size], self.groups[:size]
        )
        error = squared_norms(held_out[:n] - self.targets[:n]) @ self.weights[:n]
        return float(error), np.pad(coefficients, ((0, len(K) - size), (0, 0))), held_out[:n]

    def best(self, K: Floats, size: int, start: int) -> tuple[int, Floats, Floats]:
        """The penalty's place, the coefficients and the predictions, after walking downhill in held-out error."""
        place, found = start, self.solve(K, size, _PENALTIES[start])
        for step in 1, -1:
            while 0 <= place + step < len(_PENALTIES):
                if (trial := self.solve(K, size, _PENALTIES[place + step]))[0] >= found[0]:
                    break
                place, found = place + step, trial
            if place != start:
                break
        return place, found[1], found[2]


class TextKernels(Method):
    """Kernel ridge on a language model's views of the text, with the labels' names as further rows."""

    honours_weights = True

    exact_rows: Annotated[int, Param("with more rows, it is ridge regression on the vectors", ge=1)] = 8000

    @property
    def reads_vectors(self) -> bool:
        return True

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        return self.fit_held_out(train, labels, rng)[0]

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        if not len(labels.labelled_rows):
            raise LabelweaveError("text_kernels needs labelled rows, unless it is a member of a stack")
        X, n = Split.at(train.X, first_vector(train)), len(train)
        views = tuple(view for view in text_views(train, X) if view.name != "names")
        if not views:  # Plain columns are one view.
            views = (TextView("", "words", 0, X.shape[1], 1 / (float(squared_norms(X.plain).max()) or 1.0)),)
        if n > self.exact_rows and X.vectors.shape[1]:
            return fit_text_ridge(train, X, views, labels)

        basis, problem = _with_names(train, X, labels)
        size, width = basis.shape[0], measurement_count(train) if train.text_columns else 0
        shapes = _shapes(views, width > 0, n)
        require_memory((24.0 + 4 * len(shapes)) * size**2, f"kernels of {size:,} by {size:,} rows")
        spread = mean_squared_distance(X.columns(0, width)) if width else 1.0
        kernels = Kernels(views, basis.plain, basis.vectors, width, spread)

        # Names may mislead, so with few rows each kernel is also fitted without them, and the blend chooses.
        sizes, start = sorted({size, n if n <= _FEW_ROWS else size}), _USUAL
        candidates = []
        for shape, K in zip(counted("kernel", shapes), kernels.between(basis, shapes), strict=True):
            for rows in sizes:
                start, coefficients, held_out = problem.best(K, rows, start)
                candidates.append((shape, coefficients, np.where(labels.known, held_out, labels.frequencies)))

        centred = [held_out - labels.frequencies for _, _, held_out in candidates]
        evidence = evidence_weights(train, labels.labelled_rows)
        weights = blend_weights(centred, labels.positive - labels.frequencies, labels.known, evidence)
        terms: dict[Shape, Floats] = {}
        for (shape, coefficients, _), weight in zip(candidates, weights):
            if weight > 0:
                terms[shape] = terms.get(shape, 0.0) + weight * coefficients
        biases = (1 - weights.sum()) * labels.frequencies + sum(own.sum(axis=0) for own in terms.values())
        blend = TextKernelBlend(kernels, tuple(terms), tuple(terms.values()), biases, train.origin)
        return blend, squash(labels.frequencies + np.tensordot(weights, centred, axes=1))


def _with_names(train: Samples, X: Split, labels: Labels) -> tuple[Split, _Problem]:
    places = np.full(labels.count, -1) if train.named is None else train.named.places_of(labels.names)
    named = np.flatnonzero(places >= 0)
    weights = relative_weights(train, labels.labelled_rows)
    problem = _Problem(
        len(train),
        np.vstack([labels.positive, named[:, None] == np.arange(labels.count)]).astype(float),
        np.pad(labels.known, ((0, len(named)), (0, 0)), constant_values=True),
        np.append(train.groups, train.groups.max() + 1 + np.arange(len(named))),
        np.append(np.ones(len(train)) if weights is None else weights, np.ones(len(named))),
    )
    return X if train.named is None else stacked(X, train.named.X[places[named]]), problem
