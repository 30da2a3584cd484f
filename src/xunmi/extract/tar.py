"""Tar archives, packed or not, and single files packed with gzip, bzip2 or xz."""

import bz2
import contextlib
import gzip
import io
import lzma
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, cast

from xunmi.extract.document import DAMAGED, Document, Member, Raw, Unreadable
from xunmi.extract.members import EXPANSION_LIMIT
from xunmi.extract.parsers import DOCUMENT_LIMIT
from xunmi.extract.ranges import fingerprint

_PACKERS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_CHUNK_BYTES = 64 << 10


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
