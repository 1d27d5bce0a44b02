"""The `tag` command."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from labelweave import tagging
from labelweave.app.commands import options
from labelweave.app.output.terminal import print_json, printable
from labelweave.app.sheets.writing import check_destination
from labelweave.core import LabelweaveError, stage
from labelweave.core.pipeline.saving import require_replaceable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="your sheet")
    parser.add_argument("--out", required=True, metavar="FILE", help=".csv, .tsv, .xlsx, .parquet or .jsonl")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--recipe", help="the recipe to fit (default: auto-text for text, and else auto)")
    source.add_argument("--model", help="a saved model to use, in place of fitting one")
    parser.add_argument("--save", metavar="MODEL", help="also write the fitted model")
    parser.add_argument(
        "--target",
        type=float,
        default=0.9,
        help="the precision and recall that accepted rows reach (default: 0.9)",
    )
    parser.add_argument(
        "--next", type=int, metavar="N", help="how many rows to mark for labelling (default: up to 20)"
    )
    parser.add_argument("--report", metavar="FILE.html", help="also write a page that explains the result")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    parser.add_argument(
        "--groups", metavar="COLUMN", help="rows that share this column's value belong together"
    )
    options.add_settings(parser)
    options.add_rename(parser)
    options.add_reading(parser)


def _check_outputs(arguments: Namespace) -> None:
    inputs = [arguments.data, arguments.model, arguments.recipe, arguments.label_list, arguments.labels]
    outputs = [path for path in (arguments.out, arguments.save, arguments.report) if path is not None]
    for path in outputs:
        options.check_output(path, *filter(None, inputs))
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise LabelweaveError("--out, --save and --report must be different files")
    check_destination(arguments.out, arguments.data)
    if arguments.report and not arguments.report.lower().endswith((".html", ".htm")):
        raise LabelweaveError(f"{arguments.report}: the report must end in .html")
    if arguments.save:
        require_replaceable(arguments.save)


def run(arguments: Namespace) -> None:
    _check_outputs(arguments)
    reading: dict[str, Any] = options.loading_options(arguments) | {
        "groups": arguments.groups,
        "rename": options.renames(arguments),
    }
    result = tagging(
        arguments.data,
        arguments.labels,
        recipe=arguments.recipe,
        settings=options.settings(arguments),
        model=arguments.model,
        target=arguments.target,
        next=arguments.next,
        seed=arguments.seed,
        **{name: value for name, value in reading.items() if value not in (None, {}, "unknown")},
    )
    if arguments.save and result.model is None:
        raise LabelweaveError(
            f"{arguments.data}: it has no labelled rows to fit a model on, so leave out --save"
        )
    with stage("writing the sheet"):
        result.write(arguments.out)
    if arguments.save and result.model:
        with stage("saving the model"):
            result.model.save(arguments.save)
    if arguments.report:
        with stage("writing the report"):
            result.report(arguments.report)
    if arguments.json:
        print_json(result.summary)
        return
    written = " and ".join(filter(None, (arguments.out, arguments.save, arguments.report)))
    print(
        "\n".join(
            map(printable, [*result.lines, f"Wrote {written}.", *(f"note: {line}" for line in result.about)])
        )
    )
