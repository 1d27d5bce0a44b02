"""What the program is doing now, for whoever shows progress. With nobody watching, it does nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Watcher = Callable[[tuple[str, ...]], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_stages: ContextVar[tuple[str, ...]] = ContextVar("stages", default=())


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher` with the stages under way, outermost first, whenever they change."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Name the work done within this block."""
    if (watcher := _watcher.get()) is None:
        yield
        return
    outer = _stages.get()
    _stages.set((*outer, name))
    watcher((*outer, name))
    try:
        yield
    finally:
        _stages.set(outer)
        watcher(outer)


def counted(what: str, items: Sequence[Item]) -> Iterator[Item]:
    """The items, each in a stage such as "member 2 of 10"."""
    for number, item in enumerate(items, 1):
        with stage(f"{what} {number:,} of {len(items):,}"):
            yield item
