"""Texts as sequences of words."""

import re
import unicodedata
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.core.numerics.arrays import Index, Matrix

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
"""Thai, kana and Chinese characters, which are written without spaces."""

_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
# A word; one character of a script without spaces; or one emoji or expressive mark. \0 parts the rows.
_TOKEN = re.compile(
    rf"(?:[^\W{UNSPACED}]+|[{_MARKS}]+|(?<=\w)'(?=\w))+|[{UNSPACED}!?\u2600-\u27bf\U0001f300-\U0001faff\0]"
)


def tokenise(texts: Any) -> tuple[list[str], Index, Index]:
    """The distinct words; and for each token in turn, its word and its row."""
    joined = "\0".join(text.replace("\0", " ") for text in texts)
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", joined).casefold().replace("’", "'"))
    codes = {word: code for code, word in enumerate(dict.fromkeys(chain("\0", tokens)), -1)}
    sequence = np.fromiter(map(codes.__getitem__, tokens), np.intp, len(tokens))
    breaks = sequence < 0
    return list(codes)[1:], sequence[~breaks], np.cumsum(breaks, dtype=np.intp)[~breaks]


def occurrences(rows: Index, columns: Index, shape: tuple[int, int]) -> Matrix:
    """How often each (row, column) occurs, leaving out negative columns."""
    kept = columns >= 0
    places = rows[kept].astype(np.int32), columns[kept].astype(np.int32)
    return sparse.csr_array((np.ones(len(places[0])), places), shape=shape)


def pair_keys(words: Index, rows: Index, vocabulary_size: int) -> tuple[Index, Index]:
    """The row of each two adjacent words, and one number for the pair. A word below 0 is in no pair."""
    adjacent = (rows[:-1] == rows[1:]) & (words[:-1] >= 0) & (words[1:] >= 0)
    return rows[1:][adjacent], (words[:-1].astype(np.int64) * vocabulary_size + words[1:])[adjacent]
