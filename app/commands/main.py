"""The command line. Each command is a module with `add_arguments` and `run`, imported on demand."""

import argparse
import errno
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from labelweave import __version__

COMMANDS = {
    "recipe": "evaluate a recipe by cross-validation",
    "tag": "give your sheet back with tags, and say which rows to trust",
    "describe": "show how a file is read, and what is odd in it",
    "fit": "train a recipe and save the model",
    "predict": "tag a file's rows with a saved model",
    "score": "measure a saved model on newly labelled rows",
    "explain": "show what a model learned, and why a row got its labels",
    "suggest": "list the rows most worth labelling next",
    "compare": "run recipes across data sets and write a report",
    "plugins": "list parts, their origin and their settings",
}


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    from labelweave.app.output.progress import line_cleared

    with line_cleared():
        print(f"warning: {message}", file=sys.stderr)


class _Terminated(BaseException):
    pass


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """A request to stop unwinds as Ctrl-C does, so that no half-written file stays behind."""

    def stop(*_: Any) -> None:
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _discard_output() -> None:
    """Or Python would fail again as it flushes standard output on its way out."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="labelweave", description="Multi-label classification from recipes."
    )
    parser.add_argument("--version", action="version", version=f"labelweave {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    try:
        for name, purpose in COMMANDS.items():
            command = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
            if words[:1] == [name]:
                module = import_module(f"labelweave.app.commands.{name}")
                module.add_arguments(command)
                command.set_defaults(run=module.run)
        with _ending_cleanly():
            return _run(parser.parse_args(words or ["--help"]))
    except KeyboardInterrupt:
        print("\ninterrupted", file=sys.stderr)
        return 130
    except _Terminated:
        print("terminated", file=sys.stderr)
        return 143


def _run(arguments: argparse.Namespace) -> int:
    from labelweave.app.output.progress import progress_on_terminal
    from labelweave.core.errors import LabelweaveError, Remark

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), progress_on_terminal():
            warnings.simplefilter("ignore", Remark)  # Each command prints them with its result.
            warnings.showwarning = _show_warning
            status = arguments.run(arguments) or 0
        sys.stdout.flush()
        return status
    except (LabelweaveError, MemoryError) as error:
        print(f"error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        _discard_output()
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EIO):
            raise
        print(
            f"error: {error.filename or 'standard output'} cannot be written: {error.strerror}",
            file=sys.stderr,
        )
        _discard_output()
        return 2
