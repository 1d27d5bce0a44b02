"""An experiment's plots. Call them within `drawing()`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from labelweave.app.output.figures import new_figure
from labelweave.app.studies import statistics
from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.study import short_key, value_text
from labelweave.app.studies.tables import MOST_COMPARED, rank_summary
from labelweave.core import Floats

_MARKERS = "osD^vP*X<>ph"


def plots_of(outcome: Outcome) -> Iterator[tuple[str, Any]]:
    arms = outcome.experiment.arms
    if outcome.shares_folds and 1 < len(arms) <= MOST_COMPARED and not any(arm.point for arm in arms):
        yield "mean ranks", _mean_ranks(outcome)
        yield "accuracy against time", _against_time(outcome)
        for metric in outcome.directions:
            whole = statistics.whole_columns(outcome.losses(metric))
            if len(arms) > 2 and whole.shape[1] > 1:
                difference = statistics.critical_difference(*whole.shape)
                ranks = statistics.mean_ranks(whole)
                yield (
                    f"critical difference {metric}",
                    critical_difference_diagram(outcome.titles, ranks, difference, metric),
                )
    for keys in dict.fromkeys(tuple(arm.point) for arm in arms if arm.point):
        chosen = [number for number, arm in enumerate(arms) if tuple(arm.point) == keys]
        if len(keys) != 2:
            yield f"curves {short_key(keys[0])}", _curves(outcome, chosen, keys)
            continue
        for family in dict.fromkeys(arms[number].family for number in chosen):
            yield (
                f"heat map {family}",
                _heat_maps(outcome, [n for n in chosen if arms[n].family == family], keys),
            )


def critical_difference_diagram(titles: list[str], ranks: Floats, difference: float, title: str) -> Any:
    """A bar joins each group that cannot be told apart, on a line of its own. The ruler shows the difference."""
    count, groups = len(titles), statistics.indistinct_groups(ranks, difference)
    first_row, half = 1.0 + 0.4 * len(groups), (count + 1) // 2
    figure = new_figure(6.5, 1.3 + 0.22 * (first_row + half))
    axes = figure.subplots()
    axes.plot([1, count], [0, 0], color="black", lw=1)
    for rank in range(1, count + 1):
        axes.plot([rank, rank], [0, 0.2], color="black", lw=1)
        axes.text(rank, 0.3, str(rank), ha="center", va="bottom")
    axes.plot([1, 1 + difference], [1.5, 1.5], color="black", marker="|", gid="ruler")
    axes.text(1 + difference / 2, 1.65, f"critical difference {difference:.2f}", ha="center", va="bottom")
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
    axes.set(title=f"Mean rank: {title}", ylim=(-first_row - 0.9 * half, 2.4))
    axes.axis("off")
    return figure


def _mean_ranks(outcome: Outcome) -> Any:
    ranks = rank_summary(outcome)[:, -1]
    order = np.argsort(-ranks)
    figure = new_figure(6.5, 0.9 + 0.28 * len(ranks))
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(ranks)), np.nan_to_num(ranks[order])), fmt="%.2f", padding=3)
    axes.set_yticks(range(len(ranks)), [outcome.titles[number] for number in order])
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


def _legend(figure: Any, axes: Any, titles: list[str]) -> None:
    figure.legend(axes.lines, [f" {title}" for title in titles], loc="outside right upper", frameon=False)


def _against_time(outcome: Outcome) -> Any:
    metric = (
        "average_precision" if "average_precision" in outcome.directions else next(iter(outcome.directions))
    )
    figure, panels = _panels(outcome, [metric], 2.0)
    for axes, seconds, means in zip(panels[0], outcome.seconds().T, outcome.means(metric).T):
        for number, (time, mean) in enumerate(zip(seconds, means)):
            axes.plot(np.log10(time), mean, _MARKERS[number])
        axes.xaxis.set_major_formatter(lambda power, _: f"{10**power:.2g}")
        axes.locator_params(axis="x", nbins=3)
        axes.set_xlabel("seconds for a fold (log scale)")
    _legend(figure, panels[0, 0], outcome.titles)
    return figure


def _axis_values(outcome: Outcome, chosen: list[int], key: str) -> tuple[list[str], list[int]]:
    """The distinct values of a grid's key, and each chosen arm's place among them."""
    texts = [value_text(outcome.experiment.arms[number].point[key]) for number in chosen]
    values = list(dict.fromkeys(texts))
    return values, [values.index(text) for text in texts]


def _curves(outcome: Outcome, chosen: list[int], keys: tuple[str, ...]) -> Any:
    """Against the grid's first key, with a line for each recipe and each setting of the other keys."""
    figures = {metric: outcome.means(metric) for metric in outcome.directions} | outcome.counts()
    figure, panels = _panels(outcome, list(figures), 2.0)
    values, places = _axis_values(outcome, chosen, keys[0])
    lines: dict[str, list[tuple[int, int]]] = {}
    for number, place in zip(chosen, places):
        arm = outcome.experiment.arms[number]
        lines.setdefault(replace(arm, point={key: arm.point[key] for key in keys[1:]}).title, []).append(
            (place, number)
        )
    for row, means in zip(panels, figures.values()):
        for axes, column in zip(row, means.T):
            for style, points in enumerate(lines.values()):
                x, numbers = np.array(points).T
                axes.plot(x, column[numbers], marker=_MARKERS[style % len(_MARKERS)], markersize=3, lw=1)
            axes.set_xticks(range(len(values)), values)
    for axes in panels[-1]:
        axes.set_xlabel(short_key(keys[0]))
    _legend(figure, panels[0, 0], list(lines))
    return figure


def _heat_maps(outcome: Outcome, chosen: list[int], keys: tuple[str, ...]) -> Any:
    figure, panels = _panels(
        outcome, [f"{metric}\n{short_key(keys[0])}" for metric in outcome.directions], 2.0
    )
    (down, rows), (across, columns) = (_axis_values(outcome, chosen, key) for key in keys)
    for row, (metric, greater) in zip(panels, outcome.directions.items()):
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
    figure.suptitle(f"{outcome.experiment.arms[chosen[0]].family} (darker is better)")
    return figure
