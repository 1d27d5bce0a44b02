"""Columns that give the labels away in training, and that new rows will not have."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from labelweave.core.data.label_columns import TAGS_NAMES, read_labels
from labelweave.core.data.labels import Labels
from labelweave.core.data.roles import settle
from labelweave.core.data.spelling import is_missing
from labelweave.core.data.table import Table, name_key
from labelweave.core.data.tags import split_tags
from labelweave.core.errors import DataError
from labelweave.core.numerics.arrays import Bools, is_sparse

_CHANCE = 1e-3
_STRAY_SHARE = 0.05
_NAMED_AS_TAGS = re.compile(r"(?i)tag|label|pred|标签")
_LABEL_PREFIX = re.compile(r"(?:is|has|tags?|labels?)[\W_]+")


def without_leaks(table: Table, labels: Labels, chosen: Collection[str] = ()) -> Table:
    """A settled table in which such columns are ignored, unless the caller has `chosen` their role."""
    kept = {table.find(name) for name in chosen}
    features = {*(table.number_names or ()), *table.cells} - {
        *table.with_role("id"),
        *table.with_role("ignore"),
    }
    if not (suspects := features - kept):
        return table
    reasons: dict[str, str] = {}
    for find in _own_output, _label_copies, _second_tags, _filled_with_labels, _placeholders:
        reasons = dict(find(table, labels, suspects - set(reasons))) | reasons
    if (
        not reasons or set(reasons) == features
    ):  # With nothing else to learn from, it is the caller's feature.
        return table
    advice = {
        name: f"{reasons[name]}. --role {_argument(name, table.roles.get(name, 'number'))} puts it back"
        for name in table.names
        if name in reasons
    }
    return replace(settle(table, dict.fromkeys(reasons, "ignore")), left_out={**table.left_out, **advice})


def _argument(name: str, role: str) -> str:
    return f"{name}={role}" if re.fullmatch(r"[\w.-]+", name) else f'"{name}={role}"'


def left_out_remarks(table: Table) -> list[str]:
    """One sentence for each reason. Of many columns with the same reason, it shows how to put the first back."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        by_reason.setdefault(reason.partition(". ")[0], []).append(name)
    return [
        f"The column {first!r} is not a feature: {table.left_out[first]}."
        + (f" The same goes for {', '.join(map(repr, others))}." if others else "")
        for first, *others in by_reason.values()
    ]


Found = Iterator[tuple[str, str]]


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
        label = places.get(_LABEL_PREFIX.sub("", name.casefold().strip(), 1))
        if label is None or not labels.varied[label] or table.roles.get(name) == "date":
            continue
        with suppress(DataError):
            copy, known = read_labels(table, [name], blank_is_none=True), labels.known[:, label]
            if not copy.from_tags and (copy.positive[known, 0] == labels.positive[known, label]).all():
                yield name, "it repeats one of the labels"


def _second_tags(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A column whose cells are made of the labels' names, or one named as tags that decides the label set."""
    names = {name_key(name) for name in labels.names if not name.isdecimal()}
    for name in suspects:
        if table.roles.get(name) not in ("category", "text"):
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
        texts = [text.strip() for text in cells if not is_missing(text)]
        tags = split_tags([text for text in set(texts) if len(text) < 2000])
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
    return np.fromiter(map(is_missing, cells), bool, len(cells)) if cells.dtype == object else np.isnan(cells)


def _filled_with_labels(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A column that is blank in more of the rows without labels than chance allows, and in nearly all of them."""
    tagged, labelled = labels.positive.any(axis=1), labels.is_labelled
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
