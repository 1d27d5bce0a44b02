"""Roles, spellings, tags and encoding."""

import csv
from datetime import date

import numpy as np
import pandas as pd
import pytest
from helpers import TICKETS, refusal, write
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import labelweave as lw
from labelweave.core import Encoder, build
from labelweave.plugins.interpreters.spelling import read_column


def load(columns, labels=None, separator=",", **options):
    with open("t.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator).writerows([columns, *zip(*columns.values())])
    return lw.load_data("t.csv", labels, **options)


def values(cells, **options):
    return load({"x": cells, "tags": ["a"] * len(cells)}, **options).table.column("x").tolist()


def tags(cells, **options):
    data = load({"x": range(len(cells)), "tags": cells}, **options)
    return [
        None if np.isnan(row).any() else [name for name, on in zip(data.label_names, row) if on]
        for row in data.Y
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2", "1.234,5"], [1.5, 2, 1234.5]),
        (["1,234.5", "1,234", "−3"], [1234.5, 1234, -3]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$1,200.00", "($5.00)", "-$2", "7 €"], [1200, -5, -2, 7]),
        (["1 234,5", "1\u00a0000", "12,5%"], [1234.5, 1000, 0.125]),
        (["1'234.5", " 2 ", "1e3", "3-"], [1234.5, 2, 1000, -3]),
        (["1", "N/A", "", "null", "?", "2"], [1, np.nan, np.nan, np.nan, np.nan, 2]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    np.testing.assert_allclose(values(cells), expected)


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%Y%m%d",
     "%Y年%m月%d日", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:00:00+02:00", "%m/%d/%Y 12:00 AM"],
)  # fmt: skip
def test_dates_as_people_write_them(spelling):
    days = [date(2024, 2, 1), date(2024, 3, 25), date(2023, 12, 11)]
    assert values([day.strftime(spelling) for day in days]) == [(day - date(1970, 1, 1)).days for day in days]


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["01/02/2024", "03/04/2024"], {}, ["line 2", "'01/02/2024'", "--dates"]),
        (["13/02/2024", "14/02/2024", "02/13/2024"], {}, ["line 4", "date order"]),
        (["1,234", "2,500"], {}, ["line 2", "1234 or 1.234", "--decimal"]),
        (["1.234", "2.500"], {"separator": ";"}, ["--decimal"]),
        (["1,5", "2,5", "3.5"], {}, ["line 4", "decimal mark"]),
        (["1.5", "2.5", "3.5", "4.5", "l.5"], {}, ["line 6", "'l.5'", "--role"]),
        (["1.5", "inf"], {}, ["line 3", "'x'", "infinity"]),
        (["[0.1, 0.2]", "[0.3]"], {}, ["line 3", "list of 2 numbers"]),
    ],
)
def test_ambiguous_or_mistyped_cells_are_named(cells, options, words):
    message = refusal(values, cells, **options)
    assert all(word in message for word in words), message


def test_a_spreadsheets_day_counts_are_dates_only_under_a_dates_name():
    table = load({"created": ["45292", "45300,5"], "salary": ["45292", "51000"]}).table
    assert (table.cells["created"].tolist(), table.number_names) == ([19723, 19731.5], ("salary",))


def test_options_and_other_columns_settle_a_spelling():
    assert values(["1,234"], decimal=",") == [1.234]
    assert values(["01/02/1970"], dates="dmy") == [31]
    assert load({"a": ["1.234", "2.000"], "b": ["1,5", "2"]}).X.tolist() == [[1234, 1.5], [2000, 2]]


def test_a_model_reads_a_lone_row_as_its_training_file_was_read():
    data = load({"day": ["25/01/2024", "01/02/2024", "20/11/2024"], "tags": ["a", "a", "b"]})
    model = lw.load_recipe("br").fit(data)
    assert np.array_equal(
        model.predict_proba(pd.DataFrame({"Day": ["01/02/2024"]})), model.predict_proba(data)[[1]]
    )


@given(st.text("0123456789.,-+e%$ ()/:'Jan年٣²", max_size=14), st.sampled_from(["number", "date"]))
def test_any_cell_can_be_read_or_refused(text, role):
    assert read_column(np.array([text, "1"], object), role).values.shape == (2, 2)


def test_roles_are_inferred_and_can_be_overridden():
    n = 30
    columns = {
        "Ticket ID": [f"{i:04}" for i in range(n)],
        "code": [f"T-{7 * i}" for i in range(n)],
        "counter": range(100, 100 + n),
        "paid": [i * i % 17 for i in range(n)],
        "zip": ["02134", "10001", "02139"] * 10,
        "team": ["customer care", "Sales", "sales"] * 10,
        "body": [f"please help with order {i}" for i in range(n)],
        "正文": [f"我的订单{chr(0x4E00 + i)}还没有到" for i in range(n)],
        "empty": [""] * n,
    }
    table = load(columns).table
    assert [table.roles[name] for name in columns] == [
        "id",
        "id",
        "id",
        "number",
        "category",
        "category",
        "text",
        "text",
        "ignore",
    ]
    assert table.cells["Ticket ID"][1] == "0001"
    assert load(columns, roles={"PAID": "category", "counter": "number"}).table.number_names == ("counter",)
    assert "'category'" in refusal(load, columns, roles={"paid": "categry"})
    assert "'paid'" in refusal(load, columns, roles={"payd": "number"})


def test_an_id_never_changes_a_score():
    frame = pd.read_csv(TICKETS)
    model = lw.load_recipe("br").fit(lw.load_data(frame))
    assert np.array_equal(
        model.predict_proba(frame.assign(id=5)), model.predict_proba(frame.drop(columns="id"))
    )


@pytest.mark.parametrize(
    "cell",
    ["billing;refund", "billing; refund;", "Refund , BILLING", "billing|refund", "billing，refund", "billing\nrefund", "[billing, refund]",
     '["billing", "refund"]', "['billing', 'refund']", "['billing' 'refund']", "('billing','refund')", "{billing,refund}",
     'c("billing", "refund")', "#billing #refund", "<billing><refund>"],
)  # fmt: skip
def test_the_ways_to_write_a_list(cell):
    assert tags(["billing", "refund", "feature request", cell]) == [
        ["billing"],
        ["refund"],
        ["feature request"],
        ["billing", "refund"],
    ]


def test_a_comma_beside_semicolons_splits_only_known_tags():
    assert tags(["food, drink;travel", "work", "travel,work"]) == [
        ["food, drink", "travel"],
        ["work"],
        ["travel", "work"],
    ]


@pytest.mark.parametrize("mark", [" / ", "/", "+", " & ", " "])
def test_a_weak_separator_splits_where_it_mostly_joins_known_tags(mark):
    pairs = [["a", "b"], ["a", "c"], ["b", "c"]]
    cells = ["a", "b", "c", "new idea", *map(mark.join, pairs)]
    assert tags(cells) == [["a"], ["b"], ["c"], ["new idea"], *pairs]
    paths = [f"a{mark}{leaf}" for leaf in "bxyz"]
    assert tags(["a", "b", *paths])[2:] == [[path] for path in paths]


def test_a_closing_full_stop_makes_no_new_tag_or_category():
    assert tags(["a, b.", "b", "A.", "etc.", "."]) == [["a", "b"], ["b"], ["a"], ["etc."], ["."]]
    coder = build(Encoder, "one_hot").fit_column(np.array(["chat", "Chat.", "yes", "."], object))
    assert coder.categories == (".", "chat", "true")
    assert coder.encode(np.array(["chat.", "Yes."], object)).toarray().tolist() == [[0, 1, 0], [0, 0, 1]]


def test_a_blank_is_unlabelled_and_an_empty_list_is_no_tags():
    assert tags(["a", "", "[]", "?"]) == [["a"], None, [], None]
    assert tags(["a", "", "[]", "?"], blank="none") == [["a"], [], [], None]


def test_numbered_tags():
    assert tags(["1,2", "10", "2"]) == [["1", "2"], ["10"], ["2"]]
    assert tags(["1,0", "0", "1"]) == [["0", "1"], ["0"], ["1"]]


@pytest.mark.parametrize("spec", ["is_a,is_b", "IS_*", "-2", -2, ["is_a", "is_b"]])
def test_label_columns_by_list_pattern_or_count(spec):
    data = load({"x": [1, 5, 2], "is_a": ["Yes", "no", ""], "is_b": ["FALSE", "true", "1"]}, spec)
    assert (data.label_names, data.X.shape) == (["is_a", "is_b"], (3, 1))
    np.testing.assert_array_equal(data.Y, [[1, 0], [0, 1], [np.nan, 1]])


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("ok,stars", "'stars'"),
        ("stars", "'stars'"),
        ("ok,size", "'size'"),
        ("okk", "'ok'"),
        (9, "3 columns"),
        (None, "--labels"),
    ],
)
def test_bad_label_columns_are_refused_by_name(spec, words):
    assert words in refusal(
        lambda: load({"ok": [0, 1, 1], "stars": [1, 2, 3], "size": ["s", "m", "l"]}, spec).Y
    )


def test_a_tag_that_only_the_test_rows_have_is_missed_and_named():
    write("test.csv", "tags,channel,text,amount,opened\nLogin;outage,fax,I cannot log in,,2026-01-01\n")
    with pytest.warns(lw.LabelweaveWarning, match="'outage'"):
        result = lw.evaluate("br", lw.load_data(TICKETS, test="test.csv"), split="given")
    assert (
        result.per_label["outage"]["positives"],
        result.per_label["outage"]["recall"],
        result.per_label["login"]["recall"],
    ) == (1, 0, 1)


def test_tfidf_matches_scikit_learn():
    texts = np.array(["the cat sat on the mat", "The dog sat", "a dog and a cat and a dog", ""], object)
    ours = build(Encoder, {"use": "tfidf", "pieces": []}).fit_column(texts).encode(texts)
    theirs = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray())


def test_chinese_text_is_learned():
    texts = [
        "我想申请退款",
        "请把退款给我",
        "退款什么时候到",
        "我无法登录账户",
        "登录一直失败",
        "为什么不能登录",
    ]
    model = lw.load_recipe("br").fit(texts, [["退款"]] * 3 + [["登录"]] * 3)
    assert model.predict_tags(["还没收到退款", "今天登录不了"]) == [["退款"], ["登录"]]


def test_categories_ignore_case_and_a_new_one_is_all_zeros():
    coder = build(Encoder, "one_hot").fit_column(np.array(["Web", "phone", "", "007"], object))
    assert coder.encode(np.array([" WEB", "fax", "N/A", "7"], object)).toarray().tolist() == [
        [0, 0, 0, 1],
        [0] * 4,
        [1, 0, 0, 0],
        [0, 1, 0, 0],
    ]


def test_a_weekly_pattern_is_learned_from_dates():
    days = pd.date_range("2024-01-01", periods=140)
    weekend = np.asarray(days.day_of_week >= 5)[:, None]
    model = lw.load_recipe("br").fit(pd.DataFrame({"day": days[:112]}), weekend[:112])
    assert np.array_equal(model.predict(pd.DataFrame({"day": days[112:]})), weekend[112:])
