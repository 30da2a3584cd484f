"""Windows help files and e-books: web pages in one stream of LZX, and a directory of where each lies."""

import io
import struct
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from xunmi.extract import lzx
from xunmi.extract.document import DAMAGED, Document, Member, Raw, Unreadable
from xunmi.extract.formats import BYTE_LIMIT
from xunmi.extract.members import MEMBER_LIMIT
from xunmi.extract.properties import real_title
from xunmi.model.decoding import decode
from xunmi.model.filetypes import FAMILIES, type_of

_STORAGE = b"::DataSpace/Storage/MSCompressed/"
_RESET_TABLE = _STORAGE + b"Transform/{7FC28940-9D31-11D0-9B27-00A0C91E9C7C}/InstanceData/ResetTable"
_MEDIA_TYPES = dict.fromkeys(FAMILIES["page"], "text/html") | {"txt": "text/plain"}
_TITLE = 3
# Compilers reset every 64 KB, and the format's largest window has this size.
_MAX_INTERVAL_BYTES = 2 << 20


class _Place(NamedTuple):
    is_packed: int
    offset: int
    size: int


class _Book:
    def __init__(self, data: bytes) -> None:
        directory, length, content = struct.unpack_from("<72x3Q", data)
        self._data = data
        self._start = content if data[4] >= 3 else directory + length
        self.places = dict(islice(_listing(data[directory : directory + length]), 2 * MEMBER_LIMIT))
        # Pages are read in the order in which they lie, so each stretch is unpacked once.
        self._stretch = lru_cache(1)(self._unpack)

    def stored(self, name: bytes) -> memoryview:
        _, offset, size = self.places.get(name, (0, 0, 0))
        return memoryview(self._data)[self._start + offset :][:size]

    def open(self, name: bytes) -> io.BytesIO:
        is_packed, offset, size = self.places[name]
        if not is_packed:
            return io.BytesIO(self.stored(name))
        size, interval = min(size, BYTE_LIMIT), self._settings()[0]
        numbers = range(offset // interval, (offset + size - 1) // interval + 1)
        return io.BytesIO(b"".join(map(self._stretch, numbers))[offset % interval :][:size])

    def _settings(self) -> tuple[int, int]:
        """The bytes between two resets of the packer, and those of its window."""
        version, interval, window = struct.unpack_from("<8x3I", self.stored(_STORAGE + b"ControlData"))
        unit = lzx.FRAME_BYTES if version == 2 else 1
        if interval * unit > _MAX_INTERVAL_BYTES:
            raise ValueError("too long between resets")
        return interval * unit, window * unit

    def _unpack(self, number: int) -> bytes:
        (interval, window), table = self._settings(), self.stored(_RESET_TABLE)
        count, first, size = struct.unpack_from("<4xI4xIQ", table)
        frames = interval // lzx.FRAME_BYTES
        start, end = (
            struct.unpack_from("<Q", table, first + 8 * frame)[0] if frame < count else None
            for frame in (number * frames, (number + 1) * frames)
        )
        packed = bytes(self.stored(_STORAGE + b"Content")[start:end])
        return lzx.unpack(packed, window, min(interval, size - number * interval))


def read_chm(raw: Raw) -> Document | Unreadable:
    try:
        book = _Book(raw.data)
    except (struct.error, IndexError, ValueError):
        return DAMAGED
    # The names of the pages are the compiler's, and say nothing to a reader.
    pages = [
        Member("", place.size, partial(book.open, name), media_type)
        for name, place in sorted(book.places.items(), key=lambda pair: pair[1])
        if (media_type := _MEDIA_TYPES.get(type_of(name.decode("latin-1"))))
    ]
    title = decode(_title(bytes(book.stored(b"/#SYSTEM"))), None, assumed=raw.encoding)
    return Document("", real_title(title), members=pages) if book.places else DAMAGED


def _listing(directory: bytes) -> Iterator[tuple[bytes, _Place]]:
    first, chunk_bytes = struct.unpack_from("<8xI4xI", directory)
    for at in range(first, len(directory), max(chunk_bytes, 32)):
        if directory.startswith(b"PMGL", at):
            (free,) = struct.unpack_from("<I", directory, at + 4)
            entries = directory[at : at + chunk_bytes][20 : chunk_bytes - free]
            chunk = io.BytesIO(entries)
            while chunk.tell() < len(entries):
                yield chunk.read(_number(chunk)), _Place(_number(chunk), _number(chunk), _number(chunk))


def _number(file: io.BytesIO) -> int:
    """Seven bits to the byte, highest first, for as long as the top bit is set."""
    number = 0
    for _ in range(9):
        byte = file.read(1)[0]
        number = number << 7 | byte & 0x7F
        if byte < 0x80:
            return number
    raise ValueError("an endless number")


def _title(system: bytes) -> bytes:
    at = 4
    while at + 4 <= len(system):
        code, length = struct.unpack_from("<HH", system, at)
        at += 4 + length
        if code == _TITLE:
            return system[at - length : at].partition(b"\0")[0]
    return b""
