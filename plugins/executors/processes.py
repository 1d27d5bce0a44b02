"""Tasks in local processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import wait
from typing import Annotated, Any

from labelweave.core import Executor, LabelweaveError, Param, with_places
from labelweave.core.numerics.budget import core_count
from labelweave.plugins.executors.in_process import Result, outcome_of, run_pickled

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_environment_lock = threading.Lock()


def _serve(connection: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=_follow_parent, daemon=True).start()
    while True:
        try:
            message = connection.recv_bytes()
        except (EOFError, OSError):
            return
        outcome = outcome_of(partial(run_pickled, message))
        # Many exceptions cannot be rebuilt from their pickles.
        if isinstance(outcome, Exception) and not isinstance(outcome, LabelweaveError | MemoryError):
            outcome = RuntimeError(f"{type(outcome).__name__}: {with_places(outcome)}")
        connection.send(outcome)


def _follow_parent() -> None:
    """A worker must not outlive a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child started within this inherits the block, so Ctrl-C cannot catch it while it is still importing."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Worker:
    """One process with its own pipe, so that a crash costs only the task that it was running."""

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.task = -1
        # BLAS reads its thread count as it loads, so the child must inherit it.
        with _environment_lock:
            saved = {name: os.environ[name] for name in _THREAD_VARIABLES if name in os.environ}
            os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
            try:
                with _interrupts_held():
                    self.process.start()
            finally:
                for name in _THREAD_VARIABLES:
                    del os.environ[name]
                os.environ.update(saved)
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


class Processes(Executor):
    """Runs tasks in worker processes, which share the cores between their BLAS threads."""

    jobs: Annotated[int, Param("workers; 0 is one for each core", ge=0, le=1024)] = 0

    def run_tasks(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result | Exception]]:
        queue = list(enumerate(tasks))[::-1]
        count = min(self.jobs or core_count(), len(queue))
        threads = max(core_count() // max(count, 1), 1)
        workers: list[_Worker] = []
        try:
            while queue or any(worker.task >= 0 for worker in workers):
                while queue and len(workers) < count:
                    workers.append(_Worker(threads))
                for worker in workers:
                    if worker.task < 0 and queue:
                        worker.task, task = queue.pop()
                        with suppress(OSError):  # A dead worker shows itself below.
                            worker.connection.send(task)
                ready = wait([worker.connection for worker in workers if worker.task >= 0])
                for worker in [worker for worker in workers if worker.connection in ready]:
                    number, worker.task = worker.task, -1
                    try:
                        outcome = worker.connection.recv()
                    except (EOFError, OSError):
                        worker.stop()
                        workers.remove(worker)
                        outcome = LabelweaveError(
                            f"a worker process died, with code {worker.process.exitcode}"
                        )
                    yield number, outcome
        finally:
            for worker in workers:
                worker.stop()
