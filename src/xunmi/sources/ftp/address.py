"""The parts of an ftp:// or ftps:// address."""

from urllib.parse import unquote_to_bytes, urlsplit

from msgspec import Struct

from xunmi.errors import UsageError
from xunmi.messages import msg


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
