"""An experiment in sentences: how it was run, and what it found. Only a test is said to show a difference."""

from collections.abc import Iterator

import numpy as np

from labelweave.app.studies import significance
from labelweave.app.studies.caveats import caveats
from labelweave.app.studies.outcome import Outcome
from labelweave.app.studies.p_tables import why_no_row_test
from labelweave.app.studies.statistics import LEVEL
from labelweave.app.studies.wording import count_of, in_sentence, series
from labelweave.core.numerics.arrays import Floats

_TRAINING = {
    "labelled": "{:g}% of the training rows labelled",
    "hidden_positives": "{:g}% of the training positives made negative",
    "label_noise": "{:g}% of the training cells flipped",
    "hidden_cells": "{:g}% of the training cells made unknown",
}
_MOST_SPELT_OUT = 4


def protocol_text(outcome: Outcome) -> str:
    """What all its arms share. The tables name the rest."""
    protocols = [arm.recipe.evaluate for arm in outcome.arms]
    first, runs = protocols[0], sorted({len(cell.runs) for row in outcome.cells for cell in row})
    shared = {
        key for key in first.get_params() if all(getattr(p, key) == getattr(first, key) for p in protocols)
    }
    count = f"{runs[0]} to {runs[-1]}" if runs[1:] else str(runs[0])
    if runs == [1]:
        text = "One run of the given split"
    elif first.split == "given" and "split" in shared:
        text = f"Mean over {count} runs of the given split, and the standard deviation where they differ"
    else:
        text = f"Mean and standard deviation over {count} folds"
        text += f" in {first.repeats} repeats" * ("repeats" in shared and first.repeats > 1)
    conditions = [
        words.format(100 * getattr(first, key))
        for key, words in _TRAINING.items()
        if key in shared and getattr(first, key) != (key == "labelled")
    ]
    if "noise" in shared and first.noise:
        conditions.append(f"noise of {first.noise:g} standard deviations in the training features")
    if "transductive" in shared and first.transductive:
        conditions.append("the test rows in the graph")
    return f"{text}{', with ' * bool(conditions)}{series(conditions)}; seed {outcome.experiment.seed}."


def _metric_words(level: Outcome) -> dict[str, str]:
    return {metric: in_sentence(name) for metric, name in level.metric_names.items()}


def _leaders(level: Outcome, losses: Floats) -> str:
    return series(title for title, loss in zip(level.titles, losses) if loss == np.fmin.reduce(losses))


def _grouped(pairs: Iterator[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, item in pairs:
        if key:
            groups.setdefault(key, []).append(item)
    return groups


def _best(level: Outcome) -> Iterator[str]:
    if len(level.data_names) == 1:
        leads = _grouped(
            (_leaders(level, level.losses(m)[:, 0]), name) for m, name in _metric_words(level).items()
        )
        if leads:
            parts = "; ".join(f"{who} in {series(metrics)}" for who, metrics in leads.items())
            yield f"On {level.data_names[0]}, the best mean goes to {parts}."
    elif not np.isnan(ranks := significance.rank_summary(level)[:, -1]).all():
        yield (
            f"Over {len(level.data_names)} data sets and {count_of(len(level.metrics), 'metric')}, "
            f"the best mean rank goes to {_leaders(level, ranks)}: "
            f"{np.nanmin(ranks):.2f} among {np.isfinite(ranks).sum()} recipes."
        )


def _differences(level: Outcome, test: str, outcomes: dict[str, Floats]) -> str:
    """`outcomes` has, for each metric and pair, 1 if the first is significantly better, and -1 if the second is."""
    ahead = _grouped(
        (
            f"{level.titles[a if outcome > 0 else b]} is better than {level.titles[b if outcome > 0 else a]}",
            name,
        )
        for metric, name in _metric_words(level).items()
        for (a, b), outcome in zip(significance.pairs_of(level), outcomes.get(metric, ()))
        if abs(outcome) == 1
    )
    if not ahead:
        return f"By {test}, no difference is significant at 5%."
    parts = [f"{who} in {series(metrics)}" for who, metrics in ahead.items()]
    if len(parts) > _MOST_SPELT_OUT:
        parts[_MOST_SPELT_OUT:] = [f"the tables have {count_of(len(parts) - _MOST_SPELT_OUT, 'more pair')}"]
    return f"By {test} at 5%, {'; '.join(parts)}."


def _friedman(level: Outcome, tests: dict[str, significance.Friedman]) -> Iterator[str]:
    if not any(test.can_reject for test in tests.values()):
        yield "With so few data sets, Friedman's test cannot reach 5%, so the ranks show no difference."
        return
    found, rest = (
        [_metric_words(level)[m] for m, t in tests.items() if t.rejects == wanted] for wanted in (True, False)
    )
    parts = [f"a difference in {series(found)}"] * bool(found) + [f"no difference in {series(rest)}"] * bool(
        rest
    )
    yield f"Across the data sets, Friedman's test at 5% finds {', and '.join(parts)}."
    if not found or not (pairs := significance.pairs_of(level)):
        return
    first, second = np.array(pairs).T
    outcomes = {}
    for metric, test in tests.items():
        gaps = test.ranks[second] - test.ranks[first]
        apart = (
            abs(gaps) >= test.critical_difference
            if level.control is None
            else test.against(level.control)[0] < LEVEL
        )
        outcomes[metric] = np.sign(gaps) * apart * test.rejects
    name = "Nemenyi's test" if level.control is None else "Holm's test of mean ranks against the control"
    yield _differences(level, name, outcomes)


def _wilcoxon(level: Outcome) -> Iterator[str]:
    """For two arms. Its side is that of the larger sum of ranks, which the mean may not be."""
    results = {metric: significance.across_data_sets(level, metric) for metric in level.metrics}
    if not any((least < LEVEL).any() for _, least in results.values()):
        yield "Too few data sets tell the two apart for Wilcoxon's test to reach 5%."
        return
    outcomes = {
        m: (found < LEVEL) * significance.wilcoxon_sides(level, m) for m, (found, _) in results.items()
    }
    yield _differences(level, "Wilcoxon's test across the data sets", outcomes)


def _all_verdicts(level: Outcome) -> Floats:
    return np.hstack([significance.verdicts(level, metric) for metric in level.metrics])


def _tests(level: Outcome) -> Iterator[str]:
    pairs, several = significance.pairs_of(level), len(level.data_names) > 1
    if tests := {
        metric: test for metric in level.metrics if (test := significance.friedman_of(level, metric))
    }:
        yield from _friedman(level, tests)
    elif several and len(level.arms) == 2:
        yield from _wilcoxon(level)
    if not pairs:
        yield f"With over {significance.MOST_COMPARED} recipes, pairs are tested only against a control."
    elif reason := why_no_row_test(level):
        yield f"{reason}."
    elif np.isnan(verdicts := _all_verdicts(level)).all():
        yield "There are too few results to test any pair."
    elif not several:
        outcomes = dict(zip(level.metrics, verdicts.T))
        yield _differences(level, f"the {significance.paired_test_name(level)}", outcomes)
    elif level.control is not None:
        records = (
            f"{significance.record_text(row)} against {level.titles[b]}"
            for (_, b), row in zip(pairs, verdicts)
        )
        yield (
            f"Tested on each data set and metric, the wins, ties and losses of {level.titles[level.control]} "
            f"are {series(records)}."
        )


def _level_words(level: Outcome) -> str:
    name = str(level.level)
    return f"({name})" if "," in name else name


def _of_levels(levels: list[Outcome]) -> Iterator[str]:
    leads = _grouped(
        (_leaders(level, significance.rank_summary(level)[:, -1]), _level_words(level)) for level in levels
    )
    if leads:
        parts = "; ".join(f"{who} at {series(names)}" for who, names in leads.items())
        yield f"Each level is ranked by itself. The best mean rank goes to {parts}."
    tested = {level: _all_verdicts(level) for level in levels if significance.pairs_of(level)}
    if controlled := {level: level.control for level in tested if level.control is not None}:
        control = next(level.titles[place] for level, place in controlled.items())
        records = (
            f"{significance.record_text(tested[level])} at {_level_words(level)}" for level in controlled
        )
        yield (
            f"Tested on each data set and metric, the wins, ties and losses of {control} against its rivals "
            f"are {series(records)}."
        )
    elif tested:
        verdicts = np.concatenate([found.ravel() for found in tested.values()])
        yield (
            f"Of {count_of(int((~np.isnan(verdicts)).sum()), 'test')} of a pair on one data set, metric and level, "
            f"the number significant at 5% is {(abs(verdicts) == 1).sum():,}."
        )


def findings_of(outcome: Outcome) -> list[str]:
    compared = [level for level in outcome.levels if level.arms[1:]]
    if not compared:
        sentences = [
            "There is one recipe" + " at each level" * bool(outcome.levels[1:]) + ", so none is compared."
        ]
    elif outcome.levels[1:]:
        sentences = list(_of_levels(compared))
    else:
        sentences = [*_best(compared[0]), *_tests(compared[0])]
    if failed := sum(not cell.complete for row in outcome.cells for cell in row):
        sentences.append(
            f"Folds failed in {count_of(failed, 'cell')} of each table, which no rank or test includes."
        )
    if unranked := [t for t, row in zip(outcome.titles, outcome.cells) if not any(c.complete for c in row)]:
        sentences.append(f"The ranks leave out {series(unranked)}, which failed on every data set.")
    return sentences + caveats(outcome)
