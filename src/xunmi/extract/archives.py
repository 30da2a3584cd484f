"""ZIP and tar archives, and single files that are packed with gzip, bzip2 or xz."""

import bz2
import contextlib
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, cast

from xunmi.extract.document import DAMAGED, PROTECTED, Answer, Document, Member, Raw, Unreadable
from xunmi.extract.formats import DOCUMENT_LIMIT
from xunmi.extract.members import EXPANSION_LIMIT
from xunmi.extract.ranges import PartialFile, fingerprint
from xunmi.extract.signatures import ZIP, ZIP_END, ZIP_FIRST_VOLUME, is_backup
from xunmi.model import reasons

_ENCRYPTED, _SIZES_FOLLOW, _UTF8 = 0x1, 0x8, 0x800
_HEADER = struct.Struct("<6xHH8xIIHH")
# The end record with the longest comment, and so most directories too.
_TAIL_BYTES = 66 << 10
# The number of the volume that holds the end record. The second stands for one that is stated elsewhere.
_ONLY_VOLUME = (b"\0\0", b"\xff\xff")

_PACKERS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_CHUNK_BYTES = 64 << 10


def read_zip(raw: Raw) -> Answer:
    if is_backup(raw.data):  # It has the settings, and the key to the stored passwords.
        return Unreadable(reasons.HOLDS_BACKUP)
    file = PartialFile(raw)
    tail = file.read_at(max(0, file.size - _TAIL_BYTES), _TAIL_BYTES)
    archive = None
    # Without its size, the end of a cut file cannot be found.
    if not file.gap and (raw.size or not raw.cut):
        with contextlib.suppress(zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
            archive = zipfile.ZipFile(file)
    end = tail.rfind(ZIP_END)
    if not file.gap and end >= 0 and tail[end + 4 : end + 6] not in _ONLY_VOLUME:
        names = (Member(member.name) for member in _listed(archive)) if archive else None
        return (
            Document("", members=names, cut=True, reason=reasons.VOLUME)
            if names
            else Unreadable(reasons.VOLUME)
        )
    if archive is None:
        data = raw.data.removeprefix(ZIP_FIRST_VOLUME)
        reason = reasons.VOLUME if len(data) < len(raw.data) else None
        return file.needs() or Document("", members=_from_the_start(data), cut=True, reason=reason)
    return Document("", members=_listed(archive), fingerprint=fingerprint(raw))


def _listed(archive: zipfile.ZipFile) -> Iterator[Member]:
    for entry in archive.infolist():
        if entry.filename.startswith("__MACOSX/"):
            continue
        # The library took a name without the flag for code page 437, which keeps all bytes.
        name = entry.filename if entry.flag_bits & _UTF8 else entry.orig_filename.encode("cp437")
        obstacle = PROTECTED if entry.flag_bits & _ENCRYPTED else None
        yield Member(name, entry.file_size, partial(archive.open, entry), obstacle=obstacle)


def _from_the_start(data: bytes) -> Iterator[Member]:
    """Each member has a header of its own, which serves where the directory is out of reach."""
    at = 0
    while data.startswith(ZIP, at):
        flags, method, packed, size, name_bytes, extra_bytes = _HEADER.unpack_from(data, at)
        at += _HEADER.size
        name = data[at : at + name_bytes]
        start = at + name_bytes + extra_bytes
        at = data.find(ZIP, start) if flags & _SIZES_FOLLOW else start + packed
        at = len(data) if at < 0 else at
        readable = not flags & _ENCRYPTED and method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        opener = partial(_unpack, data[start:at], method) if readable else None
        obstacle = PROTECTED if flags & _ENCRYPTED else None
        yield Member(name, size or None, opener, cut=not size and at >= len(data), obstacle=obstacle)
    if not at:
        raise zipfile.BadZipFile("It has neither a directory nor a first member.")


def _unpack(data: bytes, method: int) -> io.BytesIO:
    if method == zipfile.ZIP_DEFLATED:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, DOCUMENT_LIMIT)
    return io.BytesIO(data)


def read_tar(raw: Raw) -> Document | Unreadable:
    with _unpacked(raw.data) as stream:
        first = stream.read(tarfile.BLOCKSIZE)
    try:
        tarfile.TarInfo.frombuf(first, "latin-1", "strict")
    except tarfile.HeaderError:
        if not raw.data.startswith(tuple(_PACKERS)):
            return DAMAGED
        single = Member(raw.name.rpartition(".")[0], open=partial(_as_far_as_it_goes, raw), cut=raw.cut)
        return Document("", members=[single], fingerprint=fingerprint(raw))
    return Document("", members=_members(raw.data), fingerprint=fingerprint(raw))


def _unpacked(data: bytes) -> IO[bytes]:
    file = io.BytesIO(data)
    for signature, unpack in _PACKERS.items():
        if data.startswith(signature):
            return cast(IO[bytes], unpack(file))
    return file


def _as_far_as_it_goes(raw: Raw) -> IO[bytes]:
    """A packed stream that was cut raises at its end, and would take what came before with it."""
    if not raw.cut:
        return _unpacked(raw.data)
    found = bytearray()
    with _unpacked(raw.data) as stream, contextlib.suppress(EOFError):
        while len(found) < DOCUMENT_LIMIT and (chunk := stream.read(_CHUNK_BYTES)):
            found += chunk
    return io.BytesIO(found)


def _members(data: bytes) -> Iterator[Member]:
    with (
        _unpacked(data) as stream,
        tarfile.open(fileobj=stream, mode="r:", encoding="utf-8", errors="surrogateescape") as archive,
    ):
        for entry in archive:
            name = entry.name.encode("utf-8", "surrogateescape").removeprefix(b"./")
            yield Member(name, entry.size, partial(_open, archive, entry) if entry.isfile() else None)
            # Passing over a member means unpacking it.
            if entry.offset_data + entry.size > EXPANSION_LIMIT:
                raise tarfile.ReadError("It unpacks to too much.")


def _open(archive: tarfile.TarFile, entry: tarfile.TarInfo) -> IO[bytes]:
    return archive.extractfile(entry) or io.BytesIO()
