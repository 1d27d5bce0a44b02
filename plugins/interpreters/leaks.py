"""Columns that give the labels away in training, and that new rows will not have."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from labelweave.core import Bools, Interpreter, Labels, Table, is_missing, name_key
from labelweave.core.numerics.arrays import is_sparse
from labelweave.plugins.interpreters.label_columns import TAGS_NAMES
from labelweave.plugins.interpreters.marks import yeses_of
from labelweave.plugins.interpreters.tag_deciding import likely_tags

_CHANCE = 1e-3
_STRAY_SHARE = 0.05
_NAMED_AS_TAGS = re.compile(r"(?i)tag|label|pred|标签")
_LABEL_PREFIX = re.compile(r"(?:is|has|tags?|labels?)[\W_]+")
_OPTION = re.compile(
    r".+?(?:[./\[]|___)(.+?)\]?"
)  # As in `topics/bug`, which form tools put beside `topics`.
Found = Iterator[tuple[str, str]]


class Leaks(Interpreter):
    """Finds copies of the labels, a model's own output, and columns that only the labelled rows have filled."""

    def find_leaks(self, table: Table, labels: Labels, suspects: Collection[str]) -> Mapping[str, str]:
        reasons: dict[str, str] = {}
        for find in _own_output, _label_copies, _second_tags, _filled_with_labels, _placeholders:
            reasons = dict(find(table, labels, set(suspects) - set(reasons))) | reasons
        return reasons


def _own_output(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """What `predict` and `suggest` write, which includes the scores of labels that have since been dropped."""
    scores = [name for name in suspects if name in table.positions and name[:6].lower() == "score_"]
    if {name_key(name[6:]) for name in scores} & set(map(name_key, labels.names)):
        for name, values in zip(scores, table.number_columns(scores).T):
            if not ((values < 0) | (values > 1)).any():
                yield name, "it holds a model's scores for a label"
    if table.find("likely_tags"):
        for name in suspects & {"likely_tags", "uncertainty"}:
            yield name, "it holds a model's suggestions"


def _label_copies(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A yes/no column that is named after a label and agrees with it."""
    places = {_LABEL_PREFIX.sub("", name_key(name), 1): j for j, name in enumerate(labels.names)}
    for name in [] if is_sparse(table.numbers) else suspects:
        option = _OPTION.fullmatch(name)
        label = places.get(
            _LABEL_PREFIX.sub("", name.casefold().strip(), 1), option and places.get(name_key(option[1]))
        )
        if label is None or not labels.varied[label] or table.roles.get(name) in ("date", "vector"):
            continue
        yeses, known = yeses_of(table, name), labels.known[:, label]
        if yeses is not None and (yeses[known] == labels.positive[known, label]).all():
            yield name, "it repeats one of the labels"


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", name_key(text[:100]))


def _is_mostly(words: set[str], text: str) -> bool:
    own = set(_words(text))
    return 2 * len(own & words) >= len(own)


def _second_tags(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A column whose cells are made of the labels' names, or one named as tags that decides the label set."""
    names = {name_key(name) for name in labels.names if not name.isdecimal()}
    words = {word for name in names for word in _words(name)}
    for name in suspects:
        if table.roles.get(name) not in ("category", "list", "text"):
            continue
        # A category that the rows to be tagged have too, such as a topic that the customer chose, is no leak.
        to_be_tagged = np.flatnonzero(~labels.is_labelled)[:1000]
        at_hand = (
            len(to_be_tagged) >= 3
            and np.mean([is_missing(text) for text in table.cells[name][to_be_tagged]]) < 0.5
        )
        if at_hand and not _NAMED_AS_TAGS.search(name):
            continue
        cells = table.cells[name][labels.labelled_rows[:: len(labels.labelled_rows) // 200 + 1]]
        texts = [text for text in cells if not is_missing(text)]
        # Prose is slow to split, and a column is not made of labels if few cells are mostly their words.
        alike = [text for text in texts if _is_mostly(words, text)]
        tags = (
            likely_tags([text for text in set(texts) if len(text) < 2000], labels.names)
            if len(alike) >= 0.3 * len(texts)
            else {}
        )
        made_of_names = [names.issuperset(map(name_key, tags[text])) for text in texts if tags.get(text)]
        if sum(made_of_names) >= max(0.8 * len(made_of_names), 0.3 * len(texts), 2):
            yield name, "it holds the labels' own names, as a second labels column does"
        elif name_key(name) in TAGS_NAMES and _decides_labels(table.cells[name], labels):
            yield name, "it is a second labels column"


def _decides_labels(cells: np.ndarray, labels: Labels) -> bool:
    rows = labels.labelled_rows
    values, pairs = (
        set(cells[rows]),
        set(zip(cells[rows], map(bytes, np.packbits(labels.positive[rows], axis=1)))),
    )
    return len(rows) >= 2 * len(values) and len(pairs) - len(values) <= _STRAY_SHARE * len(rows)


def _blank_cells(table: Table, name: str) -> Bools:
    cells = table.column(name)
    if cells.dtype == object:
        return np.fromiter(map(is_missing, cells), bool, len(cells))
    return np.asarray(np.isnan(cells if cells.ndim == 1 else cells[:, 0]))


def _filled_with_labels(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A column that is blank in more of the rows without labels than chance allows, and in nearly all of them."""
    tagged, labelled = labels.positives(axis=1) > 0, labels.is_labelled
    gaps = [] if is_sparse(table.numbers) else np.flatnonzero(np.isnan(table.numbers).any(axis=0)).tolist()
    for name in suspects & {*table.cells, *(table.number_names[j] for j in gaps if table.number_names)}:
        blank = _blank_cells(table, name)
        # Where a blank means no tag, only a perfect match over several labels tells a leak from a cause.
        marks_the_tagged = (
            labels.count > 1 and (blank != tagged).all() and min(tagged.sum(), blank.sum()) >= 10
        )
        if (
            marks_the_tagged
            or _sets_apart(blank, labelled, 0.95, 0.9)
            or _sets_apart(blank, labelled, 0.85, 0.4)
        ):
            yield name, "it is filled only in rows that have tags, so rows to be tagged lack it"


def _placeholders(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A column in which the unlabelled rows hold one value, such as "unassigned", that labelled rows do not."""
    unlabelled = np.flatnonzero(~labels.is_labelled)
    for name in suspects if len(unlabelled) and not is_sparse(table.numbers) else ():
        cells = table.cells[name] if name in table.cells else table.numbers[:, table.positions[name]]
        if cells.ndim > 1:
            continue
        usual, _ = Counter(cells[unlabelled[:50]].tolist()).most_common(1)[0]
        if _sets_apart(cells == usual, labels.is_labelled, 0.85, _STRAY_SHARE):
            yield name, "the rows to be tagged hold one value there, which the tagged rows do not"


def _sets_apart(marked: Bools, labelled: Bools, least_without: float, most_with: float) -> bool:
    """Whether at least one share of the unlabelled rows is marked, and at most another of the labelled ones."""
    without, with_labels = marked[~labelled], marked[labelled]
    if len(without) < 3 or not len(with_labels):
        return False
    by_chance = with_labels.mean() ** without.sum()
    return bool(without.mean() >= least_without and with_labels.mean() <= most_with and by_chance < _CHANCE)
