"""Scores and decisions for training rows, made as if the model had never seen their labels."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from labelweave.core.data.labels import Labels
from labelweave.core.numerics.arrays import Bools, Floats, Index
from labelweave.core.parts.results import Predictor
from labelweave.core.parts.shortlist import Shortlist
from labelweave.core.pipeline.consistency import Consistent
from labelweave.core.pipeline.figures import Figures, figures_of
from labelweave.core.pipeline.leading import best_in_blocks, leading
from labelweave.core.pipeline.training import FEWEST_ROWS, Thresholder, Trial
from labelweave.core.pipeline.wrappers import Restricted, Thresholded
from labelweave.core.progress import counted, stage

Effort = Literal["never", "if free", "always", "every row"]
"""When to judge a model: "if free" takes no further fit, and "always" stops once it has enough rows."""

_FOLDS = 5
_ENOUGH_ROWS = 2000  # More would narrow the interval by little.
_ROWS_FOR_ONE_CUT = 80  # On fewer, even one cut flatters the rows that chose it.


@dataclass(frozen=True, eq=False)
class Judged:
    """Labelled rows of a trial, with scores and decisions that were made without their groups' labels.

    With many labels they are a shortlist, and `columns` has the label at each of its places.
    """

    rows: Index
    scores: Floats
    on: Bools
    columns: Index | None = None

    @classmethod
    def of_shortlist(cls, trial: Trial, rows: Index, listed: Shortlist) -> "Judged":
        whole = listed.including(trial.judged.take(rows).listed)
        return cls(rows, whole.scores, whole.margins > 0, whole.labels)

    def truth(self, trial: Trial) -> Labels:
        labels = trial.judged.take(self.rows)
        return labels if self.columns is None else labels.at(self.columns)

    def figures(self, trial: Trial) -> Figures:
        return figures_of(self.truth(trial), self.on, trial.samples.groups[self.rows])


def judge(trial: Trial, thresholder: Thresholder | None, decided: Predictor, effort: Effort) -> Judged | None:
    """The labelled rows as `decided`, the trial's predictor with its rule, would have scored them unseen."""
    labelled = trial.labels.labelled_rows
    if effort == "never" or len(labelled) < FEWEST_ROWS or not trial.labels.varied.any():
        return None
    with stage("estimating quality"):
        if trial.uses_shortlists and (thresholder is None or thresholder.learns_little):
            is_free = thresholder is not None or trial.fit.own_scores is not None
            return _from_shortlist(trial, decided) if is_free or effort != "if free" else None
        found = _from_own_scores(trial, thresholder, decided)
        if found or effort == "if free":
            return found
        return _by_refitting(trial, thresholder, len(labelled) if effort == "every row" else _ENOUGH_ROWS)


class _Rescored(Trial):
    """A trial that has the held-out scores of a larger one, for fitting a rule on some of its rows."""

    def __init__(self, whole: Trial, scores: Floats, without: Index) -> None:
        super().__init__(whole.method, whole.samples, whole.labels.hide(without), whole.seed, whole.hierarchy)
        self._scores = scores[self.labels.is_labelled[whole.labels.labelled_rows]]

    def held_out_scores(self, folds: int) -> Floats:
        return self._scores


def _from_own_scores(trial: Trial, thresholder: Thresholder | None, decided: Predictor) -> Judged | None:
    if trial.fit.own_scores is None:
        return None
    rows, scores = trial.labels.labelled_rows, trial.held_out_scores(_FOLDS)
    if thresholder is None or not isinstance(decided, Thresholded):
        inner = decided.inner if isinstance(decided, Consistent) else decided
        inner = inner.inner if isinstance(inner, Restricted) and inner.inner else inner
        cuts_at_half = type(inner).decide is Predictor.decide
        return Judged(rows, scores, scores > 0.5) if cuts_at_half else None
    if thresholder.learns_little and len(rows) >= _ROWS_FOR_ONE_CUT:
        return Judged(rows, scores, decided.rule.margins(scores) > 0)
    on = np.zeros(scores.shape, bool)
    for fold in trial.folds(_FOLDS):
        places = rows.searchsorted(fold)
        on[places] = _Rescored(trial, scores, fold).rule(thresholder).margins(scores[places]) > 0
    return Judged(rows, scores, on)


def _from_shortlist(trial: Trial, decided: Predictor) -> Judged:
    rows, listed = trial.held_out_shortlist()
    if not isinstance(decided, Thresholded):
        return Judged.of_shortlist(trial, rows, listed)
    rule, count = decided.rule, trial.labels.count

    def decide(block: slice) -> tuple[Floats, Floats]:
        scores = listed[block].spread(count)[0]
        return scores, rule.margins(scores)

    if (margins := rule.margins_among(listed)) is None:
        return Judged.of_shortlist(trial, rows, best_in_blocks(decide, len(rows), count, listed.width))
    return Judged.of_shortlist(trial, rows, replace(listed, margins=margins))


def decided_rows(trial: Trial, predictor: Predictor, rows: Index) -> Judged:
    """Those rows of the trial, by a predictor that never saw their labels."""
    X = trial.samples.X[rows]
    if trial.uses_shortlists:
        return Judged.of_shortlist(
            trial, rows, leading(predictor, X, trial.labels.count, trial.shortlist_length)
        )
    scores, margins = predictor.decide(X)
    return Judged(rows, scores, margins > 0)


def _decided_blind(trial: Trial, thresholder: Thresholder | None, rows: Index) -> tuple[Floats, Bools]:
    scores, margins = trial.hiding(rows).decided(thresholder).decide(trial.samples.X[rows])
    return scores, margins > 0


def _by_refitting(trial: Trial, thresholder: Thresholder | None, least_rows: int) -> Judged:
    folds = trial.folds(_FOLDS)
    needed = np.cumsum([len(fold) for fold in folds]).searchsorted(least_rows) + 1
    scores, on = zip(*(_decided_blind(trial, thresholder, fold) for fold in counted("fold", folds[:needed])))
    return Judged(np.concatenate(folds[:needed]), np.vstack(scores), np.vstack(on))
