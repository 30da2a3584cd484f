"""The sheets of a file that Excel or WPS opens as a workbook, whatever its name says."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from html.parser import HTMLParser

import olefile

from xunmi.errors import UsageError
from xunmi.extract.markup import is_too_packed
from xunmi.extract.office.package import Package, integer
from xunmi.extract.office.sheets import MAX_CELLS, Sheet, TooManyCellsError
from xunmi.extract.office.xls import is_excel_97, xls_sheets
from xunmi.extract.office.xlsx import xlsx_sheets
from xunmi.extract.signatures import OLE, ZIP
from xunmi.messages import msg
from xunmi.model.decoding import list_text

Rows = list[tuple[int, list[str]]]
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[?!A-Za-z]")
_TABLE = re.compile(rb"(?i)<(?:ss:)?table[\s>]")
_MALFORMED = (zipfile.BadZipFile, struct.error, IndexError, EOFError, OSError, ValueError, RuntimeError)


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, OLE)) or bool(_MARKUP.match(data) and _TABLE.search(data))


def read_workbook(data: bytes, name: str) -> list[tuple[str, Rows]]:
    """The name and the rows of each sheet that is not hidden. A file is read whole, or refused."""
    sheets, size = [], 0
    try:
        for sheet in _sheets(data, name):
            sheets.append((sheet.name, list(sheet.rows())))
            if (size := size + sheet.size) > MAX_CELLS:
                raise TooManyCellsError
    except TooManyCellsError:
        raise UsageError(
            msg("Cannot read {name}: it has more than {most:,} cells. Split it.", name=name, most=MAX_CELLS)
        ) from None
    except _MALFORMED:
        sheets = []
    if not sheets:
        raise UsageError(
            msg(
                "Cannot read {name}: it is damaged, has a password, or is no table. Save it as .xlsx or CSV.",
                name=name,
            )
        )
    return sheets


def _sheets(data: bytes, name: str) -> Iterator[Sheet]:
    if data.startswith(ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if is_too_packed(archive):
                raise TooManyCellsError
            package = Package(archive)
            yield from xlsx_sheets(package, package.related("", "officeDocument", "xl/workbook.xml"))
            if package.cut:
                raise EOFError
    elif data.startswith(OLE):
        with olefile.OleFileIO(io.BytesIO(data)) as compound:
            if is_excel_97(stream := compound.openstream("Workbook").read()):
                yield from xls_sheets(stream)
    else:
        tables = _Tables()
        tables.feed(list_text(data, name))
        tables.close()
        yield from tables.sheets


class _Tables(HTMLParser):
    """Web applications export HTML or Excel 2003's XML under the name .xls. Their tables are built alike."""

    def __init__(self) -> None:
        super().__init__()
        self.sheets: list[Sheet] = []
        self._name, self._row, self._column, self._width = "", -1, 0, 0
        self._text: list[str] | None = None
        self._taken_until: dict[int, int] = {}
        """For each column, the last row of an HTML cell that reaches down."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag, stated = tag.removeprefix("ss:"), {name.removeprefix("ss:"): value for name, value in attrs}
        self.handle_endtag(tag)  # HTML may leave a cell open.
        if tag == "worksheet":
            self._name = stated.get("name") or ""
        elif tag == "table":
            self.sheets.append(Sheet(self._name or str(len(self.sheets) + 1)))
            self._row, self._taken_until = -1, {}
        elif tag in ("tr", "row"):
            self._row, self._column = integer(stated.get("index"), self._row + 2) - 1, 0
        elif tag in ("td", "th", "cell") and self.sheets:
            self._column, self._text = integer(stated.get("index"), self._column + 1) - 1, []
            while tag != "cell" and self._taken_until.get(self._column, -2) >= self._row:
                self._column += 1
            self._width = integer(stated.get("colspan"), integer(stated.get("mergeacross")) + 1)
            if below := integer(stated.get("mergedown"), integer(stated.get("rowspan"), 1) - 1):
                self._taken_until[self._column] = self._row + below
                self.sheets[-1].merge(self._row, self._row + below, self._column)
        elif tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag: str) -> None:
        ends_cell = tag.removeprefix("ss:") in ("td", "th", "cell", "tr", "row", "table", "comment")
        if ends_cell and self._text is not None:
            self.sheets[-1].put(self._row, self._column, "".join(self._text))
            self._column, self._text = self._column + self._width, None

    def handle_data(self, data: str) -> None:
        if self._text is not None:
            self._text.append(data)
