"""Columns added to one sheet of a workbook.

A library that loads and saves a workbook drops its charts and its formulas' results. So this edits the sheet's XML
(ECMA-376, part 1, section 18.3), and copies every other part byte for byte.
"""

import posixpath
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from xml.sax.saxutils import escape

from labelweave.app.output.spreadsheet import SHEET_COLUMNS, workbook_text
from labelweave.app.sheets.sheet import Columns, places_for
from labelweave.core import LabelweaveError, import_extra

STATUS_COLOURS = {
    "given": "E7EAEE",
    "doubtful": "F8C9C4",
    "accepted": "C9EBCF",
    "review": "FFF1B8",
    "next": "C5DDF8",
}
_WIDTHS = (32, 11, 15, 60)
_ROW = re.compile(r"<((?:\w+:)?)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(r"<((?:\w+:)?)c\b([^>]*?)(?:/>|>.*?</\1c>)", re.DOTALL)
_COLUMN = re.compile(r"<(?:\w+:)?col\b[^>]*>(?:</(?:\w+:)?col>)?")


def _attribute(attributes: str, name: str) -> str | None:
    found = re.search(rf"""(?<![\w:]){name}=["']([^"']*)""", attributes)
    return found[1] if found else None


def _letters(column: int) -> str:
    return str(import_extra("openpyxl.utils", "xlsx").get_column_letter(column))


def _number(reference: str) -> int:
    """The column of a cell such as AB12, from 1."""
    return sum(
        (ord(letter) - 64) * 26**power
        for power, letter in enumerate(reversed(reference.rstrip("0123456789")))
    )


@dataclass(frozen=True)
class Addition:
    """`part` names the sheet in the archive. `header` is the header's row, and `rows` are those of the data, from 1."""

    part: str
    header: int
    names: Sequence[Any]
    rows: list[int]
    columns: Columns

    @cached_property
    def places(self) -> list[int]:
        places = [place + 1 for place in places_for(self.columns, self.names)]
        if max(places) > SHEET_COLUMNS:
            raise LabelweaveError("the sheet has no room for four more columns. Write a .csv file")
        return places

    @cached_property
    def new_names(self) -> dict[int, str]:
        """The columns that the sheet did not have."""
        return {
            place: name
            for place, name in zip(self.places, self.columns)
            if place > len(self.names) or not str(self.names[place - 1] or "").strip()
        }

    def widened(self, reference: str) -> str:
        """A range that starts at the header and ends just before the new columns takes them in."""
        found = re.fullmatch(r"([A-Z]+(\d+)):([A-Z]+)(\d+)", reference)
        if not (
            found
            and self.new_names
            and int(found[2]) == self.header
            and _number(found[3]) + 1 == min(self.new_names)
        ):
            return reference
        return f"{found[1]}:{_letters(max(self.new_names))}{found[4]}"


def copy_with(workbook: Path | IO[bytes], stream: IO[bytes], addition: Addition) -> None:
    with zipfile.ZipFile(workbook) as source, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as target:
        changed, styles = {}, dict[str, int]()
        for name in [name for name in source.namelist() if name.endswith("/styles.xml")][:1]:
            changed[name], styles = _with_colours(source.read(name).decode())
        changed[addition.part] = _with_columns(source.read(addition.part).decode(), addition, styles)
        for name in _table_parts(source, addition.part):
            changed[name] = _wider_table(source.read(name).decode(), addition)
        changed |= _without_stale_results(source, addition)
        for name in source.namelist():
            target.writestr(name, changed[name].encode() if name in changed else source.read(name))


def _appended(xml: str, parent: str, child: str, items: Sequence[str]) -> tuple[str, int]:
    """With `items` as the last children of `parent`, and how many it had. With no such parent, that is -1."""
    found = re.search(rf"<((?:\w+:)?){parent}\b[^>]*>(.*?)</\1{parent}>", xml, re.DOTALL)
    if not found:
        return xml, -1
    prefix, count = found[1], len(re.findall(rf"<{found[1]}{child}\b", found[2]))
    added = re.sub(r"<(/?)", rf"<\1{prefix}", "".join(items))
    element = f'<{prefix}{parent} count="{count + len(items)}">{found[2]}{added}</{prefix}{parent}>'
    return xml[: found.start()] + element + xml[found.end() :], count


def _with_colours(styles: str) -> tuple[str, dict[str, int]]:
    """The styles with one for each status, and those styles' numbers."""
    fills = [
        f'<fill><patternFill patternType="solid"><fgColor rgb="FF{colour}"/></patternFill></fill>'
        for colour in STATUS_COLOURS.values()
    ]
    with_fills, first_fill = _appended(styles, "fills", "fill", fills)
    formats = [
        f'<xf numFmtId="0" fontId="0" fillId="{first_fill + n}" borderId="0" applyFill="1"/>'
        for n in range(len(fills))
    ]
    with_both, first = _appended(with_fills, "cellXfs", "xf", formats)
    return (
        (styles, {})
        if min(first_fill, first) < 0
        else (with_both, dict(zip(STATUS_COLOURS, range(first, 2**16))))
    )


def _cell(prefix: str, reference: str, value: Any, style: Any) -> str:
    start = f'<{prefix}c r="{reference}"' + ("" if style is None else f' s="{style}"')
    if not isinstance(value, str):
        return f"{start}><{prefix}v>{value}</{prefix}v></{prefix}c>"
    # An inline string is never a formula, whatever it starts with.
    text = f'<{prefix}t xml:space="preserve">{escape(workbook_text(value, reference))}</{prefix}t>'
    return f'{start} t="inlineStr"><{prefix}is>{text}</{prefix}is></{prefix}c>' if value else f"{start}/>"


def _with_columns(sheet: str, addition: Addition, styles: dict[str, int]) -> str:
    values = dict(zip(addition.rows, zip(*addition.columns.values()), strict=True))
    values[addition.header] = tuple(addition.columns)
    letters, number = list(map(_letters, addition.places)), 0

    def with_cells(row: re.Match[str]) -> str:
        nonlocal number
        prefix, attributes = row[1], row[2]
        number = int(_attribute(attributes, "r") or number + 1)
        if number not in values:
            return row[0]
        cells, column = {}, 0
        for cell in _CELL.finditer(row[3] or ""):
            reference = _attribute(cell[2], "r")
            column = _number(reference) if reference else column + 1
            cells[column] = cell[0]
        first_name = next(iter(cells.values()), "").partition(">")[0]
        for name, place, letter, value in zip(addition.columns, addition.places, letters, values[number]):
            style = (
                _attribute(first_name, "s")
                if number == addition.header
                else styles.get(value)
                if name == "lw_status"
                else None
            )
            cells[place] = _cell(prefix, f"{letter}{number}", value, style)
        attributes = re.sub(r"""\sspans=["'][^"']*["']""", "", attributes)
        return f"<{prefix}row{attributes}>{''.join(cells[place] for place in sorted(cells))}</{prefix}row>"

    sheet = _with_widths(_ROW.sub(with_cells, sheet), addition)

    def extent(found: re.Match[str]) -> str:
        return f"{found[1]}A1:{_letters(max(_number(found[2]), *addition.places))}{number}"

    sheet = re.sub(r"""(<(?:\w+:)?dimension ref=["'])(?:\w+:)?(\w+)""", extent, sheet, count=1)
    return _with_wider_ranges(sheet, "autoFilter", addition)


def _with_wider_ranges(xml: str, elements: str, addition: Addition) -> str:
    """Sorting by a filter or a table moves only its own columns, which would part the new ones from their rows."""
    pattern = rf"""(<(?:\w+:)?(?:{elements})\b[^>]*?\sref=["'])([\w:]+)"""
    return re.sub(pattern, lambda found: found[1] + addition.widened(found[2]), xml)


def _with_widths(sheet: str, addition: Addition) -> str:
    start = re.search(r"<((?:\w+:)?)sheetData\b", sheet)
    if not start or len(addition.new_names) < len(_WIDTHS):
        return sheet
    prefix, head, first, last = start[1], sheet[: start.start()], min(addition.places), max(addition.places)
    spans = [
        (place, f'<{prefix}col min="{place}" max="{place}" width="{width}" customWidth="1"/>')
        for place, width in zip(addition.places, _WIDTHS)
    ]
    for old in _COLUMN.findall(head):
        low, high = (int(_attribute(old, end) or 0) for end in ("min", "max"))
        for begin, end in (low, min(high, first - 1)), (max(low, last + 1), high):
            bare = re.sub(r"""\s(min|max)=["']\d+["']""", "", old)
            spans += [(begin, bare.replace("col", f'col min="{begin}" max="{end}"', 1))] * (begin <= end)
    head = re.sub(rf"<{prefix}cols\b[^>]*?(?:/>|>.*?</{prefix}cols>)", "", head, flags=re.DOTALL)
    return f"{head}<{prefix}cols>{''.join(text for _, text in sorted(spans))}</{prefix}cols>{sheet[start.start() :]}"


def _without_stale_results(archive: zipfile.ZipFile, addition: Addition) -> dict[str, str]:
    """Where our columns are written again, the parts that make a spreadsheet recalculate what depends on them.

    Excel heeds the workbook's request. LibreOffice calculates only the formulas that have no stored result.
    """
    if len(addition.new_names) == len(addition.places):
        return {}
    ours = re.compile(rf"lw_|[!:]\$?({'|'.join(map(_letters, addition.places))})(?![A-Z(])")
    formula = re.compile(r"(<(?:\w+:)?f\b[^>]*>([^<]*)</(?:\w+:)?f>)<(?:\w+:)?v>[^<]*</(?:\w+:)?v>")
    changed = {}
    for name in archive.namelist():
        if re.search(r"/worksheets/[^/]+\.xml$", name) and name != addition.part:
            xml = archive.read(name).decode()
            changed[name] = formula.sub(lambda found: found[1] if ours.search(found[2]) else found[0], xml)
        elif name.endswith("/workbook.xml") and "fullCalcOnLoad" not in (xml := archive.read(name).decode()):
            changed[name] = re.sub(r"<(?:\w+:)?calcPr\b", r'\g<0> fullCalcOnLoad="1"', xml)
    return changed


def _table_parts(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    folder, name = posixpath.split(sheet)
    if (links := f"{folder}/_rels/{name}.rels") not in archive.namelist():
        return []
    tables = re.findall(r"""<[^<>]*/relationships/table["'][^<>]*>""", archive.read(links).decode())
    paths = (posixpath.normpath(posixpath.join(folder, _attribute(link, "Target") or "")) for link in tables)
    return [path.lstrip("/") for path in paths if path.lstrip("/") in archive.namelist()]


def _wider_table(table: str, addition: Addition) -> str:
    wider = _with_wider_ranges(table, "table|autoFilter", addition)
    if wider == table or "queryTable" in table:
        return table
    last_id = max(map(int, re.findall(r"""tableColumn\b[^>]*?\sid=["'](\d+)""", table)), default=0)
    names = enumerate(addition.new_names.values(), last_id + 1)
    return _appended(
        wider, "tableColumns", "tableColumn", [f'<tableColumn id="{n}" name="{name}"/>' for n, name in names]
    )[0]
