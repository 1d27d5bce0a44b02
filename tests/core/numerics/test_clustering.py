import numpy as np
import pytest
from helpers import generated
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, affinity_propagation
from sklearn.datasets import make_blobs

from labelweave.core.numerics.distances import Points
from labelweave.core.numerics.exemplars import find_exemplars
from labelweave.core.numerics.kmeans import kmeans


def exemplars(X, **settings):
    return find_exemplars(Points(X), [np.arange(len(X))], **settings)[0]


@pytest.mark.parametrize("seed", range(3))
def test_all_edges_give_scikit_learns_exemplars(seed):
    X = generated(400, 15, seed=seed)[0]
    expected, _ = affinity_propagation(-cdist(X, X, "sqeuclidean"), damping=0.7, random_state=0)
    found = exemplars(X, neighbours=None, damping=0.7)
    assert found.settled
    assert found.rows.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "X",
    [
        generated(1500, 30)[0],
        make_blobs([500] * 3, 20, random_state=0)[0],
        make_blobs([400] * 3, 2, cluster_std=0.5, random_state=1)[0],
        make_blobs([700] + [20] * 25, 10, cluster_std=0.3, random_state=0)[0],
    ],
    ids=["many clusters", "three large clusters", "three flat clusters", "one large among many"],
)
def test_the_neighbour_graph_is_within_half_a_percent(X):
    S = -cdist(X, X, "sqeuclidean")
    dense, _ = affinity_propagation(S, damping=0.9, max_iter=400, random_state=0)
    ours, theirs = (
        S[:, rows].max(axis=1).sum() + np.median(S) * len(rows) for rows in (exemplars(X).rows, dense)
    )
    assert ours >= theirs * 1.005


def test_groups_are_clustered_as_if_alone():
    X, Y = generated(700, 10)
    groups = [np.flatnonzero(Y[:, j] == side) for j in range(2) for side in (0, 1)]
    for rows, found in zip(groups, find_exemplars(Points(X), groups)):
        assert found.rows.tolist() == rows[exemplars(X[rows]).rows].tolist()


def test_identical_rows_have_one_exemplar():
    assert exemplars(np.ones((30, 3))).rows.tolist() == [0]


def test_a_repeated_row_draws_the_exemplar_to_itself():
    X = np.array([0.0, 1, 2, 50, 51, 52])[:, None]
    assert exemplars(X).rows.tolist() == [1, 4]
    assert 0 in exemplars(np.vstack([X, np.zeros((20, 1))])).rows


def test_unsettled_messages_still_give_valid_exemplars():
    found = exemplars(generated(200)[0], max_rounds=2)
    assert not found.settled
    assert 0 < len(found.rows) == len(set(found.rows)) < 100


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_kmeans_is_as_tight_as_scikit_learns(storage):
    X = generated(1200, 10)[0]
    centres, members = kmeans(storage(X), 25, np.random.default_rng(0))
    np.testing.assert_allclose(centres, [X[members == c].mean(axis=0) for c in range(25)])
    assert (
        cdist(X, centres, "sqeuclidean").min(axis=1).sum() < 1.05 * KMeans(25, random_state=0).fit(X).inertia_
    )


def test_kmeans_gives_no_more_centres_than_distinct_rows():
    assert len(kmeans(np.tile(np.eye(3), (10, 1)), 8, np.random.default_rng(0))[0]) == 3
