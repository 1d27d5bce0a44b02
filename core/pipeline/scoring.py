"""Applying metrics to predictions."""

from collections.abc import Sequence
from dataclasses import MISSING, fields, replace
from typing import Any

import numpy as np

from labelweave.core.data.ancestors import with_ancestors
from labelweave.core.data.dataset import Dataset
from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.inputs import as_labels, is_frame
from labelweave.core.data.labels import Labels, are_positions
from labelweave.core.data.table import name_key
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Bools, Floats
from labelweave.core.parts.interfaces import Metric
from labelweave.core.parts.settings import build, name_of
from labelweave.core.pipeline.recipe import DEFAULT_METRICS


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
    own = np.array([places.pop(name_key(name), -1) for name in names] + list(places.values()))
    if not truth.from_tags and (own[: len(names)] < 0).all():
        raise DataError(
            f"the labels to score against ({listed(truth.names)}) share no name with those predicted ({listed(names)})"
        )
    lacking = truth.is_labelled & truth.from_tags
    positive = np.column_stack([truth.positive, np.zeros(len(truth), bool)])[:, own]
    known = np.column_stack([truth.known, lacking])[:, own]
    matched = Labels(positive, known, (*names, *(truth.names[j] for j in places.values())))
    return with_ancestors(matched, truth.hierarchy)


def aligned(
    truth: Labels, names: Sequence[str] | None, scores: Floats, on: Bools, hierarchy: Hierarchy | None = None
) -> tuple[Labels, Floats, Bools]:
    """The three with the same columns, matched by name if both sides have names.

    A label that only `truth` has counts as never predicted. With a model's `hierarchy`, `truth` gains
    its labels' ancestors.
    """
    if names is not None and scores.ndim == on.ndim == 2:
        shared = set(map(name_key, names)) & set(map(name_key, truth.names))
        unnamed = are_positions(names) or (are_positions(truth.names) and not truth.from_tags)
        if not unnamed or len(shared) == truth.count or (shared and truth.from_tags):
            truth = _matched_by_name(truth, names)
            never_predicted = (0, 0), (0, truth.count - len(names))
            scores = np.pad(scores, never_predicted, constant_values=scores.min(initial=0.0))
            on = np.pad(on, never_predicted)
    for name, array in ("scores", scores), ("predictions", on):
        if array.shape != truth.known.shape:
            raise DataError(f"the labels have shape {truth.known.shape}, but the {name} have {array.shape}")
    if not truth.known.any():
        raise DataError("every label to score against is unknown")
    if hierarchy and not set(hierarchy.names) <= set(truth.names):  # The columns went by position.
        truth = replace(truth, names=hierarchy.names)
    return with_ancestors(truth, hierarchy), scores, on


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

    `label_names`, or the columns of a data frame, name the scores' labels.
    `training` is the training rows' Y, for a metric that weighs labels by how rare they are there.
    """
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
    if needy := [name_of(metric) for metric in parts if metric.needs_training]:
        raise DataError(f"{needy[0]} needs the training rows' labels. Pass them to measure as training=")
    return {metric_title(metric): float(metric.measure(truth, scores, on)) for metric in parts}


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
