"""Reads files, whole for the index or as a stream, and notices edits that a listing cannot show.

A file that may be that fresh gets a token, which holds its `MDTM` and when we first saw that. Once a
minute has passed on our own clock, any further edit changes the listing, and no token is needed.
"""

import re
import time
from collections.abc import Generator, Iterator, Sequence

from msgspec import Struct

from xunmi.sources.ftp.connection import REFUSED, Connection, explain
from xunmi.sources.ftp.parse import ZONE_STEP, read_stamp
from xunmi.sources.ftp.paths import Paths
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


def read_from(connection: Connection, file: str, offset: int) -> Generator[bytes, None, None]:
    with Transfer(connection, "RETR", file, offset=offset) as transfer:
        yield from transfer
