"""Fitting a method: what every method needs done around it, and scores for rows it has not seen."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import numpy as np
from numpy.random import Generator

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.labels import Labels
from labelweave.core.data.samples import Samples
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import Floats, Index, take_rows
from labelweave.core.numerics.budget import require_memory
from labelweave.core.parts.interfaces import Featurizer, Learner, Method
from labelweave.core.parts.results import Predictor, Rule
from labelweave.core.parts.settings import Part, name_of
from labelweave.core.parts.shortlist import (
    MANY_LABELS,
    SHORTLIST,
    Shortlist,
    beside_truth,
    needs_shortlist,
)
from labelweave.core.pipeline.consistency import Consistent, WithAncestors, consistent_scores
from labelweave.core.pipeline.held_out import in_proportion, inner_folds, with_their_groups
from labelweave.core.pipeline.leading import best_in_blocks, leading
from labelweave.core.pipeline.wrappers import Restricted, Thresholded
from labelweave.core.progress import counted, stage

FEWEST_ROWS = 10
"""With fewer labelled rows there is no estimate, and a method that has the labels' names decides by them."""
_SAMPLED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Fit:
    """A predictor, with its method's own held-out scores if it gave them in the same fit."""

    predictor: Predictor
    own_scores: Floats | None = None


class Trial:
    """One method on one set of training rows. Results are computed once, and the same in any order of asking.

    With a `hierarchy` of exactly these labels, all its scores and decisions obey it.
    """

    def __init__(
        self, method: Method, samples: Samples, labels: Labels, seed: int, hierarchy: Hierarchy | None = None
    ) -> None:
        require_weighing(method, samples.weights)
        self.method, self.samples, self.labels, self.seed = method, samples, labels, seed
        self.hierarchy = hierarchy
        self._fits: dict[str, Fit | None] = {}
        self._out_of_fold: dict[int, Floats] = {}
        self._listed: tuple[Index, Shortlist] | None = None
        named = samples.named if method.reads_vectors else None
        self.modelled = labels.varied | (False if named is None else named.places_of(labels.names) >= 0)
        """For each label, whether the method scores it. The others get constant scores."""
        self._columns = np.flatnonzero(self.modelled)
        keeps_all = method.uses_unlabelled_rows or not len(labels.labelled_rows)
        self._rows = np.arange(len(labels)) if keeps_all else labels.labelled_rows

    @cached_property
    def _given(self) -> tuple[Samples, Labels]:
        """The rows and labels that the method sees."""
        samples, labels = self.samples, self.labels
        if len(self._columns) < labels.count:
            labels = labels.select(self._columns)
        if len(self._rows) < len(labels):
            samples, labels = samples.take(self._rows), labels.take(self._rows)
        return samples, labels

    @cached_property
    def _constants(self) -> Floats:
        return np.asarray(self.labels.positives() > 0, float)

    def _for_all_labels(self, inner: Predictor) -> Predictor:
        if not isinstance(inner, Predictor):
            raise TypeError(f"a method must return a Predictor, not {type(inner).__name__}")
        if len(self._columns) < self.labels.count:
            inner = Restricted(inner, self._columns, self._constants)
        return Consistent(inner, self.hierarchy) if self.hierarchy else inner

    def _with_scores(self) -> Fit | None:
        rng = np.random.default_rng(self.seed)
        if not len(self._columns) or not (found := self.method.fit_held_out(*self._given, rng)):
            return None
        labelled = self._rows.searchsorted(self.labels.labelled_rows)
        return Fit(self._for_all_labels(found[0]), take_rows(found[1], labelled))

    def _widened(self, own_scores: Floats) -> Floats:
        """From the method's scores to those of all labels."""
        scores = self._room_for(len(own_scores))
        scores[:, self._columns] = own_scores
        return consistent_scores(scores, self.hierarchy)

    def _room_for(self, rows: int) -> Floats:
        count = self.labels.count
        require_memory(32.0 * rows * count, f"holding the scores of {rows:,} rows for all {count:,} labels")
        return np.tile(self._constants, (rows, 1))

    def _without_scores(self) -> Fit:
        if not len(self._columns):
            constant = Restricted(None, self._columns, self._constants)
            return Fit(Consistent(constant, self.hierarchy) if self.hierarchy else constant)
        return Fit(
            self._for_all_labels(self.method.fit_method(*self._given, np.random.default_rng(self.seed)))
        )

    def _once(self, fit: Callable[[], Fit | None]) -> Fit | None:
        # Not a cached_property, whose one lock in Python 3.11 would make all threads' fits wait for each other.
        if fit.__name__ not in self._fits:
            self._fits[fit.__name__] = fit()
        return self._fits[fit.__name__]

    @property
    def fit_with_scores(self) -> Fit | None:
        """None, at no cost, if the method has no held-out scores of its own."""
        return self._once(self._with_scores)

    @property
    def fit(self) -> Fit:
        return cast(Fit, self.fit_with_scores or self._once(self._without_scores))

    def predictor(self) -> Predictor:
        return self.fit.predictor

    def folds(self, count: int) -> list[Index]:
        """The labelled rows, dealt into inner folds."""
        rows, rng = self.labels.labelled_rows, np.random.default_rng(self.seed)
        return [rows[fold] for fold in inner_folds(self.samples.groups[rows], count, rng)]

    def hiding(self, rows: Index) -> "Trial":
        """The same trial without the labels of `rows` and their groups.

        The rows themselves stay, so that all such fits share one neighbour search.
        """
        hidden = with_their_groups(self.samples.groups, rows)
        leaves_nothing = hidden[self.labels.labelled_rows].all()
        labels = self.labels.hide(rows if leaves_nothing else np.flatnonzero(hidden))
        return Trial(self.method, self.samples, labels, self.seed, self.hierarchy)

    def hidden_scores(self, rows: Index) -> Floats:
        """Scores of `rows` from a fit with their groups' labels hidden."""
        return self.hiding(rows).predictor().score(self.samples.X[rows])

    def held_out_scores(self, folds: int) -> Floats:
        """Scores of the labelled rows, each made without its group's labels. Shape (labelled rows, q)."""
        if (fit := self.fit_with_scores) and fit.own_scores is not None:
            return self._widened(fit.own_scores)
        if folds not in self._out_of_fold:
            labelled = self.labels.labelled_rows
            scores = self._room_for(len(labelled))
            for rows in counted("inner fold", self.folds(folds)):
                scores[labelled.searchsorted(rows)] = self.hidden_scores(rows)
            self._out_of_fold[folds] = scores
        return self._out_of_fold[folds]

    @property
    def uses_shortlists(self) -> bool:
        """Whether there are so many labels that held-out rows are best judged by `held_out_shortlist`."""
        is_large = len(self._columns) > MANY_LABELS or needs_shortlist(len(self.labels), self.labels.count)
        return is_large and self.method.takes_many_labels

    @property
    def shortlist_length(self) -> int:
        usual = self.labels.positives().sum() / max(len(self.labels.labelled_rows), 1)
        return max(SHORTLIST, int(4 * usual))

    def held_out_shortlist(self) -> tuple[Index, Shortlist]:
        """Labelled rows, and their best labels as scored without their groups' labels.

        These are all rows if the method has held-out scores of its own, and otherwise one more fit's sample.
        """
        if self._listed is None:
            rows, count, k = self.labels.labelled_rows, self.labels.count, self.shortlist_length
            if (own := self.fit.own_scores) is None:
                rows = np.sort(self.folds(max(10, len(rows) // _SAMPLED_ROWS))[0])
                self._listed = rows, leading(self.hiding(rows).predictor(), self.samples.X[rows], count, k)
            else:

                def decide(block: slice) -> tuple[Floats, Floats]:
                    scores = self._widened(own[block])
                    return scores, scores - 0.5

                self._listed = rows, best_in_blocks(decide, len(rows), count, k)
        return self._listed

    def weighed_shortlist(self) -> tuple[Floats, Labels]:
        """As `weighed`, for the held-out shortlist. A column is a place in a row's list, and not one label."""
        rows, listed = self.held_out_shortlist()
        repeated = self._in_proportion(rows)
        whole, truth = beside_truth(listed[repeated], self.judged.take(rows[repeated]))
        return whole.scores, truth

    def weighed(self, rows: Index, scores: Floats) -> tuple[Floats, Labels]:
        """The scores of `rows` and their labels, repeated in proportion to the rows' weights if they have any."""
        repeated = self._in_proportion(rows)
        return scores[repeated], self.judged.take(rows[repeated])

    def _in_proportion(self, rows: Index) -> Index:
        weights = self.samples.weights
        return np.arange(len(rows)) if weights is None else in_proportion(weights[rows])

    @cached_property
    def judged(self) -> Labels:
        """The labels that decisions can be judged on. A new tag has no negative, and could only ever be right."""
        return self.labels.without_cells_of(self.labels.unchecked & self.modelled)

    def rule(self, thresholder: "Thresholder") -> Rule:
        require_weighing(thresholder, self.samples.weights)
        with stage("choosing thresholds"):
            rule = thresholder.fit_rule(self, np.random.default_rng([self.seed, 1]))
        return WithAncestors(rule, self.hierarchy) if self.hierarchy else rule

    def decided(self, thresholder: "Thresholder | None") -> Predictor:
        """The predictor, with the thresholder's rule in place of its own."""
        predictor = self.predictor()
        if thresholder is None or (self.samples.named and len(self.labels.labelled_rows) < FEWEST_ROWS):
            return predictor
        return Thresholded(predictor, self.rule(thresholder))


class Thresholder(Part, kind="thresholder"):
    """Chooses the rule that turns scores into decisions."""

    honours_weights: ClassVar[bool] = False
    """Whether it passes scores through `trial.weighed`, or uses none. If not, weighted rows are refused."""

    @property
    def learns_little(self) -> bool:
        """Whether its rule has so few free numbers that it can be judged on the scores that it was fitted on."""
        return False

    @abstractmethod
    def fit_rule(self, trial: Trial, rng: Generator) -> Rule: ...


def require_weighing(part: Method | Featurizer | Learner | Thresholder, weights: Floats | None) -> None:
    """Refuse weighted rows for a part that would ignore their weights."""
    if weights is not None and not part.honours_weights:
        raise LabelweaveError(
            f"the rows have weights, which the {part.kind} {name_of(part)!r} cannot honour. "
            "Leave the weights out, or use a recipe that honours them, such as auto, socc, mlgc or br"
        )


def draw_seed(rng: Generator) -> int:
    return int(rng.integers(2**63))


def complete_rows(labels: Labels, user: str) -> Index:
    """The rows with every label known, for a method that needs whole label sets."""
    rows = np.flatnonzero(labels.known.all(axis=1))
    if not len(rows):
        raise LabelweaveError(
            f"{user} needs rows with every label known, and none of the {len(labels):,} has"
        )
    return rows
