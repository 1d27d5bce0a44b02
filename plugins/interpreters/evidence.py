"""What a column's own cells say about whether a mark separates tags."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise

from labelweave.plugins.interpreters.splitting import Cutter, key_of

_ROUNDS = 3


def _shortest_first(piece: str) -> tuple[int, str]:
    return len(piece), piece


def _in_varied_company(lists: Collection[list[str]]) -> set[str]:
    """The keys of the parts that are in three different lists, and not always beside one other part."""
    company = defaultdict(list)
    for keys in {frozenset(map(key_of, parts)) for parts in lists}:
        for key in keys:
            company[key].append(keys)
    return {key for key, sets in company.items() if sets[2:] and frozenset.intersection(*sets) == {key}}


class Evidence:
    """The distinct pieces that hold a mark, by whether all, some or none of their parts are tags elsewhere."""

    def __init__(self, pieces: Collection[str], mark: str, sure: set[str], count_company: bool) -> None:
        """`sure` are the keys of certain tags. With `count_company`, a part in varied company is a tag too."""
        bare = Cutter([mark], sure)
        cut = {piece: bare.everywhere(piece) for piece in pieces if bare.pattern.search(piece)}
        self.marked = sorted((piece for piece, parts in cut.items() if parts[1:]), key=_shortest_first)
        alone = sure | set(map(key_of, set(pieces).difference(self.marked))) if self.marked else sure
        self._mark, self._known = (
            mark,
            alone | _in_varied_company(list(cut.values()) if count_company else []),
        )
        self.all_known: list[str] = []
        self.some_known: list[str] = []
        self.of_lone_tags: list[str] = []
        """The pieces all of whose parts also stand by themselves."""
        self.anchored = False
        """Whether one of the parts also stands by itself."""
        self.ending_in_a_tag: list[str] = []
        """A path such as `billing/tax` starts with a tag, but only a list ends in one."""
        self.cutter = Cutter([mark], self._known if self.marked else ())
        for piece in self.marked:
            parts = self.cutter.everywhere(piece)
            known = list(map(self.cutter.knows, parts))
            self.anchored |= not alone.isdisjoint(map(key_of, parts))
            self.of_lone_tags += [piece] * alone.issuperset(map(key_of, parts))
            are_initials = not all(known) and max(map(len, parts)) == 1 and piece.isupper()  # As in R&D.
            if are_initials:
                self._known.add(key_of(piece))
            if parts[1:] and any(known) and not are_initials:
                (self.all_known if all(known) else self.some_known).append(piece)
                self.ending_in_a_tag += [piece] * known[-1]
            else:
                self.cutter.learn(key_of(piece))

    def separating_cutter(self) -> Cutter:
        """Given that the mark separates, what is left beside a tag is a tag too, and then shows others."""
        cutter = Cutter([self._mark], self._known)
        for _ in range(_ROUNDS):
            rests = {rest for piece in self.marked for rest in cutter.around_known(piece)}
            for rest in (rest for rest in rests if not cutter.pattern.search(rest)):
                cutter.learn(key_of(rest))
        for rest in sorted(rests, key=_shortest_first):
            if len(cutter.around_known(rest)) == 1:
                cutter.learn(key_of(rest))
        return cutter


def inseparable(cells: Collection[str], mark: str, cutter: Cutter) -> str | None:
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
