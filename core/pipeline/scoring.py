"""Applying metrics to predictions."""

from collections.abc import Sequence
from dataclasses import MISSING, fields
from typing import Any

import numpy as np

from labelweave.core.data.inputs import as_labels
from labelweave.core.errors import DataError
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


def measure(
    Y: Any, scores: Any, predicted: Any = None, metrics: Sequence[Any] = DEFAULT_METRICS
) -> dict[str, float]:
    """Each metric's value for scores (n, q). Without `predicted`, a label is on above 0.5."""
    truth = as_labels(Y)[0]
    scores = np.asarray(scores, float)
    predicted = scores > 0.5 if predicted is None else np.asarray(predicted) > 0
    for name, array in ("scores", scores), ("predictions", predicted):
        if array.shape != truth.known.shape:
            raise DataError(f"the labels have shape {truth.known.shape}, but the {name} have {array.shape}")
    if not np.isfinite(scores).all():
        raise DataError("the scores hold NaN or infinity")
    if not truth.known.any():
        raise DataError("every label to score against is unknown")
    parts = build(tuple[Metric, ...], metrics)
    return {metric_title(metric): float(metric.measure(truth, scores, predicted)) for metric in parts}
