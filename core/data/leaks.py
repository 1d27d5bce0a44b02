"""Leaving columns out, and saying why."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from labelweave.core.data.decisions import ColumnOptions
from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.parts.interpreter import interpreters, settle


def without_leaks(table: Table, labels: Labels, chosen: Collection[str] = ()) -> Table:
    """A settled table without the features that give the labels away, unless the caller has `chosen` their role."""
    unused = {*table.with_role("id"), *table.with_role("ignore")}
    features = {*(table.number_names or ()), *table.cells} - unused
    suspects = features - {table.find(name) for name in chosen}
    reasons: dict[str, str] = {}
    for interpreter in interpreters() if suspects else ():
        reasons |= interpreter.find_leaks(table, labels, suspects - set(reasons))
    # With nothing else to learn from, it is the caller's feature.
    return leaving_out(table, reasons) if reasons and set(reasons) != features else table


def leaving_out(table: Table, reasons: Mapping[str, str]) -> Table:
    """A settled table in which these columns are ignored."""
    advice = {
        name: f"{reasons[name]}. --role {_argument(name, table.roles.get(name, 'number'))} puts it back"
        for name in table.names
        if name in reasons
    }
    ignoring = settle(table, ColumnOptions(dict.fromkeys(reasons, "ignore")))
    return replace(ignoring, left_out={**table.left_out, **advice})


def _argument(name: str, role: str) -> str:
    return f"{name}={role}" if re.fullmatch(r"[\w.-]+", name) else f'"{name}={role}"'


def left_out_remarks(table: Table) -> list[str]:
    """One sentence for each reason. Of many columns with the same reason, it shows how to put the first back."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        by_reason.setdefault(reason.partition(". ")[0], []).append(name)
    return [
        f"The column {first!r} is not a feature: {table.left_out[first]}."
        + (f" The same goes for {', '.join(map(repr, others))}." if others else "")
        for first, *others in by_reason.values()
    ]
