"""The memory and the threads that a computation may use."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK_BYTES = 256 * 2**20
"""The most that one working array may hold. It is fixed, so results never depend on the machine."""

CACHE_BYTES = 4 * 2**20
"""The block size for work that passes over the same cells several times."""


class TooLargeError(MemoryError):
    """A job that was refused before it started, because it cannot fit."""


def row_blocks(rows: int, bytes_per_row: float, budget: int = BLOCK_BYTES) -> Iterator[slice]:
    """Slices that cover `rows`, each within the budget. Zero rows give one empty slice."""
    step = max(1, int(budget // max(bytes_per_row, 1)))
    return (slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step))


def memory_limit() -> float:
    """Bytes that a job may plan for: $LABELWEAVE_MEMORY_GIB, or else what the system allows."""
    if setting := os.environ.get("LABELWEAVE_MEMORY_GIB"):
        try:
            return float(setting) * 2**30
        except ValueError:
            raise TooLargeError(f"LABELWEAVE_MEMORY_GIB must be a number, not {setting!r}") from None
    if sys.platform == "win32":
        return _windows_memory()
    import resource

    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return float(min(machine, _container_memory(), machine if cap == resource.RLIM_INFINITY else cap))


@cache
def _container_memory(root: Path = Path("/")) -> float:
    """The lowest limit on this process's control group and on those above it, in cgroup v1 or v2."""
    limits, memberships = [float("inf")], list[str]()
    with suppress(OSError):
        memberships = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
    for membership in memberships:
        controllers, _, path = membership.partition(":")[2].partition(":")
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        # A container may see its own group at the top of the mount, whatever its path on the host.
        group = PurePosixPath(path.lstrip("/"))
        for folder in group, *group.parents:
            with suppress(OSError, ValueError):  # With no limit, the file is absent or says "max".
                limits.append(int((root / "sys/fs/cgroup" / mount / folder / name).read_text()))
    return min(limits)


def _windows_memory() -> float:
    import ctypes

    # MEMORYSTATUSEX is 64 bytes: its own length and the load, 4 bytes each, then the physical memory.
    status = (ctypes.c_uint64 * 8)(64)
    kernel = getattr(ctypes, "windll").kernel32  # noqa: B009 (only Windows has this name)
    return float(status[1]) if kernel.GlobalMemoryStatusEx(status) else float("inf")


def require_memory(needed: float, job: str) -> None:
    """Refuse `job` with an estimate if it needs more bytes than the limit."""
    limit = memory_limit()
    if needed > limit:
        raise TooLargeError(
            f"{job} needs about {needed / 2**30:,.1f} GiB of memory, and the limit is "
            f"{limit / 2**30:,.1f} GiB (LABELWEAVE_MEMORY_GIB sets it)"
        )


def core_count() -> int:
    """The cores this process may use. $OMP_NUM_THREADS lowers it, as it does for BLAS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(setting))) if setting.isdecimal() else cores


_is_one_of_many: ContextVar[bool] = ContextVar("is_one_of_many", default=False)


def is_one_of_many() -> bool:
    """Whether this runs as one of several items of `in_threads`, so that splitting it further would gain nothing."""
    return _is_one_of_many.get()


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map `work` over items, in order. It pays for large array operations that avoid BLAS."""
    # Past a few threads, the interpreter's lock is the limit.
    workers = min(core_count(), len(items), 4) if len(items) > 1 else 1

    def marked(item: Item) -> Result:
        _is_one_of_many.set(len(items) > 1 or is_one_of_many())
        return work(item)

    if workers < 2:
        return [copy_context().run(marked, item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        # Each item runs in a copy of the caller's context, so that its solvers' reports get back.
        futures = [pool.submit(copy_context().run, marked, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


_rows_recur: ContextVar[bool] = ContextVar("rows_recur", default=False)


@contextmanager
def rows_will_recur() -> Iterator[None]:
    """Within this, caches may be large, since the same rows will come again, as they do in the next fold."""
    token = _rows_recur.set(True)
    try:
        yield
    finally:
        _rows_recur.reset(token)


def cache_limit() -> float:
    """Bytes that a cache of costly results may hold now."""
    return memory_limit() / 4 if _rows_recur.get() else min(memory_limit() / 8, 2.0 * BLOCK_BYTES)
