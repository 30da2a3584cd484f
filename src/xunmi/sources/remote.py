"""A file server that tells permissions, as a tree: all that SMB and SFTP have in common.

A protocol supplies a `FileConnection`, whose calls each take many paths and keep their requests in flight
together. No file stays open from one call to the next, so nobody is kept from saving it.
"""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec
import xxhash
from msgspec import Struct

from xunmi.errors import SourceError
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.permissions import Acl, PermissionSet, Root, restriction
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.model.reasons import Reason
from xunmi.model.source import Source
from xunmi.model.urls import origin_of
from xunmi.sources.batch import ITEM_BYTES, Batch
from xunmi.sources.connections import Connection, Dialer, Refused, explain, quote
from xunmi.sources.freshness import Freshness, Token
from xunmi.sources.pool import Pool
from xunmi.sources.tree import Fetched, FileRequest, FolderRequest, Idle, Item, Listing, do_nothing

#: A folder with more entries is listed only that far.
MAX_FOLDER_ENTRIES = 1_000_000
#: What one connection takes at a time. A few folders are not worth a login of their own.
MIN_FOLDERS_AT_ONCE, MAX_FOLDERS_AT_ONCE, FILES_AT_ONCE = 16, 64, 16
#: A file is read in pieces: a small one first, and then up to so many large ones at a time.
FIRST_PIECE_BYTES, PIECE_BYTES, PIECES_AT_ONCE = 64 * 1024, 1024 * 1024, 8
#: Under a bandwidth limit, this many seconds' worth is asked for at a time.
_SECONDS_A_PIECE = 0.25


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


F = TypeVar("F", bound=FileConnection)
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


class _Chains:
    """The nodes from the start folder down to other paths. Each is asked for once in a call of the tree."""

    def __init__(self, top: bytes, start: Start) -> None:
        self.start = start
        self._top = top
        self._known: dict[bytes, tuple[Node, ...] | Reason] = {start.path: (start.node,)}

    def on_server(self, path: bytes) -> bytes:
        return self.start.path + path.removeprefix(self._top)

    def learn(self, connection: FileConnection, paths: Iterable[bytes]) -> None:
        wanted = set()
        for path in paths:
            while len(path) > len(self.start.path) and path not in self._known and path not in wanted:
                wanted.add(path)
                path = parent_of(path)
        ordered = sorted(wanted, key=len)
        for path, node in zip(ordered, connection.describe(ordered), strict=True):
            above = self._known[parent_of(path)]
            if isinstance(above, Reason):
                self._known[path] = above
            elif isinstance(node, Refused):
                self._known[path] = explain(node)
            else:
                self._known[path] = _why_not_entered(node, above) or (*above, node)

    def down_to(self, path: bytes) -> tuple[Node, ...] | Reason:
        """Or why the path is not to be used, such as a link on the way."""
        return self._known.get(path, reasons.OUTSIDE)


def _why_not_entered(node: Node, above: Sequence[Node]) -> Reason | None:
    """Some servers follow the links of their own file system, and show them as folders."""
    is_loop = node.identity is not None and any(node.identity == each.identity for each in above)
    return node.skipped or (reasons.FOLDER_LOOP if is_loop else None)


class _Lister:
    """The `Job` that answers `FolderRequest`s."""

    def __init__(
        self, chains: _Chains, restrict: Callable[[tuple[Acl, ...]], PermissionSet | None], share: int
    ) -> None:
        self.share = min(MAX_FOLDERS_AT_ONCE, max(MIN_FOLDERS_AT_ONCE, share))
        self._chains = chains
        self._restrict = restrict

    def give_up(self, request: FolderRequest, problem: str) -> Listing:
        return Listing(request.path, problem=problem)

    def weigh(self, answer: Listing) -> int:
        return len(answer.items) * ITEM_BYTES

    def work(
        self, connection: FileConnection, requests: Sequence[FolderRequest]
    ) -> Iterator[tuple[int, Listing]]:
        paths = [self._chains.on_server(request.path) for request in requests]
        self._chains.learn(connection, paths)
        chains = {}
        for position, path in enumerate(paths):
            if isinstance(chain := self._chains.down_to(path), Reason):
                yield position, self.give_up(requests[position], chain)
            else:
                chains[position] = chain
        folders = connection.list_folders([paths[position] for position in chains])
        for (position, chain), folder in zip(chains.items(), folders, strict=True):
            yield position, self._listing(requests[position], chain, folder, connection.precision)

    def _listing(
        self, request: FolderRequest, chain: tuple[Node, ...], folder: Folder, precision: int
    ) -> Listing:
        above, items, problem = tuple(node.acl for node in chain), [], folder.problem
        sets = {acl: self._restrict((*above, acl)) for acl in {node.acl for node in folder.nodes}}
        for node in folder.nodes:
            if not node.name or b"/" in node.name or b"\0" in node.name:
                problem = reasons.BAD_LISTING(line=quote(node.name))
                continue
            skipped = _why_not_entered(node, chain) if node.is_folder else node.skipped
            items.append(
                Item(
                    node.name,
                    node.is_folder,
                    None if node.is_folder else node.size,
                    node.modified,
                    precision,
                    permissions=sets[node.acl],
                    skipped=skipped.stored if skipped else None,
                    offline=node.offline,
                )
            )
        if problem:
            return Listing(request.path, items, problem)
        digest = xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode(items))
        if digest == request.digest:
            return Listing(request.path, digest=digest, unchanged=True)
        return Listing(request.path, items, digest=digest)


class _Fetcher:
    """The `Job` that answers `FileRequest`s."""

    def __init__(self, chains: _Chains, bandwidth: int | None) -> None:
        self.share = 1 if bandwidth else FILES_AT_ONCE
        self._chains = chains
        self._piece = min(PIECE_BYTES, int(bandwidth * _SECONDS_A_PIECE) + 1) if bandwidth else PIECE_BYTES
        self._at_once = 1 if bandwidth else PIECES_AT_ONCE

    def give_up(self, request: FileRequest, problem: str) -> Fetched:
        return Fetched(request.path, problem=problem)

    def weigh(self, answer: Fetched) -> int:
        return len(answer.data)

    def work(
        self, connection: FileConnection, requests: Sequence[FileRequest]
    ) -> Iterator[tuple[int, Fetched]]:
        paths = [self._chains.on_server(request.path) for request in requests]
        self._chains.learn(connection, map(parent_of, paths))
        spans, now = {}, time.time()
        for position, (path, request) in enumerate(zip(paths, requests, strict=True)):
            if isinstance(chain := self._chains.down_to(parent_of(path)), Reason):
                yield position, self.give_up(request, chain)
            else:
                spans[position] = Span(path, request.offset, self._first_length(request.limit + 1))
        for (position, span), first in zip(spans.items(), connection.read([*spans.values()]), strict=True):
            request = requests[position]
            try:
                fetched = self._complete(connection, request, span.path, answer_of(first), now)
            except Refused as error:
                fetched = self.give_up(request, explain(error))
            yield position, fetched

    def read_from(self, connection: FileConnection, path: bytes, offset: int) -> Generator[bytes, None, None]:
        first = answer_of(connection.read([Span(path, offset, self._first_length(PIECE_BYTES))])[0])
        yield from self._pieces(connection, path, offset, first, None)

    def _first_length(self, wanted: int) -> int:
        return min(FIRST_PIECE_BYTES, self._piece, wanted)

    def _complete(
        self, connection: FileConnection, request: FileRequest, path: bytes, first: Piece, now: float
    ) -> Fetched:
        end = request.offset + request.limit + 1
        data = b"".join(self._pieces(connection, path, request.offset, first, end))
        token = None
        if connection.precision:
            freshness, earlier = Freshness(connection.precision, in_utc=True), Token.read(request.recheck)
            token = freshness.token(str(first.modified), first.modified, earlier, first.modified, now)
        cut, recheck = len(data) > request.limit, str(token) if token else None
        return Fetched(request.path, data[: request.limit], cut=cut, recheck=recheck, modified=first.modified)

    def _pieces(
        self, connection: FileConnection, path: bytes, offset: int, first: Piece, end: int | None
    ) -> Iterator[bytes]:
        """`first`, and what follows it in the same version of the file."""
        end = min(each for each in (end, first.size, 1 << 63) if each is not None)
        if first.data:
            yield first.data
        offset, count = offset + len(first.data), 1
        while first.data and offset < end:
            length = min(self._piece, connection.longest_read)
            spans = [Span(path, at, min(length, end - at)) for at in range(offset, end, length)[:count]]
            for span, answer in zip(spans, connection.read(spans), strict=True):
                piece = answer_of(answer)
                if (piece.size, piece.modified) != (first.size, first.modified):
                    raise Refused(reasons.CHANGED_WHILE_READ)
                if not piece.data:
                    return
                offset += len(piece.data)
                yield piece.data
                if len(piece.data) < span.length:
                    break
            count = min(2 * count, self._at_once)


class RemoteTree(Generic[F]):
    """Paths begin with that of the source's address, as it is spelled there."""

    def __init__(self, source: Source, dialer: Dialer[F]) -> None:
        self._source = source
        self._top = start_of(source)
        self._pool = Pool(dialer, source.options.connections)
        self._start: Start | None = None
        self._share: Acl | None = None

    def set_patience(self, seconds: float | None) -> None:
        self._pool.dialer.patience = seconds

    def open(self) -> bytes:
        self._find_start()
        return self._top

    def root(self) -> Root:
        """As `open` has just found it. The share's own permissions are asked for once in a session."""
        start = self._start or self._find_start()
        if self._share is None:
            self._share = self._pool.call(lambda connection: connection.share_acl())
        return Root(acl=start.node.acl, share=self._share, above=start.above)

    def forget_root(self) -> None:
        self._start = self._share = None

    def list(
        self, folders: Sequence[FolderRequest], idle: Idle = do_nothing
    ) -> Generator[Listing, None, None]:
        if folders:
            root, share = self.root(), math.ceil(len(folders) / self._pool.size)
            lister = _Lister(self._chains(), lambda acls: self._restriction(acls, root), share)
            yield from Batch(self._pool, lister, folders).run(idle)

    def fetch(self, files: Sequence[FileRequest], idle: Idle = do_nothing) -> Generator[Fetched, None, None]:
        if files:
            fetcher = _Fetcher(self._chains(), self._source.options.bandwidth)
            yield from Batch(self._pool, fetcher, files).run(idle)

    def size(self, path: bytes) -> int | None:
        return self._chain(path)[-1].size

    def stamp(self, path: bytes) -> str:
        return str(self._chain(path)[-1].modified or "")

    def look_up(self, path: bytes) -> Sequence[Item]:
        node, precision = self._chain(path)[-1], self._pool.call(lambda connection: connection.precision)
        return [Item(path.rpartition(b"/")[2], False, node.size, node.modified, precision)]

    def permissions(self, path: bytes) -> PermissionSet | None:
        self._find_start()
        return self._restriction(tuple(node.acl for node in self._chain(path)), self.root())

    def stream(self, path: bytes, offset: int = 0) -> Generator[bytes, None, None]:
        def version_of(connection: F) -> str:
            node = self._ask_chain(connection, path)[-1]
            return f"{node.size} {node.modified}" if node.modified else ""

        chains = self._chains()
        fetcher, file = _Fetcher(chains, self._source.options.bandwidth), chains.on_server(path)
        yield from self._pool.stream(
            self._label(path),
            offset,
            version_of,
            lambda connection, at: fetcher.read_from(connection, file, at),
        )

    def close(self) -> None:
        self._pool.close()

    def _restriction(self, acls: tuple[Acl, ...], root: Root) -> PermissionSet | None:
        return restriction(acls, self._source.root, root.share, root.above)

    def _find_start(self) -> Start:
        try:
            self._start = self._pool.call(lambda connection: connection.find_start(self._top))
        except Refused as error:
            address, cause = self._label(self._top), explain(error)
            raise SourceError(
                msg("{address} cannot be opened: {cause}.", address=address, cause=cause)
            ) from None
        return self._start

    def _chains(self) -> _Chains:
        return _Chains(self._top, self._start or self._find_start())

    def _chain(self, path: bytes) -> tuple[Node, ...]:
        self._chains()  # It may need a connection of its own.
        try:
            return self._pool.call(lambda connection: self._ask_chain(connection, path))
        except Refused as error:
            raise self._pool.dialer.cannot_read(self._label(path), error) from None

    def _ask_chain(self, connection: F, path: bytes) -> tuple[Node, ...]:
        chains = self._chains()
        chains.learn(connection, [file := chains.on_server(path)])
        if isinstance(chain := chains.down_to(file), Reason):
            raise Refused(chain)
        return chain

    def _label(self, path: bytes) -> str:
        return self._pool.dialer.server + quote(path)
