"""What the caller asks for in reading a file, and what is decided about it. A model stores the decisions."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from labelweave.core.data.cells import is_missing
from labelweave.core.data.labels import Labels
from labelweave.core.parts.fitted import Fitted

LabelSpec: TypeAlias = str | int | Sequence[str] | os.PathLike[str] | None
ROLES = ("number", "category", "list", "vector", "date", "text", "id", "weight", "ignore")
CONVENTIONS = {"number": (".", ","), "date": ("dmy", "mdy")}
_PLAIN_TAG = re.compile(r"[\w@][\w .:&/+#@()-]*")


@dataclass(frozen=True)
class LabelOptions:
    """What the caller said about the labels."""

    spec: LabelSpec = None  # As --labels.
    separators: tuple[str, ...] | None = None  # As --separator. Empty means one tag a cell.
    marks: tuple[str, str] | None = None  # As --marks: the words for yes and for no.
    blank_is_none: bool = False
    listed: tuple[str, ...] = ()  # The tags that are known to exist.
    reserved: tuple[str, ...] = ()  # Columns that were given a role, and so are labels only if named.
    tags_only: bool = False  # Whether even a column of yes and no holds tags.
    lenient: bool = False  # Whether to take the likelier of two readings, where one would otherwise stop.


@dataclass(frozen=True)
class ColumnOptions:
    """What the caller, or a model, says about the other columns."""

    roles: Mapping[str, str] = field(default_factory=dict)
    conventions: Mapping[str, str | None] = field(default_factory=dict)  # For all numbers, or all dates.
    spellings: Mapping[str, str] = field(default_factory=dict)  # For a column whose cells leave it open.
    forms: Mapping[str, str] | None = None  # A model's, as in `Decisions`. With None, they are decided.


class LabelReading(Fitted, ABC):
    """How a training file wrote its labels, so that later files are read in the same way."""

    columns: tuple[str, ...]

    def columns_in(self, table: Any) -> list[str]:
        """The columns of a raw `Table` that hold labels."""
        return [found for name in self.columns if (found := table.find(name)) is not None]

    @abstractmethod
    def read(self, table: Any, blank_is_none: bool) -> Labels:
        """The labels of a raw `Table` that has at least one of the columns."""

    @abstractmethod
    def sentences(self) -> list[str]:
        """What was decided, with the options that change it."""

    def cell(self, tags: Sequence[str]) -> str:
        """One cell that reads back as these tags."""
        return plain_tags_cell(tags)


def plain_tags_cell(tags: Sequence[str]) -> str:
    """Tags joined by semicolons, or as a JSON list if one of them could be misread."""
    if tags and all(_PLAIN_TAG.fullmatch(tag) and not is_missing(tag) for tag in tags):
        return ";".join(tags)
    return json.dumps(list(tags), ensure_ascii=False)


class Decisions(Fitted):
    """What was decided about a table, beside each column's role and spelling."""

    labels: LabelReading | None = None
    forms: tuple[tuple[str, str], ...] = ()  # A number's unit, a list's separator, or a vector's length.
    derived: tuple[str, ...] = ()  # Columns that were made from others, and that no file has.
    carried: tuple[str, ...] = ()  # Features that also go to the output, as ids do.
    merged_by: str | None = None  # Rows that share this column's value are one row.
    grouped_by: str | None = None  # Rows that share this column's value belong together.
    export: str | None = None  # The tool whose export this is.

    def tags_cell(self, tags: Sequence[str]) -> str:
        """These tags as one cell, written as the training file wrote its own."""
        return self.labels.cell(tags) if self.labels else plain_tags_cell(tags)
