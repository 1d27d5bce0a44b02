"""Deciding, from a training column, which marks separate its tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from labelweave.plugins.interpreters.splitting import Cutter, Splitting, key_of

STRONG = (";", "|", "；", "、", "\n", "\t")
COMMAS = (",", "，")
WEAK = ("#", "/", "+", "&", " ")
"""Marks that are as often part of a tag."""
_ENOUGH = 3
_MANY = 10


@dataclass(frozen=True)
class Doubt:
    """A piece of a cell that could be one tag or several."""

    piece: str
    mark: str


@dataclass
class _Evidence:
    """The distinct pieces that hold a mark, by how many of their parts are tags elsewhere."""

    cutter: Cutter
    all_known: list[str] = field(default_factory=list)
    some_known: list[str] = field(default_factory=list)
    none_known: list[str] = field(default_factory=list)
    anchored: bool = False  # Whether one of those parts also stands by itself.

    @property
    def marked(self) -> list[str]:
        return self.all_known + self.some_known + self.none_known


def _shortest_first(piece: str) -> tuple[int, str]:
    return len(piece), piece


def _evidence(pieces: Collection[str], mark: str, sure: set[str], count_company: bool) -> _Evidence:
    """`sure` are the keys of certain tags. With `count_company`, so is a part that turns up in varied company."""
    bare = Cutter([mark], sure)
    cut = {piece: bare.everywhere(piece) for piece in pieces if bare.pattern.search(piece)}
    marked = sorted((piece for piece, parts in cut.items() if parts[1:]), key=_shortest_first)
    alone = sure | set(map(key_of, set(pieces).difference(marked)))
    company = defaultdict(list)
    for keys in {frozenset(map(key_of, cut[piece])) for piece in marked if count_company}:
        for key in keys:
            company[key].append(keys)
    free = {part for part, sets in company.items() if sets[2:] and frozenset.intersection(*sets) == {part}}
    found = _Evidence(Cutter([mark], alone | free))
    for piece in marked:
        parts = found.cutter.everywhere(piece)
        known = list(map(found.cutter.knows, parts))
        found.anchored |= not alone.isdisjoint(map(key_of, parts))
        if parts[1:] and any(known):
            (found.all_known if all(known) else found.some_known).append(piece)
        else:
            found.none_known.append(piece)
            found.cutter.learn(key_of(piece))
    return found


def _inseparable(cells: Collection[str], mark: str, cutter: Cutter) -> str | None:
    """Two tags with this mark between them that come up in several different cells, and never apart."""
    uses: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    spelt = {}
    for spans in map(cutter.spans, {cell.casefold(): cell for cell in cells}.values()):
        uses.update(key_of(part) for part, _ in spans)
        for (first, between), (second, _) in pairwise(spans):
            if between == mark and (mark != "," or second[:1] == " "):
                pairs[pair := (key_of(first), key_of(second))] += 1
                spelt[pair] = f"{first}{mark}{second}".strip()
    bound = (pair for pair, count in pairs.items() if 1 < count == uses[pair[0]] == uses[pair[1]])
    return next((spelt[pair] for pair in bound if all(pair) and cutter.known.isdisjoint(pair)), None)


class Decider:
    """Takes the marks from the strongest to the weakest, each on the pieces that the earlier ones left."""

    def __init__(self, cells: Mapping[str, int], sure: Collection[str]) -> None:
        """`cells` counts the rows of each typed cell. `sure` are tags that are declared, and so never cut."""
        self.cells, self.sure = cells, set(map(key_of, sure))
        self.pieces = set(cells)
        self.everywhere: list[str] = []
        self.around_known: list[str] = []
        self.between_known: list[str] = []
        self.uses: Counter[str] = Counter()
        self.doubts: list[Doubt] = []
        self._punctuation()
        for mark in WEAK:
            self._weak(mark)

    def splitting(self, tags: tuple[str, ...]) -> Splitting:
        in_use = tuple(mark for mark, count in self.uses.most_common() if count)
        # A later file may join this one's tags with a mark that this one had no need of.
        spare = COMMAS if in_use else COMMAS + WEAK[:-1]
        between = (*self.between_known, *spare)
        return Splitting(tuple(self.everywhere), tuple(self.around_known), between, tags, in_use)

    def _cut(self, mark: str, kind: list[str], cutter: Cutter) -> None:
        kind.append(mark)
        cut = (
            cutter.everywhere
            if kind is self.everywhere
            else cutter.around_known
            if kind is self.around_known
            else cutter.between_known
        )
        parts = [cut(piece) if cutter.pattern.search(piece) else [piece] for piece in self.pieces]
        self.uses[mark] = sum(len(own) > 1 for own in parts)
        self.pieces = {part for own in parts for part in own}

    def _punctuation(self) -> None:
        for mark in STRONG:
            self._cut(mark, self.everywhere, Cutter([mark], self.sure))
        strong_uses = self.uses.total()
        for mark in COMMAS:
            found = _evidence(self.pieces, mark, self.sure, count_company=True)
            joining, doubtful = len(found.all_known), len(found.some_known)
            if not strong_uses or (joining > strong_uses and 2 * joining > len(found.marked)):
                self._cut(mark, self.everywhere, Cutter([mark], self.sure))
            elif joining > doubtful:
                self._cut(mark, self.around_known, found.cutter)
            elif doubtful:
                self.doubts.append(Doubt(found.some_known[0], mark))
        # One mark that only a program would use is beyond doubt, even between tags that always go together.
        in_use = [mark for mark, count in self.uses.most_common() if count and mark in self.everywhere]
        cutter = Cutter(self.everywhere, self.sure)
        for mark in (mark for mark in in_use if mark == "," or mark != in_use[0]):
            if piece := _inseparable(self.cells, mark, cutter):
                self.doubts.append(Doubt(piece, mark))

    def _weak(self, mark: str) -> None:
        stronger_uses = self.uses.total()
        found = _evidence(self.pieces, mark, self.sure, count_company=not stronger_uses)
        # A piece that someone set beside a stronger separator was meant as one tag.
        joining = [piece for piece in found.all_known if piece in self.cells]
        if mark == " ":
            self._spaces(found, joining, stronger_uses)
        elif mark == "#" and found.anchored and (joining or not stronger_uses):
            self._cut(mark, self.everywhere, Cutter([mark], self.sure))
        elif len(joining) >= _ENOUGH and len(joining) > len(found.some_known) and found.anchored:
            self._cut(mark, self.around_known, found.cutter)
        elif len(joining) > len(found.some_known) or (len(joining) >= _ENOUGH and not stronger_uses):
            self.doubts.append(Doubt(joining[0], mark))
        elif not stronger_uses:
            self._doubt_if_cells_are_all_different(found, mark)

    def _spaces(self, found: _Evidence, joining: list[str], stronger_uses: int) -> None:
        """Many tags have several words, so a space separates only where it nearly always joins known tags."""
        if len(joining) <= stronger_uses or 2 * len(joining) <= len(found.marked):
            if not stronger_uses:
                self._doubt_if_cells_are_all_different(found, " ")
        elif len(joining) < _ENOUGH or not found.anchored:
            self.doubts.append(Doubt(joining[0], " "))
        elif not found.some_known:
            self._cut(" ", self.between_known, found.cutter)
        elif any(re.search(r"\w_\w", piece) for piece in self.pieces):  # Its tags could not hold spaces.
            self._cut(" ", self.everywhere, Cutter([" "], self.sure))
        else:
            self.doubts.append(Doubt(found.some_known[0], " "))

    def _doubt_if_cells_are_all_different(self, found: _Evidence, mark: str) -> None:
        """Tags repeat. Where whole cells do not but their parts do, the cells are probably lists."""
        single = [piece for piece in found.all_known + found.some_known if self.cells.get(piece) == 1]
        if len(single) >= _MANY and 3 * len(single) > sum(self.cells.values()):
            self.doubts.append(Doubt(single[0], mark))
