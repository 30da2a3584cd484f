"""Reads files, whole for the index or as a stream, and notices edits that a listing cannot show.

A file that may be that fresh gets a token, which holds its `MDTM` and when we first saw that. Once a
minute has passed on our own clock, any further edit changes the listing, and no token is needed.
"""

import re
import time
from collections.abc import Generator, Iterator, Sequence

from msgspec import Struct

from xunmi.errors import SourceError
from xunmi.messages import msg, translatable
from xunmi.sources.ftp.connection import BROKEN, REFUSED, Connection, cannot_read, explain
from xunmi.sources.ftp.parse import ZONE_STEP, read_stamp
from xunmi.sources.ftp.paths import Paths
from xunmi.sources.ftp.pool import ATTEMPTS, Pool
from xunmi.sources.ftp.transfer import Transfer
from xunmi.sources.tree import Fetched, FileRequest

#: How far a server's clock may be off, in seconds.
CLOCK_ERROR = 300
MAX_ZONE_OFFSET = 14 * 3600
#: `MDTM` counts whole seconds, so it proves nothing about a file that was read this soon after an edit.
SETTLING_SECONDS = 2

#: Seconds that one file for the index may keep a connection waiting.
FETCH_SECONDS = 1800.0

_NUMBER = re.compile(r"213 +(\d{1,18}(?:\.\d{1,18})?)\s*", re.ASCII)
_CUT_OFF = translatable("{address} was cut off, and may have changed since. Download it again.")


class Token(Struct, frozen=True):
    stamp: str
    """The answer to `MDTM`, or empty."""
    first_seen: int
    is_proof: bool
    """The same stamp later means the same contents."""

    def __str__(self) -> str:
        return f"{self.stamp}/{self.first_seen}/{self.is_proof:d}"

    @staticmethod
    def read(text: str | None) -> "Token | None":
        try:
            stamp, first_seen, is_proof = (text or "").split("/")
            return Token(stamp, int(first_seen), is_proof == "1")
        except ValueError:
            return None


class Freshness(Struct, frozen=True):
    precision: int
    """Of the listing's times for recent files."""
    in_utc: bool

    def may_be_fresh(self, modified: float | None, now: float) -> bool:
        doubt = CLOCK_ERROR + (0 if self.in_utc else MAX_ZONE_OFFSET)
        return modified is not None and -doubt <= now - modified <= self.precision + doubt

    def token(self, stamp: str, earlier: Token | None, modified: float | None, now: float) -> Token | None:
        """The token for contents that are known to be current at `now`, if they need one."""
        first_seen = earlier.first_seen if earlier and earlier.stamp == stamp else int(now)
        watched = now - first_seen - 1
        if watched > self.precision or not self.may_be_fresh(modified, now):
            return None
        edited = read_stamp(stamp.encode())
        if edited is None:
            return Token(stamp, first_seen, False)
        # Some servers answer MDTM in local time, so whole zones are left out of the age.
        settled = watched > 1 or (now - edited + SETTLING_SECONDS) % ZONE_STEP > 2 * SETTLING_SECONDS
        return None if settled and self.precision == 1 else Token(stamp, first_seen, settled)


class Fetcher:
    """The `Job` that answers `FileRequest`s."""

    share = 1

    def __init__(self, paths: Paths, freshness: Freshness) -> None:
        self._paths = paths
        self._freshness = freshness

    def give_up(self, request: FileRequest, problem: str) -> Fetched:
        return Fetched(request.path, problem=problem)

    def weigh(self, answer: Fetched) -> int:
        return len(answer.data)

    def work(self, connection: Connection, requests: Sequence[FileRequest]) -> Iterator[tuple[int, Fetched]]:
        for position, request in enumerate(requests):
            try:
                fetched = self._fetch(connection, request)
            except REFUSED as error:
                fetched = self.give_up(request, explain(error))
            yield position, fetched

    def _fetch(self, connection: Connection, request: FileRequest) -> Fetched:
        file = self._paths.file(request.path)
        earlier = Token.read(request.recheck)
        now = time.time()
        recheck = None
        if earlier or self._freshness.may_be_fresh(request.modified, now):
            # Asked before reading, so that an edit during the transfer shows next time.
            stamp = ask_number(connection, "MDTM", file)
            token = self._freshness.token(stamp, earlier, request.modified, now)
            recheck = str(token) if token else None
            if earlier and earlier.is_proof and earlier.stamp == stamp:
                return Fetched(request.path, unchanged=True, recheck=recheck)
        chunks = []
        room = request.limit
        with Transfer(connection, "RETR", file, offset=request.offset, deadline=FETCH_SECONDS) as transfer:
            for chunk in transfer:
                chunks.append(chunk[:room])
                room -= len(chunk)
                if room < 0:
                    break
        return Fetched(request.path, b"".join(chunks), cut=room < 0, recheck=recheck)


def ask_number(connection: Connection, verb: str, file: str) -> str:
    """The answer to `SIZE` or `MDTM`, or an empty string where the server cannot say."""
    match = _NUMBER.fullmatch(connection.try_command(verb, file) or "")
    return match[1] if match else ""


def stream_file(pool: Pool, file: str, offset: int, label: str) -> Generator[bytes, None, None]:
    """Yield a file from `offset` on. A broken transfer is resumed, if the file is known to be the same."""
    position = offset
    version = ""
    failures = 0
    while True:
        resumed_at = position
        try:
            with pool.borrow() as connection:
                pool.stand_aside()
                stamp = ask_number(connection, "MDTM", file)
                if position > offset and (not stamp or stamp != version):
                    raise SourceError(msg(_CUT_OFF, address=label))
                version = stamp
                with Transfer(connection, "RETR", file, offset=position) as transfer:
                    for chunk in transfer:
                        position += len(chunk)
                        yield chunk
            return
        except (*BROKEN, *REFUSED) as error:
            failures = 0 if position > resumed_at else failures + pool.is_to_blame(connection)
            if failures >= ATTEMPTS or isinstance(error, REFUSED):
                raise cannot_read(label, error) from None
