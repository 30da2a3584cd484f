"""What a protocol supplies for a `RemoteTree`.

Each call of a `FileConnection` takes many paths and keeps their requests in flight together. No file stays
open from one call to the next, so nobody is kept from saving it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from xunmi.model.permissions import Acl
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.model.reasons import Reason
from xunmi.model.source import Source
from xunmi.model.urls import origin_of
from xunmi.sources.connections import Connection, Refused

#: A folder with more entries is listed only that far.
MAX_FOLDER_ENTRIES = 1_000_000
#: No span is longer.
PIECE_BYTES = 1024 * 1024


class Node(Struct, gc=False):
    """A file or a folder, as the server describes it."""

    name: bytes
    is_folder: bool
    size: int | None
    modified: float | None
    acl: Acl = OPEN_TO_ALL
    skipped: Reason | None = None
    """Why it is neither entered nor read."""
    offline: bool = False
    identity: object = None
    """The same only for the same folder, where the server can tell."""


class Folder(NamedTuple):
    nodes: list[Node]
    problem: Reason | None = None


class Span(NamedTuple):
    path: bytes
    offset: int
    length: int


class Piece(NamedTuple):
    data: bytes
    """It may be shorter than asked for. Only at the end of the file is it empty."""
    size: int | None
    modified: float | None


class Start(NamedTuple):
    """The way to a source's start folder."""

    path: bytes
    """As the connection's other calls take it."""
    above: tuple[Acl, ...]
    """Of the folders that a user passes through."""
    node: Node


class FileConnection(Connection, Protocol):
    """Answers come in the order of the requests."""

    precision: int
    """As for an `Item`."""

    @property
    def longest_read(self) -> int:
        """How many bytes a span may have now."""

    def find_start(self, path: bytes) -> Start:
        """`path` is that of the source's address. It alone may lead through links. Raises `Refused`."""

    def share_acl(self) -> Acl: ...

    def describe(self, paths: Sequence[bytes]) -> list[Node | Refused]:
        """A link is described, and not what it leads to."""

    def list_folders(self, paths: Sequence[bytes]) -> Iterator[Folder]: ...

    def read(self, spans: Sequence[Span]) -> list[Piece | Refused]:
        """A link is refused."""


T = TypeVar("T")


def answer_of(answer: T | Refused) -> T:
    if isinstance(answer, Refused):
        raise answer
    return answer


def start_of(source: Source) -> bytes:
    return unquote_to_bytes(source.address.removeprefix(origin_of(source.address))).rstrip(b"/")


def parent_of(path: bytes) -> bytes:
    return path.rpartition(b"/")[0]


def paths_above(path: bytes) -> list[bytes]:
    """From the top, which is `b""`, down to the parent."""
    return [path[:at] for at, byte in enumerate(path) if byte == ord("/")]
