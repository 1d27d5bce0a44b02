"""Rules that turn scores into decisions. Those that learn do so from scores made without the row's labels."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Bools,
    Floats,
    Labels,
    Metric,
    Param,
    Rule,
    Shortlist,
    Thresholder,
    Trial,
    default,
    name_of,
    stratified_share,
)
from labelweave.core.numerics.arrays import ratio
from labelweave.plugins.metrics.decisions import MicroF1, Overlap

NEW_TAG_CUT = 0.25
"""The cut for a label with no negatives, whose scores are on a fixed curve and not calibrated."""
_EXAMPLES_FOR_A_CUT = 10


class Cuts(Rule):
    """A label is on above its cut. With `at_least_one`, so is each row's best label."""

    cuts: Floats
    at_least_one: bool = False

    def margins(self, scores: Floats) -> Floats:
        return self._above(scores, self.cuts)

    def margins_among(self, listed: Shortlist) -> Floats:
        return self._above(listed.scores, np.where(listed.labels < 0, 1.0, self.cuts[listed.labels]))

    def _above(self, scores: Floats, cuts: Floats) -> Floats:
        margins = scores - cuts
        if self.at_least_one:
            empty = np.flatnonzero(margins.max(axis=1) <= 0)
            margins[empty, scores[empty].argmax(axis=1)] = 1e-9
        return margins

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"thresholds": dict(zip(names, self.cuts.tolist())), "at_least_one_label": self.at_least_one}


def _cuts(trial: Trial, cuts: Floats | float, at_least_one: bool = False) -> Cuts:
    # A constant label scores 0 or 1, and must stay off or on.
    return Cuts(np.where(trial.modelled, cuts, 0.5), at_least_one)


def _held_out(trial: Trial, folds: int, by_place: bool) -> tuple[Floats, Labels]:
    if by_place:
        return trial.weighed_shortlist()
    return trial.weighed(trial.labels.labelled_rows, trial.held_out_scores(folds))


class Fixed(Thresholder):
    """One cut for every label."""

    honours_weights = True

    cut: Annotated[float, Param("a label is on above this score", ge=0, le=1)] = 0.5
    at_least_one: Annotated[bool, Param("give every row its best label")] = False

    @property
    def learns_little(self) -> bool:
        return True

    def fit_rule(self, trial: Trial, rng: Generator) -> Rule:
        return _cuts(trial, self.cut, self.at_least_one)


class Midpoint(Thresholder):
    """MLGC's rule: halfway between the mean scores of a label's positives and its negatives.

    A label that lacks either among the scored rows is cut at 0.5.
    """

    honours_weights = True

    share: Annotated[float, Param("share of the labelled rows scored, with labels hidden", gt=0, lt=1)] = 0.1

    def fit_rule(self, trial: Trial, rng: Generator) -> Rule:
        rows = stratified_share(trial.samples.groups, trial.labels, self.share, rng)
        scores, truth = trial.weighed(rows, trial.hidden_scores(rows))
        means = [
            ratio((scores * side).sum(axis=0), side.sum(axis=0)) for side in (truth.positive, truth.negative)
        ]
        return _cuts(trial, np.where(truth.varied, (means[0] + means[1]) / 2, 0.5))


def _cut_for_count(scores: Floats, count: int) -> float:
    ordered = np.concatenate([[1.0], np.sort(scores)[::-1], [0.0]])
    return float(ordered[count] + ordered[count + 1]) / 2


class LabelCount(Thresholder):
    """The cut at which as many labels are on as in the training rows (Read et al., 2009)."""

    honours_weights = True

    per_label: Annotated[bool, Param("match each label's own count")] = False
    folds: Annotated[int, Param("inner folds", ge=2)] = 3

    @property
    def learns_little(self) -> bool:
        return not self.per_label

    def fit_rule(self, trial: Trial, rng: Generator) -> Rule:
        scores, truth = _held_out(trial, self.folds, trial.uses_shortlists and not self.per_label)
        if not self.per_label:
            return _cuts(trial, _cut_for_count(scores[truth.known], int(truth.positive.sum())))
        columns = zip(scores.T, truth.known.T, truth.positive.sum(axis=0))
        return _cuts(
            trial, np.array([_cut_for_count(column[known], count) for column, known, count in columns])
        )


class Best(Rule):
    k: int

    def margins(self, scores: Floats) -> Floats:
        ordered = np.sort(np.hstack([scores, np.full((len(scores), 1), -1.0)]), axis=1)[:, ::-1]
        return np.asarray(scores - ordered[:, min(self.k, scores.shape[1]), None])

    def margins_among(self, listed: Shortlist) -> Floats:
        with_an_unlisted_label = np.pad(listed.scores, ((0, 0), (0, self.k + 1)))
        return self.margins(with_an_unlisted_label)[:, : listed.width]

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"labels_for_each_row": self.k}


class TopK(Thresholder):
    """Each row's k best labels. Labels tied across the k-th place are all left off."""

    honours_weights = True

    k: Annotated[int, Param("labels for each row", ge=1)] = 1

    @property
    def learns_little(self) -> bool:
        return True

    def fit_rule(self, trial: Trial, rng: Generator) -> Rule:
        return Best(self.k)


class Tuned(Thresholder):
    """The cut that does best on a metric out of fold. For macro_f1, each label gets its own."""

    honours_weights = True

    goal: Annotated[Metric, Param("the metric to do best on")] = default("micro_f1")
    folds: Annotated[int, Param("inner folds", ge=2)] = 3

    @property
    def learns_little(self) -> bool:
        return name_of(self.goal) != "macro_f1"

    def fit_rule(self, trial: Trial, rng: Generator) -> Rule:
        # A new tag's scores are not calibrated like the others', and there is nothing to tune its cut on.
        rule, is_new = self._best(trial, rng), trial.labels.unchecked & trial.modelled
        return replace(rule, cuts=np.where(is_new, NEW_TAG_CUT, rule.cuts))

    def _best(self, trial: Trial, rng: Generator) -> Cuts:
        is_macro = isinstance(self.goal, Overlap) and self.goal.averaging() == "macro"
        by_place = trial.uses_shortlists and not is_macro
        scores, truth = _held_out(trial, self.folds, by_place)
        if not truth.varied.any():
            return _cuts(trial, 0.5)
        if not self.learns_little:
            columns = zip(scores.T, truth.positive.T, truth.known.T)
            own = np.array([_best_f1_cut(s[known], on[known]) for s, on, known in columns])
            if trial.uses_shortlists:  # Most of so many labels have too few examples to place a cut.
                shared = replace(self, goal=MicroF1())._best(trial, rng).cuts
                own = np.where(truth.positives() < _EXAMPLES_FOR_A_CUT, shared, own)
            return _cuts(trial, own)
        sample = rng.permutation(len(scores))[: max(2_000_000 // truth.count, 1000)]
        scores, truth = scores[sample], truth.take(sample)
        sign = 1 if self.goal.greater_is_better else -1

        def value(rule: Cuts, rows: slice = slice(None)) -> float:
            one_cut = replace(rule, cuts=rule.cuts[trial.modelled][:1])
            on = (one_cut if by_place else rule).margins(scores[rows]) > 0
            return sign * self.goal.measure(truth.take(np.arange(len(truth))[rows]), scores[rows], on)

        # Cuts that switch on from a quarter to three times the true number of labels, whatever the scale.
        known = np.sort(scores[truth.known])[::-1]
        counts = np.clip(truth.positive.sum() * np.geomspace(0.25, 3, 31), 1, len(known)).astype(int)
        cuts = (known[counts - 1] + known[np.minimum(counts, len(known) - 1)]) / 2
        rules = [[_cuts(trial, cut, forced) for cut in cuts] for forced in (False, True)]
        values = np.nan_to_num([[value(rule) for rule in row] for row in rules], nan=-1e30)
        # Neighbouring cuts vote, so that one lucky cut does not win.
        padded = np.pad(values, ((0, 0), (1, 1)), mode="edge")
        smoothed = padded[:, :-2] + 2 * values + padded[:, 2:]
        forced, place = divmod(int(smoothed.argmax()), len(cuts))
        best, plain = rules[forced][place], _cuts(trial, 0.5)
        if isinstance(
            self.goal, Overlap
        ):  # The best cut for an F1 is seldom 0.5, even on true probabilities.
            return best if value(best) > value(plain) else plain

        # Leave 0.5 only for a gain that stands out from the noise between slices of the rows.
        slices = [slice(start, None, 10) for start in range(min(10, len(truth)))]
        gains = np.nan_to_num([value(best, rows) - value(plain, rows) for rows in slices])
        return best if gains.mean() > 1.5 * gains.std() / np.sqrt(len(gains)) else plain


def _best_f1_cut(scores: Floats, positive: Bools) -> float:
    """The middle of the cuts whose F1 is within 2% of the best, which is steadier than the best."""
    if positive.all() or not positive.any():
        return 0.5
    order = np.argsort(-scores)
    counts = np.flatnonzero(np.diff(scores[order], append=-1.0)) + 1
    f1 = np.cumsum(positive[order])[counts - 1] / (counts + positive.sum())
    good = counts[f1 >= 0.98 * f1.max()]
    return _cut_for_count(scores, int(good[len(good) // 2]))
