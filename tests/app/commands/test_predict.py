"""`predict` line by line, over HTTP, and when it is cut short."""

import csv
import io
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import CLI, ROOT, TICKETS, environment, generated, tags_of, write

import labelweave as lw

FRAME = pd.read_csv(TICKETS, dtype={"id": str})
RECORDS = json.loads(FRAME.drop(columns="tags").to_json(orient="records"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    lw.load_recipe("br").fit(lw.load_data(TICKETS), estimate=True).save(path)
    return str(path)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_each_line_is_answered_before_the_next_comes(model):
    fitted, pipes = lw.load_model(model), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*CLI, "predict", model, "--data", "-", "--rename", "body=text"], text=True, **pipes
    ) as process:

        def answer(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        for record, tags, scores in zip(RECORDS[:3], fitted.predict_tags(FRAME), fitted.predict_proba(FRAME)):
            found = answer(
                json.dumps({"body" if key == "text" else key: value for key, value in record.items()})
            )
            assert (found["id"], found["tags"]) == (record["id"], tags)
            assert [found[f"score_{name}"] for name in fitted.label_names_] == pytest.approx(scores, abs=1e-6)
        assert "line 4: it is not JSON" in answer("{oops")["error"]
        assert "none of the model's columns" in answer('{"other": 1}')["error"]
        assert "not a number" in answer(json.dumps(RECORDS[0] | {"amount": "many"}))["error"]
        assert "'channel'" in answer(json.dumps(RECORDS[0] | {"channel": "pigeon"}))["warning"]
        process.communicate()
    assert process.returncode == 2


def test_top_gives_the_best_labels_first(cli, model):
    fitted, rows = lw.load_model(model), table(cli("predict", model, "--data", TICKETS, "--top", 2).out)
    assert list(rows[0]) == ["id", "tags", "score_1", "score_2"]
    for row, scores in zip(rows, fitted.predict_proba(FRAME), strict=True):
        best = np.argsort(-scores)[:2]
        assert row["tags"].split(";") == [fitted.label_names_[j] for j in best]
        assert [float(row["score_1"]), float(row["score_2"])] == pytest.approx(scores[best], abs=1e-6)
    assert "at least 1" in cli("predict", model, "--data", TICKETS, "--top", 0, status=2).err
    cli("predict", model, "--data", TICKETS, "--top", 99, "--out", "out.jsonl")
    assert len(json.loads(Path("out.jsonl").read_text().splitlines()[0])["tags"]) == len(fitted.label_names_)


def test_one_text_and_a_renamed_column(cli, model):
    found = cli("predict", model, "--text", "my parcel is late and the tracking is wrong", "--top", 1)
    assert table(found.out)[0]["tags"] == "shipping" and "'channel' is blank" in found.err
    FRAME.rename(columns={"text": "body"}).to_csv("new.csv", index=False)
    assert "missing column" in cli("predict", model, "--data", "new.csv", status=2).err
    assert (
        cli("predict", model, "--data", "new.csv", "--rename", "body=text").out
        == cli("predict", model, "--data", TICKETS).out
    )
    lw.load_recipe("br").fit(*generated()).save("numbers.npz")
    assert "no text column" in cli("predict", "numbers.npz", "--text", "hello", status=2).err


def test_the_example_server_answers_on_loopback(model):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def post(body, query=""):
        try:
            with opener.open(f"http://127.0.0.1:{port}/predict{query}", body.encode()) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                return error.code, json.load(error)

    command = [sys.executable, ROOT / "examples" / "serve.py", model, str(port)]
    with subprocess.Popen(
        command, env=environment(), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert any(f"http://127.0.0.1:{port}" in line for line in server.stderr)
            status, answers = post(json.dumps(RECORDS[:5]))
            assert (status, [each["tags"] for each in answers]) == (
                200,
                lw.load_model(model).predict_tags(FRAME[:5]),
            )
            assert len(post(json.dumps(RECORDS[0]), "?top=3")[1]["tags"]) == 3
            assert [post(body)[0] for body in ("{oops", "[1]", '{"other": 1}')] == [400] * 3
        finally:
            server.terminate()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a full disk")
def test_a_full_disk_gives_one_message(model):
    for words in ["predict", model, "--data", TICKETS], ["describe", TICKETS]:
        with open("/dev/full", "w") as full:
            done = subprocess.run([*CLI, *words], stdout=full, stderr=subprocess.PIPE, text=True)
        assert (done.returncode, done.stderr) == (
            2,
            "error: standard output cannot be written: No space left on device\n",
        )


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX limits")
def test_a_failed_workbook_gives_one_message_and_leaves_nothing(model, tmp_path):
    import resource

    done = subprocess.run(
        [*CLI, "predict", model, "--data", TICKETS, "--out", "out.xlsx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        env=environment(TMPDIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1"),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (2, "error: out.xlsx: cannot be written: File too large\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals")
def test_a_request_to_stop_leaves_the_old_output_and_nothing_else(model):
    header, _, body = TICKETS.read_text().partition("\n")
    write("many.csv", f"{header}\n{body * 1500}")
    write("out.csv", "old")
    with subprocess.Popen(
        [*CLI, "predict", model, "--data", "many.csv", "--out", "out.csv"], stderr=subprocess.PIPE
    ) as process:
        while not list(Path().glob(".*.part")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.communicate()[1] == b"terminated\n"
    assert sorted(path.name for path in Path().iterdir()) == ["many.csv", "out.csv"]
    assert (process.returncode, Path("out.csv").read_text()) == (143, "old")


@pytest.mark.parametrize(("recipe", "least", "most"), [("br", 0, 0), ("socc", 1, 79), ("mlgc", 80, 80)])
def test_ids_are_stored_only_with_their_rows(recipe, least, most):
    X, Y = generated(80, labels=2)
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(id=[f"user{n}@example.org" for n in range(80)], tags=tags_of(Y))
    )
    lw.load_recipe(recipe).fit(lw.load_data(frame), estimate=True).save("model.npz")
    with zipfile.ZipFile("model.npz") as archive:
        assert least <= sum(archive.read(name).count(b"@example.org") for name in archive.namelist()) <= most
