"""The memory that there is, files that cannot be held in it, and files that may not be replaced."""

import ctypes
import gzip
import struct
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import refusal, write

from labelweave.core import Source, write_text
from labelweave.core.data.footprint import held_tables
from labelweave.core.numerics import budget
from labelweave.core.pipeline.opening import read_tables
from labelweave.plugins.readers import grid, json_lines, pairs

GIB = 2**30
ARFF = "@relation r\n" + "".join(f"@attribute a{n} numeric\n" for n in range(20)) + "@data\n"
FILES = {
    "d.csv": (",".join(f"a{n}" for n in range(20)) + "\n", "12," * 19 + "0\n"),
    "d.jsonl": ("", '{"a": "some", "b": "more", "c": "words", "d": "here"}\n'),
    "d.arff": (ARFF, "1," * 19 + "0\n"),
    "d.svm": ("", "1 " + " ".join(f"{n}:1" for n in range(1, 20)) + "\n"),
}


@pytest.fixture
def small_tables(monkeypatch):
    for module in grid, json_lines, pairs:
        monkeypatch.setattr(module, "CHUNK_CHARACTERS", 10_000)
    monkeypatch.setenv("LABELWEAVE_MEMORY_GIB", str(2**20 / GIB))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("ending", ["", ".gz"])
def test_a_file_that_cannot_be_held_is_refused_at_its_first_table_but_streams(name, ending, small_tables):
    header, row = FILES[name]
    pack = gzip.compress if ending else bytes
    source = Source(write(name + ending, pack((header + row * 5000).encode())))
    assert f"reading {name}{ending} needs about" in refusal(next, held_tables(source, read_tables))
    assert sum(map(len, read_tables(source))) == 5000
    source = Source(write(name + ending, pack((header + row * 500).encode())))
    assert sum(map(len, held_tables(source, read_tables))) == 500


def test_too_many_lines_are_refused_before_a_reader_starts(small_tables):
    source = Source(write("d.jsonl.gz", gzip.compress(b"{}\n" * 10**5)))
    assert "needs about" in refusal(next, held_tables(source, lambda _: pytest.fail("it was read")))


def test_long_first_rows_do_not_stand_for_short_later_ones(small_tables):
    source = Source(write("d.csv", "id,text\n" + f"1,{'long ' * 2000}\n" * 20 + "2,a\n" * 3000))
    assert sum(map(len, held_tables(source, read_tables))) == 3020


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/\n", {"memory.max": GIB}, GIB),
        ("0::/\n", {"memory.max": "max"}, float("inf")),
        ("0::/a/b\n", {"a/b/memory.max": "max", "a/memory.max": GIB, "c/memory.max": 5}, GIB),
        ("5:cpu:/x\n4:memory:/docker/f00\n0::/\n", {"memory/memory.limit_in_bytes": GIB}, GIB),
        (
            "4:memory:/a\n",
            {"memory/a/memory.limit_in_bytes": GIB, "memory/memory.limit_in_bytes": 2**63},
            GIB,
        ),
        (None, {}, float("inf")),
    ],
)
def test_a_containers_limit(groups, files, limit):
    if groups:
        write("root/proc/self/cgroup", groups)
    for name, content in files.items():
        write(f"root/sys/fs/cgroup/{name}", f"{content}\n")
    assert budget._container_memory(Path("root").resolve()) == limit


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no control groups")
def test_a_refusal_uses_the_containers_limit(monkeypatch):
    monkeypatch.delenv("LABELWEAVE_MEMORY_GIB", raising=False)
    monkeypatch.setattr(budget, "_container_memory", lambda: GIB / 2)
    assert "the limit is 0.5 GiB" in refusal(budget.require_memory, GIB, "the job")


def test_windows_is_asked_for_its_memory(monkeypatch):
    def status(buffer):
        assert struct.unpack_from("<I", buffer) == (ctypes.sizeof(buffer),) == (64,)
        struct.pack_into("<IQQ", buffer, 4, 37, 48 * GIB, 3 * GIB)
        return 1

    monkeypatch.delenv("LABELWEAVE_MEMORY_GIB", raising=False)
    monkeypatch.setattr(budget, "sys", SimpleNamespace(platform="win32"))
    windll = SimpleNamespace(kernel32=SimpleNamespace(GlobalMemoryStatusEx=status))
    monkeypatch.setattr(ctypes, "windll", windll, raising=False)
    assert budget.memory_limit() == 48 * GIB


def test_a_read_only_file_is_not_replaced():
    path = write("out/kept.csv", "mine")
    path.chmod(0o444)
    assert "kept.csv: cannot be written: it is read-only" in refusal(write_text, path, "new")
    assert (path.read_text(), list(path.parent.iterdir())) == ("mine", [path])


def test_only_commands_that_hold_a_file_refuse_it(cli, monkeypatch):
    write("few.csv", "x,tags\n" + "1,a\n2,b\n" * 10)
    write("many.csv.gz", gzip.compress(b"x,tags\n" + b"1,a\n2,b\n" * 15_000))
    cli("fit", "br", "--data", "few.csv", "--out", "m.npz")
    monkeypatch.setattr(grid, "CHUNK_CELLS", 5000)
    monkeypatch.setenv("LABELWEAVE_MEMORY_GIB", str(2**20 / GIB))
    assert "reading many.csv.gz needs about" in cli("describe", "many.csv.gz", status=2).err
    assert cli("predict", "m.npz", "--data", "many.csv.gz").out.count("\n") == 30_001
