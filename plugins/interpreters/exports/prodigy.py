"""Prodigy's `db-out`."""

from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.core import Interpreter, Table, cell_text, name_key
from labelweave.plugins.interpreters.exports.common import (
    Answer,
    agreed_by_item,
    as_export,
    as_list,
    shaped_like,
    values_of,
)

_TOOL = "Prodigy"
_BOOKKEEPING = {
    "answer",
    "options",
    "accept",
    "label",
    "spans",
    "tokens",
    "score",
    "priority",
    "flagged",
    "versions",
}
_BOOKKEEPING |= {"sessions", "view_id", "meta.score", "meta.pattern"}
_VERDICTS = {"accept": "yes", "reject": "no"}


class Prodigy(Interpreter):
    """Prodigy's multiple choices, and its yes-or-no answers about one label at a time."""

    def unwrap(self, table: Table) -> Table:
        item = table.find("_input_hash")
        if not (item or all(map(table.find, ("answer", "accept", "options")))):
            return table
        bookkeeping = {
            name for name in table.names if name in _BOOKKEEPING or name.startswith(("_", "config."))
        }
        with shaped_like(table, _TOOL):
            if table.find("accept") or not (table.find("label") and table.find("answer")):
                rows = zip(*(values_of(table, name) for name in ("answer", "accept", "options")))
                answers = [_choices(*row) for row in rows]
                answers = agreed_by_item(table, item, answers) if item else answers
                return as_export(
                    table, _TOOL, {"accept": answers} if table.find("accept") else {}, bookkeeping, item
                )
            return _one_label_at_a_time(as_export(table, _TOOL, {}, bookkeeping, item))


def _choices(answer: Any, accepted: Any, options: Any) -> Answer:
    """A rejected or ignored task says nothing. An option whose id is a number goes by its text."""
    if answer not in ("accept", None) or accepted is None:
        return None
    texts = {cell_text(option["id"]): option.get("text") for option in as_list(options)}
    return [(key.isdecimal() and texts.get(key)) or key for key in map(cell_text, as_list(accepted))]


def _one_label_at_a_time(table: Table) -> Table:
    """A yes/no column for each label, which is blank where nobody was asked."""
    columns: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for row, (label, answer) in enumerate(
        zip(table.texts(table.require("label")), values_of(table, "answer"))
    ):
        if label and answer in _VERDICTS:
            name = spelt.setdefault(name_key(label), f"label.{label}")
            if name not in columns:
                columns[name] = np.full(len(table), "", object)
            columns[name][row] = _VERDICTS[answer]
    table = table.without([table.require("label")]).with_cells(dict(sorted(columns.items())))
    left_out = {name: reason for name, reason in table.left_out.items() if table.find(name)}
    return replace(table, label_spec="label" if columns else None, left_out=left_out)
