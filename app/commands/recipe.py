"""The `recipe` command."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from labelweave import evaluate
from labelweave.app.commands import options
from labelweave.app.output.decisions import decision_lines
from labelweave.app.output.progress import show_folds
from labelweave.app.output.terminal import aligned, keyed_table, print_json, printable
from labelweave.app.studies.exchange import write_predictions
from labelweave.app.studies.wording import choices_text
from labelweave.core.errors import LabelweaveError


def add_arguments(parser: ArgumentParser) -> None:
    options.add_recipe(parser)
    parser.add_argument("--data", help=f"{options.DATA_HELP} (default: generated data)")
    parser.add_argument("--test", metavar="DATA", help="score on these rows, in place of folds")
    parser.add_argument("--folds", type=int, metavar="N")
    parser.add_argument("--repeats", type=int, metavar="N")
    parser.add_argument("--folds-file", metavar="FILE", help="each row's test fold, one on each line")
    parser.add_argument(
        "--groups", metavar="COLUMN", help="keep rows that share this column's value in one fold"
    )
    parser.add_argument("--metrics", metavar="A,B", help="see `labelweave plugins metric`")
    parser.add_argument(
        "--per-label", action="store_true", help="also show each label's precision, recall and F1"
    )
    parser.add_argument(
        "--predictions", metavar="FILE", help="write each tested row's tags and scores to this CSV file"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    options.add_workers(parser)
    options.add_reading(parser)


def run(arguments: Namespace) -> None:
    recipe = options.recipe(arguments)
    if arguments.predictions:
        inputs = [
            getattr(arguments, name)
            for name in ("recipe", "data", "test", "labels", "label_list", "folds_file")
        ]
        options.check_output(arguments.predictions, *filter(None, [*inputs, recipe.evaluate.folds_file]))
        if not arguments.predictions.lower().endswith((".csv", ".tsv")):
            raise LabelweaveError(f"{arguments.predictions}: the predictions file must end in .csv or .tsv")
    grouped_folds = arguments.groups and not recipe.evaluate.splitter.forward
    protocol = {
        "folds": arguments.folds,
        "repeats": arguments.repeats,
        "folds_file": arguments.folds_file,
        "split": arguments.test and "given",
        "splitter": {"use": "grouped", "column": arguments.groups} if grouped_folds else None,
        "metrics": arguments.metrics and [name.strip() for name in arguments.metrics.split(",")],
    }
    data = options.dataset(
        arguments, arguments.data or "generated", arguments.test, None if grouped_folds else arguments.groups
    )
    evaluation = evaluate(
        recipe,
        data,
        seed=arguments.seed,
        jobs=arguments.jobs,
        executor=options.executor(arguments),
        progress=show_folds,
        predictions=bool(arguments.predictions),
        **{key: value for key, value in protocol.items() if value is not None},
    )
    result = evaluation.to_dict()
    if arguments.json:
        print_json(result)
    else:
        result["remarks"] += options.text_hint(arguments, data)
        _print_result(arguments.recipe, result, decision_lines(data), arguments.per_label)
    if arguments.predictions:
        write_predictions(arguments.predictions, evaluation.predictions)
        print(f"Wrote {arguments.predictions}.", file=sys.stderr)
    if not arguments.data:
        print(
            "\nThis data is generated. For real data, add --data emotions (a public set, downloaded once) "
            "or --data YOUR_FILE.csv --labels tags.",
            file=sys.stderr if arguments.json else sys.stdout,
        )


def _print_result(recipe: str, result: dict[str, Any], decisions: list[str], per_label: bool) -> None:
    data, folds = result["data"], len(result["folds"])
    print(
        f"{recipe} on {data['name']}: {data['rows']:,} rows, {data['features']:,} features, {data['labels']:,} labels"
    )
    for decision in decisions:
        print(printable(decision))
    print(f"{folds:,} fold{'s' * (folds > 1)} in {result['seconds']:.1f} s\n")
    rows = [
        [name, figures["mean"], figures["std"], "higher" if figures["greater_is_better"] else "lower"]
        for name, figures in result["metrics"].items()
    ]
    header, uncopied = ["metric", "mean", "std", "better"], result["without_near_copies"]
    if uncopied:
        header.insert(3, "without near-copies")
        for row, value in zip(rows, uncopied["metrics"].values()):
            row.insert(3, value)
    if folds == 1:  # One run has no deviation.
        for line in header, *rows:
            del line[2]
    print(aligned(header, rows))
    if uncopied:
        print(
            f"\n{uncopied['rows_left_out']:,} test rows have a near-copy among the training rows. For texts that are "
            f'really new, read the column "without near-copies", which is from the other {uncopied["rows"]:,}.'
        )
    if per_label:
        print("\n" + keyed_table("label", result["per_label"]))
    notes = [f"{what}, mean over folds: {count:,.1f}" for what, count in result["counts"].items()]
    if result["chosen"]:
        notes.append(f"chosen by tuning: {choices_text(result['chosen'])}")
    if data["unknown_cells"]:
        notes.append(
            f"not scored: {data['unknown_cells']:,} unknown cells, with {data['unlabelled_rows']:,} unlabelled rows"
        )
    notes += [f"not scored: {count:,} {what}" for what, count in result["skipped"].items()]
    if notes := notes + [remark for remark in result["remarks"] if remark not in decisions]:
        print("\n" + "\n".join(map(printable, notes)))
