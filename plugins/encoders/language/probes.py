"""Token vectors that a text's own tokens are compared with: some from the training texts, and the labels' words."""

import numpy as np
from scipy import sparse

from labelweave.core import Floats, Index, Matrix
from labelweave.core.numerics.arrays import ratio, scale_columns
from labelweave.plugins.encoders.language.memory import Reading


def unit(vectors: Floats) -> Floats:
    """Rows at unit length, in their own precision."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.asarray(vectors / np.maximum(lengths, 1e-6)[:, None])


def landmarks(sample: list[Reading], count: int) -> Floats:
    """Up to `count` of the sample's inner token vectors. Rare words get more than their share."""
    ids = np.concatenate([reading.ids for reading in sample])
    chances = np.bincount(ids)[ids] ** -0.7
    drawn = np.random.default_rng(0).choice(
        len(ids), min(count, len(ids)), replace=False, p=chances / chances.sum()
    )
    lengths = np.array([len(reading.ids) for reading in sample])
    owners = np.repeat(np.arange(len(sample)), lengths)[drawn]
    places = drawn - (np.cumsum(lengths) - lengths)[owners]
    return np.array([sample[owner].inner[place] for owner, place in zip(owners, places)])


def _holders(readings: list[Reading], ids: Index) -> Index:
    """For each id, how many of the readings have it."""
    everywhere = np.concatenate([np.unique(reading.ids) for reading in readings])
    return np.bincount(everywhere, minlength=ids.max(initial=0) + 1)[ids]


def label_tokens(
    labels: list[Reading], sample: list[Reading], marks: tuple[int, ...]
) -> tuple[Floats, Matrix]:
    """The labels' token vectors (t, width), and each token's share (t, q) in its label.

    A word counts little if many labels have it, or many texts.
    """
    ids, vectors = (
        np.concatenate([label.ids for label in labels]),
        np.vstack([label.inner for label in labels]),
    )
    owners = np.repeat(np.arange(len(labels)), [len(label.ids) for label in labels])
    words = np.flatnonzero(~np.isin(ids, marks))
    rarity_among_labels = np.log((len(labels) + 1) / _holders(labels, ids[words]))
    rarity_among_texts = np.log((len(sample) + 1) / (_holders(sample, ids[words]) + 1)) + 0.1
    cells = np.arange(len(words)), owners[words]
    weights = sparse.csr_array(
        (rarity_among_labels * rarity_among_texts, cells), shape=(len(words), len(labels))
    )
    return vectors[words], scale_columns(weights, ratio(1.0, weights.sum(axis=0)))
