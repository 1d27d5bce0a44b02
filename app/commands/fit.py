"""The `fit` command."""

from argparse import ArgumentParser, Namespace

from labelweave import explain, load_recipe
from labelweave.app.commands import options
from labelweave.app.output.decisions import decision_lines
from labelweave.app.output.quality import quality_lines
from labelweave.app.output.terminal import outline, printable
from labelweave.core import stage
from labelweave.core.pipeline.saving import require_replaceable

_BRIEF = ("chosen", "remarks")
_VERBOSE = ("estimated_quality", "members", "unlabelled_rows", *_BRIEF)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recipe(parser)
    parser.add_argument("--data", required=True, help=options.DATA_HELP)
    parser.add_argument(
        "--out", required=True, metavar="MODEL", help="the model file to write, such as model.npz"
    )
    parser.add_argument(
        "--groups", metavar="COLUMN", help="rows that share this column's value belong together"
    )
    parser.add_argument(
        "--verbose", action="store_true", help="also show each label's figures and the members"
    )
    parser.add_argument(
        "--no-estimate", action="store_true", help="skip the further fits that measure the quality"
    )
    options.add_reading(parser)


def run(arguments: Namespace) -> None:
    options.check_output(arguments.out, arguments.data, arguments.recipe, arguments.label_list or "")
    require_replaceable(arguments.out)
    model = load_recipe(options.recipe(arguments), seed=arguments.seed)
    data = options.dataset(arguments, arguments.data, groups=arguments.groups)
    model.fit(data, estimate=not arguments.no_estimate)
    with stage("saving the model"):
        model.save(arguments.out)

    fitted, summary = model.fitted, explain(model)
    if "estimate" in summary:
        lines = quality_lines(summary["estimate"], len(fitted.label_names))
    else:
        lines = (
            []
            if arguments.no_estimate
            else ["There are too few labelled rows to say how good this model is."]
        )
    lines.append(
        f"Saved {arguments.out}. Labels: {len(fitted.label_names):,}. Rows: {fitted.labelled_rows:,} labelled, "
        f"{fitted.rows - fitted.labelled_rows:,} unlabelled."
    )
    lines += decision_lines(data)
    print("\n".join(map(printable, lines)))
    roles = {
        f"{role}_columns": data.table.with_role(role) for role in dict.fromkeys(data.table.roles.values())
    }
    remarks = [remark for remark in summary["remarks"] if remark not in lines]
    summary["remarks"] = remarks + options.text_hint(arguments, data)
    shown = {key: summary[key] for key in (_VERBOSE if arguments.verbose else _BRIEF) if key in summary}
    if report := outline({key: names for key, names in roles.items() if names} | summary["counts"] | shown):
        print(report)
