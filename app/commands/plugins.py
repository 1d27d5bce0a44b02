"""The `plugins` command."""

import textwrap
import warnings
from argparse import ArgumentParser, Namespace

from labelweave.app.output.reference import purpose, reference_page, setting_rows
from labelweave.app.output.terminal import aligned
from labelweave.core import (
    KINDS,
    Entry,
    LabelweaveError,
    LabelweaveWarning,
    PluginError,
    catalogue,
    nearest_name,
    stage,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", metavar="KIND", help="such as learner, metric or recipe")
    parser.add_argument("name", nargs="?", metavar="NAME", help="show this part's settings")
    parser.add_argument("--check", action="store_true", help="run the contract checks on the parts listed")
    parser.add_argument("--provider", metavar="PACKAGE", help="only the parts of this package")
    parser.add_argument(
        "--markdown", action="store_true", help="print the reference page for the parts listed"
    )


def run(arguments: Namespace) -> int:
    kinds, known = [*KINDS, "recipe", "study"], catalogue()
    if arguments.kind and arguments.kind not in kinds:
        raise LabelweaveError(f"there is no kind {arguments.kind!r}. {nearest_name(arguments.kind, kinds)}")
    entries = [
        known.find(kind, name)
        for kind in ([arguments.kind] if arguments.kind else kinds)
        for name in ([arguments.name] if arguments.name else known.names(kind))
    ]
    providers = dict.fromkeys(entry.provider for entry in entries)
    if arguments.provider and arguments.provider not in providers:
        raise LabelweaveError(
            f"nothing here comes from {arguments.provider!r}. {nearest_name(arguments.provider, providers)}"
        )
    entries = [entry for entry in entries if arguments.provider in (None, entry.provider)]
    if arguments.check:
        return _check(entries)
    if arguments.markdown:
        print(reference_page(entries), end="")
    elif arguments.name:
        _show(entries[0])
    else:
        _list(entries)
    return 0


def _list(entries: list[Entry]) -> None:
    rows, broken = [], dict[str, PluginError]()
    for entry in entries:
        try:
            rows.append(
                [
                    entry.kind,
                    entry.name,
                    entry.provider,
                    textwrap.shorten(purpose(entry), 70, placeholder=" ..."),
                ]
            )
        except PluginError as error:
            broken.setdefault(entry.provider, error)
    print(aligned(["kind", "name", "from", "what it is"], rows))
    for problem in broken.values():
        warnings.warn(str(problem), LabelweaveWarning, stacklevel=1)


def _show(entry: Entry) -> None:
    if entry.kind not in KINDS:
        print(entry.load().read_text(encoding="utf-8"), end="")
        return
    print(f"{entry.kind} {entry.name}, from {entry.provider} ({entry.address})\n{purpose(entry)}")
    if rows := setting_rows(entry.load()):
        print("\n" + aligned(["setting", "default", "takes", "meaning"], rows))


def _check(entries: list[Entry]) -> int:
    from labelweave.core.contracts import ContractError, NeedsSettings, check_part

    failures = 0
    for entry in entries:
        try:
            with stage(f"checking {entry.kind} {entry.name}"):
                check_part(entry.kind, entry.name)
            verdict = "ok"
        except NeedsSettings as reason:
            verdict = f"skipped: {reason}"
        except (ContractError, LabelweaveError) as error:
            verdict, failures = f"FAILED: {error}", failures + 1
        print(f"{entry.kind} {entry.name}: {verdict}", flush=True)
    return 1 if failures else 0
