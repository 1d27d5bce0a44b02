"""Options that several commands share."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from labelweave import load_data
from labelweave.core import Dataset, LabelweaveError, Recipe, in_file, override, parse_yaml, read_recipe

DATA_HELP = "a file, or a public data set's name"


def add_reading(parser: ArgumentParser, with_labels: bool = True) -> None:
    group = parser.add_argument_group("reading data")
    if with_labels:
        group.add_argument(
            "--labels",
            metavar="SPEC",
            help="a tags column; a list, pattern or range (FIRST:LAST) of columns; a Mulan XML file; "
            "or a count (6 first, -6 last)",
        )
        group.add_argument(
            "--label-list",
            metavar="FILE",
            help="a table of the tags that exist: tag, and perhaps description and new",
        )
        group.add_argument(
            "--blank", choices=["unknown", "none"], default="unknown", help="what a blank label cell means"
        )
        group.add_argument(
            "--separator",
            action="append",
            metavar="MARK",
            help="what separates tags, such as ';' or space; none for one tag a cell; may be repeated",
        )
        group.add_argument("--marks", metavar="YES/NO", help="the words for yes and no in label columns")
        group.add_argument(
            "--merge-by", metavar="COLUMN", help="rows that share this column's value are one item; or none"
        )
        group.add_argument(
            "--role",
            action="append",
            default=[],
            metavar="COLUMN=ROLE",
            help="number, category, list, vector, date, text, id, weight or ignore; may be repeated",
        )
    group.add_argument("--encoding", default="utf-8", help="of a text file (default: utf-8)")
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, a point or a comma"
    )
    group.add_argument("--dates", choices=["dmy", "mdy"], help="the order in dates such as 01/02/2024")
    group.add_argument("--sheet", help="the sheet of a workbook")


def reading_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("encoding", "decimal", "dates", "sheet")}


def _pairs(
    texts: Sequence[str], option: str, from_right: bool = False, form: str = "NAME=VALUE"
) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise LabelweaveError(f"{option} takes {form}, not {wrong[0]!r}")
    split = (text.rpartition("=") if from_right else text.partition("=") for text in texts)
    return {name.strip(): value.strip() for name, _, value in split}


def loading_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `load_data` that `add_reading` gives."""
    of_labels = {
        name: getattr(arguments, name) for name in ("label_list", "blank", "separator", "marks", "merge_by")
    }
    return (
        reading_options(arguments) | of_labels | {"roles": _pairs(arguments.role, "--role", from_right=True)}
    )


def dataset(arguments: Namespace, source: str, test: str | None = None, groups: str | None = None) -> Dataset:
    return load_data(source, arguments.labels, test=test, groups=groups, **loading_options(arguments))


def add_rename(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rename",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="read the file's column OLD as the model's column NEW; may be repeated",
    )


def renames(arguments: Namespace) -> dict[str, str]:
    return _pairs(arguments.rename, "--rename", form="OLD=NEW")


def add_recipe(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a path, or a bundled recipe's name")
    add_settings(parser)


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="PATH=VALUE",
        help="change a setting, such as method.learner.c=10, or c=10 if only one has that name",
    )
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")


def settings(arguments: Namespace) -> dict[str, Any]:
    return {path: parse_yaml(text, f"--set {path}") for path, text in _pairs(arguments.set, "--set").items()}


def recipe(arguments: Namespace) -> Recipe:
    changes, loaded = settings(arguments), read_recipe(arguments.recipe)
    with in_file("--set"):
        return override(loaded, changes)


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="worker processes; 0 is one for each core"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    parser.add_argument("--executor", metavar="PART", help="another executor, written as in a recipe")


def executor(arguments: Namespace) -> Any:
    if arguments.scheduler:
        return {"use": "dask", "address": arguments.scheduler}
    return arguments.executor and parse_yaml(arguments.executor, "--executor")


def check_output(out: str | None, *inputs: str) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if out is None:
        return
    if os.path.isdir(out) or not os.path.isdir(os.path.dirname(out) or "."):
        raise LabelweaveError(f"{out}: cannot be written: it must be a file in a folder that exists")
    if os.path.exists(out) and any(os.path.exists(path) and os.path.samefile(out, path) for path in inputs):
        raise LabelweaveError(f"{out}: this is also an input, and would be overwritten. Choose another name")
    # By its mode, since an administrator may write to any file.
    if os.path.isfile(out) and not os.stat(out).st_mode & 0o222:
        raise LabelweaveError(f"{out}: this file is read-only. Choose another name, or make it writable")


def text_hint(arguments: Namespace, data: Dataset) -> list[str]:
    """`auto` never downloads anything, so it only mentions the recipe that does."""
    is_plain_auto = arguments.recipe.removesuffix(".yaml") == "auto" and "language_model" not in " ".join(
        arguments.set
    )
    if not (is_plain_auto and data.table.with_role("text")):
        return []
    return [
        "The recipe auto-text is more accurate on text. It needs the `text` extra, and downloads a model once."
    ]
