"""Which columns are labels, and their cells as on, off or unknown."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from labelweave.core.data.files import Source, parsed_by_library
from labelweave.core.data.labels import Labels
from labelweave.core.data.spelling import is_missing
from labelweave.core.data.table import MAX_LABELS, Table, name_key
from labelweave.core.data.tags import read_tags
from labelweave.core.errors import DataError, listed, quoted
from labelweave.core.numerics.arrays import Floats, Matrix, dense
from labelweave.core.numerics.budget import require_memory

LabelSpec: TypeAlias = str | int | Sequence[str] | os.PathLike[str] | None
TAGS_NAMES = ("tags", "labels", "tag", "label", "标签")
MAX_XML_BYTES = 2**24
_WORDS = dict.fromkeys(["yes", "y", "true", "t", "x", "✓", "on", "是", "wahr", "vrai"], 1.0) | dict.fromkeys(
    ["no", "n", "false", "f", "off", "否", "falsch", "faux"], 0.0
)


def label_columns(table: Table, spec: LabelSpec) -> list[str]:
    """The columns that `spec` names; with no spec, those that the file names, or else a tags column."""
    if spec is None and table.label_spec is None:
        return [found for name in TAGS_NAMES if (found := table.find(name))][:1]
    spec = table.label_spec if spec is None else spec
    if not table.names:
        raise DataError(f"{table.source}: this format marks its own labels, so leave out --labels")
    if not isinstance(spec, str | int | os.PathLike):
        return [table.require(str(name)) for name in spec or ()]
    text = str(spec)
    if re.fullmatch(r"[-+]?\d{1,9}", text):
        count = int(text)
        if not 0 < abs(count) < len(table.names):
            raise DataError(
                f"{table.source}: it has {len(table.names)} columns, so {abs(count)} cannot be labels"
            )
        return list(table.names[:count] if count > 0 else table.names[count:])
    if found := table.find(text):
        return [found]
    if text.lower().endswith(".xml"):
        names = {table.require(name) for name in mulan_labels(Path(text))}
        return [name for name in table.names if name in names]
    columns = []
    for item in filter(None, map(str.strip, text.split(","))):
        matches = [name for name in table.names if fnmatchcase(name_key(name), name_key(item))]
        columns += [table.require(item)] if table.find(item) or not matches else matches
    return list(dict.fromkeys(columns))


def mulan_labels(path: Path) -> list[str]:
    """Every label in a Mulan XML file, however deeply nested."""
    from xml.parsers import expat

    names = []

    def element(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "label" and "name" in attributes:
            names.append(attributes["name"])

    def entity(*_: Any) -> None:
        raise DataError(f"{path}: XML entities are not allowed")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = element, entity
    with Source(path).binary() as stream, parsed_by_library(path, "XML"):
        if len(content := stream.read(MAX_XML_BYTES + 1)) > MAX_XML_BYTES:
            raise DataError(f"{path}: a label file may hold at most {MAX_XML_BYTES >> 20} MiB")
        parser.Parse(content, True)
    if not names:
        raise DataError(f'{path}: it has no <label name="..."> element')
    return names


def _cell_value(text: str, blank_is_none: bool) -> float:
    """NaN for unknown, and infinity for a word that is not a yes or a no."""
    word = text.strip().lower()
    if is_missing(word):
        return 0.0 if blank_is_none and not word else np.nan
    if re.fullmatch(r"[-+]?\d{1,9}([.,]\d+)?(e[-+]?\d\d?)?", word):
        return float(word.replace(",", "."))
    return _WORDS.get(word, np.inf)


def _as_numbers(cells: Any, blank_is_none: bool) -> Floats:
    values = {text: _cell_value(text, blank_is_none) for text in set(cells)}
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def read_labels(
    table: Table, columns: Sequence[str], blank_is_none: bool, tags: Sequence[str] = ()
) -> Labels:
    """`tags` are those of a label list, if there is one."""
    check_label_size(len(table), len(columns), table.source)
    stored = [name for name in columns if name not in table.cells]
    numbers = dict(zip(stored, table.number_columns(stored).T)) if stored else {}
    if blank_is_none:
        numbers = {name: np.nan_to_num(values, posinf=np.inf) for name, values in numbers.items()}
    numbers |= {
        name: _as_numbers(table.cells[name], blank_is_none) for name in columns if name in table.cells
    }
    Y = np.column_stack([numbers[name] for name in columns])
    odd = ~(np.isin(Y, (-1, 0, 1)) | np.isnan(Y))
    if len(columns) == 1 and _holds_tags(table, columns[0], Y, bool(odd.any())):
        return read_tags(table, columns[0], blank_is_none, tags)
    if odd.any():
        row, j = (int(place[0]) for place in np.nonzero(odd))
        values = table.column(columns[j]).tolist()
        raise DataError(
            f"{table.place(row, columns[j])}: a label column holds two values, such as 0/1 or yes/no, but this "
            f"cell is {quoted(values[row])} and the column has {listed(dict.fromkeys(values), 5)}"
        )
    return labels_from_numbers(Y, columns, table.source)


def _holds_tags(table: Table, column: str, values: Floats, many_valued: bool) -> bool:
    """A lone column is tags if it holds words or lists. Plain numbers are a score or a class, unless named as tags."""
    if (
        np.isinf(values).any()
        or np.isnan(values).all()
        or (many_valued and name_key(column) in TAGS_NAMES[:2])
    ):
        return True
    texts = set(table.cells.get(column, ())) - {""}
    return any("," in text for text in texts) and not all(re.fullmatch(r"-?[01],0+", text) for text in texts)


def refuse_only_yeses(labels: Labels, source: str, new: Sequence[str] = ()) -> None:
    """A column of yeses and blanks has no example of a no, so every row would get its label."""
    if labels.from_tags:
        return
    only_yeses = labels.positive.any(axis=0) & ~labels.negative.any(axis=0) & ~labels.known.all(axis=0)
    only_yeses &= ~np.isin(labels.names, list(new)) if new else True
    if only_yeses.any():
        raise DataError(
            f"{source}: the label column {listed(np.array(labels.names)[only_yeses].tolist())} holds only yeses and "
            "blanks. If a blank means no, add --blank none. If the tag is new and older rows were never checked for "
            "it, mark it as `new` in a label list (--label-list)"
        )


def check_label_size(rows: int, labels: int, source: str) -> None:
    if labels > MAX_LABELS:
        raise DataError(f"{source}: it has {labels:,} labels; the limit is {MAX_LABELS:,}")
    require_memory(12.0 * rows * labels, f"{source}: holding {labels:,} labels for {rows:,} rows")


def labels_from_numbers(Y: Matrix, names: Sequence[str] | None, source: str) -> Labels:
    """From (n, q) of 0/1 or of +1/-1, with NaN for unknown."""
    check_label_size(Y.shape[0], Y.shape[1], source)
    cells = dense(Y)
    names = tuple(f"label_{j}" for j in range(Y.shape[1])) if names is None else tuple(names)
    positive, zero, minus, known = cells == 1, cells == 0, cells == -1, cells == cells
    if (odd := known & ~(positive | zero | minus)).any():
        row, j = (int(place[0]) for place in np.nonzero(odd))
        raise DataError(
            f"{source}, row {row + 1}: the label {names[j]!r} is {cells[row, j]:g}. A label has two values, "
            "0/1 or +1/-1, with NaN for unknown"
        )
    if zero.any() and minus.any():
        raise DataError(
            f"{source}: the labels mix -1 and 0 (see {names[int(minus.any(axis=0).argmax())]!r}), which is "
            "ambiguous: either could mean off or unknown. Use 0/1 or +1/-1, with NaN or a blank for unknown"
        )
    return Labels(positive, known, names)
