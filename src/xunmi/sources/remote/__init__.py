"""A file server that tells permissions, as a tree: all that SMB and SFTP have in common.

A protocol supplies what `connection` describes. `listing` and `fetching` work with that, and both go down
to a path by `chains`.
"""

import math
from collections.abc import Generator, Sequence
from typing import Generic, TypeVar

from xunmi.model.permissions import Acl, PermissionSet, Root, restriction
from xunmi.model.reasons import Reason
from xunmi.model.source import Source
from xunmi.sources.batch import Batch
from xunmi.sources.connections import Dialer, Refused, cannot_open, explain, quote
from xunmi.sources.pool import Pool
from xunmi.sources.remote.chains import Chains
from xunmi.sources.remote.connection import FileConnection, Node, Start, start_of
from xunmi.sources.remote.fetching import Fetcher
from xunmi.sources.remote.listing import Lister
from xunmi.sources.tree import Fetched, FileRequest, FolderRequest, Idle, Item, Listing, do_nothing

F = TypeVar("F", bound=FileConnection)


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
            lister = Lister(self._chains(), lambda acls: self._restriction(acls, root), share)
            yield from Batch(self._pool, lister, folders).run(idle)

    def fetch(self, files: Sequence[FileRequest], idle: Idle = do_nothing) -> Generator[Fetched, None, None]:
        if files:
            fetcher = Fetcher(self._chains(), self._source.options.bandwidth)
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
        fetcher, file = Fetcher(chains, self._source.options.bandwidth), chains.on_server(path)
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
            raise cannot_open(self._label(self._top), explain(error)) from None
        return self._start

    def _chains(self) -> Chains:
        return Chains(self._top, self._start or self._find_start())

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
