"""Non-negative blends of held-out predictions."""

from collections.abc import Sequence

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats

_PRIOR_DEVIATION = 0.25


def blend_weights(predictions: Sequence[Floats], targets: Floats, known: Bools) -> Floats:
    """Weights w >= 0 with sum_k w_k predictions[k] near the targets on the known cells. All are centred (n, q).

    A prior pulls the weights towards equal shares, which matters only when there are few rows.
    """
    from scipy.optimize import nnls

    A, y, count = (
        np.array([prediction[known] for prediction in predictions]),
        targets[known],
        len(predictions),
    )
    ridge = max(np.mean((y - A.mean(axis=0)) ** 2), 1e-6) / _PRIOR_DEVIATION**2
    root = np.linalg.cholesky(np.einsum("ac,bc->ab", A, A) + ridge * np.eye(count))
    return np.asarray(
        nnls(root.T, np.linalg.solve(root, np.einsum("ac,c->a", A, y) + ridge / count), maxiter=100 * count)[
            0
        ]
    )
