"""Reads files, whole for the index or as a stream. `MDTM` is the stamp for their `Freshness`."""

import re
import time
from collections.abc import Generator, Iterator, Sequence

from xunmi.sources.batch import FileJob
from xunmi.sources.freshness import Freshness, Token
from xunmi.sources.ftp.connection import REFUSED, Connection, explain
from xunmi.sources.ftp.parse import read_stamp
from xunmi.sources.ftp.paths import Paths
from xunmi.sources.ftp.transfer import Transfer
from xunmi.sources.tree import Fetched, FileRequest

#: Seconds that one file for the index may keep a connection waiting.
FETCH_SECONDS = 1800.0

_NUMBER = re.compile(r"213 +(\d{1,18}(?:\.\d{1,18})?)\s*", re.ASCII)


class Fetcher(FileJob):
    share = 1

    def __init__(self, paths: Paths, freshness: Freshness) -> None:
        self._paths = paths
        self._freshness = freshness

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
            token = self._freshness.token(stamp, read_stamp(stamp.encode()), earlier, request.modified, now)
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
