"""Tables as text, as one HTML page and as LaTeX. Names from users always stay text."""

import base64
import re
from collections.abc import Callable
from html import escape

from labelweave.app.output.terminal import aligned, printable
from labelweave.app.studies.tables import ResultTable, Section


def _marked(table: ResultTable, plain: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [bold % plain(cell) if (i, j) in table.best else plain(cell) for j, cell in enumerate(row)]
        for i, row in enumerate(table.rows)
    ]


def as_text(sections: list[Section]) -> str:
    blocks = []
    for section in sections:
        blocks.append(f"== {printable(section.name)} ==\n{section.protocol} * marks the best.")
        for table in section.tables:
            if not table.detail:
                body = aligned(table.header, _marked(table, str, "%s *"))
                blocks.append("\n".join(filter(None, [printable(table.caption), body, table.note])))
    return "\n\n".join(blocks)


_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #1c2430 }
h3, summary { font-size: 1rem; font-weight: 600; margin: 1.4rem 0 .3rem } summary { cursor: pointer; margin-top: .6rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: right; white-space: pre; border-bottom: 1px solid #dde2e8 }
th:first-child, td:first-child { text-align: left; padding-left: 0 } th { border-bottom-color: #1c2430 }
img { max-width: 100%; margin: 1rem 1rem 0 0 } p { color: #4a5565; margin: .3rem 0 } .failed { color: #a4161a }
"""


def _html_table(table: ResultTable) -> str:
    head = "".join(f"<th>{escape(cell)}</th>" for cell in table.header)
    rows = "\n".join(
        f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in _marked(table, escape, "<b>%s</b>")
    )
    body = f'<div class="scroll"><table><tr>{head}</tr>\n{rows}</table></div><p>{escape(table.note)}</p>'
    caption = escape(table.caption)
    return (
        f"<details><summary>{caption}</summary>{body}</details>"
        if table.detail
        else f"<h3>{caption}</h3>{body}"
    )


def as_html(title: str, sections: list[Section], failures: list[str], notes: list[str]) -> str:
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
    ]
    if failures:
        parts.append(
            f'<details open class="failed"><summary>{len(failures):,} folds failed, and are not scored</summary>'
        )
        parts += ["<ul>", *(f"<li>{escape(failure)}</li>" for failure in failures[:100]), "</ul></details>"]
    if sections[1:]:
        parts.append(
            " · ".join(f'<a href="#s{n}">{escape(section.name)}</a>' for n, section in enumerate(sections))
        )
    for number, section in enumerate(sections):
        parts.append(
            f'<h2 id="s{number}">{escape(section.name)}</h2><p>{escape(section.protocol)} The best is bold.</p>'
        )
        parts += [_html_table(table) for table in section.tables if not table.detail]
        for name, svg in section.figures.items():
            parts.append(
                f'<img alt="{escape(name)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
            )
        parts += [_html_table(table) for table in section.tables if table.detail]
    parts += ["<h2>About this run</h2>", *(f"<p>{escape(note)}</p>" for note in notes), "</html>\n"]
    return "\n".join(parts)


_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    "±": r"$\pm$",
    # Braces keep these from being read as arguments of the line break before them.
    "[": "{[}",
    "*": "{*}",
}
_PREAMBLE = r"""% Compile this file alone, or \input it in a paper.
\expandafter\ifx\csname @nodocument\endcsname\relax\else
\documentclass{article}\usepackage[margin=15mm]{geometry}
\ifdefined\Umathchar\else\usepackage[T1]{fontenc}\fi
\def\lwend{\end{document}}\begin{document}
\fi
\providecommand{\lwend}{}
% pdfLaTeX lacks most scripts, and shows their code points. XeLaTeX and LuaLaTeX use the current font.
\providecommand{\lwchar}[1]{\ifdefined\Umathchar\char"#1\relax\else[U+#1]\fi}
"""
_LATEX_ROWS, _LATEX_WIDTH = 50, 125


def latex_text(text: str) -> str:
    def written(character: str) -> str:
        safe = character.isascii() or ("À" <= character <= "ÿ" and character.isalpha())
        return _LATEX.get(character, character if safe else rf"\lwchar{{{ord(character):04X}}}")

    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(map(written, printable(text))))


def _latex_table(table: ResultTable) -> list[str]:
    """Cut into pieces that fit a page, so that no package is needed."""
    rows, lines = _marked(table, latex_text, r"\textbf{%s}"), []
    widths = [max(map(len, column)) + 3 for column in zip(table.header, *table.rows)]
    step = max((_LATEX_WIDTH - widths[0]) // max(widths[1:], default=1), 1)
    for left in range(1, len(table.header), step):
        for top in range(0, len(rows), _LATEX_ROWS):
            block = [list(map(latex_text, table.header)), *rows[top : top + _LATEX_ROWS]]
            head, *body = (" & ".join([row[0], *row[left : left + step]]) + r" \\" for row in block)
            columns = "l" + "r" * len(table.header[left : left + step])
            lines += [
                r"\par\medskip\noindent\begin{minipage}{\linewidth}\footnotesize",
                rf"\textbf{{{latex_text(table.caption)}}}\par\smallskip",
                *(
                    rf"\begin{{tabular}}{{{columns}}}\hline",
                    head + r"\hline",
                    *body,
                    r"\hline\end{tabular}\par\smallskip",
                ),
                latex_text(table.note) + r"\end{minipage}",
            ]
    return lines


def as_latex(sections: list[Section]) -> str:
    lines = [_PREAMBLE]
    for section in sections:
        lines += [
            rf"\subsection*{{{latex_text(section.name)}}}",
            latex_text(section.protocol) + " The best is bold.",
        ]
        lines += [line for table in section.tables for line in _latex_table(table)]
    return "\n".join([*lines, r"\lwend", ""])
