"""Word 97 to 2003, after [MS-DOC]. All text is one row of characters, and formatting refers to its bytes."""

import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from xunmi.extract.office.body import Body
from xunmi.extract.office.fields import Fields
from xunmi.extract.office.numbering import MAX_STYLE_DEPTH, Counters, Level, Numbering
from xunmi.model.content import TEXT_LIMIT

_WORD_97, _ENCRYPTED, _SECOND_TABLE = 0xC1, 0x100, 0x200
# Places in the header's list of offsets and lengths in the table stream.
_LIST_AT = 0x9A
_STYLES, _CHARACTER_PAGES, _PARAGRAPH_PAGES, _PIECES, _AUTHORS, _LISTS, _LIST_USES = 1, 12, 13, 33, 36, 73, 74
_PAGE_BYTES = 512
_ONE_BYTE = 1 << 30
_DEPTH, _LIST, _DELETED, _TABLE_DEFINITION = 0x260A, 0x460B, 0x0800, 0xD608
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)
_MAX_CHARACTERS = 8 * TEXT_LIMIT
_END_OF_PARAGRAPH = re.compile("[\r\x07]")
_FIELD_MARKS = re.compile("([\x13\x14\x15])")
# Anchors of pictures, notes, comments and boxes, and optional hyphens, stand in the middle of words.
_ANCHORS = re.compile("[\0-\x06\x08\x0e-\x1d\x1f]")
_ONE_BYTE_CHARACTERS = {code: bytes([code]).decode("cp1252", "ignore") or " " for code in range(0x80, 0xA0)}


class _Piece(NamedTuple):
    text: str
    """Each unit of UTF-16 is one character here, so that offsets can be reckoned."""
    offset: int
    width: int


def is_word_97(stream: bytes) -> bool:
    """Whether it has this format, and no password."""
    version, flags = struct.unpack_from("<2xH6xH", stream.ljust(12))
    return bool(version >= _WORD_97 and not flags & _ENCRYPTED)


def read_doc(stream: bytes, other_stream: Callable[[str], bytes]) -> Body:
    file = _File(stream, other_stream("1Table" if stream[11] << 8 & _SECOND_TABLE else "0Table"))
    labels, deleted = _Labels(file), sorted(_deleted_ranges(file))
    paragraphs: list[str] = []
    unfinished: list[str] = []
    for text, offset, width in file.pieces():
        text = _without(deleted, text, offset, width)
        done = 0
        for end in _END_OF_PARAGRAPH.finditer(text):
            paragraph = "".join([*unfinished, text[done : end.start()]])
            paragraphs.append(labels.at(offset + width * end.start()) + _shown(paragraph))
            unfinished, done = [], end.end()
        unfinished.append(text[done:])
    text = "\n".join([*paragraphs, _shown("".join(unfinished)), *file.authors()]).replace("\x1e", "-")
    body = Body([_ANCHORS.sub("", text).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")])
    body.cut = file.cut
    return body


def _shown(paragraph: str) -> str:
    if "\x13" not in paragraph:
        return paragraph
    fields = Fields()
    marks = {"\x13": fields.begin, "\x14": fields.separate, "\x15": fields.end}
    shown: list[str] = []
    for piece in _FIELD_MARKS.split(paragraph):
        text = marks[piece]() if piece in marks else piece
        (fields.codes[-1] if fields.codes else shown).append(text or "")
    return "".join(shown)


class _File:
    def __init__(self, stream: bytes, table: bytes) -> None:
        self.stream, self.table = stream, table
        self.cut = False

    def place(self, index: int) -> tuple[int, int]:
        offset, length = struct.unpack_from("<II", self.stream, _LIST_AT + 8 * index)
        return offset, length

    def part(self, index: int) -> bytes:
        offset, length = self.place(index)
        return self.table[offset : offset + length]

    def pieces(self) -> Iterator[_Piece]:
        """Those of the body, and then of the notes, headers, comments and text boxes."""
        data, at = self.part(_PIECES), 0
        while data[at] == 1:
            at += 3 + _number(data, at + 1)
        count = (_number(data, at + 1, 4) - 4) // 12
        starts = struct.unpack_from(f"<{count + 1}I", data, at + 5)
        room = _MAX_CHARACTERS
        for index, (start, end) in enumerate(pairwise(starts)):
            offset = _number(data, at + 5 + 4 * (count + 1) + 8 * index + 2, 4)
            offset, width = ((offset ^ _ONE_BYTE) // 2, 1) if offset & _ONE_BYTE else (offset, 2)
            stored = self.stream[offset : offset + width * min(end - start, room)]
            self.cut |= len(stored) < width * (end - start)
            room -= len(stored) // width
            text = stored.decode("latin-1").translate(_ONE_BYTE_CHARACTERS) if width == 1 else _units(stored)
            yield _Piece(text, offset, width)

    def pages(self, index: int) -> Iterator[tuple[bytes, tuple[int, ...]]]:
        """Each page of formatting, and the offsets at which its runs of text begin and the last one ends."""
        data = self.part(index)
        count = max(0, len(data) - 4) // 8
        for number in dict.fromkeys(struct.unpack_from(f"<{count}I", data, len(data) - 4 * count)):
            if page := self.stream[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]:
                yield page, struct.unpack_from(f"<{page[-1] + 1}I", page)

    def authors(self) -> Iterator[str]:
        """Of the comments."""
        data, at = self.part(_AUTHORS), 0
        while at < len(data):
            start, at = at + 2, at + 2 + 2 * _number(data, at)
            yield _units(data[start:at])


def _number(data: bytes, at: int, size: int = 2) -> int:
    return int.from_bytes(data[at : at + size], "little")


def _units(data: bytes) -> str:
    text = data.decode("utf-16-le", "replace")
    if 2 * len(text) == len(data):
        return text
    return "".join(map(chr, struct.unpack_from(f"<{len(data) // 2}H", data)))


def _properties(data: bytes) -> dict[int, int]:
    """The values of a list of property modifiers. The top bits of a modifier's code give its value's size."""
    found, at = {}, 0
    while at + 2 < len(data):
        code = _number(data, at)
        if size := _OPERAND_BYTES[code >> 13]:
            found[code] = _number(data, at + 2, size)
        at += 2 + (size or 1 + _number(data, at + 2, 2 if code == _TABLE_DEFINITION else 1))
    return found


def _deleted_ranges(file: _File) -> Iterator[tuple[int, int]]:
    """The bytes of the text that tracked changes have struck out."""
    for page, offsets in file.pages(_CHARACTER_PAGES):
        if b"\0\x08\x01" in page or b"\0\x08\x81" in page:
            for index, run in enumerate(pairwise(offsets)):
                at = 2 * page[4 * len(offsets) + index]
                if at and _properties(page[at + 1 : at + 1 + page[at]]).get(_DELETED, 0) & 1:
                    yield run


def _without(ranges: list[tuple[int, int]], text: str, offset: int, width: int) -> str:
    """With a NUL for each character in the ranges."""
    pieces: list[str] = []
    done = 0
    for index in range(max(0, bisect_right(ranges, (offset,)) - 1), len(ranges)):
        start, end = (min(max((at - offset) // width, done), len(text)) for at in ranges[index])
        if start == len(text):
            break
        pieces += text[done:start], "\0" * (end - start)
        done = max(start, end)
    return "".join(pieces) + text[done:]


class _Labels:
    """The automatic number of each paragraph."""

    def __init__(self, file: _File) -> None:
        self._counters = Counters()
        self._numberings = _numberings(file)
        self._styles = list(_styles(file)) if self._numberings else []
        self._runs = sorted(self._numbered_runs(file)) if self._numberings else []

    def at(self, offset: int) -> str:
        """`offset` is that of the paragraph's mark."""
        if index := bisect_right(self._runs, (offset + 1,)):
            _, end, number, depth = self._runs[index - 1]
            if offset < end:
                return self._counters.next_label(self._numberings[number - 1], depth)
        return ""

    def _numbered_runs(self, file: _File) -> Iterator[tuple[int, int, int, int]]:
        known: dict[bytes, tuple[int, int]] = {}
        for page, offsets in file.pages(_PARAGRAPH_PAGES):
            for index, run in enumerate(pairwise(offsets)):
                at = 2 * page[4 * len(offsets) + 13 * index]
                start, size = (at + 1, 2 * page[at] - 1) if page[at] else (at + 2, 2 * page[at + 1])
                stored = page[start : start + size] if at else b""
                if stored not in known:
                    known[stored] = self._list_of(_number(stored, 0), _properties(stored[2:]))
                if 0 < known[stored][0] <= len(self._numberings):
                    yield *run, *known[stored]

    def _list_of(self, style: int, properties: dict[int, int]) -> tuple[int, int]:
        for _ in range(MAX_STYLE_DEPTH):
            if style < len(self._styles):
                style, inherited = self._styles[style]
                properties = inherited | properties
        return properties.get(_LIST, 0), properties.get(_DEPTH, 0)


def _styles(file: _File) -> Iterator[tuple[int, dict[int, int]]]:
    """For each style, the one that it is based on, and its properties of paragraphs."""
    data = file.part(_STYLES)
    at, name_at = 2 + _number(data, 0), _number(data, 4)
    for _ in range(_number(data, 2)):
        style = data[at + 2 : at + 2 + _number(data, at)]
        at += 2 + len(style) + len(style) % 2
        start = name_at + 4 + 2 * _number(style, name_at)
        stored = style[start + 4 : start + 2 + _number(style, start)] if _number(style, 2) & 0xF == 1 else b""
        yield _number(style, 2) >> 4, _properties(stored)


def _numberings(file: _File) -> list[Numbering]:
    """The uses of lists, which paragraphs refer to by their place, from 1."""
    lists, uses = file.part(_LISTS), file.part(_LIST_USES)
    if not lists or not uses:
        return []
    defined: dict[int, dict[int, Level]] = {}
    # The levels follow the lists, past the length that the header states.
    at = sum(file.place(_LISTS))
    for id, flags in struct.iter_unpack("<I22xBx", lists[2 : 2 + 28 * _number(lists, 0)]):
        levels = defined[id] = {}
        for depth in range(1 if flags & 1 else 9):
            levels[depth], at = _level(file.table, at)
    numberings = []
    at = 4 + 16 * _number(uses, 0, 4)
    for id, overrides in struct.iter_unpack("<I8xB3x", uses[4:at]):
        levels, restarts = dict(defined.get(id, {})), {}
        at += 4
        for _ in range(overrides):
            start, flags = struct.unpack_from("<IB", uses, at)
            at, depth = at + 8, flags & 0xF
            if flags & 0x20:
                levels[depth], at = _level(uses, at)
                start = levels[depth].start
            if flags & 0x10 and depth in levels:
                levels[depth], restarts[depth] = replace(levels[depth], start=start), start
        numberings.append(Numbering(id, levels, restarts))
    return numberings


def _level(data: bytes, at: int) -> tuple[Level, int]:
    """Also where the next one begins."""
    start, style, flags, follows, sizes, more, limit = struct.unpack_from("<IBB9xB8xBBB", data, at)
    at += 28 + sizes + more
    end = at + 2 + 2 * _number(data, at)
    pattern = _units(data[at + 2 : end]).translate({depth: f"%{depth + 1}" for depth in range(9)})
    return Level(
        pattern, style, start, "" if follows == 2 else " ", limit if flags & 8 else None, bool(flags & 4)
    ), end
