"""Clusters that are not as they should be. Each is started here, on the loopback address."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client
from helpers import environment, refusal, write
from study_helpers import SMALL, saved, stored

import labelweave as lw

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def start():
    processes = []

    def started(program, *paths):
        options = ["--port", "0"] if program == "scheduler" else ["--nthreads", "1", "--no-nanny"]
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", "--scheduler-file", "s.json"]
        processes.append(
            subprocess.Popen([*command, *local, *options], env=environment(*paths), stderr=subprocess.DEVNULL)
        )
        return processes[-1]

    saved(rows=30)
    yield started
    for process in processes:
        process.kill()
        process.wait()


def executor(workers):
    with Client(scheduler_file="s.json", timeout=120) as client:
        if workers:
            client.wait_for_workers(workers, 120)
        return {"use": "dask", "address": client.scheduler.address, "timeout": 2}


def test_a_scheduler_without_labelweave_is_named(start):
    write("bare/labelweave.py", "raise ModuleNotFoundError('No module named labelweave')")
    start("scheduler", "bare")
    assert "cannot import labelweave" in refusal(lw.compare, SMALL, "out", executor=executor(0))


def test_the_workers_versions_are_recorded_and_losing_the_last_one_times_out(start):
    write("other/sitecustomize.py", "import scipy\nscipy.__version__ += '+other'")
    start("scheduler")
    worker = start("worker", "other")
    cluster = executor(1)
    lw.compare(SMALL, "out", executor=cluster)
    assert all(json.loads(path.read_text())["versions"]["scipy"].endswith("+other") for path in stored())
    assert "+other" in Path("out/report.html").read_text()

    def release(version):
        with Client(cluster["address"]) as client:
            client.run(exec, f"import labelweave; labelweave.__version__ = {version!r}")

    release("0.0.1")
    assert "with labelweave 0.0.1" in refusal(lw.compare, SMALL, "again", executor=cluster)
    release(lw.__version__)
    message = refusal(lw.compare, SMALL, "again", executor=cluster, progress=lambda *_: worker.kill())
    assert ("no workers for 2 seconds" in message, len(stored("again")) > 0) == (True, True)
