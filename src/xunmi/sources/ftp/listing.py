"""Listing folders: the three ways, the survey that finds a server's best, and whether a listing is complete.

All of them enter the folder first and then list "here". Servers glob and split the argument of `LIST`
and `STAT`, but take that of `CWD` as it is.

`STAT` needs no data connection and can be pipelined, so a thousand folders cost a few round trips
instead of several thousand. It is used only if it gives the same entries as `LIST`.
"""

import ftplib
import re
import sys
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from xunmi.model import reasons
from xunmi.sources.batch import FolderJob
from xunmi.sources.connections import quote
from xunmi.sources.freshness import ZONE_STEP
from xunmi.sources.ftp.connection import IAC, REFUSED, Connection, TooLong, explain, is_sendable
from xunmi.sources.ftp.parse import DAY, ListParser, Parsed, parse_mlsd, read_stamp
from xunmi.sources.ftp.paths import LoopGuard, Paths
from xunmi.sources.ftp.transfer import Transfer
from xunmi.sources.tree import FolderRequest, Listing

#: About a million entries. Lines are counted too, since each takes memory however short it is.
LISTING_BYTES = 128 * 1024 * 1024
LISTING_LINES = 2_000_000
LISTING_SECONDS = 900.0
#: Where Pure-FTPd stops by default. It says so in whatever language it was built for.
USUAL_CUT = 10_000

_ADMITS_FAILURE = re.compile(r"fail|truncat|unable|denied|can(?:no|')t|could ?n[o']t|out of memory", re.I)
_QUOTED_PATH = re.compile('".*"')
_SAYS_EMPTY = re.compile(r"[45]50 no files found", re.IGNORECASE)

#: A server that leaves a pipelined command unanswered for this many seconds has thrown it away.
PIPELINE_SECONDS = 5.0
#: Given a bare "-a", ProFTPD lists the folder of that name where there is one.
ALL_HERE = "-a ."
#: UTC, and India to Japan, have no summer time. Elsewhere one file's offset says little about the next.
STEADY_OFFSETS = frozenset([0, *range(22 * ZONE_STEP, 36 * ZONE_STEP + 1, ZONE_STEP)])

#: It lists whole folders however large, with the same code for STAT as for LIST.
_NEVER_CUTS = "220 (vsFTPd "
_MODIFY = re.compile(r"modify=(\d+)", re.IGNORECASE)

#: Folders asked for in one write. Their commands must fit the socket's buffers, or both sides would wait.
PIPELINED_FOLDERS = 64
PIPELINED_PATH_BYTES = 700
#: A doubtful `STAT` of up to this size is kept until it can be believed. A longer one is listed again.
KEPT_STAT_BYTES = 256 * 1024
#: The line for the parent is looked for this far into a listing.
PARENT_LINE_BYTES = 400
#: The name of a link is looked for this far into `name -> target`.
LINK_BYTES = 1024

_PARENT_LINE = re.compile(rb"^(?:d[^\n]* (?:\d\d:\d\d|\d{4}) \.\.\r?|[^ \n]*type=pdir;[^\n]*)\n", re.M | re.I)


class Raw(Struct, frozen=True):
    lines: bytes
    problem: str | None = None


def _list_here(connection: Connection, command: str) -> Raw:
    """List the current folder by `MLSD` or a form of `LIST`, over a data connection."""
    lines = bytearray()
    try:
        with Transfer(connection, command, deadline=LISTING_SECONDS) as transfer:
            for chunk in transfer:
                lines += chunk
                if len(lines) > LISTING_BYTES:
                    raise TooLong(reasons.TOO_MANY_BYTES(limit=f"{LISTING_BYTES:,}"))
    except ftplib.error_perm as error:
        if _SAYS_EMPTY.match(str(error)):
            return Raw(b"")
        raise
    _count_lines(connection, lines)
    # vsftpd and Pure-FTPd report an unreadable folder or a cut listing under the code for success.
    for line in transfer.outcome.split("\n"):
        if _ADMITS_FAILURE.search(_QUOTED_PATH.sub("", line)):
            return Raw(bytes(lines), explain(ftplib.error_reply(line)))
    if str(USUAL_CUT) in transfer.outcome.split() and lines.count(b"\n") == USUAL_CUT:
        return Raw(bytes(lines), reasons.CUT_LISTING(limit=f"{USUAL_CUT:,}"))
    return Raw(bytes(lines))


def _read_status(connection: Connection) -> bytes | None:
    """Read the reply to a `STAT`, and return the listing in it, if it has one."""
    reply = connection.read_reply(LISTING_BYTES, LISTING_SECONDS)
    if reply.startswith(b"421"):
        raise ftplib.error_temp(reply.decode("latin-1"))
    if not reply.startswith((b"211-", b"212-", b"213-")):
        return None
    lines = reply[reply.index(b"\n") + 1 : reply.rindex(b"\n", 0, -1) + 1]
    _count_lines(connection, lines)
    for margin in (reply[:4], b" "):
        if lines.startswith(margin):
            lines = lines[len(margin) :].replace(b"\n" + margin, b"\n")
    return lines


def _count_lines(connection: Connection, lines: bytes | bytearray) -> None:
    if len(lines) > LISTING_LINES and max(lines.count(b"\n"), lines.count(b"\r")) > LISTING_LINES:
        connection.close()
        raise TooLong(reasons.TOO_MANY_LINES(limit=f"{LISTING_LINES:,}"))


class Style(Struct, frozen=True):
    list_command: str = "LIST"
    stat_command: str | None = None
    mlsd: bool = False
    shows_dots: bool = False
    """Even an empty folder has lines, for `.` and `..`."""
    offset: int | None = None
    """Seconds by which the times in `LIST` and `STAT` are ahead of UTC."""
    stat_lines: int = 0
    """`STAT` is known to give this many lines without cutting the listing short."""


class Survey:
    """Keeps what it has learnt when a connection breaks, so that `run` can be tried on another."""

    def __init__(self, greeting: str, features: Container[str], folder: str) -> None:
        self._never_cuts = greeting.startswith(_NEVER_CUTS)
        self._features = features
        self._folder = folder
        self._stat_breaks = 0
        self._parser = ListParser(time.time())
        self.listing = Raw(b"")
        """The start folder by `LIST`, unless `MLSD` was chosen. It need not be asked for again."""

    def run(self, connection: Connection) -> Style:
        connection.ask_about("CWD", self._folder)
        command, raw = _list_with_dot_files(connection)
        listed = self._parser.parse(raw.lines)
        stat_command = None
        if not listed.unreadable and (listed.items or listed.dots):
            stat_command = self._find_stat(connection, command, raw, listed)
        if not stat_command and (style := self._try_mlsd(connection, command, listed)):
            return style
        offset = self._find_offset(connection, listed)
        self.listing = raw
        lines = sys.maxsize if self._never_cuts else 0 if raw.problem else raw.lines.count(b"\n")
        return Style(command, stat_command, False, bool(listed.dots), offset, lines)

    def _try_mlsd(self, connection: Connection, list_command: str, listed: Parsed) -> Style | None:
        if "MLST" not in self._features and "MLSD" not in self._features:
            return None
        try:
            facts = parse_mlsd(_list_here(connection, "MLSD").lines)
        except ftplib.error_perm as error:
            # Where ProFTPD cannot read a folder, only MLSD says so. LIST calls it empty.
            is_unreadable = str(error).startswith("550") and not listed.items and not listed.dots
            return Style(list_command, mlsd=True) if is_unreadable else None
        if facts.unreadable or (listed.items and not facts.items):
            return None
        return Style(list_command, mlsd=True, shows_dots=bool(facts.dots))

    def _find_stat(self, connection: Connection, list_command: str, raw: Raw, listed: Parsed) -> str | None:
        commands = [f"STAT {ALL_HERE}"] if list_command != "LIST" else []
        if not listed.dots:
            # Such a server may have ignored the option to LIST, and yet refuse it here.
            commands.append("STAT .")
        for command in commands:
            lines = self._ask_pipelined(connection, command)
            if not lines:
                continue
            if lines == raw.lines:
                return command
            if _agree(stated := self._parser.parse(lines), listed):
                return command
            # The folder may have changed in between.
            if _agree(stated, self._parser.parse(_list_here(connection, list_command).lines)):
                return command
        return None

    def _ask_pipelined(self, connection: Connection, command: str) -> bytes | None:
        # One broken connection may be chance. Two are the server's answer to pipelining.
        if self._stat_breaks >= 2:
            return None
        self._stat_breaks += 1
        connection.send([command, "NOOP"])
        lines = _read_status(connection)
        connection.read_reply(deadline=PIPELINE_SECONDS)
        self._stat_breaks = 0
        return lines

    def _find_offset(self, connection: Connection, listed: Parsed) -> int | None:
        has_facts = "MLST" in self._features
        for item in [*listed.items, *listed.dots[:1]]:
            name = item.name.decode("latin-1")
            if item.modified is None or item.precision == DAY or not is_sendable(name):
                continue
            if item.is_folder and not has_facts:
                continue
            reply = connection.try_command("MLST" if has_facts else "MDTM", self._folder + name) or ""
            stamp = match[1] if (match := _MODIFY.search(reply)) else reply[4:]
            exact = read_stamp(stamp.encode("latin-1"))
            if exact is None:
                return None
            offset = round((item.modified - exact) / ZONE_STEP) * ZONE_STEP
            # vsftpd can be set to local time, and then answers MDTM in it too: agreement proves nothing.
            return offset if offset in STEADY_OFFSETS and (offset or has_facts) else None
        return None


def _list_with_dot_files(connection: Connection) -> tuple[str, Raw]:
    # A server that knows no options looks for a file of that name, and finds nothing.
    for command in (f"LIST {ALL_HERE}", "LIST"):
        with suppress(ftplib.error_perm):
            raw = _list_here(connection, command)
            if raw.lines.count(b"\n") > 1 or (raw.lines and command == "LIST"):
                return command, raw
    return "LIST", Raw(b"")


def _agree(one: Parsed, other: Parsed) -> bool:
    names = [{(item.name, item.is_folder) for item in parsed.items + parsed.dots} for parsed in (one, other)]
    return not one.unreadable and names[0] == names[1]


class _Doubt(Struct, frozen=True):
    """An answer to `STAT` that proves nothing as yet."""

    length: int
    lines: bytes


class Lister(FolderJob):
    def __init__(self, paths: Paths, style: Style) -> None:
        self.style = style
        self.share = PIPELINED_FOLDERS if style.stat_command else 1
        self._paths = paths
        self._parser = ListParser(time.time(), style.offset)
        self._loops = LoopGuard()
        self._stat_lines = style.stat_lines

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
                believed = self._believe(request, doubt.lines) if doubt else None
                listing = believed or self._list_alone(connection, request, doubt)
            except REFUSED as error:
                listing = self.give_up(request, explain(error))
            yield position, listing

    def _pipeline(
        self, connection: Connection, left: dict[int, FolderRequest], doubts: dict[int, _Doubt]
    ) -> Iterator[tuple[int, Listing]]:
        """Answer by `STAT`, removing from `left`, or add to `doubts`."""
        if not (stat := self.style.stat_command):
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
            lines = _read_status(connection) or b""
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
        raw = _list_here(connection, "MLSD" if self.style.mlsd else self.style.list_command)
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
            listed = self._parser.parse(_list_here(connection, self.style.list_command).lines)
            links = {
                link[: arrow.start()]
                for link in listed.links
                for arrow in re.finditer(rb" -> |\Z", link[:LINK_BYTES])
            }
            links -= {item.name for item in listed.items}
            parsed.items = [item for item in parsed.items if not (item.is_folder and item.name in links)]


def _digest(lines: bytes) -> str:
    # The line for ".." changes with every change in a neighbouring folder.
    parent = _PARENT_LINE.search(lines, 0, PARENT_LINE_BYTES)
    return xxh3_64_hexdigest(lines[: parent.start()] + lines[parent.end() :] if parent else lines)
