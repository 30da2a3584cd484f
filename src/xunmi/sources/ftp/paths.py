"""From an address and a tree's paths to the server's, with guards against links that pass for folders."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote_to_bytes, urlsplit

from msgspec import Struct

from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.sources.connections import cannot_open, quote
from xunmi.sources.ftp.connection import REFUSED, Connection, explain

#: A folder that looks exactly like this many folders of the same name above it is a loop.
ECHOES = 3

#: Servers respell other names in their answer to `PWD`.
_PLAIN_NAME = re.compile(r"[!#-\[\]-~]+(?: +[!#-\[\]-~]+)*")
#: A quotation mark in the name is doubled. The reply may have several lines, with the name in any.
_QUOTED_FOLDER = re.compile(r'257(?:[ -]|-[^"]*\n257 )"((?:[^"]|"")*+)"')


class Address(Struct, frozen=True):
    host: str
    port: int | None
    secure: bool
    folders: tuple[bytes, ...]
    """The way from the login's own folder to the start folder."""
    server: str
    """How messages name the server: `ftp://files.example`."""


def parse_address(address: str) -> Address:
    try:
        parts = urlsplit(address)
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise UsageError(msg("The FTP address has a malformed host or port.")) from None
    if parts.scheme not in ("ftp", "ftps") or not parts.hostname:
        raise UsageError(msg("An FTP address looks like ftp://host/folder/ or ftps://host/folder/."))
    folders: list[bytes] = []
    for name in unquote_to_bytes(parts.path).split(b"/"):
        if name == b"..":
            del folders[-1:]
        elif name not in (b"", b"."):
            folders.append(name)
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return Address(parts.hostname, port, parts.scheme == "ftps", tuple(folders), server)


class Paths(Struct, frozen=True):
    home: str
    """Where the login lands, without a trailing slash."""
    start: bytes
    real_start: str | None
    """What `PWD` says in the start folder, which may itself be reached through a link."""

    def file(self, path: bytes) -> str:
        return self.home + path.decode("latin-1")

    def folder(self, path: bytes) -> str:
        # The slash protects a space at the end of the name, which some servers would strip.
        return self.file(path) + "/"

    def detour(self, path: bytes, pwd_reply: str) -> str | None:
        """The problem, if `PWD` shows that entering `path` took us somewhere else."""
        found = _read_pwd(pwd_reply)
        if found is None or self.real_start is None or not path.startswith(self.start + b"/"):
            return None
        expected = self.real_start + path[len(self.start) :].decode("latin-1")
        if found == expected:
            return None
        ours, theirs = expected.lower().split("/"), found.lower().split("/")
        if len(ours) == len(theirs) and all(
            a == b or not _PLAIN_NAME.fullmatch(a) for a, b in zip(ours, theirs, strict=True)
        ):
            return None
        return reasons.FOLDER_LINK(path=quote(found.encode("latin-1")) or "/")


class LoopGuard:
    """Ends the walk on servers that show a link as a folder and hide it from `PWD` too."""

    def __init__(self) -> None:
        self._digests: dict[bytes, str] = {}

    def is_loop(self, path: bytes, digest: str) -> bool:
        above, _, name = path.rpartition(b"/")
        if b"/" + name + b"/" not in above + b"/":
            return False
        self._digests[path] = digest
        echoes = 0
        while above:
            echoes += above.endswith(b"/" + name) and self._digests.get(above) == digest
            above = above.rpartition(b"/")[0]
        return echoes >= ECHOES


def find_start(connection: Connection, address: Address, encoding: str | None, home: str) -> Paths:
    """Enter the start folder, in whichever encoding the server spells each step of the way."""
    start = b"".join(b"/" + name for name in address.folders)
    if not start:
        return Paths(home, start, home)
    try:
        _enter(connection, home, start)
    except REFUSED as error:
        respelt = None if start.isascii() else _respell(connection, address, encoding, home)
        if respelt is None:
            raise cannot_open(address.server + quote(start), explain(error)) from None
        start = respelt
    return Paths(home, start, current_folder(connection))


def current_folder(connection: Connection) -> str | None:
    return _read_pwd(connection.try_command("PWD") or "")


def _enter(connection: Connection, home: str, path: bytes) -> None:
    connection.ask_about("CWD", f"{home}{path.decode('latin-1')}/")


def _respell(connection: Connection, address: Address, encoding: str | None, home: str) -> bytes | None:
    path = b""
    for name in address.folders:
        for spelling in dict.fromkeys(_spellings(name, encoding)):
            with suppress(*REFUSED):
                _enter(connection, home, path + b"/" + spelling)
                path += b"/" + spelling
                break
        else:
            return None
    return path


def _spellings(name: bytes, encoding: str | None) -> Iterator[bytes]:
    yield name
    for candidate in [encoding] if encoding else ["gb18030", "cp950"]:
        with suppress(UnicodeError):
            yield name.decode("utf-8").encode(candidate)
        # An address copied from an old page is escaped in GBK, while the server may now speak UTF-8.
        with suppress(UnicodeError):
            yield name.decode(candidate).encode("utf-8")


def _read_pwd(reply: str) -> str | None:
    match = _QUOTED_FOLDER.match(reply)
    return match[1].replace('""', '"').rstrip("/") if match else None
