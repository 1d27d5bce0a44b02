"""Jira's CSV export."""

import re
from dataclasses import replace

from labelweave.core import Interpreter, Nested, Table, text_column


class Jira(Interpreter):
    """Jira repeats a field's column for each of its values. They become one list, however many an export has."""

    def unwrap(self, table: Table) -> Table:
        if not (table.find("Issue key") and table.find("Summary")):
            return table
        fields: dict[str, list[str]] = {}
        for name in table.cells:
            if (repeat := re.fullmatch(r"(.+)\.\d+", name)) and repeat[1] in table.cells:
                fields.setdefault(repeat[1], [repeat[1]]).append(name)
        lists = {
            field: text_column(map(_as_list, zip(*map(table.texts, columns))))
            for field, columns in fields.items()
        }
        table = table.without([name for columns in fields.values() for name in columns[1:]]).with_cells(lists)
        return replace(table, decisions=replace(table.decisions, export="Jira"))


def _as_list(cells: tuple[str, ...]) -> str:
    """A list of one has that value's own text, as it has in an export where the field is not repeated."""
    values = list(filter(str.strip, cells))
    return Nested.of("\n".join(values), values) if values else ""
