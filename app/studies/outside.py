"""Reading another tool's predictions, and checking them against a study's folds."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from labelweave.app.studies.exchange import PLACE_COLUMNS, SCORE_PREFIX
from labelweave.core.data.cells import text_column
from labelweave.core.data.table import Table, name_key
from labelweave.core.errors import DataError, listed, nearest_name, quoted
from labelweave.core.numerics.arrays import Bools, Floats, Index
from labelweave.core.parts.settings import name_of
from labelweave.core.pipeline.folds import FoldTask
from labelweave.core.pipeline.opening import open_data

_COUNTING = "Rows count from 1, and repeats and folds from 0"
_STALE = "If the study's seed, folds or data changed after the file was made, make it again from splits/"
# The apostrophe with which our own files keep a spreadsheet from reading text as a formula.
_DEFUSING = re.compile(r"(^|[;,])'(?=[ \"]*[=+\-@])")


def read_predictions(file: Any, tasks: Sequence[FoldTask]) -> Iterator[tuple[Floats, Bools]]:
    """The scores and decisions of each task's test rows. `file` is a path or a data frame."""
    names = tasks[0].data.labels.names
    # For each repeat and row: the fold that tests it, and the line of the file that gives it.
    fold_of = np.full((tasks[-1].repeat + 1, len(tasks[0].data.table)), -1)
    for task in tasks:
        fold_of[task.repeat, task.test] = task.fold
    line_of = np.full(fold_of.shape, -1)
    score_blocks, decision_blocks, lines_read, source = [], [], 0, str(file)
    for _, table in open_data(file, whole=True):
        for line, (row, repeat, fold) in enumerate(_places(table, fold_of)):
            if problem := _misplacement(row, repeat, fold, fold_of):
                raise DataError(f"{table.place(line)}: {problem}. {_COUNTING}. {_STALE}")
            if line_of[repeat, row - 1] >= 0:
                raise DataError(f"{table.place(line)}: row {row} of repeat {repeat} is given a second time")
            line_of[repeat, row - 1] = lines_read + line
        score_blocks.append(_scores(table, names))
        decision_blocks.append(_decisions(table, names))
        lines_read, source = lines_read + len(table), table.source
    if len(missing := np.argwhere((fold_of >= 0) & (line_of < 0))):
        repeat = missing[0, 0]
        rows = (missing[missing[:, 0] == repeat, 1] + 1).tolist()
        raise DataError(
            f"{source}: in repeat {repeat}, it has no prediction for the tested row {listed(rows)}. {_STALE}"
        )
    scores, on = np.concatenate(score_blocks), np.concatenate(decision_blocks)
    needs_chances = "calibration_error" in map(name_of, tasks[0].recipe.evaluate.metrics)
    if needs_chances and not 0 <= scores.min() <= scores.max() <= 1:
        raise DataError(f"{source}: calibration_error needs scores from 0 to 1, and these lie outside that")
    lines = (line_of[task.repeat, task.test] for task in tasks)
    return ((scores[own], on[own]) for own in lines)


def _misplacement(row: int, repeat: int, fold: int, fold_of: Index) -> str | None:
    repeats, rows = fold_of.shape
    if not 0 <= repeat < repeats:
        return f"the study has no repeat {repeat}"
    if not 1 <= row <= rows:
        return f"there is no row {row} among the data's {rows:,}"
    if (own := fold_of[repeat, row - 1]) < 0:
        return f"row {row} is never tested"
    return (
        None if own == fold else f"row {row} of repeat {repeat} is tested in fold {own}, not in fold {fold}"
    )


def _places(table: Table, fold_of: Index) -> Iterator[tuple[int, ...]]:
    """Each line's row, repeat and fold. A file may leave out a column that could only be 0."""
    always_zero = {"repeat": len(fold_of) == 1, "fold": fold_of.max() == 0}
    columns = []
    for name in PLACE_COLUMNS:
        absent = always_zero.get(name) and not table.find(name)
        values = np.zeros(len(table)) if absent else _numbers(table, table.require(name))
        if (broken := values != values.round()).any():
            line = int(broken.argmax())
            raise DataError(f"{table.place(line, name)}: {values[line]:g} is not a whole number")
        columns.append(map(int, values.tolist()))
    return zip(*columns)


def _numbers(table: Table, column: str) -> Floats:
    cells = table.column(column)
    try:
        values = cells.astype(float)
    except (TypeError, ValueError):
        values = np.array([_number(text, column) for text in text_column(cells)])
    if (wrong := ~np.isfinite(values)).any():
        line = int(wrong.argmax())
        raise DataError(
            f"{table.place(line, column)}: {quoted(text_column(cells)[line])} is not a finite number"
        )
    return np.asarray(values)


def _number(text: str, column: str) -> float:
    """In a score a comma is the decimal mark, and in a row's number it parts the thousands."""
    with suppress(ValueError):
        return float(text.replace(",", "" if name_key(column) in PLACE_COLUMNS else "."))
    return np.nan


def _scores(table: Table, names: Sequence[str]) -> Floats:
    wanted, columns = {name_key(SCORE_PREFIX + name): name for name in names}, {}
    for column in table.names:
        key = name_key(column) if name_key(column) in wanted else name_key(_DEFUSING.sub(r"\1", column))
        if key in wanted:
            columns[wanted[key]] = column
        elif key.startswith(SCORE_PREFIX):
            label = column[len(SCORE_PREFIX) :]
            raise DataError(
                f"{table.source}: the column {column!r} is for no label of the data. "
                + nearest_name(label, names)
            )
    if missing := [SCORE_PREFIX + name for name in names if name not in columns]:
        raise DataError(
            f"{table.source}: it lacks the column {listed(missing)}. Every label needs its scores"
        )
    return np.column_stack([_numbers(table, columns[name]) for name in names])


def _decisions(table: Table, names: Sequence[str]) -> Bools:
    if (column := table.find("tags")) is None:
        raise DataError(f"{table.source}: it lacks the column 'tags', with each row's predicted labels")
    places = {name_key(name): place for place, name in enumerate(names)}
    on, known_cells = np.zeros((len(table), len(names)), bool), dict[str, list[int]]()
    for line, cell in enumerate(table.texts(column)):
        if cell not in known_cells:
            tags = _tags(cell.strip(), places)
            if unknown := [tag for tag in tags if name_key(tag) not in places]:
                raise DataError(
                    f"{table.place(line, column)}: the data has no label {quoted(unknown[0])}. "
                    + nearest_name(unknown[0], names)
                )
            known_cells[cell] = [places[name_key(tag)] for tag in tags]
        on[line, known_cells[cell]] = True
    return on


def _tags(cell: str, places: dict[str, int]) -> list[str]:
    """The labels are known, so the first reading of the cell that gives only labels is the right one."""
    readings = []
    for text in cell, _DEFUSING.sub(r"\1", cell):
        with suppress(ValueError, RecursionError):
            readings += [list(map(str, json.loads(text)))] if text.startswith("[") else []
        readings += [
            [text],
            text.split(";"),
            [item.strip(" '\"") for item in re.split(r"[;,|]", text.strip("[]"))],
        ]
    readings = [[tag for tag in reading if tag.strip()] for reading in readings]
    return next((tags for tags in readings if places.keys() >= set(map(name_key, tags))), readings[-1])
