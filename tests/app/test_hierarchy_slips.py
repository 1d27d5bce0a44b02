"""Slips that people make with a hierarchy."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_texts, refusal

import labelweave as lw

LISTED = pd.DataFrame({"tag": ["money", "billing", "refund", "login"], "parent": ["", "money", "money", ""]})


def marks(rows=120, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 3))
    labels = pd.DataFrame(1.0 * (X > 0.3), columns=["billing", "refund", "login"])
    return (
        pd.DataFrame(X).add_prefix("x").join(labels.assign(money=labels[["billing", "refund"]].max(axis=1)))
    )


def test_a_parents_no_answers_for_the_blanks_below_it():
    whole = marks()
    skipped = whole.assign(**{name: whole[name].where(whole.money == 1) for name in ("billing", "refund")})
    assert (whole[LISTED.tag].to_numpy() == lw.load_data(skipped, "billing:money", label_list=LISTED).Y).all()


def test_a_parents_column_is_never_a_feature():
    assert "both a label and a feature" in refusal(lw.load_data, marks(), "billing:login", label_list=LISTED)


def test_a_parent_is_not_scored_from_some_of_its_children():
    model = lw.load_recipe("br").fit(lw.load_data(marks(), "billing:money", label_list=LISTED), estimate=True)
    summary = lw.score(model, marks(seed=1).drop(columns=["money", "refund"])).summary
    assert (summary["unscored_labels"], summary["retrain"]) == (["money", "refund"], None)
    assert (
        lw.score(model, marks(seed=1).drop(columns="money")).metrics == lw.score(model, marks(seed=1)).metrics
    )


@pytest.mark.parametrize(
    "parents", [["money", "mony", ""], ["payment", "payments", ""], ["", "biling", "money"]]
)
def test_a_parent_that_lacks_a_letter_stops(parents):
    listed = pd.DataFrame({"tag": ["billing", "refund", "login"], "parent": parents})
    assert "Did you mean" in refusal(
        lw.load_data, marks().drop(columns="money"), "billing:login", label_list=listed
    )


def test_a_listed_tags_only_row_is_not_doubted():
    tags = ["billing", "login"] * 25 + ["refund"]
    sheet = pd.DataFrame(
        {"text": [f"{tag} {text}" for tag, text in zip(tags, random_texts(51, words=2))], "tags": tags}
    )
    row = lw.tag(sheet, recipe="br", label_list=LISTED).iloc[-1]
    assert (row.lw_status, row.lw_note) == ("given", "No other row has 'refund'.")
