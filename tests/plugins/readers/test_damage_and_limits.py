import gzip
import io
import os
import subprocess
import zipfile

import numpy as np
import pytest
import scipy.io
from helpers import CLI, write
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import labelweave as lw
from labelweave.app.insight.describe import describe

SAMPLES = {
    "d.csv": 'id,day,text,amount,tags\n01,2024-01-25,"a b, c d e",1.5,"x;y"\n02,25/02/2024,f g h i,"2",[\'x\']\n03,,j k l m,,\n',
    "d.jsonl": '{"id": 1, "t": "a b c d", "m": {"v": 1.5}, "tags": ["x", "y"]}\n{"id": 2, "t": "e", "tags": null}\n',
    "d.arff": "@relation 'r: -C -1'\n@attribute x numeric\n@attribute c {p,'q r'}\n@attribute y {0,1}\n@data\n1.5,'q r',1\n{0 2,2 ?}\n",
    "s.arff": "@relation 'r: -C 1'\n@attribute y {0,1}\n@attribute x numeric\n@attribute z real\n@data\n{0 1,2 3}\n{1 2}\n",
    "d.svm": "0,2 1:0.5 3:1\n1 2:-1e3\n",
    "d.txt": "2 4 3\n0,2 1:0.5 3:1\n1 2:1\n",
    "e.xml": '<labels><label name="y"></label></labels>',
}
JUNK = [
    b"",
    *(bytes([c]) for c in b"\0\xff\n\r\t ,;:'\"\\{}[]?%#-.e@9"),
    b"99999999999999999999",
    b"nan",
    b"inf",
    "²٣".encode(),
    b"\n\n",
]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=int(os.environ.get("DAMAGED_FILES", "250")))
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(JUNK)), min_size=1, max_size=4))
def test_damaged_input_raises_only_our_errors(name, edits):
    content = SAMPLES[name].encode()
    for place, removed, junk in edits:
        at = int(place * len(content))
        content = content[:at] + junk + content[at + removed :]
    path = write(name, content)
    try:
        data = (
            lw.load_data(write("s.arff", SAMPLES["s.arff"]), path)
            if name.endswith("xml")
            else lw.load_data(path)
        )
    except (lw.LabelweaveError, MemoryError) as error:
        assert name in str(error) or "s.arff" in str(error)
    else:
        assert describe(data)["rows"] > 0


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy_header(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return buffer.getvalue()


def tall_mat():
    buffer = io.BytesIO()
    scipy.io.savemat(buffer, {"X": sparse.csc_matrix((2 * 10**9, 2))})
    return buffer.getvalue()


ENTITIES = (
    '<!DOCTYPE a [<!ENTITY e "xxxxxxxx"><!ENTITY f "&e;&e;&e;&e;">]><labels><label name="&f;"/></labels>'
)


@pytest.mark.skipif(os.name != "posix", reason="it needs ulimit")
@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("d.csv.gz", lambda: gzip.compress(b"0,0\n" * 2**22) * 200, "300 times"),
        ("d.csv", lambda: b"a" * 2**25, "a line may hold"),
        ("d.npz", lambda: zipped({"X.npy": npy_header((10**6, 10**6))}), "declares more cells"),
        ("d.xlsx", lambda: zipped({"xl/sharedStrings.xml": bytes(2**28)}), "300 times"),
        ("d.mat", tall_mat, "300 times"),
        ("d.txt", lambda: "1 9000000000 2\n1 1:1\n", "features; the limit"),
        ("d.txt", lambda: "1 2 9000000000\n1 1:1\n", "labels; the limit"),
        ("d.txt", lambda: "9000000000 2 2\n1 1:1\n", "needs about"),
        ("d.svm", lambda: "1 9000000000:1\n", "4,999,999"),
        ("d.csv", lambda: "x,tags\n" + "".join(f"1,t{n}\n" for n in range(60_000)), "different tags"),
        ("d.xml", lambda: ENTITIES, "entities"),
    ],
)
def test_limits_hold_under_a_memory_cap(name, make, words):
    write(name, make())
    data = str(write("d.arff", SAMPLES["d.arff"])) if name.endswith("xml") else name
    capped = ["sh", "-c", 'ulimit -v 1500000; exec "$@"', "sh", *CLI, "describe", data]
    done = subprocess.run(capped, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert words in done.stderr
