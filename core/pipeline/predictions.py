"""The scores and decisions behind an evaluation's figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelweave.core.numerics.arrays import Bools, Floats, Index


@dataclass(frozen=True, eq=False)
class Predictions:
    """One line for each tested row in each repeat. `scores` and `predicted` are (lines, labels).

    `rows` are positions in the data. They count from 0, as `repeats` and `folds` do.
    """

    rows: Index
    repeats: Index
    folds: Index
    scores: Floats
    predicted: Bools
    label_names: tuple[str, ...]

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """In order of repeat, and then of row."""
        columns = zip(*((p.rows, p.repeats, p.folds, p.scores, p.predicted) for p in parts))
        rows, repeats, folds, scores, predicted = map(np.concatenate, columns)
        order = np.lexsort((rows, repeats))
        return cls(
            rows[order], repeats[order], folds[order], scores[order], predicted[order], parts[0].label_names
        )
