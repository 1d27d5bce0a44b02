"""What is said of each row of a sheet."""

from dataclasses import dataclass, field

import numpy as np

from labelweave.app.insight.drift import Drift
from labelweave.app.insight.rows import Rows
from labelweave.app.insight.trust import Trust
from labelweave.core import Floats, Index
from labelweave.core.parts.shortlist import names_by_row

STATUSES = ("given", "doubtful", "accepted", "review", "next")


@dataclass
class Verdicts:
    """The first four have an entry for each row. `bounds` is as in `Trust.assured`.

    `expected` covers the unlabelled rows, less the `uncovered` ones whose columns have changed.
    """

    tags: list[list[str]]
    statuses: list[str]
    confidences: Floats
    notes: list[str]
    trust: Trust | None = None
    expected: dict[str, float] | None = None
    uncovered: int = 0
    bounds: Floats = field(default_factory=lambda: np.zeros(0))
    drift: Drift | None = None
    by_latest_rows: bool = False
    partly_checked: int = 0
    unchecked: int = 0

    @classmethod
    def unjudged(cls, rows: Rows) -> "Verdicts":
        """The given tags, taken on trust, and every other row for review."""
        count, labels = len(rows.table), rows.labels
        tags = [[] for _ in range(count)] if labels is None else names_by_row(labels.listed, labels.names)
        statuses = ["given" if labelled else "review" for labelled in rows.labelled]
        return cls(tags, statuses, rows.labelled * 1.0, [""] * count)

    def mark(self, rows: Index, status: str) -> None:
        for row in rows.tolist():
            self.statuses[row] = status
