"""A calibrated blend of any methods, learned from their held-out scores."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Annotated

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    FEWEST_ROWS,
    MANY_LABELS,
    Floats,
    Index,
    Labels,
    LabelweaveError,
    Method,
    Param,
    Predictor,
    Samples,
    SettingError,
    Trial,
    counted,
    default,
    draw_seed,
    stage,
)
from labelweave.core.numerics.arrays import first_duplicates, one_hot, ratio, take_rows
from labelweave.core.numerics.blending import blend_weights
from labelweave.plugins.methods.stack.calibration import (
    Cells,
    fit_calibration,
    held_out_probabilities,
)
from labelweave.plugins.methods.stack.members import (
    Member,
    kinds_of_data,
    member_predictor,
    with_mean_vectors,
    without_split,
)
from labelweave.plugins.methods.stack.names import NameCues, fit_name_cues
from labelweave.plugins.methods.stack.new_tags import fit_new_tags
from labelweave.plugins.methods.stack.predictor import Stack, cell_cues
from labelweave.plugins.methods.stack.weights import evidence_weights, relative_weights

_PILOT_SHORTFALL = 0.2


def _smoothed_priors(truth: Labels, groups: Index) -> tuple[Floats, Floats]:
    """Each label's prior, which is above 0 with no example; and each row's (n, q), which leaves out its own group.

    A label's only example is then seen as a row of a label with none, which teaches how far to trust names.
    """
    members = one_hot(groups, int(groups.max()) + 1).T
    on, seen = (members @ cells.astype(float) for cells in (truth.positive, truth.known))
    without_own = (on.sum(axis=0) - on[groups] + 0.5) / (seen.sum(axis=0) - seen[groups] + 1)
    return (on.sum(axis=0) + 0.5) / (seen.sum(axis=0) + 1), without_own


def _skill(centred: Floats, truth: Labels) -> float:
    """The share of the priors' squared error that these scores remove: the Brier skill score."""
    targets = (truth.positive - truth.frequencies)[truth.known]
    return 1 - float(ratio(np.sum((centred[truth.known] - targets) ** 2), np.sum(targets**2), 1.0))


def _blend(held_out: list[Floats], truth: Labels, row_weights: Floats | None = None) -> tuple[Floats, Floats]:
    # A member may score rare labels too high in every row. The calibration mends that, so it must cost no weight.
    levelled = [scores - scores.mean(axis=0) for scores in held_out] if truth.count >= 100 else held_out
    weights = blend_weights(levelled, truth.positive - truth.frequencies, truth.known, row_weights)
    return weights, np.asarray(sum(weight * scores for weight, scores in zip(weights, held_out)))


def _unlabelled_verdict(members: list[Member], held_out: list[Floats], truth: Labels) -> str:
    supervised = [
        scores for member, scores in zip(members, held_out) if not member.method.uses_unlabelled_rows
    ]
    if len(supervised) == len(members):
        return "no member used them"
    with_them = _skill(_blend(held_out, truth)[1], truth)
    without = _skill(_blend(supervised, truth)[1], truth) if supervised else 0.0
    helped = "they helped" if with_them > without + 0.002 else "they did not help"
    return f"{helped}: held-out skill is {with_them:.3f} with them and {without:.3f} without"


def _repeated_share(train: Samples, rows: Index) -> float:
    """The share of `rows` that repeat the features of a row in another group."""
    originals = first_duplicates(train.X)[rows]
    pairs = np.unique(originals * len(train) + train.groups[rows])
    return (len(pairs) - len(np.unique(originals))) / len(rows)


class Stacking(Method):
    """Blends its members on their out-of-fold or leave-one-out scores, and gives calibrated probabilities."""

    honours_weights = True

    members: Annotated[
        tuple[Member, ...],
        Param("methods; or mappings of `method` and the conditions under which it takes part"),
    ] = default(["kernel_views", "forest"])
    many_labels: Annotated[
        tuple[Member, ...], Param("with over 500 labels, the first of these that suits replaces the members")
    ] = ()
    folds: Annotated[int, Param("inner folds, for members with no cheaper way", ge=2)] = 5
    use_other_labels: Annotated[bool, Param("correct each label from the other labels' probabilities")] = True

    def check(self) -> None:
        if not self.members:
            raise SettingError("list at least one", "members")

    @property
    def uses_unlabelled_rows(self) -> bool:
        return any(member.method.uses_unlabelled_rows for member in self.members)

    @property
    def takes_many_labels(self) -> bool:
        return bool(self.many_labels)

    @property
    def reads_vectors(self) -> bool:
        return True

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        if self._needs_no_blend(train, labels):
            trial = self._trial_for_many(train, labels, rng)
            return member_predictor(trial, train)
        return self._fit_blend(train, labels, rng)[0]

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats] | None:
        if not self._needs_no_blend(train, labels):
            return self._fit_blend(train, labels, rng)
        trial = self._trial_for_many(train, labels, rng)
        fit = trial.fit_with_scores
        return (
            None
            if fit is None or fit.own_scores is None
            else (member_predictor(trial, train), fit.own_scores)
        )

    def chosen_for(self, train: Samples, labels: Labels) -> Method:
        if not self._has_many(labels):
            return self
        return replace(self, many_labels=(Member(method=self._suited(train, labels)[0].method),))

    def _has_many(self, labels: Labels) -> bool:
        """A part of the rows may lack some of the caller's many labels, and is still fitted as the whole is."""
        of_the_caller = len(labels.caller_names or labels.names)
        return self.takes_many_labels and of_the_caller > MANY_LABELS and labels.count > MANY_LABELS // 5

    def _needs_no_blend(self, train: Samples, labels: Labels) -> bool:
        """One member needs none, unless the labels' names are to be weighed beside it."""
        return self._has_many(labels) and train.named is None

    def _trial_for_many(self, train: Samples, labels: Labels, rng: Generator) -> Trial:
        method = self._suited(train, labels)[0].method
        return Trial(
            method, train if method.reads_vectors else with_mean_vectors(train), labels, draw_seed(rng)
        )

    def _suited(self, train: Samples, labels: Labels) -> list[Member]:
        kinds, labelled, has_many = kinds_of_data(train), len(labels.labelled_rows), self._has_many(labels)
        offered = self.many_labels if has_many else self.members
        if members := [
            member for member in offered if member.suits(kinds, labelled, len(train), labels.count)
        ]:
            return members[:1] if has_many else members
        raise LabelweaveError(
            f"no member of the stack suits {labelled:,} labelled rows of {' and '.join(sorted(kinds))}"
        )

    def _fit_blend(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        if train.named is None:
            return self._fit_stack(train, labels, rng)
        cues, places = fit_name_cues(train, train.named, rng), train.named.places_of(labels.names)
        is_new = labels.unchecked | (len(labels.labelled_rows) < FEWEST_ROWS)
        new, checked = np.flatnonzero(is_new), np.flatnonzero(~is_new)
        inner, scores = None, np.zeros(labels.known.shape)
        if len(checked):
            inner, scores[:, checked] = self._fit_stack(
                train, labels.select(checked), rng, cues, places[checked]
            )
        return inner if inner and not len(new) else fit_new_tags(
            train, labels, new, places[new], cues, inner
        ), scores

    def _tried(
        self, train: Samples, unsplit: Samples, labels: Labels, rng: Generator
    ) -> Iterator[tuple[Member, Trial, Floats]]:
        """Each member that takes part, with its trial and its held-out scores less the labels' frequencies."""
        truth, best = labels.take(labels.labelled_rows), None

        def tried(method: Method) -> tuple[Trial, Floats]:
            trial = Trial(method, train if method.reads_vectors else unsplit, labels, draw_seed(rng))
            return trial, trial.held_out_scores(self.folds) - truth.frequencies

        for member in counted("member", self._suited(train, labels)):
            with stage(member.title):
                if member.pilot is not None and best is not None:
                    pilot_skill = _skill(tried(member.pilot)[1], truth)
                    if pilot_skill < best - _PILOT_SHORTFALL * abs(best):
                        continue
                trial, held_out = tried(member.method)
            best = max(_skill(held_out, truth), -np.inf if best is None else best)
            yield member, trial, held_out

    def _fit_stack(
        self,
        train: Samples,
        labels: Labels,
        rng: Generator,
        cues: NameCues | None = None,
        places: Index | None = None,
    ) -> tuple[Predictor, Floats]:
        rows, truth = labels.labelled_rows, labels.take(labels.labelled_rows)
        if train.weights is not None:
            train = train.with_weights(relative_weights(train, rows))
        unsplit = with_mean_vectors(train) if self._has_many(labels) else without_split(train)
        members, trials, held_out = (list(each) for each in zip(*self._tried(train, unsplit, labels, rng)))

        row_weights = evidence_weights(train, rows)
        weights, blend = _blend(held_out, truth, row_weights)
        priors, cells = truth.frequencies, Cells(blend + truth.frequencies, truth.frequencies)
        if cues is not None:
            priors, own_priors = _smoothed_priors(truth, train.groups[rows])
            scores = cells.scores + (1 - weights.sum()) * (own_priors - truth.frequencies)
            cells = Cells(scores, own_priors, cell_cues(cues, places, take_rows(train.X, rows)))
        with stage("calibrating"):
            calibration = fit_calibration(cells, priors, truth, self.use_other_labels, rng, row_weights)

        names = [member.title for member in members]
        names = [
            name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, 1)
        ]
        # A member that reads vectors stays even with no weight, to show the training rows behind a tag.
        kept = (weights > 0) | [trial.method.reads_vectors and cues is not None for trial in trials]
        stack = Stack(
            tuple(member_predictor(trial, train) for trial in compress(trials, kept)),
            weights[kept],
            calibration,
            tuple(
                (name, float(weight), _skill(own, truth))
                for name, weight, own in zip(names, weights, held_out)
            ),
            None,
            _unlabelled_verdict(members, held_out, truth) if len(truth) < len(labels) else "there are none",
            _repeated_share(unsplit, rows),
            cues,
            places,
        )
        scores = np.zeros(labels.known.shape)
        scores[rows] = held_out_probabilities(calibration, cells, truth, train.groups[rows], rng, row_weights)
        return stack, scores
