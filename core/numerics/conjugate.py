"""Conjugate gradients for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np

from labelweave.core.numerics.arrays import Floats


def column_dots(A: Floats, B: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", A, B))


def conjugate_gradients(
    apply: Callable[[Floats], Floats],
    rhs: Floats,
    tolerance: float,
    max_rounds: int = 2000,
) -> Floats:
    """Solve A_j x_j = rhs_j for each column of rhs (n, m), to a relative residual of `tolerance`.

    `apply` multiplies column j by the positive definite A_j.
    """
    solution, residual = np.zeros_like(rhs), rhs.copy()
    direction = residual.copy()
    size = column_dots(residual, direction)
    enough = tolerance**2 * size
    tiny = np.finfo(rhs.dtype).tiny
    for _ in range(max_rounds):
        active = size > enough
        if not active.any():
            break
        image = apply(direction)
        length = active * size / np.maximum(column_dots(direction, image), tiny)
        image *= length
        residual -= image
        solution += np.multiply(direction, length, out=image)
        previous, size = size, column_dots(residual, residual)
        direction *= active * size / np.maximum(previous, tiny)
        direction += residual
    return solution
