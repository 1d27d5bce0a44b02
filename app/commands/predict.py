"""The `predict` command."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from decimal import Decimal
from itertools import chain
from pathlib import Path

import numpy as np

from labelweave import load_model
from labelweave.app.commands import options
from labelweave.app.insight.answers import (
    answers_for,
    record_of_text,
    score_names,
    table_for,
    tags_and_scores,
)
from labelweave.app.insight.drift import Drift
from labelweave.app.insight.rows import Rows, identifiers, stream_rows
from labelweave.app.output.spreadsheet import Row, json_line, write_rows
from labelweave.app.output.tags import joined_tags
from labelweave.app.output.terminal import printable
from labelweave.core import DataError, LabelweaveError, Model, stage
from labelweave.core.data.files import MAX_LINE_CHARACTERS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument(
        "--data", help=f"{options.DATA_HELP}; or - for JSON Lines in and out, a line at a time"
    )
    given.add_argument("--text", help="one text, for a model with one text column")
    parser.add_argument(
        "--out", metavar="FILE", help=".csv, .tsv, .xlsx or .jsonl (default: CSV on standard output)"
    )
    parser.add_argument(
        "--top", type=int, metavar="K", help="the K best labels and their scores, the best first"
    )
    parser.add_argument("--unlabelled", action="store_true", help="only the rows that have no labels yet")
    options.add_rename(parser)
    options.add_reading(parser, with_labels=False)


def _predicted(model: Model, chunks: Iterator[Rows], arguments: Namespace, drift: Drift) -> Iterator[Row]:
    seen, as_lists = 0, Path(arguments.out or "").suffix.lower() == ".jsonl"
    for chunk in chunks:
        ids = identifiers(model, chunk.table, seen).values()
        seen += len(chunk.table)
        kept = np.flatnonzero(~chunk.labelled) if arguments.unlabelled else slice(None)
        with stage(f"{seen:,} rows"):
            tags, scores = tags_and_scores(model, table := chunk.table[kept], arguments.top)
            drift.add(table)
        texts = zip(
            *(column[kept] for column in ids), tags if as_lists else joined_tags(tags, model.label_names)
        )
        yield from zip(texts, (row.tolist() for row in scores))


def _answer_lines(model: Model, arguments: Namespace) -> int:
    """One line out for each line in. A bad line gets an error in its place, and the others go on."""
    rename, number, failures = options.renames(arguments), 0, 0
    while line := sys.stdin.buffer.readline(MAX_LINE_CHARACTERS):
        number += 1
        source = f"standard input, line {number}"
        if len(line) == MAX_LINE_CHARACTERS:
            raise DataError(f"{source}: a line may hold at most {len(line):,} bytes")
        if not line.strip():
            continue
        try:
            records = [
                json.loads(line.decode(arguments.encoding).removeprefix("\ufeff"), parse_float=Decimal)
            ]
            conventions = {"decimal": arguments.decimal, "dates": arguments.dates}
            table = table_for(model, records, rename, source, **conventions)
            answer = answers_for(model, table, records, arguments.top)[0]
            text = json_line(
                answer if set(answer) & set(model.encoding.schema.id_names) else {"row": number} | answer
            )
        except (ValueError, LookupError, RecursionError) as error:
            problem = (
                str(error) if isinstance(error, LabelweaveError) else f"{source}: it is not JSON: {error}"
            )
            text, failures = json_line({"row": number, "error": problem}), failures + 1
            print(f"error: {printable(problem)}", file=sys.stderr)
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    return 2 if failures else 0


def run(arguments: Namespace) -> int:
    options.check_output(arguments.out, arguments.data or "", arguments.model)
    model = load_model(arguments.model).fitted
    scores = score_names(model, arguments.top)
    if arguments.data == "-":
        if arguments.out or arguments.unlabelled:
            raise LabelweaveError(
                "--data - answers every line on standard output, so leave out --out and --unlabelled"
            )
        return _answer_lines(model, arguments)
    if arguments.text is None:
        reading = options.reading_options(arguments)
        chunks = stream_rows(
            model, arguments.data, arguments.unlabelled, rename=options.renames(arguments), **reading
        )
    else:
        chunks = iter(
            [Rows(table_for(model, [record_of_text(model, arguments.text)], {}, "--text"), np.zeros(1, bool))]
        )
    with stage("reading the rows"):
        first = next(chunks)
    header, drift = [*identifiers(model, first.table), "tags", *scores], Drift(model)
    # Rows that scroll past on the terminal are their own progress.
    with nullcontext() if arguments.out is None and sys.stdout.isatty() else stage("tagging"):
        write_rows(arguments.out, header, _predicted(model, chain([first], chunks), arguments, drift))
    for line in drift.sentences():
        print(f"warning: {printable(line)} Their tags may be wrong.", file=sys.stderr)
    if arguments.out:
        print(f"Wrote {arguments.out}.", file=sys.stderr)
    return 0
