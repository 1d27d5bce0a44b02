"""Rows whose texts are nearly the same, such as a message and its reply that quotes it."""

import numpy as np

from labelweave.core.data.groups import linked_groups, renumbered
from labelweave.core.data.table import Table
from labelweave.core.data.words import occurrences, pair_keys, tokenise
from labelweave.core.numerics.arrays import Floats, Index, Matrix, scale_columns, unit_rows
from labelweave.core.numerics.budget import row_blocks
from labelweave.core.progress import stage

_LEAST_COSINE = 0.7
_DRAWS = 8
# Past these, a text is one that keeps coming, as a form letter does. New rows will repeat it too.
_MOST_COPIES = 20
_MOST_ROWS_FOR_EACH_TEXT = 4


def near_copy_groups(table: Table) -> Index | None:
    """A group for each family of near-copies, and one for each other row. None if there are no copies."""
    columns = [table.cells[name] for name in table.with_role("text")]
    texts = [" ".join(cells) for cells in zip(*columns)]
    written = [text for text in texts if text.strip()]
    if len(written) < 2 or len(written) >= _MOST_ROWS_FOR_EACH_TEXT * len(set(written)):
        return None
    with stage("looking for near-copies"):
        terms, rarity = _terms(texts)
        first, second = _candidates(terms, rarity)
        vectors = unit_rows(scale_columns(terms, rarity))
        pair_blocks = row_blocks(len(first), 200 * terms.nnz / len(texts))
        cosines = np.concatenate([(vectors[first[b]] * vectors[second[b]]).sum(axis=1) for b in pair_blocks])
    close = cosines >= _LEAST_COSINE
    if not close.any():
        return None
    families = linked_groups(len(texts), first[close], second[close])
    recurring = np.bincount(families)[families] > np.clip(len(texts) // 10, 4, _MOST_COPIES)
    return renumbered(np.where(recurring, -1 - np.arange(len(texts)), families))


def _terms(texts: list[str]) -> tuple[Matrix, Floats]:
    """Which words and pairs of words each text has, and their rarity, by which a shared footer counts little."""
    distinct, words, rows = tokenise(texts)
    pair_rows, keys = pair_keys(words, rows, len(distinct))
    pairs, codes = np.unique(keys, return_inverse=True)
    shape = len(texts), len(distinct) + len(pairs)
    terms = occurrences(np.append(rows, pair_rows), np.append(words, len(distinct) + codes), shape)
    terms.data[:] = 1.0
    holders = np.bincount(terms.indices, minlength=shape[1])
    # A term of one text alone counts as one of two, or a copy's own reference number would outweigh its words.
    return terms, np.log((len(texts) + 1) / np.maximum(holders, 2))


def _candidates(terms: Matrix, rarity: Floats) -> tuple[Index, Index]:
    """Pairs of rows worth comparing, by MinHash (Broder, 1997).

    In each draw, the terms run a race that favours the rare, and each text takes its winner. Texts with many
    terms in common often take the same one. Sorting by the winners then puts them side by side.
    """
    is_shared = np.bincount(terms.indices, minlength=terms.shape[1]) > 1
    shared, speeds = terms[:, is_shared], rarity[is_shared] ** 2
    rows = np.flatnonzero(np.diff(shared.indptr))
    if not len(rows):
        return rows, rows
    times = np.random.default_rng(0).exponential(size=(_DRAWS, len(speeds))) / speeds
    winners = np.array([np.minimum.reduceat(own[shared.indices], shared.indptr[rows]) for own in times])
    pairs = []
    for draw in range(_DRAWS):
        order = np.lexsort(np.roll(winners, draw, axis=0)[-3:])
        draws_in_common = (winners[:, order[:-1]] == winners[:, order[1:]]).sum(axis=0)
        alike = np.flatnonzero(draws_in_common >= 2)
        pairs.append(rows[order[alike]] * terms.shape[0] + rows[order[alike + 1]])
    first, second = np.divmod(np.unique(np.concatenate(pairs)), terms.shape[0])
    return first, second
