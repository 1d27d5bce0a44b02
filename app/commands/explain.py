"""The `explain` command."""

from argparse import ArgumentParser, Namespace

from labelweave import explain, load_model
from labelweave.app.commands import options
from labelweave.app.insight.diagram import draw_labels
from labelweave.app.insight.rows import all_rows, identifiers
from labelweave.app.output.quality import quality_lines
from labelweave.app.output.terminal import outline, print_json, printable
from labelweave.core import DataError, LabelweaveError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", help=f"{options.DATA_HELP}, whose rows are to be explained")
    parser.add_argument(
        "--row", action="append", help="an id, or a row number from 1 (default: the first three)"
    )
    parser.add_argument(
        "--plot", metavar="FILE", help="draw the chain's links or the label graph: .svg, .png or .pdf"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    options.add_reading(parser, with_labels=False)


def _position(wanted: str, ids: list[str], source: str) -> int:
    if wanted in ids:
        return ids.index(wanted)
    if not (wanted.isdecimal() and 1 <= int(wanted) <= len(ids)):
        raise DataError(f"{source}: {wanted!r} is neither an id nor a row number from 1 to {len(ids):,}")
    return int(wanted) - 1


def run(arguments: Namespace) -> None:
    if arguments.row and not arguments.data:
        raise LabelweaveError("--row needs --data")
    model, rows, positions = load_model(arguments.model), None, None
    if arguments.data:
        rows = all_rows(model, arguments.data, **options.reading_options(arguments))
        ids = next(iter(identifiers(model.fitted, rows.table).values())).tolist()
        positions = arguments.row and [_position(wanted, ids, arguments.data) for wanted in arguments.row]
    found = explain(model, rows, positions)
    if arguments.plot:
        draw_labels(found, arguments.plot)
    if arguments.json:
        print_json(found)
    elif rows is None:
        if estimate := found.pop("estimate", None):
            print("\n".join(map(printable, quality_lines(estimate, len(model.label_names_)))))
        print(outline({key: value for key, value in found.items() if value != {}}))
    else:
        for row in found["rows"]:
            print(printable(f"row {row['row']}"))
            for label, reasons in row["labels"].items():
                state, score = "on" if reasons.pop("on") else "off", reasons.pop("score")
                print(printable(f"  {label}: {state}, score {score:.3f}"))
                for key, weights in reasons.items():
                    listing = ", ".join(f"{name} (+{weight:.2g})" for name, weight in weights.items())
                    print(printable(f"    {key.replace('_', ' ')}: {listing or 'none'}"))
