"""Conjugate gradients for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np

from labelweave.core.numerics.arrays import Floats, ratio
from labelweave.core.numerics.stopping import report_stop


def column_dots(A: Floats, B: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", A, B))


def conjugate_gradients(
    apply: Callable[[Floats], Floats],
    rhs: Floats,
    tolerance: float,
    max_rounds: int = 2000,
    solver: str | None = "Conjugate gradients",
) -> Floats:
    """Solve A_j x_j = rhs_j for each column of rhs (n, m), to a relative residual of `tolerance`.

    `apply` multiplies column j by the positive definite A_j. `solver` names it in its report. None makes no
    report, for an inner step whose caller checks its own convergence.
    """
    solution, residual = np.zeros_like(rhs), rhs.copy()
    direction = residual.copy()
    size = column_dots(residual, direction)
    first_size, enough = size, tolerance**2 * size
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
    if solver:
        report_stop(solver, np.sqrt(ratio(size, first_size).max(initial=0.0)), tolerance * (1 + 1e-6))
    return solution
