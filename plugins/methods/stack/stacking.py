"""A calibrated blend of any methods, learned from their held-out scores."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator

from labelweave.core import (
    Floats,
    Index,
    Influence,
    Labels,
    LabelweaveError,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    SettingError,
    Settings,
    Trial,
    counted,
    default,
    draw_seed,
    name_of,
    stage,
)
from labelweave.core.numerics.arrays import first_duplicates, sigmoid
from labelweave.core.numerics.blending import blend_weights
from labelweave.plugins.methods.stack.calibration import Calibration, fit_calibration
from labelweave.plugins.methods.stack.views import measurement_count
from labelweave.plugins.methods.stack.weights import evidence_weights, relative_weights

_PILOT_SHORTFALL = 0.2
_ROWS_FOR_A_PARAMETER = 50
_QUALITY = ("positives", "auc", "precision", "recall")


class Member(Settings):
    """A method, and the data on which it takes part."""

    method: Annotated[Method, Param("the member")]
    name: Annotated[str | None, Param("its name in reports")] = None
    data: Annotated[
        tuple[Literal["table", "counts", "text"], ...],
        Param("it needs one of these: measurements and categories, sparse counts, or a text column"),
    ] = ("table", "counts", "text")
    min_rows: Annotated[int, Param("the fewest labelled rows", ge=0)] = 0
    max_rows: Annotated[int | None, Param("the most labelled rows", ge=1)] = None
    max_all_rows: Annotated[int | None, Param("the most rows, labelled or not", ge=1)] = None
    min_unlabelled: Annotated[float, Param("the least share of unlabelled rows", ge=0, le=1)] = 0.0
    pilot: Annotated[
        Method | None, Param("a quick stand-in, which must reach 80% of the best earlier member's skill")
    ] = None

    @classmethod
    def spelt_out(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping) and "use" not in value else {"method": value}

    @property
    def title(self) -> str:
        return self.name or name_of(self.method)

    def suits(self, kinds: set[str], labelled: int, rows: int) -> bool:
        enough = self.min_rows <= labelled <= (self.max_rows or labelled) and rows <= (
            self.max_all_rows or rows
        )
        return (
            enough and bool(kinds.intersection(self.data)) and rows - labelled >= self.min_unlabelled * rows
        )


class Stack(Predictor):
    """`members` are those with weight. `report` has every member's name, weight and held-out skill.

    `quality` has each label's estimates in a model of format 1. Later ones keep them in `Model.estimate`.
    """

    members: tuple[Predictor, ...]
    weights: Floats
    calibration: Calibration
    report: tuple[tuple[str, float, float], ...]
    quality: Floats | None
    unlabelled_verdict: str
    repeated_share: float = 0.0

    def score(self, X: Matrix) -> Floats:
        priors = self.calibration.priors
        blend = np.tile(priors, (X.shape[0], 1))
        for member, weight in zip(self.members, self.weights):
            blend += weight * (member.score(X) - priors)
        return self.calibration.probabilities(blend)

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


def _skill(centred: Floats, truth: Labels) -> float:
    """The share of the priors' squared error that these scores remove: the Brier skill score."""
    targets = (truth.positive - truth.frequencies)[truth.known]
    return float(1 - np.sum((centred[truth.known] - targets) ** 2) / np.sum(targets**2))


def _blend(held_out: list[Floats], truth: Labels, row_weights: Floats | None = None) -> tuple[Floats, Floats]:
    weights = blend_weights(held_out, truth.positive - truth.frequencies, truth.known, row_weights)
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
    folds: Annotated[int, Param("inner folds, for members with no cheaper way", ge=2)] = 5
    use_other_labels: Annotated[bool, Param("correct each label from the other labels' probabilities")] = True

    def check(self) -> None:
        if not self.members:
            raise SettingError("list at least one", "members")

    @property
    def uses_unlabelled_rows(self) -> bool:
        return any(member.method.uses_unlabelled_rows for member in self.members)

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        return self.fit_held_out(train, labels, rng)[0]

    def _suited(self, train: Samples, labelled: int) -> list[Member]:
        kinds = {"text"} if train.text_columns else set()
        if train.text_columns < train.X.shape[1]:
            kinds.add("table" if measurement_count(train) else "counts")
        if members := [member for member in self.members if member.suits(kinds, labelled, len(train))]:
            return members
        raise LabelweaveError(
            f"no member of the stack suits {labelled:,} labelled rows of {' and '.join(sorted(kinds))}"
        )

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        truth = labels.take(labels.labelled_rows)
        if train.weights is not None:
            train = train.with_weights(relative_weights(train, labels.labelled_rows))
        row_weights = evidence_weights(train, labels.labelled_rows)
        members, trials, held_out = list[Member](), list[Trial](), list[Floats]()
        for member in counted("member", self._suited(train, len(truth))):
            with stage(member.title):
                if member.pilot is not None and held_out:
                    pilot = Trial(member.pilot, train, labels, draw_seed(rng)).held_out_scores(self.folds)
                    best = max(_skill(scores, truth) for scores in held_out)
                    if _skill(pilot - truth.frequencies, truth) < best - _PILOT_SHORTFALL * abs(best):
                        continue
                members.append(member)
                trials.append(Trial(member.method, train, labels, draw_seed(rng)))
                held_out.append(trials[-1].held_out_scores(self.folds) - truth.frequencies)

        weights, blend = _blend(held_out, truth, row_weights)
        verdict = (
            _unlabelled_verdict(members, held_out, truth) if len(truth) < len(labels) else "there are none"
        )
        blend += truth.frequencies
        calibration = fit_calibration(blend, truth, self.use_other_labels, rng, row_weights)
        names = [member.title for member in members]
        names = [
            name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, 1)
        ]
        stack = Stack(
            tuple(trial.predictor() for trial, weight in zip(trials, weights) if weight > 0),
            weights[weights > 0],
            calibration,
            tuple(
                (name, float(weight), _skill(scores, truth))
                for name, weight, scores in zip(names, weights, held_out)
            ),
            None,
            verdict,
            _repeated_share(train, labels.labelled_rows),
        )
        # On few rows, each label's correction from all the others would flatter the rows that it was fitted on.
        many = len(np.unique(train.groups[labels.labelled_rows])) >= _ROWS_FOR_A_PARAMETER * labels.count
        scores = np.zeros(labels.known.shape)
        scores[labels.labelled_rows] = (
            calibration.probabilities(blend) if many else sigmoid(calibration.shared_logits(blend))
        )
        return stack, scores
