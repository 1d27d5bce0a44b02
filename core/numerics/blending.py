"""Non-negative blends of held-out predictions."""

from collections.abc import Sequence

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats

_PRIOR_DEVIATION = 0.25


def blend_weights(
    predictions: Sequence[Floats], targets: Floats, known: Bools, row_weights: Floats | None = None
) -> Floats:
    """Weights w >= 0 with sum_k w_k predictions[k] near the targets on the known cells. All are centred (n, q).

    A prior pulls the weights towards equal shares, which matters only when there are few rows.
    """
    from scipy.optimize import nnls

    A, y = np.array([prediction[known] for prediction in predictions]), targets[known]
    count, cell_count = len(predictions), float(len(y))
    if row_weights is not None:
        cell_weights = row_weights[np.nonzero(known)[0]]
        A, y, cell_count = A * np.sqrt(cell_weights), y * np.sqrt(cell_weights), cell_weights.sum()
    equal_shares_error = np.sum((y - A.mean(axis=0)) ** 2) / cell_count
    ridge = max(equal_shares_error, 1e-6) / _PRIOR_DEVIATION**2
    gram = np.einsum("ac,bc->ab", A, A) + ridge * np.eye(count)
    moments = np.einsum("ac,c->a", A, y) + ridge / count
    # With gram = L L', the same problem is the small one |L'w - L^-1 moments|^2.
    root = np.linalg.cholesky(gram)
    weights, _ = nnls(root.T, np.linalg.solve(root, moments), maxiter=100 * count)
    return np.asarray(weights)
