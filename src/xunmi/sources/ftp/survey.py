"""The three ways to get a listing, and the survey that finds which is best on a server.

All of them enter the folder first and then list "here". Servers glob and split the argument of `LIST`
and `STAT`, but take that of `CWD` as it is.

`STAT` needs no data connection and can be pipelined, so a thousand folders cost a few round trips
instead of several thousand. It is used only if it gives the same entries as `LIST`.
"""

import ftplib
import re
import sys
import time
from contextlib import suppress

from msgspec import Struct

from xunmi.model import reasons
from xunmi.sources.ftp.connection import Connection, is_sendable
from xunmi.sources.ftp.parse import DAY, ListParser, Parsed, parse_mlsd, read_stamp
from xunmi.sources.ftp.replies import TooLong, explain
from xunmi.sources.ftp.transfer import Transfer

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
ZONE_STEP = 900
#: UTC, and India to Japan, have no summer time. Elsewhere one file's offset says little about the next.
STEADY_OFFSETS = frozenset([0, *range(22 * ZONE_STEP, 36 * ZONE_STEP + 1, ZONE_STEP)])

#: It lists whole folders however large, with the same code for STAT as for LIST.
_NEVER_CUTS = "220 (vsFTPd "
_MODIFY = re.compile(r"modify=(\d+)", re.IGNORECASE)


class Raw(Struct, frozen=True):
    lines: bytes
    problem: str | None = None


def list_here(connection: Connection, command: str) -> Raw:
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


def read_status(connection: Connection) -> bytes | None:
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

    def __init__(self, greeting: str, features: frozenset[str], folder: str) -> None:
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
        if not self._features & {"MLST", "MLSD"}:
            return None
        try:
            facts = parse_mlsd(list_here(connection, "MLSD").lines)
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
            stated = self._parser.parse(lines)
            if _agree(stated, listed):
                return command
            # The folder may have changed in between.
            if _agree(stated, self._parser.parse(list_here(connection, list_command).lines)):
                return command
        return None

    def _ask_pipelined(self, connection: Connection, command: str) -> bytes | None:
        # One broken connection may be chance. Two are the server's answer to pipelining.
        if self._stat_breaks >= 2:
            return None
        self._stat_breaks += 1
        connection.send([command, "NOOP"])
        lines = read_status(connection)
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
            raw = list_here(connection, command)
            if raw.lines.count(b"\n") > 1 or (raw.lines and command == "LIST"):
                return command, raw
    return "LIST", Raw(b"")


def _agree(one: Parsed, other: Parsed) -> bool:
    names = [{(item.name, item.is_folder) for item in parsed.items + parsed.dots} for parsed in (one, other)]
    return not one.unreadable and names[0] == names[1]
