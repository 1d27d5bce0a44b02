"""A few labels for each row, where an array of rows by labels would be too large."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from labelweave.core.data.labels import Labels
from labelweave.core.numerics.arrays import Floats, Index, Matrix, marked_cells
from labelweave.core.numerics.label_statistics import label_totals

MANY_LABELS = 500
"""With more labels, a method that `takes_many_labels` is tuned and judged on shortlists."""

SHORTLIST = 100
"""How many labels such a shortlist has for each row."""

MOST_CELLS = 2**24
"""With many labels, the most rows times labels that are scored in one array."""

_FILLERS = -1, 0.0, -1.0


def needs_shortlist(rows: int, labels: int) -> bool:
    """Whether the scores of all these cells are too many for one array."""
    return labels > MANY_LABELS and rows * labels > MOST_CELLS


def names_by_row(on: Matrix, names: Sequence[str]) -> list[list[str]]:
    """From (n, q) booleans, dense or CSR."""
    rows, places = on.nonzero()
    named, ends = (
        np.array(names, object)[places].tolist(),
        rows.searchsorted(np.arange(on.shape[0] + 1)).tolist(),
    )
    return [named[start:end] for start, end in pairwise(ends)]


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Label numbers, scores and margins, all (n, k). A number of -1 only fills its row.

    A label that a row does not list counts as off, with a score of 0.
    """

    labels: Index
    scores: Floats
    margins: Floats

    @classmethod
    def of_all(cls, scores: Floats, margins: Floats | None = None) -> "Shortlist":
        """From (n, q). Without margins, a label is on above 0.5."""
        labels = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
        return cls(labels, scores, scores - 0.5 if margins is None else margins)

    @classmethod
    def joined(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        """The rows of all parts."""
        width = max(part.width for part in parts)
        return cls(*map(np.vstack, zip(*(part.widened(width).arrays for part in parts))))

    @property
    def arrays(self) -> tuple[Any, Any, Any]:
        return self.labels, self.scores, self.margins

    @property
    def width(self) -> int:
        return int(self.labels.shape[1])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> "Shortlist":
        return Shortlist(*(array[rows] for array in self.arrays))

    def widened(self, width: int) -> "Shortlist":
        more = (0, 0), (0, max(width - self.width, 0))
        return Shortlist(*(np.pad(a, more, constant_values=fill) for a, fill in zip(self.arrays, _FILLERS)))

    def beside(self, other: "Shortlist") -> "Shortlist":
        return Shortlist(*map(np.hstack, zip(self.arrays, other.arrays)))

    def _at(self, places: Index) -> "Shortlist":
        return Shortlist(*(np.take_along_axis(array, places, axis=1) for array in self.arrays))

    def best(self, k: int) -> "Shortlist":
        """Best first, and wide enough for each row's k best labels and all its labels that are on."""
        kept, is_on = self, self.margins > 0
        width = k + int(is_on.sum(axis=1).max(initial=0))
        if self.width > max(width, MANY_LABELS):
            priority = np.where(self.labels < 0, -1.0, self.scores + 2 * is_on)
            kept = self._at(np.argpartition(-priority, width, axis=1)[:, :width])
        kept = kept._at(np.lexsort((kept.labels, -kept.scores, kept.labels < 0)))
        last_on = np.flatnonzero((kept.margins > 0).any(axis=0)).max(initial=-1)
        return Shortlist(*(array[:, : max(k, last_on + 1)].copy() for array in kept.arrays))

    def including(self, cells: Matrix) -> "Shortlist":
        """With any of the sparse `cells` (n, q) that it lacks, at a score of 0 and off."""
        lacking = cells > self._marked(self.labels >= 0, cells.shape[1])
        counts = np.diff(lacking.indptr)
        labels = np.full((len(self), counts.max(initial=0)), -1)
        labels[np.arange(labels.shape[1]) < counts[:, None]] = lacking.indices
        return self.beside(Shortlist(labels, np.zeros(labels.shape), np.full(labels.shape, -1.0)))

    def _marked(self, chosen: Any, count: int) -> Matrix:
        return marked_cells(np.nonzero(chosen)[0], self.labels[chosen], (len(self), count))

    def on(self, count: int) -> Matrix:
        """The labels that are on, as a sparse (n, count)."""
        return self._marked(self.margins > 0, count)

    def tags(self, names: Sequence[str]) -> list[list[str]]:
        """The names of each row's labels that are on, in the order of `names`."""
        return names_by_row(self.on(len(names)), names)

    def spread(self, count: int) -> tuple[Floats, Floats]:
        """The scores and margins of all labels, both (n, count)."""
        # The fillers land in one more column, which is dropped.
        scores, margins = np.zeros((len(self), count + 1)), np.full((len(self), count + 1), -0.5)
        np.put_along_axis(scores, self.labels, self.scores, axis=1)
        np.put_along_axis(margins, self.labels, self.margins, axis=1)
        return scores[:, :count], margins[:, :count]


def beside_truth(listed: Shortlist, truth: Labels) -> tuple[Shortlist, Labels]:
    """The shortlist with the true labels that it missed, and the truth at each of its places.

    Whatever counts hits, false alarms and misses by row is the same on these as on all labels.
    """
    whole = listed.including(truth.listed)
    return whole, truth.at(whole.labels)


def label_counts(truth: Labels, listed: Shortlist) -> tuple[Index, Index, Index]:
    """For each label: its hits, the known cells in which it is on, and its positives."""
    placed, on = truth.at(listed.labels), listed.margins > 0
    hits, given = (
        label_totals(on & cells, listed.labels, truth.count) for cells in (placed.positive, placed.known)
    )
    return hits, given, truth.positives()
