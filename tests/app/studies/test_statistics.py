import numpy as np
import pytest
from scipy import stats

from labelweave.app.output.figures import drawing
from labelweave.app.studies import statistics
from labelweave.app.studies.plots import critical_difference_diagram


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


def test_the_corrected_t_test_shrinks_scipys_statistic():
    first, second = np.random.default_rng(0).random((2, 20))
    t = stats.ttest_rel(first, second).statistic / np.sqrt(1 + 20 / 9)
    assert statistics.corrected_t_test(first, second, 0.1) == pytest.approx(2 * stats.t.sf(abs(t), 19))


def test_overlapping_groups_get_separate_bars_and_a_ruler():
    ranks = np.array([1.0, 2, 3, 4])
    assert statistics.indistinct_groups(ranks, 2.5) == [(1, 3), (2, 4)]
    with drawing():
        lines = {
            line.get_gid(): line
            for line in critical_difference_diagram(list("abcd"), ranks, 2.5, "").axes[0].lines
        }
    assert lines["group0"].get_ydata()[0] != lines["group1"].get_ydata()[0]
    assert np.ptp(lines["ruler"].get_xdata()) == 2.5
