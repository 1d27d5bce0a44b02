"""Text as sparse TF-IDF of words, word pairs and pieces of words."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import chain, repeat
from typing import Annotated, Any

import numpy as np

from labelweave.core import (
    ColumnCoder,
    Encoder,
    Floats,
    Index,
    Matrix,
    Param,
    occurrences,
    pair_keys,
    tokenise,
)
from labelweave.core.numerics.arrays import (
    join_columns,
    ratio,
    scale_columns,
    scale_rows,
    squared_norms,
    unit_rows,
)

_LONGEST_WORD = 30
_FULLY_TRACED_SHARE = 0.25


def _pieces(word: str, sizes: tuple[int, ...]) -> list[str]:
    padded = f" {word[:_LONGEST_WORD]} " if len(word) > 1 else ""
    return [padded[start : start + size] for size in sizes for start in range(len(padded) - size + 1)]


class Vocabulary(ColumnCoder):
    """Columns: the words, the pairs (each a key into words by words), and then the pieces.

    `balanced` is false in models of format 1, which gave half of a row's length to its pieces, however few.
    """

    words: tuple[str, ...]
    pairs: Index
    pieces: tuple[str, ...]
    piece_sizes: tuple[int, ...]
    idf: Floats
    balanced: bool = False

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[str, int]]:
        return dict(zip(self.words, range(len(self.words)))), dict(zip(self.pieces, range(len(self.pieces))))

    def count(self, texts: Any) -> tuple[list[Matrix], Floats]:
        """Counts of words and pairs, and of pieces; and the share of each row's words that left a trace in them."""
        (word_places, piece_places), n = self._places, len(texts)
        distinct, sequence, rows = tokenise(texts)
        words = np.fromiter(map(word_places.get, distinct, repeat(-1)), np.intp, len(distinct))[sequence]
        pair_rows, keys = pair_keys(words, rows, len(self.words))
        found = self.pairs.searchsorted(keys)
        pairs = np.where(np.append(self.pairs, -1)[found] == keys, len(self.words) + found, -1)
        terms = occurrences(
            np.append(rows, pair_rows), np.append(words, pairs), (n, len(self.words) + len(self.pairs))
        )
        # Each distinct word is cut up once, and a product then adds up each row's words.
        cut = [_pieces(word, self.piece_sizes) for word in distinct]
        columns = np.fromiter(map(piece_places.get, chain.from_iterable(cut), repeat(-1)), np.intp)
        owners = np.repeat(np.arange(len(cut)), np.fromiter(map(len, cut), np.intp, len(cut)))
        pieces_of_words = occurrences(owners, columns, (len(cut), len(self.pieces)))
        pieces = occurrences(rows, sequence, (n, len(cut))) @ pieces_of_words
        pieces.sort_indices()
        traced = (words >= 0) | (np.diff(pieces_of_words.indptr) > 0)[sequence]
        return [terms, pieces], ratio(np.bincount(rows, traced, n), np.bincount(rows, minlength=n))

    def encode(self, values: Any) -> Matrix:
        blocks, traced_share = self.count(values)
        for block in blocks:
            block.data = 1 + np.log(block.data)
        terms, pieces = map(scale_columns, blocks, np.split(self.idf, [blocks[0].shape[1]]))
        if not self.balanced:
            return join_columns([unit_rows(terms), unit_rows(pieces)]) / np.sqrt(2 if self.pieces else 1)
        # Pieces get no more of the row than they have of its weight. In Chinese, only stray digits have any.
        terms_length, pieces_length = np.sqrt(squared_norms(terms)), np.sqrt(squared_norms(pieces))
        pieces = scale_rows(pieces, ratio(1.0, np.maximum(terms_length, pieces_length)))
        # Likewise, a few familiar words among many strange ones do not stand for a whole text.
        lengths = np.sqrt(np.minimum(traced_share / _FULLY_TRACED_SHARE, 1.0))
        return scale_rows(unit_rows(join_columns([unit_rows(terms), pieces])), lengths)


class Tfidf(Encoder):
    """Log counts times inverse document frequency, at unit length. Chinese is read by characters and their pairs."""

    roles = ("text",)
    pairs: Annotated[bool, Param("also count pairs of adjacent words")] = True
    pieces: Annotated[
        tuple[int, ...], Param("lengths of the pieces of words that are counted", ge=1, le=10)
    ] = (3, 4)
    min_rows: Annotated[int, Param("rows that a term must occur in; 1 under 200 rows", ge=1)] = 2
    max_terms: Annotated[int, Param("the most words, and as many pairs and pieces", ge=1)] = 100_000

    def fit_column(self, values: Any) -> ColumnCoder:
        n, least = len(values), self.min_rows if len(values) >= 200 else 1

        def frequent(frequencies: Index) -> Index:
            top = np.argsort(-frequencies, kind="stable")[: self.max_terms]
            return np.sort(top[frequencies[top] >= least])

        distinct, sequence, rows = tokenise(values)
        word_rows = np.bincount(
            occurrences(rows, sequence, (n, len(distinct))).indices, minlength=len(distinct)
        )
        kept = frequent(word_rows)
        place = np.full(len(distinct), -1)
        place[kept] = np.arange(len(kept))
        pair_rows, keys = pair_keys(place[sequence], rows, len(kept))
        pairs, codes = np.unique(keys, return_inverse=True)
        pair_counts = np.bincount(
            occurrences(pair_rows, codes, (n, len(pairs))).indices, minlength=len(pairs)
        )
        piece_counts: Counter[str] = Counter()
        for word, count in zip(distinct, word_rows.tolist()):
            for piece in _pieces(word, self.pieces):
                piece_counts[piece] += count
        pieces = list(piece_counts)
        draft = Vocabulary(
            tuple(distinct[code] for code in kept),
            pairs[frequent(pair_counts * self.pairs)],
            tuple(pieces[code] for code in frequent(np.array(list(piece_counts.values()), np.intp))),
            self.pieces,
            np.empty(0),
        )
        frequencies = np.concatenate(
            [np.bincount(b.indices, minlength=b.shape[1]) for b in draft.count(values)[0]]
        )
        return replace(draft, idf=1 + np.log((1 + n) / (1 + frequencies)), balanced=True)
