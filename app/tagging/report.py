"""One page that explains a tagged sheet. It needs no other file, and users' text in it stays text."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from labelweave.app.insight.rows import Rows
from labelweave.app.insight.scored import as_shortlist
from labelweave.app.insight.trust import longest_run
from labelweave.app.sheets.workbook import STATUS_COLOURS
from labelweave.app.tagging.charts import line_chart
from labelweave.app.tagging.verdicts import Verdicts
from labelweave.core import Classifier, Table, cell_text
from labelweave.core.numerics.label_statistics import label_totals
from labelweave.core.pipeline.record import HeldOut

_MEANINGS = {
    "given": "You tagged it, and nothing looks wrong.",
    "doubtful": "You tagged it, and a tag looks wrong or missing. Check it.",
    "accepted": "The model tagged it. Together, these rows reach your target.",
    "review": "The model tagged it, but is not sure enough. Check it before you use it.",
    "next": "Tag these first: they teach the model most.",
}
_FEW_EXAMPLES, _SHOWN_TAGS, _MOST_TAGS, _EXAMPLES, _PAIRS, _CHARACTERS = 5, 15, 500, 4, 8, 220
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 52rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem } h2 { font-size: 1.2rem; margin-top: 2.4rem } h3 { font-size: 1rem; margin: 1.4rem 0 .2rem }
.lead { font-size: 1.2rem; border-left: 4px solid #1f63b5; padding-left: 1rem }
table { border-collapse: collapse; width: 100%; font-size: .92rem } summary { cursor: pointer; margin: .6rem 0 }
th, td { text-align: left; vertical-align: top; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #dde2e8 }
th { overflow-wrap: normal } .number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.status { padding: .1rem .5rem; border-radius: 4px; white-space: nowrap } .fixed { table-layout: fixed }
.fixed th:first-child { width: 40% } .fixed th:last-child { width: 34% }
svg { width: 100%; max-width: 40rem; font-size: 13px } text { fill: #4a5565 } .rule { stroke: #dde2e8 }
polyline { fill: none; stroke: #1f63b5; stroke-width: 2.5 } circle { fill: #1f63b5 }
.marked { fill: #1c2430; font-weight: 700 }
"""


class _Markup(str):
    """Our own HTML, in a place where users' text would be escaped."""


def _cell(value: Any, tag: str, is_number: bool) -> str:
    text = (
        f"{value:,}"
        if isinstance(value, int)
        else "–"
        if value != value
        else f"{value:.0%}"
        if is_number and tag == "td"
        else value
    )
    return f"""<{tag}{' class="number"' * is_number}>{text if isinstance(text, _Markup) else escape(text)}</{tag}>"""


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], style: str = "") -> str:
    are_numbers = [isinstance(value, int | float) for value in rows[0]]
    lines = (
        "".join(
            _cell(value, "td" if number else "th", is_number) for value, is_number in zip(row, are_numbers)
        )
        for number, row in enumerate([header, *rows])
    )
    return f'<table class="{style}"><tr>{"</tr><tr>".join(lines)}</tr></table>'


def _paragraphs(*lines: str) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def _badge(status: str) -> _Markup:
    return _Markup(f'<span class="status" style="background:#{STATUS_COLOURS[status]}">{status}</span>')


def report_page(
    rows: Rows,
    found: Verdicts,
    model: Classifier | None,
    summary: dict[str, Any],
    curve: list[tuple[int, float]] | None,
) -> str:
    title = escape(f"Tags for {os.path.basename(rows.table.source)}")
    headline, *others = summary["lines"]
    counts = [(_badge(status), count, _MEANINGS[status]) for status, count in summary["rows"].items()]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><p class="lead">{escape(headline)}</p>',
        _paragraphs(*others),
        _table(["Status", "Rows", "Means"], counts),
        _paragraphs(
            "Precision is the share of the model's tags that are right. Recall is the share of the true tags that it "
            "finds. Micro-F1 joins the two in one figure, from 0 to 1."
        ),
    ]
    if model and found.trust:
        held_out, names = found.trust.held_out, model.label_names_
        parts += [*_acceptance(found, summary), *_tags(held_out, names, rows, found), *_growth(curve)]
        parts += _confusions(held_out, names)
    parts += _examples(rows.table, found)
    if summary["notes"]:
        parts += ["<h2>How the sheet was read</h2>", _paragraphs(*summary["notes"])]
    return "\n".join([*parts, "</html>\n"])


def _acceptance(found: Verdicts, summary: dict[str, Any]) -> Iterable[str]:
    pool = sum(status not in ("given", "doubtful") for status in found.statuses)
    if not pool:
        return
    target, lowest = summary["target"], min(50, int(summary["target"] * 10) * 10)
    points = [(level / 100, longest_run(found.bounds, level / 100) / pool) for level in range(lowest, 101)]
    yield "<h2>How many rows need no review?</h2>"
    yield _paragraphs(
        f"The higher the target, the fewer rows reach it. The dot is your target of {target * 100:g}%."
    )
    titles = "target for precision and recall", "share of the unlabelled rows that can be accepted"
    marked = target, longest_run(found.bounds, target) / pool
    yield line_chart(
        points, [level / 100 for level in range(lowest, 101, 10)], titles, ("{:.0%}".format,) * 2, marked
    )


def _tags(held_out: HeldOut, names: list[str], rows: Rows, found: Verdicts) -> Iterable[str]:
    on, positive = held_out.on & held_out.known, held_out.positive
    right, given, true = (
        label_totals(cells, held_out.columns, len(names)).tolist() for cells in (on & positive, on, positive)
    )
    uses = Counter(tag for tags, labelled in zip(found.tags, rows.labelled) if not labelled for tag in tags)
    lines = []
    for j in sorted(range(len(names)), key=lambda j: -true[j])[:_MOST_TAGS]:
        f1 = 2 * right[j] / max(given[j] + true[j], 1)
        verdict = (
            "too few examples"
            if true[j] < _FEW_EXAMPLES
            else "good"
            if f1 >= 0.8
            else "fair"
            if f1 >= 0.5
            else "weak"
        )
        shares = (right[j] / whole[j] if whole[j] else np.nan for whole in (given, true))
        lines.append((names[j], true[j], *shares, uses[names[j]], verdict))
    header = ["Tag", "Examples", "Precision", "Recall", "Given by the model", "Quality"]
    yield "<h2>How good is each tag?</h2>"
    yield _paragraphs(
        f"Each of {len(held_out):,} labelled rows was tagged again with its own tags hidden. If you labelled the hard "
        "rows, these figures are lower than on the rest."
    )
    yield _table(header, lines[:_SHOWN_TAGS])
    if rest := lines[_SHOWN_TAGS:]:
        yield f"<details><summary>{len(rest):,} rarer tags</summary>{_table(header, rest)}</details>"


def _growth(curve: list[tuple[int, float]] | None) -> Iterable[str]:
    yield "<h2>Would more labelled rows help?</h2>"
    if not curve or len(curve) < 3:
        yield _paragraphs(
            "A saved model cannot show this." if curve is None else "There are too few to tell yet."
        )
        return
    (count, f1), (half, earlier) = curve[-1], curve[-3]
    advice = (
        "More will probably help." if f1 - earlier >= 0.01 else "More of the same will probably help little."
    )
    yield _paragraphs(
        f"From {half:,} to {count:,} labelled rows, micro-F1 went from {earlier:.2f} to {f1:.2f}. {advice} This is "
        "measured on the labelled rows, so it can differ from the figure at the top."
    )
    formats = "{:,.0f}".format, "{:.2f}".format
    yield line_chart(
        curve, [count * step / 4 for step in range(5)], ("labelled rows", "micro-F1"), formats, curve[-1]
    )


def _confusions(held_out: HeldOut, names: list[str]) -> Iterable[str]:
    on, positive = held_out.on & held_out.known, held_out.positive
    pairs = Counter(
        (names[true], names[given])
        for labels, missed, wrong in zip(as_shortlist(held_out).labels, positive & ~on, on & ~positive)
        for true in labels[missed]
        for given in labels[wrong]
    )
    yield "<h2>Which tags get confused?</h2>"
    if repeated := [(*pair, count) for pair, count in pairs.most_common(_PAIRS) if count > 1]:
        yield _paragraphs(
            "Examples that tell these apart help most. If people confuse them too, consider merging them."
        )
        yield _table(["The true tag", "The model gave", "Rows"], repeated)
    else:
        yield _paragraphs("No tag was taken for another more than once.")


def _described(table: Table, row: int) -> str:
    """A row's place, and its longest texts or else its first values."""
    texts = sorted((table.cells[name][row] for name in table.with_role("text")), key=len, reverse=True)
    values = [f"{name}: {table.cells[name][row]}" for name in table.with_role("category")[:4]]
    names = (table.number_names or ())[:4]
    values += [
        f"{name}: {cell_text(value)}" for name, value in zip(names, table[[row]].number_columns(names)[0])
    ]
    words = " · ".join(filter(None, texts or values))
    place = table.place(row).removeprefix(f"{table.source}, ").capitalize()
    return f"{place}. {words[:_CHARACTERS]}{'…' * (len(words) > _CHARACTERS)}"


def _examples(table: Table, found: Verdicts) -> Iterable[str]:
    yield "<h2>Examples</h2>"
    statuses, rng = np.array(found.statuses), np.random.default_rng(0)
    for status in "accepted", "review", "doubtful", "next":
        rows = rng.permutation(np.flatnonzero(statuses == status))
        rows = rows[np.argsort(found.confidences[rows])] if status == "doubtful" else rows
        if lines := [
            (_described(table, row), ", ".join(found.tags[row]), found.notes[row]) for row in rows[:_EXAMPLES]
        ]:
            yield f"<h3>{_badge(status)} {'The most doubtful' if status == 'doubtful' else 'Drawn at random'}</h3>"
            yield _table(["Row", "Tags", "Note"], lines, "fixed")
