"""The member names of 7z archives, from the header at the end. The usual library for them is LGPL."""

import bz2
import io
import lzma
import struct
import zlib

from msgspec import Struct

from xunmi.extract.document import DAMAGED, PROTECTED, Answer, Document, Member, Raw, Unreadable
from xunmi.extract.ranges import RANGE_LIMIT, PartialFile, fingerprint
from xunmi.model import reasons

_START = struct.Struct("<12xQQI")
# A packed header lies just before the record that describes it, so one range usually brings both.
_BEFORE_BYTES = 64 << 10
_END, _HEADER, _STREAMS, _FILES, _PACKS, _FOLDERS, _SUBSTREAMS = 0, 1, 4, 5, 6, 7, 8
_SIZES, _CHECKSUMS, _COUNTS, _NAMES, _PACKED_HEADER = 9, 10, 13, 17, 23
_COPY, _LZMA, _LZMA2, _AES = b"\0", b"\3\1\1", b"\x21", b"\6\xf1\7\1"
_DEFLATE, _BZIP2, _DELTA = b"\4\1\x08", b"\4\2\2", b"\3"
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
_OUT_OF_REACH = Unreadable(reasons.MEMBERS_NOT_FETCHED)
_OTHER_METHOD = Unreadable(reasons.MEMBERS_PACKED)


class _Streams(Struct):
    """Where packed data lies, and how to unpack it."""

    offset: int = 0
    packed: int = 0
    size: int = 0
    coders: dict[bytes, bytes] = {}


def read_sevenzip(raw: Raw) -> Answer:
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
        streams = _streams(io.BytesIO(record[1:]))
        if _AES in streams.coders:
            return PROTECTED
        filters = streams.coders.keys() & _FILTERS.keys()
        packers = streams.coders.keys() - filters - {_COPY}
        if len(filters) > 1 or len(packers) > 1 or packers - {_LZMA, _LZMA2, _DEFLATE, _BZIP2}:
            return _OTHER_METHOD
        packed = file.read_at(_START.size + streams.offset, streams.packed)
        if file.gap or streams.size > _HEADER_LIMIT:
            return file.needs() or _OUT_OF_REACH
        record = _unpack(packed, streams) if packers else packed
        for method in filters:
            record = _unfilter(record, method, streams.coders[method])
    members = [Member(name) for name in _names(io.BytesIO(record))] if record else []
    return Document("", members=members, fingerprint=fingerprint(raw))


def _unpack(packed: bytes, streams: _Streams) -> bytes:
    if _DEFLATE in streams.coders:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, max(streams.size, 1))
    if _BZIP2 in streams.coders:
        return bz2.BZ2Decompressor().decompress(packed, streams.size)
    # No match reaches further back than the start, so the text's own length will do as a dictionary.
    coder = {"id": lzma.FILTER_LZMA2, "dict_size": max(streams.size, 4096)}
    if _LZMA2 not in streams.coders:
        bits = streams.coders[_LZMA][0]
        coder |= {"id": lzma.FILTER_LZMA1, "lc": bits % 9, "lp": bits // 9 % 5, "pb": bits // 45}
    return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[coder]).decompress(packed, streams.size)


def _unfilter(data: bytes, method: bytes, settings: bytes) -> bytes:
    """The library undoes a filter only on top of LZMA, so the data takes a turn through that."""
    packer = {"id": lzma.FILTER_LZMA2, "preset": 0}
    undone = {"id": _FILTERS[method]} | ({"dist": settings[0] + 1} if method == _DELTA else {})
    packed = lzma.compress(data, lzma.FORMAT_RAW, filters=[packer])
    return lzma.decompress(packed, lzma.FORMAT_RAW, filters=[undone, packer])


def _names(header: io.BytesIO) -> list[str]:
    if _number(header) != _HEADER:
        raise ValueError("no header")
    if (section := _number(header)) == _STREAMS:
        _streams(header)
        section = _number(header)
    if section == _FILES:
        _number(header)  # How many.
        while (kind := _number(header)) != _END:
            value = header.read(_number(header))
            if kind == _NAMES:
                return value[1:].decode("utf-16-le", "replace").split("\0")[:-1]
    return []


def _streams(header: io.BytesIO) -> _Streams:
    """Nothing states the length of this section, so all of it must be walked to reach the names."""
    streams = _Streams()
    checked: list[bool] = []
    if (section := _number(header)) == _PACKS:
        streams.offset, count = _number(header), _number(header)
        while (kind := _number(header)) != _END:
            if kind == _SIZES:
                streams.packed = sum(_number(header) for _ in range(count))
            else:
                _checksums(header, count)
        section = _number(header)
    if section == _FOLDERS:
        _, count, _ = _number(header), _number(header), _number(header)
        outputs = sum(_folder(header, streams.coders) for _ in range(count))
        _number(header)
        streams.size = max((_number(header) for _ in range(outputs)), default=0)
        checked = [False] * count
        while _number(header) == _CHECKSUMS:
            checked = _checksums(header, count)
        section = _number(header)
    if section == _SUBSTREAMS:
        counts = [1] * len(checked)
        while (kind := _number(header)) != _END:
            if kind == _COUNTS:
                counts = [_number(header) for _ in checked]
            elif kind == _SIZES:
                for _ in range(sum(count - 1 for count in counts if count)):
                    _number(header)
            else:
                _checksums(
                    header, sum(n for n, has in zip(counts, checked, strict=True) if n != 1 or not has)
                )
        _number(header)
    return streams


def _folder(header: io.BytesIO, coders: dict[bytes, bytes]) -> int:
    """Notes the folder's coders with their settings, and returns how many streams they put out."""
    inputs = outputs = 0
    for _ in range(_number(header)):
        flags = header.read(1)[0]
        method = header.read(flags & 0x0F)
        inputs += _number(header) if flags & 0x10 else 1
        outputs += _number(header) if flags & 0x10 else 1
        coders[method] = header.read(_number(header)) if flags & 0x20 else b""
    unbound = inputs - (outputs - 1)
    for _ in range(2 * (outputs - 1) + (unbound if unbound > 1 else 0)):
        _number(header)
    return outputs


def _checksums(header: io.BytesIO, count: int) -> list[bool]:
    """Passes over them, and returns which of the items have one."""
    if count > _HEADER_LIMIT:
        raise ValueError("too many items")
    bits = b"" if header.read(1)[0] else header.read((count + 7) // 8)
    has = [not bits or bool(bits[index // 8] & 0x80 >> index % 8) for index in range(count)]
    header.read(4 * sum(has))
    return has


def _number(header: io.BytesIO) -> int:
    """The leading ones of the first byte count the bytes that follow; its other bits are the highest."""
    first = header.read(1)[0]
    extra = 8 - (first ^ 0xFF).bit_length()
    return int.from_bytes(header.read(extra), "little") | (first & 0x7F >> extra) << 8 * extra
