"""7z archives. The libraries for them are LGPL, so the header is read here, and Python unpacks the data.

The header is at the end. It describes folders: streams that each hold the data of some members in a row.
"""

import bz2
import contextlib
import io
import lzma
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise

from msgspec import Struct

from xunmi.extract.document import DAMAGED, PROTECTED, Answer, Document, Member, Raw, Unreadable
from xunmi.extract.formats import DOCUMENT_LIMIT
from xunmi.extract.members import EXPANSION_LIMIT, OTHER_METHOD
from xunmi.extract.ranges import RANGE_LIMIT, PartialFile, fingerprint
from xunmi.extract.signatures import is_7z
from xunmi.model import reasons
from xunmi.model.zstandard import zstd

_START = struct.Struct("<12xQQI")
# A packed header lies just before the record that describes it, so one range usually brings both.
_BEFORE_BYTES = 64 << 10
_END, _HEADER, _STREAMS, _FILES, _PACKS, _FOLDERS, _SUBSTREAMS = 0, 1, 4, 5, 6, 7, 8
_SIZES, _CHECKSUMS, _COUNTS, _EMPTY, _NAMES, _PACKED_HEADER = 9, 10, 13, 14, 17, 23
_COPY, _LZMA, _LZMA2, _AES = b"\0", b"\3\1\1", b"\x21", b"\6\xf1\7\1"
_DEFLATE, _BZIP2, _ZSTANDARD, _DELTA = b"\4\1\x08", b"\4\2\2", b"\4\xf7\x11\1", b"\3"
_PACKERS = {_LZMA, _LZMA2, _DEFLATE, _BZIP2, _ZSTANDARD}
_FILTERS = {
    _DELTA: lzma.FILTER_DELTA,
    b"\3\3\1\3": lzma.FILTER_X86,
    b"\3\3\2\5": lzma.FILTER_POWERPC,
    b"\3\3\4\1": lzma.FILTER_IA64,
    b"\3\3\5\1": lzma.FILTER_ARM,
    b"\3\3\7\1": lzma.FILTER_ARMTHUMB,
    b"\3\3\x08\5": lzma.FILTER_SPARC,
}
_HEADER_LIMIT = 4 * RANGE_LIMIT
_SKIP_BYTES = 4 << 20
_OUT_OF_REACH = Unreadable(reasons.MEMBERS_NOT_FETCHED)


class _Folder(Struct):
    coders: dict[bytes, bytes] = {}
    """The settings of each method."""
    packs: int = 1
    """How many packed streams it takes."""
    outputs: int = 1
    final: int = 0
    """Which of the coders' outputs is the unpacked data."""
    offset: int = 0
    packed: int = 0
    size: int = 0
    member_sizes: list[int] = []

    @property
    def obstacle(self) -> Unreadable | None:
        if _AES in self.coders:
            return PROTECTED
        filters = self.coders.keys() & _FILTERS.keys()
        packers = self.coders.keys() - filters - {_COPY}
        return OTHER_METHOD if len(filters) > 1 or len(packers) > 1 or packers - _PACKERS else None


def read_sevenzip(raw: Raw) -> Answer:
    if not is_7z(raw.data) or len(raw.data) < _START.size:
        return DAMAGED
    try:
        return _read(raw)
    except (lzma.LZMAError, ValueError, IndexError, StopIteration):
        return DAMAGED


def _read(raw: Raw) -> Answer:
    file = PartialFile(raw)
    offset, length, check = _START.unpack_from(raw.data)
    at = _START.size + offset
    before = min(at, _BEFORE_BYTES)
    record = file.read_at(at - before, before + length)[before:]
    if file.gap or (raw.cut and at + length > file.size):
        return file.needs() or _OUT_OF_REACH
    if len(record) != length or zlib.crc32(record) != check:
        return DAMAGED
    if record.startswith(bytes([_PACKED_HEADER])):
        [folder] = _folders(io.BytesIO(record[1:]))
        if obstacle := folder.obstacle:
            return Unreadable(reasons.MEMBERS_PACKED) if obstacle == OTHER_METHOD else obstacle
        packed = file.read_at(folder.offset, folder.packed)
        if file.gap or folder.size > _HEADER_LIMIT:
            return file.needs() or _OUT_OF_REACH
        record = _unpacker(packed, folder, folder.size)(folder.size)
    files, folders = _header(io.BytesIO(record)) if record else ([], [])
    return Document("", members=_members(raw.data, files, folders), fingerprint=fingerprint(raw))


def _members(data: bytes, files: list[tuple[str, bool]], folders: list[_Folder]) -> Iterator[Member]:
    unpacking = _Unpacking(data)
    places = (
        (folder, start, end - start)
        for folder in folders
        for start, end in pairwise(accumulate(folder.member_sizes, initial=0))
    )
    for name, is_empty in files:
        if is_empty:
            yield Member(name)
        else:
            folder, start, size = next(places)
            yield Member(name, size, partial(unpacking.open, folder, start, size), obstacle=folder.obstacle)


class _Unpacking:
    """Goes forward through the folders. Passing over a member means unpacking it."""

    def __init__(self, data: bytes) -> None:
        self._data, self._left = data, EXPANSION_LIMIT
        self._folder: _Folder | None = None

    def open(self, folder: _Folder, start: int, size: int) -> io.BytesIO:
        size = min(size, DOCUMENT_LIMIT)
        if folder is not self._folder:
            packed = self._data[folder.offset : folder.offset + folder.packed]
            self._read = _unpacker(packed, folder, min(folder.size, self._left))
            self._folder, self._at = folder, 0
        if start + size - self._at > self._left:
            raise ValueError("it unpacks to too much")
        while self._at < start:
            self._take(min(start - self._at, _SKIP_BYTES))
        return io.BytesIO(self._take(size))

    def _take(self, count: int) -> bytes:
        if not (data := self._read(count)):
            raise EOFError
        self._at += len(data)
        self._left -= len(data)
        return data


def _unpacker(packed: bytes, folder: _Folder, limit: int) -> Callable[[int], bytes]:
    """A function that gives so many further bytes of the folder, of which `limit` are wanted at most."""
    coders, limit = folder.coders, max(limit, 1)
    filters = [
        {"id": _FILTERS[method]} | ({"dist": coders[method][0] + 1} if method == _DELTA else {})
        for method in coders.keys() & _FILTERS.keys()
    ]
    # No match reaches further back than the start, so the data's own length will do as a dictionary.
    packer = {"id": lzma.FILTER_LZMA2, "dict_size": max(limit, 4096)}
    if _LZMA in coders:
        bits = coders[_LZMA][0]
        packer |= {"id": lzma.FILTER_LZMA1, "lc": bits % 9, "lp": bits // 9 % 5, "pb": bits // 45}
    if _LZMA in coders or _LZMA2 in coders:
        decompressor = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[*filters, packer])
        # A filter holds back the last bytes until the stream ends, which one of LZMA need not say.
        if not (filters and _LZMA in coders):
            unfed = [packed]
            return lambda count: decompressor.decompress(unfed.pop() if unfed else b"", count)
        data = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[packer]).decompress(packed, limit)
    elif _DEFLATE in coders:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, limit)
    elif _BZIP2 in coders or _ZSTANDARD in coders:
        found, opener = bytearray(), bz2.BZ2File if _BZIP2 in coders else zstd.ZstdFile
        with opener(io.BytesIO(packed)) as stream, contextlib.suppress(EOFError):
            while len(found) < limit and (chunk := stream.read1(_SKIP_BYTES)):
                found += chunk
        data = bytes(found)
    else:
        data = packed
    if filters:  # The library undoes a filter only on top of LZMA, so the data takes a turn through that.
        packer = {"id": lzma.FILTER_LZMA2, "preset": 0}
        data = lzma.compress(data, lzma.FORMAT_RAW, filters=[packer])
        data = lzma.decompress(data, lzma.FORMAT_RAW, filters=[*filters, packer])
    return io.BytesIO(data).read


def _header(header: io.BytesIO) -> tuple[list[tuple[str, bool]], list[_Folder]]:
    """The name of each member with whether it has no data, and the folders."""
    if _number(header) != _HEADER:
        raise ValueError("no header")
    folders: list[_Folder] = []
    if (section := _number(header)) == _STREAMS:
        folders = _folders(header)
        section = _number(header)
    count, properties = _count(header) if section == _FILES else 0, {}
    while count and (kind := _number(header)) != _END:
        properties[kind] = header.read(_number(header))
    # What was packed from a pipe has no name.
    names = properties.get(_NAMES, b"")[1:].decode("utf-16-le", "replace").split("\0")[:-1] or [""][:count]
    empty = properties.get(_EMPTY, b"")
    return [(name, bool(empty) and _bit(empty, index)) for index, name in enumerate(names)], folders


def _folders(header: io.BytesIO) -> list[_Folder]:
    offset, packs = _START.size, []
    folders: list[_Folder] = []
    checked: list[bool] = []
    if (section := _number(header)) == _PACKS:
        offset, count = offset + _number(header), _count(header)
        while (kind := _number(header)) != _END:
            if kind == _SIZES:
                packs = [_number(header) for _ in range(count)]
            else:
                _checksums(header, count)
        section = _number(header)
    if section == _FOLDERS:
        _, count, _ = _number(header), _count(header), _number(header)
        folders, sizes = [_folder(header) for _ in range(count)], iter(packs)
        _number(header)
        for folder in folders:
            folder.size = [_number(header) for _ in range(folder.outputs)][folder.final]
            folder.offset, folder.packed = offset, sum(next(sizes) for _ in range(folder.packs))
            folder.member_sizes = [folder.size]
            offset += folder.packed
        checked = [False] * count
        while _number(header) == _CHECKSUMS:
            checked = _checksums(header, count)
        section = _number(header)
    if section == _SUBSTREAMS:
        _divide(header, folders, checked)
        _number(header)
    return folders


def _divide(header: io.BytesIO, folders: list[_Folder], checked: list[bool]) -> None:
    """Notes how each folder is divided among members."""
    counts = [1] * len(folders)
    while (kind := _number(header)) != _END:
        if kind == _COUNTS:
            counts = [_count(header) for _ in folders]
        elif kind == _SIZES:
            for folder, count in zip(folders, counts, strict=True):
                sizes = [_number(header) for _ in range(count - 1)]
                folder.member_sizes = [*sizes, max(0, folder.size - sum(sizes))][:count]
        else:
            _checksums(header, sum(n for n, has in zip(counts, checked, strict=True) if n != 1 or not has))


def _folder(header: io.BytesIO) -> _Folder:
    folder, inputs, outputs = _Folder(), 0, 0
    for _ in range(_count(header)):
        flags = header.read(1)[0]
        method = header.read(flags & 0x0F)
        inputs += _count(header) if flags & 0x10 else 1
        outputs += _count(header) if flags & 0x10 else 1
        folder.coders[method] = header.read(_number(header)) if flags & 0x20 else b""
    fed_onward = {(_number(header), _number(header))[1] for _ in range(outputs - 1)}
    folder.packs, folder.outputs = inputs - (outputs - 1), outputs
    folder.final = min(set(range(outputs)) - fed_onward)
    for _ in range(folder.packs if folder.packs > 1 else 0):
        _number(header)
    return folder


def _checksums(header: io.BytesIO, count: int) -> list[bool]:
    """Passes over them, and returns which of the items have one."""
    if count > _HEADER_LIMIT:
        raise ValueError("too many items")
    bits = b"" if header.read(1)[0] else header.read((count + 7) // 8)
    has = [not bits or _bit(bits, index) for index in range(count)]
    header.read(4 * sum(has))
    return has


def _bit(bits: bytes, index: int) -> bool:
    return bool(bits[index // 8] & 0x80 >> index % 8)


def _count(header: io.BytesIO) -> int:
    if (count := _number(header)) > _HEADER_LIMIT:
        raise ValueError("too many items")
    return count


def _number(header: io.BytesIO) -> int:
    """The leading ones of the first byte count the bytes that follow; its other bits are the highest."""
    first = header.read(1)[0]
    extra = 8 - (first ^ 0xFF).bit_length()
    return int.from_bytes(header.read(extra), "little") | (first & 0x7F >> extra) << 8 * extra
