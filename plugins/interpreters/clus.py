"""The `hierarchical` attribute of Clus: its declared classes, and each row's classes joined by @."""

from collections.abc import Sequence

import numpy as np

from labelweave.core import (
    DataError,
    Hierarchy,
    LabelReading,
    Labels,
    Table,
    check_label_size,
    nearest_name,
    quoted,
    with_ancestors,
)

_ROOT = "root"
_NO_CLASS = (_ROOT, "n", "none")


class ClusClasses(LabelReading):
    hierarchy: Hierarchy
    form: str

    def read(self, table: Table, blank_is_none: bool) -> Labels:
        column, names = self.columns_in(table)[0], self.hierarchy.names
        check_label_size(len(table), len(names), table.source)
        places = {name: place for place, name in enumerate(names)}
        positive, known = np.zeros((2, len(table), len(names)), bool)
        for row, cell in enumerate(table.texts(column).tolist()):
            classes = _classes_in(cell)
            if odd := [name for name in classes if name not in places and name not in _NO_CLASS]:
                raise DataError(
                    f"{table.place(row, column)}: the hierarchy has no class {quoted(odd[0])}. "
                    f"{nearest_name(odd[0], names)}"
                )
            positive[row, [places[name] for name in classes if name in places]] = True
            known[row] = bool(classes) or blank_is_none
        return with_ancestors(Labels(positive, known, names), self.hierarchy)

    def sentences(self) -> list[str]:
        return [f"The labels are the classes in {self.columns[0]!r}, declared as {self.form}."]

    def cell(self, tags: Sequence[str]) -> str:
        return "@".join(tags) or next(word for word in (*_NO_CLASS, "") if word not in self.hierarchy.names)


def _classes_in(cell: str) -> list[str]:
    return [name for name in map(str.strip, cell.split("@")) if name not in ("", "?")]


def clus_classes(table: Table, column: str, declared: Sequence[str]) -> ClusClasses:
    """Clus learns from its settings whether `a/b` is a path or a link. Here the rows tell: only paths hold a slash."""
    used = dict.fromkeys(name for cell in table.texts(column).tolist() for name in _classes_in(cell))
    entries = [entry for entry in declared or used if entry != "?" and (declared or entry not in _NO_CLASS)]
    if not entries:
        raise DataError(f"{table.source}: {column!r} declares no class, and no row has one")
    are_links = all(entry.count("/") == 1 for entry in entries) and not any("/" in name for name in used)
    parents = _from_links(entries) if are_links else _from_paths(entries, table.source)
    check_label_size(len(table), len(parents), table.source)
    form = "links from parent to child" if are_links else "paths"
    return ClusClasses((column,), Hierarchy.of_parents(parents, table.source), form)


def _from_links(links: Sequence[str]) -> dict[str, list[str]]:
    """As in Clus, `root` stands above the top classes, and is not one itself."""
    parents: dict[str, list[str]] = {}
    for link in links:
        parent, child = map(str.strip, link.split("/"))
        if parent != _ROOT:
            parents.setdefault(parent, [])
        parents.setdefault(child, []).extend([parent] * (parent != _ROOT))
    return parents


def _from_paths(paths: Sequence[str], source: str) -> dict[str, list[str]]:
    """Every beginning of a path is a class too. Without any slash, Clus's default separator, a dot, parts the steps."""
    separator = "/" if any("/" in path for path in paths) else "."
    parents: dict[str, list[str]] = {}
    for path in paths:
        steps = path.split(separator)
        Hierarchy.check_depth(len(steps), source)
        for count in range(1, len(steps) + 1):
            parents[separator.join(steps[:count])] = [separator.join(steps[: count - 1])] * (count > 1)
    return parents
