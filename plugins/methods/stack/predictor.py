"""A fitted stack: its members, their weights and the calibration of their blend."""

from typing import Any

import numpy as np

from labelweave.core import (
    Floats,
    Index,
    Influence,
    Matrix,
    Predictor,
)
from labelweave.plugins.methods.stack.calibration import (
    Calibration,
    Cells,
)
from labelweave.plugins.methods.stack.names import NameCues

_QUALITY = ("positives", "auc", "precision", "recall")


class Stack(Predictor):
    """`members` are those that are used. `report` has every member's name, weight and held-out skill.

    `quality` has each label's estimates in a model of format 1. Later ones keep them in `Model.estimate`.
    """

    members: tuple[Predictor, ...]
    weights: Floats
    calibration: Calibration
    report: tuple[tuple[str, float, float], ...]
    quality: Floats | None
    unlabelled_verdict: str
    repeated_share: float = 0.0
    cues: NameCues | None = None
    cue_places: Index | None = None

    def score(self, X: Matrix) -> Floats:
        priors = self.calibration.priors
        blend = np.tile(priors, (X.shape[0], 1))
        for member, weight in zip(self.members, self.weights):
            blend += weight * (member.score(X) - priors) if weight else 0.0
        return self.calibration.probabilities(Cells(blend, priors, cell_cues(self.cues, self.cue_places, X)))

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        members = {name: {"weight": weight, "skill_alone": skill} for name, weight, skill in self.report}
        summary = {"members": members, "unlabelled_rows": self.unlabelled_verdict}
        if self.quality is None:
            return summary
        rows = ([int(positives), *figures] for positives, *figures in self.quality.tolist())
        return {
            "estimated_quality": {name: dict(zip(_QUALITY, row)) for name, row in zip(names, rows)}
        } | summary

    def influence(self, row: Matrix) -> Influence | None:
        found = (self.members[number].influence(row) for number in np.argsort(-self.weights))
        return next(filter(None, found), None)

    def remarks(self) -> list[str]:
        # Dropping repeats would be wrong where they are real, as in a table of a few categories.
        if self.repeated_share < 0.2:
            return []
        return [
            f"{self.repeated_share:.0%} of the labelled rows repeat another's features. The estimates and "
            "probabilities assume that new rows will too; if the repeats are a slip, remove them."
        ]


def cell_cues(cues: NameCues | None, places: Index | None, X: Matrix) -> Floats | None:
    """(n, q, 3): each cell's name score, its row's mean name score, and its neighbours' name score."""
    if cues is None:
        return None
    own, around = cues.of(X)
    return np.stack(
        np.broadcast_arrays(own[:, places], own.mean(axis=1, keepdims=True), around[:, places]), axis=2
    )
