"""Tests for comparing methods (Demsar, 2006). `losses` is (methods, data sets), and lower is better."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from labelweave.core import Floats

LEVEL = 0.05


def whole_columns(losses: Floats) -> Floats:
    """Only the data sets on which every method has a result."""
    return losses[:, ~np.isnan(losses).any(axis=0)]


def mean_ranks(losses: Floats) -> Floats:
    """Rank 1 is the best, and ties share their ranks."""
    whole = whole_columns(losses)
    return (
        np.asarray(stats.rankdata(whole, axis=0).mean(axis=1)) if whole.size else np.full(len(losses), np.nan)
    )


def friedman(losses: Floats) -> tuple[float, float]:
    """The tie-corrected chi-square statistic and its p-value, for three or more methods."""
    if (losses == losses[0]).all():
        return 0.0, 1.0
    result = stats.friedmanchisquare(*losses)
    return float(result.statistic), float(result.pvalue)


def critical_difference(methods: int, datasets: int) -> float:
    """Nemenyi's: mean ranks that are this far apart differ significantly."""
    q = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(methods * (methods + 1) / (6 * datasets)))


def indistinct_groups(ranks: Floats, difference: float) -> list[tuple[float, float]]:
    """The maximal runs of mean ranks that lie within the critical difference. Runs may overlap."""
    ordered = np.sort(ranks)
    ends = ordered.searchsorted(ordered + difference) - 1
    return [
        (float(ordered[start]), float(ordered[end]))
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    ]


def wilcoxon(first: Floats, second: Floats) -> float:
    """The two-sided p-value of the signed-rank test."""
    return 1.0 if (first == second).all() else float(stats.wilcoxon(first, second).pvalue)


def corrected_t_test(first: Sequence[float], second: Sequence[float], test_share: float) -> float:
    """The two-sided p-value over paired folds, allowing for shared training rows (Nadeau and Bengio, 2003)."""
    differences = np.subtract(first, second)
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return np.nan
    variance = differences.var(ddof=1) * (1 / len(differences) + test_share / (1 - test_share))
    if variance == 0:
        return float(differences.mean() == 0)
    return float(2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variance), len(differences) - 1))


def holm(p_values: Sequence[float]) -> Floats:
    """Holm's step-down adjustment. A NaN stays, and is not counted as a test."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1.0)
    return p
