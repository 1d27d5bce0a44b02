"""How tags and marks are read: decided once, on the training file."""

import numpy as np
import pandas as pd
import pytest
from helpers import random_texts, refusal
from shapes import as_csv, as_lines, read_back

import labelweave as lw
from labelweave.app.insight.rows import all_rows
from labelweave.app.output.decisions import decision_lines
from labelweave.app.output.spreadsheet import write_rows

TEXTS = random_texts(200, words=5)
SLASHED = ["bug", "ui", "docs", "api", "bug/ui", "docs/api", "bug/api"]


def tagged(cells, path="t.csv"):
    return as_csv(["text", "tags"], zip(TEXTS, cells), path)


def tags(cells, **options):
    return read_back(lw.load_data(tagged(cells), **options))


def saved(data):
    lw.load_recipe("br").fit(data).save("m.npz")
    return lw.load_model("m.npz")


def later(training, cells, **options):
    """Later cells, as a stored model reads them and as a test file does. The two agree."""
    model = saved(lw.load_data(tagged(training), **options))
    found = read_back(all_rows(model, tagged(cells, "new.csv")).labels)
    assert read_back(lw.load_data("t.csv", test="new.csv", **options).test) == found
    return found


@pytest.mark.parametrize(
    ("mark", "whole"), [("/", "CI/CD"), ("/", "I/O"), ("+", "C++"), ("#", "C#"), ("&", "R&D"), (" + ", "C++")]
)
def test_a_mark_can_separate_tags_and_be_part_of_one(mark, whole):
    lists = [["a"], ["b"], ["d"], [whole], ["a", "b"], ["b", "d"], ["a", "d"], [whole, "a"], ["b", whole]]
    lists += [["C"]] * (mark != "&")
    assert tags(list(map(mark.join, lists))) == list(map(set, lists))


@pytest.mark.parametrize("mark", [" and ", " - ", "::", "@"])
def test_other_marks_between_known_tags(mark):
    assert tags([cell.replace("/", mark) for cell in SLASHED])[-1] == {"bug", "api"}


def test_numbers_between_spaces_and_names_in_brackets():
    assert tags(["16 0", "7", "1 3 5"]) == [{"16", "0"}, {"7"}, {"1", "3", "5"}]
    assert tags(["[a] [b]", "[a]", "[None]"]) == [{"a", "b"}, {"a"}, set()]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("['a', 'b", "cut off"), ('[[0, 5, "PER"]]', "span"), ('[{"label": "a", "score": 0.1}]', "scores")],
)
def test_a_list_that_is_not_of_tags_stops(cell, cause):
    assert all(word in refusal(tags, ["a", cell]) for word in ("line 3", cause))


def test_a_models_score_splits_a_callers_tags_at_its_own_labels():
    model = lw.load_recipe("br", {"c": 100}).fit(TEXTS[:7], SLASHED)
    assert model.score(TEXTS[3:5], SLASHED[3:5]) == 1


def test_one_comma_does_not_make_a_tag_of_two():
    assert tags([*SLASHED, "bug, docs"])[4:] == [
        {"bug", "ui"},
        {"docs", "api"},
        {"bug", "api"},
        {"bug", "docs"},
    ]


def test_a_piece_beside_a_stronger_separator_is_one_tag():
    assert tags(["ui", "ux", "bug", "ui/ux", "ui/ux;bug"])[3:] == [{"ui/ux"}, {"ui/ux", "bug"}]
    assert tags(["area/ui", "area/api", "kind/bug", "area/docs", "kind/docs"])[0] == {"area/ui"}


@pytest.mark.parametrize(
    ("cells", "mark", "other"),
    [
        (["bug", "ui", "bug/ui"], "/", "none"),
        (["bug", "ui", "docs;ui", "bug/ui"], "/", ";"),
        (["bug", "ui", "bug ui"], "space", "none"),
        (["food", "work;travel", "food, drink"], ",", ";"),
        (["bug, Arts, culture", "ui", "bug", "Arts, culture"], ",", "none"),
    ],
)
def test_two_readings_stop_and_the_option_settles_it(cells, mark, other):
    message = refusal(tags, cells)
    assert all(word in message for word in ("t.csv, line", "--separator", "--label-list")), message
    assert len(tags(cells, separator=[mark, ";"])[-1]) == 2
    assert tags(cells, separator=other)[-1] == {cells[-1]}


def test_a_label_list_settles_a_mark_that_does_both():
    found = tags(["ui", "ui/ux", "bug/ui"], label_list=["ui", "ux", "ui/ux", "bug"])
    assert found == [{"ui"}, {"ui/ux"}, {"bug", "ui"}]


@pytest.mark.parametrize("separator", ["", ["none", ";"], [""]])
def test_a_bad_separator_is_refused(separator):
    assert "a separator is" in refusal(tags, ["a"], separator=separator)


def test_a_later_file_is_split_as_the_training_file_was():
    cells = ["bug/docs", "CI/CD", "ui;api", "UI/new", "[]", ""]
    assert later([*SLASHED, "CI/CD"], cells) == [
        {"bug", "docs"},
        {"CI/CD"},
        {"ui", "api"},
        {"ui", "new"},
        set(),
        None,
    ]
    assert later(["a;b", "c", "x, y;a"], ["a/b", "x, y", "p, q"]) == [{"a/b"}, {"x, y"}, {"p, q"}]
    assert later(["a", "b", "c"], ["a;b", "a, new", "b|c", "a/b"]) == [
        {"a", "b"},
        {"a", "new"},
        {"b", "c"},
        {"a", "b"},
    ]
    assert later(["a;b", "c"], ["c;a"], separator="none") == [{"c;a"}]


@pytest.mark.parametrize(
    ("training", "wanted", "cell"),
    [
        (["a", "b"], ["a", "b"], "a;b"),
        (["a, b", "b"], ["a", "b"], "a, b"),
        (["a|b", "b"], [], "[]"),
        ([*SLASHED, "CI/CD"], ["bug", "ui"], "bug/ui"),
        ([*SLASHED, "CI/CD"], ["bug", "CI/CD"], '["bug", "CI/CD"]'),
        (["['a;b']", "['c']"], ["a;b"], '["a;b"]'),
        (["@x;-y", "-y"], ["@x", "-y"], "@x;-y"),
    ],
)
def test_tags_are_written_so_that_they_read_back(training, wanted, cell):
    assert saved(lw.load_data(tagged(training))).fitted.encoding.schema.decided.tags_cell(wanted) == cell
    write_rows("out.csv", ["text", "tags"], [(row, ()) for row in zip(TEXTS, [*training, cell])])
    assert read_back(lw.load_data("out.csv"))[-1] == set(wanted)


def test_a_word_has_one_meaning_in_a_column():
    assert tags(["NA", "EMEA", "NA;EMEA"]) == [{"NA"}, {"EMEA"}, {"NA", "EMEA"}]
    assert tags(["NA", "a", "None", "no tags", "TBD", "#REF!"]) == [None, {"a"}, set(), set(), None, None]
    assert tags(["['null', 'a']", "null"]) == [{"null", "a"}, {"null"}]
    cells = ["a", "a;N/A", "N/A"]
    assert all(word in refusal(tags, cells) for word in ("line 3", "'N/A'", "--label-list"))
    assert tags(cells, label_list=["a"]) == [{"a"}, {"a"}, None]
    assert tags(cells, label_list=["a", "N/A"]) == [{"a"}, {"a", "N/A"}, {"N/A"}]


def test_a_blank_column_loads_with_a_label_list_and_a_file_may_lack_it():
    assert tags(["", ""], label_list=["a", "b"]) == [None, None]
    model = saved(lw.load_data(tagged(["a", "b"])))
    rows = all_rows(model, as_csv(["body"], [["some words"]], "new.csv"), rename={"body": "text"})
    assert (rows.labels, rows.labelled.tolist()) == (None, [False])
    assert read_back(all_rows(model, tagged(["[]", ""], "new.csv")).labels) == [set(), None]


@pytest.mark.parametrize(
    "spelling",
    ["[{}, {}, {}]", "[{} {} {}]", "[{}. {}. {}.]", "({},{},{})", "{} {} {}", "{}{}{}", "tensor([{}., {}., {}.])", "array([{}, {}, {}], dtype=int8)"],
)  # fmt: skip
def test_lists_of_zeros_and_ones_are_labels_by_position(spelling):
    Y = [[0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 0]]
    data = lw.load_data(tagged([spelling.format(*row) for row in Y] + [""]))
    assert (data.label_names, data.Y[:4].tolist(), read_back(data)[4]) == (
        ["label_0", "label_1", "label_2"],
        Y,
        None,
    )
    assert lw.load_data("t.csv", label_list=["c", "a", "b"]).label_names == ["c", "a", "b"]


def test_positions_are_told_from_label_numbers_and_from_scores():
    assert tags(["[0, 1]", "[1]", "[0]"]) == [{"0", "1"}, {"1"}, {"0"}]
    assert tags(["[0, 2]", "[1, 2]"]) == [{"0", "2"}, {"1", "2"}]
    assert "line 4" in refusal(tags, ["[0, 1, 0]", "[1, 1, 0]", "[1, 0]"])
    assert "scores" in refusal(tags, ["[0.2, 0.8]", "[1, 0]"])
    assert "names 2" in refusal(tags, ["[0, 1, 0]"], label_list=["a", "b"])
    assert "0 or 1 for each" in refusal(later, ["a", "b"], ["[0, 1, 0]"])
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [[0, 1], [1, 0], [1, 1]]})
    assert lw.load_recipe("br").fit(frame[["x"]], frame.y).label_names_ == ["label_0", "label_1"]


def test_objects_in_a_list_go_by_their_names():
    assert tags(["[{'id': 4, 'genre': \"Kids' TV\"}]", '{"a": true, "b": false}']) == [{"Kids' TV"}, {"a"}]
    assert "line 2" in refusal(tags, ["[{'id': 4, 'start': 2}]"])


def test_further_tag_columns_are_gathered_however_many_a_file_has():
    rows = zip(TEXTS, "aab", ["b", "", "NA"], [3, 5, 4])
    data = lw.load_data(as_csv(["text", "Labels", "Labels.1", "labels 2"], rows))
    assert (read_back(data), data.table.number_names) == ([{"a", "b"}, {"a"}, {"b"}], ("labels 2",))
    wider = as_csv(["text", "labels 2", *["Labels"] * 3], [["some words", 7, "", "b", "a"]], "new.csv")
    assert read_back(all_rows(saved(data), wider).labels) == [{"a", "b"}]
    assert read_back(lw.load_data("t.csv", roles={"Labels.1": "ignore"}))[0] == {"a"}
    as_csv(["text", "main", "other"], zip(TEXTS, "aab", "bca"))
    assert read_back(lw.load_data("t.csv", "main,other"))[1] == {"a", "c"}


def test_a_forms_columns_for_each_option_name_the_tags_and_are_no_features():
    rows = [(text, "late lost" if j % 3 else "late", 1, int(j % 3 > 0)) for j, text in enumerate(TEXTS[:9])]
    rows.append((TEXTS[9], "lost", 0, 1))
    data = lw.load_data(as_csv(["text", "issue", "issue/late", "issue/lost"], rows), "issue")
    assert (data.label_names, data.feature_count) == (["late", "lost"], 1)


def per_tag(count=30):
    return [(f"T{j}", TEXTS[j], tag) for j in range(count) for tag in ["a", "b", "c"][j % 2 : 2 + j % 3 // 2]]


def test_a_row_for_each_tag_is_merged_by_id_in_training_test_and_later_files():
    rows = per_tag()
    rows.append(rows.pop(0))
    data = lw.load_data(
        as_csv(["id", "text", "tag"], rows), test=as_csv(["id", "text", "tag"], per_tag(6), "new.csv")
    )
    assert (len(data.train.table), len(data.test.table), read_back(data)[0]) == (30, 6, {"a", "b"})
    assert data.table.cells["id"][data.file_rows].tolist() == [row[0] for row in rows + per_tag(6)]
    again = all_rows(saved(data), "new.csv")
    assert (len(again.table), read_back(again.merged().labels)) == (len(per_tag(6)), read_back(data.test))
    assert len(lw.load_data("t.csv", merge_by="none").table) == len(rows)


def test_rows_that_may_be_one_item_stop():
    as_csv(["text", "tag"], [row[1:] for row in per_tag()])
    assert "--merge-by 'text'" in refusal(lw.load_data, "t.csv")
    assert len(lw.load_data("t.csv", merge_by="text").table) == 30
    as_csv(["id", "text", "tag", "minutes"], [(*row, j * 7 % 11) for j, row in enumerate(per_tag())])
    assert all(word in refusal(lw.load_data, "t.csv") for word in ("'minutes'", "--merge-by 'id'"))
    assert list(lw.load_data("t.csv", merge_by="id").table.left_out) == ["minutes"]


def test_one_edited_text_does_not_undo_the_merging():
    first, *rows = per_tag()
    assert (
        len(lw.load_data(as_csv(["id", "text", "tag"], [("T0", first[1].upper(), "a"), *rows])).table) == 30
    )
    assert "--merge-by" in refusal(
        lw.load_data, as_csv(["id", "text", "tag"], [("T0", "edited", "a"), *rows])
    )
    assert lw.load_data("t.csv", merge_by="id").feature_count == 1


def test_one_customers_different_rows_are_not_merged():
    rows = [(f"C{j // 2}", TEXTS[100 + j // 2], text, "ab"[j % 2]) for j, text in enumerate(TEXTS[:60])]
    data = lw.load_data(as_csv(["customer_id", "address", "text", "tags"], rows))
    assert (len(data.table), data.table.groups.max()) == (60, 29)


def marks(first, second, **options):
    return lw.load_data(as_csv(["text", "a", "b"], zip(TEXTS, first, second)), "a:b", **options).Y.tolist()


@pytest.mark.parametrize(
    "pair", ["ja/nein", "✓/✗", "+/-", "✔️/❌", "✓/x", "Oui/Non", "x/-", "Checked/Unchecked", "○/×", "'+1/'-1", "'+/'-", "Sí/No"]
)  # fmt: skip
def test_marks(pair):
    yes, no = pair.split("/")
    assert marks([yes, no, yes], [no, no, yes], separator=";") == [[1, 0], [0, 0], [1, 1]]


def test_a_marks_meaning_is_stored_and_can_be_given():
    marks("✓x✓", "xxx")
    assert read_back(
        all_rows(saved(lw.load_data("t.csv", "a,b")), as_csv(["text", "a", "b"], [["w", "x", "x"]])).labels
    ) == [set()]
    assert "--marks" in refusal(marks, ["tak", "nie", "tak"], ["nie", "nie", "tak"])
    assert marks(["tak", "nie"], ["nie", "nie"], marks="Tak/Nie") == [[1, 0], [0, 0]]
    assert "--marks ✓/x" in refusal(marks, ["✓", "x", ""], ["x", "✓", ""], blank="none")
    assert marks(["✓", "x", ""], ["x", "", ""], blank="none", marks="✓,x/") == [[1, 1], [1, 0], [0, 0]]
    assert "tak/nie" in refusal(marks, "10", "01", marks="/")


@pytest.mark.parametrize("yes", ["x", "✓", "✗", "1", "yes"])
def test_yes_or_blank_stops(yes):
    assert "--blank none" in refusal(marks, [yes, ""], ["", yes])
    assert marks([yes, ""], ["", yes], blank="none") == [[1, 0], [0, 1]]


@pytest.mark.parametrize("cells", [["yes", "no", "maybe"], ["1", "0", "unsure"], ["ja", "ja", "vielleicht"]])
def test_a_third_value_stops(cells):
    path = as_csv(["text", "urgent"], zip(TEXTS, cells))
    assert all(
        word in refusal(lw.load_data, path, "urgent") for word in ("line 4", cells[2], "--separator none")
    )
    assert set(lw.load_data(path, "urgent", separator="none").label_names) == set(cells)


def test_a_range_of_columns_and_the_marks_beside_it(cli):
    Y = np.random.default_rng(0).integers(2, size=(30, 5))
    as_csv(["paid", "text", "a", "b:c", "d", "e"], [(row[0], text, *row[1:]) for text, row in zip(TEXTS, Y)])
    assert lw.load_data("t.csv", "A:b:c,e").label_names == ["a", "b:c", "e"]
    assert "'dd'" in refusal(lw.load_data, "t.csv", "a:dd")
    for command in ("describe",), ("fit", "br", "--out", "m.npz", "--data"):
        assert "beside them are features: 'a', 'e'." in cli(*command, "t.csv", "--labels", "b:c,d").out


def test_the_tag_commands_columns_are_passed_over_in_silence():
    rows = [(text, tag, tag, "given", 0.9, "") for text, tag in zip(TEXTS, "abab")]
    data = lw.load_data(as_csv(["text", "tags", "LW_Tags", "lw_status", "lw_confidence", "lw_note"], rows))
    assert (data.table.names, "lw_" in " ".join(decision_lines(data)).lower()) == (("text",), False)
    assert lw.load_data("t.csv", -1).label_columns == ("tags",)
    assert lw.load_data("t.csv", "lw_tags").label_columns == ("LW_Tags",)


def test_typed_lists_are_never_split():
    data = lw.load_data(
        as_lines({"x": j, "tags": own} for j, own in enumerate([["a, b"], ["a"], ["b"], ["[c]", "N/A"]]))
    )
    assert data.label_names == ["[c]", "a", "a, b", "b", "N/A"]


@pytest.mark.parametrize("cells", [["{a}", "{b}", "{a,b,c}", "--"], ["[a]", "[b]", "[a, b, c]", "(blank)"]])
def test_a_list_whose_middle_item_is_a_known_tag_loses_its_brackets(cells):
    labels = lw.load_data(tagged(cells * 5)).labels
    assert labels.names == ("a", "b", "c")
    assert labels.is_labelled[:4].tolist() == [True, True, True, False]
