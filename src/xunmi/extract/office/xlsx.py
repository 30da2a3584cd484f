"""Excel's .xlsx: each sheet with its cells as they are shown, its headers, comments, shapes and charts."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import accumulate

from xunmi.extract.office.body import ROW_END, Body
from xunmi.extract.office.date_formats import serial_of
from xunmi.extract.office.drawings import Attachments
from xunmi.extract.office.number_formats import Show, number_format
from xunmi.extract.office.package import (
    ATTRIBUTES,
    PREFIX,
    Package,
    attributes_of,
    elements,
    integer,
    tag_pattern,
    unescaped,
)
from xunmi.extract.office.sheets import Sheet, column_number
from xunmi.model.content import TEXT_LIMIT

# A cell's attributes without its place, and then its value or else the runs of its own string.
_CELL = (
    rf'<{PREFIX}c(?: r="\w*+")?+((?:\s[^<>]*+)?)(?<!/)>\s*+'
    rf"(?:<{PREFIX}f{ATTRIBUTES}>(?:[^<]*+</{PREFIX}f>)?\s*+)?"
    rf"(?:<{PREFIX}v\b[^<>]*+>([^<]++)|(?:<{PREFIX}v\b[^<]*+(?:</[^<]*+)?)?"
    rf"<{PREFIX}is>((?:[^<]++|<(?!/?{PREFIX}is>))*+))"
)
# Few files have prefixes, and allowing for them takes half as long again.
_CELLS, _PREFIXED_CELLS = re.compile(_CELL.replace(PREFIX, "")), re.compile(_CELL)
_ROW = re.compile(rf"<{PREFIX}row\b")
_PLACE = re.compile(r"""\sr=["']\w*["']""")
# A row's number, a cell's place, or the first cell and the last row of a range.
_REFERENCE = re.compile(r"""\sr(?:ef)?=["']([A-Z]{0,3})([0-9]{1,7})(?::[A-Z]{1,3}([0-9]{1,7}))?["']""")
_STRING_END = re.compile(rf"<(?:/{PREFIX}si|{PREFIX}si\s*/)>")
# The second part passes over the reading that is printed above Japanese text.
_RUN = re.compile(rf"<{PREFIX}(?:t(?:\s[^<>]*+)?>([^<]*+)|rPh\s[^<]*+<[^<]*+)")
_ESCAPE = re.compile("_x(00[0-9A-Fa-f]{2})_")
_HEADERS = "oddHeader oddFooter evenHeader evenFooter firstHeader firstFooter"
# A font, a size, a colour, or one letter for a section, a style or a field.
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|[A-Za-z]|(&))')


def header_text(header: str) -> str:
    return _HEADER_CODE.sub(lambda code: code[1] or "\n", header)


def read_xlsx(package: Package, main: str, attachments: Attachments) -> Body:
    body, relationships = Body(), package.relationships(main)
    listed = list(elements(package.xml(main), "sheet workbookPr"))
    cells = _cells_of(package, main, listed)
    for name, sheet in listed:
        if name != "sheet" or body.is_full:
            continue
        body.start_page(sheet.get("name", ""))
        if not (found := relationships.get(sheet.get("id", ""))):
            body.cut = True
            continue
        for chunk in package.chunks(found.part, "row>"):
            body.add([_decoded("\n".join(cells.shown(chunk)))])
            if "headerFooter" in chunk:
                headers = tag_pattern(_HEADERS).findall(chunk, chunk.index("headerFooter"))
                body.add(dict.fromkeys(header_text(_decoded(header[3])) for header in headers))
            if body.is_full:
                break
        body.add(attachments.texts(package.relationships(found.part), len(body.names) - 1))
    return body


def xlsx_sheets(package: Package, main: str) -> Iterator[Sheet]:
    """Those that are not hidden, with each cell in its place."""
    relationships, listed = package.relationships(main), list(elements(package.xml(main), "sheet workbookPr"))
    cells = _cells_of(package, main, listed)
    for name, stated in listed:
        if name == "sheet" and stated.get("state", "visible") == "visible":
            sheet, found = Sheet(stated.get("name", "")), relationships.get(stated.get("id", ""))
            package.cut |= not found
            cells.place(package.xml(found.part) if found else "", sheet)
            yield sheet


def _cells_of(package: Package, main: str, listed: list[tuple[str, Mapping[str, str]]]) -> "_Cells":
    from_1904 = any(stated.get("date1904") in ("1", "true") for _, stated in listed)
    strings = package.xml(package.related(main, "sharedStrings", "xl/sharedstrings.xml"))
    return _Cells(strings, package.xml(package.related(main, "styles", "xl/styles.xml")), from_1904)


def _decoded(text: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), unescaped(text))


class _Cells:
    def __init__(self, strings: str, styles: str, from_1904: bool) -> None:
        self._stored = _STRING_END.split(strings)
        self._strings: dict[int, str] = {}
        self._from_1904 = from_1904
        self._codes: dict[int, str] = {}
        self._formats: list[int] = []
        self._kinds: dict[str, tuple[str, Show]] = {}
        section = ""
        for closes, name, attributes, _ in tag_pattern("numFmts numFmt cellXfs xf").findall(styles):
            if name in ("numFmts", "cellXfs"):
                section = "" if closes or attributes.endswith("/") else name
            elif section and not closes:
                stated = attributes_of(attributes)
                if section == "numFmts":
                    self._codes[integer(stated.get("numFmtId"))] = stated.get("formatCode", "")
                else:
                    self._formats.append(integer(stated.get("numFmtId")))

    def shown(self, xml: str) -> list[str]:
        """The text is still escaped as in XML."""
        # A cell of our own before each row keeps the pattern as quick as it is.
        row_end = f'<c t="str"><v>{ROW_END}</v><'
        if ":c>" in xml:
            cells = _PREFIXED_CELLS.findall(_ROW.sub(row_end, xml))
        else:
            cells = _CELLS.findall(xml.replace("<row", row_end))
        # Most cells repeat another.
        texts = {cell: self._text(*cell) for cell in dict.fromkeys(cells)}
        shown = list(map(texts.__getitem__, cells))
        # Any number of cells can share one long string.
        return shown[: bisect_right(list(accumulate(map(len, shown))), 4 * TEXT_LIMIT) + 1]

    def place(self, xml: str, sheet: Sheet) -> None:
        """A row or a cell that does not state its place follows the one before it."""
        row = column = -1
        for tag in tag_pattern("row c mergeCell").finditer(xml):
            if tag[1]:
                continue
            stated = _REFERENCE.search(tag[3])
            if tag[2] == "row":
                row, column = int(stated[2]) - 1 if stated else row + 1, -1
            elif tag[2] == "c":
                column = column_number(stated[1]) if stated else column + 1
                if cell := _PREFIXED_CELLS.match(xml, tag.start()):
                    attributes, value, runs = cell.groups("")
                    text = _decoded(self._text(attributes, value, runs))
                    is_number = not runs and self._kind(attributes)[0] == "n"
                    sheet.put(row, column, text, value if is_number else None)
            elif stated and stated[3]:
                sheet.merge(int(stated[2]) - 1, int(stated[3]) - 1, column_number(stated[1]))

    def _text(self, attributes: str, value: str, runs: str) -> str:
        if runs:
            return "".join(_RUN.findall(runs))
        kind, show = self._kinds.get(attributes) or self._kind(attributes)
        try:
            if kind == "n":
                return show(float(value))
            if kind == "s":
                return self._string(int(value))
            if kind == "d":
                return show(serial_of(datetime.fromisoformat(value), from_1904=self._from_1904))
        except ValueError:
            return value
        return ("FALSE" if value == "0" else "TRUE") if kind == "b" else value

    def _kind(self, attributes: str) -> tuple[str, Show]:
        key = _PLACE.sub("", attributes)
        if key not in self._kinds:
            stated = attributes_of(key)
            style = integer(stated.get("s"))
            number = self._formats[style] if style < len(self._formats) else 0
            self._kinds[key] = (
                stated.get("t", "n"),
                number_format(number, self._codes, from_1904=self._from_1904),
            )
        return self._kinds[key]

    def _string(self, index: int) -> str:
        if index not in self._strings:
            self._strings[index] = "".join(
                _RUN.findall(self._stored[index] if 0 <= index < len(self._stored) else "")
            )
        return self._strings[index]
