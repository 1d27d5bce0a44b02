"""General minimisers for the methods that have an objective of their own."""

from collections.abc import Callable, Iterator

import numpy as np

from labelweave.core.numerics.arrays import Floats
from labelweave.core.numerics.stopping import report_stop


def accelerated(step: Callable[[Floats], Floats], start: Floats) -> Iterator[Floats]:
    """The endless iterates of a proximal or projected gradient `step`, with Nesterov's momentum.

    The momentum restarts whenever it points uphill (O'Donoghue and Candes, 2015).
    """
    current, ahead, pace = start, start, 1.0
    while True:
        previous, current = current, step(ahead)
        move = current - previous
        if np.vdot(ahead - current, move) > 0:
            pace = 1.0
        last_pace, pace = pace, (1 + (1 + 4 * pace**2) ** 0.5) / 2
        ahead = current + (last_pace - 1) / pace * move
        yield current


def spectral_norm(apply: Callable[[Floats], Floats], size: int) -> float:
    """The norm of a symmetric operator on (size, 1), by power iteration, rounded up for use as a step bound."""
    vector: Floats = np.random.default_rng(0).standard_normal((size, 1)) + 1
    norm = 0.0
    for _ in range(100):
        vector = apply(vector / np.linalg.norm(vector))
        previous, norm = norm, float(np.linalg.norm(vector))
        if norm - previous <= 1e-4 * norm:
            break
    return 1.01 * norm


def lbfgs(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    precondition: Callable[[Floats], Floats],
    tolerance: float,
    max_rounds: int = 1000,
) -> Floats:
    """Minimise a smooth convex function, which returns its value and gradient. `precondition` guesses H^-1."""
    x, history = start, list[tuple[Floats, Floats, float]]()
    value, gradient = objective(x)
    scale, expected_fall = 1.0, np.inf
    for _ in range(max_rounds):
        direction, shares = -gradient, []
        for move, change, product in reversed(history):
            shares.append(np.vdot(move, direction) / product)
            direction = direction - shares[-1] * change
        direction = scale * precondition(direction)
        for (move, change, product), share in zip(history, reversed(shares)):
            direction += (share - np.vdot(change, direction) / product) * move
        slope, length = float(np.vdot(gradient, direction)), 1.0
        expected_fall = -slope / max(abs(value), 1e-300)
        if expected_fall <= tolerance:
            break
        trial = objective(x + direction)
        while trial[0] > value + 1e-4 * length * slope and length > 1e-12:
            length /= 3
            trial = objective(x + length * direction)
        move, change = length * direction, trial[1] - gradient
        x, (value, gradient) = x + move, trial
        if (product := float(np.vdot(move, change))) > 0:
            history = [*history[-7:], (move, change, product)]
            scale = product / float(np.vdot(change, precondition(change)))
    report_stop("L-BFGS", expected_fall, tolerance)
    return x
