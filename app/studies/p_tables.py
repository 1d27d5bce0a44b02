"""The tables of significance tests, for one level."""

from collections.abc import Iterator, Sequence

import numpy as np

from labelweave.app.studies import significance
from labelweave.app.studies.caveats import caveats
from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.sections import ResultTable
from labelweave.app.studies.statistics import LEVEL
from labelweave.app.studies.wording import count_of, in_sentence, p_text, series
from labelweave.core.numerics.arrays import Floats


def _pair_table(
    level: Outcome,
    name: str,
    caption: str,
    columns: Sequence[Sequence[str]],
    notes: list[str],
    detail: bool,
    data: list[str] | None = None,
) -> ResultTable:
    pairs = [f"{level.titles[a]} vs {level.titles[b]}" for a, b in significance.pairs_of(level)]
    rows = [[pair, *row] for pair, row in zip(pairs, zip(*columns))]
    notes = notes + caveats(level, data=data)
    return ResultTable(
        name, caption, ["Pair", *level.metric_names.values()], rows, notes=notes, detail=detail
    )


def _table_across(
    level: Outcome, name: str, test: str, results: list[tuple[Floats, Floats]], notes: list[str], detail: bool
) -> ResultTable:
    """`results` has each metric's p-values, and the least that they could have been."""
    found, least = np.array(results).transpose(1, 0, 2)
    hopeless = least >= LEVEL
    cells = [[p_text(p) for p in column] for column in found]
    if hopeless.any() and not (least < LEVEL).any():
        notes = [
            f"With {count_of(len(level.data_names), 'data set')} and {count_of(found.shape[1], 'pair')}, "
            f"this test cannot reach 5%: the least p-value that it could give is {p_text(np.nanmin(least))}.",
            *notes,
        ]
    elif hopeless.any():
        for metric, pair in np.argwhere(hopeless):
            cells[metric][pair] += " †"
        notes = ["† Ties or missing results leave too few data sets, so this test cannot reach 5%.", *notes]
    return _pair_table(level, name, f"{test}: p-values with Holm's correction", cells, notes, detail)


def _table_on(level: Outcome, data: int) -> ResultTable:
    name, test = level.data_names[data], significance.paired_test_name(level)
    columns = [list(map(p_text, significance.on_data_set(level, data, metric))) for metric in level.metrics]
    notes = []
    if level.protocol.split == "given":
        notes.append("The test holds for models of this one training set.")
        if level.protocol.repeats == 1:
            notes.append("With one run, it cannot see how much a recipe varies with its seed.")
        notes += [f"{reason}." for reason in [why_no_row_test(level)] if reason]
    caption = f"{test[0].upper()}{test[1:]} on {name}: p-values with Holm's correction"
    return _pair_table(
        level, f"tests on {name}", caption, columns, notes, detail=len(level.data_names) > 1, data=[name]
    )


def why_no_row_test(level: Outcome) -> str | None:
    runs = [run for row in level.cells for cell in row for run in cell.runs if run]
    if level.protocol.split != "given" or all(run.jackknife for run in runs):
        return None
    return (
        "An earlier release stored these runs without their rows' scores, so the test over rows needs --fresh"
    )


def significance_tables(level: Outcome) -> Iterator[ResultTable]:
    if not (pairs := significance.pairs_of(level)):
        return
    several = len(level.data_names) > 1
    if level.control is not None:
        columns = [
            list(map(significance.record_text, significance.verdicts(level, m))) for m in level.metrics
        ]
        caption = f"Wins, ties and losses of {level.titles[level.control]}"
        note = (
            f"Each data set counts once. A win or a loss is significant at 5% by the "
            f"{significance.paired_test_name(level)}, with Holm's correction over the rivals."
        )
        yield _pair_table(level, "wins ties losses", caption, columns, [note], detail=not several)
        tests = [significance.friedman_of(level, metric) for metric in level.metrics]
        if any(tests):
            untested = np.full(len(pairs), np.nan)
            results = [test.against(level.control) if test else (untested, untested) for test in tests]
            unshown = [
                name for name, test in zip(level.metric_names.values(), tests) if test and not test.rejects
            ]
            notes = [
                "These count only where Friedman's test finds a difference. "
                f"It finds none in {series(map(in_sentence, unshown), len(unshown))}."
            ]
            name = "Mean ranks against the control"
            yield _table_across(level, "rank tests", name, results, notes * bool(unshown), detail=False)
    if several:
        results = [significance.across_data_sets(level, metric) for metric in level.metrics]
        detail = level.control is None and (len(pairs) > 3 or bool(level.level))
        yield _table_across(level, "wilcoxon", "Wilcoxon's test across data sets", results, [], detail)
    yield from (_table_on(level, data) for data in range(len(level.data_names)))
