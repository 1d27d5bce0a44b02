"""Rough duals for many SVMs at once, by Douglas-Rachford splitting.

The dual is min 0.5 beta' K beta - y . beta with sum(beta) = 0, in a box. One round clips to the box, and
then solves the rest, which is a ridge regression:

    beta = clip(z, low, high),    r = 2 beta - z + sigma y,    z += 1.9 (r - P r - beta)

P = I - (I + sigma K)^-1, with a free bias, is the same in every round, so a round is two float32 products.
"""

import numpy as np

from labelweave.core.numerics.arrays import Floats, Index
from labelweave.core.numerics.factors import inverse_root, ridge_inverse, ridged

_MOST_ROUNDS = 100
_RELAXATION = 1.9
_SETTLED_SHARE = 0.03


def rough_duals(
    gram: Floats | None, X: Floats, widths: Index, y: Floats, costs: Floats, sigma: float
) -> Floats:
    """beta (m, n), where problem j has the kernel `gram` plus that of the first widths[j] columns of X (n, p).

    `y` and `costs` are (m, n). One triangular factor serves every width, so a whole chain shares it.
    """
    columns = np.column_stack([np.ones(len(X)), X])
    if gram is None:
        shared, damped = None, columns
    else:
        inverse = ridge_inverse(gram, 1 / sigma) / sigma
        shared, damped = (np.eye(len(X)) - inverse).astype(np.float32), inverse @ columns
    system = ridged(columns.T @ damped, 1 / sigma)
    system[0, 0] = damped[:, 0].sum()  # The bias has no penalty.
    basis = (inverse_root(system).T @ damped.T).astype(np.float32)
    used = (np.arange(len(basis))[:, None] <= widths).astype(np.float32)
    bounds = np.minimum(y * costs, 0).T, np.maximum(y * costs, 0).T
    low, high, pushed = (values.astype(np.float32, "C") for values in (*bounds, sigma * y.T))
    z, before = np.zeros_like(low), np.zeros(low.shape, bool)
    for done in range(1, _MOST_ROUNDS + 1):
        beta = np.minimum(np.maximum(z, low), high)
        if done % 10 == 0:  # Newton's method is quick once the rows on the margin are known.
            inside = beta == z
            if np.count_nonzero(inside != before) <= _SETTLED_SHARE * np.count_nonzero(inside):
                break
            before = inside
        move = beta - z
        move += pushed
        beta += move
        move -= basis.T @ (basis @ beta * used)
        if shared is not None:
            move -= shared @ beta
        move *= _RELAXATION
        z += move
    return np.where(z <= low, bounds[0], np.where(z >= high, bounds[1], z)).T.copy()
