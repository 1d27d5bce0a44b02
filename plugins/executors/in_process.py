"""Tasks one after another."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from labelweave.core import Executor

Result = TypeVar("Result")


def outcome_of(task: Callable[[], Result]) -> Result | Exception:
    try:
        return task()
    except Exception as error:
        return error


def run_pickled(task: bytes) -> Any:
    return pickle.loads(task)()


class InProcess(Executor):
    """Runs tasks in the calling process."""

    def run_tasks(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[tuple[int, Result | Exception]]:
        for number, task in enumerate(tasks):
            yield number, outcome_of(task)
