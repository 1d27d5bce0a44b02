"""What tagging a sheet found, and the forms that it is given out in."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

from labelweave.app.insight.rows import Rows
from labelweave.app.tagging import sentences
from labelweave.app.tagging.verdicts import STATUSES, Verdicts
from labelweave.core import Classifier, Index, listed, write_text
from labelweave.core.data.schema import TAGGING_COLUMNS


@dataclass(frozen=True, repr=False)
class Tagging:
    """`rows` and `verdicts` have one entry for each item, and `items` says which item each row of the file is."""

    data: Any
    file_options: dict[str, Any]
    target: float
    rows: Rows
    items: Index
    verdicts: Verdicts
    model: Classifier | None
    about: list[str] = field(default_factory=list)
    curve: Callable[[], list[tuple[int, float]]] | None = None

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """The four columns, with a value for each row of data."""
        found, decisions = self.verdicts, self.rows.table.decisions
        cells = {tags: decisions.tags_cell(tags) if tags else "" for tags in set(map(tuple, found.tags))}
        values = (
            [cells[tuple(tags)] for tags in found.tags],
            found.statuses,
            found.confidences.round(4).tolist(),
            found.notes,
        )
        items = self.items.tolist()
        return {name: [column[item] for item in items] for name, column in zip(TAGGING_COLUMNS, values)}

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = Counter(self.columns["lw_status"])
        return {status: counts[status] for status in STATUSES}

    @cached_property
    def label_columns(self) -> list[str]:
        reading = self.rows.table.decisions.labels
        return list(reading.columns) if reading else []

    @property
    def _warnings(self) -> list[str]:
        lacks_labels = self.model is not None and self.rows.labels is None and self.label_columns
        absent = (
            f"The sheet has no column {listed(self.label_columns, 3)}, so every row counts as unlabelled. If its tags "
            "are in another column, name that with --rename OLD=NEW."
        )
        return [absent] * bool(lacks_labels) + sentences.changes(self.verdicts)

    @cached_property
    def lines(self) -> list[str]:
        """The headline, what was accepted, and what to do next."""
        return [
            sentences.headline(self.verdicts, self.counts, self.model.fitted if self.model else None),
            *self._warnings,
            *sentences.acceptance(self.verdicts, self.counts, self.target),
            *sentences.to_do(self.verdicts, self.counts, self.label_columns),
        ]

    @property
    def summary(self) -> dict[str, Any]:
        """What `tag --json` prints."""
        drift = self.verdicts.drift
        return {
            "rows": self.counts,
            "expected": self.verdicts.expected or dict.fromkeys(("micro_f1", "precision", "recall")),
            "target": self.target,
            "changed_columns": drift.summary() if drift else [],
            "lines": self.lines,
            "notes": self.about,
        }

    @property
    def _as_read(self) -> dict[str, Any]:
        table = self.rows.table
        lines = table.lines if len(table) == len(self.items) else None
        return self.file_options | {
            "decimal": "," if "," in table.spellings.values() else ".",
            "lines": lines,
        }

    @cached_property
    def frame(self) -> Any:
        """The sheet as a data frame, with the four columns. A pandas frame has the summary in `attrs`."""
        from labelweave.app.sheets.frames import tagged_frame

        frame = tagged_frame(self.data, self._as_read, self.columns)
        if hasattr(frame, "attrs"):
            frame.attrs["labelweave"] = self.summary
        return frame

    def write(self, path: str | os.PathLike[str]) -> None:
        """The sheet with the four columns, in the format that the path's ending names."""
        from labelweave.app.sheets.writing import write_sheet

        write_sheet(path, self.data, self._as_read, self.columns)

    @cached_property
    def page(self) -> str:
        from labelweave.app.tagging.report import report_page

        return report_page(
            self.rows, self.verdicts, self.model, self.summary, self.curve() if self.curve else None
        )

    def report(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.page)

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{escape(self.page)}" style="width:100%;height:40rem;border:0"></iframe>'
        )
