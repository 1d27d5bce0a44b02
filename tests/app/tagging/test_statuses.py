"""What `tag` says of each row, against the truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TICKETS, generated, random_texts, refusal, tags_of
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_score, recall_score

import labelweave as lw
from labelweave.app.insight.trust import Trust, longest_run
from labelweave.app.tagging.doubt import chance_right
from labelweave.core import labels_from_numbers
from labelweave.core.pipeline.record import HeldOut

NAMES = ("billing", "login", "refund", "shipping")
WORDS = {
    "billing": "invoice charge card",
    "login": "password signin locked",
    "shipping": "parcel courier late",
}


def cells(column):
    return np.array([[name in tags.split(";") for name in NAMES] for tags in column])


def sheet_of(X, Y, labelled):
    tags = np.where(np.isin(np.arange(len(Y)), labelled), tags_of(Y), "")
    return pd.DataFrame(X).add_prefix("x").assign(tags=tags)


def noisy(rows, seed, sharpness=3.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, rng.random(X.shape) < 1 / (1 + np.exp(-sharpness * (2 * X - 1)))


def messages(rows, seed=0):
    rng, filler = (
        np.random.default_rng(seed),
        ["hello", "team", "today", "again", "my", "please", "thanks", "order"],
    )
    tags = rng.choice(list(WORDS), rows)
    texts = [
        " ".join(rng.permutation([*rng.choice(WORDS[tag].split(), 2), *rng.choice(filler, 3)]))
        for tag in tags
    ]
    return pd.DataFrame({"text": texts, "tags": tags})


def catalogue(rows, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.choice(["Movie", "TV Show"], rows)
    return pd.DataFrame(
        {
            "type": kind,
            "price": rng.normal(20, 3, rows).round(2),
            "tags": np.where(kind == "Movie", "film", "tv"),
        }
    )


@pytest.mark.parametrize(("recipe", "target"), [("br", 0.93), ("mlgc", 0.7)])
def test_accepted_rows_reach_the_target_and_the_headline_is_true(recipe, target):
    reached, errors, shares = [], [], []
    for seed in range(8):
        X, Y = noisy(1300, seed)
        result = lw.tagging(sheet_of(X, Y, range(300)), recipe=recipe, target=target, next=0)
        on, taken = cells(result.frame.lw_tags), (result.frame.lw_status == "accepted").to_numpy()
        errors.append(result.summary["expected"]["micro_f1"] - f1_score(Y[300:], on[300:], average="micro"))
        shares.append(taken[300:].mean())
        if taken.any():
            reached.append(
                min(
                    measure(Y[taken], on[taken], average="micro")
                    for measure in (precision_score, recall_score)
                )
            )
    assert abs(np.mean(errors)) < 0.02
    assert np.mean(np.array(reached) >= target) >= 0.85
    assert 0.03 < np.mean(shares) < 0.95


def test_the_headline_holds_where_the_labelled_rows_are_hard():
    errors = []
    for seed in range(4):
        X, Y = noisy(3000, seed)
        hard = np.argsort(np.sort(np.abs(2 * X - 1), axis=1)[:, :2].sum(axis=1))[:400]
        result, rest = (
            lw.tagging(sheet_of(X, Y, hard), recipe="br", next=0),
            np.setdiff1d(np.arange(3000), hard),
        )
        truth = f1_score(Y[rest], cells(result.frame.lw_tags)[rest], average="micro")
        errors.append(
            [
                result.summary["expected"]["micro_f1"] - truth,
                lw.explain(result.model)["estimate"]["micro_f1"]["value"] - truth,
            ]
        )
    headline, held_out = np.mean(errors, axis=0)
    assert abs(headline) < 0.03 < 0.08 < -held_out


def test_confidence_is_the_chance_that_a_row_is_wholly_right():
    X, Y = noisy(4000, 0, sharpness=1.5)
    frame = lw.tag(sheet_of(X, Y, range(600)), recipe="br", next=0)[600:]
    right = (cells(frame.lw_tags) == Y[600:]).all(axis=1)
    for _, part in pd.DataFrame({"said": frame.lw_confidence, "right": right}).groupby(
        pd.qcut(frame.lw_confidence, 3), observed=True
    ):
        assert part.said.mean() == pytest.approx(part.right.mean(), abs=0.08)


def test_nothing_is_accepted_from_noise_or_from_too_few_rows():
    X, Y = noisy(600, 0, sharpness=0.0)
    result = lw.tagging(sheet_of(X, Y, range(300)), recipe="br")
    assert result.counts["accepted"] == 0
    assert any(line.startswith("No row is accepted") and "Label more rows" in line for line in result.lines)
    easy = messages(200)
    for count, target in (15, 0.9), (60, 0.995):
        result = lw.tagging(
            easy.assign(tags=easy.tags.where(easy.index < count, "")), recipe="br", target=target
        )
        assert result.counts["accepted"] == 0
        assert "Label about" in " ".join(result.lines)


def test_a_lower_target_that_is_offered_gives_what_it_says():
    sheet = sheet_of(*noisy(900, 1, sharpness=0.6), range(300))
    advice = lw.tagging(sheet, recipe="br", target=0.98, next=0).lines[1]
    share, target = advice.split("or accept ")[1].removesuffix(".").split(" of the rows with --target ")
    assert (
        f"{lw.tagging(sheet, recipe='br', target=float(target), next=0).counts['accepted'] / 600:.0%}"
        == share
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_a_higher_target_never_accepts_more_and_copies_are_no_further_evidence(seed):
    rng = np.random.default_rng(seed)
    scores = rng.beta(0.15, 0.4, (150, 4))
    truth, rows = labels_from_numbers(1.0 * (rng.random(scores.shape) < scores), None, "Y"), np.arange(150)

    def bounds(held_out):
        trust = Trust(held_out)
        return trust.assured(trust.expected(trust.probabilities(scores, scores > 0.5), scores > 0.5))[1]

    held_out = HeldOut.of(rows, rows, scores, scores > 0.5, truth)
    counts = [longest_run(bounds(held_out), target) for target in (0.5, 0.7, 0.8, 0.9, 0.99)]
    assert counts == sorted(counts, reverse=True) and counts[-1] == 0
    assert not bounds(held_out.take(np.repeat(rows[:15], 10))).any()


def test_the_chance_that_given_tags_are_right_falls_with_the_evidence():
    probabilities = np.array(
        [[0.98, 0.01, 0.01], [0.5, 0.5, 0.01], [0.01, 0.98, 0.01], [0.98, 0.01, 0.01]] * 5
    )
    given_tags = np.array([[1, 0, 0]] * 3 + [[0, 0, 0]], bool)[np.arange(20) % 4]
    fits, unsure, swapped, forgotten = chance_right(probabilities, given_tags, np.ones((20, 3), bool))[:4]
    assert fits > unsure > 0.8 and swapped < 0.1 and swapped < forgotten < 0.5
    assert chance_right(probabilities, given_tags, np.zeros((20, 3), bool)).min() > 0.95


@pytest.mark.parametrize("recipe", ["auto", "br"])
def test_a_wrong_tag_is_doubtful_also_to_the_model_that_learned_it(recipe):
    sheet = messages(70)
    sheet.loc[0] = "courier lost my parcel in Zanzibar", "login"
    result = lw.tagging(sheet, recipe=recipe)
    result.model.save("model.npz")
    for frame in result.frame, lw.tag(sheet[::-1], model="model.npz").sort_index():
        assert frame.index[frame.lw_status == "doubtful"].tolist() == [0]
        assert frame.lw_tags[0] == "login" and frame.lw_confidence[0] < 0.5
        assert "wrong: login" in frame.lw_note[0] and "missing: shipping" in frame.lw_note[0]


def test_a_tag_with_one_example_is_named_and_not_doubted():
    sheet = messages(60)
    sheet.loc[3, "tags"] = "biling"
    row = lw.tag(sheet, recipe="br").loc[3]
    assert (row.lw_status, row.lw_note) == ("given", "No other row has 'biling'.")


def test_recoded_rows_are_named_and_never_accepted(cli):
    catalogue(80).to_csv("train.csv", index=False)
    new = catalogue(40, seed=1).replace({"Movie": "Film"})
    new.to_csv("labelled.csv", index=False)
    new.assign(tags="").to_csv("new.csv", index=False)
    pd.concat([catalogue(80), new.assign(tags="")]).to_csv("both.csv", index=False)
    cli("fit", "auto", "--data", "train.csv", "--out", "model.npz")
    said = [
        cli("predict", "model.npz", "--data", "new.csv").err,
        cli("score", "model.npz", "--data", "labelled.csv").out,
        cli("tag", "new.csv", "--model", "model.npz", "--out", "one.csv", "--next", 0).out,
        cli("tag", "both.csv", "--out", "two.csv", "--next", 0).out,
    ]
    assert all("'type' holds values that no labelled row had" in text and "'Film'" in text for text in said)
    for name in "one.csv", "two.csv":
        statuses = pd.read_csv(name)[-40:].groupby("type").lw_status.unique().map(list).to_dict()
        assert statuses == {"Film": ["review"], "TV Show": ["accepted"]}
    catalogue(40, seed=2).to_csv("same.csv", index=False)
    assert cli("predict", "model.npz", "--data", "same.csv").err == ""


def test_blank_shifted_and_foreign_columns_are_named():
    train = messages(80).assign(price=catalogue(80).price)
    model, new = (
        lw.load_recipe("br").fit(lw.load_data(train), estimate=True),
        messages(30, 1).assign(price=catalogue(30, 1).price, tags=""),
    )
    changes = {
        ("price", "extreme"): new.assign(price=new.price * 100),
        ("price", "shifted"): new.assign(price=new.price - 9),
        ("price", "blank"): new.assign(price=np.nan),
        ("text", "blank"): new.assign(text=""),
        ("text", "foreign"): new.assign(text=random_texts(30)),
    }
    assert lw.tagging(new, model=model).summary["changed_columns"] == []
    for (column, kind), changed in changes.items():
        result = lw.tagging(changed, model=model, next=0)
        assert [(each["column"], each["kind"]) for each in result.summary["changed_columns"]] == [
            (column, kind)
        ]
        assert result.counts["accepted"] <= (5 if kind == "shifted" else 0)


def test_later_rows_are_judged_by_the_latest_labelled_ones():
    rng = np.random.default_rng(0)
    X, days = rng.normal(size=(700, 4)), pd.date_range("2024-01-01", periods=700).astype(str)
    Y = np.where(np.arange(700)[:, None] < 300, X > 0, rng.random(X.shape) < 0.5)
    result = lw.tagging(sheet_of(X, Y, range(400)).assign(opened=days), recipe="br")
    truth = f1_score(Y[400:], cells(result.frame.lw_tags)[400:], average="micro")
    assert result.summary["expected"]["micro_f1"] == pytest.approx(truth, abs=0.1)
    assert result.counts["accepted"] == 0 and "changes with time" in result.lines[0]


def test_a_saved_model_stops_accepting_when_new_labels_contradict_it():
    X, Y = noisy(900, 0, sharpness=8.0)
    model = lw.tagging(sheet_of(X[:300], Y[:300], range(300)), recipe="br").model
    assert lw.tagging(sheet_of(X[300:], Y[300:], range(40)), model=model).counts["accepted"] > 400
    changed = lw.tagging(sheet_of(X[300:], Y[300:, ::-1], range(40)), model=model)
    assert changed.counts["accepted"] == 0 and changed.summary["expected"]["micro_f1"] < 0.5


def test_a_model_with_no_held_out_scores_promises_nothing():
    model = lw.load_recipe("br").fit(lw.load_data(TICKETS))
    result = lw.tagging(TICKETS, model=model)
    assert (result.counts["accepted"], result.counts["doubtful"], result.summary["expected"]["micro_f1"]) == (
        0,
        0,
        None,
    )
    assert "Fit it again" in result.lines[0]


def test_next_rows_are_those_of_suggest():
    sheet = sheet_of(*noisy(300, 0, sharpness=0.5), range(60))
    result = lw.tagging(sheet, recipe="br", next=12)
    assert set(np.flatnonzero(result.frame.lw_status == "next")) == set(lw.suggest(result.model, sheet, 12))


def test_with_no_labelled_row_the_next_rows_cover_the_data(cli):
    rng = np.random.default_rng(0)
    clusters = rng.choice(5, 300, p=[0.6, 0.1, 0.1, 0.1, 0.1])
    sheet = pd.DataFrame(np.eye(5)[clusters] + rng.normal(0, 0.05, (300, 5))).add_prefix("x")
    for blank in sheet, sheet.assign(tags=""):
        frame = lw.tag(blank, next=8)
        assert set(clusters[frame.lw_status == "next"]) == set(range(5))
        assert set(frame.lw_tags) == {""} and set(frame.lw_confidence) == {0}
    sheet.to_csv("sheet.csv", index=False)
    assert "a new column named tags" in cli("tag", "sheet.csv", "--out", "out.csv").out
    assert "leave out --save" in cli("tag", "sheet.csv", "--out", "out.csv", "--save", "m.npz", status=2).err


def test_a_label_list_alone_gives_tags_and_no_promise():
    result = lw.tagging(messages(40).assign(tags=""), label_list=list(WORDS), next=5)
    assert result.counts == {"given": 0, "doubtful": 0, "accepted": 0, "review": 35, "next": 5}
    assert all(result.frame.lw_tags) and "cannot be told yet" in result.lines[0]


def test_the_loop_never_takes_the_models_tags_for_the_users(cli):
    truth = messages(150)
    truth.assign(tags=truth.tags.where(truth.index < 20, "")).to_csv("round0.csv", index=False)
    first = json.loads(cli("tag", "round0.csv", "--recipe", "br", "--out", "round1.csv", "--json").out)
    again = json.loads(cli("tag", "round1.csv", "--recipe", "br", "--out", "again.csv", "--json").out)
    assert first == again and Path("round1.csv").read_bytes() == Path("again.csv").read_bytes()
    assert (
        set(first["expected"]) >= {"micro_f1", "precision", "recall"} and sum(first["rows"].values()) == 150
    )
    sheet = pd.read_csv("round1.csv", keep_default_na=False)
    sheet.assign(tags=truth.tags.where(sheet.lw_status == "next", sheet.tags)).to_excel(
        "round1.xlsx", index=False
    )
    second = json.loads(cli("tag", "round1.xlsx", "--recipe", "br", "--out", "round2.csv", "--json").out)
    assert second["rows"]["given"] + second["rows"]["doubtful"] == 20 + first["rows"]["next"]
    assert list(pd.read_csv("round2.csv")) == [
        "text",
        "tags",
        "lw_tags",
        "lw_status",
        "lw_confidence",
        "lw_note",
    ]


def test_it_says_which_recipe_it_chose(monkeypatch):
    assert "auto-text, since" in lw.tagging(messages(30)).about[0]
    assert "auto, since no column holds text" in lw.tagging(catalogue(30)).about[0]
    monkeypatch.setattr("labelweave.app.tagging.run.find_spec", lambda name: None)
    assert "auto. With the `text` extra" in lw.tagging(messages(30)).about[0]


def test_options_that_cannot_apply_are_refused():
    sheet = messages(30)
    model = lw.tagging(sheet, recipe="br").model
    assert "between 0 and 1" in refusal(lw.tag, sheet, target=90)
    assert "0 or more" in refusal(lw.tag, sheet, next=-1)
    assert "leave out 'groups'" in refusal(lw.tag, sheet, model=model, groups="text")
    assert "needs --model" in refusal(lw.tag, sheet, rename={"text": "body"})


def test_score_agrees_with_scikit_learn_and_gives_a_verdict(cli):
    X, Y = noisy(900, 0)
    sheet = sheet_of(X, Y, range(900))
    sheet[:300].to_csv("train.csv", index=False)
    cli("fit", "br", "--data", "train.csv", "--out", "model.npz")
    model = lw.load_model("model.npz")

    def scored(frame, *more):
        frame.to_csv("new.csv", index=False)
        return json.loads(cli("score", "model.npz", "--data", "new.csv", "--json", *more).out)

    same = scored(sheet[300:].iloc[:, ::-1].rename(columns={"x0": "first"}), "--rename", "first=x0")
    assert same["metrics"]["micro_f1"] == pytest.approx(
        f1_score(Y[300:], model.predict(X[300:]), average="micro")
    )
    assert (same["retrain"], same["trained_on"], same["unknown_tags"]) == (False, 0, {})
    assert scored(sheet_of(X, Y[:, ::-1], range(900))[300:])["verdict"].startswith(
        "Retrain: the model does worse"
    )
    renamed = scored(sheet[300:].assign(tags=sheet.tags.str.replace("refund", "returns")))
    assert renamed["retrain"] and renamed["unknown_tags"] == {"returns": Y[300:, 2].sum()}
    assert scored(sheet[300:308])["retrain"] is None
    mixed, old = scored(sheet), scored(sheet[:300])
    assert (mixed["trained_on"], mixed["new_rows"], old["new_rows"], old["retrain"]) == (
        300,
        same["new_rows"],
        None,
        None,
    )
    assert "no labelled row" in refusal(lw.score, model, sheet.assign(tags=""))
    assert "<table>" in lw.score(model, sheet)._repr_html_()


def test_rows_that_repeat_by_nature_count_as_new():
    model = lw.load_recipe("br").fit(lw.load_data(catalogue(80).drop(columns="price")), estimate=True)
    assert lw.score(model, catalogue(60, seed=1)).summary["trained_on"] == 0


def test_the_report_stands_alone_and_keeps_text_as_text():
    X, Y = generated(260)
    sheet = sheet_of(X, Y, range(160)).assign(note="<script>alert(1)</script> and more words")
    result = lw.tagging(
        sheet.assign(tags=sheet.tags.str.replace("login", "<b onclick=x>")), recipe="br", separator=";"
    )
    result.report("report.html")
    page = Path("report.html").read_text("utf-8")
    assert page.count("<svg") == 2 and result.lines[0] in page
    assert all(
        title in page
        for title in ("need no review", "each tag", "more labelled rows", "confused", "Examples")
    )
    assert not any(mark in page for mark in ("<script", "<b ", "src=", "href=", "url("))
    assert "&lt;b onclick=x&gt;" in page and "&lt;script&gt;" in page
    assert result._repr_html_().startswith("<iframe sandbox")


def test_a_learning_curve_rises_and_ends_at_the_estimate():
    result = lw.tagging(sheet_of(*generated(200), range(200)), recipe="br")
    counts, figures = zip(*result.curve())
    assert counts == (25, 50, 100, 150, 200) and figures[0] < figures[-1]
    assert figures[-1] == pytest.approx(lw.explain(result.model)["estimate"]["micro_f1"]["value"])


def test_a_partly_checked_row_is_only_as_sure_as_its_blank_cells():
    X, Y = noisy(700, 0, sharpness=8.0)
    marks = pd.DataFrame(Y * 1.0, columns=NAMES)
    marks.iloc[300:, 1:] = np.nan
    result = lw.tagging(pd.DataFrame(X).add_prefix("x").join(marks), list(NAMES), recipe="br")
    partly, is_whole = result.frame[300:], ~Y[300:, 1:].any(axis=1)
    assert partly.lw_confidence.mean() == pytest.approx(is_whole.mean(), abs=0.06)
    assert np.mean((partly.lw_status == "given") == is_whole) > 0.9
    assert (
        partly.lw_note[partly.lw_status == "doubtful"].str.contains("Not checked, and may be missing").mean()
        > 0.95
    )
    assert any(line.startswith("Partly checked: 400 rows") for line in result.lines)


def test_older_rows_that_the_model_would_give_a_new_tag_are_doubtful():
    sheet, listed = messages(90), pd.DataFrame({"tag": list(WORDS), "new": ["", "", "yes"]})
    hidden = (sheet.tags == "shipping") & (sheet.index >= 30)
    result = lw.tagging(sheet.assign(tags=sheet.tags.mask(hidden, "[]")), label_list=listed)
    foreseen = result.frame[hidden & (result.model.predict(sheet)[:, 2] == 1)]
    assert set(foreseen.lw_status) == {"doubtful"} and set(foreseen.lw_tags) == {""}
    assert foreseen.lw_note.str.contains("may be missing: shipping").all()


def test_confidence_is_low_where_every_held_out_row_was_wrong():
    tags = [f"tag{n};tag{n + 1}" for n in range(14)]
    frame = lw.tag(pd.DataFrame({"text": random_texts(60), "tags": tags + [""] * 46}), recipe="br")
    assert frame.lw_confidence[14:].max() < 0.15


def test_a_copy_of_a_labelled_row_is_never_next():
    sheet = sheet_of(*noisy(100, 0, sharpness=0.5), range(50))
    frame = lw.tag(pd.concat([sheet, sheet[:50].assign(tags="")], ignore_index=True), recipe="br", next=50)
    assert set(frame.lw_status[50:100]) == {"next"}


def test_tags_that_a_saved_model_lacks_count_against_it():
    X, Y = noisy(900, 0, sharpness=8.0)
    model = lw.tagging(sheet_of(X[:300], Y[:300], range(300)), recipe="br").model
    sheet = sheet_of(X[300:], Y[300:], range(60))
    sheet.loc[(sheet.tags != "") & (sheet.tags != "[]"), "tags"] += ";privacy"
    result = lw.tagging(sheet, model=model)
    assert result.counts["accepted"] == 0 and result.summary["expected"]["recall"] < 0.75
    assert "no column 'tags'" in lw.tagging(sheet.rename(columns={"tags": "topics"}), model=model).lines[1]


def test_a_model_that_knows_little_doubts_little():
    rng = np.random.default_rng(0)
    tags = [";".join(f"name{n}" for n in rng.choice(900, 8, replace=False)) for _ in range(400)]
    assert (
        lw.tagging(pd.DataFrame({"text": random_texts(400), "tags": tags}), recipe="auto").counts["doubtful"]
        <= 4
    )
