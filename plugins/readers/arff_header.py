"""The header of an ARFF file, and ARFF's quoting."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from labelweave.core import MAX_COLUMNS, Source, quoted
from labelweave.plugins.readers.arff_dates import DateFormat

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_ITEM = re.compile(rf"""\s*+({QUOTED}|[^,'"%][^,%]*+|)\s*+(,|%.*|$)""")
_TOKEN = re.compile(rf"""{QUOTED}|%.*|[{{}}'"]|[^\s,%{{}}]++""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    values: tuple[str, ...] = ()
    date_format: DateFormat | None = None
    classes: tuple[str, ...] | None = None  # What Clus's type `hierarchical` declares.
    is_key: bool = False

    @cached_property
    def is_number(self) -> bool:
        return self.kind == "numeric" or self.values == ("0", "1")

    @cached_property
    def codes(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}


def unquote(token: str) -> str:
    if token[:1] not in ("'", '"'):
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def tokens_of(text: str) -> list[str]:
    """Words, braces and quoted values, up to any comment. As in Weka, commas and white space only part them."""
    if not any(mark in text for mark in "'\"%{}"):
        return text.replace(",", " ").split()
    tokens = _TOKEN.findall(text)
    if "'" in tokens or '"' in tokens:
        raise ValueError(f"a quote is not closed in {quoted(text)}")
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def split_items(text: str) -> list[str]:
    """Items between commas, for writers that do not quote a value with spaces. Raises ValueError as above."""
    if not any(mark in text for mark in "'\"%"):
        return [item.strip() for item in text.split("," if "," in text else "\t")]
    items, position = [], 0
    while match := _ITEM.match(text, position):
        items.append(match[1].strip())
        if match[2] != ",":
            return items
        position = match.end()
    raise ValueError(f"a quote is not closed near {quoted(text[position:])}")


def read_header(lines: Iterator[tuple[int, str]], source: Source) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes. It leaves `lines` just after @data."""
    relation, attributes = "", dict[str, Attribute]()
    for number, line in lines:
        text = line.strip()
        if not text or text[0] == "%":
            continue
        if match := _ATTRIBUTE.match(text):
            try:
                attribute = _attribute(unquote(match[1]), match[2])
            except ValueError as error:
                raise source.error(str(error), number) from None
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise source.error(f"two attributes are named {attribute.name!r}", number)
            if len(attributes) > MAX_COLUMNS:
                raise source.error(f"a file may have at most {MAX_COLUMNS:,} attributes", number)
        elif text[:9].lower() == "@relation":
            relation = text[9:]
        elif text.partition("%")[0].strip().lower() == "@data" and attributes:
            return relation, list(attributes.values())
        else:
            raise source.error(
                f"expected @relation, @attribute or then @data, but found {quoted(text)}", number
            )
    raise source.error("it has no @data line")


def _attribute(name: str, declared: str) -> Attribute:
    if declared.startswith("{"):
        return Attribute(name, "nominal", _nominal_values(name, declared))
    if clus := re.fullmatch(r"hierarchical(?:\s+([^%]*)(?:%.*)?)?", declared, re.IGNORECASE):
        classes = tuple(filter(None, map(str.strip, (clus[1] or "").split(","))))
        return Attribute(name, "string", classes=classes)
    kind, *rest = tokens_of(declared) or [""]
    kind = "numeric" if kind.lower() in ("real", "integer") else kind.lower()
    if kind == "key":  # Clus's type for an id.
        return Attribute(name, "string", is_key=True)
    if kind not in ("numeric", "string", "date"):
        raise ValueError(f"{name!r} has the type {quoted(declared)}; use numeric, string, date or {{values}}")
    if kind != "date" or not rest or rest[0] == "{":
        return Attribute(name, kind)
    is_quoted = rest[0][0] in "'\""
    pattern = unquote(rest[0]) if is_quoted else declared.partition("%")[0][len("date") :].strip(" \t,")
    return Attribute(name, kind, date_format=DateFormat(pattern))


def _nominal_values(name: str, declared: str) -> tuple[str, ...]:
    tokens = tokens_of(declared)
    if "}" not in tokens:
        raise ValueError(f"the values of {name!r} have no closing brace")
    values = list(map(unquote, tokens[1 : tokens.index("}")]))
    # Weka finds three values in {dark blue, red}. Its writer may have meant two, so rows may hold those too.
    with suppress(ValueError):
        items = split_items(declared[1:].rpartition("}")[0])
        values += [item for item in items if " " in item and item[0] not in "'\"" and values != ["0", "1"]]
    return tuple(dict.fromkeys(values))
