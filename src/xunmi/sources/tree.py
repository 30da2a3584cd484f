"""The interface for sources that are trees of files, and the `Throttle` by which they keep to a bandwidth.

A path is bytes, exactly as the source spells it, absolute within the tree and without a trailing
slash: `b"/pub/a.txt"`. The top is `b""`.
"""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from typing import Protocol, runtime_checkable

import xxhash
from msgspec import Struct, msgpack

from xunmi.model.permissions import PermissionSet, Root
from xunmi.model.reasons import StoredReason

Idle = Callable[[], None]
"""Called on the caller's thread, several times a second, while the source keeps it waiting."""

CHUNK_BYTES = 256 * 1024
#: Under a bandwidth limit, one read takes at most this many seconds' worth.
BURST_SECONDS = 0.05


def do_nothing() -> None:
    """The `Idle` of a caller that has nothing else to do."""


class Item(Struct, frozen=True, gc=False, array_like=True):
    """One line of a listing."""

    name: bytes
    is_folder: bool
    size: int | None = None
    modified: float | None = None
    """Seconds since 1970, rounded down to `precision`."""
    precision: int = 1
    """To how many seconds `modified` is known: 0 (exactly), 1, 60 or 86,400."""
    local_time: bool = False
    """`modified` was read off a clock in an unknown time zone, as if that were UTC."""
    owner_only: bool = False
    """It is for administrators alone, with all that lies in it."""
    permissions: PermissionSet | None = None
    """Who may open it, where those are fewer than may open the source's root."""
    is_mount: bool = False
    """Another file system is mounted on this folder."""
    target: bytes | None = None
    """For a link to a file, the path of that file."""
    skipped: StoredReason | None = None
    """Why it is neither entered nor read, whatever the rules say."""
    offline: bool = False
    """Reading the file would recall it from tape or from a cloud."""


class FolderRequest(Struct, frozen=True, gc=False):
    path: bytes
    digest: str | None = None
    """The digest of the last complete listing, if there is one."""


class Listing(Struct, frozen=True, gc=False):
    """What one folder holds. Only a listing without a `problem` proves that something is gone."""

    path: bytes
    items: Sequence[Item] = ()
    problem: str | None = None
    """Why `items` may lack something, as a clause: "the server answered 550 Permission denied"."""
    digest: str | None = None
    """A hash of the raw listing, for complete listings only."""
    unchanged: bool = False
    """The digest is the one that was asked with, and `items` was left empty."""


def listing_of(request: FolderRequest, items: Sequence[Item], problem: str | None) -> Listing:
    """With a digest of the items, unless there is a problem."""
    if problem:
        return Listing(request.path, items, problem)
    digest = xxhash.xxh3_64_hexdigest(msgpack.encode(items))
    if digest == request.digest:
        return Listing(request.path, digest=digest, unchanged=True)
    return Listing(request.path, items, digest=digest)


class FileRequest(Struct, frozen=True, gc=False):
    path: bytes
    limit: int
    """Read no more bytes than this."""
    modified: float | None = None
    """What the listing said, so that the tree can tell whether the file is fresh."""
    recheck: str | None = None
    """The token from the last fetch: answer `unchanged` if it shows that the file is the same."""
    offset: int = 0


class Fetched(Struct, frozen=True, gc=False):
    path: bytes
    data: bytes = b""
    cut: bool = False
    """The file goes on past the limit."""
    problem: str | None = None
    unchanged: bool = False
    recheck: str | None = None
    """Set when the file is so fresh that another edit could leave its line in the listing the same."""
    modified: float | None = None
    """Of the file that was read, exactly as a listing would say it. None where that costs a request."""


class Tree(Protocol):
    """One session with a source. `SourceError` means that the source as a whole is out of reach."""

    def open(self) -> bytes:
        """Connect, and return the path of the folder that the source starts at."""

    def list(self, folders: Sequence[FolderRequest], idle: Idle = ...) -> Generator[Listing, None, None]:
        """Yield exactly one listing for each folder, in any order, as they arrive."""

    def fetch(self, files: Sequence[FileRequest], idle: Idle = ...) -> Generator[Fetched, None, None]:
        """Yield exactly one answer for each file, in any order, holding few in memory at once."""

    def size(self, path: bytes) -> int | None:
        """The length of a file as it is now, or None where the source cannot say."""

    def stamp(self, path: bytes) -> str:
        """The time of a file's last edit as it is now, in any spelling; empty where the source cannot say."""

    def stream(self, path: bytes, offset: int = 0) -> Generator[bytes, None, None]:
        """Yield a file from `offset` on, in chunks. Closing the generator ends the transfer."""

    def close(self) -> None: ...


@runtime_checkable
class LooksUpFiles(Protocol):
    """Optional for a tree. It spares a download the listing of the file's whole folder."""

    def look_up(self, path: bytes) -> Sequence[Item]:
        """A file's time as it is now: an item for each way to read it, or none if the source cannot say."""


@runtime_checkable
class ChecksPermissions(Protocol):
    """For a tree whose items may have `permissions`, which a download then checks once more."""

    def root(self) -> Root:
        """Who may read the source's root now, and the share that it lies in."""

    def permissions(self, path: bytes) -> PermissionSet | None:
        """What a listing would say of one file now, with nothing taken from a cache. Raises SourceError."""


@runtime_checkable
class RemembersRoot(Protocol):
    """For a tree that `ChecksPermissions`, but whose `root` is too slow to ask its server each time."""

    def forget_root(self) -> None: ...


@runtime_checkable
class GivesUpEarly(Protocol):
    """Optional for a tree on a server. A crawl can sit out a long silence, but a person cannot."""

    def set_patience(self, seconds: float | None) -> None:
        """Before `open`: a silence this long is to raise `SourceStalled`, with no further try.

        None, at any time, brings back the tries and the patience of a crawl.
        """


@runtime_checkable
class HasHostKey(Protocol):
    """For a tree that accepts the first key which its server shows, unless the source has a pin."""

    def host_key(self) -> str | None:
        """The fingerprint to pin, once there is one."""


@runtime_checkable
class HasCertificate(Protocol):
    def pinned_certificate(self) -> bytes | None:
        """In DER, once the server has shown the one that the source's pin names."""


class Throttle:
    """One bandwidth limit, in bytes a second, shared by all connections to a source."""

    def __init__(self, rate: int | None) -> None:
        self._rate = rate
        self._lock = threading.Lock()
        self._paid_until = 0.0
        self.chunk = min(CHUNK_BYTES, max(1, int(rate * BURST_SECONDS))) if rate else CHUNK_BYTES

    def delay(self, count: int) -> float:
        """Account for bytes just read, and return the seconds to wait before reading more."""
        if not self._rate:
            return 0.0
        with self._lock:
            now = time.monotonic()
            self._paid_until = max(self._paid_until, now - BURST_SECONDS) + count / self._rate
            return self._paid_until - now

    def wait(self, count: int, idle: Idle) -> None:
        """Account for bytes just read, and sit the delay out."""
        until = time.monotonic() + self.delay(count)
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 2 * BURST_SECONDS))
            idle()
