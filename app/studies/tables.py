"""The tables of results: the data sets, each metric, and the mean ranks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from labelweave.app.studies import significance, statistics
from labelweave.app.studies.caveats import caveats
from labelweave.app.studies.outcome import Cell, Outcome
from labelweave.app.studies.sections import ResultTable, figure_text, least_places, plain_table
from labelweave.app.studies.wording import count_of, series, tally_text
from labelweave.core.data.dataset import Dataset
from labelweave.core.numerics.arrays import ratio
from labelweave.core.pipeline.evaluation import mean_and_deviation, uncopied_mean

_MARKS = {1: " ●", -1: " ○"}


def _statistics_of(data: Dataset) -> list[str]:
    labels = data.labels
    positives = labels.positive.sum(axis=0)
    cardinality, present = labels.frequencies.sum(), positives[positives > 0]
    label_sets = {row.tobytes() for row in np.packbits(labels.positive[labels.labelled_rows], axis=1)}
    imbalance = ratio((positives.max() / present).sum(), len(present), np.nan)
    counts = len(labels), len(labels.labelled_rows), data.feature_count, labels.count
    return [
        *(f"{count:,}" for count in counts),
        f"{cardinality:.3f}",
        f"{cardinality / labels.count:.3f}",
        f"{len(label_sets):,}",
        figure_text(float(imbalance), 2),
    ]


def data_table(outcomes: list[Outcome]) -> ResultTable:
    used = {
        (name, cell.tasks[0].data): None for o in outcomes for name, cell in zip(o.data_names, o.cells[0])
    }
    rows = list(map(list, dict.fromkeys((name, *_statistics_of(data)) for name, data in used)))
    header = [
        "Data set",
        "Rows",
        "Labelled",
        "Features",
        "Labels",
        "Cardinality",
        "Density",
        "Label sets",
        "Imbalance",
    ]
    if all(row[1] == row[2] for row in rows):
        for line in header, *rows:
            del line[2]
    note = (
        "Cardinality is the mean number of labels of a row, and density is that over the number of labels. "
        "Label sets counts the distinct ones. Imbalance (MeanIR) is the mean, over the labels that occur, "
        "of how many times more positives the commonest label has."
    )
    return ResultTable("data sets", "The data sets", header, rows, notes=[note])


def _entry(cell: Cell, metric: str) -> str:
    """Runs of one split that all agree have no deviation to show, just as one run has none."""
    mean, deviation = mean_and_deviation(cell.values(metric)).values()
    digits = 4 if abs(mean) < 1 else 3 if abs(mean) < 10 else 2
    text = figure_text(mean, digits)
    if deviation > 1e-12 or (deviation >= 0 and len(cell.distinct_folds) > 1):
        text += f" ± {deviation:.{digits}f}"
    if cell.complete:
        return text
    return f"{text} ({len(cell.finished)} of {len(cell.runs)} folds)" if cell.finished else "failed"


def _left_out_notes(level: Outcome, metric: str) -> list[str]:
    """What the metric cannot score, counted over the folds of one repeat."""
    places: dict[str, list[str]] = {}
    for name, cell in zip(level.data_names, level.cells[0]):
        counts, rows = Counter[str](), 0
        for truth in (task.truth for task in cell.first_repeat):
            counts.update(level.metrics[metric].skipped(truth))
            rows += len(truth.labelled_rows)
        for what, count in (+counts).items():
            whole = (
                f"of {rows:,}"
                if what.startswith("rows")
                else f"over {count_of(len(cell.first_repeat), 'fold')}"
            )
            places.setdefault(what, []).append(f"{name} {count:,} {whole}")
    return [f"Not scored are {what}: {', '.join(counts)}." for what, counts in places.items()]


def _unranked_notes(level: Outcome, metrics: Iterable[str]) -> list[str]:
    """Who and what the mean ranks leave out."""
    missing = np.isnan([level.losses(metric) for metric in metrics])
    unranked = missing.all(axis=(0, 2))
    gaps = missing[:, ~unranked]
    lacking = (gaps.any(axis=1) & ~gaps.all(axis=1)).any(axis=0)
    notes = []
    if unranked.any() and not unranked.all():
        who = series(level.titles[arm] for arm in np.flatnonzero(unranked).tolist())
        notes.append(f"The ranks leave out {who}, with no whole result on any data set.")
    if lacking.any():
        where = series(level.data_names[data] for data in np.flatnonzero(lacking).tolist())
        notes.append(f"The ranks leave out {where}, where some recipe has no whole result.")
    return notes


def _friedman_note(test: significance.Friedman) -> str:
    note = f"{test.verdict}: chi-square {test.statistic:.2f} over {test.datasets} data sets."
    if test.rejects:
        note += f" Nemenyi's critical difference is {test.critical_difference:.2f}"
        note += ", which no gap can reach." if test.critical_difference > test.methods - 1 else "."
    return note


def _metric_table(level: Outcome, metric: str) -> ResultTable:
    losses, header, notes = level.losses(metric), ["Recipe", *level.data_names], []
    rows = [[title, *(_entry(cell, metric) for cell in row)] for title, row in zip(level.titles, level.cells)]
    several = min(losses.shape) > 1
    if several:
        ranks = statistics.mean_ranks(losses)
        header, losses = [*header, "Mean rank"], np.column_stack([losses, ranks])
        rows = [[*row, figure_text(rank, 2)] for row, rank in zip(rows, ranks)]
    if level.control is not None:
        control = level.titles[level.control]
        notes.append(
            f"● marks where {control} is significantly better, and ○ where it is significantly worse "
            f"({significance.paired_test_name(level)} at 5%, with Holm's correction over the rivals)."
        )
        for (_, rival), verdicts in zip(significance.pairs_of(level), significance.verdicts(level, metric)):
            for column, verdict in enumerate(verdicts, 1):
                rows[rival][column] += _MARKS.get(verdict, "")
            rows[rival] += [significance.record_text(verdicts)] * several
        if several:
            header.append("W/T/L")
            rows[level.control].append("control")
            notes.append(f"W/T/L counts the wins, ties and losses of {control} by that test.")
    if test := significance.friedman_of(level, metric):
        notes.append(_friedman_note(test))
    better = "higher" if level.metrics[metric].greater_is_better else "lower"
    caption = f"{level.metric_names[metric]} ({better} is better)"
    notes += _unranked_notes(level, [metric]) * several
    notes += caveats(level, metric) + _left_out_notes(level, metric)
    return ResultTable(metric, caption, header, rows, least_places(losses), notes, flush_left=True)


def result_tables(level: Outcome) -> Iterator[ResultTable]:
    yield from (_metric_table(level, metric) for metric in level.metrics)
    if len(level.arms) > 1:
        ranks = significance.rank_summary(level)
        table = plain_table("mean ranks", "Mean rank (1 is the best)", level, ranks, 2)
        header, notes = ["Recipe", *level.metric_names.values(), "All"], _unranked_notes(level, level.metrics)
        yield replace(table, header=header, best=least_places(ranks), notes=notes + caveats(level))


def uncopied_tables(outcome: Outcome) -> Iterator[ResultTable]:
    """For the data sets that have near-copies."""
    columns = dict(zip(outcome.data_names, zip(*outcome.cells)))
    copied = {
        name: cells
        for name, cells in columns.items()
        if any(f.copied_rows for c in cells for f in c.finished)
    }
    for metric, name in outcome.metric_names.items() if copied else ():
        values = np.array(
            [[uncopied_mean(cell.finished, metric) for cell in cells] for cells in copied.values()]
        )
        caption = f"{name} on the test rows with no near-copy in training"
        table = plain_table(f"{metric} without near-copies", caption, outcome, values.T, 4)
        yield replace(table, header=["Recipe", *copied], notes=caveats(outcome, metric, copied))


def tuning_tables(outcome: Outcome) -> Iterator[ResultTable]:
    rows = [
        [
            f"{title}: {path}",
            *(tally_text(f.chosen[path] for f in cell.finished if path in f.chosen) for cell in row),
        ]
        for title, row in zip(outcome.titles, outcome.cells)
        for path in dict.fromkeys(path for cell in row for fold in cell.finished for path in fold.chosen)
    ]
    if rows:
        note = "Each fold chose by cross-validation within its training rows. In brackets: how many folds chose it."
        header = ["Setting", *outcome.data_names]
        yield ResultTable("tuning", "Settings chosen by tuning", header, rows, notes=[note], flush_left=True)
