"""Cutting a typed cell into tags, at the marks that were decided."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from itertools import groupby

from labelweave.core import Fitted, name_key

key_of = lru_cache(maxsize=2**16)(name_key)

# C++ and C# keep their marks, and a comma in brackets belongs to its tag.
_PATTERNS = {
    "+": r"\s\+\s|(?<=\S)\+(?=[^+\s/&])",
    "#": r"\s#\s|(?<=\S)#(?=[^#\s/&+])",
    "@": r"(?<=\w)@(?=\w)",
    ",": r",(?![^()]{0,200}\))",
    "\n": r"[\r\n]+",
    " ": r" +",
}


def end_keys(cell: str) -> set[str]:
    """The keys of the first and last pieces, which hold a list's brackets."""
    pieces = re.split(r"[;,|]", cell)
    return {key_of(pieces[0]), key_of(pieces[-1])} - {""}


class Cutter:
    """Cuts at some marks, but never inside a known tag. `known` holds the tags' keys."""

    def __init__(self, marks: Iterable[str], known: Collection[str] = ()) -> None:
        choices = "|".join(_PATTERNS.get(mark, re.escape(mark)) for mark in marks)
        self.pattern = re.compile(f"({choices or '(?!)'})")
        self.known: set[str] = set()
        self._most_parts = 1
        for key in known:
            self.learn(key)

    def learn(self, key: str) -> None:
        self.known.add(key)
        self._most_parts = max(self._most_parts, len(self.pattern.findall(key)) + 1)

    def spans(self, text: str) -> list[tuple[str, str]]:
        """Each part with the mark after it, taking the longest known tag at each place."""
        tokens, found, start = [*self.pattern.split(text), ""], [], 0
        while start < len(tokens):
            longest = min(start + 2 * min(self._most_parts, 20) - 1, len(tokens) - 1)
            stops = (
                stop for stop in range(longest, start + 1, -2) if self.knows("".join(tokens[start:stop]))
            )
            stop = next(stops, start + 1)
            found.append(("".join(tokens[start:stop]), tokens[stop]))
            start = stop + 1
        return found

    def knows(self, text: str) -> bool:
        return key_of(text) in self.known

    def everywhere(self, text: str) -> list[str]:
        parts = (
            self.pattern.split(text)[::2] if self._most_parts == 1 else [part for part, _ in self.spans(text)]
        )
        return list(filter(None, map(str.strip, parts)))

    def around_known(self, text: str) -> list[str]:
        """Known tags are cut off, and what lies between them stays in one piece."""
        pieces: list[str] = []
        for is_known, run in groupby(self.spans(text), lambda span: self.knows(span[0])):
            parts, marks = zip(*run)
            pieces += parts if is_known else ["".join(map(str.__add__, parts, (*marks[:-1], "")))]
        return [piece.strip() for piece in pieces if piece.strip()]

    def between_known(self, text: str) -> list[str]:
        """The text stays whole, unless it is made of known tags alone."""
        parts = self.everywhere(text)
        return parts if all(map(self.knows, parts)) else [text]


class Splitting(Fitted):
    """Marks that always separate tags; that do beside a known tag; and that do only between known tags."""

    everywhere: tuple[str, ...]
    around_known: tuple[str, ...] = ()
    between_known: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    in_use: tuple[str, ...] = ()  # Those that the training file has, the commonest first.

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(map(key_of, self.tags))

    @cached_property
    def _cutters(self) -> list[Cutter]:
        groups = self.everywhere, self.between_known, *([mark] for mark in self.around_known)
        return [Cutter(marks, self.known) for marks in groups]

    def split(self, text: str) -> list[str]:
        always, between, *around = self._cutters
        pieces = always.everywhere(text)
        if self.known.issuperset(map(key_of, pieces)):
            return pieces
        for cut in *(cutter.around_known for cutter in around), between.between_known:
            pieces = [part for piece in pieces for part in ([piece] if always.knows(piece) else cut(piece))]
        return pieces
