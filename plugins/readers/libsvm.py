"""LIBSVM's multi-label text, and the Extreme Classification repository's form of it."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from labelweave.core import MAX_COLUMNS, Labels, Reader, Source, Table, check_label_size, quoted
from labelweave.core.numerics.arrays import marked_cells
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.readers.pairs import Lines, chunks, parse_pairs, sparse_rows

_HEADER = re.compile(r"(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})")
_LABELS = re.compile(r"(?:\d{1,9}(?:,\s*\d{1,9})*+,?(?:\s+|$))?")
_EMPTY_ROW = ","  # It stands in for a blank line, which would be skipped.
_LINE = re.compile(rf"{_LABELS.pattern}\d+:[-+.\deE]+(\s|$)")


class Libsvm(Reader):
    """Lines of `label,label index:value ...`, perhaps under a header of rows, features and labels."""

    suffixes = (".svm", ".libsvm", ".svmlight")

    def claims(self, source: Source) -> bool:
        if source.suffix not in (".txt", ".dat", ".data", ".train", ".test", ".t", ""):
            return super().claims(source)
        head = (text for line in islice(source.lines(), 50) if (text := line.strip()) and text[0] != "#")
        first = next((text for text in head if not _LABELS.fullmatch(text)), "")
        return bool(_HEADER.fullmatch(first) or _LINE.match(first))

    def read_tables(self, source: Source) -> Iterator[Table]:
        parts = chunks(_with_empty_rows(source), "#")
        first, declared, rows = next(parts), None, 0
        if not first:
            raise source.error("it is empty")
        if header := _HEADER.fullmatch(first[0][1]):
            declared = int(header[1]), int(header[2]), int(header[3])
            if declared[1] > MAX_COLUMNS:
                raise source.error(
                    f"it declares {declared[1]:,} features; the limit is {MAX_COLUMNS:,}", first[0][0]
                )
            check_label_size(0, declared[2], str(source))
            require_memory(12.0 * declared[0], f"{source}: holding {declared[0]:,} rows")
            first = first[1:]
        for chunk in chain([first], parts):
            rows += len(chunk)
            yield _table(chunk, declared, source)
        if declared and rows != declared[0]:
            raise source.error(f"its header declares {declared[0]:,} rows, but it has {rows:,}")


def _with_empty_rows(source: Source) -> Iterator[tuple[int, str]]:
    """Numbered lines. A blank one is a row with no label and no feature, if the header's count needs it."""
    lines = enumerate(source.lines(), 1)
    header, lacking = None, None
    for number, line in lines:
        yield number, line
        if (text := line.strip()) and text[0] != "#":
            header = _HEADER.fullmatch(text)
            break
    for number, line in lines:
        if header and line.isspace():
            if lacking is None:
                written = sum(text.strip()[:1] not in ("", "#") for text in source.lines()) - 1
                lacking = int(header[1]) - written
            lacking -= 1
            yield number, _EMPTY_ROW if lacking >= 0 else line
        else:
            yield number, line


def _table(chunk: Lines, declared: tuple[int, int, int] | None, source: Source) -> Table:
    tags, bodies = [], []
    for _, line in chunk:
        text = "" if line == _EMPTY_ROW else line.partition("#")[0]
        end = match.end() if (match := _LABELS.match(text)) else 0
        tags.append([int(tag) for tag in text[:end].replace(",", " ").split()])
        bodies.append(" ".join(text[end:].split()))
    pairs = parse_pairs(bodies, ":", " ")
    if pairs is None:
        number, body = next(
            (n, body) for (n, _), body in zip(chunk, bodies) if not parse_pairs([body], ":", " ")
        )
        token = next(token for token in body.split() if not parse_pairs([token], ":", " "))
        raise source.error(
            f"expected labels such as 1,4 and then index:value pairs, but found {quoted(token)}", number
        )
    X = sparse_rows(*pairs, declared[1] if declared else MAX_COLUMNS, chunk, source)
    rows = np.repeat(np.arange(len(chunk)), np.array([len(own) for own in tags], np.intp))
    carried = np.array([tag for own in tags for tag in own], np.intp)
    if declared and len(beyond := np.flatnonzero(carried >= declared[2])):
        problem = f"the label {carried[beyond[0]]} is past the {declared[2]:,} that the header declares"
        raise source.error(problem, chunk[rows[beyond[0]]][0])
    names = np.arange(declared[2]) if declared else np.unique(carried)
    check_label_size(0, len(names), str(source))
    positives = marked_cells(rows, names.searchsorted(carried), (len(chunk), len(names)))
    first_index = 0 if declared or (X.indices == 0).any() else 1
    return Table(
        X if declared else X[:, first_index : int(X.indices.max(initial=0)) + 1],
        source=str(source),
        lines=np.array([number for number, _ in chunk], int),
        labels=Labels.listing(positives, tuple(map(str, names))),
        first_index=first_index,
    )
