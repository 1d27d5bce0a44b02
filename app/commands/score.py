"""The `score` command."""

from argparse import ArgumentParser, Namespace

from labelweave import load_model, score
from labelweave.app.commands import options
from labelweave.app.output.terminal import aligned, keyed_table, print_json, printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", required=True, help=options.DATA_HELP)
    parser.add_argument("--verbose", action="store_true", help="also show each label's figures")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    options.add_rename(parser)
    options.add_reading(parser, with_labels=False)


def run(arguments: Namespace) -> None:
    reading = options.reading_options(arguments)
    result = score(load_model(arguments.model), arguments.data, rename=options.renames(arguments), **reading)
    if arguments.json:
        print_json(result.summary | {"lines": result.lines})
        return
    print("\n".join(map(printable, result.lines)), end="\n\n")
    print(aligned(["metric", "value"], list(result.metrics.items())))
    if arguments.verbose:
        print("\n" + keyed_table("label", result.summary["per_label"]))
