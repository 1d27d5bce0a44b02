"""Graph normalisation, and the equation that MLGC and LGC solve.

F = alpha S F + beta F P + gamma Y,    gamma = 1 - alpha - beta
"""

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats, Matrix, is_sparse, ratio, scale_columns, scale_rows
from labelweave.core.numerics.budget import CACHE_BYTES, in_threads, row_blocks
from labelweave.core.numerics.conjugate import conjugate_gradients
from labelweave.core.numerics.stopping import report_stop

_STRIPS = 8


def degrees(W: Matrix) -> Floats:
    return np.asarray(W.sum(axis=1))


def normalise(W: Matrix) -> Matrix:
    """D^-1/2 W D^-1/2. A node with no edge keeps a zero row."""
    factors = ratio(1.0, np.sqrt(degrees(W)))
    return scale_columns(scale_rows(W, factors), factors)


def solve_propagation(S: Matrix, P: Floats, Y: Floats, alpha: float, beta: float, tolerance: float) -> Floats:
    """The limit F (n, q), for symmetric S (n, n) and P (q, q) with eigenvalues in [-1, 1].

    With P = V diag(l) V' and F = G V', column j is ((1 - beta l_j) I - alpha S) g_j = gamma (Y V)_j.
    """
    eigenvalues, V = np.linalg.eigh(P)
    gamma, large = 1 - alpha - beta, is_sparse(S) and Y.nbytes > CACHE_BYTES
    # Beyond the cache, time goes with bytes. Rounding to float32 moves the solution by about 1e-7 / gamma.
    dtype = np.float32 if large and gamma * tolerance > 5e-9 else np.float64
    shifts, pull = (1 - beta * eigenvalues).astype(dtype), (S * -alpha).astype(dtype, copy=False)
    # A strip of rows stored by column reads G in order, and writes where the cache can follow.
    strips = row_blocks(len(Y), _STRIPS, len(Y) + _STRIPS)
    pulls = [(strip, pull[strip].tocsc()) for strip in strips] if large else [(slice(None), pull)]

    def apply(G: Floats) -> Floats:
        image = np.empty_like(G)
        in_threads(lambda part: np.add(part[1] @ G, G[part[0]] * shifts, out=image[part[0]]), pulls)
        return image

    return np.asarray(conjugate_gradients(apply, (Y @ (gamma * V)).astype(dtype), tolerance) @ V.T)


def iterate_propagation(
    S: Matrix, P: Floats, Y: Floats, alpha: float, beta: float, tolerance: float, max_rounds: int
) -> Floats:
    """The same limit by the paper's iteration, from F = Y."""
    gamma, F, error = 1 - alpha - beta, Y, np.inf
    for _ in range(max_rounds):
        previous, F = F, alpha * (S @ F) + beta * (F @ P) + gamma * Y
        # Each round contracts by alpha + beta, so the error left is at most the last change over gamma.
        error = float(ratio(np.linalg.norm(F - previous), gamma * np.linalg.norm(F)))
        if error <= tolerance:
            break
    report_stop("The propagation's iteration", error, tolerance)
    return F


def reachable(W: Matrix, sources: Bools) -> Bools:
    """Whether each node has a path to one of the sources."""
    reached, frontier = sources.copy(), np.flatnonzero(sources)
    while len(frontier) and not reached.all():
        touched = np.zeros(len(reached), bool)
        touched[W[frontier].nonzero()[1]] = True
        frontier = np.flatnonzero(touched & ~reached)
        reached |= touched
    return reached
