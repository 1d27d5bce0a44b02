"""One small table, saved in many ways."""

import csv
import io
import json
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import python, refusal, write

import labelweave as lw
from labelweave.core import Source
from labelweave.plugins.readers import grid, json_lines
from labelweave.plugins.readers.delimited import Delimited

HEADER = ["id", "day", "text", "amount", "channel", "tags"]
ROWS = [
    ["007", "2024-01-25", 'I was charged twice, "again"', "1234.5", "web", "billing;refund"],
    ["008", "2024-02-01", "the app crashes\nwhen I save", "", "phone", "bug"],
    ["009", "2024-03-04", "café prices; too high for me", "0.25", "web", ""],
    ["010", "2024-03-05", "please send my money back", "1.234", "Phone", "refund"],
]


def as_csv(rows=ROWS, header=HEADER, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return buffer.getvalue()


def changed(column, change):
    return [[change(cell) if name == column else cell for name, cell in zip(HEADER, row)] for row in ROWS]


def content(data):
    model = lw.load_recipe("br").fit(data).fitted
    matrix = model.encoding.transform(data.table).toarray().round(9).tolist()
    return (
        matrix,
        np.nan_to_num(data.Y, nan=-1).tolist(),
        [name.lower() for name in data.label_names],
        model.training_ids,
    )


def clean():
    return content(lw.load_data(write("clean.csv", as_csv())))


def european(day):
    return "/".join(reversed(day.split("-")))


VARIANTS = {
    "semicolons and decimal commas": as_csv(
        changed("amount", lambda cell: cell.replace(".", ",")), delimiter=";"
    ),
    "quoted decimal commas": as_csv(changed("amount", lambda cell: cell.replace(".", ","))),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "windows": "\ufeff" + as_csv(lineterminator="\r\n"),
    "old mac": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "declared separator": "sep=;\n" + as_csv(delimiter=";"),
    "upper case": as_csv().upper(),
    "day first": as_csv(changed("day", european)),
    "empty rows": "\n" + as_csv([ROWS[0], [], [""] * 6, *ROWS[1:], []]),
    "title": "Tickets, first quarter\nExported by support\n\n" + as_csv(),
    "padded title": "Tickets,,,,,\nExported:,2024-04-01,,,,\n" + as_csv(),
    "empty columns": as_csv([["", *row, ""] for row in ROWS], ["", *HEADER, ""]),
    "repeated header": as_csv([*ROWS[:2], HEADER, *ROWS[2:]]),
}


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("chunk", [6, 10**6])
def test_a_csv_variant_gives_the_clean_result(name, chunk, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", chunk)
    assert content(lw.load_data(write("t.csv", VARIANTS[name]))) == clean()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    path = write("t.csv", as_csv().encode(encoding))
    assert "--encoding" in refusal(lw.load_data, path)
    assert content(lw.load_data(path, encoding=encoding)) == clean()
    assert "no text encoding" in refusal(lw.load_data, path, encoding="klingon")


def test_plain_tsv_may_hold_bare_quotes():
    data = lw.load_data(write("t.tsv", 'text\ttags\n"Hello" she said to me\ta\nit is 5" long or so\tb\n'))
    assert data.table.cells["text"].tolist() == ['"Hello" she said to me', 'it is 5" long or so']


def test_one_column_of_text_keeps_its_commas():
    data = lw.load_data(
        write("t.csv", "text\nhello, I cannot log in\nmy parcel is late\nplease call me back\n")
    )
    assert data.table.cells["text"][0] == "hello, I cannot log in"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (as_csv() + "011,2024-03-06,hello, there,1,web,bug\n", ["line 7", "7 cells"]),
        (as_csv() + "011,2024-03-06,hello\n", ["line 7", "3 cells"]),
        (as_csv() + '011,2024-03-06,"never closed,1,web,bug\n', ["line 7", "quote"]),
        (as_csv() + "Total,,,1235.984,,\n", ["line 7", "total"]),
        ("1.5,2.5,0\n3.5,4.5,1\n", ["name the columns"]),
        ("id,tags\n", ["no rows"]),
        ("\n\n", ["empty"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_csv_names_the_cause(text, words):
    message = refusal(lw.load_data, write("t.csv", text))
    assert all(word in message for word in ["t.csv", *words]), message


@pytest.mark.parametrize("header", ["key,Labels,Labels,Labels", "a,a,a.1,a", "a.1,a,b,a"])
def test_a_repeated_name_is_numbered_as_in_pandas(header):
    path = write("t.csv", f"{header}\n1,2,3,4\n")
    (table,) = Delimited().read_tables(Source(path))
    assert list(table.names) == list(pd.read_csv(path).columns)


def records():
    for row in ROWS:
        record = dict(zip(HEADER, row)) | {"amount": float(row[3]) if row[3] else None}
        yield record | {"tags": row[5].split(";") if row[5] else None}


@pytest.mark.parametrize("chunk", [6, 10**6])
def test_json_lines(chunk, monkeypatch):
    monkeypatch.setattr(json_lines, "CHUNK_CELLS", chunk)
    first, *rest = records()
    untidy = [
        {key.upper(): value for key, value in reversed(record.items()) if value is not None}
        for record in rest
    ]
    for lines in [first, *rest], [first, *untidy]:
        assert content(lw.load_data(write("t.jsonl", "\r\n\r\n".join(map(json.dumps, lines))))) == clean()
    nested = lw.load_data(write("t.jsonl", '{"id": 12345678901234567890, "size": {"x": 2}, "y": true}'), "y")
    assert (nested.table.cells["id"][0], nested.table.number_names) == ("12345678901234567890", ("size.x",))


@pytest.mark.parametrize(
    "line",
    ["[1]", '{"a": 1', '{"a": 1, "a": 2}', '{"a": 1, "A": 2}', '{"a": "\\ud800"}', "[" * 10**5],
    ids=range(6),
)
def test_a_bad_json_line_is_named(line):
    assert "t.jsonl, line 2" in refusal(lw.load_data, write("t.jsonl", '{"a": 1}\n' + line))


def test_parquet_and_data_frames():
    frame = pd.DataFrame(records()).assign(
        day=lambda f: pd.to_datetime(f.day), channel=lambda f: f.channel.astype("category")
    )
    frame.set_axis([5, 9, 2, 4]).to_parquet("t.parquet")
    assert content(lw.load_data("t.parquet")) == content(lw.load_data(frame)) == clean()


def workbook(rows, first_sheet=None):
    book = openpyxl.Workbook()
    book.active.append(first_sheet or [])
    sheet = book.create_sheet("Data")
    for row in rows:
        sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def test_workbooks():
    typed = [
        [row[0], datetime.fromisoformat(row[1]), row[2], float(row[3]) if row[3] else None, *row[4:]]
        for row in ROWS
    ]
    as_text = changed("amount", lambda cell: cell.replace(".", ","))
    for rows in (
        [HEADER, *typed],
        [["Tickets"], [], [name.upper() for name in HEADER], typed[0], [], *typed[1:]],
        [HEADER, *as_text],
    ):
        assert content(lw.load_data(workbook(rows))) == clean()
    assert content(lw.load_data(workbook([HEADER, *typed], ["Read me"]))) == clean()
    assert content(lw.load_data(workbook([HEADER, *typed], ["a", "b"]), sheet="data")) == clean()
    assert "'Data'" in refusal(lw.load_data, "t.xlsx", sheet="Dta")
    assert "B2 has no stored value" in refusal(lw.load_data, workbook([["a", "b"], [1, "=A2*2"]]))


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("t.xlsx", "openpyxl", "xlsx"), ("t.parquet", "pyarrow", "parquet")]
)
def test_a_missing_extra_is_named(name, module, extra):
    write(name, "x")
    code = f"import sys; sys.modules[{module!r}] = None\nfrom labelweave.__main__ import main\nassert main(['describe', {name!r}]) == 2"
    assert f"'.[{extra}]'" in python(code).stderr
