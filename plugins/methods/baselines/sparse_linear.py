"""LLSF and LSF-CI: a linear model in which each label selects its own features.

minimise 0.5 |XW - Y|^2 + (alpha / 2) tr(R W'W) + beta |W|_1 + (mu / 2) tr(W'X'LXW),    R = 1 - cosine
"""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core import Floats, Labels, Matrix, Method, Param, Predictor, Samples
from labelweave.core.numerics.arrays import (
    dense,
    ratio,
    row_lists,
    soft_threshold,
    squash,
    stored_cells,
)
from labelweave.core.numerics.budget import require_memory
from labelweave.core.numerics.conjugate import conjugate_gradients
from labelweave.core.numerics.descent import accelerated, spectral_norm
from labelweave.core.numerics.graphs import degrees
from labelweave.core.numerics.label_statistics import label_cosines
from labelweave.core.numerics.stopping import report_stop

_START_PENALTY = 0.1


class SelectedFeatures(Predictor):
    weights: Floats

    def score(self, X: Matrix) -> Floats:
        return squash(X @ self.weights)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"features_used": dict(zip(names, np.count_nonzero(self.weights, axis=0).tolist()))}


def neighbour_weights(train: Samples, k: int) -> Matrix:
    """With squared distances e_1 <= ... <= e_(k+1), neighbour h weighs in proportion to e_(k+1) - e_h."""
    nodes, squared = train.neighbours(k + 1)
    gaps = squared[:, -1:] - squared[:, :-1]
    shares = ratio(gaps, gaps.sum(axis=1, keepdims=True), 1 / max(gaps.shape[1], 1))
    W = row_lists(shares, nodes[:, :-1], len(train))
    return (W + W.T) / 2


class SparseLinear(Method):
    """Least squares with an L1 penalty, in which related labels share features (Huang et al., 2015)."""

    alpha: Annotated[float, Param("penalty on features shared by unrelated labels", ge=0)] = 2**-5
    beta: Annotated[float, Param("L1 penalty", ge=0)] = 2**-3
    mu: Annotated[
        float, Param("penalty on outputs that differ between neighbours (Han et al., 2019)", ge=0)
    ] = 0.0
    k: Annotated[int, Param("neighbours, if mu is above 0", ge=1, le=1000)] = 10
    max_rounds: Annotated[int, Param("the most rounds; with d > n the objective may be unbounded", ge=1)] = (
        100
    )
    tolerance: Annotated[float, Param("relative change of the weights at which to stop", ge=0)] = 1e-4

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        X, X_t, d = train.X, train.X.T, train.X.shape[1]
        require_memory(
            80.0 * d * labels.count, f"a weight for each of {d:,} features and {labels.count:,} labels"
        )
        graph = neighbour_weights(train, self.k) if self.mu else None
        laplacian = None if graph is None else self.mu * (sparse.diags_array(degrees(graph)) - graph).tocsr()

        def weigh(outputs: Matrix, known: Any) -> Matrix:
            """(mask + mu L) outputs."""
            masked = outputs if known is None else outputs * known
            return masked if laplacian is None else masked + laplacian @ outputs

        known = None if labels.known.all() else labels.known
        gram = dense(X_t @ weigh(X, None)) if known is None and d * d <= 10 * stored_cells(X) else None

        def curvature(W: Floats, known: Any = known) -> Floats:
            return np.asarray(X_t @ weigh(X @ W, known) if gram is None else gram @ W)

        R = self.alpha * (1 - label_cosines(labels.positive, labels.known))
        XY = X_t @ labels.positive.astype(float)
        norms = spectral_norm(lambda W: curvature(W, None), d), np.abs(np.linalg.eigvalsh(R)).max()
        bound = float(np.sqrt(2 * (norms[0] ** 2 + norms[1] ** 2))) or 1.0

        if gram is None:
            W = conjugate_gradients(lambda W: curvature(W) + _START_PENALTY * W, XY, 1e-4, solver=None)
        else:
            W = np.linalg.solve(gram + _START_PENALTY * np.eye(d), XY)
        # The gradient step W - (X'XW - X'Y + WR) / bound, with its constants folded.
        kept, pull = np.eye(labels.count) - R / bound, XY / bound

        def step(W: Floats) -> Floats:
            return soft_threshold(W @ kept - curvature(W) / bound + pull, self.beta / bound)

        for rounds, following in enumerate(accelerated(step, W), 1):
            previous, W = W, following
            if rounds % 5 == 0 or rounds == self.max_rounds:
                change = float(ratio(np.abs(W - previous).max(), np.abs(W).max()))
                if change <= self.tolerance or rounds == self.max_rounds:
                    break
        report_stop("The proximal gradient descent", change, self.tolerance)
        return SelectedFeatures(W)
