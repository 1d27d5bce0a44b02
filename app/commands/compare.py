"""The `compare` command."""

import sys
from argparse import ArgumentParser, Namespace

from labelweave import compare
from labelweave.app.commands import options
from labelweave.app.output.progress import show_folds


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("study", metavar="STUDY", help="a path, or a bundled study's name")
    parser.add_argument(
        "--out", required=True, metavar="DIR", help="where results are kept; a rerun resumes there"
    )
    parser.add_argument("--fresh", action="store_true", help="recompute the folds that are already stored")
    parser.add_argument(
        "--predictions", action="store_true", help="also write each recipe's tags and scores as CSV files"
    )
    options.add_workers(parser)


def run(arguments: Namespace) -> int:
    try:
        result = compare(
            arguments.study,
            arguments.out,
            jobs=arguments.jobs,
            executor=options.executor(arguments),
            fresh=arguments.fresh,
            predictions=arguments.predictions,
            progress=show_folds,
        )
    except KeyboardInterrupt:
        print(
            f"\ninterrupted. Finished folds are kept in {arguments.out}; run again to resume.",
            file=sys.stderr,
        )
        return 130
    print(result.text)
    for failure in result.failures:
        print(f"failed: {failure}", file=sys.stderr)
    print(
        f"{result.computed:,} folds computed, {result.reused:,} reused, {len(result.failures):,} failed. "
        f"Wrote report.html, results.csv and the LaTeX tables in {arguments.out}.",
        file=sys.stderr,
    )
    return 1 if result.failures else 0
