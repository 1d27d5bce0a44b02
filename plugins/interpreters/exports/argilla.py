"""Argilla's exports, of version 2 and of both kinds of data set in version 1."""

import re
from typing import Any

from labelweave.core import Interpreter, Table, cell_text
from labelweave.plugins.interpreters.exports.common import (
    Answer,
    agreed,
    as_export,
    as_list,
    shaped_like,
    values_of,
    without_prefixes,
)

_TOOL = "Argilla"
_BOOKKEEPING = re.compile(
    r"status|_server_id|inserted_at|updated_at|(responses|suggestions)(\..*)?|.*\.(responses|suggestion)(\..*)?"
    r"|.*-suggestion(-metadata.*)?"
)
_FIRST_BOOKKEEPING = re.compile(
    r"(prediction|annotation)_agent|prediction|multi_label|status|event_timestamp|search_keywords"
    r"|(metrics|explanation)(\..*)?"
)


class Argilla(Interpreter):
    """Argilla's submitted responses. Its suggestions are a model's, and are left out."""

    def unwrap(self, table: Table) -> Table:
        with shaped_like(table, _TOOL):
            if all(map(table.find, ("annotation", "annotation_agent", "multi_label"))):
                return _text_classification(table)
            nested = [name for name in table.names if name.startswith("responses.")]
            flat = [name for name in table.names if name.endswith(".responses")]
            feedback = [name for name in table.names if f"{name}-suggestion" in table.cells]
            has_fields = any(name.startswith("fields.") for name in table.names)
            is_flat = any(f"{name}.users" in table.cells for name in flat)
            if not (table.find("_server_id") or (nested and has_fields) or is_flat or feedback):
                return table
            questions = {
                name.removeprefix("responses."): list(map(_responses, values_of(table, name)))
                for name in nested + feedback
            }
            for name in flat:
                rows = zip(values_of(table, name), values_of(table, f"{name}.status"))
                questions[name.removesuffix(".responses")] = [_flat_responses(*row) for row in rows]
        bookkeeping = list(filter(_BOOKKEEPING.fullmatch, table.names))
        return without_prefixes(
            as_export(table, _TOOL, questions, bookkeeping), "fields", "metadata", "vectors"
        )


def _answer(value: Any, status: Any) -> Answer:
    """A draft or a discarded response is none. Nor are spans and rankings, which are lists of objects."""
    items = as_list(value)
    if value is None or status not in (None, "submitted") or any(isinstance(item, dict) for item in items):
        return None
    return list(map(cell_text, items))


def _responses(responses: Any) -> Answer:
    return agreed([_answer(response["value"], response.get("status")) for response in as_list(responses)])


def _flat_responses(values: Any, statuses: Any) -> Answer:
    values = as_list(values)
    return agreed(list(map(_answer, values, as_list(statuses) or [None] * len(values))))


def _text_classification(table: Table) -> Table:
    rows = zip(values_of(table, "annotation"), values_of(table, "status"))
    answers = [None if status == "Discarded" else _answer(value, None) for value, status in rows]
    bookkeeping = list(filter(_FIRST_BOOKKEEPING.fullmatch, table.names))
    # `inputs.text` repeats `text`, unless that is empty.
    if table.find("inputs.text") and table.find("text"):
        table = table.without(["inputs.text" if any(values_of(table, "text")) else "text"])
    return without_prefixes(as_export(table, _TOOL, {"annotation": answers}, bookkeeping), "inputs")
