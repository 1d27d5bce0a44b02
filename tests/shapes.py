"""One tagged table, written as each tool writes it. A row is a text and a list of tags."""

import csv
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from helpers import write


def read_back(data):
    """Each row's tags as a set, or None if it is unlabelled."""
    labels = data if hasattr(data, "positive") else data.labels
    return [
        {name for name, on in zip(labels.names, row) if on} if labelled else None
        for row, labelled in zip(labels.positive, labels.is_labelled)
    ]


def as_csv(header, rows, path="t.csv", **dialect):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows([header, *rows])
    return path


def as_lines(records, path="t.jsonl"):
    return write(path, "\n".join(map(json.dumps, records)))


def as_array(records):
    return write("t.json", json.dumps(records))


def as_parquet(records, features=None, path="t.parquet"):
    table = pa.Table.from_pylist(records)
    about = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    pq.write_table(table.replace_schema_metadata(about), path)
    return path


def as_workbook(header, rows):
    book = openpyxl.Workbook()
    for row in [header, *rows]:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def names_of(rows):
    return sorted({tag for _, tags in rows for tag in tags})


def padded(tags, rows):
    return [*tags, *[""] * (max(len(own) for _, own in rows) - len(tags))]


def in_a_cell(written, **dialect):
    return lambda rows: (
        as_csv(["text", "tags"], [(text, written(tags)) for text, tags in rows], **dialect),
        {},
    )


def records(rows):
    return [{"text": text, "tags": tags} for text, tags in rows]


def by_position(save):
    def shape(rows):
        names = names_of(rows)
        return save([(text, [int(name in tags) for name in names]) for text, tags in rows]), {
            "label_list": names
        }

    return shape


def mark_columns(yes, no, **options):
    def shape(rows):
        names = names_of(rows)
        body = [[text, *(yes or name if name in tags else no for name in names)] for text, tags in rows]
        return as_csv(["text", *names], body), {"labels": -len(names), **options}

    return shape


def repeated(header):
    def shape(rows):
        body = [[text, *padded(tags, rows)] for text, tags in rows]
        return as_csv(["text", *map(header, range(len(body[0]) - 1))], body), {}

    return shape


def row_per_tag(rows):
    body = [(f"T-{row}", text, tag) for row, (text, tags) in enumerate(rows) for tag in tags]
    return as_csv(["id", "text", "tag"], body), {}


def hugging_face(rows):
    names = names_of(rows)
    features = {"labels": {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "List"}}
    return as_parquet(
        [{"text": text, "labels": list(map(names.index, tags))} for text, tags in rows], features
    ), {}


def annotation(tags, question="topic", kind="choices", **more):
    result = [{"from_name": question, "to_name": "text", "type": kind, "value": {kind: tags}}] if tags else []
    return {"id": 7, "completed_by": 1, "was_cancelled": False, "lead_time": 2.5, "result": result} | more


def label_studio_tasks(rows):
    return [
        {"id": row, "data": {"text": text}, "annotations": [annotation(tags)], "predictions": [], "project": 2, "updated_at": "2025-03-01T10:00:00Z"}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def label_studio_rows(rows, several=lambda value: value):
    return [
        {"text": text, "id": row, "topic": tags[0] if len(tags) == 1 else several({"choices": tags}), "annotator": 1, "annotation_id": 50 + row, "created_at": "2025-03-01T10:00:00Z", "lead_time": 1.5 + row}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def label_studio_csv(rows):
    flat = label_studio_rows(rows, json.dumps)
    return as_csv(flat[0], [row.values() for row in flat], quoting=csv.QUOTE_NONNUMERIC), {"labels": "topic"}


def prodigy_tasks(rows):
    options = [{"id": name, "text": name} for name in names_of(rows)]
    return [
        {"text": text, "_input_hash": -row - 1, "_task_hash": 90 + row, "options": options, "_view_id": "choice", "config": {"choice_style": "multiple"}, "accept": tags, "answer": "accept", "_timestamp": 1740000000 + row}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def prodigy_binary(rows):
    return as_lines(
        {"text": text, "label": name, "_input_hash": row, "_task_hash": hash((row, j)), "answer": "accept" if name in tags else "reject"}
        for j, name in enumerate(names_of(rows))
        for row, (text, tags) in enumerate(rows)
    ), {}  # fmt: skip


def argilla_nested(rows):
    return [
        {"id": f"r{row}", "fields": {"text": text}, "metadata": {}, "suggestions": {"topic": {"value": tags[:1], "score": [0.5], "agent": "m"}}, "responses": {"topic": [{"value": tags, "user_id": "u1"}]}, "vectors": {}, "status": "completed", "_server_id": f"s{row}"}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def argilla_flat(rows):
    return [
        {"id": f"r{row}", "status": "completed", "_server_id": f"s{row}", "text": text, "topic.responses": [tags], "topic.responses.users": ["u1"], "topic.responses.status": ["submitted"], "topic.suggestion": tags[:1], "topic.suggestion.score": [0.5]}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def argilla_feedback(rows):
    return [
        {"text": text, "topic": [{"user_id": "u1", "value": tags, "status": "submitted"}], "topic-suggestion": tags[:1], "topic-suggestion-metadata": {"type": "model", "agent": "m"}, "external_id": f"e{row}"}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def argilla_first(rows):
    return [
        {"text": text, "inputs": {"text": text}, "prediction": [{"label": tags[0], "score": 0.5}], "prediction_agent": "m", "annotation": tags, "annotation_agent": "u1", "multi_label": True, "id": f"r{row}", "status": "Validated", "metrics": {"text_length": len(text)}}
        for row, (text, tags) in enumerate(rows)
    ]  # fmt: skip


def jira(rows):
    body = [[text, f"SUP-{row}", 10000 + row, *padded(tags, rows)] for row, (text, tags) in enumerate(rows)]
    return as_csv(["Summary", "Issue key", "Issue id", *["Labels"] * (len(body[0]) - 3)], body), {}


def survey_monkey(rows):
    names = names_of(rows)
    header = ["Respondent ID", "Collector ID", "text", "Which, if any?", *[""] * (len(names) - 1)]
    body = [
        [1100 + row, 42, text, *(name * (name in tags) for name in names)]
        for row, (text, tags) in enumerate(rows)
    ]
    return as_csv(header, [["", "", "Open-Ended Response", *names], *body]), {"labels": "Which, if any?"}


def qualtrics(rows):
    top = [["Start Date", "Response ID", "Why?", "Which?"], [f'{{"ImportId":"{key}"}}' for key in "abcd"]]
    body = [
        ["2025-03-01 10:00:00", f"R_{row}", text, ",".join(tags)] for row, (text, tags) in enumerate(rows)
    ]
    return as_csv(["StartDate", "ResponseId", "Q1", "Q2"], top + body), {"labels": "Q2"}


def fasttext(rows):
    return write(
        "t.txt", "".join(f"{' '.join('__label__' + tag for tag in tags)} {text}\n" for text, tags in rows)
    ), {}


def plainly(save, make=records):
    return lambda rows: (save(make(rows)), {})


# Each shape, and the characters that it has no way to write inside a tag.
TYPED = {
    "semicolons": (in_a_cell(";".join), ";|"),
    "spaced semicolons": (in_a_cell("; ".join, delimiter=";"), ";|"),
    "closing semicolon": (in_a_cell(lambda tags: ";".join(tags) + ";"), ";|"),
    "bars": (in_a_cell("|".join, delimiter="\t"), ";|"),
    "commas": (in_a_cell(", ".join), ",;|"),
    "line breaks": (in_a_cell("\n".join), ";|"),
    "slashes": (in_a_cell("/".join), ",;|"),
    "plus signs": (in_a_cell("+".join), ",;|"),
    "spaces": (in_a_cell(" ".join), ",;| "),
    "doccano csv": (in_a_cell("#".join), ",;|"),
    "hashtags": (in_a_cell(lambda tags: " ".join(f"#{tag}" for tag in tags)), ",; #"),
    "angles": (in_a_cell(lambda tags: "".join(f"<{tag}>" for tag in tags)), "<>"),
    "workbook": (lambda rows: (as_workbook(["text", "tags"], [(text, ";".join(tags)) for text, tags in rows]), {}), ";|"),
    "numbered columns": (repeated(lambda j: f"tag {j + 1}"), ",;|"),
    "repeated header": (repeated(lambda j: "Labels"), ",;|"),
    "row per tag": (row_per_tag, ",;|"),
    "jira": (jira, " "),
    "qualtrics": (qualtrics, ",;|"),
    "option columns": (mark_columns(None, ""), ""),
    "survey monkey": (survey_monkey, ""),
}  # fmt: skip
DECLARED = {
    "json in csv": (in_a_cell(json.dumps), ""),
    "python in csv": (in_a_cell(repr), ""),
    "numpy in csv": (in_a_cell(lambda tags: f"[{' '.join(map(repr, tags))}]"), ""),
    "python objects in csv": (in_a_cell(lambda tags: repr([{"id": 3, "name": tag} for tag in tags])), ""),
    "json lines": (plainly(as_lines), ""),
    "json array": (plainly(as_array), ""),
    "json in an object": (plainly(lambda rows: as_array({"total": 3, "data": rows})), ""),
    "pandas json": (plainly(lambda rows: write("t.json", pd.DataFrame(rows).to_json())), ""),
    "github json": (lambda rows: (as_array([{"text": text, "labels": [{"id": "L1", "name": tag, "color": "d73a4a"} for tag in tags]} for text, tags in rows]), {}), ""),
    "spacy cats": (lambda rows: (as_lines({"text": text, "cats": {name: float(name in tags) for name in names_of(rows)}} for text, tags in rows), {}), ""),
    "parquet": (plainly(as_parquet), ""),
    "frame": (plainly(pd.DataFrame), ""),
    "positions in csv": (by_position(lambda rows: as_csv(["text", "labels"], rows)), ""),
    "positions in json": (by_position(lambda rows: as_lines(records(rows))), ""),
    "positions in parquet": (by_position(lambda rows: as_parquet(records([(text, list(map(float, on))) for text, on in rows]))), ""),
    "positions in a frame": (by_position(lambda rows: pd.DataFrame(records(rows))), ""),
    "ones and zeros": (mark_columns("1", "0"), ""),
    "ticks and exes": (mark_columns("✓", "x"), ""),
    "exes and blanks": (mark_columns("x", "", blank="none"), ""),
    "hugging face": (hugging_face, ""),
    "label studio": (plainly(as_array, label_studio_tasks), ""),
    "label studio frame": (plainly(pd.DataFrame, label_studio_tasks), ""),
    "label studio min": (lambda rows: (as_array(label_studio_rows(rows)), {"labels": "topic"}), ""),
    "label studio csv": (label_studio_csv, ""),
    "doccano": (lambda rows: (as_lines({"id": row, "text": text, "Comments": [], "label": tags} for row, (text, tags) in enumerate(rows)), {}), ""),
    "prodigy": (plainly(as_lines, prodigy_tasks), ""),
    "prodigy binary": (prodigy_binary, ""),
    "argilla": (plainly(as_array, argilla_nested), ""),
    "argilla flat": (plainly(as_parquet, argilla_flat), ""),
    "argilla frame": (plainly(lambda rows: pd.read_parquet(as_parquet(rows)), argilla_flat), ""),
    "argilla feedback": (plainly(as_parquet, argilla_feedback), ""),
    "argilla 1": (plainly(as_parquet, argilla_first), ""),
    "fasttext": (fasttext, " "),
}  # fmt: skip
