"""Rows whose texts are nearly the same, such as a message and its reply that quotes it."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from labelweave.core.data.groups import linked_groups, merged_groups, renumbered
from labelweave.core.data.table import Table
from labelweave.core.data.words import occurrences, pair_keys, tokenise
from labelweave.core.numerics.arrays import Floats, Index, Matrix, scale_columns, squared_norms
from labelweave.core.numerics.budget import row_blocks
from labelweave.core.progress import stage

_LEAST_COSINE = 0.7
_LEAST_QUOTED_SHARE = 0.8
_FEWEST_QUOTED_TERMS = 15  # Eight words and their pairs.
_MOST_TERMS_OF_A_NAME = 5
_DRAWS = 12
# Past this, a text is one that keeps coming, as a form letter does. New rows will repeat it too.
_MOST_COPIES = 20


def texts_recur(texts: Sequence[str]) -> bool:
    """Whether there are so few distinct texts that new rows will repeat them."""
    written = [text for text in texts if text.strip()]
    distinct = len(set(written))
    return bool(written) and len(written) >= (4 if distinct <= 50 else 10) * distinct


def whole_texts(table: Table) -> list[str]:
    return [" ".join(cells) for cells in zip(*(table.cells[name] for name in table.with_role("text")))]


def near_copy_groups(table: Table) -> Index | None:
    """A group for each family of near-copies, and one for each other row. None if there are no copies.

    Rows are compared by all their text, and by each column alone, since a thread may share only its subject.
    """
    columns, texts = [table.cells[name].tolist() for name in table.with_role("text")], whole_texts(table)
    if len(texts) < 2 or texts_recur(texts):
        return None
    alone = [column for column in columns if len(columns) > 1 and not texts_recur(column)]
    with stage("looking for near-copies"):
        found = [_families(texts, False), *(_families(column, True) for column in alone)]
    groups = _without_recurring(reduce(merged_groups, found))
    return None if groups.max() == len(groups) - 1 else groups


def _without_recurring(families: Index) -> Index:
    recurring = np.bincount(families)[families] > np.clip(len(families) // 10, 4, _MOST_COPIES)
    return renumbered(np.where(recurring, -1 - np.arange(len(families)), families))


def _families(texts: list[str], is_one_of_several: bool) -> Index:
    terms, rarity = _terms(texts)
    first, second = _candidates(terms, rarity)
    vectors, term_counts = scale_columns(terms, rarity), np.diff(terms.indptr)
    pair_blocks = row_blocks(len(first), 200 * terms.nnz / len(texts))
    shared = np.concatenate([(vectors[first[b]] * vectors[second[b]]).sum(axis=1) for b in pair_blocks])
    sizes, fewer_terms = squared_norms(vectors), np.minimum(term_counts[first], term_counts[second])
    alike = shared >= _LEAST_COSINE * np.sqrt(sizes[first] * sizes[second])
    mostly_quoted = shared >= _LEAST_QUOTED_SHARE * np.minimum(sizes[first], sizes[second])
    linked = alike | (mostly_quoted & (fewer_terms >= _FEWEST_QUOTED_TERMS))
    if is_one_of_several:  # The same few words, such as an author's name, are a feature and no copy.
        linked &= (term_counts[first] != term_counts[second]) | (fewer_terms > _MOST_TERMS_OF_A_NAME)
    if not linked.any():
        return np.arange(len(texts))
    return _without_recurring(linked_groups(len(texts), first[linked], second[linked]))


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
