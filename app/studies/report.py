"""Putting a study's report together, and writing its files."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from labelweave.app.output.figures import drawing, render
from labelweave.app.output.spreadsheet import Row, write_rows
from labelweave.app.studies import latex
from labelweave.app.studies.diagnostics import diagnostic_tables
from labelweave.app.studies.findings import findings_of, protocol_text
from labelweave.app.studies.layout import Layout
from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.p_tables import significance_tables
from labelweave.app.studies.plots import diagnostic_plots_of, plots_of
from labelweave.app.studies.render import as_html
from labelweave.app.studies.sections import Report, Section, level_by_level
from labelweave.app.studies.tables import data_table, result_tables, tuning_tables, uncopied_tables
from labelweave.app.studies.wording import Stems
from labelweave.core.data.files import atomic_write, write_text
from labelweave.core.pipeline.folds import VERSIONS, FoldResult

_PLACE = ["experiment", "recipe", "data", "repeat", "fold"]


def _placed_folds(outcomes: list[Outcome]) -> Iterator[tuple[Outcome, list[str], FoldResult]]:
    for outcome in outcomes:
        for title, row in zip(outcome.titles, outcome.cells):
            for data, cell in zip(outcome.data_names, row):
                for fold in cell.finished:
                    yield (
                        outcome,
                        [outcome.experiment.name, title, data, str(fold.repeat), str(fold.fold)],
                        fold,
                    )


def _result_rows(outcomes: list[Outcome]) -> Iterator[Row]:
    for outcome, place, fold in _placed_folds(outcomes):
        for metric in outcome.metrics:
            value = fold.metrics[metric]
            yield (
                [*place, metric],
                [value if value == value else None, fold.fit_seconds, fold.predict_seconds],
            )


def _write_folds(layout: Layout, outcomes: list[Outcome]) -> None:
    write_rows(
        layout.results, [*_PLACE, "metric", "value", "fit_seconds", "predict_seconds"], _result_rows(outcomes)
    )
    choices: list[Row] = [
        ([*place, *choice], ())
        for _, place, fold in _placed_folds(outcomes)
        for choice in fold.chosen.items()
    ]
    if choices:
        write_rows(layout.tuning, [*_PLACE, "setting", "value"], choices)


def _save_plots(
    plots: Iterator[tuple[str, Any]], number: int, folder: Path, stems: Stems
) -> dict[str, bytes]:
    folder.mkdir(exist_ok=True)
    pictures = {}
    with drawing():
        for name, figure in plots:
            stem = stems.new(number, name)
            pictures[stem] = render(figure, "svg")
            figure.set_layout_engine("none")  # Laying out takes longer than drawing, and once is enough.
            for kind, content in ("svg", pictures[stem]), ("pdf", render(figure, "pdf")):
                with atomic_write(folder / f"{stem}.{kind}") as stream:
                    stream.write(content)
    return pictures


def _section(outcome: Outcome, with_labels: bool) -> Section:
    tables = [
        *level_by_level(outcome, result_tables),
        *level_by_level(outcome, significance_tables),
        *uncopied_tables(outcome),
        *tuning_tables(outcome),
    ]
    diagnostics = diagnostic_tables(outcome, with_labels)
    return Section(outcome.experiment.name, protocol_text(outcome), findings_of(outcome), tables, diagnostics)


def _earlier_releases(outcomes: list[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        for release in {fold.versions["labelweave"] for fold in outcome.folds if fold.versions}:
            if release != VERSIONS["labelweave"]:
                yield (
                    f"{outcome.experiment.name}: every fold was stored by labelweave {release}. "
                    "--fresh computes them again with this release."
                )


def _notes(outcomes: list[Outcome]) -> list[str]:
    folds = [fold for outcome in outcomes for fold in outcome.folds]
    versions = {", ".join(map(" ".join, fold.versions.items())) for fold in folds if fold.versions}
    outside = [arm.family for outcome in outcomes for arm in outcome.arms if arm.predictions]
    return [
        *(f"Computed with {used}." for used in sorted(versions)),
        *(
            f"The predictions of {name} came from another tool, and were only scored here."
            for name in dict.fromkeys(outside)
        ),
        *dict.fromkeys(remark for fold in folds for remark in fold.remarks),
    ]


def _write_latex(layout: Layout, report: Report, outcomes: list[Outcome]) -> None:
    stems = Stems(only_ascii=True)
    files = [(stems.new(report.data_sets.name), report.data_sets, "")]
    for number, (section, outcome) in enumerate(zip(report.sections, outcomes), 1):
        for table in section.tables + section.diagnostics:
            protocol = section.protocol if table.name in outcome.metrics else ""
            files.append((stems.new(number, table.name), table, protocol))
    for stem, table, protocol in files:
        write_text(layout.tables / f"{stem}.tex", latex.table_file(table, stem, protocol))
    write_text(layout.all_tables, latex.all_tables_file(report))
    write_text(layout.findings, latex.findings_file(report))


def write_report(layout: Layout, title: str, outcomes: list[Outcome], failures: list[str]) -> Report:
    _write_folds(layout, outcomes)
    sections = [_section(outcome, with_labels=number == 0) for number, outcome in enumerate(outcomes)]
    report = Report(
        title, data_table(outcomes), sections, failures, list(_earlier_releases(outcomes)), _notes(outcomes)
    )
    _write_latex(layout, report, outcomes)
    if find_spec("matplotlib"):
        stems = Stems()
        for number, (section, outcome) in enumerate(zip(sections, outcomes), 1):
            section.figures.update(_save_plots(plots_of(outcome), number, layout.plots, stems))
            section.diagnostic_figures.update(
                _save_plots(diagnostic_plots_of(outcome), number, layout.plots, stems)
            )
    else:
        report.notes.append(
            "There are no plots, because labelweave's `plots` extra (matplotlib) is not installed."
        )
    write_text(layout.report, as_html(report))
    return report
