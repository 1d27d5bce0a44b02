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
    problems: Sequence[Edges], damping: float, stable_rounds: int, max_rounds: int, patience: int
) -> list[tuple[Bools, bool]]:
    """Each problem's exemplars, and whether they settled. The problems advance as one block-diagonal graph.

        r(i,k) = s(i,k) - max over k' != k of (a(i,k') + s(i,k'))
        a(i,k) = min(0, r(k,k) + sum over i' not in {i,k} of r(i',k)+)
        a(k,k) = sum over i' != k of r(i',k)+

    R holds r / (1 - damping), which saves one pass over the edges in each round.
    Messages that still swing after `patience` rounds are damped harder.
    """
    sizes = np.array([len(problem.targets) for problem in problems])
    starts = np.cumsum(sizes) - sizes
    n, width = int(sizes.sum()), max(problem.targets.shape[1] for problem in problems)
    S, targets = np.full((n, width), NO_EDGE), np.zeros((n, width), np.intp)
    for start, problem in zip(starts, problems):
        rows, k = problem.targets.shape
        S[start : start + rows, :k] = problem.similarities
        targets[start : start + rows, :k] = problem.targets + start
    R, A, work, support, zeros = (np.zeros_like(S) for _ in range(5))
    flat, row_starts = work.ravel(), np.arange(n) * width
    # This matrix views `support`, so multiplying it by ones sums each candidate's incoming edges.
    incoming = sparse.csc_array(
        (support.ravel(), targets.ravel().astype(np.int32), np.arange(n + 1, dtype=np.int32) * width),
        shape=(n, n),
    )
    ones = np.ones(n, np.float32)
    keep, fresh = np.float32(damping), np.float32(1 - damping)
    exemplars, unchanged = np.zeros(n, bool), np.zeros(len(problems), int)
    results: dict[int, tuple[Bools, bool]] = {}
    for round_number in range(1, max_rounds + 1):
        if round_number == patience + 1 and keep < CALM_DAMPING:
            R *= fresh / (1 - CALM_DAMPING)
            keep, fresh = np.float32(CALM_DAMPING), np.float32(1 - CALM_DAMPING)
        np.add(A, S, out=work)
        best = row_starts + work.argmax(axis=1)
        first = flat[best]
        flat[best] = -np.inf
        second = flat[row_starts + work.argmax(axis=1)]
        np.subtract(S, first[:, None], out=work)
        flat[best] += first - second
        R *= keep
        R += work

        np.maximum(R, zeros, out=support)
        support[:, 0] = R[:, 0]
        (incoming @ ones).take(targets, out=work, mode="wrap")
        work -= support
        own = work[:, 0].copy()
        np.minimum(work, zeros, out=work)
        work[:, 0] = own
        work *= fresh * fresh
        A *= keep
        A += work

        previous, exemplars = exemplars, A[:, 0] + fresh * R[:, 0] > 0
        held = ~np.logical_or.reduceat(exemplars != previous, starts)
        unchanged = unchanged * held + 1
        settled = (unchanged >= stable_rounds) & np.logical_or.reduceat(exemplars, starts)
        for p in np.flatnonzero(settled | (round_number == max_rounds)).tolist():
            results.setdefault(p, (exemplars[starts[p] : starts[p] + sizes[p]], bool(settled[p])))
        if len(results) == len(problems):
            break
    return [results[p] for p in range(len(problems))]
