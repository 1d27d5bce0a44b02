"""Tasks on a Dask cluster."""

import time
from asyncio import CancelledError
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Annotated, Any

from labelweave.core import Executor, LabelweaveError, Param, import_extra
from labelweave.plugins.executors.in_process import Result, outcome_of, run_pickled

# Asked through the standard library, so that the question arrives where labelweave is not installed.
_RELEASE = "labelweave:__version__"
_POLL_SECONDS = 0.5


class Dask(Executor):
    """Runs tasks on a Dask cluster that has this release of labelweave. It needs the `dask` extra."""

    address: Annotated[str, Param("the scheduler's address, such as tcp://host:8786")]
    timeout: Annotated[float, Param("seconds to wait for the scheduler, or with no worker", gt=0)] = 30.0

    def run_tasks(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result | Exception]]:
        distributed = import_extra("distributed", "dask")
        try:
            distributed.comm.get_address_host_port(self.address)  # The client can hang on a malformed one.
            client = distributed.Client(self.address, timeout=self.timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LabelweaveError(f"no Dask scheduler answers at {self.address}: {error}") from None
        with client:
            try:
                self._check_cluster(client)
                yield from self._outcomes(client, tasks, distributed.protocol.pickle.dumps)
            except OSError:
                raise self._error("went away") from None

    def _error(self, problem: str) -> LabelweaveError:
        return LabelweaveError(f"the Dask scheduler at {self.address} {problem}")

    def _check_cluster(self, client: Any) -> None:
        ours = resolve_name(_RELEASE)
        try:
            client.run_on_scheduler(resolve_name, _RELEASE)
        except ImportError as error:
            raise self._error(
                f"cannot import labelweave ({error}). Install labelweave {ours} there"
            ) from None
        try:
            client.wait_for_workers(1, timeout=self.timeout)
        except TimeoutError:
            raise self._error("has no workers") from None
        for worker, theirs in client.run(resolve_name, _RELEASE, on_error="return").items():
            if theirs != ours and isinstance(theirs, str | ImportError):
                found = f"labelweave {theirs}" if isinstance(theirs, str) else "no labelweave"
                raise self._error(f"has a worker, {worker}, with {found}. Install labelweave {ours} there")

    def _outcomes(
        self, client: Any, tasks: Iterable[Callable[[], Result]], dumps: Callable[[Any], bytes]
    ) -> Iterator[tuple[int, Result | Exception]]:
        queue, numbers, finished = enumerate(tasks), dict[Any, int](), SimpleQueue[Any]()
        last_staffed = time.monotonic()

        # In a thread, since even a finished result can be lost with its worker, and then waits for another.
        def collect(future: Any) -> None:
            try:
                finished.put((future, future.result()))
            except (Exception, CancelledError) as error:
                finished.put((future, error))

        while True:
            if client.status != "running":
                raise self._error("went away")
            if threads := sum(client.nthreads().values()):
                last_staffed = time.monotonic()
            elif finished.empty() and numbers and time.monotonic() - last_staffed > self.timeout:
                raise self._error(f"has had no workers for {self.timeout:g} seconds")
            # Each task carries its data, so a lost worker loses nothing. Few are in flight, to spare the
            # scheduler, and they travel as bytes, so that it needs no plugin.
            for number, task in islice(queue, max(2 * max(threads, 1) - len(numbers), 0)):
                future = client.submit(outcome_of, partial(run_pickled, dumps(task)), pure=False)
                numbers[future] = number
                Thread(target=collect, args=(future,), daemon=True).start()
            if not numbers:
                return
            try:
                future, outcome = finished.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if future.cancelled():
                raise self._error("cancelled the work, or went away")
            yield numbers.pop(future), outcome
