"""The labels that exist, with or without examples."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from labelweave.core.data.ancestors import with_ancestors
from labelweave.core.data.cells import unguarded
from labelweave.core.data.decisions import LabelOptions
from labelweave.core.data.hierarchy import Hierarchy
from labelweave.core.data.label_numbers import check_label_size
from labelweave.core.data.labels import Labels
from labelweave.core.data.listed_parents import headings, parents_in
from labelweave.core.data.table import Table, name_key
from labelweave.core.errors import DataError, listed, nearest_name, quoted
from labelweave.core.parts.fitted import Fitted
from labelweave.core.parts.interpreter import labels_in

_COLUMNS = ("tag", "description", "parent", "new")
_ONE_ROW = ". If it is one tag with several parents, put them in one cell, as in a;b. If these are two tags, rename one"


class LabelList(Fitted):
    """For each tag: what it means, the tags above it, and whether older rows were never checked for it."""

    tags: tuple[str, ...]
    descriptions: tuple[str, ...]
    parents: tuple[str, ...]
    new: tuple[bool, ...]

    @classmethod
    def of(cls, table: Table) -> "LabelList":
        """From a table with the column `tag`, and perhaps `description`, `parent` and `new`."""
        if table.find("tag") is None:
            raise DataError(
                f"{table.source}: a label list needs a column named tag, and this has {listed(table.names)}"
            )
        others = [name for name in table.names if name_key(name) not in _COLUMNS]
        for name in others:
            hint = nearest_name(name, [column for column in _COLUMNS if table.find(column) is None])
            has_words = any(character.isalpha() for text in table.texts(name) for character in text)
            if has_words and table.find("description") is None and not hint.startswith("Did you"):
                hint = "Did you mean 'description'? If not, remove it."
            if hint.startswith("Did you"):
                raise DataError(f"{table.source}: a label list has no column {name!r}. {hint}")

        def texts(column: str) -> tuple[str, ...]:
            found = table.find(column)
            return (
                tuple(" ".join(unguarded(text).split()) for text in table.texts(found))
                if found
                else ("",) * len(table)
            )

        tags, parents, seen = texts("tag"), texts("parent"), set[str]()
        for row, tag in enumerate(tags):
            if not tag or name_key(tag) in seen:
                problem = f"{quoted(tag)} is listed twice" if tag else "the tag is blank"
                raise DataError(f"{table.place(row)}: {problem}{_ONE_ROW * bool(tag and parents[row])}")
            seen.add(name_key(tag))
        if not tags:
            raise DataError(f"{table.source}: the label list has no tags")
        added = tuple(headings(tags, parents, table.source))
        blanks, new = ("",) * len(added), _new_marks(table) + (False,) * len(added)
        label_list = cls(tags + added, texts("description") + blanks, parents + blanks, new)
        label_list._linked(table.source)  # Refuses a cycle while the file's name is at hand.
        return label_list

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        return self._linked("the label list")

    def _linked(self, source: str) -> Hierarchy | None:
        if not any(self.parents):
            return None
        spelt = {name_key(tag): tag for tag in self.tags}
        parents = {
            tag: [spelt[key] for key in map(name_key, parents_in(cell, spelt)) if key in spelt]
            for tag, cell in zip(self.tags, self.parents)
        }
        return Hierarchy.of_parents(parents, source) if any(parents.values()) else None

    def names_for(self, count: int) -> tuple[str, ...] | None:
        """For that many unnamed columns: the first tags, if only parents are left over."""
        parents = set(self.hierarchy.parents.tolist()) if self.hierarchy else set()
        fits = count <= len(self.tags) and parents.issuperset(range(count, len(self.tags)))
        return self.tags[:count] if fits else None

    def applied(self, labels: Labels | None, table: Table, checked: Labels | None = None) -> Labels:
        """The labels of `table`'s rows, as exactly the listed tags, and with their ancestors.

        A new tag is unknown wherever it is not on, unless `checked` has a row's own no for it.
        """
        check_label_size(0, len(self.tags), table.source)
        if labels is None:
            nothing = sparse.csr_array((len(table), len(self.tags)))
            return Labels.listing(nothing, self.tags, np.zeros(len(table), bool), from_tags=True)
        places = {name_key(tag): place for place, tag in enumerate(self.tags)}
        if unlisted := [j for j, name in enumerate(labels.names) if name_key(name) not in places]:
            names, first_row = (
                [labels.names[j] for j in unlisted],
                int(labels.listed[:, unlisted[:1]].toarray().argmax()),
            )
            raise DataError(
                f"{table.place(first_row)}: the label list lacks the tag {listed(names)}. "
                f"{nearest_name(names[0], self.tags)} Correct it, or add it to the list"
            )
        own = [places[name_key(name)] for name in labels.names]
        implied = with_ancestors(
            labels.among(self.tags, own, labels.from_tags), self.hierarchy or labels.hierarchy
        )
        if not any(self.new):
            return implied
        if checked is None or checked.from_tags:
            return implied.without_negatives_of(np.array(self.new))
        said_no = checked.among(self.tags, own, False).negative
        return implied.with_cells(
            implied.positive, implied.known & (~np.array(self.new) | implied.positive | said_no)
        )

    @property
    def new_tags(self) -> list[str]:
        return [tag for tag, new in zip(self.tags, self.new) if new]

    def for_test_rows(self) -> "LabelList":
        """Test rows count as checked for every tag, or no wrong use of a new tag would ever be counted."""
        return replace(self, new=(False,) * len(self.tags))


def _new_marks(table: Table) -> tuple[bool, ...]:
    column = table.find("new")
    if column is None:
        return (False,) * len(table)
    marks = labels_in(table, LabelOptions([column], marks=("new", ""), blank_is_none=True))
    return tuple(marks.positive[:, 0].tolist())
