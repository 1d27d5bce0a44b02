"""An experiment's fold results, and the figures drawn from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labelweave.app.studies.study import Experiment
from labelweave.core import Floats, FoldResult, mean_and_deviation, metric_title


@dataclass(frozen=True)
class Cell:
    """One arm on one data set. A fold that failed is None."""

    folds: list[FoldResult | None]
    test_share: float

    @property
    def finished(self) -> list[FoldResult]:
        return [fold for fold in self.folds if fold is not None]

    @property
    def complete(self) -> bool:
        return None not in self.folds

    def values(self, metric: str) -> list[float]:
        return [fold.metrics[metric] for fold in self.finished]


@dataclass(frozen=True)
class Outcome:
    """cells[a][d] is arm a on data set d."""

    experiment: Experiment
    cells: list[list[Cell]]

    @property
    def titles(self) -> list[str]:
        return [arm.title for arm in self.experiment.arms]

    @property
    def data_names(self) -> list[str]:
        return list(self.experiment.datasets)

    @property
    def directions(self) -> dict[str, bool]:
        """For each metric, whether greater is better."""
        return {metric_title(metric): metric.greater_is_better for metric in self.experiment.protocol.metrics}

    @property
    def shares_folds(self) -> bool:
        """False where a grid varies the protocol, so that arms cannot be compared fold by fold."""
        return all(arm.recipe.evaluate == self.experiment.protocol for arm in self.experiment.arms)

    def means(self, metric: str) -> Floats:
        """(arms, data sets). A cell with a failed fold is NaN, so it wins no comparison."""
        return np.array(
            [
                [mean_and_deviation(c.values(metric))["mean"] if c.complete else np.nan for c in row]
                for row in self.cells
            ]
        )

    def losses(self, metric: str) -> Floats:
        """The means, signed so that lower is better, and rounded so that equal results tie."""
        return np.round(self.means(metric) * (-1 if self.directions[metric] else 1), 12)

    def seconds(self) -> Floats:
        return self._averaged(lambda fold: fold.seconds)

    def counts(self) -> dict[str, Floats]:
        names = dict.fromkeys(
            name for row in self.cells for cell in row for fold in cell.finished for name in fold.counts
        )
        return {name: self._averaged(lambda fold, name=name: fold.counts.get(name, np.nan)) for name in names}

    def _averaged(self, figure: Callable[..., float]) -> Floats:
        return np.array(
            [[mean_and_deviation(list(map(figure, c.finished)))["mean"] for c in row] for row in self.cells]
        )
