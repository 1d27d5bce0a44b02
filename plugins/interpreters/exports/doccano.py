"""doccano's JSON and JSON Lines exports. Its CSV is a plain table whose tags are joined by `#`."""

from labelweave.core import Interpreter, Table
from labelweave.plugins.interpreters.exports.common import as_export, shaped_like, values_of
from labelweave.plugins.interpreters.lists import item_names


class Doccano(Interpreter):
    """doccano writes `[]` for a row that nobody has looked at, so there it is a blank."""

    def unwrap(self, table: Table) -> Table:
        column = next((name for name in ("label", "cats") if name in table.cells), None)
        if column is None or not {"id", "text", "Comments"} <= set(table.names):
            return table
        labels = values_of(table, column)
        if not all(isinstance(value, list) for value in labels + values_of(table, "Comments")):
            return table
        with shaped_like(table, "doccano"):
            answers = [item_names(value) or None for value in labels]
        return as_export(
            table, "doccano, in which [] is a blank", {column: answers}, ["Comments", "entities"]
        )
