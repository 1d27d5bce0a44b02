"""From a chain's conditional probabilities to scores and label sets.

`link(j, values)` gives P(j on) (n, s) from the values (k, n, s) of j's parents in s settings of each row.
"""

from collections.abc import Callable, Sequence

import numpy as np

from labelweave.core import Bools, Floats, Index

Link = Callable[[int, Floats], Floats]


def greedy(link: Link, order: Index, parents: Sequence[Index], rows: int) -> Floats:
    """Each link's probability (n, q), given the hard decisions of the links before it."""
    states, scores = np.zeros((len(order), rows, 1)), np.empty((len(order), rows, 1))
    for label in order.tolist():
        scores[label] = probabilities = link(label, states.take(parents[label], axis=0))
        states[label] = probabilities > 0.5
    return scores[:, :, 0].T


def exact_marginals(link: Link, order: Index, parents: Sequence[Index], rows: int, feeds: Bools) -> Floats:
    """P(j) = the sum over settings of P(setting) P(j | setting). Settings double at each label that `feeds`."""
    settings, weights = np.zeros((len(order), 1)), np.ones((rows, 1))
    scores = np.empty((rows, len(order)))
    for label in order.tolist():
        # Many settings agree on this label's parents, so each pattern is evaluated once.
        values = settings[parents[label]]
        _, first, pattern = np.unique(
            2.0 ** np.arange(len(values)) @ values, return_index=True, return_inverse=True
        )
        shown = np.broadcast_to(values[:, None, first], (len(values), rows, len(first)))
        on = weights * link(label, shown).take(pattern, axis=1)
        scores[:, label] = on.sum(axis=1)
        if feeds[label]:
            settings, weights = np.hstack([settings, settings]), np.hstack([weights - on, on])
            settings[label, on.shape[1] :] = 1.0
    return np.minimum(scores, 1.0)


def sampled_marginals(link: Link, order: Index, parents: Sequence[Index], rows: int, draws: Floats) -> Floats:
    """The same sum over sampled settings. `draws` (q, s) is uniform, and the same for every row."""
    states, scores = np.zeros((len(order), rows, draws.shape[1])), np.empty((rows, len(order)))
    for label in order.tolist():
        values = states[parents[label]] if len(parents[label]) else np.empty((0, rows, 1))
        probabilities = link(label, values)
        scores[:, label] = probabilities.mean(axis=1)
        states[label] = probabilities > draws[label]
    return scores


def likeliest_sets(link: Link, order: Index, parents: Sequence[Index], rows: int, width: int) -> Bools:
    """The mode (n, q) by beam search, which is exact once `width` reaches 2^q."""
    states, logs = np.zeros((len(order), rows, 1), bool), np.zeros((rows, 1))
    for label in order.tolist():
        on = np.clip(link(label, states[parents[label]].astype(float)), 1e-15, 1 - 1e-15)
        grown = np.hstack([logs + np.log1p(-on), logs + np.log(on)])
        kept = np.argsort(-grown, axis=1, kind="stable")[:, :width]
        states = states[:, np.arange(rows)[:, None], kept % on.shape[1]]
        states[label], logs = kept >= on.shape[1], np.take_along_axis(grown, kept, axis=1)
    return states[:, :, 0].T
