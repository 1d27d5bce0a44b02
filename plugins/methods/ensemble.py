"""Many copies of one method, on samples of the rows or subsets of the labels."""

from math import comb
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
    Labels,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    Trial,
    counted,
    default,
    draw_seed,
)


class Committee(Predictor):
    members: tuple[Predictor, ...]
    subsets: tuple[Index, ...]
    vote: bool

    def score(self, X: Matrix) -> Floats:
        seats = np.bincount(np.concatenate(self.subsets))
        total = np.zeros((X.shape[0], len(seats)))
        for member, subset in zip(self.members, self.subsets):
            scores, margins = member.decide(X)
            # Equal shares of the votes are told apart by the members' scores.
            total[:, subset] += 0.999 * (margins > 0) + 0.001 * scores if self.vote else scores
        return total / seats

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {"members": len(self.members)}


def label_subsets(q: int, each: int, count: int, rng: Generator) -> list[Index]:
    """Distinct random subsets, as many as `count` or as it takes to cover every label."""
    covering = rng.permutation(q)
    subsets = {
        tuple(sorted(covering.take(range(start, start + each), mode="wrap"))): None
        for start in range(0, q, each)
    }
    while len(subsets) < min(count, comb(q, each)):
        subsets[tuple(sorted(rng.choice(q, each, replace=False)))] = None
    return [np.array(subset) for subset in subsets]


class Ensemble(Method):
    """Averages members that differ in their seed, their sample of the rows or their subset of the labels."""

    honours_weights = True

    member: Annotated[Method, Param("the method to copy")] = default({"use": "chain", "orderer": "random"})
    size: Annotated[int | None, Param("members; null is twice the number of labels", ge=1, le=10_000)] = 10
    bootstrap: Annotated[bool, Param("give each member a bootstrap sample of the labelled rows")] = True
    labels_each: Annotated[int | None, Param("labels for each member; null is all", ge=1)] = None
    combine: Annotated[Literal["mean", "vote"], Param("average the scores, or the decisions")] = "mean"

    @property
    def uses_unlabelled_rows(self) -> bool:
        return self.member.uses_unlabelled_rows

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        q, labelled = labels.count, labels.labelled_rows
        size = self.size or 2 * q
        subsets = (
            label_subsets(q, min(self.labels_each, q), size, rng)
            if self.labels_each
            else [np.arange(q)] * size
        )
        members = []
        for subset in counted("member", subsets):
            samples, own = train, labels.select(subset)
            if self.bootstrap:
                rows = np.arange(len(labels))
                rows[labelled] = np.sort(rng.choice(labelled, len(labelled)))
                samples, own = train.take(rows), own.take(rows)
            members.append(Trial(self.member, samples, own, draw_seed(rng)).predictor())
        return Committee(tuple(members), tuple(subsets), self.combine == "vote")
