"""fastText's lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from labelweave.core import Reader, Source, Table, cell_text
from labelweave.plugins.readers.grid import CHUNK_CHARACTERS, table_of_cells

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_HEADER = re.compile(r"(?i)\"?(tags?|labels?)\"?[,;\t|]")
_PLAIN_SUFFIXES = (".txt", ".train", ".valid", ".val", ".dev", ".test", ".dat", ".data", "")


class FastText(Reader):
    """A text on each line, in which each word that starts with `__label__` is a tag. A line with none is unlabelled."""

    suffixes = (".ft", ".fasttext")

    def claims(self, source: Source) -> bool:
        if source.suffix not in _PLAIN_SUFFIXES:
            return super().claims(source)
        head = [line for line in islice(source.lines(), 200) if line.strip()]
        if not head or _HEADER.match(head[0]):
            return False
        return bool(_LABEL.search(head[0])) or any(map(_LABEL.match, head))

    def read_tables(self, source: Source) -> Iterator[Table]:
        def table() -> Table:
            return replace(table_of_cells(["text", "tags"], rows, lines, source), roles={"text": "text"})

        rows, lines, characters = list[list[str]](), list[int](), 0
        for number, line in enumerate(source.lines(), 1):
            if characters >= CHUNK_CHARACTERS:
                yield table()
                rows, lines, characters = [], [], 0
            if line.strip():
                rows.append([_LABEL.sub("", line).strip(), cell_text(_LABEL.findall(line) or None)])
                lines.append(number)
                characters += len(line)
        yield table()
