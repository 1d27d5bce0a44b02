"""Extremely randomised trees (Geurts et al., 2006) with many outputs, grown level by level, many at once."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from labelweave.core.numerics.arrays import Floats, Index

MAX_DEPTH = 200
_DIRECTIONS = 6
_ATTEMPTS = 3


@dataclass(frozen=True)
class Trees:
    """Nodes 0 to t - 1 are the roots. A row goes to `children` + (x[feature] > threshold); a leaf has child -1."""

    features: Index
    thresholds: Floats
    children: Index


def grow(
    X: Floats, Y: Floats, samples: Index, candidates: int, min_split: int, rng: Generator
) -> tuple[Trees, Index]:
    """One tree for each line of `samples` (t, s), rows of X (n, d); and the leaf that each of them ends in.

    A node tries `candidates` random cuts, and keeps the one that most lowers the squared error of Y (n, q).
    """
    (count, size), d = samples.shape, X.shape[1]
    # Many labels are projected on a few random directions, afresh for each tree (Joly et al., 2014).
    projected = (
        Y[samples]
        if Y.shape[1] <= _DIRECTIONS
        else np.stack(
            [
                np.einsum("sq,qr->sr", Y[rows], rng.standard_normal((Y.shape[1], _DIRECTIONS)))
                for rows in samples
            ]
        )
    )
    outputs = (
        np.concatenate([np.ones((count, size, 1)), projected], axis=2)
        .reshape(count * size, -1)
        .astype(np.float32)
    )
    width, tops, flat = outputs.shape[1], X.max(axis=0), X.ravel()
    offsets = samples.ravel().astype(np.intp) * d
    features, thresholds = np.zeros(2 * count * size, np.int32), np.zeros(2 * count * size, np.float32)
    children, leaves = np.full(2 * count * size, -1, np.int32), np.empty(count * size, np.intp)
    # `cases` lists the samples of the open `nodes`, node after node.
    cases, nodes, sizes = np.arange(count * size), np.arange(count), np.full(count, size)
    failures, made = np.zeros(count, int), count
    for depth in range(MAX_DEPTH + 1):
        starts, own = np.cumsum(sizes) - sizes, outputs.take(cases, axis=0)
        totals = np.add.reduceat(own, starts)
        differs = np.append(False, np.einsum("cw->c", np.abs(own[1:] - own[:-1])) > 0)
        differs[starts] = False
        is_open = (
            np.logical_or.reduceat(differs, starts)
            & (sizes >= min_split)
            & (failures < _ATTEMPTS)
            & (depth < MAX_DEPTH)
        )
        leaves[cases] = np.repeat(nodes, sizes)
        if not is_open.any():
            break
        staying = np.repeat(is_open, sizes)
        cases, own = cases[staying], own[staying]
        nodes, sizes, totals, failures = nodes[is_open], sizes[is_open], totals[is_open], failures[is_open]
        starts, node_of, places = (
            np.cumsum(sizes) - sizes,
            np.repeat(np.arange(len(nodes)), sizes),
            offsets[cases],
        )

        # Each cut lies between the values of two of the node's rows.
        tried = rng.integers(d, size=(len(nodes), candidates))
        pick = rng.integers(sizes)
        a, b = (
            flat.take(tried + places[starts + p % sizes, None]) for p in (pick, pick + rng.integers(1, sizes))
        )
        cuts = a + rng.random(a.shape, np.float32) * (b - a)
        cuts = np.minimum(cuts, np.nextafter(tops, np.float32(-np.inf))[tried])
        cells = tried.repeat(sizes, axis=0)
        cells += places[:, None]
        right = flat.take(cells) > cuts.repeat(sizes, axis=0)
        # One sparse product gives, for every node and cut, the count and the sums of the rows that go right.
        slots = (node_of[:, None] + len(nodes) * np.arange(width)).astype(np.int32)
        summing = sparse.csc_array(
            (own.ravel(), slots.ravel(), np.arange(len(cases) + 1, dtype=np.int32) * width),
            (width * len(nodes), len(cases)),
        )
        sums = (summing @ right.astype(np.float32)).reshape(width, len(nodes), candidates)
        excess = sums[1:] - sums[0] * (totals[:, 1:] / totals[:, :1]).T[:, :, None]
        balance = sums[0] * (totals[:, :1] - sums[0])
        best = np.where(
            balance > 0, np.einsum("wnc,wnc->nc", excess, excess) / np.maximum(balance, 1), -1
        ).argmax(axis=1)

        chosen = np.arange(len(nodes)), best
        split = balance[chosen] > 0
        first_child = made + 2 * (np.cumsum(split) - 1)
        made += 2 * int(split.sum())
        features[nodes], thresholds[nodes], children[nodes] = (
            tried[chosen],
            cuts[chosen],
            np.where(split, first_child, -1),
        )
        # A node that no cut divides stays open, and tries again.
        side = 2 * node_of + (right[np.arange(len(cases)), best[node_of]] & split[node_of])
        cases, sizes = cases[np.argsort(side, kind="stable")], np.bincount(side, minlength=2 * len(nodes))
        nodes = np.column_stack([np.where(split, first_child, nodes), first_child + 1]).ravel()[sizes > 0]
        failures, sizes = np.repeat((failures + 1) * ~split, 2)[sizes > 0], sizes[sizes > 0]
    return Trees(features[:made].copy(), thresholds[:made].copy(), children[:made].copy()), leaves.reshape(
        count, size
    )


def descend(trees: Trees, X: Floats, rows: Index, roots: Index) -> Index:
    """The leaf that each of `rows` of X reaches from its root. Both are flat and of one length."""
    reached, moving = roots.astype(np.intp), np.arange(len(rows))
    nodes, places, flat = reached.copy(), rows * X.shape[1], X.ravel()
    for _ in range(MAX_DEPTH + 1):
        below = trees.children.take(nodes)
        if (done := below < 0).any():
            reached[moving[done]] = nodes[done]
            moving, nodes, places, below = moving[~done], nodes[~done], places[~done], below[~done]
        if not len(moving):
            break
        nodes = below + (flat.take(places + trees.features.take(nodes)) > trees.thresholds.take(nodes))
    return reached
