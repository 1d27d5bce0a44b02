"""Labels from numbers, and what every set of labels must satisfy."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from labelweave.core.data.labels import Labels
from labelweave.core.data.table import MAX_LABELS
from labelweave.core.errors import DataError, listed
from labelweave.core.numerics.arrays import Matrix, dense, is_sparse
from labelweave.core.numerics.budget import require_memory


def refuse_only_yeses(labels: Labels, source: str, new: Sequence[str] = ()) -> None:
    """A column of yeses and blanks has no example of a no, so every row would get its label."""
    if labels.from_tags:
        return
    only_yeses = (labels.positives() > 0) & (labels.negatives() == 0) & (labels.knowns() < len(labels))
    only_yeses &= ~np.isin(labels.names, list(new)) if new else True
    if labels.hierarchy:  # A label at the top may well be on in every labelled row.
        parents = labels.hierarchy.among(labels.names).parents
        only_yeses[parents] &= labels.unchecked[parents]
    if only_yeses.any():
        raise DataError(
            f"{source}: the label column {listed(np.array(labels.names)[only_yeses].tolist())} holds only yeses and "
            "blanks. If a blank means no, add --blank none. If the tag is new and older rows were never checked for "
            "it, mark it as `new` in a label list (--label-list)"
        )


def check_label_size(rows: int, labels: int, source: str) -> None:
    """Before making arrays of rows by labels. Labels that are only listed need the check with no rows."""
    if labels > MAX_LABELS:
        raise DataError(f"{source}: it has {labels:,} labels; the limit is {MAX_LABELS:,}")
    require_memory(12.0 * rows * labels, f"{source}: holding {labels:,} labels for {rows:,} rows")


def labels_from_numbers(Y: Matrix, names: Sequence[str] | None, source: str) -> Labels:
    """From (n, q) of 0/1 or of +1/-1, with NaN for unknown."""
    check_label_size(0, Y.shape[1], source)
    names = tuple(f"label_{j}" for j in range(Y.shape[1])) if names is None else tuple(names)
    if is_sparse(Y):
        Y = sparse.csr_array(Y, copy=True)
        Y.sum_duplicates()
        Y.eliminate_zeros()
        if (Y.data == 1).all():
            return Labels.listing(Y, names)
    check_label_size(Y.shape[0], Y.shape[1], source)
    cells = dense(Y)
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
