"""Files for other tools: the folds, the training labels and our predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from labelweave.app.output.spreadsheet import Row, write_rows
from labelweave.app.output.tags import tags_cells
from labelweave.core.pipeline.folds import FoldTask
from labelweave.core.pipeline.predictions import Predictions

PLACE_COLUMNS = ("row", "repeat", "fold")
SCORE_PREFIX = "score_"


def write_predictions(path: str | Path, found: Predictions) -> None:
    """Scores are written in full, so that metrics worked out from the file equal ours."""
    places = np.column_stack([found.rows + 1, found.repeats, found.folds]).tolist()
    lines = zip(places, tags_cells(found.predicted, found.label_names), found.scores)
    write_rows(
        path,
        [*PLACE_COLUMNS, "tags", *(SCORE_PREFIX + name for name in found.label_names)],
        (([*map(str, place), tags], scores.tolist()) for place, tags, scores in lines),
    )


def write_test_rows(path: Path, tasks: Sequence[FoldTask]) -> None:
    places = sorted((task.repeat, row, task.fold) for task in tasks for row in task.test.tolist())
    write_rows(path, PLACE_COLUMNS, (((), (row + 1, repeat, fold)) for repeat, row, fold in places))


def write_training_rows(path: Path, tasks: Sequence[FoldTask]) -> None:
    """Each fold's labelled training rows, with their tags as the protocol leaves them."""

    def lines() -> Iterator[Row]:
        for task in tasks:
            labels = task.training_labels
            rows, labels = task.train[labels.labelled_rows], labels.take(labels.labelled_rows)
            cells = (tags_cells(marked, labels.names) for marked in (labels.positive, ~labels.known))
            for row, tags, unknown in zip(rows.tolist(), *cells):
                yield (str(row + 1), str(task.repeat), str(task.fold), tags, unknown), ()

    write_rows(path, [*PLACE_COLUMNS, "tags", "unknown"], lines())
