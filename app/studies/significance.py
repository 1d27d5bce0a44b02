"""Which tests one level of an experiment gets, and what they say."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from labelweave.app.studies import statistics
from labelweave.app.studies.outcome import Cell, Outcome
from labelweave.app.studies.statistics import LEVEL
from labelweave.app.studies.wording import p_equals
from labelweave.core.numerics.arrays import Floats

MOST_COMPARED = 12


def pairs_of(level: Outcome) -> list[tuple[int, int]]:
    """The control with each rival, or else all pairs, while they are few."""
    arms = range(len(level.arms))
    if level.control is not None:
        return [(level.control, rival) for rival in arms if rival != level.control]
    return list(combinations(arms, 2)) if len(arms) <= MOST_COMPARED else []


def rank_summary(level: Outcome) -> Floats:
    """(arms, metrics + 1): the mean rank on each metric, and then over all of them."""
    losses = [level.losses(metric) for metric in level.metrics]
    return np.column_stack([statistics.mean_ranks(block) for block in (*losses, np.hstack(losses))])


def paired_test_name(level: Outcome) -> str:
    return (
        "paired t-test over the test rows"
        if level.protocol.split == "given"
        else "corrected resampled t-test"
    )


def paired_p(first: Cell, second: Cell, metric: str) -> float:
    if not (first.complete and second.complete):
        return np.nan
    values = np.array([first.values(metric), second.values(metric)])
    if first.tasks[0].recipe.evaluate.split != "given":
        differences = np.array([np.mean(values[0, runs] - values[1, runs]) for runs in first.distinct_folds])
        return statistics.corrected_t_test(differences, len(first.first_repeat), first.test_to_training)
    without_units = [run.jackknife.get(metric, np.empty(0)) for run in first.runs + second.runs if run]
    if len(set(map(len, without_units))) > 1:
        return np.nan
    return statistics.jackknife_t_test(
        values, np.array(without_units).reshape(*values.shape, len(without_units[0]))
    )


def on_data_set(level: Outcome, data: int, metric: str) -> Floats:
    """Each pair's p-value, with Holm's correction."""
    return statistics.holm(
        [paired_p(level.cells[a][data], level.cells[b][data], metric) for a, b in pairs_of(level)]
    )


def verdicts(level: Outcome, metric: str) -> Floats:
    """(pairs, data sets): 1 where the first is significantly better, -1 where the second is, 0 or NaN for no test."""
    first, second = np.array(pairs_of(level)).T
    losses = level.losses(metric)
    p = np.column_stack([on_data_set(level, data, metric) for data in range(len(level.data_names))])
    return np.where(np.isnan(p), np.nan, np.sign(losses[second] - losses[first]) * (p < LEVEL))


def record_text(outcomes: Floats) -> str:
    """Wins, ties and losses."""
    return "/".join(str((outcomes == outcome).sum()) for outcome in (1, 0, -1))


def _shared_results(level: Outcome, metric: str) -> list[Floats]:
    return [statistics.whole_columns(level.losses(metric)[list(pair)]) for pair in pairs_of(level)]


def wilcoxon_sides(level: Outcome, metric: str) -> Floats:
    return np.array([statistics.wilcoxon_side(*both) for both in _shared_results(level, metric)])


def across_data_sets(level: Outcome, metric: str) -> tuple[Floats, Floats]:
    """Each pair's p-value from Wilcoxon's test, and the least that it could have been. Both have Holm's correction."""
    pairs = _shared_results(level, metric)
    found, least = (
        statistics.holm([test(*both) if both.shape[1] > 1 else np.nan for both in pairs])
        for test in (statistics.wilcoxon, statistics.least_wilcoxon)
    )
    return found, least


@dataclass(frozen=True, eq=False)
class Friedman:
    ranks: Floats  # NaN for an arm with no result.
    datasets: int
    statistic: float
    p: float

    @property
    def methods(self) -> int:
        return int(np.isfinite(self.ranks).sum())

    @property
    def rejects(self) -> bool:
        return self.p < LEVEL

    @property
    def can_reject(self) -> bool:
        return statistics.least_friedman(self.methods, self.datasets) < LEVEL

    @property
    def critical_difference(self) -> float:
        return statistics.critical_difference(self.methods, self.datasets)

    @property
    def verdict(self) -> str:
        if not self.can_reject:
            return f"Friedman's test cannot reach 5% with {self.datasets} data sets ({p_equals(self.p)})"
        return f"Friedman's test finds {'a' if self.rejects else 'no'} difference at 5% ({p_equals(self.p)})"

    def against(self, control: int) -> tuple[Floats, Floats]:
        """Each rival's p-value from its mean rank, and the least that any could have. Both have Holm's correction."""
        methods, gaps = self.methods, np.delete(self.ranks - self.ranks[control], control)
        found = statistics.holm(statistics.rank_test(gaps, methods, self.datasets))
        widest = statistics.rank_test(np.where(np.isnan(gaps), np.nan, methods - 1.0), methods, self.datasets)
        return found, statistics.holm(widest)


def friedman_of(level: Outcome, metric: str) -> Friedman | None:
    """It needs three arms with results, and two data sets on which all of those have one."""
    losses = level.losses(metric)
    whole = statistics.whole_columns(losses[statistics.have_results(losses)])
    if len(whole) < 3 or whole.shape[1] < 2:
        return None
    return Friedman(statistics.mean_ranks(losses), whole.shape[1], *statistics.friedman(whole))
