"""The segments of Tantivy's last commit: whether their files are sound, and which need compaction.

Each ends in a footer: JSON with the CRC-32 of all that comes before, that JSON's length, and a magic number.

Tantivy drops what was deleted only when it merges segments, and it never merges a large one by itself. So
once a segment is worn, its remaining entries are added again, after which it is empty and goes.
"""

import errno
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
import tantivy
from msgspec import Struct

from xunmi.index import fields as f
from xunmi.index.embedded.queries import count_of, integers
from xunmi.index.embedded.schema import SCHEMA
from xunmi.index.tags import UNREAD
from xunmi.messages import known, msg

COMMIT_FILE = "meta.json"

_KINDS = ("idx", "pos", "term", "store", "fast", "fieldnorm")
_ENDING, _MAGIC = struct.Struct("<II"), 1337
_MAX_FOOTER_LENGTH = 50_000
_BYTES_AT_ONCE = 1 << 20
# Any other error, such as too many open files, says nothing about the file.
LOST = (errno.ENOENT, errno.EIO, errno.EISDIR, errno.ENOTDIR)

# Of the whole index, this share may be deleted entries. Each then costs at most six to be added again.
_MAX_DELETED = 1 / 7
_NOT_WORTH_IT = 500
_AT_A_TIME = 500


class Deletes(Struct):
    opstamp: int
    num_deleted_docs: int


class Segment(Struct):
    segment_id: str
    max_doc: int
    """How many entries it has, deleted ones included."""
    deletes: Deletes | None


class _Commit(Struct):
    segments: list[Segment]


def segments_in(description: bytes) -> list[Segment]:
    return msgspec.json.decode(description, type=_Commit).segments


class _Footer(Struct):
    crc: int


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[str, tuple[int, int]] = {}

    def flaw(self, *, thorough: bool) -> str | None:
        """What is wrong, if anything.

        Unless `thorough`, it reads all of a file only if that was written after its commit.
        """
        commit_file = self._folder / COMMIT_FILE
        try:
            while True:
                description = commit_file.read_bytes()
                committed = commit_file.stat().st_mtime_ns
                names = list(_names(segments_in(description)))
                self._seen = {name: state for name in names if (state := self._seen.get(name))}
                flaws = (self._flaw_of(name, committed, thorough) for name in names)
                flaw = next(filter(None, flaws), None)
                # A later commit deletes the files that it no longer needs.
                if not flaw or commit_file.read_bytes() == description:
                    return flaw
        except (OSError, ValueError) as error:
            return _unreadable(COMMIT_FILE, error)

    def _flaw_of(self, name: str, committed: int, thorough: bool) -> str | None:
        path = self._folder / name
        try:
            status = path.stat()
            state = status.st_size, status.st_mtime_ns
            if thorough or self._seen.get(name) != state:
                _check(path, whole=thorough or name in self._seen or status.st_mtime_ns > committed)
                self._seen[name] = state
        except (OSError, ValueError) as error:
            return _unreadable(name, error)
        return None


def _names(segments: list[Segment]) -> Iterator[str]:
    for segment in segments:
        stem = segment.segment_id.replace("-", "")
        yield from (f"{stem}.{kind}" for kind in _KINDS)
        if segment.deletes:
            yield f"{stem}.{segment.deletes.opstamp}.del"


def _check(path: Path, *, whole: bool) -> None:
    with path.open("rb") as file:
        end = file.seek(max(0, file.seek(0, os.SEEK_END) - _ENDING.size))
        length, magic = _ENDING.unpack(file.read().ljust(_ENDING.size)[: _ENDING.size])
        if magic != _MAGIC or length > min(end, _MAX_FOOTER_LENGTH):
            raise ValueError(msg("it is cut short"))
        left = file.seek(end - length)
        footer = msgspec.json.decode(file.read(length), type=_Footer)
        if whole:
            crc = file.seek(0)
            while left and (data := file.read(min(left, _BYTES_AT_ONCE))):
                crc, left = zlib.crc32(data, crc), left - len(data)
            if crc != footer.crc:
                raise ValueError(msg("its checksum is wrong"))


def _unreadable(name: str, error: OSError | ValueError) -> str | None:
    if isinstance(error, OSError):
        return msg("{name}: {cause}", name=name, cause=known(error.strerror)) if error.errno in LOST else None
    return msg("{name}: {cause}", name=name, cause=error)


def worn_entries(searcher: tantivy.Searcher, segments: list[Segment]) -> Iterator[list[int]]:
    """The ids left in the most worn segment, a few at a time."""
    sizes = [segment.max_doc for segment in segments]
    deleted = [segment.deletes.num_deleted_docs if segment.deletes else 0 for segment in segments]
    if sum(deleted) <= _NOT_WORTH_IT:
        return
    # A file is indexed by its name before it is read. What that leaves behind takes next to no room.
    unread = searcher.search(tantivy.Query.term_query(SCHEMA, f.TAGS, UNREAD, "basic"), 1)
    slight = searcher.doc_freq(f.TAGS, UNREAD) - count_of(unread)
    if sum(deleted) - slight <= max(_NOT_WORTH_IT, _MAX_DELETED * (sum(sizes) - slight)):
        return
    worst = max(range(len(segments)), key=lambda number: deleted[number] / sizes[number])
    for start in range(0, sizes[worst], _AT_A_TIME):
        stretch = range(start, min(start + _AT_A_TIME, sizes[worst]))
        ids = integers(searcher, f.ID, [tantivy.DocAddress(worst, at) for at in stretch])
        hits = searcher.search(tantivy.Query.term_set_query(SCHEMA, f.ID, ids), _AT_A_TIME).hits
        # Exactly these places: an entry that was added twice would leave the next segment as worn as this.
        if alive := [place for _, place in hits if place.segment_ord == worst and place.doc in stretch]:
            yield integers(searcher, f.ID, alive)
