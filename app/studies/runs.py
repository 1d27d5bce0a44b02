"""A finished fold, with what a test over its rows needs."""

from dataclasses import dataclass, field, replace

import numpy as np

from labelweave.core.data.groups import renumbered
from labelweave.core.numerics.arrays import Floats, Index, ratio
from labelweave.core.pipeline.folds import FoldResult, FoldTask
from labelweave.core.pipeline.held_out import inner_folds
from labelweave.core.pipeline.predictions import Predictions
from labelweave.core.pipeline.scoring import metric_title

JACKKNIFE_BLOCKS = 50


@dataclass(frozen=True, eq=False)
class Run:
    """On a given split, `jackknife` has each metric's value without each unit of test rows in turn.

    A unit is a row, a group or a block of them. One that takes no part in the metric has NaN.
    """

    result: FoldResult
    jackknife: dict[str, Floats] = field(default_factory=dict)

    def with_figures_of(self, other: "Run") -> "Run":
        """With the other's metrics added. Both must be from the same predictions."""
        ours, theirs = self.result, other.result
        result = replace(
            ours,
            metrics=ours.metrics | theirs.metrics,
            uncopied_metrics=ours.uncopied_metrics | theirs.uncopied_metrics,
            skipped=ours.skipped | theirs.skipped,
        )
        return Run(result, self.jackknife | other.jackknife)


def run_of(task: FoldTask, result: FoldResult) -> Run:
    """It lets go of the predictions, which for a whole study would not fit in memory."""
    found, light = result.predictions, replace(result, predictions=None)
    if task.recipe.evaluate.split != "given" or found is None:
        return Run(light)
    return Run(light, _jackknife(task, found, result.metrics))


def _jackknife(task: FoldTask, found: Predictions, values: dict[str, float]) -> dict[str, Floats]:
    rows = task.truth.labelled_rows
    truth, scores, on, training = (
        task.truth.take(rows),
        found.scores[rows],
        found.predicted[rows],
        task.training_truth,
    )
    units = np.arange(len(rows)) if (groups := task.groups) is None else renumbered(groups[task.test[rows]])
    jackknife = {}
    for metric in task.recipe.evaluate.metrics:
        title, terms = metric_title(metric), metric.row_terms(truth, scores, on)
        # A plugin's metric may inherit row terms that its own `measure` does not follow.
        if terms and np.isclose(ratio(terms[0].sum(), terms[1].sum(), np.nan), values[title], equal_nan=True):
            tops, bottoms = (np.bincount(units, term) for term in terms)
            without = ratio(tops.sum() - tops, bottoms.sum() - bottoms, np.nan)
            jackknife[title] = np.where(bottoms > 0, without, np.nan)
        else:
            rests = (np.delete(np.arange(len(rows)), block) for block in _blocks(units))
            jackknife[title] = np.array(
                [
                    metric.measure_with_training(truth.take(rest), scores[rest], on[rest], training)
                    for rest in rests
                ]
            )
    return jackknife


def _blocks(units: Index) -> list[Index]:
    """The same for every method."""
    return inner_folds(units, JACKKNIFE_BLOCKS, np.random.default_rng(0), in_turn=True) if units.any() else []
