import numpy as np
import pytest
from helpers import REGISTRY, labels_of, refusal, with_gaps
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import labelweave as lw
from labelweave.core import Metric, build

RANKING = ["ranking_loss", "one_error", "coverage", "average_precision"]


def value(metric, Y, scores):
    return next(iter(lw.measure(Y, scores, metrics=[metric]).values()))


def random_case(seed, rows=40, labels=5):
    """With ties, empty rows and full rows."""
    rng = np.random.default_rng(seed)
    Y = (rng.random((rows, labels)) < 0.35).astype(int)
    Y[0], Y[1] = 0, 1
    return Y, rng.integers(7, size=Y.shape) / 6


@given(st.integers(0, 10**6))
def test_metrics_match_scikit_learn(seed):
    Y, scores = random_case(seed)
    on, theirs = scores > 0.5, {"convention": "scikit_learn"}
    expected = [
        ("hamming_loss", sk.hamming_loss(Y, on)),
        ("exact_match", sk.accuracy_score(Y, on)),
        ({"use": "ranking_loss", **theirs}, sk.label_ranking_loss(Y, scores)),
        ({"use": "coverage", **theirs}, sk.coverage_error(Y, scores)),
        ({"use": "average_precision", **theirs}, sk.label_ranking_average_precision_score(Y, scores)),
        ("mean_average_precision", sk.average_precision_score(Y, scores, average="macro")),
        ("micro_auprc", sk.average_precision_score(Y, scores, average="micro")),
        ("micro_auc", sk.roc_auc_score(Y, scores, average="micro")),
        ("macro_auc", sk.roc_auc_score(Y, scores, average="macro")),
    ]
    for ours, average in ("micro", "micro"), ("macro", "macro"), ("sample", "samples"):
        expected.append((f"{ours}_f1", sk.f1_score(Y, on, average=average, zero_division=0)))
        for name in "precision", "recall", "jaccard":
            expected.append(
                (
                    {"use": name, "average": ours},
                    getattr(sk, f"{name}_score")(Y, on, average=average, zero_division=0),
                )
            )
    for metric, figure in expected:
        assert value(metric, Y, scores) == pytest.approx(figure), metric


def test_the_papers_convention_over_several_blocks():
    Y, scores = random_case(0, 4000, 30)
    scores += np.random.default_rng(0).random(Y.shape) / 100
    A, B = Y[2:], scores[2:]
    assert value("ranking_loss", Y, scores) == pytest.approx(sk.label_ranking_loss(A, B))
    assert value("coverage", Y, scores) == pytest.approx(sk.coverage_error(A, B) - 1)
    assert value({"use": "coverage", "normalise": True}, Y, scores) == pytest.approx(
        (sk.coverage_error(A, B) - 1) / 30
    )
    assert value("one_error", Y, scores) == pytest.approx(1 - A[np.arange(len(A)), B.argmax(axis=1)].mean())
    assert value("ndcg_at_k", Y, scores) == pytest.approx(sk.ndcg_score(A, B, k=3))
    assert value("precision_at_k", Y, scores) == pytest.approx(
        np.take_along_axis(A, (-B).argsort()[:, :3], 1).mean()
    )
    assert list(build(Metric, "coverage").skipped(labels_of(Y)).values()) == [2]


def test_constant_scores_never_look_good():
    found = lw.measure(
        [[1, 0, 0, 0]], np.full((1, 4), 0.5), metrics=[*RANKING, "precision_at_k", "ndcg_at_k"]
    )
    assert list(found.values()) == [1, 1, 3, 0.25, 0, 0]


@given(st.integers(0, 10**6), st.sampled_from(RANKING))
def test_unknown_cells_are_as_if_absent(seed, metric):
    Y, scores = random_case(seed, 12)
    Y = with_gaps(Y, seed=seed)
    known = ~np.isnan(Y)
    rows = [value(metric, [y[k]], [s[k]]) for y, s, k in zip(Y, scores, known) if k.sum() > 1]
    assert value(metric, Y, scores) == pytest.approx(np.nanmean(rows))


def test_scoring_against_nothing_is_an_error():
    assert "unknown" in refusal(lw.measure, np.full((3, 2), np.nan), np.zeros((3, 2)))
    assert "(3, 2)" in refusal(lw.measure, np.ones((3, 2)), np.zeros((3, 4)))


def test_micro_f1_of_one_label_counts_positives_only():
    assert value("micro_f1", [[1], [0], [0], [0]], np.zeros((4, 1))) == 0


def test_macro_auc_leaves_out_a_label_with_one_class():
    Y, scores = np.array([[1, 0], [0, 0], [0, 0]]), np.array([[0.5, 0.1], [0.2, 0.2], [0.9, 0.3]])
    assert value("macro_auc", Y, scores) == 0.5
    assert list(build(Metric, "macro_auc").skipped(labels_of(Y)).values()) == [1]


def test_calibration_error_worked_by_hand():
    assert value("calibration_error", [[1, 0], [0, 0]], [[0.85, 0.85], [0.1, 0.1]]) == pytest.approx(
        (0.7 + 0.2) / 4
    )


def test_mean_average_precision_leaves_out_a_label_with_no_positive():
    Y, scores = np.array([[1, 0], [0, 0], [np.nan, 0]]), np.array([[0.5, 0.1], [0.6, 0.2], [0.9, 0.3]])
    assert value("mean_average_precision", Y, scores) == 0.5
    assert list(build(Metric, "mean_average_precision").skipped(labels_of(Y)).values()) == [1]


def test_propensity_scored_precision_worked_by_hand():
    training = np.arange(100)[:, None] < [50, 10, 0]
    common, rare, unseen = (1 + (np.log(100) - 1) * 2.5**0.55 * (n + 1.5) ** -0.55 for n in (50, 10, 0))
    Y, scores = [[1, 1, 0], [0, 1, 1], [1, 0, 1]], [[0.9, 0.2, 0.1], [0.9, 0.5, 0.1], [0.7, 0.1, 0.7]]
    found = lw.measure(Y, scores, metrics=[{"use": "psp_at_k", "k": 1}], training=training)
    assert found["psp_at_k(k=1)"] == pytest.approx((common + 0 + common) / (rare + unseen + unseen))
    assert "training=" in refusal(lw.measure, Y, scores, metrics=["psp_at_k"])
    assert "2 labels" in refusal(lw.measure, Y, scores, metrics=["psp_at_k"], training=training[:, :2])


def test_training_labels_are_matched_by_name():
    def psp(training):
        Y, scores = [["a", "b"], ["c"]], [[0.9, 0.1, 0.2], [0.9, 0.1, 0.2]]
        return lw.measure(Y, scores, None, [{"use": "psp_at_k", "k": 1}], ["a", "b", "c"], training)

    assert psp([["b"]] * 9 + [["c", "z"]]) == psp([[0, 1, 0]] * 9 + [[0, 0, 1]])


@given(st.integers(0, 10**6))
def test_row_terms_add_up_to_the_metric(seed):
    Y, scores = random_case(seed, 12)
    truth = labels_of(with_gaps(Y, 0.4, seed))
    for metric in (build(Metric, name) for name in REGISTRY["metric"]):
        if terms := metric.row_terms(truth, scores, scores > 0.5):
            expected = metric.measure(truth, scores, scores > 0.5)
            assert terms[0].sum() == pytest.approx(expected * terms[1].sum()) or not terms[1].any()
