import numpy as np
import pytest
from helpers import generated, labels_of, with_gaps
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_sylvester
from scipy.spatial.distance import cosine
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from labelweave.core import SampleGraph, Samples, build
from labelweave.core.numerics import graphs
from labelweave.core.numerics.graphs import iterate_propagation, normalise, solve_propagation
from labelweave.core.numerics.label_statistics import conditional_entropies, entropy_order, label_cosines


@pytest.mark.parametrize(("alpha", "beta"), [(0.89, 0.1), (0.99, 0.0), (0.3, 0.5)])
def test_the_solver_matches_the_iteration_and_scipy(alpha, beta, monkeypatch):
    X, Y = generated(600, 10, 5)
    S = normalise(build(SampleGraph, "nearest_neighbours").join_rows(Samples(X))[0])
    P, seeds = normalise(label_cosines(Y > 0, Y >= 0) * (1 - np.eye(5))), Y * 1.0
    expected = solve_sylvester(np.eye(600) - alpha * S.toarray(), -beta * P, (1 - alpha - beta) * seeds)
    np.testing.assert_allclose(solve_propagation(S, P, seeds, alpha, beta, 1e-9), expected, atol=1e-6)
    np.testing.assert_allclose(
        iterate_propagation(S, P, seeds, alpha, beta, 1e-8, 10_000), expected, atol=1e-6
    )
    monkeypatch.setattr(graphs, "CACHE_BYTES", 1)  # As for a large graph: float32, in strips.
    np.testing.assert_allclose(solve_propagation(S, P, seeds, alpha, beta, 1e-6), expected, atol=2e-5)


def test_the_label_order_worked_by_hand():
    """A is independent of the rest; B = D; C is on in half of B's rows.

    H(C) = 0.811, H(C|B) = 0.5, H(B|C) = 0.689. The sums of H(other | label) are A 2.811, B 1.5, C 2.377, D 1.5,
    so B goes first, winning its tie with D. Then A 1.811, C 1.689, D 1.5: D. Then A 0.811, C 1: A, and C is left.
    """
    A, B, C = [1, 0, 1, 0, 1, 0, 1, 0], [1, 1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0, 0, 0]
    labels = labels_of(np.array([A, B, C, B]).T)
    H = conditional_entropies(labels.positive, labels.known)
    np.testing.assert_allclose(H.sum(axis=1), [2.811, 1.5, 2.377, 1.5], atol=1e-3)
    assert entropy_order(H).tolist() == [1, 3, 0, 2]


@given(st.integers(0, 10**6))
def test_pair_statistics_use_the_rows_where_both_are_known(seed):
    Y = with_gaps(np.random.default_rng(seed).random((80, 2)) < 0.5, seed=seed)
    labels, (a, b) = labels_of(Y), Y[~np.isnan(Y).any(axis=1)].T.astype(int)
    cells = labels.positive, labels.known
    assert label_cosines(*cells)[0, 1] == pytest.approx(1 - cosine(a, b))
    assert label_cosines(*cells, signed=True)[0, 1] == pytest.approx(1 - cosine(2 * a - 1, 2 * b - 1))
    assert conditional_entropies(*cells)[0, 1] == pytest.approx(
        (entropy(np.bincount(b)) - mutual_info_score(a, b)) / np.log(2)
    )


def test_an_empty_label_has_cosine_zero():
    assert not label_cosines(np.array([[True, False], [False, False]]), np.ones((2, 2), bool))[1].any()
