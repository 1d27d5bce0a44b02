"""Tests for comparing methods (Demsar, 2006). `losses` is (methods, data sets), and lower is better."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import stats

from labelweave.core.numerics.arrays import Bools, Floats, Index

LEVEL = 0.05
_NEGLIGIBLE = 1e-12


def whole_columns(losses: Floats) -> Floats:
    """Only the data sets on which every method has a result."""
    return losses[:, ~np.isnan(losses).any(axis=0)]


def have_results(losses: Floats) -> Bools:
    """For each method, whether it has a result on any data set."""
    return np.asarray(~np.isnan(losses).all(axis=1))


def mean_ranks(losses: Floats) -> Floats:
    """Rank 1 is the best, and ties share their ranks. A method with no result, or with no rival left, has NaN."""
    ranked, ranks = have_results(losses), np.full(len(losses), np.nan)
    whole = whole_columns(losses[ranked])
    if whole.size and len(whole) >= min(len(losses), 2):
        ranks[ranked] = stats.rankdata(whole, axis=0).mean(axis=1)
    return ranks


def friedman(losses: Floats) -> tuple[float, float]:
    """The tie-corrected chi-square statistic and its p-value, for three or more methods."""
    if (losses == losses[0]).all():
        return 0.0, 1.0
    result = stats.friedmanchisquare(*losses)
    return float(result.statistic), float(result.pvalue)


def least_friedman(methods: int, datasets: int) -> float:
    """The p-value if every data set gave the same order."""
    return float(stats.chi2.sf(datasets * (methods - 1), methods - 1))


def _rank_error(methods: int, datasets: int) -> float:
    return float(np.sqrt(methods * (methods + 1) / (6 * datasets)))


@cache
def critical_difference(methods: int, datasets: int) -> float:
    """Nemenyi's: mean ranks that are this far apart differ significantly."""
    q = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return float(q * _rank_error(methods, datasets))


def indistinct_groups(ranks: Floats, difference: float) -> list[tuple[float, float]]:
    """The maximal runs of mean ranks that lie within the critical difference. Runs may overlap."""
    ordered = np.sort(ranks)
    ends = ordered.searchsorted(ordered + difference) - 1
    return [
        (float(ordered[start]), float(ordered[end]))
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    ]


def rank_test(gap: Floats, methods: int, datasets: int) -> Floats:
    """The two-sided p-values of gaps between mean ranks and the control's."""
    return np.asarray(2 * stats.norm.sf(np.abs(gap) / _rank_error(methods, datasets)))


def _signed_ranks(first: Floats, second: Floats) -> tuple[Index, Bools]:
    """Twice the ranks of the differences that are not zero, which are whole numbers, and which are positive."""
    differences = np.round(first - second, 10)  # So that rounding errors break no tie.
    zeros = np.flatnonzero(differences == 0)
    differences = np.delete(differences, zeros[: len(zeros) % 2])
    doubled = np.rint(2 * stats.rankdata(np.abs(differences))).astype(np.intp)
    return doubled[differences != 0], differences[differences != 0] > 0


def wilcoxon(first: Floats, second: Floats) -> float:
    """The exact two-sided p-value of the signed-rank test, over all ways to sign the differences.

    As in Demsar, tied differences share their ranks, zero differences are ranked and split evenly between the
    two sides, and one of an odd number of zeros is left out.
    """
    ranks, positive = _signed_ranks(first, second)
    smaller_side = min(ranks[positive].sum(), ranks[~positive].sum())
    chances = np.zeros(ranks.sum() + 1)  # Of each sum of the positive ranks.
    chances[0] = 1.0
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return float(min(2 * chances[: smaller_side + 1].sum(), 1.0))


def wilcoxon_side(first: Floats, second: Floats) -> float:
    """1 if the signed ranks favour the first, -1 if they favour the second, and otherwise 0."""
    ranks, positive = _signed_ranks(first, second)
    return float(np.sign(ranks[~positive].sum() - ranks[positive].sum()))


def least_wilcoxon(first: Floats, second: Floats) -> float:
    """The p-value if every difference had the same sign."""
    return min(2.0 ** (1 - len(_signed_ranks(first, second)[0])), 1.0)


def _two_sided_t(difference: float, variance: float, freedom: float) -> float:
    """Where all differences are equal there is no t, and the p-value is that of their signs."""
    if abs(difference) < _NEGLIGIBLE:
        return 1.0
    if np.sqrt(variance) < _NEGLIGIBLE:
        return float(2.0**-freedom)
    return float(2 * stats.t.sf(abs(difference) / np.sqrt(variance), freedom))


def corrected_t_test(differences: Floats, folds: int, test_to_training: float) -> float:
    """The two-sided p-value over paired folds, allowing for shared training rows (Nadeau and Bengio, 2003).

    `folds` is the number in one repeat. Further repeats steady the mean and the variance, but bring no new rows,
    so they do not shrink the standard error.
    """
    defined = differences[~np.isnan(differences)]
    if len(defined) < 2:
        return np.nan
    defined_in_a_repeat = folds * len(defined) / len(differences)
    variance = defined.var(ddof=1) * (1 / defined_in_a_repeat + test_to_training)
    return _two_sided_t(defined.mean(), variance, len(defined) - 1)


def jackknife_t_test(values: Floats, without_units: Floats) -> float:
    """The two-sided p-value of a difference on one test set. For a mean over rows, it is their paired t-test.

    `values` is (2 methods, runs). `without_units` is (2, runs, units): each value without each unit of test rows,
    or NaN for a unit that takes no part. The variance between the runs' seeds is added, as in Welch's test.
    """
    idle = np.isnan(without_units)
    first, second = np.where(idle, values[..., None], without_units)[..., ~idle.all(axis=(0, 1))].mean(axis=1)
    differences, units, runs = values[0] - values[1], len(first), values.shape[1]
    if units < 2 or np.isnan(differences).any():
        return np.nan
    from_rows = (units - 1) * (first - second).var()
    from_seeds = differences.var(ddof=1) / runs if runs > 1 else 0.0
    freedom = units - 1.0
    if np.sqrt(from_seeds) > _NEGLIGIBLE:
        freedom = (from_rows + from_seeds) ** 2 / (from_rows**2 / (units - 1) + from_seeds**2 / (runs - 1))
    return _two_sided_t(differences.mean(), from_rows + from_seeds, freedom)


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """Holm's step-down adjustment. A NaN stays, and is not counted as a test."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1.0)
    return p
