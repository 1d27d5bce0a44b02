"""Listed labels behave as masks do, and shortlists measure as whole arrays do."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import REGISTRY, refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import labelweave as lw
from labelweave.core import Hierarchy, Labels, Metric, Shortlist, build, with_ancestors
from labelweave.core.data.label_cells import Positives
from labelweave.core.data.merging import merged_labels
from labelweave.core.data.stacking import stack_labels
from labelweave.core.pipeline.packing import packed, unpacked

ROWS, NAMES = 1500, tuple(f"t{j}" for j in range(400))


def both_forms(rng):
    labelled = rng.random(ROWS) < 0.8
    positive = (rng.random((ROWS, len(NAMES))) < 0.01) & labelled[:, None]
    masks = Labels(positive, np.repeat(labelled[:, None], len(NAMES), axis=1), NAMES)
    return Labels.listing(sparse.csr_array(positive), NAMES, labelled), masks


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_every_operation_gives_what_the_arrays_give(seed):
    rng = np.random.default_rng(seed)
    listed, masks = both_forms(rng)
    P, K = masks.positive, masks.known
    rows, columns, marked = rng.integers(ROWS, size=900), rng.permutation(400)[:350], rng.random(400) < 0.1
    shown, pairs = ~np.isin(np.arange(ROWS), rows)[:, None], np.arange(ROWS) // 2
    tree = Hierarchy.of(NAMES, [(j, int(rng.integers(j))) for j in range(1, 400)], "")
    wider = listed.among([*NAMES, "more"], range(400), True)
    for found, positive, known in [
        (listed.take(rows), P[rows], K[rows]),
        (listed.select(columns), P[:, columns], K[:, columns]),
        (listed.hide(rows), P & shown, K & shown),
        (listed.without_cells_of(marked), P & ~marked, K & ~marked),
        (listed.without_negatives_of(marked), P, K & (P | ~marked)),
        (listed.padded(2), np.pad(P, ((0, 2), (0, 0))), np.pad(K, ((0, 2), (0, 0)))),
        (stack_labels([listed, masks]), np.vstack([P, P]), np.vstack([K, K])),
        (merged_labels(listed, pairs), P[::2] | P[1::2], K[::2] | K[1::2]),
        (with_ancestors(listed, tree), tree.lifted(P), K),
        (wider, np.pad(P, ((0, 0), (0, 1))), np.pad(K, ((0, 0), (0, 1)), "edge")),
    ]:
        assert isinstance(found.cells, Positives)
        for axis in 0, 1:
            assert np.array_equal(found.positives(axis), positive.sum(axis))
            assert np.array_equal(found.knowns(axis), known.sum(axis))
        asked = rng.integers(found.count, size=(len(found), 30))
        assert np.array_equal(found.at(asked).positive, np.take_along_axis(positive, asked, 1))
        assert np.array_equal(found.at(asked).known, np.take_along_axis(known, asked, 1))
        assert np.array_equal(found.positive, positive) and np.array_equal(found.known, known)


def test_replace_takes_arrays_and_otherwise_keeps_the_list():
    listed, masks = both_forms(np.random.default_rng(0))
    assert replace(listed, names=NAMES[::-1]).cells is listed.cells
    emptied = replace(listed, positive=np.zeros_like(masks.positive))
    assert not emptied.positive.any() and np.array_equal(emptied.known, masks.known)
    assert replace(masks, known=np.ones_like(masks.known)).is_labelled.all()


def test_files_of_many_labels_are_read_without_arrays(monkeypatch):
    monkeypatch.setenv("LABELWEAVE_MEMORY_GIB", "0.02")
    write("a.svm", "".join(f"{row},{row + 3000} {row % 7 + 1}:1\n" for row in range(3000)))
    write("a.csv", "x,tags\n" + "".join(f"{row % 7}.5,a{row};b{row}\n" for row in range(3000)))
    for path in "a.svm", "a.csv":
        labels = lw.load_data(path, test=path).labels
        assert (len(labels), labels.count, set(labels.positives())) == (6000, 6000, {2})
        assert "6,000 rows by 6,000 labels" in refusal(lambda labels=labels: labels.positive)


@pytest.mark.parametrize("name", REGISTRY["metric"])
def test_a_metric_of_a_shortlist_is_that_of_the_whole_array(name):
    rng = np.random.default_rng(1)
    truth = both_forms(rng)[0].take(np.arange(80)).select(np.arange(150))
    scores = np.minimum(rng.random((80, 150)) ** 40 + 0.4 * truth.positive * (rng.random((80, 150)) < 0.7), 1)
    listed = Shortlist.of_all(scores.round(1)).best(6)
    listed = replace(listed, labels=np.where(listed.scores > 0, listed.labels, -1))
    scores, margins = listed.spread(150)
    metric = build(Metric, name)
    expected = metric.measure_with_training(truth, scores, margins > 0, truth)
    assert metric.measure_shortlist(truth, listed, truth) == pytest.approx(expected)


def test_measure_takes_the_best_labels():
    Y, top = [[1, 0, 0, 1], [0, 1, 0, 0]], (np.array([[3, 1], [2, 1]]), np.array([[0.9, 0.2], [0.6, 0.4]]))
    found = lw.measure(Y, top, metrics=[{"use": "precision_at_k", "k": 2}, "micro_f1"])
    assert list(found.values()) == pytest.approx([0.5, 2 / 5])
    assert lw.measure(Y, top, Y, ["micro_f1"]) == {"micro_f1": 1.0}
    assert "only 2 were given" in refusal(lw.measure, Y, top, metrics=["precision_at_k"])


@pytest.mark.parametrize(
    ("values", "most_bytes"),
    [
        (np.arange(4000), 8000),
        (np.arange(4000) - 1, 16_000),
        (np.linspace(0, 1, 4000), 32_000),
        (np.linspace(0, 1, 4000).astype(np.float32).astype(float), 16_000),
        (np.where(np.arange(4000) % 10, 0, np.pi), 3700),
        (np.append(np.ones(3998), [np.nan, 1e300]), 32_000),
    ],
)
def test_a_packed_array_is_small_and_comes_back_exactly(values, most_bytes):
    arrays, values = {}, values.reshape(40, 100)

    def store(array):
        arrays[name := str(len(arrays))] = array
        return name

    np.testing.assert_array_equal(unpacked(packed(values, store), arrays), values, strict=True)
    assert sum(array.nbytes for array in arrays.values()) <= most_bytes
