"""The sheet comes back as it was typed."""

import csv
import datetime
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import TICKETS, write
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.table import Table

import labelweave as lw
from labelweave.app.output.spreadsheet import defused, write_delimited

ADDED = ["lw_tags", "lw_status", "lw_confidence", "lw_note"]
FRAME = pd.read_csv(TICKETS, dtype=str, keep_default_na=False)
ODD = [
    "=1+1",
    " two  spaces ",
    "发票有误，请退款",
    "line\r\nbreak",
    'a "quote", @bob\n- item (one)',
    "1e5",
    "NA",
    "_x000D_",
    "-",
]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
}


def rows_of(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, delimiter=separator))


def as_texts(path):
    kind = path.rpartition(".")[2]
    if kind in ("csv", "tsv"):
        header, *rows = rows_of(path, "\t" if kind == "tsv" else ",")
    elif kind == "xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
    else:
        records = (
            pq.read_table(path).to_pylist()
            if kind == "parquet"
            else list(map(json.loads, Path(path).read_bytes().splitlines()))
        )
        header, rows = list(records[0]), [record.values() for record in records]
    return pd.DataFrame([["" if cell is None else str(cell) for cell in row] for row in rows], columns=header)


@pytest.fixture(scope="module")
def model():
    return lw.tagging(TICKETS, recipe="br").model


@pytest.mark.parametrize("given_as", WRITERS)
def test_every_cell_comes_back_in_every_format(given_as, model):
    sheet = FRAME.assign(remark=np.resize(ODD, len(FRAME)))
    WRITERS[given_as](sheet, path := f"sheet.{given_as}")
    before, result = Path(path).read_bytes(), lw.tagging(path, model=model)
    for kind in "csv", "tsv", "xlsx", "parquet", "jsonl":
        result.write(out := f"out.{kind}")
        found, expected = as_texts(out), sheet.replace({"=1+1": "'=1+1"}) if kind in ("csv", "tsv") else sheet
        if kind == "xlsx":
            found = found.map(unescape)
        assert list(found) == [*sheet, *ADDED]
        assert found[list(sheet)].values.tolist() == expected.values.tolist()
        assert found.lw_status.tolist() == result.columns["lw_status"]
        lw.tagging(out, model=model).write(again := f"again.{kind}")
        assert as_texts(again).equals(as_texts(out))
    assert Path(path).read_bytes() == before


@given(st.text("=+-@;,\t\n\"' a1(|", max_size=8))
def test_the_guard_is_never_added_twice(text):
    assert defused(defused(text)) == defused(text)
    assert defused(text).replace("'", "") == text.replace("'", "")
    assert not re.search(r"(^|[;,\t\n])=", defused(text))


@given(st.lists(st.text('=+-@;,\t\r\n" a1.(', max_size=5), min_size=2, max_size=3))
def test_a_whole_row_is_guarded_as_its_cells_are(row):
    write_delimited(stream := io.BytesIO(), [row], ",", "utf-8")
    assert list(csv.reader(io.StringIO(stream.getvalue().decode(), newline=""))) == [list(map(defused, row))]


def test_a_csv_keeps_its_titles_empty_rows_and_separator_and_opens_in_excel():
    lines = FRAME.assign(amount=FRAME.amount.str.replace(".", ",")).to_csv(index=False, sep=";").splitlines()
    write(
        "sheet.csv",
        "\r\n".join(["Tickets für März", "", *lines[:50], ";;;;;", lines[0], *lines[50:]]).encode("cp1252"),
    )
    result = lw.tagging("sheet.csv", recipe="br", encoding="cp1252")
    result.write("out.csv")
    rows = rows_of("out.csv", ";")
    assert Path("out.csv").read_bytes().startswith("\ufeffTickets für März\r\n\r\n".encode())
    assert (rows[2][-4:], rows[52], rows[53]) == (ADDED, [""] * 6, rows[2])
    assert [row[:6] for row in rows[3:52] + rows[54:]] == list(csv.reader(lines[1:], delimiter=";"))
    assert re.fullmatch(r"[01],\d+", rows[3][-2])
    assert lw.tagging("out.csv", recipe="br").columns == result.columns


def with_results(path):
    """Give each formula a stored result, as a spreadsheet program does."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(rb"</f><v ?/?>(</v>)?", b"</f><v>7</v>", content))


def test_a_workbook_keeps_its_other_sheets_formulas_formats_and_charts(cli):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Tickets")
    for row in [["March"], [], [*FRAME, "double"]]:
        sheet.append(row)
    for number, row in enumerate(
        FRAME.assign(amount=pd.to_numeric(FRAME.amount)).fillna(1).values.tolist(), 4
    ):
        sheet.append([*(cell or None for cell in row), f"=D{number}*2"])
    sheet["A3"].font, sheet["D4"].number_format, sheet.column_dimensions["C"].width = (
        Font(bold=True),
        "0.00 €",
        70,
    )
    sheet.add_table(Table(displayName="Tickets", ref=f"A3:G{sheet.max_row}"))
    (chart := BarChart()).add_data(Reference(sheet, 4, 4, 4, 10))
    book.active.add_chart(chart)
    book.save("in.xlsx")
    with_results("in.xlsx")
    cli("tag", "in.xlsx", "--recipe", "br", "--out", "once.xlsx")
    cli("tag", "once.xlsx", "--recipe", "br", "--out", "out.xlsx")

    with zipfile.ZipFile("in.xlsx") as old, zipfile.ZipFile("out.xlsx") as new:
        changed = {name for name in old.namelist() if old.read(name) != new.read(name)}
    assert changed == {"xl/styles.xml", "xl/worksheets/sheet2.xml", "xl/tables/table1.xml"}
    found = openpyxl.load_workbook("out.xlsx")["Tickets"]
    assert [row[:7] for row in found.values] == list(openpyxl.load_workbook("in.xlsx")["Tickets"].values)
    assert [cell.value for cell in found[3]][7:] == ADDED and found["H3"].font.bold
    assert (
        found["D4"].number_format,
        found.column_dimensions["C"].width,
        found.column_dimensions["K"].width,
    ) == ("0.00 €", 70, 60)
    assert openpyxl.load_workbook("out.xlsx", data_only=True)["Tickets"]["G4"].value == 7
    table = found.tables["Tickets"]
    assert (table.ref, table.autoFilter.ref, table.column_names[7:]) == ("A3:K183", "A3:K183", ADDED)
    colours = {(cell.value, cell.fill.fgColor.rgb) for cell in found["I"][3:]}
    assert len(colours) == len(dict(colours)) == len({colour for _, colour in colours}) >= 3


def test_a_tag_is_never_a_formula_in_a_workbook():
    FRAME.assign(tags=FRAME.tags.str.replace("billing", "=BILL()")).to_csv("sheet.csv", index=False)
    lw.tagging("sheet.csv", recipe="br", separator=";").write("out.xlsx")
    cells = [cell for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    assert "=BILL()" in {cell.value for cell in cells} and "f" not in {cell.data_type for cell in cells}


def test_typed_formats_keep_their_types(model):
    table = pa.Table.from_pandas(FRAME).append_column("big", pa.array([2**62 + 1] * 180))
    table = table.append_column("day", pa.array([datetime.date(2024, 1, 5)] * 180))
    pq.write_table(table, "sheet.parquet")
    result = lw.tagging("sheet.parquet", model=model)
    result.write("out.parquet")
    result.write("out.xlsx")
    assert pq.read_table("out.parquet").select(table.column_names).equals(table)
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1][6:8] == (
        str(2**62 + 1),
        datetime.datetime(2024, 1, 5),
    )
    extra = ', "meta": {"price": 1.10, "n": 123456789012345678901, "list": [true, null]}}'
    lines = [json.dumps(record)[:-1] + extra for record in FRAME.to_dict("records")]
    lw.tagging(write("sheet.jsonl", "\n".join(lines)), model=model).write("out.jsonl")
    assert all(
        new.startswith(old[:-1] + ', "lw_tags"')
        for old, new in zip(lines, Path("out.jsonl").read_text().splitlines(), strict=True)
    )


def test_a_data_frame_keeps_its_index_and_is_not_changed(model):
    frame = pd.read_csv(TICKETS).set_axis([f"row {n % 90}" for n in range(180)])
    copy, tagged = frame.copy(), lw.tag(frame, model=model)
    assert frame.equals(copy) and tagged[list(frame)].equals(frame) and list(tagged)[-4:] == ADDED
    assert tagged.attrs["labelweave"]["rows"]["given"] == (tagged.lw_status == "given").sum()
    assert lw.tag(pl.read_csv(TICKETS), model=model)["lw_status"].to_list() == tagged.lw_status.tolist()
    assert lw.tag(TICKETS, model=model).lw_tags.tolist() == tagged.lw_tags.tolist()


def test_rows_that_were_merged_all_come_back():
    long = FRAME.assign(tags=FRAME.tags.str.split(";")).explode("tags")
    long.to_csv("long.csv", index=False)
    result = lw.tagging("long.csv", recipe="br", merge_by="id")
    result.write("out.csv")
    found = as_texts("out.csv")
    assert found[list(long)].values.tolist() == long.values.tolist()
    assert found.groupby("id").lw_tags.nunique().max() == 1 and ";" in "".join(
        found.lw_tags[found.tags != ""]
    )


def test_no_output_replaces_an_input_or_another_kind_of_file(cli):
    before = write("sheet.csv", TICKETS.read_bytes()).read_bytes()
    Path("link.csv").symlink_to("sheet.csv")
    write("other.csv", "mine")
    refusals = {
        ("--out", "link.csv"): "overwritten",
        ("--out", "out.csv", "--save", "sheet.csv"): "overwritten",
        ("--out", "out.csv", "--save", "other.csv"): "not a model",
        ("--out", "out.csv", "--save", "out.csv"): "different files",
        ("--out", "out.csv", "--report", "other.csv"): ".html",
        ("--out", "out.pdf"): "must end in",
    }
    for words, cause in refusals.items():
        assert cause in cli("tag", "sheet.csv", *words, status=2).err
    assert "not a model" in cli("fit", "br", "--data", "sheet.csv", "--out", "other.csv", status=2).err
    assert (Path("sheet.csv").read_bytes(), Path("other.csv").read_text()) == (before, "mine")
    assert not Path("out.csv").exists()


def test_a_text_too_long_for_a_workbook_is_refused_and_nothing_is_left(cli):
    FRAME.assign(text=FRAME.text.where(FRAME.index != 5, "word " * 7000)).to_csv("sheet.csv", index=False)
    assert "row 7" in cli("tag", "sheet.csv", "--recipe", "br", "--out", "out.xlsx", status=2).err
    assert [path.name for path in Path().iterdir()] == ["sheet.csv"]


def test_formulas_on_our_columns_lose_last_rounds_results(model):
    lw.tagging(TICKETS, model=model).write("first.xlsx")
    book = openpyxl.load_workbook("first.xlsx")
    book.create_sheet("Sums").append(['=COUNTIF(labelweave!H:H,"next")', "=COUNT(labelweave!D:D)"])
    book.calculation.fullCalcOnLoad = None
    book.save("edited.xlsx")
    with_results("edited.xlsx")
    lw.tagging("edited.xlsx", model=model).write("second.xlsx")
    assert list(openpyxl.load_workbook("second.xlsx", data_only=True)["Sums"].values) == [(None, 7)]
    with zipfile.ZipFile("second.xlsx") as archive:
        assert b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
