import bz2
import gzip

import numpy as np
import pytest
from helpers import refusal, write

import labelweave as lw
from labelweave.core.numerics.arrays import dense
from labelweave.plugins.readers import pairs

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
        ("{0 1 2,1}", "sparse row"),
        ("{0 1,2 1", "sparse row"),
    ],
)
@pytest.mark.parametrize("good", ["0,0,0,0\n", "{1 1}\n"])
def test_a_damaged_line_is_named(good, line, words):
    message = refusal(lw.load_data, write("d.arff", HEADER + good + line))
    assert "d.arff, line 9" in message
    assert words in message
