"""Which training rows are held out together. Every inner split comes from here, and none divides a group."""

import numpy as np
from numpy.random import Generator

from labelweave.core.data.groups import renumbered
from labelweave.core.data.labels import Labels
from labelweave.core.numerics.arrays import Bools, Floats, Index


def shuffled_by_group(groups: Index, rng: Generator) -> Index:
    """All rows in a random order, in which each group's rows stand together."""
    places = rng.permutation(int(groups.max()) + 1)
    return np.argsort(places[groups], kind="stable")


def inner_folds(groups: Index, count: int, rng: Generator, in_turn: bool = False) -> list[Index]:
    """The rows of up to `count` folds, with about as many rows each, or with `in_turn`, as many groups each.

    Rows that are all one group are dealt singly.
    """
    groups = renumbered(groups) if np.ptp(groups) else np.arange(len(groups))
    shuffled = rng.permutation(int(groups.max()) + 1)
    if in_turn:
        return [np.flatnonzero(shuffled[groups] % count == fold) for fold in range(min(count, len(shuffled)))]
    places = np.argsort(shuffled)
    order = np.argsort(places[groups], kind="stable")
    group_starts = np.flatnonzero(np.diff(groups[order])) + 1
    if len(group_starts) < count:
        return np.split(order, group_starts)
    even_cuts = np.cumsum([len(part) for part in np.array_split(order, count)])[:-1]
    next_starts = np.minimum(group_starts.searchsorted(even_cuts), len(group_starts) - 1)
    return np.split(order, np.unique(group_starts[next_starts]))


def with_their_groups(groups: Index, rows: Index) -> Bools:
    """For every row, whether it is one of `rows` or in a group with one."""
    touched = np.zeros(groups.max() + 1, bool)
    touched[groups[rows]] = True
    return touched[groups]


def stratified_share(groups: Index, labels: Labels, share: float, rng: Generator) -> Index:
    """The labelled rows of that share of the groups, chosen so that even rare labels get their share."""
    labelled = labels.labelled_rows
    shuffled = labelled[rng.permutation(len(labelled))]
    _, first_met = np.unique(groups[shuffled], return_index=True)
    one_of_each = shuffled[np.sort(first_met)]
    common_first = np.argsort(-labels.frequencies)
    by_label_set = one_of_each[np.lexsort(labels.positive[one_of_each].T[common_first])]
    count = int(np.ceil(share * len(by_label_set)))
    evenly_spaced = (np.arange(count) + rng.random()) * len(by_label_set) / count
    return labelled[with_their_groups(groups, by_label_set[evenly_spaced.astype(int)])[labelled]]


def in_proportion(weights: Floats, least: int = 2000) -> Index:
    """Rows, each repeated in proportion to its weight, so that any metric on them honours the weights."""
    count, running = max(len(weights), least), np.cumsum(weights)
    return np.asarray(running.searchsorted((np.arange(count) + 0.5) * running[-1] / count))
