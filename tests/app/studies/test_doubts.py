"""Entries that cannot be taken at their word: files for another protocol, broken files, and failures."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal
from scipy import stats
from sklearn.linear_model import LogisticRegression
from study_helpers import SMALL, places_that_say, results, saved, table

import labelweave as lw
from labelweave.app.output.figures import drawing
from labelweave.app.studies.plots import plots_of
from labelweave.app.studies.significance import friedman_of

pytestmark = pytest.mark.usefixtures("no_plots")
NAMES = np.array([f"label_{j}" for j in range(4)])
SCORES = [f"score_{name}" for name in NAMES]
STUDY = SMALL | {"recipes": ["llsf"], "folds": 2, "metrics": ["ranking_loss", "micro_f1"]}


@pytest.fixture
def good():
    """The truth, and scores that know something of it."""
    _, Y = saved(rows=200)
    lw.compare(STUDY, "out")
    return Y, 0.3 * Y + 0.7 * np.random.default_rng(0).random(Y.shape)


def entry(scores, on, file="p.csv", **keys):
    lines = pd.read_csv("out/splits/1-d.csv").assign(tags=[";".join(NAMES[row]) for row in on])
    lines.join(pd.DataFrame(scores, columns=SCORES)).to_csv(file, index=False)
    return {"name": "theirs", "predictions": {"d": file}} | keys


def with_entries(*entries, **keys):
    return STUDY | {"recipes": ["llsf", *entries]} | keys


@pytest.mark.parametrize("key", ["label_noise", "hidden_cells", "hidden_positives", "labelled", "noise"])
def test_a_file_must_declare_the_protocol_that_it_was_trained_under(good, key):
    _, scores = good
    theirs, spoilt = entry(scores, scores > 0.5), {key: 0.3}
    for keys in spoilt, {"experiments": [spoilt]}:
        assert f"set: {{{key}: 0.3}}" in refusal(lw.compare, with_entries(theirs, **keys), "out")
    (level,) = lw.compare(with_entries(theirs | {"set": spoilt}, **spoilt), "out").outcomes[0].levels
    assert level.titles == ["llsf", "theirs"]


@pytest.mark.parametrize("second", ["p.csv", "copy.csv"])
def test_one_file_under_two_protocols_is_refused(good, second):
    _, scores = good
    clean = entry(scores, scores > 0.5, set={"label_noise": 0})
    noisy = entry(scores, scores > 0.5, second, set={"label_noise": 0.3})
    for study in (
        with_entries(clean, noisy, grid={"label_noise": [0, 0.3]}),
        with_entries(clean, experiments=[{"label_noise": 0.3, "recipes": [noisy]}]),
    ):
        assert "in p.csv also for clean training rows" in refusal(lw.compare, study, "out")
    assert not lw.compare(with_entries(clean, experiments=[{"metrics": ["coverage"]}]), "out").failures


def test_a_file_for_other_folds_suggests_the_cause(good):
    study = with_entries(entry(good[1], good[1] > 0.5), seed=1)
    assert "seed, folds or data changed" in refusal(lw.compare, study, "out")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s, fold: 1 - s, "In the column 'score_label_0'"),
        (lambda s, fold: s * [1, 1, -1, 1], "In the column 'score_label_2', rows"),
        (lambda s, fold: np.where(fold == 1, 1 - s, s), "1 - p"),
        (lambda s, fold: s[::-1], "in the right rows"),
        (lambda s, fold: s[:, [0, 3, 2, 1]], "'label_1' follows the column 'score_label_3'"),
    ],
)
def test_scores_that_contradict_their_tags_are_refused(good, change, words):
    _, scores = good
    folds = pd.read_csv("out/splits/1-d.csv")[["fold"]].to_numpy()
    message = refusal(lw.compare, with_entries(entry(change(scores, folds), scores > 0.5)), "out")
    assert (message.startswith("p.csv: its scores contradict"), words in message) == (True, True), message


def test_honest_ways_to_decide_raise_no_doubt(good):
    _, scores = good
    folds = pd.read_csv("out/splits/1-d.csv")[["fold"]].to_numpy()
    best, flat = scores == scores.max(axis=1, keepdims=True), scores * [1e-6, 1, 1, 1] + [0.7, 0, 0, 0]
    for own, on in (
        (scores, scores > [0.2, 0.5, 0.6, 0.8]),
        (scores, (scores > 0.8) | best),
        (flat, flat == flat.max(axis=1, keepdims=True)),
        (scores - 9 * folds, scores > 0.8 - 0.6 * folds),
        (scores, scores + np.random.default_rng(1).normal(0, 0.1, scores.shape) > 0.5),
    ):
        assert lw.compare(with_entries(entry(own, on)), "out").outcomes[0].cells[1][0].doubts == []


@pytest.mark.parametrize(
    ("change", "words", "tables"),
    [
        (lambda Y, s: (s, Y == 1), "gave tags that equal the truth", {"1-ranking-loss", "1-micro-f1"}),
        (lambda Y, s: (s, s > 9), "gave no tag", {"1-micro-f1"}),
        (
            lambda Y, s: (s[::-1], s[::-1] > 0.5),
            "did no better than chance",
            {"1-ranking-loss", "1-micro-f1"},
        ),
        (lambda Y, s: (1.0 * (s > 0.5), s > 0.5), "gave only decisions", {"1-ranking-loss"}),
        (lambda Y, s: (0 * s, s > 0.5), "gave only decisions", {"1-ranking-loss"}),
    ],
)
def test_a_doubtful_file_is_named_under_its_tables_and_in_the_findings(good, change, words, tables):
    comparison = lw.compare(with_entries(entry(*change(*good))), "out")
    expected = {"findings", "1-mean-ranks", "1-tests-on-d", *tables}
    assert places_that_say(comparison, f"On d, theirs {words}") == expected
    assert len(comparison.outcomes[0].cells[1][0].doubts) == 1


def test_an_entry_that_always_fails_leaves_the_others_their_ranks():
    data = [f"d{seed}.npz" for seed in range(3)]
    for seed, name in enumerate(data):
        saved(name, rows=40, seed=seed)
    recipes = [{"estimator": LogisticRegression(), "name": "broken"}, "llsf", "br", "ml-knn"]
    comparison = lw.compare(STUDY | {"recipes": recipes, "data": data, "control": "br"}, "out")
    means = results().query("metric == 'ranking_loss'").groupby(["recipe", "data"], sort=False).value.mean()
    losses = means.to_numpy().reshape(3, 3)
    expected = [f"{rank:.2f}" for rank in stats.rankdata(losses, axis=0).mean(axis=1)]
    lines = table(comparison.text, "Mean rank (")
    assert [line.split()[1] for line in lines[1:5]] == ["n/a", *expected]
    assert {"findings", "1-ranking-loss", "1-mean-ranks"} < places_that_say(
        comparison, "ranks leave out broken"
    )
    assert "among 3 recipes" in comparison.text
    (level,) = comparison.outcomes[0].levels
    assert friedman_of(level, "ranking_loss").p == pytest.approx(stats.friedmanchisquare(*losses).pvalue)
    with drawing():
        plots = dict(plots_of(comparison.outcomes[0]))
    assert len(plots["mean ranks"].axes[0].patches) == 3
    assert not any(
        "broken" in text.get_text() for text in plots["critical difference micro_f1"].axes[0].texts
    )
