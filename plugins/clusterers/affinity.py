"""SOCC's clusterer."""

from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import Centres, Clusterer, Index, Labels, Param, Samples
from labelweave.core.numerics.distances import ALL_PAIRS_ROWS, Points
from labelweave.core.numerics.exemplars import Exemplars, find_exemplars
from labelweave.plugins.clusterers.sides import label_sides


class AffinityPropagation(Clusterer):
    """Exemplars of each side by affinity propagation (Frey and Dueck, 2007), which chooses their number."""

    preference: Annotated[
        float, Param("quantile of a side's similarities; more gives more exemplars", ge=0, le=1)
    ] = 0.5
    neighbours: Annotated[int | None, Param("edges of each row, doubled as needed; null keeps all", ge=2)] = (
        32
    )
    damping: Annotated[float, Param("share of each message that is kept", ge=0.5, lt=1)] = 0.6
    stable_rounds: Annotated[int, Param("rounds for which the exemplars must hold", ge=1)] = 15
    max_rounds: Annotated[int, Param("the most rounds", ge=1)] = 200
    max_rows: Annotated[int, Param("a larger side is sampled", ge=2, le=ALL_PAIRS_ROWS)] = 3000

    def _cluster(self, points: Points, groups: list[Index]) -> list[Exemplars]:
        return find_exemplars(
            points,
            groups,
            self.neighbours,
            self.preference,
            self.damping,
            self.stable_rounds,
            self.max_rounds,
        )

    def find_centres(self, train: Samples, labels: Labels, rng: Generator) -> Centres:
        sides, remarks = label_sides(labels, self.max_rows, rng)
        if train.points.all_pairs_fit:
            found = self._cluster(train.points, sides)
        else:
            found = []
            for rows in sides:
                local = self._cluster(Points(train.X[rows]), [np.arange(len(rows))])[0]
                found.append(Exemplars(rows[local.rows], local.settled))
        if not all(exemplars.settled for exemplars in found):
            remarks += (
                "Affinity propagation did not settle for some labels; local search chose their exemplars.",
            )
        chosen = [np.union1d(on.rows, off.rows) for on, off in zip(found[::2], found[1::2])]
        rows = np.unique(np.concatenate(chosen))
        return Centres(train.X[rows], [rows.searchsorted(own) for own in chosen], rows, remarks)
