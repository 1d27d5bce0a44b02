"""The `describe` command."""

from argparse import ArgumentParser, Namespace

from labelweave.app.commands import options
from labelweave.app.insight.describe import RARE_POSITIVES, describe
from labelweave.app.output.decisions import decision_lines
from labelweave.app.output.terminal import aligned, outline, print_json, printable
from labelweave.core import stage

_SHOWN_NUMBERS = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=options.DATA_HELP)
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    options.add_reading(parser)


def run(arguments: Namespace) -> None:
    data = options.dataset(arguments, arguments.data)
    with stage("describing"):
        found = describe(data)
    if arguments.json:
        print_json(found | {"decisions": decision_lines(data)})
        return
    del found["remarks"]  # They are among the decisions.
    columns, positives = found.pop("columns"), found.pop("positives")
    always = "rows", "features", "labels", "unlabelled_rows", "duplicate_rows"
    found[f"rare_labels_(under_{RARE_POSITIVES}_rows)"] = found.pop("rare_labels")
    print(
        outline(
            {key: value for key, value in found.items() if key in always or (value and key != "label_names")}
        )
    )
    if lines := decision_lines(data):
        print("\n" + "\n".join(map(printable, lines)))
    plain = [name for name, column in columns.items() if column == {"role": "number", "missing": 0}]
    hidden = set(plain[_SHOWN_NUMBERS:])
    if shown := [[name, *column.values()] for name, column in columns.items() if name not in hidden]:
        print("\n" + aligned(["column", "role", "missing"], shown))
    if more := data.table.shape[1] - len(shown):
        print(f"... and {more:,} more columns of numbers")
    if positives:
        print("\n" + aligned(["label", "rows"], list(positives.items())))
    else:
        print("\nNo labels were found. Name their columns with --labels.")
