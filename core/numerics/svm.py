"""The linear SVM of LIBSVM: hinge loss and a free bias.

    minimise 0.5 |w|^2 + sum_i C_i (1 - y_i (w . x_i + b))+

Both stages work on beta_i = alpha_i y_i, so that w = X' beta and X w = K beta.
"""

from dataclasses import dataclass

import numpy as np

from labelweave.core.numerics.arrays import Floats
from labelweave.core.numerics.linear_kernel import LinearKernel
from labelweave.core.numerics.stopping import report_stop


@dataclass(frozen=True)
class SvmSolution:
    beta: Floats
    bias: float
    margins: Floats
    converged: bool


def solve_svm(
    kernel: LinearKernel,
    y: Floats,
    costs: Floats,
    tolerance: float = 1e-3,
    fast_start: bool = True,
    max_steps: int = 1_000_000,
    guess: Floats | None = None,
) -> SvmSolution:
    """Solve for y in {-1, +1} and penalties C_i >= 0, both (n,). SMO's KKT gap decides when to stop.

    `guess` is a rough beta within the bounds. It serves as the first multipliers.
    """
    low, high = np.minimum(y * costs, 0.0), np.maximum(y * costs, 0.0)
    beta = (
        _augmented_lagrangian(kernel, y, low, high, tolerance / 3, guess) if fast_start else np.zeros(len(y))
    )
    return _smo(kernel, y, low, high, beta, tolerance, max_steps)


def _smo(
    kernel: LinearKernel, y: Floats, low: Floats, high: Floats, beta: Floats, tolerance: float, max_steps: int
) -> SvmSolution:
    """SMO with second-order pair selection (Fan, Chen and Lin, 2005), from a feasible beta."""
    gradient = y - kernel.times(np.flatnonzero(beta), beta[beta != 0])
    for step in range(max_steps + 1):
        can_rise = np.where(beta < high, gradient, -np.inf)
        can_fall = np.where(beta > low, gradient, np.inf)
        i = int(can_rise.argmax())
        top, bottom = can_rise[i], can_fall.min()
        if top - bottom <= tolerance or step == max_steps:
            break
        column = kernel.column(i)
        gain = np.maximum(top - can_fall, 0.0)
        curvature = np.maximum(kernel.diagonal + (kernel.diagonal[i] - 2.0 * column), 1e-12)
        j = int((gain * gain / curvature).argmax())
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        move = min(gain[j] / curvature[j], room_i, room_j)
        beta[i] = high[i] if move == room_i else beta[i] + move
        beta[j] = low[j] if move == room_j else beta[j] - move
        gradient -= move * (column - kernel.column(j))
    report_stop("The SVM", top - bottom, tolerance)
    free = (beta > low) & (beta < high)
    bias = float(gradient[free].mean() if free.any() else (top + bottom) / 2)
    return SvmSolution(beta, bias, y - gradient + bias, bool(top - bottom <= tolerance))


def first_penalty(cost: float, diagonal: Floats) -> float:
    """The augmented Lagrangian's first sigma, which suits the scale of the features."""
    return 2.0 * float(np.sqrt(cost / max(diagonal.mean(), 1e-6)))


def _augmented_lagrangian(
    kernel: LinearKernel, y: Floats, low: Floats, high: Floats, tolerance: float, guess: Floats | None
) -> Floats:
    """A feasible beta near the optimum, by an augmented Lagrangian with semismooth Newton steps.

    With multipliers m and penalty sigma, the smoothed loss pulls beta to clip(z, low, high), where
    z = m + sigma (y - f) and f = K beta + b. Only the rows J whose z is inside its bounds enter the
    Newton system. The other rows that move, M, go straight to their bounds:

        (K_JJ + I / sigma) d_J + d_b = (pull - beta)_J / sigma - K_JM d_M,    sum(beta + d) = 0
    """
    beta = np.zeros(len(y))
    residual = y - y.mean()
    cost = float((high - low)[low < high].min())
    sigma = first_penalty(cost, kernel.diagonal)
    largest_sigma = 1e6 * sigma
    multipliers, new_multipliers = (np.zeros(len(y)), False) if guess is None else (guess, True)
    sigma *= 32 if new_multipliers else 1
    z = multipliers + sigma * residual
    pull = _clip(z, low, high) if guess is None else guess
    inside = (low < pull) & (pull < high)
    pull = np.where(inside, z, pull)
    for _ in range(300):
        change = pull - beta
        near, moved = inside.nonzero()[0], ((change != 0) & ~inside).nonzero()[0]
        total = -beta.sum() - change[moved].sum()
        if len(near):
            change[near], bias_change, shift = kernel.newton_step(near, moved, change, 1.0 / sigma, total)
        else:
            bias_change, shift = -total / sigma, kernel.times(moved, change[moved])
        slope, curvature = sigma * float(beta @ shift), sigma * float(change @ shift)
        shift += bias_change
        length = 1.0 if new_multipliers else _line_search(z, sigma * shift, low, high, slope, curvature)
        beta += length * change
        residual -= length * shift
        z = multipliers + sigma * residual
        pull = _clip(z, low, high)
        inside = pull == z
        violation = np.abs(pull - multipliers).max() / sigma
        solved = np.abs(pull - beta).max() < 1e-7 * cost
        if solved and violation < tolerance:
            break
        new_multipliers = solved or (not new_multipliers and np.abs(shift).max() <= 2 * violation)
        if new_multipliers:
            # The next step keeps the old J: a fresh one would shrink, and take several steps to regrow.
            multipliers, sigma = pull, min(4 * sigma, largest_sigma)
            pull = np.where(inside, multipliers + sigma * residual, pull)
    return _balanced(_clip(pull, low, high), low, high)


def _clip(z: Floats, low: Floats, high: Floats) -> Floats:
    return np.minimum(np.maximum(z, low), high)  # np.clip's checks cost more than the work.


def _line_search(z: Floats, fall: Floats, low: Floats, high: Floats, slope: float, curvature: float) -> float:
    """A t near the root of slope + t curvature - fall . clip(z - t fall), which rises piecewise linearly."""
    length, left, right = 1.0, 0.0, np.inf
    start = slope - fall @ _clip(z, low, high)
    for _ in range(30):
        moved = z - length * fall
        pull = _clip(moved, low, high)
        derivative = slope + length * curvature - float(fall @ pull)
        if abs(derivative) <= -0.1 * start or start >= 0:
            break
        left, right = (length, right) if derivative < 0 else (left, length)
        length -= derivative / max(curvature + float((fall * (pull == moved)) @ fall), 1e-100)
        if not left < length < min(right, 4 * left + 4):
            length = (left + right) / 2 if right < np.inf else 2 * left
    return length


def _balanced(beta: Floats, low: Floats, high: Floats) -> Floats:
    """Restore sum(beta) = 0, which SMO keeps but cannot reach, by moving free rows where they have room."""
    excess = beta.sum()
    room = beta - low if excess > 0 else high - beta
    free_room = room * ((beta > low) & (beta < high))
    if free_room.sum() >= abs(excess):
        room = free_room
    elif abs(excess) < 1e-12 * high.max():
        return beta
    return np.asarray(beta - excess * room / max(room.sum(), 1e-300))
