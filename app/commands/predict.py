"""The `predict` command."""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain

import numpy as np

from labelweave import load_model
from labelweave.app.commands import options
from labelweave.app.insight.rows import Rows, identifiers, stream_rows
from labelweave.app.output.spreadsheet import Row, write_rows
from labelweave.core import Bools, Model, stage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", required=True, help=options.DATA_HELP)
    parser.add_argument("--out", metavar="FILE", help=".csv, .tsv or .xlsx (default: CSV on standard output)")
    parser.add_argument("--unlabelled", action="store_true", help="only the rows that have no labels yet")
    options.add_reading(parser, with_labels=False)


def tags_cells(on: Bools, names: Sequence[str]) -> list[str]:
    """Each row's labels, joined by semicolons; or as a JSON list, if a name holds a separator."""
    as_json = any(re.search(r"[;,|]", name) for name in names)
    keys = [row.tobytes() for row in np.packbits(on, axis=1)]
    cells = {}
    for key, row in dict(zip(keys, on)).items():
        tags = [names[j] for j in np.flatnonzero(row).tolist()]
        cells[key] = json.dumps(tags, ensure_ascii=False) if as_json else ";".join(tags)
    return [cells[key] for key in keys]


def _predicted(model: Model, chunks: Iterator[Rows], only_unlabelled: bool) -> Iterator[Row]:
    seen = 0
    for chunk in chunks:
        ids = identifiers(model, chunk.table, seen).values()
        seen += len(chunk.table)
        kept = np.flatnonzero(~chunk.labelled) if only_unlabelled else slice(None)
        with stage(f"{seen:,} rows"):
            scores, margins = model.decide(chunk.table[kept])
        texts = zip(*(column[kept] for column in ids), tags_cells(margins > 0, model.label_names))
        yield from zip(texts, (row.tolist() for row in scores.round(6)))


def run(arguments: Namespace) -> None:
    options.check_output(arguments.out, arguments.data, arguments.model)
    model = load_model(arguments.model).fitted
    chunks = stream_rows(model, arguments.data, arguments.unlabelled, **options.reading_options(arguments))
    with stage("reading the rows"):
        first = next(chunks)
    header = [*identifiers(model, first.table), "tags", *(f"score_{name}" for name in model.label_names)]
    # Rows that scroll past on the terminal are their own progress.
    with nullcontext() if arguments.out is None and sys.stdout.isatty() else stage("tagging"):
        write_rows(arguments.out, header, _predicted(model, chain([first], chunks), arguments.unlabelled))
    if arguments.out:
        print(f"Wrote {arguments.out}.", file=sys.stderr)
