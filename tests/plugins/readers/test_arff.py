import bz2
import gzip

import numpy as np
import pytest
from helpers import refusal, write

import labelweave as lw
from labelweave.core import Source
from labelweave.core.numerics.arrays import dense
from labelweave.plugins.readers import pairs
from labelweave.plugins.readers.arff import Arff
from labelweave.plugins.readers.declared import DeclaredValue

HEADER = "% a comment\n@RELATION 'demo: -C -2'\n@attribute x numeric\n@attribute 'y z' REAL\n@attribute a {0,1}\n@attribute b {0, 1}\n@data\n"
DENSE = "1.5,0,1,0\n\n?,2,0,?\n0,0,0,0\n"
SPARSE = "{0 1.5,2 1}\n{0 ?, 1 2, 3 ?}\n{}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.arff", HEADER + DENSE),
        ("d.arff", HEADER + SPARSE),
        ("d.arff", HEADER + "1.5, 0, '1', 0 % why\n{3 ?,  1 2,0 ?}\n{ }"),
        ("d.ARFF", "\ufeff" + (HEADER + DENSE).replace("\n", "\r\n")),
        ("d.arff.gz", gzip.compress((HEADER + SPARSE).encode(), mtime=0)),
        ("d.arff.bz2", bz2.compress((HEADER + DENSE).encode())),
    ],
    ids=["dense", "sparse", "untidy", "windows", "gzip", "bzip2"],
)
@pytest.mark.parametrize("chunk", [1, 10**6])
def test_every_form_reads_the_same(name, content, chunk, monkeypatch):
    monkeypatch.setattr(pairs, "CHUNK_CHARACTERS", chunk)
    data = lw.load_data(write(name, content))
    np.testing.assert_array_equal(dense(data.X), [[1.5, 0], [np.nan, 2], [0, 0]])
    np.testing.assert_array_equal(data.Y, [[1, 0], [0, np.nan], [0, 0]])
    assert (data.label_names, data.table.names) == (["a", "b"], ("x", "y z"))


def test_labels_first():
    text = "@relation 'm: -C 1 -other 3'\n@attribute a {0,1}\n@attribute x numeric\n@data\n1,7\n"
    assert lw.load_data(write("d.arff", text)).X.tolist() == [[7]]


def test_mulan_labels_may_be_nested_and_anywhere_and_outrank_the_relation():
    write(
        "d.xml",
        '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="b"><label name="it\'s"/></label></labels>',
    )
    text = "@relation 'm: -C -1'\n@attribute 'it\\'s' {0,1}\n@attribute b {0,1}\n@attribute x numeric\n@data\n1,0,7\n"
    for data in lw.load_data(write("d-train.arff", text)), lw.load_data(write("other.arff", text), "d.xml"):
        assert (data.label_names, data.X.tolist()) == (["it's", "b"], [[7]])


def test_a_count_that_a_filter_made_stale_is_not_trusted():
    text = HEADER.replace("-C -2", "-C 2 -weka.filters.unsupervised.attribute.Remove-R1") + DENSE
    assert "--labels" in refusal(lambda: lw.load_data(write("d.arff", text)).Y)


def test_nominal_string_and_date_attributes():
    text = (
        "@relation 'm: -C -1'\n@attribute colour {red,'dark, blue'}\n@attribute site {7,3}\n@attribute note string\n"
        "@attribute day date 'dd/MM/yyyy'\n@attribute a {1,0}\n@data\n"
        "{2 'so it\\'s 50% off today',3 01/02/1970}\n'dark, blue',3,\"what? no it is not\",?,0\n"
    )
    data = lw.load_data(write("d.arff", text))
    assert [data.table.cells[name].tolist() for name in ("colour", "site", "note")] == [
        ["red", "dark, blue"],
        ["7", "3"],
        ["so it's 50% off today", "what? no it is not"],
    ]
    assert (data.table.cells["day"][0], data.Y.tolist()) == (31, [[1], [0]])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1,2,0", "3 values"),
        ("1,two,0,1", "'two'"),
        ("1,2,0,5", "declared"),
        ("1,2,0,1,{heavy}", "weight"),
        ("1,'2,0,1", "quote"),
        ("{0 1,9 1}", "index 9"),
        ("{0 1,0 2}", "twice"),
        ("{0 1 2}", "sparse row"),
        ("{0 1,2 1", "sparse row"),
    ],
)
@pytest.mark.parametrize("good", ["0,0,0,0\n", "{1 1}\n"])
def test_a_damaged_line_is_named(good, line, words):
    message = refusal(lw.load_data, write("d.arff", HEADER + good + line))
    assert "d.arff, line 9" in message
    assert words in message


def table_of(declared, cells):
    text = f"@relation r\n@attribute x {declared}\n@attribute n numeric\n@data\n"
    (table,) = Arff().read_tables(Source(write("d.arff", text + "".join(f"{cell},1\n" for cell in cells))))
    return table


@pytest.mark.parametrize(
    "rows",
    [
        "1.5 0 1 0\n? 2 0 ?\n0  0\t0 0\n",
        "1.5,0,1,0,\n?,2,0,?,\n0,0,0,0,\n",
        "1.5,0,1,0\n?, 2 0,,?\n,0,0,0,0 % why\n",
        "1.5\t0\t'1'\t\"0\"\n?\t2\t0\t?\n0 0 0 0 {1},\n",
        "{0 1.5 2 1}\n{0,?,1,2,3,?,}\n{,}\n",
    ],
)
def test_commas_and_white_space_part_values_alike(rows):
    data = lw.load_data(write("d.arff", HEADER.replace("{0, 1}", "{0 1}").replace("-C", "-c") + rows))
    np.testing.assert_array_equal(dense(data.X), [[1.5, 0], [np.nan, 2], [0, 0]])
    np.testing.assert_array_equal(data.Y, [[1, 0], [0, np.nan], [0, 0]])


@pytest.mark.parametrize(
    ("declared", "cells", "values"),
    [
        ("{red green}", ["green", "red"], ["green", "red"]),
        ("{'a b'\tc,} % or {d}", ["'a b'", "c"], ["a b", "c"]),
        ("{dark blue, men's}", ["dark blue", "men's"], ["dark blue", "men's"]),
        ("{'?',NA,'}'} {0.5}", ["'?'", "?", "NA", "'}'"], ["?", "", "NA", "}"]),
    ],
)
def test_nominal_values(declared, cells, values):
    column = table_of(declared, cells).cells["x"].tolist()
    assert column == values
    assert [isinstance(cell, DeclaredValue) for cell in column] == [bool(value) for value in values]


@pytest.mark.parametrize(
    ("pattern", "typed", "moment"),
    [
        ("yy-MM-dd", "24-03-15", "2024-03-15 00:00:00"),
        ("yy-MM-dd", "2024-3-5", "2024-03-05 00:00:00"),
        ("yyyy-dd-MM", "2024-03-05", "2024-05-03 00:00:00"),
        ("ddMMyyHHmm", "0102991304", "1999-02-01 13:04:00"),
        ("yyyy-MM", "2024-03", "2024-03-01 00:00:00"),
        ("yyyy.DDD", "2024.061", "2024-03-01 00:00:00"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-03-15T01:02:03.400+02:00", "2024-03-15 01:02:03"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Fri Mar 15 13:00:00 PST 2024", "2024-03-15 13:00:00"),
        ("d MMMM ''yy 'at' h:mm a", "5 March '24 at 12:30 AM", "2024-03-05 00:30:00"),
        ("dd/MM/yyyy hh:mm", "05/03/2024 14:30", "2024-03-05 14:30:00"),
        ("dd/MM/yyyy", "05/03/2024 14:30", "2024-03-05 14:30"),
    ],
)
def test_a_date_is_read_by_its_declared_format(pattern, typed, moment):
    assert table_of(f'date "{pattern}"', [f'"{typed}"', "?"]).cells["x"].tolist() == [moment, ""]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [("MM/dd/yy", "line 6: in 'x', '25/03/24' is not a date"), ("yy-ww", "'ww'"), ("dd/mm/yy", "no month")],
)
def test_a_date_that_does_not_fit_its_format_is_named(pattern, words):
    assert words in refusal(table_of, f"date {pattern}", ["01/02/24", "25/03/24"])


@pytest.mark.parametrize("name", ["d-5-train-sparse.arff", "d-5-sparse.arff", "d-5-fold1-test.arff.gz"])
def test_the_label_file_with_the_longest_matching_name_is_used(name):
    write("d.xml", '<labels><label name="a"/></labels>')
    write("d-5.xml", '<labels><label name="b"/></labels>')
    write("d-5-fold1-test-notes.xml", "<notes/>")
    content = (HEADER.replace(": -C -2", "") + SPARSE).encode()
    assert lw.load_data(write(name, gzip.compress(content) if "gz" in name else content)).label_names == ["b"]


def test_a_model_that_keeps_declared_cells_can_be_saved(cli):
    text = (
        "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute key {p,q}\n@attribute day date yy-MM-dd\n@data\n"
    )
    write("d.arff", text + "".join(f"{n % 2},{'pq'[n % 2]},24-03-{n + 1}\n" for n in range(20)))
    cli("fit", "ml-knn", "--data", "d.arff", "--role", "key=id", "--out", "m.npz")
    assert cli("predict", "m.npz", "--data", "d.arff").out.split()[1].startswith("p,")


def test_declared_values_that_look_alike_are_learned_apart():
    values = ["AA", "Aa", "aa", "1", "01", "NA", "?"]
    header = (
        "".join(f"@attribute y{n} {{0,1}}\n" for n in range(7)) + "@attribute g {AA,Aa,aa,1,01,NA}\n@data\n"
    )
    rows = "".join(f"{{{n} 1,7 {value}}}\n" for n, value in enumerate(values))
    data = lw.load_data(write("d.arff", "@relation 'r: -C 7'\n" + header + rows * 10))
    assert np.array_equal(
        lw.load_recipe("br").fit(data).predict_proba(data).argmax(axis=1), np.arange(70) % 7
    )
