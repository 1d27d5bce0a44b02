"""Tasks on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Annotated, Any

from labelweave.core import Executor, LabelweaveError, Param, import_extra
from labelweave.plugins.executors.in_process import Result, outcome_of


class Dask(Executor):
    """Runs tasks on a Dask cluster whose workers have labelweave and the same plugins. It needs the `dask` extra."""

    address: Annotated[str, Param("the scheduler's address, such as tcp://host:8786")]
    timeout: Annotated[float, Param("seconds to wait for the scheduler and a first worker", gt=0)] = 30.0

    def run_tasks(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result | Exception]]:
        distributed = import_extra("distributed", "dask")
        try:
            distributed.comm.get_address_host_port(self.address)  # The client can hang on a malformed one.
            client = distributed.Client(self.address, timeout=self.timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LabelweaveError(f"no Dask scheduler answers at {self.address}: {error}") from None
        with client:
            try:
                client.wait_for_workers(1, timeout=self.timeout)
            except TimeoutError:
                raise LabelweaveError(f"the Dask scheduler at {self.address} has no workers") from None
            queue, numbers = enumerate(tasks), dict[Any, int]()
            finished = distributed.as_completed(loop=client.loop)

            # Each task carries its data, so a lost worker loses nothing. Few are in flight, to spare the scheduler.
            def top_up() -> None:
                room = 2 * max(sum(client.nthreads().values()), 1) - len(numbers)
                for number, task in islice(queue, max(room, 0)):
                    future = client.submit(outcome_of, task, pure=False)
                    numbers[future] = number
                    finished.add(future)

            top_up()
            for future in finished:
                if future.cancelled():
                    raise LabelweaveError(
                        f"the Dask scheduler at {self.address} cancelled the work, or went away"
                    )
                yield numbers.pop(future), outcome_of(future.result)
                top_up()
