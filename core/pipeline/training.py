"""Fitting a method: what every method needs done around it, and scores for rows it has not seen."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np
from numpy.random import Generator

from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.labels import Labels
from labelweave.core.data.samples import Samples
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import Floats, Index, Matrix
from labelweave.core.parts.interfaces import Featurizer, Learner, Method
from labelweave.core.parts.results import Influence, Predictor, Rule
from labelweave.core.parts.settings import Part, name_of
from labelweave.core.pipeline.consistency import Consistent, WithAncestors, consistent_scores
from labelweave.core.pipeline.held_out import in_proportion, inner_folds, with_their_groups
from labelweave.core.progress import counted, stage

FEWEST_ROWS = 10
"""With fewer labelled rows there is no estimate, and a method that has the labels' names decides by them."""


class Restricted(Predictor):
    """A predictor of some labels. The others, which never varied in training, get constant scores."""

    inner: Predictor | None
    columns: Index
    constants: Floats

    def widen(self, values: Floats, rest: Floats) -> Floats:
        wide = np.tile(rest, (len(values), 1))
        wide[:, self.columns] = values
        return wide

    def score(self, X: Matrix) -> Floats:
        return self.widen(self.inner.score(X) if self.inner else np.empty((X.shape[0], 0)), self.constants)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        if self.inner is None:
            return super().decide(X)
        scores, margins = self.inner.decide(X)
        return self.widen(scores, self.constants), self.widen(margins, self.constants - 0.5)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(tuple(names[j] for j in self.columns)) if self.inner else {}

    def influence(self, row: Matrix) -> Influence | None:
        found = self.inner.influence(row) if self.inner else None
        return found and (found[0], self.widen(found[1], 0 * self.constants))


class Thresholded(Predictor):
    """A predictor whose decisions come from a rule. Its scores are left as they are."""

    inner: Predictor
    rule: Rule

    def score(self, X: Matrix) -> Floats:
        return self.inner.score(X)

    def decide(self, X: Matrix) -> tuple[Floats, Floats]:
        scores = self.inner.score(X)
        return scores, self.rule.margins(scores)

    def summary(self, names: tuple[str, ...]) -> dict[str, Any]:
        return self.inner.summary(names) | self.rule.summary(names)

    def influence(self, row: Matrix) -> Influence | None:
        return self.inner.influence(row)


@dataclass(frozen=True, eq=False)
class Fit:
    """A predictor, with the labelled rows' held-out scores if its method gave them in the same fit."""

    predictor: Predictor
    held_out: Floats | None = None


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
        return np.asarray(self.labels.positive.any(axis=0), float)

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
        scores = np.tile(self._constants, (len(labelled), 1))
        scores[:, self._columns] = found[1][labelled]
        return Fit(self._for_all_labels(found[0]), consistent_scores(scores, self.hierarchy))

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
    def fit(self) -> Fit:
        return cast(Fit, self._once(self._with_scores) or self._once(self._without_scores))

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
        if (fit := self._once(self._with_scores)) and fit.held_out is not None:
            return fit.held_out
        if folds not in self._out_of_fold:
            labelled = self.labels.labelled_rows
            scores = np.empty((len(labelled), self.labels.count))
            for rows in counted("inner fold", self.folds(folds)):
                scores[labelled.searchsorted(rows)] = self.hidden_scores(rows)
            self._out_of_fold[folds] = scores
        return self._out_of_fold[folds]

    def weighed(self, rows: Index, scores: Floats) -> tuple[Floats, Labels]:
        """The scores of `rows` and their labels, repeated in proportion to the rows' weights if they have any."""
        repeated = (
            np.arange(len(rows))
            if self.samples.weights is None
            else in_proportion(self.samples.weights[rows])
        )
        return scores[repeated], self.judged.take(rows[repeated])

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
