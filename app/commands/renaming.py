"""The --rename option, for the commands that apply a saved model."""

from argparse import ArgumentParser, Namespace

from labelweave.core import LabelweaveError


def add_rename(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rename",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="read the file's column OLD as the model's column NEW; may be repeated",
    )


def renames(arguments: Namespace) -> dict[str, str]:
    if wrong := [text for text in arguments.rename if "=" not in text]:
        raise LabelweaveError(f"--rename takes OLD=NEW, not {wrong[0]!r}")
    return {old.strip(): new.strip() for old, _, new in (text.partition("=") for text in arguments.rename)}
