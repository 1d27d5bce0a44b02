"""From a model's held-out rows to true probabilities, the quality to expect, and the rows that need no review."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from labelweave.core import Bools, Floats, Index
from labelweave.core.numerics.arrays import logit, ratio, sigmoid
from labelweave.core.numerics.linear_models import fit_linear
from labelweave.core.pipeline.figures import share_interval
from labelweave.core.pipeline.record import HeldOut

FEWEST_WITNESSES = 30
"""Rows are accepted only if this many groups of held-out rows are at least as sure."""
_Z = 1.2
# The model's blend and cut were chosen on the held-out rows, which hides about this many errors.
_OPTIMISM = 2.0
_BORROWED_ERRORS = 3.0
_NO_RISK = 0.08  # Below this, all rows count as equally sure.
_WORST_RISK = 2.6  # An accepted row's own risk is at most this many times what the target leaves for errors.
_MISCALIBRATION = 0.02  # How far an expected micro-F1 tends to be off, however many rows stand behind it.
_LARGEST_LOGIT = 9.0
_MOST_CELLS = 500_000


def bounded_logits(scores: Floats) -> Floats:
    edge = sigmoid(np.array(-_LARGEST_LOGIT))
    return logit(np.clip(scores, edge, 1 - edge))


@dataclass(frozen=True)
class Correction:
    """A logistic model of the truth, whose first input is a model's own log-odds. By default it changes nothing."""

    slopes: tuple[float, ...] = (1.0,)
    bias: float = 0.0

    @classmethod
    def fitted(cls, truth: Bools, *inputs: Any) -> "Correction":
        X, step = np.column_stack(inputs), len(truth) // _MOST_CELLS + 1
        X, truth = X[::step], truth[::step, None]
        if not len(truth):
            return cls()
        # Platt's targets stop short of 0 and 1, so that there is a fit even where all are right or all wrong.
        targets = np.where(truth, (truth.sum() + 1) / (truth.sum() + 2), 1 / ((~truth).sum() + 2))
        slopes, bias = fit_linear(X, targets, np.ones_like(targets), None, 1.0, True, 1e-3, X[:, :1])
        return cls((1 + slopes[0, 0], *slopes[1:, 0]), float(bias[0]))

    def apply(self, *inputs: Any) -> Floats:
        terms = [slope * values for slope, values in zip(self.slopes, inputs)]
        return sigmoid(np.asarray(sum(terms) + self.bias))


@dataclass(frozen=True)
class Tally:
    """For each row: the tags given, how many of them are right, and how many it truly has."""

    given: Floats
    right: Floats
    true: Floats

    def __getitem__(self, rows: Any) -> "Tally":
        return Tally(self.given[rows], self.right[rows], self.true[rows])

    @property
    def errors(self) -> Floats:
        """(2, n): the wrong tags and the missed ones."""
        return np.array([self.given - self.right, self.true - self.right])

    @property
    def risk(self) -> Floats:
        return np.asarray(self.errors.sum(axis=0) / (0.5 + self.given))

    def figures(self) -> dict[str, float]:
        given, right, true = self.given.sum(), self.right.sum(), self.true.sum()
        shares = ratio(np.array([2 * right, right, right]), np.array([given + true, given, true]))
        return dict(zip(("micro_f1", "precision", "recall"), shares.tolist()))


class Trust:
    """What held-out rows say about a model's scores. Each figure is conditional on the scores.

    So it still holds where the labelled rows are harder than the others.
    """

    def __init__(self, held_out: HeldOut, unknown_tags: float = 0.0) -> None:
        """`unknown_tags` is how many tags a row has that came into use after the model was fitted."""
        self._unknown_tags = unknown_tags
        beyond_reach = held_out.sole | held_out.unlisted
        self.held_out, self._cells = held_out, held_out.known & ~beyond_reach
        self.judged = np.asarray(held_out.known.any(axis=0) if held_out.columns is None else True)
        """For each label, whether anything is known of its quality. Shortlists speak for all labels at once."""
        self.unmet = float((beyond_reach & held_out.positive).sum() / len(held_out))
        """How many tags a new row has that the model has never met, or leaves off its shortlist."""
        inputs = bounded_logits(held_out.scores)[self._cells], held_out.on[self._cells]
        self._of_cells = Correction.fitted(held_out.positive[self._cells], *inputs)

    def probabilities(self, scores: Floats, on: Bools) -> Floats:
        return np.where(self.judged, self._of_cells.apply(bounded_logits(scores), on), scores)

    def expected(self, probabilities: Floats, on: Bools, cells: Bools | None = None) -> Tally:
        cells = self.judged if cells is None else cells
        counted = probabilities * cells
        return Tally((on & cells).sum(axis=1), (counted * on).sum(axis=1), counted.sum(axis=1) + self.unmet)

    @cached_property
    def _own_probabilities(self) -> Floats:
        return self.probabilities(self.held_out.scores, self.held_out.on)

    @cached_property
    def foreseen(self) -> Tally:
        return self.expected(self._own_probabilities, self.held_out.on, self._cells)

    @cached_property
    def observed(self) -> Tally:
        on, positive = self.held_out.on & self._cells, self.held_out.positive
        return Tally(on.sum(axis=1), (on & positive).sum(axis=1), positive.sum(axis=1))

    @cached_property
    def _groups(self) -> Index:
        return np.unique(self.held_out.groups, return_inverse=True)[1]

    def confidence(self, probabilities: Floats, on: Bools) -> Floats:
        """For each row, the chance that every one of its decisions is right."""
        own = bounded_logits(all_right(self._own_probabilities, self.held_out.on, self._cells))
        correction = Correction.fitted(self.observed.errors.sum(axis=0) == 0, own)
        return correction.apply(bounded_logits(all_right(probabilities, on, self.judged)))

    def headline(self, rows: Tally) -> dict[str, float]:
        """The rows' expected figures. Micro-F1 gets the held-out rows' interval, widened for these rows' luck."""
        seen, figures = self.observed, replace(rows, true=rows.true + self._unknown_tags).figures()
        parts, wholes = (
            1.0 * np.bincount(self._groups, side) for side in (2 * seen.right, seen.given + seen.true)
        )
        middle, *ends = share_interval(parts, wholes)
        reaches = (np.array(ends) - middle) * np.sqrt(1 + min(len(seen.given) / len(rows.given), 3.0))
        reaches = np.hypot(reaches, _MISCALIBRATION) * [-1, 1]
        low, high = np.clip(figures["micro_f1"] + reaches, 0, 1).tolist()
        return figures | {"micro_f1_low": low, "micro_f1_high": high}

    def assured(self, rows: Tally) -> tuple[Index, Floats]:
        """The rows, surest first; and for each run of them from the first, a bound below its precision and recall.

        The run's expected errors are multiplied by an upper limit on observed over expected errors, among the
        held-out rows that are as sure.
        """
        order, own_order = np.argsort(rows.risk, kind="stable"), np.argsort(self.foreseen.risk, kind="stable")
        as_sure = self.foreseen.risk[own_order].searchsorted(np.maximum(rows.risk[order], _NO_RISK), "right")

        def among_as_sure(values: Any) -> Floats:
            running = np.cumsum(values[..., own_order], axis=-1)
            return np.asarray(np.where(as_sure > 0, running[..., as_sure - 1], 0))

        observed, foreseen = self.observed.errors, self.foreseen.errors
        usual_ratio = ratio(observed.sum(axis=1), foreseen.sum(axis=1))[:, None]
        # The sure rows have few errors, so they lean a little on the ratio of all rows.
        counted = among_as_sure(observed) + _BORROWED_ERRORS * usual_ratio + _OPTIMISM
        # The accepted rows have their own luck, beside that of the held-out ones.
        z = _Z * np.sqrt(1 + min(1.0, len(own_order) / max(len(order), 1)))
        most = counted + z * np.sqrt(self._clustering(observed - usual_ratio * foreseen, observed) * counted)
        wrong, missed = (
            np.cumsum(rows.errors[:, order], axis=1) * most / (among_as_sure(foreseen) + _BORROWED_ERRORS)
        )
        given = np.cumsum(rows.given[order])
        missed += self._unknown_tags * np.arange(1, len(order) + 1)
        right = np.maximum(given - wrong, 0.0)
        bound = np.minimum(ratio(right, given), ratio(right, right + missed))
        bound = np.minimum(bound, 1 - rows.risk[order] / _WORST_RISK)

        # Even with no error in sight, so many independent tags can vouch for no more than this.
        is_first_of_group = np.zeros(len(own_order), bool)
        is_first_of_group[own_order[np.unique(self._groups[own_order], return_index=True)[1]]] = True
        tags = among_as_sure(self.observed.given * is_first_of_group)
        enough = among_as_sure(is_first_of_group) >= FEWEST_WITNESSES
        return order, np.minimum(bound, tags / (tags + z**2)) * enough

    def _clustering(self, residuals: Floats, observed: Floats) -> Floats:
        """How many times the variance of independent errors is seen, as when a group's rows fail together."""
        squares = [np.sum(np.bincount(self._groups, side) ** 2) for side in residuals]
        return np.maximum(ratio(np.array(squares), observed.sum(axis=1)), 1.0)[:, None]


def all_right(probabilities: Floats, on: Bools, cells: Any = True) -> Floats:
    """The chance that all of a row's decisions are right, if its labels were independent."""
    return np.asarray(np.prod(np.where(on, probabilities, 1 - probabilities), axis=1, where=cells))


def longest_run(bounds: Floats, target: float) -> int:
    """How many of the surest rows reach the target together."""
    reaching = np.flatnonzero(bounds >= target)
    return int(reaching[-1]) + 1 if len(reaching) else 0
