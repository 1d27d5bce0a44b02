"""Which row is the header, where one file ends and the next begins, and what a quote means."""

import csv
import io
from pathlib import Path

import pytest
from helpers import refusal, write
from hypothesis import given, settings
from hypothesis import strategies as st

from labelweave.core import Source, stack_tables
from labelweave.plugins.readers import grid
from labelweave.plugins.readers.delimited import Delimited, dialect_of

TOPICS = ["fees", "access", "fees;post", "post"]
ROWS = [[f"K-{700 + n}", f"my order number {n} went wrong somehow", TOPICS[n % 4]] for n in range(30)]
HEADER = ["id", "text", "tags"]


def text_of(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n", **dialect).writerows(rows)
    return buffer.getvalue()


def read(text, name="t.csv"):
    """The header and the rows."""
    table = stack_tables(list(Delimited().read_tables(Source(write(name, text)))))
    return [list(table.names), *map(list, zip(*table.cells.values()))]


def plain_tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("place", [0, 20, 290])
@pytest.mark.parametrize(
    "texts",
    [
        {0: '"it never came', 5: 'a screen of 24"'},
        {0: '"it never came', 1: 'a screen of 24"'},
        {0: '"Next day" was a week'},
        {0: '"it never came'},
        {0: '"', 3: '"'},
        {0: '"all of it"', 2: '"half" of it'},
    ],
    ids=range(6),
)
def test_quotes_in_plain_tsv_are_text_wherever_they_stand(texts, place):
    rows = [[key, texts.get(n - place, text), tags] for n, (key, text, tags) in enumerate(ROWS * 10)]
    assert read(plain_tsv([HEADER, *rows]), "t.tsv") == [HEADER, *rows]
    assert dialect_of(Source(Path("t.tsv"))) == ("\t", csv.QUOTE_NONE)


@settings(max_examples=60)
@given(st.lists(st.lists(st.text('ab "\n,', max_size=6), min_size=2, max_size=2), min_size=1, max_size=5))
def test_tsv_from_a_csv_writer_keeps_its_quoting(cells):
    rows = [*ROWS[:3], *([f"K-{n}", *(f"<{cell}>" for cell in pair)] for n, pair in enumerate(cells))]
    assert read(text_of([HEADER, *rows], delimiter="\t"), "t.tsv") == [HEADER, *rows]


def test_a_stray_quote_in_a_quoted_tsv_is_named():
    text = text_of([HEADER, ["K-1", 'say "when"', "fees"], *ROWS], delimiter="\t") + 'K-2\t"open\tfees\n'
    assert "line 33" in refusal(read, text, "t.tsv")


@pytest.mark.parametrize("separator", ",;")
def test_stray_quotes_in_csv_never_swallow_rows(separator):
    lines = [separator.join([key, text, "fees"]) for key, text, _ in ROWS]
    lines[4], lines[9] = lines[4].replace("my", '"my'), lines[9].replace("somehow", '24"')
    message = refusal(read, "\n".join([separator.join(HEADER), *lines]))
    assert "line 6: a quote opens here and closes on line 11" in message


def test_a_letter_with_a_comma_on_each_line_is_one_cell():
    rows = [["text", "tags"], ["Hello,\nsorry, it broke\nagain, twice\nthanks,\nAnn", "fees"]]
    assert read(text_of(rows)) == rows


@pytest.mark.parametrize(
    "second",
    [
        "\ufeffid,text,tags\n",
        '\ufeff"id","text","tags"\n',
        "ID, Text ,TAGS\n",
        "Orders,\u00a0all,shops\nid,text,tags\n",
    ],
)
def test_joined_files_give_all_their_rows(second):
    title = second.rpartition("id,text")[0].lstrip("\ufeff")
    text = title + text_of([HEADER, *ROWS[:12]]) + second + text_of(ROWS[12:])
    assert read(text) == [HEADER, *ROWS]


@pytest.mark.parametrize("second", ["id,tags,text", "id,text,topics", "key,text,tags"])
def test_a_second_file_with_other_columns_stops(second):
    message = refusal(read, text_of([HEADER, *ROWS[:12]]) + f"{second}\n" + text_of(ROWS[12:]))
    assert "line 14" in message and "second file" in message


def test_a_second_file_with_another_wide_title_stops():
    parts = [
        f"Saved by {name}, 2 May {name}, 2025 {name}\n" + text_of([HEADER, *ROWS]) for name in ("Kim", "Lee")
    ]
    assert "line 33: this row looks like the title" in refusal(read, "".join(parts))


TITLES = [
    "Saved by Kim, 2 May 2025\n",
    "Saved:,2025-05-02\nAuthor:,Kim\n",
    "Orders\n\nSaved by Kim, Friday, 2 May 2025, page 1\n",
]


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize("header", [["text", "tags"], ["Complaint", "Topics"], HEADER])
def test_a_title_as_wide_as_the_table_is_skipped(title, header):
    rows = [header, *(row[-len(header) :] for row in ROWS)]
    assert read(title + text_of(rows)) == rows
    line = title.count("\n") + 1
    assert grid.header_line(enumerate(csv.reader(io.StringIO(title + text_of(rows))), 1)) == line
    added = ["lw_tags", "lw_status", "lw_confidence", "lw_note"]
    tagged = [header + added, *([*row, "fees", "given", "0.9", ""] for row in rows[1:])]
    assert read(title + text_of(tagged)) == tagged


def test_a_title_without_a_date_is_skipped_or_stops():
    rows = [row[1:] for row in ROWS]
    assert read("Orders, all shops\n" + text_of([["text", "tags"], *rows]))[1:] == rows
    assert "could be the header" in refusal(read, "Orders, all shops\nComplaint,Topics\n" + text_of(rows))


def test_a_row_that_names_groups_of_columns_is_skipped():
    rows = [["id", "text", "a", "b", "c"], *([key, text, "0", "1", "0"] for key, text, _ in ROWS)]
    assert read("Order,Words,Topics,,\n" + text_of(rows)) == rows


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [row[1:] for row in ROWS],
        [["K-1", "it is the only one of its kind", "rare"], *ROWS],
        [[n % 7, n % 3, n % 2] for n in range(30)],
        [[f"2025-01-{n + 1:02}", f"name{'x' * n}"] for n in range(30)],
        [["Orders"], *ROWS],
        [["It is the only one of its kind.", "rare"], *(row[1:] for row in ROWS)],
    ],
    ids=range(7),
)
def test_a_file_without_a_header_stops(rows):
    assert "must name the columns" in refusal(read, text_of(rows))


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 1, 2], *([n % 2, n % 3 % 2, n % 5 % 2] for n in range(30))],
        [["country", 2019, 2020], *(["x" * n, 90 * n, 2000 + n] for n in range(1, 30))],
        [[400.5, 402.5, 404.5, 406.5, 408.5], *([30 * n] * 5 for n in range(30))],
        [["message", "spam"], *([row[1], ["spam", "ham"][n % 2]] for n, row in enumerate(ROWS))],
        [["who", "fees", "post"], *([row[0], "fees" * (n % 2), "post"] for n, row in enumerate(ROWS))],
        [["What went wrong with your order?", "Which team should see it?"], *(row[1:] for row in ROWS)],
        [["Complaint", "Topics"], ["Thanks", "fees"], *(row[1:] for row in ROWS)],
        [
            ["Q1", "Q2", "Q3", "Q4", "Q5"],
            ["Key", "Text", "Topic", "Age", "Size"],
            *([*r, 3, 4] for r in ROWS),
        ],
    ],
    ids=range(8),
)
def test_an_unusual_header_is_still_the_header(rows):
    assert read(text_of(rows)) == [list(map(str, row)) for row in rows]
