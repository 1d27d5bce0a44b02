"""Given tags that look wrong."""

import numpy as np

from labelweave.app.insight.trust import bounded_logits
from labelweave.core import Bools, Floats, Index
from labelweave.core.numerics.label_statistics import label_totals

# Each kind of slip's prior odds against a row that is right. They err on the side of trusting the user.
_STRAY_TAG = 1 / 12
_FORGOTTEN_TAG = 1 / 120
_SWAPPED_TAG = 1 / 120
_ANOTHER_ROWS_TAGS = 1 / 60
_MOST_DOUBTED = 0.2


def chance_right(
    probabilities: Floats, given: Bools, cells: Bools, columns: Index | None = None, label_count: int = 0
) -> Floats:
    """For each row, the posterior chance that its `given` tags are right, judged on `cells` alone.

    `probabilities` (n, q) were made without the row's tags. Each kind of slip is weighed by how much better it
    explains the given tags than their being right does. For a shortlist, `columns` has the label at each place.
    """
    logits, on, off = bounded_logits(probabilities), given & cells, ~given & cells
    label_count, tag_count = label_count or given.shape[1], on.sum(axis=1)
    against_given = np.sum(np.exp(-logits), axis=1, where=on) / label_count
    for_absent = np.sum(np.exp(logits), axis=1, where=off)
    # With few labels, a slip is as likely to drop a tag as to add one.
    forgotten = max(_FORGOTTEN_TAG / 2, _STRAY_TAG / label_count) * 2 * for_absent / (tag_count + 2)
    swapped = _SWAPPED_TAG * against_given * for_absent / np.maximum(tag_count, 1)

    frequencies = (on.sum(axis=0) + 0.5) / (cells.sum(axis=0) + 1)
    if columns is not None:
        frequencies = (label_totals(on, columns, label_count)[columns] + 0.5) / (len(given) + 1)
    log_by_chance = np.sum(np.log(np.where(given, frequencies, 1 - frequencies)), axis=1, where=cells)
    log_by_model = -np.sum(np.logaddexp(0, np.where(given, -logits, logits)), axis=1, where=cells)
    misplaced = _ANOTHER_ROWS_TAGS * np.exp(np.minimum(log_by_chance - log_by_model, 30))
    return np.asarray(1 / (1 + _STRAY_TAG * against_given + forgotten + swapped + misplaced))


def tempered(chances: Floats, micro_f1: float) -> Floats:
    """Where many rows look wrong to a weak model, it is the model that errs. So its skill limits how many it doubts."""
    allowed = int(_MOST_DOUBTED * micro_f1**2 * len(chances)) + 2
    odds = 1 / np.maximum(chances, 1e-300) - 1
    first_spared = np.sort(odds)[-allowed - 1] if allowed < len(odds) else 0.0
    return np.asarray(1 / (1 + odds / max(first_spared, 1.0)))
