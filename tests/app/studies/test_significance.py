"""Which test a study applies, and what its tables and findings then say."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import generated, write
from scipy import stats
from sklearn.metrics import f1_score
from study_helpers import SMALL, results, saved, saved_split, table

import labelweave as lw
from labelweave.app.output.figures import drawing
from labelweave.app.studies.plots import plots_of
from labelweave.app.studies.significance import on_data_set

pytestmark = pytest.mark.usefixtures("no_plots")


def p_value(comparison, metric="hamming_loss"):
    return on_data_set(comparison.outcomes[0].levels[0], 0, metric)[0]


def test_one_split_is_tested_over_its_rows_however_many_seeds_there_are():
    entry, Y = saved_split()
    study = SMALL | {"data": [entry], "split": "given", "metrics": ["hamming_loss", "one_error", "micro_f1"]}
    once, five = lw.compare(study, "out"), lw.compare(study | {"repeats": 5}, "out")
    first, second = (once.predictions(name, "d") for name in study["recipes"])
    wrong = [(found.predicted != Y).mean(axis=1) for found in (first, second)]
    assert [p_value(once), p_value(five)] == pytest.approx([stats.ttest_rel(*wrong).pvalue] * 2)
    ranked = np.flatnonzero(np.ptp(Y, axis=1))
    tops = [Y[ranked, found.scores[ranked].argmax(axis=1)] for found in (first, second)]
    assert p_value(five, "one_error") == pytest.approx(stats.ttest_rel(*tops).pvalue)

    def gap(rows):
        ones, twos = (
            np.count_nonzero(f.predicted[rows] & Y[rows]) / (f.predicted[rows].sum() + Y[rows].sum())
            for f in (first, second)
        )
        return 2 * (ones - twos)

    assert gap(slice(None)) == pytest.approx(
        np.subtract(*(f1_score(Y, f.predicted, average="micro") for f in (first, second)))
    )
    used = np.flatnonzero((Y | first.predicted | second.predicted).any(axis=1))
    error = np.sqrt((len(used) - 1) * np.var([gap(used[used != row]) for row in used]))
    assert p_value(five, "micro_f1") == pytest.approx(2 * stats.t.sf(abs(gap(used)) / error, len(used) - 1))
    assert "±" not in once.text + five.text
    assert ("Paired t-test over the test rows" in five.text, "Corrected" in five.text) == (True, False)


def test_blank_rows_leave_the_p_value_alone():
    X, Y = saved()
    plain = lw.compare(SMALL, "out")
    np.savez(
        "d.npz",
        X=np.vstack([X, np.tile(X.mean(axis=0), (360, 1))]),
        Y=np.vstack([Y, np.full((360, 4), np.nan)]),
    )
    assert p_value(lw.compare(SMALL, "out")) == pytest.approx(p_value(plain))
    first, second = results().value.to_numpy().reshape(2, 3)
    t = stats.ttest_rel(first, second).statistic / np.sqrt(1 + 3 / 2)
    assert p_value(plain) == pytest.approx(2 * stats.t.sf(abs(t), 2))


@pytest.mark.parametrize(
    "protocol", [{"folds_file": "folds.txt"}, {"splitter": {"use": "by_time", "column": "x0"}}]
)
def test_repeating_the_same_folds_adds_no_evidence(protocol):
    X, Y = generated(90, 6, 4)
    pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y).add_prefix("y")).to_csv("d.csv", index=False)
    write("folds.txt", "0\n1\n2\n" * 30)
    study = SMALL | {"data": [{"data": "d.csv", "labels": -4}]} | protocol
    assert p_value(lw.compare(study | {"repeats": 3}, "out")) == pytest.approx(
        p_value(lw.compare(study, "out"))
    )


def graded_study(methods, datasets):
    """Outside entries m0, m1, ..., each wrong in a tenth more of the rows than the last."""
    _, Y = saved(rows=100, labels=2)
    names = [f"d{number}" for number in range(datasets)]
    rows, recipes = np.arange(100), []
    write("folds.txt", "0\n1\n2\n3\n" * 25)
    for method in range(methods):
        on = Y ^ (rows < 10 * method + method // 2)[:, None]
        tags = [";".join(f"label_{j}" for j in np.flatnonzero(row)) for row in on]
        columns = {
            "row": rows + 1,
            "fold": rows % 4,
            "tags": tags,
            "score_label_0": on[:, 0],
            "score_label_1": on[:, 1],
        }
        pd.DataFrame(columns).to_csv(f"m{method}.csv", index=False)
        recipes.append({"name": f"m{method}", "predictions": dict.fromkeys(names, f"m{method}.csv")})
    return SMALL | {
        "recipes": recipes,
        "data": [{"data": "d.npz", "name": n} for n in names],
        "folds_file": "folds.txt",
    }


def test_a_control_is_tested_against_each_rival_and_a_hopeless_test_says_so():
    study = graded_study(6, 7)
    lw.compare(study, "out")
    assert "7 data sets and 15 pairs, this test cannot reach 5%" in Path(
        "out/tables/1-wilcoxon.tex"
    ).read_text().replace("\\", "")
    text = lw.compare(study | {"control": "m1"}, "out").text
    best, control, *_, worst = table(text, "Hamming loss")[1:7]
    assert (best.count("○"), best.split()[-1], "●" in control) == (7, "0/0/7", False)
    assert (worst.count("●"), worst.split()[-1]) == (7, "7/0/0")
    wilcoxon = table(text, "Wilcoxon's test")
    assert [line.split()[-1] for line in wilcoxon[1:7]] == ["0.078"] * 5 + ["0.078."]
    assert table(text, "Mean ranks against the control")[5].split() == ["m1", "vs", "m5", "<", "0.001"]
    assert "m1 is better than m5 in Hamming loss" in text.partition("The data sets")[0]
    assert "0/0/7 against m0" in text


def test_friedmans_test_on_two_data_sets_and_wilcoxons_on_ties_say_what_they_cannot_do():
    assert "Friedman's test cannot reach 5% with 2 data sets" in lw.compare(graded_study(3, 2), "out").text
    study = graded_study(3, 8)
    study["recipes"][2]["predictions"] |= {f"d{number}": "m0.csv" for number in range(4)}
    lines = table(lw.compare(study, "out").text, "Wilcoxon's test")
    assert [line.endswith("†") for line in lines[1:4]] == [False, True, False]


def test_each_level_has_its_own_best_ranks_and_tests_and_the_curve_a_true_axis():
    saved()
    comparison = lw.compare(SMALL | {"grid": {"evaluate.labelled": [1, 0.2, 0.3]}, "control": "br"}, "out")
    lines = table(comparison.text, "Hamming loss")[1:7]
    assert [line.split(")")[0] for line in lines[2:4]] == ["br (labelled=0.2", "llsf (labelled=0.2"]
    means = results().groupby("recipe", sort=False).value.mean().to_numpy().reshape(2, 3).T
    assert [line.endswith("*") for line in lines] == (
        means == means.min(axis=1, keepdims=True)
    ).ravel().tolist()
    assert len(table(comparison.text, "Corrected resampled t-test")) == 1 + 3
    with drawing():
        line, _, (bars,) = dict(plots_of(comparison.outcomes[0]))["curves labelled"].axes[0].containers[0]
    assert (list(line.get_xdata()), list(line.get_ydata())) == (
        [0.2, 0.3, 1],
        pytest.approx(means[[1, 2, 0], 0]),
    )
    deviation = results().query("recipe == 'br (labelled=0.2)'").value.std()
    assert np.ptp(bars.get_segments()[0][:, 1]) == pytest.approx(2 * deviation)


def test_an_inherited_control_may_be_absent():
    saved()
    text = lw.compare(SMALL | {"control": "br", "experiments": [{"recipes": ["llsf", "lp"]}]}, "out").text
    assert text.count("● marks where br") == 1


def test_the_data_table_and_the_count_of_unranked_rows():
    Y = np.array([[1, 0, 0]] * 12 + [[1, 1, 0]] * 4 + [[0, 0, 1]] * 2 + [[0, 0, 0]] * 6)
    np.savez("d.npz", X=np.random.default_rng(0).random((24, 5)), Y=Y)
    text = lw.compare(SMALL | {"metrics": ["ranking_loss"], "repeats": 2}, "out").text
    # 22 positives in 24 rows; the labels have 16, 4 and 2, so MeanIR is (1 + 4 + 8) / 3.
    assert table(text, "The data sets")[1].split() == ["d", "24", "5", "3", "0.917", "0.306", "4", "4.33"]
    for written in (
        text,
        *(Path("out", name).read_text() for name in ("report.html", "tables/1-ranking-loss.tex")),
    ):
        assert "cannot be ranked: d 6 of 24" in written
    assert "cannot be ranked" not in lw.compare(SMALL | {"repeats": 2}, "out").text
    assert (results()[["fit_seconds", "predict_seconds"]] > 0).all(axis=None)
