"""Positive definite systems. NumPy's `inv` ignores their symmetry, and takes several times as long."""

import numpy as np

from labelweave.core.numerics.arrays import Floats


def ridged(system: Floats, ridge: float) -> Floats:
    """Add `ridge` to the diagonal, in place."""
    diagonal = np.einsum("ii->i", system)
    # The relative term keeps the system positive definite on unscaled features.
    diagonal += ridge + 1e-15 * len(system) * diagonal.max(initial=0.0)
    return system


def inverse_root(A: Floats) -> Floats:
    """The upper triangular R with R R' = A^-1, by halves, so that nearly all the work is matrix products."""
    if len(A) <= 48:
        return np.triu(np.linalg.inv(np.linalg.cholesky(A)).T)
    half, R = len(A) // 2, np.zeros_like(A)
    R[:half, :half] = first = inverse_root(A[:half, :half])
    bridge = first.T @ A[:half, half:]
    R[half:, half:] = last = inverse_root(A[half:, half:] - bridge.T @ bridge)
    R[:half, half:] = -first @ (bridge @ last)
    return R


def ridge_inverse(gram: Floats, ridge: float) -> Floats:
    """(gram + ridge I)^-1."""
    root = inverse_root(ridged(gram.copy(), ridge))
    return np.asarray(root @ root.T)
