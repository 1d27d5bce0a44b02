"""A report's contents, before they are set as text, HTML or LaTeX."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from labelweave.app.studies.outcome import Outcome
from labelweave.core.numerics.arrays import Floats


@dataclass(frozen=True)
class ResultTable:
    """`name` is for its file and label. `best` holds (row, column) places, and `breaks` the rows that start a level.

    A `detail` is left out of the terminal and folded in HTML.
    """

    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    best: set[tuple[int, int]] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    detail: bool = False
    flush_left: bool = False
    breaks: set[int] = field(default_factory=set)

    @property
    def note(self) -> str:
        return " ".join(self.notes)

    def marked(self, plain: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [bold % plain(cell) if (i, j) in self.best else plain(cell) for j, cell in enumerate(row)]
            for i, row in enumerate(self.rows)
        ]


@dataclass(frozen=True)
class Section:
    """One experiment. Its figures are SVG, and the first is shown with the findings."""

    name: str
    protocol: str
    findings: list[str]
    tables: list[ResultTable]
    diagnostics: list[ResultTable]
    figures: dict[str, bytes] = field(default_factory=dict)
    diagnostic_figures: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    title: str
    data_sets: ResultTable
    sections: list[Section]
    failures: list[str]
    releases: list[str]  # Sentences on the results that an earlier release computed.
    notes: list[str]


def figure_text(value: float, digits: int) -> str:
    return "n/a" if np.isnan(value) else f"{value:,.{digits}f}"


def least_places(losses: Floats) -> set[tuple[int, int]]:
    """The places of each column's lowest values, in a table whose first column holds names."""
    rows, columns = np.nonzero(losses == np.fmin.reduce(losses, axis=0))
    return {(int(row), int(column) + 1) for row, column in zip(rows, columns)} if len(losses) > 1 else set()


def plain_table(name: str, caption: str, outcome: Outcome, values: Floats, digits: int) -> ResultTable:
    """A figure for each arm and data set."""
    rows = [
        [title, *(figure_text(value, digits) for value in row)] for title, row in zip(outcome.titles, values)
    ]
    return ResultTable(name, caption, ["Recipe", *outcome.data_names], rows)


def level_by_level(
    outcome: Outcome, tables_of: Callable[[Outcome], Iterator[ResultTable]]
) -> list[ResultTable]:
    """Each level's tables. Those of one name are set below each other, as one."""
    named: dict[str, dict[str, ResultTable]] = {}
    for level in outcome.levels:
        for table in tables_of(level):
            named.setdefault(table.name, {})[level.level or ""] = table
    return [_stacked(tables) for tables in named.values()]


def _stacked(tables: dict[str, ResultTable]) -> ResultTable:
    if "" in tables:
        return tables[""]
    widest = max(tables.values(), key=lambda table: len(table.header))
    shared = [note for note in widest.notes if all(note in table.notes for table in tables.values())]
    rows, best, breaks, notes = list[list[str]](), set(), set(), list(shared)
    for level, table in tables.items():
        best |= {(len(rows) + row, column) for row, column in table.best}
        breaks.add(len(rows))
        padding = [""] * (len(widest.header) - len(table.header))
        rows += [[f"{name} ({level})", *cells, *padding] for name, *cells in table.rows]
        if own := [note for note in table.notes if note not in shared]:
            notes.append(f"At {level}: {' '.join(own)}")
    return replace(widest, rows=rows, best=best, breaks=breaks - {0}, notes=notes)
