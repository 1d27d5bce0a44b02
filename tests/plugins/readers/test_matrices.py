"""The formats that researchers bring, and the public data sets."""

import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from helpers import SHARED, generated, needs_shared, refusal, write
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import labelweave as lw
from labelweave.app.insight.describe import describe
from labelweave.core.numerics.arrays import dense
from labelweave.plugins.datasets.download import PublicData

X, Y = generated(40, 5, 3)
S = sparse.csr_array(X)


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("d.npz", {"X": X, "y": Y}),
        (
            "d.npz",
            {"X_data": S.data, "X_indices": S.indices, "X_indptr": S.indptr, "X_shape": S.shape, "Y": Y > 0},
        ),
        ("d.npz", {"X_train": X[:30], "Y_train": Y[:30], "X_test": X[30:], "Y_test": Y[30:]}),
        ("d.npz", {"X": X[:30], "Y": Y[:30], "X_test": X[30:], "Y_test": Y[30:]}),
        ("d.npz", {"X": X, "Y": Y, "X_train": X[:30], "Y_train": Y[:30], "X_test": X[30:], "Y_test": Y[30:]}),
        ("d.mat", {"X": X, "Y": Y, "X2": X[:, :2], "Y0": 1 - Y, "x": X[:3], "y": Y[:, 0]}),
        ("d.mat", {"X2": X[:, :2], "data": X, "target1": Y}),
        ("d.mat", {"data": X, "target": 2 * Y.T - 1}),
        ("d.mat", {"X": sparse.csc_array(X), "Y": sparse.csc_array(Y * 1.0)}),
        ("d.mat", {"train_data": X[:38], "train_target": Y[:38], "test_data": X[38:], "test_target": Y[38:]}),
    ],
)
def test_named_matrices(name, arrays):
    np.savez(name, **arrays) if name.endswith("npz") else scipy.io.savemat(name, arrays)
    data = lw.load_data(name)
    assert np.array_equal(dense(data.X), X)
    assert np.array_equal(data.Y, Y)
    assert (data.test_from is not None) == any("test" in key for key in arrays)


def test_test_rows_may_lack_labels():
    np.savez("d.npz", X=X[:30], Y=Y[:30], X_test=X[30:])
    data = lw.load_data("d.npz")
    assert data.test_from == 30 and np.array_equal(data.Y[:30], Y[:30]) and np.isnan(data.Y[30:]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])
def test_sparse_matlab_files_of_each_version(options):
    scipy.io.savemat("d.mat", {"data": sparse.csc_array(X), "target": Y.T * 1.0}, **options)
    data = lw.load_data("d.mat")
    assert np.array_equal(dense(data.X), X) and np.array_equal(data.Y, Y)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_sparse_logical_matrix_is_measured_by_what_it_holds(compressed):
    wide = sparse.eye_array(4000, 50_000, dtype=bool, format="csc")
    scipy.io.savemat("d.mat", {"X": wide, "Y": np.tile(Y, (100, 1))}, do_compression=compressed)
    assert lw.load_data("d.mat").table.numbers.sum() == 4000


def matlab_string(name):
    """A variable as MATLAB stores a `string`: an opaque object, whose contents lie elsewhere."""

    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def flags(matlab_class):
        return element(6, struct.pack("<II", matlab_class, 0))

    reference = flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"") + element(6, bytes(4))
    names = b"".join(element(1, text) for text in (name.encode(), b"MCOS", b"string"))
    return element(14, flags(17) + names + element(14, reference))


def test_matlab_objects_are_passed_over():
    scipy.io.savemat("d.mat", {"X": X, "Y": Y})
    write("d.mat", Path("d.mat").read_bytes() + matlab_string("note") + matlab_string("label_names"))
    with pytest.warns(lw.LabelweaveWarning, match=r"cellstr\(label_names\)"):
        assert np.array_equal(lw.load_data("d.mat").Y, Y)
    write("d.mat", Path("d.mat").read_bytes()[:128] + matlab_string("X"))
    assert "not a MATLAB object" in refusal(lw.load_data, "d.mat")


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_lone_sparse_matrix_is_named(form):
    sparse.save_npz("d.npz", S.asformat(form))
    assert "one sparse matrix without labels" in refusal(lw.load_data, "d.npz")


@pytest.mark.parametrize(
    ("text", "tagged"),
    [
        ("3 2 1\n0 0:1\n \n0 1:1\n\n", [1, 0, 1]),
        ("\n4 2 1\n\n0 0:1\n0 1:1\n\n", [0, 1, 1, 0]),
        ("2 2 1\n\n0 0:1\n\n0 1:1\n", [1, 1]),
    ],
)
def test_a_blank_line_is_a_row_if_the_header_counts_it(text, tagged):
    data = lw.load_data(write("d.txt", text))
    assert data.Y[:, 0].tolist() == dense(data.X).sum(axis=1).tolist() == tagged


def test_names_in_matrix_files():
    np.savez("d.npz", X=X, Y=Y, label_names=["a", "b", "c"], feature_names=list("vwxyz"))
    scipy.io.savemat("d.mat", {"X": X, "Y": Y, "label_names": np.array(["a", "b", "c"], object)})
    assert lw.load_data("d.npz").label_names == lw.load_data("d.mat").label_names == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"A": X}, "'A'"),
        ({"X": X, "Y": Y[:9]}, "40 rows"),
        ({"X": X[:3], "Y": Y[:3]}, "square"),
        ({"X1": X, "X2": X, "Y": Y}, "'X1', 'X2' could each be X"),
        ({"X": X, "X_train": X, "X_test": X}, "could be the training rows"),
        ({"X": "text"}, "real numbers"),
    ],
)
def test_bad_matrix_files(arrays, words):
    scipy.io.savemat("d.mat", arrays)
    assert words in refusal(lw.load_data, "d.mat")


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("name", ["d.svm", "d.txt"])
def test_libsvm_as_scikit_learn_writes_it(name, zero_based):
    dump_svmlight_file(X, Y, name, zero_based=zero_based, multilabel=True, comment="made for a test")
    data = lw.load_data(name)
    np.testing.assert_allclose(data.X.toarray(), X)
    assert np.array_equal(data.Y, Y)


def test_extreme_classification_text():
    data = lw.load_data(write("d.txt", "3 4 3\n0,2 1:0.5 3:1\n 2:1\n1\n"))
    assert (data.X.toarray().tolist(), data.Y.tolist()) == (
        [[0, 0.5, 0, 1], [0, 0, 1, 0], [0] * 4],
        [[1, 0, 1], [0, 0, 0], [0, 1, 0]],
    )


def test_libsvm_files_line_up_by_index(cli):
    train, test = write("a.svm", "0 0:1 2:1\n1 1:1\n"), write("b.svm", "1,5 1:1 7:2\n")
    both = lw.load_data(train, test=test)
    assert (both.X.toarray()[2, :3].tolist(), both.label_names) == ([0, 1, 0], ["0", "1", "5"])
    cli("fit", "br", "--data", train, "--out", "m.npz")
    assert (
        cli("predict", "m.npz", "--data", test).out.split()[1][2:]
        == cli("predict", "m.npz", "--data", train).out.split()[2][2:]
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 1:1\n1 2:x\n", "line 2"),
        ("1 1:1 1:2\n", "twice"),
        ("2 3 2\n1 1:1\n", "declares 2 rows"),
        ("1 3 2\n5 1:1\n", "label 5"),
        ("1 3 2\n1 3:1\n", "index 3"),
    ],
)
def test_bad_libsvm_files(text, words):
    assert words in refusal(lw.load_data, write("d.svm", text))


@pytest.fixture
def served(fresh_registry):
    """A data set named `served` on a loopback server, and the requests that the server saw."""
    content, requests = b"x,tags\n1,a\n2,b\n", []
    write("remote/d.csv", content)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory="remote")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        class Served(PublicData):
            folder, address = "served", f"http://127.0.0.1:{server.server_port}"
            files = (("d.csv", hashlib.sha256(content).hexdigest()),)

        lw.register("dataset", "served", Served)
        yield requests
        server.shutdown()


def test_a_data_set_is_downloaded_once_and_again_if_its_copy_is_damaged(served):
    assert lw.load_data("served").label_names == lw.load_data("Served").label_names == ["a", "b"]
    assert served == ["/d.csv"]
    write("cache/labelweave/served/d.csv", "x,ta")
    assert (lw.load_data("served").Y.shape, len(served)) == ((2, 2), 2)


def test_a_bad_download_is_discarded(served):
    write("remote/d.csv", "x,tags\n1,c\n")
    assert "checksum" in refusal(lw.load_data, "served")
    assert not list(Path("cache").rglob("*.*"))
    Path("remote/d.csv").unlink()
    assert "LABELWEAVE_DATA" in refusal(lw.load_data, "served")


def test_a_local_folder_comes_first(served, monkeypatch):
    write("mine/served/d.csv", "x,tags\n1,c\n")
    monkeypatch.setenv("LABELWEAVE_DATA", "mine")
    assert (lw.load_data("served").label_names, served) == (["c"], [])
    Path("mine/served/d.csv").unlink()
    write("mine/served/d.csv.gz", gzip.compress(b"x,tags\n1,d\n"))
    assert (lw.load_data("served").label_names, served) == (["d"], [])


@needs_shared
@pytest.mark.parametrize(
    ("source", "counts"),
    {
        "emotions": (593, 72, 6, 1108),
        "image": (2000, 294, 5, 2472),
        "scene": (2407, 294, 6, 2585),
        "cal500": (502, 68, 174, 13074),
        "enron": (1702, 1001, 53, 5750),
        "yeast": (2417, 103, 14, 10241),
        "birds": (645, 260, 19, 654),
        "medical": (978, 1449, 45, 1218),
        "bibtex": (7395, 1836, 159, 17762),
        "tmc2007": (28596, 500, 22, 61708),
        "datasets/goemotions/goemotions-train.csv": (43410, 1, 28, 51103),
        "datasets/goemotions/goemotions-test.csv": (5427, 1, 28, 6329),
        "formats/Music.arff": (592, 71, 6, 1107),
        "formats/Music_missing_classes.arff": (592, 71, 6, 0),
        "formats/Yeast.arff.bz2": (2417, 103, 14, 10241),
        "formats/seu_emotions.mat": (593, 72, 6, 1108),
        "formats/mlctoolbox_enron.mat": (1702, 1001, 53, 5750),
        "formats/imcc_cal500.mat": (502, 68, 174, 13074),
        "formats/xmlrepo_delicious_test.txt": (3185, 500, 983, 60380),
        "formats/libsvm_yeast_test.txt": (917, 103, 14, 3899),
    }.items(),
)
def test_public_files(source, counts):
    found = describe(lw.load_data(SHARED / source if "/" in source else source))
    assert (found["rows"], found["features"], found["labels"], sum(found["positives"].values())) == counts


@needs_shared
def test_a_file_without_labels_can_be_predicted_but_not_learned(cli):
    music, blank = SHARED / "formats" / "Music.arff", SHARED / "formats" / "Music_missing_classes.arff"
    cli("fit", "br", "--data", music, "--out", "m.npz")
    assert cli("predict", "m.npz", "--data", blank).out.count("\n") == 593
    assert "known label" in cli("fit", "br", "--data", blank, "--out", "m.npz", status=2).err
    assert "unknown" in cli("recipe", "br", "--data", music, "--test", blank, status=2).err
