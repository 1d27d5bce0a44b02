"""A model's track record: which rows it learned from, and how it scored them without their labels."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labelweave.core.data.labels import Labels
from labelweave.core.data.table import Table
from labelweave.core.numerics.arrays import Bools, Floats, Index, is_sparse, logit, sigmoid
from labelweave.core.parts.fitted import Fitted

Hashes = NDArray[np.uint32]
_ON, _POSITIVE, _KNOWN, _SOLE = 1, 2, 4, 8
_MOST_STORED_CELLS = 1_000_000
_EDGE, _LEAST_LOGIT = 1e-12, -27.6


def text_hashes(texts: Iterable[str]) -> Hashes:
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in texts], np.uint32)


def _scrambled(values: Any) -> Any:
    """SplitMix64's finaliser, by which every bit of a number moves every bit of the result."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _number_hashes(X: Any) -> Any:
    """The same for dense and sparse rows, and for numbers that differ only by rounding."""
    with np.errstate(over="ignore"):
        values = np.nan_to_num((X.data if is_sparse(X) else X).astype(np.float32), nan=3e38) + np.float32(0)
    bits = values.view(np.uint32).astype(np.uint64)
    factors = _scrambled(np.arange(1, X.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    return (sparse.csr_array((bits, X.indices, X.indptr), X.shape) if is_sparse(X) else bits) @ factors


def fingerprints(table: Table, columns: Iterable[str]) -> Hashes:
    """A checksum of each row's numbers and of its cells in `columns`. The rows cannot be read back from it."""
    total = _number_hashes(table.numbers)
    for name in sorted(set(columns) & set(table.cells)):
        cells = table.cells[name]
        if cells.dtype == object:
            # Spacing and the apostrophes that guard formulas change when a sheet is saved.
            own = text_hashes("".join(str(text).replace("'", "").split()) for text in cells).astype(np.uint64)
        else:
            own = _number_hashes(cells if cells.ndim > 1 else cells[:, None])
        total = _scrambled(total) + own
    return np.asarray(_scrambled(total).astype(np.uint32))


class HeldOut(Fitted):
    """Labelled rows' scores and decisions, each made without the labels of the row's group.

    `rows` are their places in the training data, and `flags` (n, q) has a bit for each of the properties below.
    With many labels the arrays are (n, k), and `columns` has the label at each place, or -1.
    """

    rows: Index
    groups: Index
    logits: Floats
    flags: NDArray[np.uint8]
    columns: Index | None = None

    @classmethod
    def of(
        cls,
        rows: Index,
        groups: Index,
        scores: Floats,
        on: Bools,
        truth: Labels,
        sole: Any = False,
        columns: Index | None = None,
    ) -> Self:
        flags = np.zeros(on.shape, np.uint8)
        for bit, cells in (_ON, on), (_POSITIVE, truth.positive), (_KNOWN, truth.known), (_SOLE, sole):
            flags |= np.uint8(bit) * cells
        return cls(rows, groups, logit(np.clip(scores, _EDGE, 1 - _EDGE)).astype(np.float16), flags, columns)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def scores(self) -> Floats:
        return sigmoid(self.logits.astype(float))

    @property
    def on(self) -> Bools:
        return self.flags & _ON > 0

    @property
    def positive(self) -> Bools:
        return self.flags & _POSITIVE > 0

    @property
    def known(self) -> Bools:
        return self.flags & _KNOWN > 0

    @property
    def sole(self) -> Bools:
        """The cells of tags that no other group has and no label list names. They stand for tags not yet met."""
        return self.flags & _SOLE > 0

    @property
    def unlisted(self) -> Bools:
        """The cells that are here only because they are true: the row's shortlist lacked them."""
        return np.asarray((self.logits < _LEAST_LOGIT + 0.1) & (self.columns is not None))

    def take(self, places: Index) -> "HeldOut":
        columns = None if self.columns is None else self.columns[places]
        return HeldOut(
            self.rows[places], self.groups[places], self.logits[places], self.flags[places], columns
        )

    def at(self, rows: Index) -> "HeldOut":
        """Those rows of the training data, which must all be here."""
        order = np.argsort(self.rows)
        return self.take(order[self.rows[order].searchsorted(rows)])

    def joined(self, other: "HeldOut") -> "HeldOut":
        width = max(self.flags.shape[1], other.flags.shape[1])

        def stacked(arrays: Iterable[Any], filler: float) -> Any:
            return np.vstack(
                [np.pad(a, ((0, 0), (0, width - a.shape[1])), constant_values=filler) for a in arrays]
            )

        return HeldOut(
            np.append(self.rows, other.rows),
            np.append(self.groups, other.groups),
            stacked((self.logits, other.logits), _LEAST_LOGIT),
            stacked((self.flags, other.flags), 0),
            None if self.columns is None else stacked((self.columns, other.columns), -1),
        )

    def trimmed(self) -> "HeldOut":
        most = max(_MOST_STORED_CELLS // self.flags.shape[1], 100)
        return self.take(np.sort(np.random.default_rng(0).permutation(len(self))[:most]))


class Record(Fitted):
    """`prints` has the fingerprints of the labelled rows, whose places in the training data are `rows`.

    `latest` is the latest of them, as scored by a model of the rows up to the day `latest_after`. It is there
    only if the estimate on them differs.
    """

    rows: Index
    prints: Hashes
    held_out: HeldOut | None = None
    latest: HeldOut | None = None
    latest_after: float = 0.0

    def trimmed(self) -> "Record":
        """With few enough held-out rows to store."""
        held_out, latest = (None if part is None else part.trimmed() for part in (self.held_out, self.latest))
        return replace(self, held_out=held_out, latest=latest)

    def training_rows(self, prints: Hashes) -> Index:
        """For each fingerprint, the place of a training row that has it, or -1. Repeats take such rows in turn."""
        if not len(self.prints):
            return np.full(len(prints), -1)
        own_order, order = np.argsort(self.prints, kind="stable"), np.argsort(prints, kind="stable")
        own, asked = self.prints[own_order], prints[order]
        first, count = own.searchsorted(asked), own.searchsorted(asked, "right") - own.searchsorted(asked)
        turn = np.arange(len(asked)) - asked.searchsorted(asked)
        found = np.full(len(prints), -1)
        matched = count > 0
        found[order[matched]] = self.rows[own_order[first[matched] + turn[matched] % count[matched]]]
        return found

    @property
    def repeated_share(self) -> float:
        """The share of training rows that repeat another, and so of new rows that will repeat one by chance."""
        counts = np.unique(self.prints, return_counts=True)[1]
        return float(counts[counts > 1].sum() / max(len(self.prints), 1))
