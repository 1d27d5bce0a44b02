"""The tables that end a report: times, what the models hold, what was not scored, and each label."""

from collections.abc import Iterator

import numpy as np

from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.sections import ResultTable, figure_text, plain_table
from labelweave.app.studies.significance import MOST_COMPARED
from labelweave.core.pipeline.evaluation import label_table
from labelweave.core.pipeline.folds import UNCHECKED_TAGS


def _time_tables(outcome: Outcome) -> Iterator[ResultTable]:
    """Earlier releases timed fitting and predicting together."""
    apart = any(fold.fit_seconds is not None for fold in outcome.folds)
    fields = {"fit": "fit_seconds", "predict": "predict_seconds"} if apart else {"fit and predict": "seconds"}
    for what, field in fields.items():
        seconds = outcome.averaged(lambda fold, field=field: getattr(fold, field))
        yield plain_table(f"seconds to {what}", f"Seconds to {what} one fold", outcome, seconds, 3)


def _skipped_tables(outcome: Outcome) -> Iterator[ResultTable]:
    def count_range(what: str, data: int) -> str:
        cells = [row[data] for row in outcome.cells if row[data].complete]
        counts = [sum(f.skipped.get(what, 0) for f in cell.finished if f.repeat == 0) for cell in cells]
        return (
            " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts))))
            if counts
            else "n/a"
        )

    # A stored fold also counts what was left out by metrics that this experiment does not ask for.
    truths = [cell.tasks[0].truth for cell in outcome.cells[0]]
    asked = {UNCHECKED_TAGS}.union(
        *(m.left_out(t, t.positive) for m in outcome.metrics.values() for t in truths)
    )
    if kinds := dict.fromkeys(what for fold in outcome.folds for what in fold.skipped if what in asked):
        rows = [
            [what, *(count_range(what, data) for data in range(len(outcome.data_names)))] for what in kinds
        ]
        note = "Summed over the folds of the first repeat. A range is over the recipes."
        yield ResultTable("not scored", "Not scored", ["What", *outcome.data_names], rows, notes=[note])


def _label_table(outcome: Outcome, data: int) -> ResultTable:
    cells = {title: row[data] for title, row in zip(outcome.titles, outcome.cells) if row[data].complete}
    columns = {
        title: label_table(
            cell.tasks[0].data.labels.names, np.sum([f.confusion for f in cell.finished], axis=0)
        )
        for title, cell in cells.items()
    }
    rows = [
        [
            name,
            *(
                figure_text(column[name]["f1"] if name in column else np.nan, 3)
                for column in columns.values()
            ),
        ]
        for name in dict.fromkeys(name for column in columns.values() for name in column)
    ]
    name = outcome.data_names[data]
    return ResultTable(
        f"labels of {name}", f"F1 of each label of {name}", ["Label", *columns], rows, detail=True
    )


def diagnostic_tables(outcome: Outcome, with_labels: bool) -> list[ResultTable]:
    tables = [*_time_tables(outcome), *_skipped_tables(outcome)]
    for name, values in outcome.counts().items():
        tables.append(plain_table(f"count of {name}", f"Mean count of {name}", outcome, values, 1))
    if with_labels and len(outcome.arms) <= MOST_COMPARED:
        tables += [_label_table(outcome, data) for data in range(len(outcome.data_names))]
    return [table for table in tables if table.rows]
