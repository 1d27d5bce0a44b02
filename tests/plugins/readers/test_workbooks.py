"""A workbook reads as the spreadsheet shows it."""

import re
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from helpers import refusal

import labelweave as lw
from labelweave.core import Source
from labelweave.plugins.readers.workbook import Workbook


def save(rows, merged=(), formats=None, edits=()):
    """`edits` change the XML, to give what other programs write."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, shown in (formats or {}).items():
        book.active[cell].number_format = shown
    book.save("draft.xlsx")
    with zipfile.ZipFile("draft.xlsx") as draft, zipfile.ZipFile("t.xlsx", "w") as archive:
        for name in draft.namelist():
            content = draft.read(name).decode()
            for old, new in edits:
                content = re.sub(old, new, content)
            archive.writestr(name, content)
    return "t.xlsx"


def read(path):
    (table,) = Workbook().read_tables(Source(Path(path)))
    return [list(table.names), *map(list, zip(*table.cells.values()))]


def test_escaped_characters_are_restored():
    rows = [["Due_x0020_by", "tags"], ["a_x0009_b _xD83D__xDE00_", "fees_x000D_\npost"], ["c", "fees"]]
    assert read(save(rows))[:2] == [["Due_x0020_by", "tags"], ["a\tb \U0001f600", "fees\npost"]]
    assert lw.load_data("t.xlsx").label_names == ["fees", "post"]


@pytest.mark.parametrize("blank", ["unknown", "none"])
def test_error_cells_are_missing(blank):
    rows = [
        ["size", "tags"],
        [1.5, "a"],
        ["#DIV/0!", "b"],
        [2.5, "#REF!"],
        ["#NUM!", "a"],
        ["#N/A", "#NAME?"],
    ]
    data = lw.load_data(save(rows), blank=blank)
    np.testing.assert_array_equal(data.X, [[1.5], [np.nan], [2.5], [np.nan]])
    np.testing.assert_array_equal(data.Y, [[1, 0], [0, 1], [np.nan, np.nan], [1, 0]])


def test_formulas_that_were_never_calculated_stop():
    rows = [["size", "twice"], [1, "=A2*2"], [2, "=A3*2"]]
    empty = r"</f><v\s*(/>|></v>)"
    zeros, saved = (empty, "</f><v>0</v>"), (' fullCalcOnLoad="1"', "")
    assert "B2 has no stored value" in refusal(read, save(rows))
    assert "B2 was never calculated" in refusal(read, save(rows, edits=[zeros]))
    assert read(save(rows, edits=[zeros, saved]))[1:] == [["1", "0"], ["2", "0"]]
    assert read(save(rows, edits=[(r"A3\*2" + empty, "A3*2</f><v>4</v>"), zeros]))[1:] == [
        ["1", "0"],
        ["2", "4"],
    ]


def test_a_merged_cell_fills_the_cells_that_it_covers():
    rows = [
        ["Orders of the year"],
        ["id", "team", "Tags", None],
        [1, "north", "fees", "post"],
        [2],
        [3, None, "access"],
        [],
        ["Checked by Kim"],
    ]
    assert read(save(rows, ["A1:D1", "C2:D2", "B3:B6", "C3:C4", "C5:D6", "A5:A6", "A7:D7"])) == [
        ["id", "team", "Tags", "Tags.1"],
        ["1", "north", "fees", "post"],
        ["2", "north", "fees", ""],
        ["3", "north", "access", "access"],
        ["Checked by Kim", "", "", ""],
    ]


@pytest.mark.parametrize("labels", [["a", "b"], list("abcdef")])
def test_a_header_of_two_rows(labels):
    body = [[str(n), "some words of a complaint", *["1"] * len(labels)] for n in range(4)]
    rows = [["id", "text", "Topics"], [None, None, *labels], *body]
    merged = ["A1:A2", "B1:B2", f"C1:{'CDEFGH'[len(labels) - 1]}1"]
    assert read(save(rows, merged)) == [["id", "text", *labels], *body]


@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [
        (timedelta(hours=26, minutes=3, seconds=4), "[h]:mm:ss", "26:03:04"),
        (timedelta(days=70), "[h]:mm", "1680:00:00"),
        (timedelta(minutes=-90), "[h]:mm:ss", "-1:30:00"),
        (timedelta(seconds=59.7), "[mm]:ss", "0:01:00"),
        (timedelta(seconds=62.5), "[mm]:ss.00", "0:01:02.500"),
        (1.25, "h:mm", "30:00:00"),
        (time(9, 30), "h:mm", "09:30:00"),
        (datetime(1901, 2, 3), "yyyy-mm-dd", "1901-02-03 00:00:00"),
        (datetime(2025, 2, 3, 4, 5), "h:mm", "2025-02-03 04:05:00"),
    ],
)
def test_durations_and_times(value, shown, text):
    assert read(save([["id", "took"], [1, value]], formats={"B2": shown}))[1] == ["1", text]


def test_a_column_of_durations_is_a_feature():
    rows = [["took", "tags"], *([timedelta(hours=7 * n, minutes=5), "ab"[n % 2]] for n in range(12))]
    steps = np.diff(lw.load_data(save(rows)).X[:, 0])
    assert steps[0] > 0 and np.allclose(steps, steps[0])
