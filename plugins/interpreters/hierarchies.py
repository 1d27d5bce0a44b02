"""Labels whose file says which lie under which."""

from collections.abc import Sequence
from pathlib import Path

from labelweave.core import (
    DataError,
    Hierarchy,
    Interpreter,
    LabelOptions,
    LabelReading,
    Labels,
    Table,
    listed,
    with_ancestors,
)
from labelweave.plugins.interpreters.clus import clus_classes
from labelweave.plugins.interpreters.label_columns import named_columns
from labelweave.plugins.interpreters.labels import LabelColumns
from labelweave.plugins.interpreters.mulan import mulan_labels


class NestedLabels(LabelReading):
    inner: LabelReading
    hierarchy: Hierarchy

    def columns_in(self, table: Table) -> list[str]:
        return self.inner.columns_in(table)

    def read(self, table: Table, blank_is_none: bool) -> Labels:
        return with_ancestors(self.inner.read(table, blank_is_none), self.hierarchy)

    def sentences(self) -> list[str]:
        return self.inner.sentences()

    def cell(self, tags: Sequence[str]) -> str:
        return self.inner.cell(tags)


class Hierarchies(Interpreter):
    """Reads the hierarchical attribute of a Clus ARFF file, and the nesting of a Mulan XML file."""

    def find_labels(self, table: Table, options: LabelOptions) -> LabelReading | None:
        spec = table.label_spec if options.spec is None else options.spec
        if table.declared_classes and spec is not None:
            columns = named_columns(table, spec)
            if len(columns) > 1 and not table.declared_classes.keys().isdisjoint(columns):
                raise DataError(
                    f"{table.source}: a hierarchical attribute must be the only column of labels. "
                    f"Choose one of {listed(columns)} with --labels"
                )
            if columns and columns[0] in table.declared_classes:
                return clus_classes(table, columns[0], table.declared_classes[columns[0]])
        if not str(spec).lower().endswith(".xml") or table.find(str(spec)):
            return None
        parents = mulan_labels(Path(str(spec)))
        if not any(parents.values()):
            return None
        inner = LabelColumns().find_labels(table, options)
        return inner and NestedLabels(inner.columns, inner, Hierarchy.of_parents(parents, str(spec)))
