"""Deciding, from a training column, which marks separate its tags."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from labelweave.plugins.interpreters.evidence import Evidence, inseparable
from labelweave.plugins.interpreters.splitting import Cutter, Splitting, key_of

STRONG = (";", "|", "；", "、", "•", "\n", "\t")
COMMAS = (",", "，")
WEAK = ("#", "/", "+", "&", "\\", "::", "@", " - ", " and ", " ")
"""Marks that are as often part of a tag."""
_SHAREPOINT = ";#"
_ENOUGH = 3
_MANY = 10


@dataclass(frozen=True)
class Doubt:
    """A piece of a cell that could be one tag or several."""

    piece: str
    mark: str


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
        self.beside_others: Counter[str] = Counter()  # In how many different cells a piece is one of several.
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

    def _cut(self, mark: str, cut: Callable[[str], list[str]]) -> None:
        lists = [cut(piece) if mark in piece or "\r" in piece else [piece] for piece in self.pieces]
        self.uses[mark] = sum(len(parts) > 1 for parts in lists)
        self.beside_others.update(part for parts in lists if parts[1:] for part in parts)
        self.pieces = {part for parts in lists for part in parts}

    def _cut_everywhere(self, mark: str) -> None:
        self.everywhere.append(mark)
        self._cut(mark, Cutter([mark], self.sure).everywhere)

    def _cut_around_known(self, mark: str, found: Evidence) -> None:
        self.around_known.append(mark)
        self._cut(mark, found.separating_cutter().around_known)

    def _punctuation(self) -> None:
        joined = [cell for cell in self.cells if ";" in cell]
        if (
            joined
            and all(cell.count(";") == cell.count(_SHAREPOINT) for cell in joined)
            and not any(cell.startswith("#") for cell in self.cells)
        ):
            self._cut_everywhere(_SHAREPOINT)
        for mark in STRONG:
            self._cut_everywhere(mark)
        strong_uses = self.uses.total()
        for mark in COMMAS:
            found = Evidence(self.pieces, mark, self.sure, count_company=True)
            joining = len(found.all_known)
            doubtful = [piece for piece in found.some_known if self.beside_others[piece] < 2]
            if not strong_uses or (joining > strong_uses and 2 * joining > len(found.marked)):
                self._cut_everywhere(mark)
            elif joining > len(found.some_known):
                self._cut_around_known(mark, found)
            elif doubtful or joining:
                self.doubts.append(Doubt((doubtful or found.all_known)[0], mark))
        # One mark that only a program would use is beyond doubt, even between tags that always go together.
        in_use = [mark for mark, count in self.uses.most_common() if count and mark in self.everywhere]
        cutter = Cutter(self.everywhere, self.sure)
        for mark in (mark for mark in in_use if mark == "," or mark != in_use[0]):
            if piece := inseparable(self.cells, mark, cutter):
                self.doubts.append(Doubt(piece, mark))

    def _weak(self, mark: str) -> None:
        if not any(mark in piece for piece in self.pieces):
            return
        stronger_uses = self.uses.total()
        found = Evidence(self.pieces, mark, self.sure, count_company=not stronger_uses)
        # A piece that someone set beside a stronger separator was meant as one tag, unless it ends "a, b and c".
        joining = [piece for piece in found.all_known if mark == " and " or not self.beside_others[piece]]
        if mark == " " and all(re.fullmatch(r"[\d ]+", piece) for piece in self.pieces):
            self._cut_everywhere(mark)
        elif mark == " ":
            self._spaces(found, joining, stronger_uses)
        elif mark == "#" and found.anchored and (joining or not stronger_uses):
            self._cut_everywhere(mark)
        elif len(joining) >= _ENOUGH and len(joining) > len(found.some_known) and found.anchored:
            self._cut_around_known(mark, found)
        elif len(joining) > len(found.some_known):
            self.doubts.append(Doubt(joining[0], mark))
        elif len(found.ending_in_a_tag) > 1 and not stronger_uses:
            self.doubts.append(Doubt(found.ending_in_a_tag[0], mark))
        elif not stronger_uses:
            self._doubt_if_cells_are_all_different(found, mark)

    def _spaces(self, found: Evidence, joining: list[str], stronger_uses: int) -> None:
        """Many tags have several words, so a space separates only where it nearly always joins known tags."""
        is_plain = len(found.of_lone_tags) >= _ENOUGH
        is_rare = 2 * len(joining) <= len(found.marked) or (
            found.some_known and not is_plain and not self._would_shrink(" ")
        )
        if len(joining) <= stronger_uses or is_rare:
            if not stronger_uses:
                self._doubt_if_cells_are_all_different(found, " ")
        elif len(joining) < _ENOUGH or not found.anchored:
            self.doubts.append(Doubt(joining[0], " "))
        elif not found.some_known:
            self.between_known.append(" ")
            self._cut(" ", found.cutter.between_known)
        elif any(re.search(r"\w_\w", piece) for piece in self.pieces):  # Its tags could not hold spaces.
            self._cut_everywhere(" ")
        else:
            self.doubts.append(Doubt(found.some_known[0], " "))

    def _doubt_if_cells_are_all_different(self, found: Evidence, mark: str) -> None:
        """Tags repeat. Where whole cells do not but their parts do, the cells are probably lists."""
        single = [piece for piece in found.all_known + found.some_known if self.cells.get(piece) == 1]
        if len(single) >= _MANY and 3 * len(single) > sum(self.cells.values()) and self._would_shrink(mark):
            self.doubts.append(Doubt(single[0], mark))

    def _would_shrink(self, mark: str) -> bool:
        """Lists make many cells of few tags, while names of several words have about as many words as names."""
        parts = {key_of(part) for parts in map(Cutter([mark]).everywhere, self.pieces) for part in parts}
        return 4 * len(parts) < 3 * len(self.pieces)
