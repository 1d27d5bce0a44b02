"""Tables and findings as LaTeX. Names from users always stay text."""

import re
from collections.abc import Iterator

from labelweave.app.output.terminal import printable
from labelweave.app.studies.sections import Report, ResultTable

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
    "×": r"$\times$",
    "●": r"$\bullet$",
    "○": r"$\circ$",
    "†": r"$\dagger$",
    # Braces keep these from being read as arguments of the line break before them.
    "[": "{[}",
    "*": "{*}",
}
_OTHER_SCRIPTS = r"""% pdfLaTeX shows the code points of most scripts. XeLaTeX and LuaLaTeX use the font.
\providecommand{\lwchar}[1]{\ifdefined\Umathchar\char"#1\relax\else[U+#1]\fi}
"""
_OPENING = r"""% Compile this file alone, or \input it in a paper. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax\else
\documentclass{article}\usepackage[margin=15mm]{geometry}\usepackage{graphicx}
\IfFileExists{booktabs.sty}{\usepackage{booktabs}}{}
\ifdefined\Umathchar\else\usepackage[T1]{fontenc}\fi
\def\lwend{\end{document}}\begin{document}
\fi
\providecommand{\lwend}{}
\begingroup
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}"""
_SHRUNK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
# In lines and in characters, at \footnotesize.
_PAGE_ROWS, _PAGE_WIDTH, _COLUMN_WIDTH = 40, 135, 60


def latex_text(text: str) -> str:
    def written(character: str) -> str:
        # LaTeX's default font encoding has the letters of Latin-1, but for eth and thorn.
        safe = character.isascii() or (
            "À" <= character <= "ÿ" and character.isalpha() and character not in "ÐðÞþ"
        )
        return _LATEX.get(character, character if safe else rf"\lwchar{{{ord(character):04X}}}")

    escaped = re.sub(r"([-,])(?=\1)", r"\1{}", "".join(map(written, printable(text))))
    # Within a word it is an apostrophe, which needs no further font.
    return re.sub(r"(?<=\w)\\textquotesingle\{\}(?=\w)", "'", escaped)


def _file(lines: list[str]) -> str:
    text = "\n".join([*lines, ""])
    return _OTHER_SCRIPTS * (r"\lwchar" in text) + text


def _widths(table: ResultTable) -> list[int]:
    return [max(map(len, column)) + 2 for column in zip(table.header, *table.rows)]


def _column_groups(table: ResultTable) -> list[list[int]]:
    """As few groups as fit the page's width, about equal in size. Each starts with the column of names."""
    names, *widths = _widths(table)
    for count in range(1, len(widths) + 1):
        size = -(-len(widths) // count)
        starts = range(0, len(widths), size)
        if all(names + sum(widths[start : start + size]) <= _PAGE_WIDTH for start in starts):
            break
    return [[0, *range(start + 1, min(start + size, len(widths)) + 1)] for start in starts]


def _pages(table: ResultTable) -> Iterator[list[str]]:
    """Its tabulars, as many together as fit on a page."""
    rows, header = table.marked(latex_text, r"\textbf{%s}"), list(map(latex_text, table.header))
    page, height = list[str](), 0
    for columns in _column_groups(table):
        for top in range(0, len(rows), _PAGE_ROWS):
            block = range(top, min(top + _PAGE_ROWS, len(rows)))
            if page and height + len(block) > _PAGE_ROWS:
                yield page
                page, height = [], 0
            alignment = "l" + ("l" if table.flush_left else "r") * (len(columns) - 1)
            page += [_SHRUNK_TO_FIT, rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
            page.append(" & ".join(header[column] for column in columns) + r" \\")
            for row in block:
                page += [r"\midrule"] * (row == top or row in table.breaks)
                page.append(" & ".join(rows[row][column] for column in columns) + r" \\")
            page += [r"\bottomrule", r"\end{tabular}}\par\smallskip"]
            height += len(block) + 3
    yield page


def table_file(table: ResultTable, label: str, protocol: str = "") -> str:
    """A float for a paper. One that is too wide for a column spans both, and one too long goes on in further floats."""
    kind = "table" if sum(_widths(table)) <= _COLUMN_WIDTH else "table*"
    caption = latex_text(
        " ".join(filter(None, [f"{table.caption}.", protocol, "The best is bold." * bool(table.best)]))
    )
    lines, pages = [r"% It needs \usepackage{booktabs,graphicx}."], list(_pages(table))
    for number, page in enumerate(pages):
        lines += [
            rf"\begin{{{kind}}}[tp]",
            rf"\caption{{{latex_text(table.caption)}, continued.}}" if number else rf"\caption{{{caption}}}",
            rf"\label{{tab:{label}{f':{number + 1}' * bool(number)}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\smallskip",
            *page,
            *[rf"\parbox{{\linewidth}}{{{latex_text(table.note)}}}"]
            * (bool(table.note) and page is pages[-1]),
            rf"\end{{{kind}}}",
        ]
    return _file(lines)


def _in_place(table: ResultTable) -> Iterator[str]:
    """Not as floats, of which LaTeX holds only a few."""
    for page in _pages(table):
        yield r"\par\medskip\noindent\begin{minipage}{\linewidth}\footnotesize\setlength{\tabcolsep}{4pt}"
        yield rf"\textbf{{{latex_text(table.caption)}}}\par\smallskip"
        yield from page
        yield latex_text(table.note) + r"\end{minipage}"


def all_tables_file(report: Report) -> str:
    lines = [_OPENING, *_in_place(report.data_sets)]
    for section in report.sections:
        lines += [
            rf"\subsection*{{{latex_text(section.name)}}}",
            latex_text(section.protocol) + " The best is bold.",
        ]
        lines += [line for table in section.tables + section.diagnostics for line in _in_place(table)]
    return _file([*lines, r"\par\endgroup\lwend"])


def findings_file(report: Report) -> str:
    lines = []
    for section in report.sections:
        lines += [rf"\paragraph{{{latex_text(section.name)}.}}", *map(latex_text, section.findings), ""]
    return _file(lines)
