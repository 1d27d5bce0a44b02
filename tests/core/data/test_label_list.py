import numpy as np
import pandas as pd
import pytest
from helpers import refusal, write

import labelweave as lw

ROWS = pd.DataFrame({"x": [1.0, 2, 3, 4], "tags": ["Bug;CI/CD, nightly", "bug", None, "tax"]})
LIST = 'tag,description,parent,new\ntax,About taxes,,yes\nbug,,,\n"CI/CD, nightly",Builds,bug,no\nunused,,,\n'


def test_the_list_names_and_orders_the_labels_and_a_new_tags_absence_is_unknown():
    data = lw.load_data(ROWS, label_list=write("tags.csv", LIST))
    assert data.label_names == ["tax", "bug", "CI/CD, nightly", "unused"]
    np.testing.assert_array_equal(data.Y, [[np.nan, 1, 1, 0], [np.nan, 1, 0, 0], [np.nan] * 4, [1, 0, 0, 0]])
    assert data.label_list.parents == ("", "", "bug", "")


def test_test_rows_count_as_checked_for_a_new_tag():
    data = lw.load_data(ROWS, test=ROWS[:2], label_list=write("tags.csv", LIST))
    assert data.test.Y[:, 0].tolist() == [0, 0]


@pytest.mark.parametrize("blank", ["unknown", "none"])
def test_in_label_columns_only_a_written_no_counts_against_a_new_tag(blank):
    frame = pd.DataFrame({"x": [1, 2, 3], "bug": [1, 0, 1], "tax": ["yes", "", "no"], "vat": ["x", "", ""]})
    tags = pd.DataFrame({"tag": ["bug", "tax", "vat"], "new": [False, True, True]})
    found = lw.load_data(frame, "bug,tax,vat", blank=blank, label_list=tags).Y
    np.testing.assert_array_equal(found, [[1, 1, 1], [0, np.nan, np.nan], [1, 0, np.nan]])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('tag\nbug\ntaxes\n"CI/CD, nightly"\n', ["row 4", "lacks the tag 'tax'", "'taxes'"]),
        ("name,description\nbug,x\n", ["tags.csv", "column named tag"]),
        ("tag,descripton\nbug,x\n", ["'descripton'", "'description'"]),
        ("tag,Beschreibung\nbug,kaputt\n", ["'Beschreibung'", "'description'"]),
        ("tag\nbug\nBUG\n", ["line 3", "twice"]),
        ("tag,description\nbug,x\n,y\n", ["line 3", "blank"]),
        ("tag,new\nbug,perhaps\n", ["line 2", "'perhaps'"]),
        ("tag,description\n", ["no tags"]),
    ],
)
def test_a_bad_list_is_refused_by_place(text, words):
    message = refusal(lw.load_data, ROWS, label_list=write("tags.csv", text))
    assert all(word in message for word in words), message


def test_the_list_names_an_arrays_columns_and_reaches_studies():
    X, Y = np.arange(20.0)[:, None], np.arange(20)[:, None] > [5, 12]
    assert lw.load_recipe("br").fit(X, Y, label_list=["low", "high"]).label_names_ == ["low", "high"]
    pd.DataFrame({"x": X[:, 0], "tags": ["a", "b"] * 10}).to_csv("t.csv", index=False)
    study = {"recipes": ["br"], "data": [{"data": "t.csv", "label_list": str(write("tags.csv", "tag\na\n"))}]}
    assert "lacks the tag 'b'" in refusal(lw.compare, study, "out")
