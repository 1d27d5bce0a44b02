"""What openpyxl does not tell of a sheet that it streams: its merged cells, and which formulas were calculated."""

import re
import zipfile
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from labelweave.core import Source

_MARKS = re.compile(rb"[<:](?:mergeCell|f)[\s>/]")
_UNCALCULATED = {
    "fullCalcOnLoad": ("1", "true"),
    "calcOnSave": ("0", "false"),
    "calcCompleted": ("0", "false"),
}


@dataclass
class _Outline:
    """Fed with a sheet's XML, it notes the merged ranges and the formulas' stored results."""

    merged: list[str] = field(default_factory=list)
    without_value: str | None = None
    zeros: dict[str, str] = field(default_factory=dict)  # Each column's first formula that stores 0.
    calculated: set[str] = field(default_factory=set)  # The columns where a formula stores anything else.
    cell: dict[str, str] = field(default_factory=dict)
    stored: str | None = None  # None unless the cell has a formula.
    in_value: bool = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self.in_value = tag in ("v", "t")
        if tag == "c":
            self.cell, self.stored = attributes, None
        elif tag == "f":
            self.stored = ""
        elif tag == "mergeCell":
            self.merged.append(attributes["ref"])

    def text(self, text: str) -> None:
        if self.in_value and self.stored is not None:
            self.stored += text.strip()

    def end(self, tag: str) -> None:
        if self.stored is None or tag.rpartition(":")[2] != "c":
            return
        name, kind = self.cell.get("r", "a cell"), self.cell.get("t", "n")
        column = name.rstrip("0123456789")
        if kind == "n" and not self.stored:
            self.without_value = self.without_value or name
        elif kind == "n" and float(self.stored) == 0:
            self.zeros.setdefault(column, name)
        elif kind != "e":
            self.calculated.add(column)
        self.stored = None


def merged_ranges(archive: zipfile.ZipFile, sheet_path: str, source: Source) -> list[str]:
    """Ranges such as B2:B4. On the way, it stops at a formula that was never calculated."""
    outline, parser = _Outline(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = outline.start, outline.end
    parser.CharacterDataHandler = outline.text
    with archive.open(sheet_path) as stream:
        if not _has_marks(stream):
            return []
        stream.seek(0)
        parser.ParseFile(stream)
    advice = "Open the workbook in a spreadsheet program, recalculate it and save it again"
    if outline.without_value:
        raise source.error(f"the formula in {outline.without_value} has no stored value. {advice}")
    # A writer that cannot calculate stores 0, and asks whichever program opens the file to calculate it.
    zeros = [name for column, name in outline.zeros.items() if column not in outline.calculated]
    if zeros and _awaits_calculation(archive):
        raise source.error(f"the formula in {zeros[0]} was never calculated, and stores only a 0. {advice}")
    return outline.merged


def _has_marks(stream: IO[bytes]) -> bool:
    """A quick search, which spares most sheets a second parsing."""
    tail = b""
    while block := stream.read(2**20):
        if _MARKS.search(tail + block):
            return True
        tail = block[-16:]
    return False


def _awaits_calculation(archive: zipfile.ZipFile) -> bool:
    """openpyxl reports `fullCalcOnLoad` as true where the file does not set it, so the XML is read here."""
    settings: dict[str, str] = {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "calcPr":
            settings.update(attributes)

    for name in archive.namelist():
        if name.endswith("/workbook.xml"):
            parser = expat.ParserCreate()
            parser.StartElementHandler = start
            parser.Parse(archive.read(name), True)
    return any(settings.get(key) in values for key, values in _UNCALCULATED.items())
