"""How new rows differ from those that a model learned from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from labelweave.core import Bools, Model, Table, listed
from labelweave.core.pipeline.profile import Categories, Oddity, Profile

_RARE = 0.02
_EXAMPLES = 3
_OF_COLUMN = {
    "unseen": "holds values that no labelled row had",
    "blank": "is blank",
    "foreign": "holds text whose words the labelled rows lack, as in another language,",
    "extreme": "holds numbers far outside those of the labelled rows",
    "shifted": "has shifted out of the labelled rows' usual range",
}
_OF_ROW = {
    "unseen": "No labelled row has this value of {}.",
    "blank": "{} is blank, unlike in the labelled rows.",
    "foreign": "The words in {} are new to the model.",
    "extreme": "{} is far outside the labelled rows' range.",
    "shifted": "{} has shifted out of the labelled rows' usual range.",
}


def _profile_of(model: Model) -> Profile:
    """A model that has none still knows its categories."""
    if model.profile:
        return model.profile
    roles, blank = model.encoding.schema.feature_roles, np.array([""], object)
    categories = tuple(
        Categories(np.ones(coder.encode(blank).shape[1], bool), 2 * _RARE)
        if roles[name] == "category"
        else None
        for name, coder in model.encoding.coders
    )
    named = dict.fromkeys(name for name, role in roles.items() if role == "category")
    return Profile(None, tuple((name, 1.0) for name in named), categories, ())


@dataclass
class Change:
    """One kind of oddity in one column, over all the rows so far."""

    column: str
    kind: str
    usual: float
    rows: int = 0
    values: Counter[str] = field(default_factory=Counter)

    def stands_out(self, total: int, columns: int) -> bool:
        """Whether it is common, and commoner than chance would make it in one of so many columns."""
        share, is_shift = self.rows / total, self.kind == "shifted"
        if share <= self.usual + (0.45 if is_shift else 0.2) * (1 - self.usual):
            return False
        sides = (share, self.usual), (1 - share, 1 - self.usual)
        surprise = total * sum(seen * np.log(seen / usual) for seen, usual in sides if seen)
        return bool(surprise > (7 if is_shift else 3) + np.log(columns))


class Drift:
    """Counts oddities over one table or a stream of them."""

    def __init__(self, model: Model) -> None:
        self.encoding, self.profile, self.total = model.encoding, _profile_of(model), 0
        self._changes: dict[tuple[str, str], Change] = {}

    def add(self, table: Table) -> list[Oddity]:
        """Count a table that conforms to the model, and return its oddities."""
        oddities = [odd for odd in self.profile.oddities(table, self.encoding) if odd.rows.any()]
        self.total += len(table)
        for odd in oddities:
            change = self._changes.setdefault((odd.column, odd.kind), Change(odd.column, odd.kind, odd.usual))
            change.rows += int(odd.rows.sum())
            if odd.kind == "unseen" and len(change.values) < 1000:
                change.values.update(table.cells[odd.column][odd.rows].tolist())
        return oddities

    @property
    def changes(self) -> list[Change]:
        """Those that stand out, one for each column."""
        schema, found = self.encoding.schema, dict[str, Change]()
        columns = len(schema.feature_roles) or schema.width
        for change in sorted(self._changes.values(), key=lambda change: change.kind == "shifted"):
            if change.stands_out(self.total, columns):
                found.setdefault(change.column, change)
        return list(found.values())

    @property
    def unseen_values(self) -> dict[str, dict[str, int]]:
        """Each column's commonest new categories, however few rows hold them."""
        changes = self._changes.values()
        return {change.column: dict(change.values.most_common(20)) for change in changes if change.values}

    def summary(self) -> list[dict[str, Any]]:
        return [
            {"column": change.column, "kind": change.kind, "share": change.rows / self.total}
            for change in self.changes
        ]

    def sentences(self, most: int = 6) -> list[str]:
        changes, lines = self.changes, []
        for change in changes[:most]:
            common = [value for value, _ in change.values.most_common(_EXAMPLES)]
            lines.append(
                f"The column {change.column!r} {_OF_COLUMN[change.kind]} in {change.rows:,} of {self.total:,} rows"
                + (f", such as {listed(common)}." if common else ".")
            )
        if rest := [change.column for change in changes[most:]]:
            lines.append(f"The columns {listed(rest)} have changed too.")
        return lines


@dataclass(frozen=True)
class Strangers:
    """`reasons` has a sentence for each row that the model cannot be trusted on, and "" for the others.

    `changed` marks those among them whose column has changed as a whole, so that no estimate holds for them.
    """

    drift: Drift
    reasons: list[str]
    changed: Bools


def strangers(model: Model, table: Table) -> Strangers:
    drift, reasons = Drift(model), np.full(len(table), "", object)
    oddities, changed = drift.add(table), np.zeros(len(table), bool)
    columns = {change.column for change in drift.changes}
    for odd in reversed(oddities):
        in_changed_column = odd.column in columns and (odd.kind != "blank" or odd.usual < 0.5)
        if in_changed_column or odd.kind == "foreign" or (odd.usual < _RARE and odd.kind != "shifted"):
            reasons[odd.rows] = _OF_ROW[odd.kind].format(repr(odd.column))
            changed |= odd.rows & in_changed_column
    return Strangers(drift, reasons.tolist(), changed)
