"""A saved model's answers, as `predict` gives them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from labelweave.app.insight.drift import strangers
from labelweave.app.insight.rows import stream_rows
from labelweave.core import Classifier, DataError, Floats, LabelweaveError, Model, Table, listed, name_key
from labelweave.core.parts.shortlist import names_by_row
from labelweave.plugins.readers.json_lines import table_of_records


def score_names(model: Model, top: int | None) -> list[str]:
    if top is None:
        return [f"score_{name}" for name in model.label_names]
    if top < 1:
        raise LabelweaveError(f"the number of best labels must be at least 1, not {top}")
    return [f"score_{rank + 1}" for rank in range(min(top, len(model.label_names)))]


def tags_and_scores(model: Model, table: Table, top: int | None) -> tuple[list[list[str]], Floats]:
    """Each row's labels and all its scores; or its `top` best labels and their scores, the best first."""
    if top is None:
        scores, margins = model.decide(table)
        return names_by_row(margins > 0, model.label_names), scores.round(6)
    best, scores = model.top(table, top)
    return np.array(model.label_names, object)[best].tolist(), scores.round(6)


def record_of_text(model: Model, text: str) -> dict[str, str]:
    roles = model.encoding.schema.feature_roles
    if len(texts := [name for name, role in roles.items() if role == "text"]) != 1:
        has = f"the text columns {listed(texts)}" if texts else "no text column"
        raise DataError(
            f"one text needs a model with one text column, and this has {has}. Pass a row with --data"
        )
    return {texts[0]: text}


def table_for(
    model: Model,
    records: Sequence[Mapping[str, Any]],
    rename: Mapping[str, str],
    source: str,
    **spellings: Any,
) -> Table:
    """Records as a table that conforms to the model. A key that they lack is a missing value, as in a file."""
    if not all(isinstance(record, Mapping) for record in records):
        raise DataError(f"{source}: a row must be an object in braces, with a value for each column's name")
    schema = model.encoding.schema
    raw = schema.unwrapped(table_of_records(records, source))
    raw = raw.renamed({old: new for old, new in rename.items() if raw.find(old)})
    missing = [name for name in schema.feature_names if raw.find(name) is None]
    if missing and len(missing) == len(schema.feature_names):
        raise DataError(f"{source}: it has none of the model's columns, which are {listed(missing)}")
    raw = raw.with_cells({name: np.full(len(raw), "", object) for name in missing})
    return next(stream_rows(model, raw, **spellings)).table


def answers_for(
    model: Model, table: Table, records: Sequence[Mapping[str, Any]], top: int | None
) -> list[dict[str, Any]]:
    names, ids = (
        score_names(model, top),
        [name for name in model.encoding.schema.id_names if name in table.cells],
    )
    answers, reasons = [], strangers(model, table).reasons
    for row, (tags, scores) in enumerate(zip(*tags_and_scores(model, table, top))):
        # An id goes back in the type that it came in.
        given = {name_key(str(key)): value for key, value in records[row].items()}
        answer = {name: given.get(name_key(name), table.cells[name][row] or None) for name in ids}
        answer |= {"tags": tags, **dict(zip(names, scores.tolist()))}
        answers.append(answer | ({"warning": reasons[row]} if reasons[row] else {}))
    return answers


def predict_records(
    model: Classifier,
    records: Sequence[Mapping[str, Any]],
    top: int | None = None,
    rename: Mapping[str, str] | None = None,
) -> list[dict[str, Any]]:
    """For each mapping from columns to values, one with its ids, `tags`, the scores, and perhaps a `warning`."""
    if not records:
        return []
    return answers_for(
        model.fitted, table_for(model.fitted, records, rename or {}, "the records"), records, top
    )
