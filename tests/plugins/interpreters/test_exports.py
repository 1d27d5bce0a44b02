"""The corners of each tool's export, and the kind of part that reads them."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapes
from helpers import random_texts, refusal, write
from shapes import annotation, as_array, as_csv, as_lines, as_parquet, read_back

import labelweave as lw
from labelweave.app.insight.rows import all_rows
from labelweave.core import Interpreter, open_data, text_column
from labelweave.core.contracts import ContractError, check_part
from labelweave.plugins.readers.json_lines import table_of_records

TEXTS = random_texts(8, words=5)
ROWS = list(zip(TEXTS, [["a"], ["b"], ["a", "b"], ["b"]]))


def tasks(*annotations):
    return as_array(
        [{"id": j, "data": {"text": TEXTS[j]}, "annotations": own} for j, own in enumerate(annotations)]
    )


def test_label_studio_skips_cancelled_work_and_takes_what_half_agree_on():
    path = tasks(
        [],
        [annotation(["a"], was_cancelled=True)],
        [annotation([])],
        [annotation(["a", "b"]), annotation(["a"]), annotation(["a", "c"])],
        [annotation(["a"]), annotation(["b"], ground_truth=True)],
        [annotation([["Billing", "Tax"], ["Login"]], kind="taxonomy")],
    )
    assert read_back(lw.load_data(path)) == [None, None, set(), {"a"}, {"b"}, {"Billing > Tax", "Login"}]


def test_of_several_questions_one_is_the_labels_and_none_is_a_feature():
    def both(topics, mood):
        return [
            annotation(topics)
            | {"result": annotation(topics)["result"] + annotation([mood], "mood")["result"]}
        ]

    data = lw.load_data(tasks(both(["a", "b"], "calm"), both(["a"], "cross")))
    assert (data.label_names, data.feature_count) == (["a", "b"], 1)
    assert lw.load_data("t.json", "mood").label_names == ["calm", "cross"]
    assert "--labels" in refusal(lambda: lw.load_data(tasks(both(["b"], "calm"), both(["a"], "cross"))).Y)
    assert "Label Studio" in refusal(lw.load_data, tasks(["odd"]))


def test_label_studios_rows_for_each_annotation_are_one_task():
    rows = shapes.label_studio_rows(ROWS)
    rows += [rows[2] | {"topic": "a", "annotator": j, "annotation_id": j} for j in (2, 3)]
    rows += [{"id": 9, "text": TEXTS[7], "annotator": None, "annotation_id": None, "lead_time": None}]
    assert read_back(lw.load_data(as_array(rows))) == [{"a"}, {"b"}, {"a"}, {"b"}, None]


def test_a_model_goes_between_an_export_and_a_plain_file():
    plain = as_csv(["text", "tags"], [(text, ";".join(tags)) for text, tags in ROWS])
    export = as_array(shapes.label_studio_tasks(ROWS))
    from_plain, from_export = (lw.load_recipe("br").fit(lw.load_data(path)) for path in (plain, export))
    assert read_back(all_rows(from_plain, export).labels) == [set(tags) for _, tags in ROWS]
    for path in plain, as_array([{"data": {"text": text}} for text, _ in ROWS]):
        assert np.array_equal(
            from_export.fitted.decide(all_rows(from_export, path).table)[0],
            from_plain.predict_proba(TEXTS[:4]),
        )


@pytest.mark.parametrize("make", [shapes.label_studio_tasks, shapes.prodigy_tasks, shapes.argilla_nested])
def test_an_export_that_came_back_from_tagging_reads_as_before(make):
    before = lw.load_data(as_array(make(ROWS)))
    after = lw.load_data(as_array([row | {"lw_tags": ["a"], "lw_status": "given"} for row in make(ROWS)]))
    assert (after.table.names, after.table.left_out) == (before.table.names, before.table.left_out)
    assert table_of_records(make(ROWS), "the rows").names == next(open_data(as_array(make(ROWS))))[1].names


def test_prodigy_counts_only_accepted_tasks_and_names_numbered_options():
    options = [{"id": 0, "text": "a"}, {"id": 1, "text": "b"}]
    answers = [("accept", [0, 1]), ("reject", [0]), ("ignore", [1]), ("accept", [])]
    rows = [
        task | {"options": options, "answer": answer, "accept": accepted}
        for task, (answer, accepted) in zip(shapes.prodigy_tasks(ROWS), answers)
    ]
    assert read_back(lw.load_data(as_lines(rows))) == [{"a", "b"}, None, None, set()]


def test_a_label_that_prodigy_never_asked_about_is_unknown():
    asked = [
        (0, "a", "accept"),
        (1, "a", "reject"),
        (1, "b", "accept"),
        (2, "b", "reject"),
        (0, "b", "ignore"),
    ]
    rows = [
        {"text": TEXTS[j], "_input_hash": j, "label": label, "answer": answer} for j, label, answer in asked
    ]
    np.testing.assert_array_equal(lw.load_data(as_lines(rows)).Y, [[1, np.nan], [0, 1], [np.nan, 0]])


def test_argilla_counts_only_submitted_responses():
    rows = shapes.argilla_flat(ROWS)
    rows[0] |= {"topic.responses": None, "topic.responses.status": None}
    rows[1] |= {"topic.responses": [["a"], ["b"]], "topic.responses.status": ["draft", "submitted"]}
    rows[3] |= {"topic.responses.status": ["discarded"]}
    assert read_back(lw.load_data(as_parquet(rows))) == [None, {"b"}, {"a", "b"}, None]


def test_doccanos_empty_list_is_a_blank():
    path = as_lines(
        {"id": j, "text": TEXTS[j], "label": own, "Comments": []} for j, own in enumerate([["a"], []])
    )
    assert [read_back(lw.load_data(path, blank=blank))[1] for blank in ("unknown", "none")] == [None, set()]


CLASSES = {"names": ["a, b", "c", "d"], "_type": "ClassLabel"}


@pytest.mark.parametrize(
    ("feature", "values", "expected"),
    [
        ([CLASSES], [[0, 2], []], [{"a, b", "d"}, set()]),
        ({"feature": CLASSES, "_type": "Sequence"}, [[1, 0, 1], [0, 1, 0]], [{"a, b", "d"}, {"c"}]),
        (CLASSES, [0, -1], [{"a, b"}, None]),
    ],
)
def test_hugging_faces_class_names(feature, values, expected):
    path = as_parquet([{"text": text, "label": own} for text, own in zip(TEXTS, values)], {"label": feature})
    assert read_back(lw.load_data(path)) == expected


def test_jiras_repeated_fields_are_one_list_whatever_their_number():
    header = ["Summary", "Issue key", "Component/s", "Component/s", "Labels", "Created"]
    rows = [
        (text, f"S-{j}", "web", "app" * (j % 2), "ab"[j % 2], "25/Jan/24 3:04 PM")
        for j, text in enumerate(TEXTS)
    ]
    data = lw.load_data(as_csv(header, rows))
    assert list(data.table.roles.values()) == ["text", "id", "list", "date"]
    narrower = as_csv(header[:3] + header[5:], [("some words", "S-9", "app", "26/Jan/24 1:00 PM")])
    assert all_rows(lw.load_recipe("br").fit(data), narrower).table.cells["Component/s"][0].value == ["app"]
    narrow = lw.load_data(as_csv(header[:3] + header[4:], [row[:3] + row[4:] for row in rows], "narrow.csv"))
    wider = all_rows(lw.load_recipe("br").fit(narrow), as_csv(header, rows))
    assert wider.table.cells["Component/s"][0] == narrow.table.cells["Component/s"][0]


def test_fasttext_takes_labels_anywhere_and_lines_without():
    data = lw.load_data(write("t.train", "no label here\n\n__label__a some, words __label__b\n"))
    assert (read_back(data), data.table.cells["text"][1], data.table.lines.tolist()) == (
        [None, {"a", "b"}],
        "some, words",
        [1, 3],
    )
    assert read_back(lw.load_data(write("t.txt", "tags,x\n__label__a __label__b,1\n"))) == [{"a", "b"}]


RECORDS = [{"x": 1.5, "tags": ["a"]}, {"x": 2.5, "tags": ["b"]}, {"x": 3.5, "tags": ["a"]}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=2),
        "\ufeff" + json.dumps({"count": 3, "issues": RECORDS}, indent=2),
        json.dumps({"columns": ["x", "tags"], "data": [list(row.values()) for row in RECORDS]}),
        json.dumps({key: [row[key] for row in RECORDS] for key in RECORDS[0]}),
        json.dumps({f"r{j}": row for j, row in enumerate(RECORDS)}),
        "\n".join(map(json.dumps, RECORDS)),
    ],
    ids=range(6),
)
def test_the_layouts_of_a_json_file(text):
    data = lw.load_data(write("t.json", text))
    assert (data.table.numbers.ravel().tolist(), read_back(data)) == ([1.5, 2.5, 3.5], [{"a"}, {"b"}, {"a"}])


@pytest.mark.parametrize(
    ("text", "words"),
    [('[{"a": 1},\n{"a": }]', "line 2"), ('[{"a": 1}, 2]', "row 2"), ("[" * 10**5, "deeply"), ("[]", "empty"), ('[{"a": 1, "A": 2}]', "row 1")],
    ids=range(5),
)  # fmt: skip
def test_a_bad_json_document_is_named(text, words):
    assert words in refusal(lw.load_data, write("t.json", text))


class Stars(Interpreter):
    """Reads our shop's export."""

    def unwrap(self, table):
        if table.find("starred") is None:
            return table
        tags = text_column(cell.split("*") for cell in table.texts("starred"))
        return replace(table.with_cells({"starred": tags}), label_spec="starred")


class Dropping(Interpreter):
    def unwrap(self, table):
        return table[np.arange(1, len(table))]


class Changing(Interpreter):
    def find_merge_column(self, table, labels):
        for name in {"text"} & set(table.cells):
            table.cells[name][0] = "changed"


def test_a_plugin_adds_an_interpreter(fresh_registry):
    lw.register("interpreter", "stars", Stars)
    check_part("interpreter", "stars")
    assert read_back(lw.load_data(as_csv(["x", "starred"], [(1, "a*b")]))) == [{"a", "b"}]


@pytest.mark.parametrize(("part", "advice"), [(Dropping, "same rows"), (Changing, "was changed")])
def test_a_failed_interpreter_contract_says_how_to_comply(part, advice, fresh_registry):
    lw.register("interpreter", "bad", part)
    with pytest.raises(ContractError, match=advice):
        check_part("interpreter", "bad")
