"""A forest of randomised trees that predicts all labels at once."""

import threading
from typing import Annotated

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core import (
    Bools,
    Fitted,
    Floats,
    Index,
    Labels,
    Matrix,
    Method,
    Param,
    Predictor,
    Samples,
    shuffled_by_group,
    with_their_groups,
)
from labelweave.core.numerics.arrays import dense, is_sparse, one_hot, scale_rows, take_columns
from labelweave.core.numerics.budget import BLOCK_BYTES, CACHE_BYTES, in_threads, require_memory, row_blocks
from labelweave.core.numerics.trees import Trees, descend, grow
from labelweave.plugins.methods.stack.views import measurement_count

_BATCH_CELLS = 1_000_000
_VOTE_UNITS = 2**30


def tree_columns(train: Samples) -> tuple[Index, tuple[str, ...]]:
    """The columns that trees may cut, few enough to hold densely, and a remark if some were left out."""
    width, most = train.X.shape[1], min(BLOCK_BYTES // (4 * len(train)), 4000)
    if train.text_columns and (measurements := measurement_count(train)):
        return np.arange(measurements), ()  # Among thousands of words, a cut would seldom try them.
    if not is_sparse(train.X) or width <= most:
        return np.arange(width), ()
    frequent = np.argsort(-np.bincount(train.X.indices, minlength=width), kind="stable")[:most]
    return np.sort(frequent), (f"Trees use the {most:,} most frequent features.",)


def compact(X: Matrix, columns: Index) -> Floats:
    with np.errstate(over="ignore"):  # A value past float32 is simply beyond every cut.
        return np.ascontiguousarray(dense(take_columns(X, columns).astype(np.float32)))


class Grove(Fitted):
    """Trees grown together. `shares` gives each leaf's share of positives, then of unknown cells, for each label."""

    count: int
    features: Index
    thresholds: Floats
    children: Index
    shares: Matrix

    def votes(self, X: Floats, asked: Bools) -> Floats:
        """The summed shares (n, 2q) of the trees that `asked` (n, count) marks for each row."""
        rows, roots = np.nonzero(asked)
        leaves = descend(Trees(self.features, self.thresholds, self.children), X, rows, roots)
        starts = np.concatenate([[0], np.cumsum(asked.sum(axis=1))])
        return dense(
            sparse.csr_array((np.ones(len(leaves)), leaves, starts), (len(X), len(self.children)))
            @ self.shares
        )


def _scores(votes: Floats, trees: Floats | int, priors: Floats) -> Floats:
    """One tree's worth of the prior breaks ties, and stands in where no tree knows a label."""
    positive, unknown = np.split(votes, 2, axis=1)
    return np.asarray(np.clip((positive + priors) / (trees - unknown + 1), 0.0, 1.0))


class Groves(Predictor):
    groves: tuple[Grove, ...]
    columns: Index
    priors: Floats
    notes: tuple[str, ...]

    def score(self, X: Matrix) -> Floats:
        parts = []
        for block in row_blocks(X.shape[0], 4 * len(self.columns) + 16 * len(self.priors), 4 * CACHE_BYTES):
            rows = compact(X[block], self.columns)
            votes = sum(grove.votes(rows, np.ones((len(rows), grove.count), bool)) for grove in self.groves)
            parts.append(_scores(np.asarray(votes), sum(grove.count for grove in self.groves), self.priors))
        return np.vstack(parts)

    def remarks(self) -> list[str]:
        return list(self.notes)


class Forest(Method):
    """Extremely randomised trees with one leaf for all labels. It suits tables of measurements and categories."""

    honours_weights = True

    trees: Annotated[int, Param("trees", ge=2, le=10_000)] = 200
    candidates: Annotated[
        int | None, Param("cuts tried at a node; null is twice the root of the features", ge=1)
    ] = None
    min_split: Annotated[int, Param("rows that a node needs to be split", ge=2)] = 2
    share: Annotated[float, Param("share of the rows that a tree sees; the rest rate it", gt=0, lt=1)] = 0.7
    max_rows: Annotated[int, Param("the most rows that a tree sees", ge=2)] = 25_000

    def fit_method(self, train: Samples, labels: Labels, rng: Generator) -> Predictor:
        return self.fit_held_out(train, labels, rng)[0]

    def fit_held_out(self, train: Samples, labels: Labels, rng: Generator) -> tuple[Predictor, Floats]:
        n, (columns, notes) = len(train), tree_columns(train)
        size = int(np.clip(self.share * n, 1, self.max_rows))
        if size == self.max_rows:
            notes += (f"Each tree sees a sample of {size:,} rows.",)
        candidates = self.candidates or int(np.ceil(2 * np.sqrt(len(columns))))
        require_memory(
            80.0 * self.trees * size + 60.0 * size * candidates, f"a forest of {self.trees:,} trees"
        )
        X, Y = compact(train.X, columns), np.where(labels.known, labels.positive, labels.frequencies)
        cells = sparse.csr_array(np.hstack([labels.positive, ~labels.known]), dtype=np.float32)
        votes, raters, lock = np.zeros((n, 2 * labels.count), np.int64), np.zeros((n, 1)), threading.Lock()
        groups = train.groups

        def plant(job: tuple[slice, Generator]) -> Grove:
            block, own_rng = job
            samples = np.sort(
                [shuffled_by_group(groups, own_rng)[:size] for _ in range(block.start, block.stop)]
            )
            seen = np.array([with_their_groups(groups, rows) for rows in samples])
            if (weights := train.weights) is not None:
                chances = weights[samples] / weights[samples].sum(axis=1, keepdims=True)
                samples = np.array([own_rng.choice(rows, size, p=p) for rows, p in zip(samples, chances)])
            trees, leaves = grow(X, Y, samples, candidates, self.min_split, own_rng)
            members = one_hot(leaves.ravel(), len(trees.children)).T.tocsr()
            leaf_sizes = np.maximum(np.diff(members.indptr), 1)
            shares = scale_rows(members @ cells[samples.ravel()], 1 / leaf_sizes)
            grove = Grove(
                len(seen), trees.features, trees.thresholds, trees.children, shares.astype(np.float32)
            )
            # Whole numbers add up to the same total in whichever order the threads finish.
            own = np.rint(grove.votes(X, ~seen.T) * _VOTE_UNITS).astype(np.int64)
            with lock:
                votes[:] += own
                raters[:, 0] += (~seen).sum(axis=0)
            return grove

        blocks = list(row_blocks(self.trees, size * candidates, _BATCH_CELLS))
        groves = tuple(in_threads(plant, list(zip(blocks, rng.spawn(len(blocks))))))
        held_out = _scores(votes / _VOTE_UNITS, raters, labels.frequencies)
        return Groves(groves, columns, labels.frequencies, notes), held_out
