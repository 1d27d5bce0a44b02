"""Columns that give the labels away in training, and that new rows will not have."""

import re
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
_LABEL_PREFIX = re.compile(r"(?:is|has|tags?|labels?)[\W_]+")


def without_leaks(table: Table, labels: Labels, chosen: Collection[str] = ()) -> Table:
    """A settled table in which such columns are ignored, unless the caller has `chosen` their role."""
    kept = {table.find(name) for name in chosen}
    features = {*(table.number_names or ()), *table.cells} - {
        *table.with_role("id"),
        *table.with_role("ignore"),
    }
    suspects = features - kept
    reasons: dict[str, str] = {}
    for find in _own_output, _label_copies, _second_tags, _filled_with_labels:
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
        cells = table.cells[name][labels.labelled_rows[:: len(labels.labelled_rows) // 1000 + 1]]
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


def _filled_cells(table: Table, suspects: set[str]) -> Iterator[tuple[str, Bools]]:
    for name in suspects & set(table.cells):
        cells = table.cells[name]
        yield name, ~np.fromiter(map(is_missing, cells), bool) if cells.dtype == object else ~np.isnan(cells)
    if not is_sparse(table.numbers) and table.number_names:
        gaps = np.isnan(table.numbers)
        with_gaps = ((table.number_names[j], ~gaps[:, j]) for j in np.flatnonzero(gaps.any(axis=0)))
        yield from (found for found in with_gaps if found[0] in suspects)


def _filled_with_labels(table: Table, labels: Labels, suspects: set[str]) -> Found:
    """A column that is blank in more of the rows without labels than chance allows, and in nearly all of them."""
    tagged = labels.positive.any(axis=1)
    for name, filled in _filled_cells(table, suspects):
        blank_without = ~filled[~labels.is_labelled]
        blank_with = 1 - filled[labels.is_labelled].mean() if len(labels.labelled_rows) else 1.0
        unlabelled_are_blank = len(blank_without) >= 3 and blank_without.mean() >= 1 - _STRAY_SHARE
        # Where a blank means no tag, only a perfect match over several labels tells a leak from a cause.
        marks_the_tagged = (
            labels.count > 1 and (filled == tagged).all() and min(tagged.sum(), (~tagged).sum()) >= 10
        )
        if marks_the_tagged or (
            unlabelled_are_blank
            and blank_with ** blank_without.sum() < _CHANCE
            and blank_with < 1 - 2 * _STRAY_SHARE
        ):
            yield name, "it is filled only in rows that have tags, so rows to be tagged lack it"
