"""One line on a terminal that says which stage a long command is in."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from labelweave.app.output.terminal import printable
from labelweave.core.progress import watching

QUIET_SECONDS = 1.5


class _Line:
    """A thread redraws it, so that the clock runs on through a long calculation."""

    def __init__(self) -> None:
        self.stages: tuple[str, ...] = ()
        self.bar, self.drawn, self.started = "", False, time.monotonic()
        self.lock, self.finished = threading.RLock(), threading.Event()

    def follow(self, stages: tuple[str, ...]) -> None:
        with self.lock:
            self.stages = stages
            if not stages and not self.bar:
                self.erase()

    def draw(self) -> None:
        with self.lock:
            if parts := [part for part in (self.bar, *self.stages) if part]:
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                text = printable(f"{time.monotonic() - self.started:.0f} s  {' > '.join(parts)}")
                print(f"\r\033[K{text[: width - 1]}", end="", file=sys.stderr, flush=True)
                self.drawn = True

    def erase(self) -> None:
        with self.lock:
            if self.drawn:
                print("\r\033[K", end="", file=sys.stderr, flush=True)
                self.drawn = False

    def keep_drawing(self) -> None:
        self.finished.wait(QUIET_SECONDS)
        while not self.finished.wait(0.2):
            self.draw()


_line: _Line | None = None


@contextmanager
def progress_on_terminal() -> Iterator[None]:
    global _line
    if not sys.stderr.isatty():
        yield
        return
    _line = line = _Line()
    thread = threading.Thread(target=line.keep_drawing, daemon=True)
    thread.start()
    try:
        with watching(line.follow):
            yield
    finally:
        line.finished.set()
        thread.join()
        line.erase()
        _line = None


@contextmanager
def line_cleared() -> Iterator[None]:
    """For printing while a stage is under way."""
    if _line is None:
        yield
        return
    with _line.lock:
        _line.erase()
        yield


def show_folds(done: int, total: int) -> None:
    if _line:
        with line_cleared():
            _line.bar = (
                f"[{'#' * (20 * done // total):<20}] fold {done:,} of {total:,}" if done < total else ""
            )
            _line.draw()
