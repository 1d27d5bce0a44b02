from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from labelweave.app.output.figures import drawing
from labelweave.app.studies import statistics
from labelweave.app.studies.plots import critical_difference_diagram
from labelweave.app.studies.significance import Friedman


@pytest.mark.parametrize(("methods", "q"), [(2, 1.960), (3, 2.343), (5, 2.728), (10, 3.164)])
def test_nemenyi_matches_demsars_table(methods, q):
    assert statistics.critical_difference(methods, 14) == pytest.approx(
        q * np.sqrt(methods * (methods + 1) / 84), abs=1e-3
    )


def test_friedman_worked_by_hand():
    """Mean ranks 1.25, 2 and 2.75 on four data sets: 12 * 4 / (3 * 4) * (0.75^2 + 0.75^2) = 4.5."""
    losses = np.array([[1.0, 1, 1, 2], [2, 2, 3, 1], [3, 3, 2, 3]])
    assert statistics.mean_ranks(losses).tolist() == [1.25, 2, 2.75]
    assert statistics.friedman(losses) == pytest.approx((4.5, np.exp(-4.5 / 2)))
    assert statistics.friedman(np.ones((3, 4))) == (0, 1)


def test_ranks_share_ties_and_leave_out_a_data_set_with_a_gap():
    assert statistics.mean_ranks(np.array([[1.0, 0], [1, np.nan], [2, 0]])).tolist() == [1.5, 1.5, 3]


def test_wilcoxon_on_six_wins_is_two_in_sixty_four():
    assert statistics.wilcoxon(np.arange(1.0, 7), np.zeros(6)) == pytest.approx(2 / 64)
    assert statistics.wilcoxon(np.ones(6), np.ones(6)) == 1


def test_holm_worked_by_hand():
    np.testing.assert_allclose(
        statistics.holm([0.04, np.nan, 0.01, 0.03, 0.6]), [0.09, np.nan, 0.04, 0.09, 0.6]
    )


def differences(seed, count):
    """With ties and zeros."""
    return np.random.default_rng(seed).integers(-3, 4, count) / 10


@given(st.integers(0, 10**6), st.integers(2, 9))
def test_wilcoxon_counts_every_way_to_sign_the_differences(seed, count):
    gaps = differences(seed, count)
    kept = np.delete(gaps, np.flatnonzero(gaps == 0)[: (gaps == 0).sum() % 2])
    ranks = stats.rankdata(abs(kept))
    signs = np.array(list(product([-1, 1], repeat=len(kept))))
    lean = abs((signs * np.sign(kept)) @ ranks)
    baseline = np.random.default_rng(seed).random(count)
    assert statistics.wilcoxon(baseline + gaps, baseline) == pytest.approx(
        (lean >= abs(np.sign(kept) @ ranks)).mean()
    )


def test_wilcoxon_matches_scipy_and_one_case_with_ties_by_hand():
    first, second = np.random.default_rng(0).random((2, 20))
    assert statistics.wilcoxon(first, second) == pytest.approx(
        stats.wilcoxon(first, second, method="exact").pvalue
    )
    gaps = np.array([0, 0, 1, 1, -2, 3, 3, 4.0])
    exact = stats.wilcoxon(gaps, zero_method="zsplit", method=stats.PermutationMethod()).pvalue
    assert statistics.wilcoxon(gaps, np.zeros(8)) == pytest.approx(exact)
    # Five wins and a draw: only the two unanimous of 32 signings are as extreme.
    assert statistics.wilcoxon(np.array([0, 1, 1, 2, 3, 4.0]), np.zeros(6)) == 2 / 32


def test_the_test_of_ranks_matches_demsars_example():
    """Four methods on 14 data sets, with mean ranks 3.143 for the control, and 1.964, 2.000 and 2.893."""
    found = statistics.rank_test(3.143 - np.array([1.964, 2.0, 2.893]), 4, 14)
    assert found == pytest.approx([0.016, 0.019, 0.607], abs=2e-3)


def test_the_corrected_t_test_shrinks_scipys_statistic_and_repeats_add_no_rows():
    first, second = np.random.default_rng(0).random((2, 20))
    t = abs(stats.ttest_rel(first, second).statistic)
    once, twice = (statistics.corrected_t_test(first - second, folds, 1 / 9) for folds in (20, 10))
    assert once == pytest.approx(2 * stats.t.sf(t / np.sqrt(1 + 20 / 9), 19))
    assert twice == pytest.approx(2 * stats.t.sf(t / np.sqrt(2 + 20 / 9), 19))


def test_equal_differences_in_two_folds_prove_nothing():
    assert statistics.corrected_t_test(np.array([0.1, 0.1]), 2, 1.0) == 0.5
    assert statistics.corrected_t_test(np.zeros(5), 5, 0.25) == 1


def test_the_jackknife_of_a_mean_is_the_paired_t_test_and_seeds_add_to_its_variance():
    def p(rows):
        return statistics.jackknife_t_test(rows.mean(axis=2), (rows.sum(axis=2, keepdims=True) - rows) / 29)

    rows = np.random.default_rng(0).random((2, 1, 30))
    paired = stats.ttest_rel(*rows[:, 0]).pvalue
    assert (p(rows), p(np.repeat(rows, 5, axis=1))) == pytest.approx((paired, paired))
    # Runs at -0.1, 0 and 0.1 have a variance of 0.01.
    gap = rows[0, 0] - rows[1, 0]
    of_rows, of_seeds = stats.sem(gap) ** 2, 0.01 / 3
    freedom = (of_rows + of_seeds) ** 2 / (of_rows**2 / 29 + of_seeds**2 / 2)
    seeded = rows + np.array([[-0.1, 0, 0.1], [0, 0, 0]])[..., None]
    assert p(seeded) == pytest.approx(2 * stats.t.sf(abs(gap.mean()) / np.sqrt(of_rows + of_seeds), freedom))


def diagram(p):
    with drawing():
        figure = critical_difference_diagram(list("abcd"), Friedman(np.array([1.0, 2, 3, 4]), 4, 0.0, p), "")
    return {line.get_gid(): line for line in figure.axes[0].lines if line.get_gid()}, figure.get_suptitle()


def test_overlapping_groups_get_separate_bars_and_a_ruler():
    assert statistics.indistinct_groups(np.array([1.0, 2, 3, 4]), 2.5) == [(1, 3), (2, 4)]
    lines, title = diagram(0.01)
    assert lines["group0"].get_ydata()[0] != lines["group1"].get_ydata()[0]
    assert np.ptp(lines["ruler"].get_xdata()) == pytest.approx(statistics.critical_difference(4, 4))
    assert "finds a difference" in title


def test_the_diagram_separates_nothing_unless_friedmans_test_does():
    lines, title = diagram(0.061)
    assert (list(lines), np.ptp(lines["group0"].get_xdata()) > 3) == (["group0"], True)
    assert "no difference at 5% (p = 0.061)" in title
