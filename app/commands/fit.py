"""The `fit` command."""

from argparse import ArgumentParser, Namespace

from labelweave import explain, load_recipe
from labelweave.app.commands import options
from labelweave.app.output.terminal import outline

_REPORTED = ("estimated_quality", "members", "unlabelled_rows", "chosen", "remarks")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recipe(parser)
    parser.add_argument("--data", required=True, help=options.DATA_HELP)
    parser.add_argument(
        "--out", required=True, metavar="MODEL", help="the model file to write, such as model.npz"
    )
    options.add_reading(parser)


def run(arguments: Namespace) -> None:
    options.check_output(arguments.out, arguments.data, arguments.recipe)
    model = load_recipe(options.recipe(arguments), seed=arguments.seed)
    data = options.dataset(arguments, arguments.data)
    model.fit(data).save(arguments.out)
    fitted = model.fitted
    print(
        f"Saved {arguments.out}. Labels: {len(fitted.label_names):,}. Rows: {fitted.labelled_rows:,} labelled, "
        f"{fitted.rows - fitted.labelled_rows:,} unlabelled."
    )
    roles = {
        f"{role}_columns": data.table.with_role(role) for role in dict.fromkeys(data.table.roles.values())
    }
    summary = explain(model)
    if report := outline(
        roles | {key: summary[key] for key in _REPORTED if key in summary} | summary["counts"]
    ):
        print(report)
