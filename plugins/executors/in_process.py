"""Tasks one after another."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from labelweave.core import Executor

Result = TypeVar("Result")


def outcome_of(task: Callable[[], Result]) -> Result | Exception:
    try:
        return task()
    except Exception as error:
        return error


class InProcess(Executor):
    """Runs tasks in the calling process."""

    def run_tasks(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result | Exception]]:
        for number, task in enumerate(tasks):
            yield number, outcome_of(task)
