"""Finding out, on the start folder, how a server is best listed and what its clock shows.

`STAT` needs no data connection and can be pipelined, so a thousand folders cost a few round trips
instead of several thousand. It is used only if it gives the same entries as `LIST`.
"""

import ftplib
import re
import sys
import time
from contextlib import suppress

from msgspec import Struct

from xunmi.sources.ftp.connection import Connection, is_sendable
from xunmi.sources.ftp.dates import DAY, read_stamp
from xunmi.sources.ftp.parse import ListParser, Parsed, parse_mlsd
from xunmi.sources.ftp.ways import Raw, list_here, read_status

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
