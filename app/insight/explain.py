"""What a model learned, and why a row got its labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from labelweave.app.insight.rows import all_rows, identifiers
from labelweave.core import (
    UNSPACED,
    Classifier,
    DataError,
    Floats,
    Model,
    Nested,
    Table,
    all_remarks,
    all_tallies,
    counted,
    name_of,
)
from labelweave.core.numerics.arrays import is_sparse, logit

_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\W{UNSPACED}]+(?:['’]\w+)?")
_MOST_CHANGES = 1000
_SHOWN = 5


def explain(model: Classifier, data: Any = None, rows: Sequence[int] | None = None) -> dict[str, Any]:
    """The model's summary; with data, also the reasons for each of `rows` (from 0; the first three by default)."""
    fitted = model.fitted
    summary = fitted.predictor.summary(fitted.label_names)
    if fitted.estimate:
        summary = fitted.estimate.summary(fitted.label_names) | summary
    if "exemplars" in summary:
        summary["exemplars"] = {
            name: [_training_row(fitted, row) for row in own] for name, own in summary["exemplars"].items()
        }
    head = {
        "method": name_of(model.recipe_.method),
        "training_rows": fitted.rows,
        "labelled_rows": fitted.labelled_rows,
    }
    result = head | summary | {"counts": all_tallies(fitted), "remarks": all_remarks(fitted)}
    if data is not None:
        table = all_rows(model, data).table
        names = next(iter(identifiers(fitted, table).values()))
        rows = range(min(3, len(table))) if rows is None else rows
        if outside := [row for row in rows if not 0 <= row < len(table)]:
            raise DataError(
                f"{table.source}: it has {len(table):,} rows, so there is no row at position {outside[0]}"
            )
        result["rows"] = [
            {"row": names[row], "labels": _reasons(fitted, table[[row]])} for row in counted("row", rows)
        ]
    return result


def _training_row(model: Model, row: int) -> str:
    return (model.training_ids[row] if row < len(model.training_ids) else "") or f"row {row + 1}"


def _without_word(text: str, word: str) -> str:
    return _WORD.sub(lambda found: "" if found[0].casefold() == word else found[0], text)


def _without_each(row: Table) -> tuple[list[str], Table]:
    """Copies of one row, each with one word left out, or one other value made missing or zero."""
    changes: list[tuple[str, str | int, Any]] = []
    for name, values in row.cells.items():
        if row.roles[name] == "text":
            for word in dict.fromkeys(word.casefold() for word in _WORD.findall(values[0])):
                if len(changes) < _MOST_CHANGES // 2:
                    changes.append((f'"{word}"', name, _without_word(values[0], word)))
        elif row.roles[name] == "category":
            changes.append((f"{name} = {values[0]}", name, "\0"))
        elif row.roles[name] == "list":
            items = getattr(values[0], "value", ())
            for item in list(dict.fromkeys(items))[: _MOST_CHANGES // 10]:
                others = Nested.of(values[0], [other for other in items if other != item])
                changes.append((f"{name} has {item}", name, others))
        elif row.roles[name] in ("date", "vector"):
            changes.append((name, name, np.nan))
    sparse_row = is_sparse(row.numbers)
    for j in (row.numbers.indices.tolist() if sparse_row else range(row.numbers.shape[1]))[:_MOST_CHANGES]:
        title = row.number_names[j] if row.number_names else f"feature {j + 1}"
        changes.append((f"{title} = {row.numbers[0, j]:g}", j, 0.0 if sparse_row else np.nan))
    copies = row[np.zeros(len(changes), int)]
    for number, (_, column, value) in enumerate(changes):
        if isinstance(column, str):
            copies.cells[column][number] = value
        else:
            copies.numbers[number, column] = value
    return [title for title, _, _ in changes], copies


def _strongest(names: Sequence[str], weights: Floats) -> dict[str, float]:
    return {
        names[i]: float(weights[i]) for i in np.argsort(-weights, kind="stable")[:_SHOWN] if weights[i] > 1e-9
    }


def _reasons(model: Model, row: Table) -> dict[str, Any]:
    """For the labels that are on, or else the best one: what raised the log-odds most."""
    scores, margins = (values[0] for values in model.decide(row))
    titles, copies = _without_each(row)
    falls = logit(scores) - logit(model.decide(copies)[0])
    influence = model.predictor.influence(model.encoding.transform(row))
    reasons = {}
    for j in [j for j in np.argsort(-scores) if margins[j] > 0] or [scores.argmax()]:
        found = {
            "score": float(scores[j]),
            "on": bool(margins[j] > 0),
            "evidence": _strongest(titles, falls[:, j]),
        }
        if influence is not None:
            top = np.argsort(-influence[1][:, j])[:_SHOWN]
            found["training_rows"] = _strongest(
                [_training_row(model, i) for i in influence[0][top]], influence[1][top, j]
            )
        reasons[model.label_names[j]] = found
    return reasons
