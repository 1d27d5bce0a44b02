"""ARFF, dense and sparse, with Mulan's, MEKA's and Clus's ways of marking labels."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from labelweave.core import Floats, Matrix, Reader, Source, Table, quoted
from labelweave.core.numerics.arrays import dense, take_columns
from labelweave.core.numerics.budget import require_memory
from labelweave.plugins.readers.arff_dates import DateFormat
from labelweave.plugins.readers.arff_header import (
    QUOTED,
    Attribute,
    read_header,
    split_items,
    tokens_of,
    unquote,
)
from labelweave.plugins.readers.declared import DeclaredValue
from labelweave.plugins.readers.pairs import Lines, chunks, parse_pairs, sparse_rows

_WEIGHTED = re.compile(rf"""(\{{?+(?:{QUOTED}|[^'"%{{])++)\{{([^{{}}]*+)\}}[\s,]*+(?:%.*)?""")


class Arff(Reader):
    """Weka's ARFF. Labels come from an XML file of the same name, `-C` in the relation, or a Clus hierarchy."""

    suffixes = (".arff",)

    def read_tables(self, source: Source) -> Iterator[Table]:
        lines = enumerate(source.lines(), 1)
        relation, attributes = read_header(lines, source)
        hierarchical = [attribute.name for attribute in attributes if attribute.classes is not None]
        spec = ",".join(hierarchical) or _label_spec(source, relation)
        for chunk in chunks(lines, "%"):
            strings = {"": 0}
            chunk, weights = _without_weights(chunk, source)
            codes = _quick(chunk, attributes, source)
            if codes is None:
                codes = _careful(chunk, attributes, strings, source)
            yield replace(_table(codes, attributes, list(strings), chunk, source, spec), weights=weights)


def _without_weights(chunk: Lines, source: Source) -> tuple[Lines, Floats | None]:
    """A row may end with its weight in braces, as in `1, a, {0.5}` or `{0 1}, {0.5}`."""
    if all(text.rfind("{") <= 0 for _, text in chunk):
        return chunk, None
    lines, weights = [], np.ones(len(chunk))
    for row, (number, text) in enumerate(chunk):
        if match := _WEIGHTED.fullmatch(text):
            try:
                text, weights[row] = match[1].rstrip().removesuffix(","), float(match[2])
            except ValueError:
                raise source.error(f"the row's weight, {quoted(match[2])}, is not a number", number) from None
        lines.append((number, text))
    return lines, weights


def _label_spec(source: Source, relation: str) -> str | None:
    """Mulan names a data set's files NAME-train, NAME-train-sparse, NAME-fold1-test and so on, beside NAME.xml."""
    stem = source.plain_path.stem
    for name in stem, re.sub(r"[-_.](train|test|tra|tst)\d*$", "", stem, flags=re.IGNORECASE):
        if (xml := source.path.with_name(f"{name}.xml")).is_file():
            return str(xml)
    meka = re.search(r"(?:^|[\s:'\"])-C\s+(-?\d{1,9})", relation)
    meka = meka or re.search(r"[\s:]-c\s+(-?\d{1,9})", relation)
    # Weka's filters keep the old name while they move the columns, which makes its count stale.
    if meka and not re.search(r"attribute\.(Remove|Reorder)-", relation[meka.end() :]):
        return meka[1]
    for mark in reversed(list(re.finditer(r"[-_. ]", stem))):
        if (xml := source.path.with_name(f"{stem[: mark.start()]}.xml")).is_file():
            with Source(xml).binary() as stream:
                if re.search(rb"[<:]labels\b", stream.read(2**16)):
                    return str(xml)
    return None


def _quick(chunk: Lines, attributes: list[Attribute], source: Source) -> Matrix | None:
    """Codes for lines that hold plain numbers only. None leaves anything unusual to `_careful`."""
    if not chunk or any(attribute.kind in ("string", "date") for attribute in attributes):
        return None
    texts = [text.replace("?", "nan") if "?" in text else text for _, text in chunk]
    with suppress(ValueError):
        recoded = {
            j: np.array(attribute.values, float)
            for j, attribute in enumerate(attributes)
            if not attribute.is_number
        }
        binary = np.array([attribute.values == ("0", "1") for attribute in attributes])
        if all(text[0] == "{" and text[-1] == "}" for text in texts):
            pairs = parse_pairs([text[1:-1].strip().replace(", ", ",") for text in texts], " ", ",")
            if pairs is None or recoded:
                return None
            codes = sparse_rows(*pairs, len(attributes), chunk, source)
            flags = codes.data[binary[codes.indices]]
        else:
            has_commas = texts[0].count(",") == len(attributes) - 1
            texts = texts if has_commas else [text.replace(",", " ") for text in texts]
            codes = np.loadtxt(texts, delimiter="," if has_commas else None, comments=None, ndmin=2)
            if codes.shape != (len(texts), len(attributes)):
                return None
            flags = codes[:, binary]
        for j, values in recoded.items():
            matches, present = codes[:, j, None] == values, ~np.isnan(codes[:, j])
            if (matches.sum(axis=1) != present).any():
                return None
            codes[present, j] = matches.argmax(axis=1)[present]
        return codes if ((flags == 0) | (flags == 1) | np.isnan(flags)).all() else None
    return None


def _careful(chunk: Lines, attributes: list[Attribute], strings: dict[str, int], source: Source) -> Matrix:
    """Each cell as a number: itself, its place among the declared values, or its place in `strings`."""
    counts, indices, values = [], list[int](), list[float]()
    for number, text in chunk:
        try:
            cells = (
                _sparse_cells(text, len(attributes))
                if text[0] == "{"
                else _dense_cells(text, len(attributes))
            )
            values += [_code(token, attributes[j], strings) for j, token in cells]
        except ValueError as error:
            raise source.error(str(error), number) from None
        counts.append(len(cells))
        indices += [j for j, _ in cells]
    codes = sparse_rows(
        np.array(counts, np.intp), np.array(indices, float), np.array(values), len(attributes), chunk, source
    )
    return codes if any(text[0] == "{" for _, text in chunk) else dense(codes)


def _dense_cells(text: str, width: int) -> list[tuple[int, str]]:
    tokens = tokens_of(text)
    if len(tokens) != width:
        with suppress(ValueError):
            if len(items := split_items(text)) == width:
                return list(enumerate(items))
        raise ValueError(f"this row has {len(tokens):,} values, but there are {width:,} attributes")
    return list(enumerate(tokens))


def _sparse_cells(text: str, width: int) -> list[tuple[int, str]]:
    tokens = tokens_of(text)
    inside, last = tokens[1:-1], tokens[-1]
    indices, values = inside[::2], inside[1::2]
    is_paired = len(indices) == len(values) and all(
        index.isdecimal() and len(index) < 10 for index in indices
    )
    if last != "}" or not is_paired or "{" in values or "}" in values:
        raise ValueError(f"a sparse row is {{index value, ...}}, but this one is {quoted(text)}")
    cells = list(zip(map(int, indices), values))
    if beyond := [index for index, _ in cells if index >= width]:
        raise ValueError(f"the index {beyond[0]} is past the last attribute, {width - 1}")
    return cells


def _code(token: str, attribute: Attribute, strings: dict[str, int]) -> float:
    if token == "?":
        return np.nan
    text = unquote(token)
    if attribute.kind in ("string", "date"):
        return strings.setdefault(text, len(strings))
    with suppress(ValueError, KeyError):
        if attribute.kind == "nominal":
            return attribute.codes[text]
        if "_" not in text:
            return float(text)
    expected = "a number" if attribute.kind == "numeric" else "one of its declared values"
    raise ValueError(f"{attribute.name!r} is {quoted(text)}, which is not {expected}")


def _dates(typed: Iterable[str], name: str, declared: DateFormat, chunk: Lines, source: Source) -> Any:
    read, dates = cache(declared.read), []
    for text, (number, _) in zip(typed, chunk):
        try:
            dates.append(read(text))
        except ValueError as error:
            raise source.error(f"in {name!r}, {error}", number) from None
    return np.array(dates, object)


def _table(
    codes: Matrix,
    attributes: list[Attribute],
    strings: list[str],
    chunk: Lines,
    source: Source,
    spec: str | None,
) -> Table:
    """A cell that a sparse row omits has the code 0: the number 0, or the first declared value."""
    numeric = [j for j, attribute in enumerate(attributes) if attribute.is_number]
    others = [j for j, attribute in enumerate(attributes) if not attribute.is_number]
    require_memory(24.0 * len(chunk) * len(others), f"reading {len(others):,} nominal attributes of {source}")
    cells, roles, spellings = {}, {}, {}
    for j, column in zip(others, dense(codes[:, others]).T):
        attribute = attributes[j]
        texts = np.array(
            [*(map(DeclaredValue, attribute.values) if attribute.values else strings), ""], object
        )
        cells[attribute.name] = texts[np.nan_to_num(column, nan=-1).astype(int)]
        if attribute.kind != "string":
            roles[attribute.name] = "date" if attribute.kind == "date" else "category"
        if attribute.is_key:
            roles[attribute.name] = "id"
        if attribute.date_format:
            cells[attribute.name] = _dates(
                cells[attribute.name], attribute.name, attribute.date_format, chunk, source
            )
            # A model keeps this order for new rows that come in another format.
            if order := re.match(r"\W*([dM])", attribute.date_format.pattern):
                spellings[attribute.name] = "dmy" if order[1] == "d" else "mdy"
    return Table(
        take_columns(codes, np.array(numeric, np.intp)),
        tuple(attributes[j].name for j in numeric),
        cells,
        tuple(attribute.name for attribute in attributes),
        str(source),
        np.array([number for number, _ in chunk], int),
        roles,
        spellings,
        label_spec=spec,
        declared_classes={a.name: a.classes for a in attributes if a.classes is not None},
    )
