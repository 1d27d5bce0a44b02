"""An experiment's plots. Call them within `drawing()`."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from labelweave.app.output.figures import new_figure
from labelweave.app.studies import statistics
from labelweave.app.studies.arms import sets_level
from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.significance import MOST_COMPARED, Friedman, friedman_of, rank_summary
from labelweave.app.studies.wording import short_key, value_text
from labelweave.core.numerics.arrays import Floats

_MARKERS = "osD^vP*X<>ph"
_LOG_AXIS_SPAN = 50
Panels = dict[str, tuple[Floats, Floats | None]]
"""For each row of a figure: its means, and their deviations if it has any. Both are (arms, data sets)."""


def _has_one_ranking(outcome: Outcome) -> bool:
    arms = outcome.arms
    return len(outcome.levels) == 1 and 1 < len(arms) <= MOST_COMPARED and not any(arm.point for arm in arms)


def _grids(outcome: Outcome) -> Iterator[tuple[tuple[str, ...], list[int]]]:
    """Each grid's keys, those of the protocol first, and the arms that it varies."""
    for keys in dict.fromkeys(tuple(arm.point) for arm in outcome.arms if arm.point):
        chosen = [number for number, arm in enumerate(outcome.arms) if tuple(arm.point) == keys]
        yield tuple(sorted(keys, key=sets_level, reverse=True)), chosen


def _is_heat_map(keys: tuple[str, ...]) -> bool:
    return len(keys) == 2 and not sets_level(keys[0])


def plots_of(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    """The one that best sums up the experiment comes first."""
    if _has_one_ranking(outcome):
        for metric, name in outcome.metric_names.items():
            if test := friedman_of(outcome, metric):
                yield f"critical difference {metric}", critical_difference_diagram(outcome.titles, test, name)
        yield "mean ranks", _mean_ranks(outcome)
    rows: Panels = {
        name: (outcome.means(m), outcome.deviations(m)) for m, name in outcome.metric_names.items()
    }
    for keys, chosen in _grids(outcome):
        if not _is_heat_map(keys):
            yield f"curves {short_key(keys[0])}", _curves(outcome, chosen, keys, rows)
            continue
        for family in dict.fromkeys(outcome.arms[number].family for number in chosen):
            own = [number for number in chosen if outcome.arms[number].family == family]
            yield f"heat map {family}", _heat_maps(outcome, own, keys)


def diagnostic_plots_of(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    if _has_one_ranking(outcome):
        yield "accuracy against time", _against_time(outcome)
    rows: Panels = {name: (means, None) for name, means in outcome.counts().items()}
    for keys, chosen in _grids(outcome) if rows else ():
        if not _is_heat_map(keys):
            yield f"counts {short_key(keys[0])}", _curves(outcome, chosen, keys, rows)


def critical_difference_diagram(titles: list[str], test: Friedman, title: str) -> Any:
    """A bar joins each group that cannot be told apart, on a line of its own. The ruler shows the difference.

    Unless Friedman's test finds a difference, one bar joins them all, and there is no ruler.
    """
    titles = [name for name, rank in zip(titles, test.ranks) if np.isfinite(rank)]
    count, ranks, difference = len(titles), test.ranks[np.isfinite(test.ranks)], test.critical_difference
    groups = statistics.indistinct_groups(ranks, difference if test.rejects else np.inf)
    first_row, half = 1.0 + 0.4 * len(groups), (count + 1) // 2
    figure = new_figure(5.0, 1.2 + 0.2 * (first_row + half))
    axes = figure.subplots()
    axes.plot([1, count], [0, 0], color="black", lw=1)
    for rank in range(1, count + 1):
        axes.plot([rank, rank], [0, 0.2], color="black", lw=1)
        axes.text(rank, 0.3, str(rank), ha="center", va="bottom")
    if test.rejects:
        axes.plot([1, 1 + difference], [1.5, 1.5], color="black", marker="|", gid="ruler")
        axes.text(1, 1.75, f"Nemenyi's critical difference {difference:.2f}", va="bottom")
    for place, method in enumerate(np.argsort(ranks, kind="stable")):
        left = place < half
        depth, edge = -first_row - (place if left else count - 1 - place) * 0.9, 0.8 if left else count + 0.2
        axes.plot([ranks[method], ranks[method], edge], [0, depth, depth], color="gray", lw=0.8)
        axes.text(
            edge,
            depth,
            f" {titles[method]} ({ranks[method]:.2f}) ",
            ha="right" if left else "left",
            va="center",
        )
    for number, (low, high) in enumerate(groups):
        axes.plot(
            [low - 0.03, high + 0.03], [-0.5 - 0.4 * number] * 2, color="C3", lw=3, gid=f"group{number}"
        )
    figure.suptitle(f"Mean rank: {title}\n{test.verdict}", fontsize=10)
    axes.set_ylim(-first_row - 0.9 * half + 0.4, 2.4 if test.rejects else 1.0)
    axes.axis("off")
    return figure


def _mean_ranks(outcome: Outcome) -> Any:
    ranks = rank_summary(outcome)[:, -1]
    order = np.argsort(-ranks)[: np.isfinite(ranks).sum()]
    figure = new_figure(6.5, 0.9 + 0.28 * len(order))
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(order)), ranks[order]), fmt="%.2f", padding=3)
    axes.set_yticks(range(len(order)), [outcome.titles[number] for number in order])
    axes.set_xlabel("mean rank over all metrics and data sets (lower is better)")
    return figure


def _panels(outcome: Outcome, rows: list[str], extra_width: float = 0.0) -> tuple[Any, Any]:
    figure = new_figure(0.6 + extra_width + 2.6 * len(outcome.data_names), 0.7 + 2.0 * len(rows))
    panels = figure.subplots(len(rows), len(outcome.data_names), squeeze=False)
    for axes, name in zip(panels[0], outcome.data_names):
        axes.set_title(name)
    for axes, name in zip(panels[:, 0], rows):
        axes.set_ylabel(name)
    return figure, panels


def _legend(figure: Any, lines: list[Any], titles: list[str]) -> None:
    figure.legend(lines, [f" {title}" for title in titles], loc="outside right upper", frameon=False)


def _against_time(outcome: Outcome) -> Any:
    metric = "average_precision" if "average_precision" in outcome.metrics else next(iter(outcome.metrics))
    figure, panels = _panels(outcome, [outcome.metric_names[metric]], 2.0)
    times = outcome.averaged(lambda fold: fold.seconds)
    for axes, seconds, means in zip(panels[0], times.T, outcome.means(metric).T):
        for number, (time, mean) in enumerate(zip(seconds, means)):
            axes.plot(np.log10(time), mean, _MARKERS[number])
        axes.xaxis.set_major_formatter(lambda power, _: f"{10**power:.2g}")
        axes.locator_params(axis="x", nbins=3)
        axes.set_xlabel("seconds for a fold (log scale)")
    timed = np.flatnonzero(~np.isnan(times).all(axis=1))
    _legend(figure, [panels[0, 0].lines[n] for n in timed], [outcome.titles[n] for n in timed])
    return figure


def _axis_values(outcome: Outcome, chosen: list[int], key: str) -> tuple[list[str], list[int]]:
    """The distinct values of a grid's key, and each chosen arm's place among them."""
    texts = [value_text(outcome.arms[number].point[key]) for number in chosen]
    values = list(dict.fromkeys(texts))
    return values, [values.index(text) for text in texts]


def _curves(outcome: Outcome, chosen: list[int], keys: tuple[str, ...], rows: Panels) -> Any:
    """Against the grid's first key, with a line for each recipe and each setting of the other keys.

    Numbers stand at their true places, on a log scale if they span a wide range.
    """
    figure, panels = _panels(outcome, list(rows), 2.0)
    names, places = _axis_values(outcome, chosen, keys[0])
    values = [outcome.arms[number].point[keys[0]] for number in chosen]
    numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    x = np.array(values if numeric else places, float)
    logarithmic = numeric and 0 < x.min() * _LOG_AXIS_SPAN <= x.max()
    lines: dict[str, list[int]] = {}
    for place, arm in enumerate(outcome.arms[number] for number in chosen):
        lines.setdefault(replace(arm, point={key: arm.point[key] for key in keys[1:]}).title, []).append(
            place
        )
    for row, (means, deviations) in zip(panels, rows.values()):
        for data, axes in enumerate(row):
            for style, members in enumerate(lines.values()):
                ordered = sorted(members, key=x.__getitem__)
                arms = [chosen[place] for place in ordered]
                bars = None if deviations is None else np.nan_to_num(deviations[arms, data])
                marker = _MARKERS[style % len(_MARKERS)]
                axes.errorbar(
                    x[ordered],
                    means[arms, data],
                    bars,
                    marker=marker,
                    markersize=3,
                    lw=1,
                    elinewidth=0.6,
                    capsize=2,
                )
            if logarithmic:
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
            elif not numeric:
                axes.set_xticks(range(len(names)), names)
    for axes in panels[-1]:
        axes.set_xlabel(short_key(keys[0]).replace("_", " ") + " (log scale)" * bool(logarithmic))
    _legend(figure, panels[0, 0].containers, list(lines))
    if any(deviations is not None and (deviations[chosen] > 0).any() for _, deviations in rows.values()):
        figure.supxlabel("Bars: one standard deviation over the runs, on each side.", fontsize=8)
    return figure


def _heat_maps(outcome: Outcome, chosen: list[int], keys: tuple[str, ...]) -> Any:
    figure, panels = _panels(
        outcome, [f"{metric}\n{short_key(keys[0])}" for metric in outcome.metric_names.values()], 2.0
    )
    (down, rows), (across, columns) = (_axis_values(outcome, chosen, key) for key in keys)
    for row, metric in zip(panels, outcome.metrics):
        greater = outcome.metrics[metric].greater_is_better
        for axes, means in zip(row, outcome.means(metric)[chosen].T):
            grid = np.full((len(down), len(across)), np.nan)
            grid[rows, columns] = means
            axes.imshow(grid, cmap="Blues" if greater else "Blues_r", alpha=0.6, aspect="auto")
            for i, j, mean in zip(rows, columns, means):
                axes.text(j, i, f"{mean:.3f}", ha="center", va="center", fontsize=7)
            axes.set_xticks(range(len(across)), across)
            axes.set_yticks(range(len(down)), down)
    for axes in panels[-1]:
        axes.set_xlabel(short_key(keys[1]))
    figure.suptitle(f"{outcome.arms[chosen[0]].family} (darker is better)")
    return figure
