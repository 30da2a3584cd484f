"""ZIP archives: all names, from the directory at the end, and the members that have been fetched."""

import contextlib
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial

from xunmi.extract.document import Answer, Document, Member, Raw
from xunmi.extract.parsers import DOCUMENT_LIMIT
from xunmi.extract.ranges import PartialFile, fingerprint
from xunmi.extract.signatures import ZIP

_ENCRYPTED, _SIZES_FOLLOW, _UTF8 = 0x1, 0x8, 0x800
_HEADER = struct.Struct("<6xHH8xIIHH")
# The end record with the longest comment, and so most directories too.
_TAIL_BYTES = 66 << 10


def read_zip(raw: Raw) -> Answer:
    file = PartialFile(raw)
    file.read_at(max(0, file.size - _TAIL_BYTES), _TAIL_BYTES)
    archive = None
    # Without its size, the end of a cut file cannot be found.
    if not file.gap and (raw.size or not raw.cut):
        with contextlib.suppress(zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError):
            archive = zipfile.ZipFile(file)
    if archive is None:
        return file.needs() or Document("", members=_from_the_start(raw.data), cut=True)
    return Document("", members=_listed(archive), fingerprint=fingerprint(raw))


def _listed(archive: zipfile.ZipFile) -> Iterator[Member]:
    for entry in archive.infolist():
        if entry.filename.startswith("__MACOSX/"):
            continue
        # The library took a name without the flag for code page 437, which keeps all bytes.
        name = entry.filename if entry.flag_bits & _UTF8 else entry.orig_filename.encode("cp437")
        yield Member(name, entry.file_size, partial(archive.open, entry))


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
        yield Member(name, size or None, opener, cut=not size and at >= len(data))
    if not at:
        raise zipfile.BadZipFile("It has neither a directory nor a first member.")


def _unpack(data: bytes, method: int) -> io.BytesIO:
    if method == zipfile.ZIP_DEFLATED:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, DOCUMENT_LIMIT)
    return io.BytesIO(data)
