"""Ridge and logistic regression for many problems over one matrix, by Newton's method.

minimise 0.5 |w|^2 + C sum over known rows of loss(x . w + b, target), with a free bias b
"""

from typing import Any

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats, Matrix, is_sparse, ratio, sigmoid
from labelweave.core.numerics.conjugate import column_dots, conjugate_gradients
from labelweave.core.numerics.stopping import report_stop

_MOST_ROUNDS = 100


def fit_linear(
    X: Matrix,
    targets: Floats,
    known: Bools | Floats,
    scales: Floats | None,
    c: float,
    logistic: bool,
    tolerance: float,
    offsets: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Weights (p, m) and biases (m,). `targets` and `known` are (n, m), and `known` may weigh each cell.
    `scales` (p, m) multiplies each problem's features, so a 0 takes one out. `offsets` (n, m) are added to the outputs.

    The loss is the cross-entropy if `logistic`, and otherwise half the squared error.
    """
    # Sparse products are bound by memory and give the same bits on any number of threads.
    dtype: Any = np.float32 if is_sparse(X) and tolerance >= 1e-4 else np.float64
    middle = np.zeros(X.shape[1]) if is_sparse(X) else X.mean(axis=0)
    X = X.astype(dtype, copy=False) if is_sparse(X) else X - middle
    X_t, weights, targets = X.T, (c * known).astype(dtype), targets.astype(dtype)
    mean = (column_dots(targets, weights) + 1e-9) / (weights.sum(axis=0) + 2e-9)
    W = np.zeros((X.shape[1], targets.shape[1]), dtype)
    bias = np.log(mean / np.maximum(1 - mean, 1e-9)) if logistic else mean
    if offsets is not None:
        bias = np.zeros_like(bias)
    f = np.tile(bias, (X.shape[0], 1)) if offsets is None else offsets.astype(dtype)

    scales = None if scales is None else scales.astype(dtype)

    def forward(D: Floats) -> Floats:
        return np.asarray(X @ (D if scales is None else D * scales))

    def back(rows: Floats) -> Floats:
        product: Floats = X_t @ rows
        return product if scales is None else np.multiply(product, scales, out=product)

    def errors(outputs: Floats) -> tuple[Floats, Floats]:
        """The loss's first and second derivatives at each row."""
        if not logistic:
            return weights * (outputs - targets), weights
        p = sigmoid(outputs)
        return weights * (p - targets), weights * p * (1 - p)

    first_size = None
    for _ in range(_MOST_ROUNDS):
        error, curve = errors(f)
        # The bias is solved for exactly, which centres each product on the curvature's weights.
        share = curve / (curve.sum(axis=0) + 1e-30)
        bias_step = -error.sum(axis=0) / (curve.sum(axis=0) + 1e-30)
        gradient = W + back(error + curve * bias_step)
        size = np.sqrt(column_dots(gradient, gradient))
        first_size = size if first_size is None else first_size
        measure = np.maximum(ratio(size - 1e-12, first_size), np.abs(bias_step) / 10)
        active = measure > tolerance
        if not active.any():
            break

        def hessian(D: Floats, curve: Floats = curve, share: Floats = share) -> Floats:
            image = forward(D)
            image -= column_dots(image, share)
            image *= curve
            product = back(image)
            product += D
            return product

        step_tolerance = 0.15 if logistic else tolerance / 2
        step = conjugate_gradients(hessian, -gradient * active, step_tolerance, solver=None)
        shift = forward(step)
        bias_step = bias_step * active - column_dots(shift, share)
        shift += bias_step
        # Halve a step while it goes well past the minimum along its line.
        length, along, squared = np.ones(len(bias), dtype), column_dots(W, step), column_dots(step, step)
        start = along + column_dots(error, shift)
        for _ in range(30):
            slope = along + length * squared + column_dots(errors(f + length * shift)[0], shift)
            too_far = slope > 0.5 * np.abs(start)
            if not too_far.any():
                break
            length[too_far] /= 2
        W += length * step
        bias += length * bias_step
        f += length * shift
    report_stop(
        "Logistic regression" if logistic else "Ridge regression", measure.max(initial=0.0), tolerance
    )
    W = W.astype(float) * (1.0 if scales is None else scales)
    return W, bias - middle @ W
