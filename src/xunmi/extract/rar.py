"""RAR archives, versions 1.5 to 7. A header stands before each member's data.

The library unpacks, but only from bytes that are all at hand. So the headers are read here, and an archive
that is too large to fetch still gives its names.
"""

import contextlib
import io
import struct
import threading
import zlib
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from msgspec import Struct

from xunmi.extract.document import DAMAGED, PROTECTED, Answer, Document, Member, Raw
from xunmi.extract.formats import DOCUMENT_LIMIT
from xunmi.extract.members import EXPANSION_LIMIT, MEMBER_LIMIT, SECONDS_FOR_MEMBERS
from xunmi.extract.ranges import PartialFile, fingerprint
from xunmi.model import reasons

_OLD, _NEW = b"Rar!\x1a\x07\x00", b"Rar!\x1a\x07\x01\x00"
#: After a member smaller than this the next may be small too, so this much is fetched at once.
_STRIDE_BYTES = 4 << 20

_OLD_START = struct.Struct("<HBHH")
_OLD_MAIN, _OLD_FILE, _OLD_SERVICE, _OLD_END = 0x73, 0x74, 0x7A, 0x7B
_OLD_SOLID, _OLD_LOCKED = 0x8, 0x80
_OLD_ENCRYPTED, _OLD_LARGE, _OLD_UNICODE, _OLD_HAS_DATA = 0x4, 0x100, 0x200, 0x8000
_NEW_MAIN, _NEW_FILE, _NEW_LOCKED, _NEW_END = 1, 2, 4, 5
_NEW_SOLID, _NEW_ENCRYPTION, _NEW_LINK = 0x4, 1, 5
_VOLUME = 0x1


class _Block(Struct):
    header_bytes: int
    packed: int
    """The length of the data after the header."""
    name: str | bytes | None = None
    """None unless it is a member."""
    size: int = 0
    encrypted: bool = False
    solid: bool = False
    volume: bool = False


class _LockedError(Exception):
    """The headers themselves are encrypted."""


def read_rar(raw: Raw) -> Answer:
    if not raw.data.startswith((_OLD, _NEW)):
        return DAMAGED
    read_block, at = (_old_block, len(_OLD)) if raw.data.startswith(_OLD) else (_new_block, len(_NEW))
    file = PartialFile(raw)
    blocks: list[_Block] = []
    whole_up_to = at
    try:
        while at < file.size and len(blocks) <= 2 * MEMBER_LIMIT and (block := read_block(file, at)):
            blocks.append(block)
            at += block.header_bytes + block.packed
            whole_up_to = at if at <= len(raw.data) and block.name is not None else whole_up_to
        cut = at > file.size or (raw.cut and not raw.size) or len(blocks) > 2 * MEMBER_LIMIT
    except _LockedError:
        return PROTECTED
    except (ValueError, IndexError, struct.error):
        if needs := file.needs(_STRIDE_BYTES if not blocks or blocks[-1].packed < _STRIDE_BYTES else 0):
            return needs
        cut = True
    files = [block for block in blocks if block.name is not None]
    if cut and not files:
        return DAMAGED
    unpacking = _Unpacking(raw.data[:whole_up_to], solid=any(block.solid for block in blocks))
    members = [
        Member(
            each.name or "",
            each.size,
            partial(unpacking.open, index),
            obstacle=PROTECTED if each.encrypted else None,
        )
        for index, each in enumerate(files)
    ]
    reason = reasons.VOLUME if any(block.volume for block in blocks) else None
    return Document("", members=members, cut=cut or bool(reason), fingerprint=fingerprint(raw), reason=reason)


class _Unpacking:
    def __init__(self, data: bytes, *, solid: bool) -> None:
        self._data, self._solid = data, solid

    def open(self, index: int) -> io.BytesIO:
        member = self._members[index]
        together = self._together if self._solid else {}
        return io.BytesIO(together[index] if index in together else self._read([member], DOCUMENT_LIMIT)[0])

    @cached_property
    def _archive(self) -> Any:
        import rars

        return rars.RarFile.from_bytes(self._data)

    @cached_property
    def _members(self) -> list[Any]:
        return list(self._archive.infolist())

    @cached_property
    def _together(self) -> dict[int, bytes]:
        """In a solid archive each member needs all that lie before it, so all are unpacked at once."""
        ends = accumulate(member.file_size for member in self._members)
        wanted = [
            member
            for member, end in zip(self._members, ends, strict=True)
            if member.compress_size
            and 0 < member.file_size <= DOCUMENT_LIMIT
            and end <= EXPANSION_LIMIT
            and not (member.is_encrypted or member.is_split_before or member.is_split_after)
        ]
        with contextlib.suppress(Exception):  # Those before a damaged one can still be had one by one.
            unpacked = self._read(wanted, EXPANSION_LIMIT)
            return {member.member_index: data for member, data in zip(wanted, unpacked, strict=True)}
        return {}

    def _read(self, members: list[Any], limit: int) -> list[bytes]:
        import rars

        if sum(member.file_size for member in members) > limit:
            raise ValueError("it unpacks to too much")
        if (
            self._solid
            and sum(m.file_size for m in self._members[: members[-1].member_index]) > EXPANSION_LIMIT
        ):
            raise ValueError("too much lies before it")
        token = rars.CancellationToken()
        timer = threading.Timer(SECONDS_FOR_MEMBERS, token.cancel)
        timer.start()
        try:
            options = rars.ReadOptions(cancellation=token, max_total_output_bytes=EXPANSION_LIMIT)
            return list(self._archive.read_many(members, options=options))
        finally:
            timer.cancel()


def _old_block(file: PartialFile, at: int) -> _Block | None:
    check, kind, flags, size = _OLD_START.unpack(file.read_at(at, _OLD_START.size))
    header = file.read_at(at, size)
    if len(header) < max(size, _OLD_START.size):
        raise ValueError("a short header")
    if kind == _OLD_MAIN and flags & _OLD_LOCKED:
        raise _LockedError
    if kind == _OLD_MAIN:
        return _Block(size, 0, solid=bool(flags & _OLD_SOLID), volume=bool(flags & _VOLUME))
    if kind == _OLD_END:
        return None
    packed = int.from_bytes(header[7:11], "little") if flags & _OLD_HAS_DATA or kind == _OLD_FILE else 0
    large = kind in (_OLD_FILE, _OLD_SERVICE) and flags & _OLD_LARGE
    packed += int.from_bytes(header[32:36], "little") << 32 if large else 0
    if kind != _OLD_FILE:
        return _Block(size, packed)
    start = 40 if large else 32
    end = start + int.from_bytes(header[26:28], "little")
    # The oldest versions keep a comment after the name, outside the checksum.
    if check not in (zlib.crc32(header[2:]) & 0xFFFF, zlib.crc32(header[2:end]) & 0xFFFF):
        raise ValueError("a wrong checksum")
    plain, _, coded = header[start:end].partition(b"\0")
    name = _wide_name(plain, coded) if flags & _OLD_UNICODE and coded else plain
    unpacked = int.from_bytes(header[11:15] + header[36:start], "little")
    return _Block(size, packed, name, unpacked, encrypted=bool(flags & _OLD_ENCRYPTED))


def _wide_name(plain: bytes, coded: bytes) -> str:
    """UTF-16, written as its differences from the name in the code page. Two bits choose each step."""
    stream = iter(coded)
    high = next(stream) << 8
    units: list[int] = []
    with contextlib.suppress(StopIteration):
        for choices in stream:
            for shift in (6, 4, 2, 0):
                choice, byte = choices >> shift & 3, next(stream)
                if choice < 3:
                    units.append(byte | (next(stream) << 8 if choice == 2 else high * choice))
                elif byte & 0x80:
                    step = next(stream)
                    units += [high | (old + step) & 0xFF for old in plain[len(units) :][: (byte & 0x7F) + 2]]
                else:
                    units += plain[len(units) :][: byte + 2]
    return struct.pack(f"<{len(units)}H", *units).decode("utf-16-le", "replace")


def _new_block(file: PartialFile, at: int) -> _Block | None:
    check = int.from_bytes(file.read_at(at, 4), "little")
    size = _number(file) + file.tell() - at
    header = io.BytesIO(file.read_at(at + 4, size - 4))
    if zlib.crc32(header.getvalue()) != check:
        raise ValueError("a wrong checksum")
    _, kind, flags = _number(header), _number(header), _number(header)
    if kind == _NEW_LOCKED:
        raise _LockedError
    if kind == _NEW_END:
        return None
    extra_bytes = _number(header) if flags & 1 else 0
    packed = _number(header) if flags & 2 else 0
    if kind == _NEW_MAIN:
        has = _number(header)
        return _Block(size, packed, solid=bool(has & _NEW_SOLID), volume=bool(has & _VOLUME))
    if kind != _NEW_FILE:
        return _Block(size, packed)
    has, unpacked, _attributes = _number(header), _number(header), _number(header)
    header.read(4 * (has & 0b110).bit_count())  # A time and a checksum.
    _compression, _system, length = _number(header), _number(header), _number(header)
    name, records = header.read(length).decode("utf-8", "replace"), set()
    header.seek(size - 4 - extra_bytes)
    while header.tell() < size - 4:
        records.add(header.read(_number(header))[0])
    return _Block(size, packed, name, 0 if _NEW_LINK in records else unpacked, _NEW_ENCRYPTION in records)


def _number(file: io.BytesIO) -> int:
    """Seven bits to the byte, lowest first, for as long as the top bit is set."""
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError("an endless number")
