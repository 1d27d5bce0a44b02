"""A fold's scores and decisions on disk. With many labels, only each row's best scores are kept."""

from pathlib import Path
from typing import Any

import numpy as np

from labelweave.app.studies.fingerprints import arrays_checksum
from labelweave.core.data.files import atomic_write, read_arrays
from labelweave.core.errors import LabelweaveError
from labelweave.core.numerics.arrays import Floats
from labelweave.core.pipeline.folds import FoldResult, FoldTask
from labelweave.core.pipeline.predictions import Predictions

MOST_LABELS_KEPT_WHOLE = 256
BEST_KEPT = 50


def _checksum(arrays: dict[str, Any]) -> str:
    return arrays_checksum(arrays[name] for name in sorted(arrays))


def save_scores(path: Path, found: Predictions, all_scores: bool) -> str:
    """Returns a checksum, which ties the file to the fold's record."""
    arrays = {"rows": found.rows, "predicted": np.packbits(found.predicted, axis=1), "scores": found.scores}
    count = len(found.label_names)
    if count > MOST_LABELS_KEPT_WHOLE and not all_scores:
        best = np.argpartition(found.scores, -BEST_KEPT, axis=1)[:, -BEST_KEPT:]
        arrays["labels"] = best.astype(np.min_scalar_type(count))
        arrays["scores"] = np.take_along_axis(found.scores, best, axis=1)
    with atomic_write(path) as stream:
        np.savez_compressed(stream, **arrays)  # type: ignore[arg-type]
    return _checksum(arrays)


def load_scores(path: Path, checksum: str, task: FoldTask) -> Predictions | None:
    """None if the file is absent or damaged. A score that was not kept is NaN."""
    try:
        arrays = read_arrays(path)
    except LabelweaveError:
        return None
    if _checksum(arrays) != checksum:
        return None
    on = np.unpackbits(arrays["predicted"], axis=1, count=task.data.labels.count).astype(bool)
    scores = arrays["scores"]
    if "labels" in arrays:
        scores = np.full(on.shape, np.nan)
        np.put_along_axis(scores, arrays["labels"].astype(np.intp), arrays["scores"], axis=1)
    return task.predictions(scores, on)


def is_whole(found: Predictions) -> bool:
    return not np.isnan(found.scores).any()


def rescored(task: FoldTask, found: Predictions) -> FoldResult | None:
    """The task's metrics, unless the scores that were not kept could change one.

    Those lie between 0 and the row's lowest kept score. If their most and least favourable values give the same
    figure, so do the true ones.
    """
    if is_whole(found):
        return task.scored(found.scores, found.predicted)
    dropped, lowest_kept = np.isnan(found.scores), np.nanmin(found.scores, axis=1, keepdims=True)

    def favouring(cells: Any) -> Floats:
        return np.where(dropped, lowest_kept * cells, found.scores)

    positive = task.truth.positive
    best, worst = (task.scored(favouring(cells), found.predicted) for cells in (positive, ~positive))
    high, low = ([*result.metrics.values(), *result.uncopied_metrics.values()] for result in (best, worst))
    return best if np.array_equal(high, low, equal_nan=True) else None
