"""Labels from numbers, and what every set of labels must satisfy."""

from collections.abc import Sequence

import numpy as np

from labelweave.core.data.labels import Labels
from labelweave.core.data.table import MAX_LABELS
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Matrix, dense
from labelweave.core.numerics.budget import require_memory


def refuse_only_yeses(labels: Labels, source: str, new: Sequence[str] = ()) -> None:
    """A column of yeses and blanks has no example of a no, so every row would get its label."""
    if labels.from_tags:
        return
    only_yeses = labels.positive.any(axis=0) & ~labels.negative.any(axis=0) & ~labels.known.all(axis=0)
    only_yeses &= ~np.isin(labels.names, list(new)) if new else True
    if only_yeses.any():
        raise DataError(
            f"{source}: the label column {listed(np.array(labels.names)[only_yeses].tolist())} holds only yeses and "
            "blanks. If a blank means no, add --blank none. If the tag is new and older rows were never checked for "
            "it, mark it as `new` in a label list (--label-list)"
        )


def check_label_size(rows: int, labels: int, source: str) -> None:
    if labels > MAX_LABELS:
        raise DataError(f"{source}: it has {labels:,} labels; the limit is {MAX_LABELS:,}")
    require_memory(12.0 * rows * labels, f"{source}: holding {labels:,} labels for {rows:,} rows")


def labels_from_numbers(Y: Matrix, names: Sequence[str] | None, source: str) -> Labels:
    """From (n, q) of 0/1 or of +1/-1, with NaN for unknown."""
    check_label_size(Y.shape[0], Y.shape[1], source)
    cells = dense(Y)
    names = tuple(f"label_{j}" for j in range(Y.shape[1])) if names is None else tuple(names)
    positive, zero, minus, known = cells == 1, cells == 0, cells == -1, cells == cells
    if (odd := known & ~(positive | zero | minus)).any():
        row, j = (int(place[0]) for place in np.nonzero(odd))
        raise DataError(
            f"{source}, row {row + 1}: the label {names[j]!r} is {cells[row, j]:g}. A label has two values, "
            "0/1 or +1/-1, with NaN for unknown"
        )
    if zero.any() and minus.any():
        raise DataError(
            f"{source}: the labels mix -1 and 0 (see {names[int(minus.any(axis=0).argmax())]!r}), which is "
            "ambiguous: either could mean off or unknown. Use 0/1 or +1/-1, with NaN or a blank for unknown"
        )
    return Labels(positive, known, names)
