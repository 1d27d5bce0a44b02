"""The files that a study leaves: results.csv, tables.tex, report.html and the plots."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from labelweave.app.output.figures import drawing, render
from labelweave.app.output.spreadsheet import Row, write_rows
from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.plots import plots_of
from labelweave.app.studies.render import as_html, as_latex, as_text
from labelweave.app.studies.tables import section_of
from labelweave.core import atomic_write, write_text


def _result_rows(outcomes: list[Outcome]) -> Iterator[Row]:
    for outcome in outcomes:
        for title, row in zip(outcome.titles, outcome.cells):
            for data, cell in zip(outcome.data_names, row):
                for fold in cell.finished:
                    for metric in outcome.directions:
                        value = fold.metrics[metric]
                        texts = outcome.experiment.name, title, data, str(fold.repeat), str(fold.fold), metric
                        yield texts, [value if value == value else ""]


def _save_plots(outcome: Outcome, number: int, folder: Path) -> dict[str, bytes]:
    folder.mkdir(exist_ok=True)
    pictures = {}
    with drawing():
        for name, figure in plots_of(outcome):
            stem = re.sub(r"[\W_]+", "-", f"{number} {name}".lower())[:100]
            pictures[name] = render(figure, "svg")
            figure.set_layout_engine("none")  # Laying out takes longer than drawing, and once is enough.
            for kind, content in ("svg", pictures[name]), ("pdf", render(figure, "pdf")):
                with atomic_write(folder / f"{stem}.{kind}") as stream:
                    stream.write(content)
    return pictures


def write_report(
    folder: Path, title: str, outcomes: list[Outcome], failures: list[str], versions: set[str]
) -> str:
    """Returns the tables as text."""
    header = ["experiment", "recipe", "data", "repeat", "fold", "metric", "value"]
    write_rows(folder / "results.csv", header, _result_rows(outcomes))
    sections = [section_of(outcome, with_labels=number == 0) for number, outcome in enumerate(outcomes)]
    write_text(folder / "tables.tex", as_latex(sections))
    notes = [f"Computed with {used}." for used in sorted(versions)]
    folds = [fold for outcome in outcomes for row in outcome.cells for cell in row for fold in cell.finished]
    notes += dict.fromkeys(remark for fold in folds for remark in fold.remarks)
    notes += dict.fromkeys(f"Not scored: {what}." for fold in folds for what in fold.skipped)
    if find_spec("matplotlib"):
        for number, (section, outcome) in enumerate(zip(sections, outcomes), 1):
            section.figures.update(_save_plots(outcome, number, folder / "plots"))
    else:
        notes.append("There are no plots, because labelweave's `plots` extra (matplotlib) is not installed.")
    write_text(folder / "report.html", as_html(title, sections, failures, notes))
    return as_text(sections)
