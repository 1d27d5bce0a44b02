"""The `suggest` command."""

from argparse import ArgumentParser, Namespace

from labelweave import load_model, suggest
from labelweave.app.commands import options
from labelweave.app.insight.rows import all_rows, identifiers
from labelweave.app.insight.suggest import uncertainty
from labelweave.app.output.spreadsheet import write_rows
from labelweave.app.output.tags import tags_cells
from labelweave.core import stage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", required=True, help=options.DATA_HELP)
    parser.add_argument("-n", type=int, default=10, help="how many rows (default: 10)")
    parser.add_argument(
        "--out", metavar="FILE", help=".csv, .tsv, .xlsx or .jsonl (default: CSV on standard output)"
    )
    options.add_reading(parser, with_labels=False)


def run(arguments: Namespace) -> None:
    options.check_output(arguments.out, arguments.data, arguments.model)
    model = load_model(arguments.model)
    rows = all_rows(model, arguments.data, **options.reading_options(arguments))
    with stage("choosing rows"):
        picks, table = suggest(model, rows, arguments.n), rows.table
    margins = model.fitted.decide(table[picks])[1]
    shown = identifiers(model.fitted, table) | {name: table.cells[name] for name in table.with_role("text")}
    texts = zip(*(column[picks] for column in shown.values()), tags_cells(margins > 0, model.label_names_))
    doubts = uncertainty(margins).round(4)[:, None].tolist()
    write_rows(arguments.out, [*shown, "likely_tags", "uncertainty"], zip(texts, doubts))
