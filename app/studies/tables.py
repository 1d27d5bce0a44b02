"""An experiment's tables, before they are set as text, HTML or LaTeX."""

from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from labelweave.app.studies import statistics
from labelweave.app.studies.outcome import Cell, Outcome
from labelweave.core import Floats, label_table, mean_and_deviation
from labelweave.core.pipeline.evaluation import uncopied_mean

MOST_COMPARED = 12


@dataclass(frozen=True)
class ResultTable:
    """`best` holds (row, column) places. A `detail` is left out of the terminal and folded in HTML."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    best: set[tuple[int, int]] = field(default_factory=set)
    note: str = ""
    detail: bool = False


@dataclass(frozen=True)
class Section:
    name: str
    protocol: str
    tables: list[ResultTable]
    figures: dict[str, bytes] = field(default_factory=dict)


def _figure(value: float, digits: int) -> str:
    return "n/a" if np.isnan(value) else f"{value:.{digits}f}"


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else _figure(value, 3)


def _entry(cell: Cell, metric: str) -> str:
    found = mean_and_deviation(cell.values(metric))
    digits = 4 if abs(found["mean"]) < 1 else 3 if abs(found["mean"]) < 10 else 2
    text = "n/a" if np.isnan(found["mean"]) else f"{found['mean']:.{digits}f} ± {found['std']:.{digits}f}"
    if cell.complete:
        return text
    return f"{text} ({len(cell.finished)} of {len(cell.folds)} folds)" if cell.finished else "failed"


def _least(losses: Floats) -> set[tuple[int, int]]:
    """The places of each column's lowest values, in a table whose first column holds names."""
    rows, columns = np.nonzero(losses == np.fmin.reduce(losses, axis=0))
    return {(int(row), int(column) + 1) for row, column in zip(rows, columns)}


def _metric_table(outcome: Outcome, metric: str) -> ResultTable:
    losses, note = outcome.losses(metric), ""
    header = ["recipe", *outcome.data_names]
    rows = [
        [title, *(_entry(cell, metric) for cell in row)] for title, row in zip(outcome.titles, outcome.cells)
    ]
    whole = statistics.whole_columns(losses)
    if outcome.shares_folds and min(losses.shape) > 1:
        ranks = statistics.mean_ranks(losses)
        header, losses = [*header, "mean rank"], np.column_stack([losses, ranks])
        rows = [[*row, _figure(rank, 2)] for row, rank in zip(rows, ranks)]
        if 2 < len(whole) <= MOST_COMPARED and whole.shape[1] > 1:
            statistic, p = statistics.friedman(whole)
            note = (
                f"Friedman's test over {whole.shape[1]} data sets: chi-square {statistic:.2f}, p-value {_p(p)}. "
                f"Nemenyi's critical difference at 5%: {statistics.critical_difference(*whole.shape):.2f}."
            )
    caption = f"{metric} ({'higher' if outcome.directions[metric] else 'lower'} is better)"
    return ResultTable(caption, header, rows, _least(losses) if len(rows) > 1 else set(), note)


def rank_summary(outcome: Outcome) -> Floats:
    """(arms, metrics + 1): the mean rank on each metric, and then over all of them."""
    losses = [outcome.losses(metric) for metric in outcome.directions]
    return np.column_stack([statistics.mean_ranks(block) for block in (*losses, np.hstack(losses))])


def _plain_table(
    caption: str, columns: list[str], outcome: Outcome, values: Floats, digits: int
) -> ResultTable:
    rows = [[title, *(_figure(value, digits) for value in row)] for title, row in zip(outcome.titles, values)]
    return ResultTable(caption, ["recipe", *columns], rows)


def _pair_table(outcome: Outcome, data: int | None) -> ResultTable:
    """Every pair's test on each metric: across the data sets, or over one data set's folds."""
    pairs, columns = list(combinations(range(len(outcome.titles)), 2)), []
    for metric in outcome.directions:
        losses, p_values = outcome.losses(metric), []
        for a, b in pairs:
            if data is None:
                both = statistics.whole_columns(losses[[a, b]])
                p_values.append(statistics.wilcoxon(*both) if both.shape[1] > 1 else np.nan)
            elif (first := outcome.cells[a][data]).complete and (second := outcome.cells[b][data]).complete:
                p_values.append(
                    statistics.corrected_t_test(first.values(metric), second.values(metric), first.test_share)
                )
            else:
                p_values.append(np.nan)
        columns.append(statistics.holm(p_values))
    rows = [
        [f"{outcome.titles[a]} vs {outcome.titles[b]}", *map(_p, row)]
        for (a, b), row in zip(pairs, zip(*columns))
    ]
    test = (
        "Wilcoxon's test across data sets"
        if data is None
        else f"Corrected resampled t-test on {outcome.data_names[data]}"
    )
    few = data is None and len(outcome.data_names) < 6
    return ResultTable(
        f"{test}: p-values with Holm's correction",
        ["pair", *outcome.directions],
        rows,
        note="With fewer than six data sets, this test cannot reach 5%." if few else "",
        detail=len(outcome.data_names) > 1 and (data is not None or len(pairs) > 3),
    )


def _label_table(outcome: Outcome, data: int) -> ResultTable:
    dataset = list(outcome.experiment.datasets.values())[data]
    names = (dataset if outcome.experiment.protocol.split == "given" else dataset.train).labels.names
    columns = {
        title: label_table(names, np.sum([fold.confusion for fold in row[data].finished], axis=0))
        for title, row in zip(outcome.titles, outcome.cells)
        if row[data].complete
    }
    rows = [[name, *(_figure(column[name]["f1"], 3) for column in columns.values())] for name in names]
    return ResultTable(
        f"F1 of each label of {outcome.data_names[data]}", ["label", *columns], rows, detail=True
    )


def section_of(outcome: Outcome, with_labels: bool) -> Section:
    arms, everywhere = len(outcome.titles), range(len(outcome.data_names))
    tables = [_metric_table(outcome, metric) for metric in outcome.directions]
    if outcome.shares_folds and 1 < arms <= MOST_COMPARED:
        ranks = rank_summary(outcome)
        tables.append(
            replace(
                _plain_table("Mean rank", [*outcome.directions, "all"], outcome, ranks, 2), best=_least(ranks)
            )
        )
        tables += [
            _pair_table(outcome, data) for data in ([None] if len(everywhere) > 1 else []) + list(everywhere)
        ]
    if any(fold.copied_rows for row in outcome.cells for cell in row for fold in cell.finished):
        for metric in outcome.directions:
            values = np.array(
                [[uncopied_mean(cell.finished, metric) for cell in row] for row in outcome.cells]
            )
            caption = f"{metric} on the test rows with no near-copy in training"
            tables.append(_plain_table(caption, outcome.data_names, outcome, values, 4))
    for name, values in outcome.counts().items():
        tables.append(_plain_table(f"Mean count of {name}", outcome.data_names, outcome, values, 1))
    tables.append(
        _plain_table("Seconds to fit and predict one fold", outcome.data_names, outcome, outcome.seconds(), 3)
    )
    if with_labels and arms <= MOST_COMPARED:
        tables += [_label_table(outcome, data) for data in everywhere]
    return Section(outcome.experiment.name, _protocol_text(outcome), tables)


def _protocol_text(outcome: Outcome) -> str:
    protocol, counts = (
        outcome.experiment.protocol,
        sorted({len(cell.folds) for row in outcome.cells for cell in row}),
    )
    folds = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
    unit = "runs of the given split" if protocol.split == "given" else "folds"
    words = [f"Mean and standard deviation over {folds} {unit}"]
    words += [f"in {protocol.repeats} repeats"] * (protocol.repeats > 1)
    words += [f"with {protocol.labelled:.0%} of the training rows labelled"] * (protocol.labelled < 1)
    words += ["with the test rows in the graph"] * protocol.transductive
    return f"{', '.join(words)}; seed {outcome.experiment.seed}."
