"""Mulan's XML file of labels, in which a label may hold the labels under it."""

from pathlib import Path
from typing import Any

from labelweave.core import DataError, Source, parsed_by_library

MAX_XML_BYTES = 2**24


def mulan_labels(path: Path) -> dict[str, list[str]]:
    """Every label, with the labels that it lies directly inside."""
    from xml.parsers import expat

    parents: dict[str, list[str]] = {}
    around: list[str | None] = [None]  # For each open element, the nearest label.

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("name") if tag.rpartition(":")[2] == "label" else None
        if name is not None:
            parents.setdefault(name, []).extend(outer for outer in around[-1:] if outer is not None)
        around.append(around[-1] if name is None else name)

    def entity(*_: Any) -> None:
        raise DataError(f"{path}: XML entities are not allowed")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = start, entity
    parser.EndElementHandler = lambda _: around.pop()
    with Source(path).binary() as stream, parsed_by_library(path, "XML"):
        if len(content := stream.read(MAX_XML_BYTES + 1)) > MAX_XML_BYTES:
            raise DataError(f"{path}: a label file may hold at most {MAX_XML_BYTES >> 20} MiB")
        parser.Parse(content, True)
    if not parents:
        raise DataError(f'{path}: it has no <label name="..."> element')
    return parents
