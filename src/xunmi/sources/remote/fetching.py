"""Reads files in pieces over a `FileConnection`, and notices when one changes meanwhile."""

import time
from collections.abc import Generator, Iterator, Sequence

from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.sources.batch import FileJob
from xunmi.sources.connections import Refused, explain
from xunmi.sources.freshness import Freshness, Token
from xunmi.sources.remote.chains import Chains
from xunmi.sources.remote.connection import PIECE_BYTES, FileConnection, Piece, Span, answer_of, parent_of
from xunmi.sources.tree import Fetched, FileRequest

#: What one connection takes at a time.
FILES_AT_ONCE = 16
#: A file is read in pieces: a small one first, and then up to so many large ones at a time.
FIRST_PIECE_BYTES, PIECES_AT_ONCE = 64 * 1024, 8
#: Under a bandwidth limit, this many seconds' worth is asked for at a time.
_SECONDS_A_PIECE = 0.25


class Fetcher(FileJob):
    def __init__(self, chains: Chains, bandwidth: int | None) -> None:
        self.share = 1 if bandwidth else FILES_AT_ONCE
        self._chains = chains
        self._piece = min(PIECE_BYTES, int(bandwidth * _SECONDS_A_PIECE) + 1) if bandwidth else PIECE_BYTES
        self._at_once = 1 if bandwidth else PIECES_AT_ONCE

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
