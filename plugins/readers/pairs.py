"""The index and value pairs of sparse text formats, parsed in bulk."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from labelweave.core import Floats, Index, Matrix, Source

Lines = list[tuple[int, str]]
CHUNK_CHARACTERS = 8_000_000


def chunks(lines: Iterator[tuple[int, str]], comment: str) -> Iterator[Lines]:
    """Numbered lines without blanks and comments, in at least one bounded list."""
    chunk: Lines = []
    size = 0
    for number, line in lines:
        if (text := line.strip()) and text[0] != comment:
            if size >= CHUNK_CHARACTERS:
                yield chunk
                chunk, size = [], 0
            chunk.append((number, text))
            size += len(text) + 50
    yield chunk


def parse_pairs(bodies: list[str], inner: str, outer: str) -> tuple[Index, Floats, Floats] | None:
    """Each row's count, and all indices and values; or None unless the text is plainly `1:2 3:4`."""
    text = outer.join(filter(None, bodies))
    counts = np.array([body.count(inner) for body in bodies], np.intp)
    if not text:
        return counts, np.empty(0), np.empty(0)
    raw = np.frombuffer(text.encode(), np.uint8)
    places = np.flatnonzero((raw == ord(inner)) | (raw == ord(outer)))
    separators = raw[places]
    if (
        len(separators) % 2 == 0
        or (separators[::2] != ord(inner)).any()
        or (separators[1::2] != ord(outer)).any()
    ):
        return None
    # Whole numbers parse several times faster, and sparse files seldom hold anything else.
    digits = np.count_nonzero((raw >= ord("0")) & (raw <= ord("9")))
    whole = digits + len(places) == len(raw) and np.diff(places, prepend=0, append=len(raw)).max() < 18
    try:
        numbers = np.loadtxt(
            [text.replace(inner, outer)], np.int64 if whole else float, comments=None, delimiter=outer
        )
    except ValueError:
        return None
    return counts, numbers[::2].astype(float), numbers[1::2].astype(float)


def sparse_rows(
    counts: Index, indices: Floats, values: Floats, width: int, lines: Lines, source: Source
) -> Matrix:
    """A CSR matrix, once every index is known to be whole, in range and not repeated in its row."""
    starts = np.concatenate([[0], np.cumsum(counts)])

    def refuse(spot: int, index: float, problem: str) -> Exception:
        return source.error(
            f"the index {index:g} {problem}", lines[starts.searchsorted(spot, "right") - 1][0]
        )

    if (bad := ~((indices >= 0) & (indices < width) & (indices == np.floor(indices)))).any():
        raise refuse(int(bad.argmax()), indices[bad][0], f"is not a whole number from 0 to {width - 1:,}")
    matrix = sparse.csr_array(
        (values, indices.astype(np.int32), starts.astype(np.int32)), shape=(len(counts), width)
    )
    if not matrix.has_canonical_format:
        matrix.sort_indices()
        keys = np.repeat(np.arange(len(counts)), counts) * width + matrix.indices
        if len(repeated := np.flatnonzero(np.diff(keys) == 0)):
            raise refuse(int(repeated[0]), matrix.indices[repeated[0]], "appears twice")
    return matrix
