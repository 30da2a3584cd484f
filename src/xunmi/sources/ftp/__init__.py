"""An FTP or FTPS server as a tree.

From the top down: `FtpTree` hands each call to a `batch`, whose threads borrow from the `pool` the
connections that `dialer` logs in. `listing` and `download` are what the threads do with them.
"""

from collections.abc import Generator, Sequence

from xunmi.errors import SourceError
from xunmi.messages import msg
from xunmi.model.source import Login, Options
from xunmi.sources.batch import Batch
from xunmi.sources.connections import quote
from xunmi.sources.freshness import Freshness
from xunmi.sources.ftp.connection import REFUSED, Connection, explain
from xunmi.sources.ftp.dialer import FtpDialer
from xunmi.sources.ftp.download import Fetcher, ask_number, read_from
from xunmi.sources.ftp.listing import Lister, Style, Survey
from xunmi.sources.ftp.parse import MINUTE, read_stamp
from xunmi.sources.ftp.paths import Paths, find_start, parse_address
from xunmi.sources.pool import Pool
from xunmi.sources.tree import Fetched, FileRequest, FolderRequest, Idle, Item, Listing, do_nothing


class FtpTree:
    """The `Tree` at an ftp:// or ftps:// address. Without a login, it logs in as anonymous.

    Paths are relative to the folder that the login lands in. Symbolic links are left out of listings.
    """

    def __init__(self, address: str, login: Login | None, options: Options) -> None:
        self._address = parse_address(address)
        self._encoding = options.encoding
        self._dialer = FtpDialer(self._address, login, options)
        self._pool = Pool(self._dialer, options.connections)
        self._paths: Paths | None = None
        self._lister: Lister | None = None

    def set_patience(self, seconds: float | None) -> None:
        self._dialer.patience = seconds

    def pinned_certificate(self) -> bytes | None:
        return self._dialer.pinned_certificate()

    def open(self) -> bytes:
        return self._open().start

    def list(
        self, folders: Sequence[FolderRequest], idle: Idle = do_nothing
    ) -> Generator[Listing, None, None]:
        if not folders:
            return
        paths = self._open()
        if self._lister is None:
            survey = Survey(self._dialer.greeting, self._dialer.features or {}, paths.folder(paths.start))
            try:
                self._lister = Lister(paths, self._pool.call(survey.run))
            except REFUSED as error:
                address, cause = self._label(paths.start), explain(error)
                problem = msg("{address} cannot be listed: {cause}.", address=address, cause=cause)
                raise SourceError(problem) from None
            first = folders[0]
            if first.path == paths.start and survey.listing.lines:
                yield self._lister.read(first, survey.listing)
                folders = folders[1:]
        yield from Batch(self._pool, self._lister, folders).run(idle)

    def fetch(self, files: Sequence[FileRequest], idle: Idle = do_nothing) -> Generator[Fetched, None, None]:
        if not files:
            return
        style = self._lister.style if self._lister else Style()
        freshness = Freshness(1 if style.mlsd else MINUTE, in_utc=style.mlsd or style.offset is not None)
        yield from Batch(self._pool, Fetcher(self._open(), freshness), files).run(idle)

    def size(self, path: bytes) -> int | None:
        digits = self._ask("SIZE", path)
        return int(digits) if digits.isdigit() else None

    def stamp(self, path: bytes) -> str:
        return self._ask("MDTM", path)

    def look_up(self, path: bytes) -> Sequence[Item]:
        """A server may answer `MDTM` in UTC or by its own clock."""
        if (modified := read_stamp(self.stamp(path).encode())) is None:
            return []
        name = path.rpartition(b"/")[2]
        return [Item(name, False, None, modified, local_time=local) for local in (False, True)]

    def stream(self, path: bytes, offset: int = 0) -> Generator[bytes, None, None]:
        file = self._open().file(path)
        yield from self._pool.stream(
            self._label(path),
            offset,
            lambda connection: ask_number(connection, "MDTM", file),
            lambda connection, position: read_from(connection, file, position),
        )

    def close(self) -> None:
        self._pool.close()

    def _open(self) -> Paths:
        if self._paths is None:
            try:
                self._paths = self._pool.call(self._find_start)
            except REFUSED as error:
                raise self._dialer.cannot_read(self._address.server, error) from None
        return self._paths

    def _ask(self, verb: str, path: bytes) -> str:
        file = self._open().file(path)
        return self._pool.call(lambda connection: ask_number(connection, verb, file))

    def _find_start(self, connection: Connection) -> Paths:
        return find_start(connection, self._address, self._encoding, self._dialer.home or "")

    def _label(self, path: bytes) -> str:
        return self._address.server + quote(path)
