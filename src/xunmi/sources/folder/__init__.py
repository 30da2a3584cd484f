"""A folder on this machine as a tree. Listing and reading never follow a link out of it."""

import os
import stat
import sys
from collections.abc import Container, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from xunmi.errors import SourceError
from xunmi.messages import known, msg
from xunmi.model import reasons
from xunmi.model.permissions import Acl, PermissionSet, Root, restriction
from xunmi.model.reasons import Reason
from xunmi.model.windows_acls import WindowsAcl
from xunmi.sources.folder.permissions import MOUNTED_SHARE, AclReader, mounts
from xunmi.sources.tree import (
    CHUNK_BYTES,
    Fetched,
    FileRequest,
    FolderRequest,
    Idle,
    Item,
    Listing,
    Throttle,
    do_nothing,
    listing_of,
)

# Without this, opening a named pipe that has taken a file's place would wait for ever.
_NO_WAITING = getattr(os, "O_NONBLOCK", 0)


def read_root(folder: str) -> Root:
    """Raises OSError for a folder that is not there."""
    real = os.path.realpath(os.fsencode(folder))
    reader, status = AclReader(), os.stat(real)
    return Root(real, reader.read(real, status), reader.share(real, status))


class FolderTree:
    """`excluded` is a folder that is left out wherever it lies: our own home.

    `chosen` is who could read the root when the source's audience was chosen. By default, everybody could.
    """

    def __init__(
        self, root: str, excluded: Path, bandwidth: int | None = None, chosen: Root | None = None
    ) -> None:
        self._chosen = chosen or Root()
        self._reader = AclReader()
        self._throttle = Throttle(bandwidth)
        self._label = root
        self._root = os.path.realpath(os.fsencode(root))
        self._inside = os.path.join(self._root, b"")
        self._excluded = os.path.realpath(os.fsencode(excluded))

    def open(self) -> bytes:
        try:
            os.scandir(self._root).close()
        except OSError as error:
            raise self._out_of_reach(error) from None
        return b""

    def root(self) -> Root:
        try:
            return read_root(os.fsdecode(self._root))
        except OSError as error:
            raise self._out_of_reach(error) from None

    def list(
        self, folders: Sequence[FolderRequest], idle: Idle = do_nothing
    ) -> Generator[Listing, None, None]:
        mount_points = mounts().keys()
        known: dict[bytes, tuple[Acl, ...]] = {}  # Most of these folders have the same ones above them.
        return (self._list(folder, mount_points, known) for folder in folders)

    def fetch(self, files: Sequence[FileRequest], idle: Idle = do_nothing) -> Generator[Fetched, None, None]:
        for request in files:
            try:
                with self._open(request.path) as file:
                    status = os.fstat(file.fileno())
                    size = status.st_size - file.seek(request.offset)
                    data = file.read(request.limit) if size > request.limit else file.read()
                fetched = Fetched(request.path, data, cut=size > request.limit, modified=status.st_mtime)
            except OSError as error:
                fetched = Fetched(request.path, problem=_clause(error))
            yield fetched
            self._throttle.wait(len(fetched.data), idle)

    def size(self, path: bytes) -> int | None:
        return self._status(path).st_size

    def stamp(self, path: bytes) -> str:
        return str(self._status(path).st_mtime_ns)

    def look_up(self, path: bytes) -> Sequence[Item]:
        status = self._status(path)
        return [Item(path.rpartition(b"/")[2], False, status.st_size, status.st_mtime, 0)]

    def stream(self, path: bytes, offset: int = 0) -> Generator[bytes, None, None]:
        with _reading(), self._open(path) as file:
            file.seek(offset)
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def permissions(self, path: bytes) -> PermissionSet | None:
        known: dict[bytes, tuple[Acl, ...]] = {}
        with _reading():
            above = self._acls_down_to(self._real(path.rpartition(b"/")[0]), known)
            return self._restriction(above + self._acls_down_to(self._real(path), known))

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _restriction(self, acls: tuple[Acl, ...]) -> PermissionSet | None:
        found = restriction(acls, self._chosen, self._share)
        # Except on Windows, such a list lies on a share, which may be mounted anywhere below the root.
        if found and sys.platform != "win32" and any(isinstance(acl, WindowsAcl) for acl in acls):
            return restriction(acls, self._chosen, MOUNTED_SHARE)
        return found

    @cached_property
    def _share(self) -> Acl:
        return self._reader.share(self._root, os.stat(self._root))

    def _out_of_reach(self, error: OSError) -> SourceError:
        cause = known(error.strerror or "")
        return SourceError(msg("The folder {path} cannot be read: {cause}.", path=self._label, cause=cause))

    def _status(self, path: bytes) -> os.stat_result:
        with _reading(), self._open(path) as file:
            return os.fstat(file.fileno())

    def _real(self, path: bytes) -> bytes:
        real = os.path.realpath(self._inside + path.lstrip(b"/"))
        if not self._holds(real):
            raise PermissionError(0, reasons.LINK_LEADS_OUT)
        return real

    def _holds(self, real: bytes) -> bool:
        closed = os.path.join(real, b"")
        return closed.startswith(self._inside) and not closed.startswith(os.path.join(self._excluded, b""))

    def _open(self, path: bytes) -> BinaryIO:
        file = open(self._real(path), "rb", opener=lambda name, flags: os.open(name, flags | _NO_WAITING))  # noqa: SIM115
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.close()
            raise PermissionError(0, reasons.SPECIAL_FILE)
        return file

    def _list(
        self, folder: FolderRequest, mount_points: Container[bytes], known: dict[bytes, tuple[Acl, ...]]
    ) -> Listing:
        items, problem = [], None
        try:
            above = self._acls_down_to(real := self._real(folder.path), known)
            with os.scandir(real) as entries:
                for entry in entries:
                    try:
                        if item := self._item(entry, above, mount_points):
                            items.append(item)
                    except FileNotFoundError:
                        continue  # It went while we were listing, or is a dangling link.
                    except OSError as error:
                        problem = _clause(error)
        except OSError as error:
            problem = _clause(error)
        return listing_of(folder, items, problem)

    def _own_acls(self, path: bytes, status: os.stat_result, target: bytes | None) -> tuple[Acl, ...]:
        """A link's target also has those of the folders above it."""
        return self._acls_down_to(path, {}) if target else (self._reader.read(path, status),)

    def _item(
        self, entry: os.DirEntry[bytes], above: tuple[Acl, ...], mount_points: Container[bytes]
    ) -> Item | None:
        """Links to folders are left out: what they lead to inside the root is listed where it really is."""
        path, status, target = entry.path, entry.stat(follow_symlinks=False), None
        if stat.S_ISLNK(status.st_mode):
            path = os.path.realpath(path)
            if not self._holds(path) or not os.path.isfile(path):
                return None
            status = os.stat(path)
            target = b"/" + path.removeprefix(self._inside).replace(os.fsencode(os.sep), b"/")
        elif not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
            return None
        own = self._own_acls(path, status, target)
        # It may have been replaced or rewritten meanwhile. Those permissions are not the old text's.
        now = self._reader.status_now(path, status) if stat.S_ISREG(status.st_mode) else status
        if _version(now) != _version(status):
            if not stat.S_ISREG(now.st_mode):
                return None
            status, own = now, self._own_acls(path, now, target)
        permissions, modified = self._restriction(above + own), status.st_mtime
        if stat.S_ISREG(status.st_mode):
            size = status.st_size
            return Item(entry.name, False, size, modified, 0, permissions=permissions, target=target)
        if entry.path == self._excluded or _is_junction(status):
            return None
        is_mount = entry.path in mount_points if mount_points else os.path.ismount(entry.path)
        return Item(entry.name, True, None, modified, 0, permissions=permissions, is_mount=is_mount)

    def _acls_down_to(self, real: bytes, known: dict[bytes, tuple[Acl, ...]]) -> tuple[Acl, ...]:
        """The root's, each folder's between it and `real`, and that one's own."""
        if real not in known:
            above = self._acls_down_to(os.path.dirname(real), known) if len(real) > len(self._root) else ()
            known[real] = (*above, self._reader.read(real, os.stat(real)))
        return known[real]


def _version(status: os.stat_result) -> tuple[int, int]:
    """Without the inode: a listing on Windows has none, and a mounted share may make them up."""
    return status.st_size, status.st_mtime_ns


def _is_junction(status: os.stat_result) -> bool:
    """A link to a folder that Windows reports as a folder."""
    if sys.platform == "win32":
        return status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _clause(error: OSError) -> str:
    text = error.strerror or str(error)
    return text if isinstance(text, Reason) else reasons.of_os_error(error, text[:1].lower() + text[1:])


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SourceError(msg("The file cannot be read: {cause}.", cause=_clause(error))) from None
