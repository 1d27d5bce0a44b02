"""Affinity propagation (Frey and Dueck, 2007) along each row's nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelweave.core.numerics.arrays import Bools, Floats, Index

NO_EDGE = np.float32(-1e30)
CALM_DAMPING = 0.9


@dataclass(frozen=True)
class Edges:
    """One clustering problem. Both arrays are (n, K), and column 0 is each row's edge to itself."""

    targets: Index
    similarities: Floats


def pass_messages(
    problems: Sequence[Edges],
    damping: float,
    stable_rounds: int,
    max_rounds: int,
    patience: int,
    slack: float,
) -> list[tuple[Bools, bool]]:
    """Each problem's exemplars, and whether they settled. The problems advance as one block-diagonal graph.

        r(i,k) = s(i,k) - max over k' != k of (a(i,k') + s(i,k'))
        a(i,k) = min(0, r(k,k) + sum over i' not in {i,k} of r(i',k)+)
        a(k,k) = sum over i' != k of r(i',k)+

    R holds r / (1 - damping), which saves one pass over the edges in each round.
    Messages that still swing after `patience` rounds are damped harder. Exemplars hold if, over
    `stable_rounds`, at most the share `slack` of them come or go.
    """
    sizes = np.array([len(problem.targets) for problem in problems])
    starts = np.cumsum(sizes) - sizes
    n, width = int(sizes.sum()), max(problem.targets.shape[1] for problem in problems)
    # The arrays are (K, n), so that every operation runs along contiguous rows.
    S, targets = np.full((width, n), NO_EDGE), np.zeros((width, n), np.intp)
    for start, problem in zip(starts, problems):
        rows, k = problem.targets.shape
        S[:k, start : start + rows] = problem.similarities.T
        targets[:k, start : start + rows] = problem.targets.T + start
    R, A, work, support = (np.zeros_like(S) for _ in range(4))
    # This matrix views `support`, so multiplying it by ones sums each candidate's incoming edges.
    incoming = sparse.csc_array(
        (support.ravel(), targets.ravel().astype(np.int32), np.arange(width + 1, dtype=np.int32) * n),
        shape=(n, width),
    )
    ones, zeros = np.ones(width, np.float32), np.zeros(n, np.float32)
    keep, fresh = np.float32(damping), np.float32(1 - damping)
    exemplars, flips = np.zeros(n, bool), np.zeros((max(stable_rounds - 1, 1), len(problems)), int)
    results: dict[int, tuple[Bools, bool]] = {}
    for round_number in range(1, max_rounds + 1):
        if round_number == patience + 1 and keep < CALM_DAMPING:
            R *= fresh / (1 - CALM_DAMPING)
            keep, fresh = np.float32(CALM_DAMPING), np.float32(1 - CALM_DAMPING)
        np.add(A, S, out=work)
        first, second = _two_largest(work)
        # The largest of the others is `second` at the largest entry, and `first` elsewhere.
        np.maximum(work, second, out=work)
        work -= first + second
        work += S
        R *= keep
        R += work

        np.maximum(R, zeros, out=support)
        support[0] = R[0]
        (incoming @ ones).take(targets, out=work, mode="wrap")
        work -= support
        np.minimum(work[1:], zeros, out=work[1:])
        work *= fresh * fresh
        A *= keep
        A += work

        previous, exemplars = exemplars, A[0] + fresh * R[0] > 0
        flips[round_number % len(flips)] = np.add.reduceat(exemplars != previous, starts)
        counts = np.add.reduceat(exemplars, starts)
        settled = (flips.sum(axis=0) <= slack * counts) & (counts > 0) & (round_number >= stable_rounds)
        for p in np.flatnonzero(settled | (round_number == max_rounds)).tolist():
            results.setdefault(p, (exemplars[starts[p] : starts[p] + sizes[p]], bool(settled[p])))
        if len(results) == len(problems):
            break
    return [results[p] for p in range(len(problems))]


def _two_largest(values: Floats) -> tuple[Floats, Floats]:
    """Each column's two largest entries, by a knockout: the second is the best that lost a match."""
    second = np.full(values.shape[1], -np.inf, values.dtype)
    while len(values) > 1:
        half = len(values) // 2
        left, right = values[:half], values[half : 2 * half]
        np.maximum(second, np.minimum(left, right).max(axis=0), out=second)
        winners = np.maximum(left, right)
        values = np.vstack([winners, values[-1:]]) if len(values) % 2 else winners
    return values[0], second
