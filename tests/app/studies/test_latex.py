"""The tables and plots inside a paper."""

import re
import subprocess
from pathlib import Path

import pytest
from doc_examples import has_latex
from helpers import write
from study_helpers import SMALL, saved

import labelweave as lw
from labelweave.app.studies.wording import Stems, readable_name
from labelweave.core import Metric, build


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        ("ranking_loss", "Ranking loss"),
        ({"use": "psp_at_k", "k": 5, "a": 0.6}, "PSP@5 (a=0.6)"),
        ({"use": "coverage", "convention": "scikit_learn"}, "Coverage (convention=scikit learn)"),
    ],
)
def test_metrics_have_readable_names(metric, name):
    assert readable_name(build(Metric, metric)) == name


def test_names_never_share_a_file_or_leave_the_folder():
    stems = Stems()
    assert [stems.new(1, name) for name in ("C++", "c#", "../c", "退款")] == [
        "1-c",
        "1-c-2",
        "1-c-3",
        "1-退款",
    ]


def test_the_report_opens_with_the_findings_and_its_plots_have_no_type_3_font():
    saved()
    lw.compare(SMALL | {"recipes": ["cc", "llsf"], "folds": 2}, "out")
    page = Path("out/report.html").read_text()
    places = [
        page.index(words) for words in ("What was found", "<img", "<table", "Diagnostics", "count of links")
    ]
    assert places == sorted(places)
    plots = [path.read_bytes() for path in Path("out/plots").glob("*.pdf")]
    assert [(b"/Type3" in plot, b"/FontFile2" in plot) for plot in plots] == [(False, True)] * 2


@pytest.mark.skipif(not has_latex(), reason="it needs pdflatex and booktabs")
def test_every_table_fits_a_two_column_article(no_plots):
    saved(rows=40, labels=60)
    names = [r"a&b_c 5% [x] \input{y}", "退款 þ", *(f"data set {number}" for number in range(7))]
    recipes = [{"recipe": "llsf", "name": "[$x$]"}, {"recipe": "br", "set": {"learner": "ridge"}}]
    data = [{"data": "d.npz", "name": name} for name in names]
    lw.compare(SMALL | {"recipes": recipes, "data": data, "folds": 2, "control": "[$x$]"}, "out")
    files = sorted(Path("out/tables").iterdir())
    for path in files:
        assert all(
            part in path.read_text() for part in (r"\caption{", rf"\label{{tab:{path.stem}}}", r"\toprule")
        )
    inputs = "".join(rf"\input{{tables/{path.name}}}\clearpage" for path in files)
    opening = (
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}\input{findings}"
    )
    write("out/paper.tex", opening + inputs + r"\end{document}")
    subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"],
        cwd="out",
        check=True,
        capture_output=True,
    )
    log = Path("out/paper.log").read_text(errors="replace")
    assert "too large" not in log
    assert max(map(float, re.findall(r"Overfull \\hbox \(([\d.]+)pt", log)), default=0) < 20
