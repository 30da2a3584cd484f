"""Excel 97 to 2003, after [MS-XLS]: a row of records, first those of the workbook and then each sheet's."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from xunmi.extract.office.body import ROW_END, Body
from xunmi.extract.office.number_formats import Show, general, number_format
from xunmi.extract.office.sheets import Sheet
from xunmi.extract.office.xlsx import header_text
from xunmi.model.content import TEXT_LIMIT

_BEGIN, _END, _CONTINUE, _PASSWORD = 0x809, 0xA, 0x3C, 0x2F
_SHEET, _STRINGS, _FORMAT, _STYLE, _FROM_1904 = 0x85, 0xFC, 0x41E, 0xE0, 0x22
_SHARED_STRING, _FORMULA, _BOOLEAN = 0xFD, 6, 0x205
_NUMBER, _SHORT_NUMBER, _SHORT_NUMBERS = 0x203, 0x27E, 0xBD
_HEADER, _FOOTER, _TEXT_BOX, _CHART_TEXT = 0x14, 0x15, 0x1B6, 0x100D
_FORMULA_RESULT, _MERGED = 0x207, 0xE5
# Where the string begins in a label, in a label with formatting, in a formula's result, and in a comment.
_STRING_AT = {0x204: 6, 0xD6: 6, _FORMULA_RESULT: 0, 0x1C: 8}
# The records of cells, which begin with the number of their row.
_CELLS = {_SHARED_STRING, _NUMBER, _SHORT_NUMBER, _SHORT_NUMBERS, _FORMULA, _BOOLEAN, 0x204, 0xD6}
_EXCEL_97 = b"\x09\x08"
_VERSION_97 = b"\x00\x06"
_RECORD = struct.Struct("<HH")
_STRING_HEAD = struct.Struct("<HB")
_SHORT = struct.Struct("<Hi")
_DOUBLE = struct.Struct("<d")
_WIDE, _HAS_READING, _HAS_RUNS = 1, 4, 8

_Record = tuple[int, bytes, list[bytes]]
"""Its kind, its data, and that of the records which continue it."""


def is_excel_97(stream: bytes) -> bool:
    """Whether it has this format, and no password."""
    if not (stream.startswith(_EXCEL_97) and stream.startswith(_VERSION_97, _RECORD.size)):
        return False
    return all(kind != _PASSWORD for (kind, _, _), _ in zip(_records(stream, 0), range(4), strict=False))


def read_xls(stream: bytes) -> Body:
    body, book = Body(), _Workbook(stream)
    for offset, name in book.sheets.items():
        if body.is_full:
            break
        body.start_page(name)
        cells: list[str] = []
        try:
            cells += book.texts(book.records_at(offset))
        except (struct.error, IndexError, EOFError):
            body.cut = True
        body.add(cells)
    return body


def xls_sheets(stream: bytes) -> Iterator[Sheet]:
    """Those that are not hidden, with each cell in its place."""
    book = _Workbook(stream)
    for offset, name in book.sheets.items():
        if offset not in book.hidden:
            book.place(book.records_at(offset), sheet := Sheet(name))
            yield sheet


def _records(stream: bytes, at: int) -> Iterator[_Record]:
    """Up to the end that matches the first beginning. A chart inside a sheet has its own."""
    depth, last, unpack = 0, len(stream) - _RECORD.size, _RECORD.unpack_from
    while at <= last:
        kind, size = unpack(stream, at)
        at += 4 + size
        data, more = stream[at - size : at], []
        while (
            kind in (_STRINGS, _TEXT_BOX) and at <= last and (following := unpack(stream, at))[0] == _CONTINUE
        ):
            at += 4 + following[1]
            more.append(stream[at - following[1] : at])
        if kind == _BEGIN:
            depth += 1
        elif kind == _END and (depth := depth - 1) <= 0:
            return
        yield kind, data, more
    raise EOFError


class _Workbook:
    def __init__(self, stream: bytes) -> None:
        self.sheets: dict[int, str] = {}
        """Their names by their offsets, in the order of their tabs."""
        self.hidden: set[int] = set()
        self._strings: list[str] = []
        codes: dict[int, str] = {}
        formats: list[int] = []
        from_1904 = False
        for kind, data, more in _records(stream, 0):
            if kind == _STYLE:
                formats.append(_RECORD.unpack_from(data)[1])
            elif kind == _FORMAT:
                codes[_RECORD.unpack_from(data)[0]] = _string(data[2:])
            elif kind == _SHEET:
                self.sheets[int.from_bytes(data[:4], "little")] = _characters(data[7:], data[6])
                if data[4] & 3:
                    self.hidden.add(int.from_bytes(data[:4], "little"))
            elif kind == _FROM_1904:
                from_1904 = any(data)
            elif kind == _STRINGS:
                # The cells that name a string which is missing mark the text as cut.
                with suppress(struct.error, IndexError):
                    self._strings += _shared_strings([data[8:], *more])
        self._stream, self._ends = stream, dict(pairwise([*sorted(self.sheets), len(stream)]))
        shows = {number: number_format(number, codes, from_1904=from_1904) for number in set(formats)}
        self._shows: dict[int, Show] = {style: shows[number] for style, number in enumerate(formats)}

    def records_at(self, offset: int) -> bytes:
        """Of the sheet that begins there."""
        return self._stream[offset : self._ends[offset]]

    def place(self, records: bytes, sheet: Sheet) -> None:
        row = column = charts = 0
        for index, (kind, data, more) in enumerate(_records(records, 0)):
            charts += (kind == _BEGIN and index > 0) - (kind == _END)
            if charts:
                continue
            if kind in _CELLS:
                row, column = _RECORD.unpack_from(data)
            if kind == _SHARED_STRING:
                sheet.put(row, column, self._strings[_SHORT.unpack_from(data, 4)[1]])
            elif kind in _CELLS and (numbers := _numbers(kind, data)):
                for at, (style, number) in enumerate(numbers, column):
                    sheet.put(row, at, self._shows.get(style, general)(number), number)
            elif kind in _CELLS or kind == _FORMULA_RESULT:
                sheet.put(row, column, _other_text(kind, data, more))
            elif kind == _MERGED:
                for first, last, left, _ in struct.iter_unpack("<4H", data[2:]):
                    sheet.merge(first, last, left)

    def texts(self, sheet: bytes) -> Iterator[str]:
        shows, room, is_chart = self._shows, 4 * TEXT_LIMIT, False
        margins, row = [], b""
        for index, (kind, data, more) in enumerate(_records(sheet, 0)):
            if kind in _CELLS and data[:2] != row:
                row = data[:2]
                yield ROW_END
            if kind == _SHARED_STRING:
                text = self._strings[_SHORT.unpack_from(data, 4)[1]]
                yield text
                # Any number of cells can share one long string.
                if (room := room - len(text)) < 0:
                    return
            elif numbers := _numbers(kind, data):
                if not is_chart:  # A chart has copies of the cells that it draws.
                    for style, number in numbers:
                        yield shows.get(style, general)(number)
            elif kind == _BEGIN:
                is_chart = index > 0
            elif kind == _END:
                is_chart = False
            elif kind in (_HEADER, _FOOTER):
                margins.append(header_text(_string(data)))
            elif text := _other_text(kind, data, more):
                yield text
        yield from margins


def _numbers(kind: int, data: bytes) -> list[tuple[int, float]]:
    """The style and the value of each number in a cell's record."""
    if kind in (_SHORT_NUMBER, _SHORT_NUMBERS):
        pairs = _SHORT.iter_unpack(data[4 : 4 + (len(data) - 4) // 6 * 6])
        return [(style, _short_number(packed)) for style, packed in pairs]
    if kind == _NUMBER or (kind == _FORMULA and data[12:14] != b"\xff\xff"):
        return [(data[4] | data[5] << 8, _DOUBLE.unpack_from(data, 6)[0])]
    return []


def _other_text(kind: int, data: bytes, more: list[bytes]) -> str:
    if kind in _STRING_AT:
        return _string(data[_STRING_AT[kind] :])
    if kind == _CHART_TEXT:
        return _characters(data[3:], data[2])
    if kind == _TEXT_BOX:
        text, length = "", int.from_bytes(data[10:12], "little")
        for piece in more:
            text += _characters(piece, length - len(text.encode("utf-16-le")) // 2)
        return text
    if (kind == _BOOLEAN and not data[7]) or (kind == _FORMULA and data[6] == 1):
        return "TRUE" if data[6 if kind == _BOOLEAN else 8] else "FALSE"
    return ""


def _short_number(packed: int) -> float:
    """Thirty bits of an integer or of a double. The other two say which, and whether it counts hundredths."""
    value = (
        packed >> 2
        if packed & 2
        else _DOUBLE.unpack((packed >> 2 << 34).to_bytes(8, "little", signed=True))[0]
    )
    return value / 100 if packed & 1 else float(value)


def _string(data: bytes) -> str:
    return _characters(data[2:], int.from_bytes(data[:2], "little"))


def _characters(data: bytes, count: int) -> str:
    """The first byte says whether a character takes one byte or two."""
    if data and data[0] & _WIDE:
        return data[1 : 1 + 2 * count].decode("utf-16-le", "replace")
    return data[1 : 1 + count].decode("latin-1")


def _shared_strings(records: list[bytes]) -> Iterator[str]:
    """A string can go on in the next record, which then says anew how wide its characters are."""
    index, at = 0, 0
    while True:
        while at >= len(records[index]):
            at, index = at - len(records[index]), index + 1
            if index == len(records):
                return
        data = records[index]
        count, flags = _STRING_HEAD.unpack_from(data, at)
        at, skipped = at + 3, 0
        if flags & _HAS_RUNS:
            at, skipped = at + 2, 4 * int.from_bytes(data[at : at + 2], "little")
        if flags & _HAS_READING:
            at, skipped = at + 4, skipped + int.from_bytes(data[at : at + 4], "little")
        text = ""
        while True:
            width = 1 + (flags & _WIDE)
            piece = data[at : at + width * count]
            text += piece.decode("utf-16-le", "replace") if width == 2 else piece.decode("latin-1")
            at, count = at + len(piece), count - len(piece) // width
            if not count:
                break
            index, at = index + 1, 1
            data = records[index]
            flags = data[0]
        at += skipped
        yield text
