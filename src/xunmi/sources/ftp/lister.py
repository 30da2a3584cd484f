"""Listing folders in the way that the survey chose, and deciding whether each listing is complete."""

import ftplib
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from xunmi.model import reasons
from xunmi.sources.ftp.connection import IAC, Connection, is_sendable
from xunmi.sources.ftp.parse import ListParser, Parsed, parse_mlsd
from xunmi.sources.ftp.paths import LoopGuard, Paths
from xunmi.sources.ftp.replies import REFUSED, explain, quote
from xunmi.sources.ftp.survey import Raw, Style, list_here, read_status
from xunmi.sources.tree import FolderRequest, Listing

#: Folders asked for in one write. Their commands must fit the socket's buffers, or both sides would wait.
PIPELINED_FOLDERS = 64
PIPELINED_PATH_BYTES = 700
ITEM_BYTES = 200
#: A doubtful `STAT` of up to this size is kept until it can be believed. A longer one is listed again.
KEPT_STAT_BYTES = 256 * 1024
#: The line for the parent is looked for this far into a listing.
PARENT_LINE_BYTES = 400
#: The name of a link is looked for this far into `name -> target`.
LINK_BYTES = 1024

_PARENT_LINE = re.compile(rb"^(?:d[^\n]* (?:\d\d:\d\d|\d{4}) \.\.\r?|[^ \n]*type=pdir;[^\n]*)\n", re.M | re.I)


class _Doubt(NamedTuple):
    """An answer to `STAT` that proves nothing as yet."""

    length: int
    lines: bytes


class Lister:
    """The `Job` that answers `FolderRequest`s."""

    def __init__(self, paths: Paths, style: Style) -> None:
        self.style = style
        self.share = PIPELINED_FOLDERS if style.stat_command else 1
        self._paths = paths
        self._parser = ListParser(time.time(), style.offset)
        self._loops = LoopGuard()
        self._stat_lines = style.stat_lines

    def give_up(self, request: FolderRequest, problem: str) -> Listing:
        return Listing(request.path, problem=problem)

    def weigh(self, answer: Listing) -> int:
        return len(answer.items) * ITEM_BYTES

    def work(
        self, connection: Connection, requests: Sequence[FolderRequest]
    ) -> Iterator[tuple[int, Listing]]:
        left = dict(enumerate(requests))
        doubts: dict[int, _Doubt] = {}
        yield from self._pipeline(connection, left, doubts)
        # If the longest doubtful STAT turns out to be whole, the others can be believed after all.
        for position in sorted(left, key=lambda at: -doubts[at].length if at in doubts else 0):
            request, doubt = left[position], doubts.get(position)
            try:
                listing = (doubt and self._believe(request, doubt.lines)) or self._list_alone(
                    connection, request, doubt
                )
            except REFUSED as error:
                listing = self.give_up(request, explain(error))
            yield position, listing

    def _pipeline(
        self, connection: Connection, left: dict[int, FolderRequest], doubts: dict[int, _Doubt]
    ) -> Iterator[tuple[int, Listing]]:
        """Answer by `STAT`, removing from `left`, or add to `doubts`."""
        stat = self.style.stat_command
        if not stat:
            return
        folders = {
            position: folder
            for position, request in left.items()
            if len(folder := self._paths.folder(request.path)) <= PIPELINED_PATH_BYTES
            and is_sendable(folder)
            and IAC not in folder
        }
        connection.send(command for folder in folders.values() for command in (f"CWD {folder}", stat, "PWD"))
        for position in folders:
            request = left[position]
            entered = connection.getmultiline()
            if entered.startswith("421"):
                raise ftplib.error_temp(entered)
            lines = read_status(connection) or b""
            # PWD comes last, so that it also shows whether the listing ended where it seemed to.
            place = connection.getmultiline()
            if not place.startswith(("257", "5")):
                raise ftplib.error_reply(place)
            listing: Listing | None
            if not entered.startswith("2"):
                listing = self.give_up(request, explain(ftplib.error_perm(entered)))
            elif detour := self._paths.detour(request.path, place):
                listing = self.give_up(request, detour)
            else:
                listing = self._believe(request, lines)
            if listing is None:
                doubts[position] = _Doubt(lines.count(b"\n"), lines if len(lines) <= KEPT_STAT_BYTES else b"")
            else:
                del left[position]
                yield position, listing

    def _believe(self, request: FolderRequest, lines: bytes) -> Listing | None:
        # STAT has no way to report a failure, and it travels where Telnet's escape may be doubled.
        if not lines or b"\xff" in lines:
            return None
        # Pure-FTPd cuts STAT at a set length without a word, so each new record is checked by LIST.
        if lines.count(b"\n") > self._stat_lines and _digest(lines) != request.digest:
            return None
        listing = self.read(request, Raw(lines))
        return None if listing.problem else listing

    def _list_alone(self, connection: Connection, request: FolderRequest, doubt: _Doubt | None) -> Listing:
        connection.ask_about("CWD", self._paths.folder(request.path))
        # After a STAT, PWD has been asked already.
        if not doubt and (detour := self._paths.detour(request.path, connection.try_command("PWD") or "")):
            return self.give_up(request, detour)
        raw = list_here(connection, "MLSD" if self.style.mlsd else self.style.list_command)
        if not raw.lines and not raw.problem and self.style.shows_dots:
            return self.give_up(request, reasons.EMPTY_LISTING)
        if doubt and not raw.problem and raw.lines.count(b"\n") <= doubt.length:
            self._stat_lines = max(self._stat_lines, doubt.length)
        return self.read(request, raw, connection)

    def read(self, request: FolderRequest, raw: Raw, connection: Connection | None = None) -> Listing:
        """Make a listing of raw lines. Those from `MLSD` need the connection, still in their folder."""
        digest = _digest(raw.lines)
        if self._loops.is_loop(request.path, digest):
            return self.give_up(request, reasons.FOLDER_LOOP)
        if digest == request.digest and not raw.problem:
            return Listing(request.path, digest=digest, unchanged=True)
        if self.style.mlsd and connection:
            parsed = parse_mlsd(raw.lines)
            self._drop_linked_folders(connection, parsed)
        else:
            parsed = self._parser.parse(raw.lines)
        problem = raw.problem
        if parsed.unreadable and not problem:
            problem = reasons.BAD_LISTING(line=quote(parsed.unreadable[0]))
        return Listing(request.path, parsed.items, problem, None if problem else digest)

    def _drop_linked_folders(self, connection: Connection, parsed: Parsed) -> None:
        """`MLSD` may describe a link by its target, where `LIST` shows what it is."""
        if not any(item.is_folder for item in parsed.items):
            return
        with suppress(ftplib.error_perm):
            listed = self._parser.parse(list_here(connection, self.style.list_command).lines)
            links = {
                link[: arrow.start()]
                for link in listed.links
                for arrow in re.finditer(rb" -> |\Z", link[:LINK_BYTES])
            }
            links -= {item.name for item in listed.items}
            parsed.items = [item for item in parsed.items if not (item.is_folder and item.name in links)]


def _digest(lines: bytes) -> str:
    # The line for ".." changes with every change next listener.
    parent = _PARENT_LINE.search(lines, 0, PARENT_LINE_BYTES)
    return xxh3_64_hexdigest(lines[: parent.start()] + lines[parent.end() :] if parent else lines)
