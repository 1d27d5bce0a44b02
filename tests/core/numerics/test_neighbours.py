import numpy as np
import pytest
from helpers import generated
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from labelweave.core import NeighbourIndex
from labelweave.core.data import samples
from labelweave.core.numerics.arrays import first_duplicates
from labelweave.core.numerics.distances import Points, squared_distances
from labelweave.core.numerics.neighbours import nearest, smallest


@pytest.mark.parametrize("left", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("right", [np.asarray, sparse.csr_array])
def test_distances_match_scipy(left, right):
    rng = np.random.default_rng(0)
    X = rng.random((300, 400)) * (rng.random((300, 400)) < np.geomspace(0.9, 0.002, 400))
    found = squared_distances(left(X[:100]), right(X))
    np.testing.assert_allclose(found, cdist(X[:100], X, "sqeuclidean"), atol=1e-10)
    assert not found.diagonal().any()


def test_a_large_offset_costs_no_accuracy():
    X = generated()[0]
    np.testing.assert_allclose(squared_distances(X + 1e8, X + 1e8), cdist(X, X, "sqeuclidean"), atol=1e-5)


@given(st.integers(0, 10**6), st.integers(1, 500), st.integers(1, 12))
def test_smallest_matches_sorting(seed, width, k):
    values, k = np.random.default_rng(seed).integers(40, size=(5, width)).astype(float), min(k, width)
    columns, found = smallest(values, k)
    assert np.array_equal(found, np.sort(values)[:, :k])
    assert np.array_equal(np.take_along_axis(values, columns, axis=1), found)
    assert all(len(set(row)) == k for row in columns.tolist())


def test_neighbours_match_brute_force_over_several_blocks():
    X = generated(1500)[0]
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    found = np.take_along_axis(distances, nearest(Points(X), None, 7)[0], axis=1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :7], rtol=1e-6)


def test_a_row_is_not_its_own_neighbour_even_among_duplicates():
    found, squared = nearest(Points(np.ones((6, 2))), None, 10)
    assert found.shape == (6, 5)
    assert not squared.any()
    assert (found != np.arange(6)[:, None]).all()


def test_cells_find_nearly_all_true_neighbours(monkeypatch):
    monkeypatch.setattr(samples, "EXACT_SEARCH_ROWS", 1000)
    X = generated(14_200, 12)[0]
    index, exact = NeighbourIndex.over(X[200:]), NeighbourIndex(X[200:])
    assert "approximate" in index.remarks()[0]
    for queries in None, X[:200]:
        pairs = zip(index.search(queries, 10)[0], exact.search(queries, 10)[0])
        assert np.mean([len(np.intersect1d(*pair)) for pair in pairs]) >= 9.5
    assert np.array_equal(index.search(X[5:6], 10)[0], index.search(X[:200], 10)[0][5:6])
    assert len(set(index.search(X[:1], 9000)[0][0])) == 9000


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_first_duplicates(storage):
    X = np.array([[1, 0], [0, 1], [1, -0.0], [1e30, 1], [1e30, 2], [0, 1]])
    assert first_duplicates(storage(X)).tolist() == [0, 1, 0, 3, 4, 1]
