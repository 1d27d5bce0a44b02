"""A report as text and as one HTML page. Names from users always stay text."""

import base64
from collections.abc import Iterable
from html import escape

from labelweave.app.output.terminal import aligned, printable
from labelweave.app.studies.sections import Report, ResultTable


def _text_tables(tables: list[ResultTable]) -> list[str]:
    return [
        "\n".join(
            [
                printable(table.caption),
                aligned(table.header, table.marked(str, "%s *")),
                *map(printable, table.notes),
            ]
        )
        for table in tables
        if not table.detail
    ]


def as_text(report: Report) -> str:
    blocks = ["== What was found =="]
    for section in report.sections:
        blocks.append(
            "\n".join(map(printable, [f"{section.name}:"] * bool(report.sections[1:]) + section.findings))
        )
    blocks += _text_tables([report.data_sets])
    for section in report.sections:
        blocks.append(f"== {printable(section.name)} ==\n{section.protocol} * marks the best.")
        blocks += _text_tables(section.tables)
    for section in report.sections:
        blocks += [f"== Diagnostics: {printable(section.name)} ==", *_text_tables(section.diagnostics)]
    return "\n\n".join([*blocks, *map(printable, report.releases)])


_LEVEL_START = ' class="level"'
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #1c2430 }
h3, summary { font-size: 1rem; font-weight: 600; margin: 1.4rem 0 .3rem } summary { cursor: pointer; margin-top: .6rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: right; white-space: pre; border-bottom: 1px solid #dde2e8 }
.left th, .left td, th:first-child, td:first-child { text-align: left } tr.level td { border-top: 2px solid #8791a0 }
th:first-child, td:first-child { padding-left: 0 } th { border-bottom-color: #1c2430 }
img { max-width: 100%; margin: 1rem 1rem 0 0 } p { color: #4a5565; margin: .3rem 0; max-width: 52rem }
.found { color: inherit; font-size: 1.1rem } .failed { color: #a4161a }
"""


def _html_table(table: ResultTable) -> str:
    head = "".join(f"<th>{escape(cell)}</th>" for cell in table.header)
    rows = "\n".join(
        f"<tr{_LEVEL_START * (number in table.breaks)}><td>{'</td><td>'.join(row)}</td></tr>"
        for number, row in enumerate(table.marked(escape, "<b>%s</b>"))
    )
    opening = '<table class="left">' if table.flush_left else "<table>"
    body = f'<div class="scroll">{opening}<tr>{head}</tr>\n{rows}</table></div><p>{escape(table.note)}</p>'
    caption = escape(table.caption)
    return (
        f"<details><summary>{caption}</summary>{body}</details>"
        if table.detail
        else f"<h3>{caption}</h3>{body}"
    )


def _images(figures: Iterable[tuple[str, bytes]]) -> list[str]:
    return [
        f'<img alt="{escape(name)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
        for name, svg in figures
    ]


def _tables_around(images: list[str], tables: list[ResultTable]) -> list[str]:
    shown, folded = ([_html_table(t) for t in tables if t.detail == detail] for detail in (False, True))
    return shown + images + folded


def as_fragment(report: Report) -> str:
    """The findings and the main tables, for a notebook."""
    parts = []
    for section in report.sections:
        parts.append(f"<h2>{escape(section.name)}</h2><p>{escape(' '.join(section.findings))}</p>")
        parts += _images(list(section.figures.items())[:1])
        parts.append(f"<p>{escape(section.protocol)} The best is bold.</p>")
        parts += [_html_table(table) for table in section.tables if not table.detail]
    return "\n".join([*parts, *(f"<p>{escape(sentence)}</p>" for sentence in report.releases)])


def as_html(report: Report) -> str:
    title, sections, failures = escape(report.title), report.sections, report.failures
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><h2>What was found</h2>",
    ]
    for number, section in enumerate(sections):
        parts += [f'<h3><a href="#s{number}">{escape(section.name)}</a></h3>'] * bool(sections[1:])
        parts.append(f'<p class="found">{escape(" ".join(section.findings))}</p>')
        parts += _images(list(section.figures.items())[:1])
    if failures:
        parts.append(
            f'<details open class="failed"><summary>{len(failures):,} folds failed, and are not scored</summary>'
        )
        parts += ["<ul>", *(f"<li>{escape(failure)}</li>" for failure in failures[:100]), "</ul></details>"]
    parts += ["<h2>Data</h2>", _html_table(report.data_sets)]
    for number, section in enumerate(sections):
        parts.append(
            f'<h2 id="s{number}">{escape(section.name)}</h2><p>{escape(section.protocol)} The best is bold.</p>'
        )
        parts += _tables_around(_images(list(section.figures.items())[1:]), section.tables)
    for section in sections:
        parts.append(f"<h2>Diagnostics{f': {escape(section.name)}' * bool(sections[1:])}</h2>")
        parts += _tables_around(_images(section.diagnostic_figures.items()), section.diagnostics)
    parts += [
        "<h2>About this run</h2>",
        *(f"<p>{escape(note)}</p>" for note in report.releases + report.notes),
        "</html>\n",
    ]
    return "\n".join(parts)
