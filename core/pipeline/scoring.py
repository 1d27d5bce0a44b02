"""Applying metrics to predictions."""

from collections.abc import Sequence
from dataclasses import MISSING, fields, replace
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core.data.ancestors import with_ancestors, without_unjudged_parents
from labelweave.core.data.dataset import Dataset
from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.inputs import as_labels, is_frame
from labelweave.core.data.label_numbers import labels_from_numbers
from labelweave.core.data.labels import Labels, are_positions
from labelweave.core.data.table import name_key
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Bools, Floats
from labelweave.core.parts.interfaces import Metric
from labelweave.core.parts.settings import build, name_of
from labelweave.core.parts.shortlist import SHORTLIST, Shortlist, beside_truth
from labelweave.core.pipeline.recipe import DEFAULT_METRICS

SHORTLISTED = (
    f"With so many rows and labels, only each row's best {SHORTLIST} labels were scored, and the others count as "
    "tied in last place. That changes no metric of decisions, and none at k."
)


def metric_title(metric: Metric) -> str:
    """Its name, with any settings that are not the defaults."""
    changed = [
        f"{field.name}={getattr(metric, field.name)}"
        for field in fields(metric)
        if field.default is MISSING or getattr(metric, field.name) != field.default
    ]
    return name_of(metric) + (f"({', '.join(changed)})" if changed else "")


def _matched_by_name(truth: Labels, names: Sequence[str]) -> Labels:
    """`truth` with the labels `names`, in that order, and then any others that it has.

    A label that it lacks is off if its rows listed their tags, and otherwise unknown.
    """
    places = {name_key(name): j for j, name in enumerate(truth.names)}
    own = [places.pop(name_key(name), -1) for name in names]
    if not truth.from_tags and max(own, default=-1) < 0:
        raise DataError(
            f"the labels to score against ({listed(truth.names)}) share no name with those predicted ({listed(names)})"
        )
    moved = {j: place for place, j in enumerate([*own, *places.values()]) if j >= 0}
    all_names = (*names, *(truth.names[j] for j in places.values()))
    kept = truth if len(moved) == truth.count else truth.select(np.array(sorted(moved), np.intp))
    matched = kept.among(all_names, [moved[j] for j in sorted(moved)], truth.from_tags)
    return with_ancestors(matched, truth.hierarchy)


def in_model_columns(truth: Labels, names: Sequence[str]) -> Labels:
    """`truth` with the model's labels first, if both sides have names to match by."""
    shared = set(map(name_key, names)) & set(map(name_key, truth.names))
    unnamed = are_positions(names) or (are_positions(truth.names) and not truth.from_tags)
    matches = not unnamed or len(shared) == truth.count or (shared and truth.from_tags)
    return _matched_by_name(truth, names) if matches else truth


def aligned(
    truth: Labels, names: Sequence[str] | None, scores: Floats, on: Bools, hierarchy: Hierarchy | None = None
) -> tuple[Labels, Floats, Bools]:
    """The three with the same columns, matched by name if both sides have names.

    A label that only `truth` has counts as never predicted. With a model's `hierarchy`, `truth` gains
    its labels' ancestors.
    """
    matched = in_model_columns(truth, names) if names is not None and scores.ndim == on.ndim == 2 else truth
    if names is not None and matched is not truth:
        truth, never_predicted = matched, ((0, 0), (0, matched.count - len(names)))
        scores = np.pad(scores, never_predicted, constant_values=scores.min(initial=0.0))
        on = np.pad(on, never_predicted)
    for name, array in ("scores", scores), ("predictions", on):
        if array.shape != truth.known.shape:
            raise DataError(f"the labels have shape {truth.known.shape}, but the {name} have {array.shape}")
    return _checked(truth, hierarchy), scores, on


def aligned_truth(truth: Labels, names: Sequence[str], hierarchy: Hierarchy | None = None) -> Labels:
    """As `aligned`, for a shortlist of the labels `names`."""
    matched = in_model_columns(truth, names)
    if matched is truth and truth.count != len(names):
        raise DataError(
            f"there are {truth.count:,} labels to score against, but the model has {len(names):,}"
        )
    return _checked(matched, hierarchy)


def _checked(truth: Labels, hierarchy: Hierarchy | None) -> Labels:
    if not len(truth.labelled_rows):
        raise DataError("every label to score against is unknown")
    if hierarchy and not set(hierarchy.names) <= set(truth.names):  # The columns went by position.
        truth = replace(truth, names=hierarchy.names)
    return without_unjudged_parents(truth, hierarchy)


def _decisions(predicted: Any) -> Bools:
    """From 0 and 1, or from margins."""
    try:
        values = np.asarray(predicted, float)
    except (TypeError, ValueError):
        raise DataError("the predictions must be rows by labels of 0 and 1, as predict gives them") from None
    if (values >= 0).all() and ((values > 0) & (values < 1)).any():
        raise DataError(
            "the predictions must be 0 or 1, and these look like scores. The order is Y, scores, predicted"
        )
    return values > 0


def measure(
    Y: Any,
    scores: Any,
    predicted: Any = None,
    metrics: Sequence[Any] = DEFAULT_METRICS,
    label_names: Sequence[str] | None = None,
    training: Any = None,
) -> dict[str, float]:
    """Each metric's value for scores (n, q). Without `predicted`, a label is on above 0.5.

    `scores` may also be the pair from `predict_top`. The labels that a row does not list then score 0.
    `label_names`, or the columns of a data frame, name the scores' labels.
    `training` is the training rows' Y, for a metric that weighs labels by how rare they are there.
    """
    if isinstance(scores, tuple) and len(scores) == 2 and np.ndim(scores[0]) == 2:
        truth = _labels_of(Y) if label_names is None else aligned_truth(_labels_of(Y), label_names)
        listed_top = _as_shortlist(scores, predicted, truth, build(tuple[Metric, ...], metrics))
        return measure_shortlist(truth, listed_top, metrics, training)
    if label_names is None and is_frame(scores):
        label_names = [str(name) for name in scores.columns]
    if label_names is not None and is_frame(predicted) and set(predicted.columns) == set(label_names):
        predicted = predicted[list(label_names)]
    scores = np.asarray(scores, float)
    if not np.isfinite(scores).all():
        raise DataError("the scores hold NaN or infinity")
    on = scores > 0.5 if predicted is None else _decisions(predicted)
    truth, scores, on = aligned(_labels_of(Y), label_names, scores, on)
    parts = build(tuple[Metric, ...], metrics)
    if training is not None:
        taught = _in_columns_of(truth, _labels_of(training))
        return {metric_title(m): float(m.measure_with_training(truth, scores, on, taught)) for m in parts}
    _refuse_needy(parts)
    return {metric_title(metric): float(metric.measure(truth, scores, on)) for metric in parts}


def measure_shortlist(
    truth: Labels, shortlist: Shortlist, metrics: Sequence[Any], training: Any = None
) -> dict[str, float]:
    parts = build(tuple[Metric, ...], metrics)
    if training is None:
        _refuse_needy(parts)
    taught = None if training is None else _in_columns_of(truth, _labels_of(training))
    return {metric_title(metric): metric.measure_shortlist(truth, shortlist, taught) for metric in parts}


def _as_shortlist(
    top: tuple[Any, ...], predicted: Any, truth: Labels, metrics: Sequence[Metric]
) -> Shortlist:
    labels, scores = np.asarray(top[0]), np.asarray(top[1], float)
    if labels.dtype.kind not in "iu" or labels.shape != scores.shape or len(labels) != len(truth):
        raise DataError(
            f"the best labels and their scores must be as predict_top gives them, for {len(truth):,} rows"
        )
    if not 0 <= labels.min(initial=0) <= labels.max(initial=0) < truth.count or not np.isfinite(scores).all():
        raise DataError(f"the best labels must be numbers below {truth.count:,}, with finite scores")
    if (deepest := max(getattr(metric, "k", 0) for metric in metrics)) > labels.shape[1] < truth.count:
        raise DataError(f"a metric looks at the {deepest} best labels, and only {labels.shape[1]} were given")
    shortlist = Shortlist(labels.astype(np.intp), scores, scores - 0.5)
    if predicted is None:
        return shortlist
    on = labels_from_numbers(
        predicted if sparse.issparse(predicted) else _decisions(predicted), None, "predicted"
    )
    if len(on) != len(truth) or on.count > truth.count:
        raise DataError(f"the predictions have {len(on):,} rows and {on.count:,} labels, which Y has not")
    shortlist, placed = beside_truth(shortlist, on.among(truth.names, range(on.count), True))
    return replace(shortlist, margins=placed.positive - 0.5)


def _refuse_needy(metrics: Sequence[Metric]) -> None:
    if needy := [name_of(metric) for metric in metrics if metric.needs_training]:
        raise DataError(f"{needy[0]} needs the training rows' labels. Pass them to measure as training=")


def _labels_of(Y: Any) -> Labels:
    return Y.labels if isinstance(Y, Dataset) else as_labels(Y)[0]


def _in_columns_of(truth: Labels, training: Labels) -> Labels:
    if training.names == truth.names:
        return training
    if training.from_tags or not (are_positions(training.names) or are_positions(truth.names)):
        return _matched_by_name(training, truth.names).select(np.arange(truth.count))
    if training.count != truth.count:
        raise DataError(
            f"the training rows have {training.count:,} labels, but the scores have {truth.count:,}"
        )
    return training
