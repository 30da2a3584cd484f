"""What an administrator types as a source, to its kind, its normal address and its login."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes

from msgspec import Struct

from xunmi.crawl.url_filter import read_seeds
from xunmi.errors import UsageError
from xunmi.model.source import Kind, Source
from xunmi.model.urls import resolve
from xunmi.plugins import Plugins
from xunmi.sources.protocols import protocol_for

_URL = re.compile(r"([a-zA-Z][\w+.-]+)://(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]*\]|[^:/@?#]+)(?::\d*)?(?:[/?#]|$)")
_ANONYMOUS = ("anonymous", "ftp")


class ParsedAddress(Struct, frozen=True):
    kind: Kind
    address: str
    user: str | None = None
    password: str | None = None
    name: str | None = None
    """The source that was named instead of an address."""
    seeds: Path | None = None
    """The seed list that was named instead of an address."""

    def __repr__(self) -> str:
        return f"ParsedAddress({self.address!r})"


def parse_source(text: str, plugins: Plugins, known: Sequence[Source] = ()) -> ParsedAddress:
    """`text` may also be the name of a known source, unless it is that of another folder too."""
    if "\0" in text:
        raise UsageError("An address cannot hold a NUL.")
    for source in known:
        if text == source.name and source.kind != Kind.IMPORT and not os.path.isdir(text):
            return ParsedAddress(source.kind, source.address, source.user, name=source.name)
    match = _URL.fullmatch(text.strip())
    if not match or match[1].lower() == "file":
        return _folder(_path_of(text) if match else text)
    scheme, rest = match[1].lower(), match[2]
    user, password, rest = _split_login(rest)
    if not (found := protocol_for(plugins, f"{scheme}://")):
        raise UsageError(
            f"{scheme}:// is not a kind of source. Give an http(s):// or ftp(s):// address, or a folder."
        )
    kind = found[1].kind
    if kind not in (Kind.WEB, Kind.FTP):
        return ParsedAddress(kind, _other_address(scheme, rest, kind), user, password)
    if kind == Kind.FTP:
        rest = rest.replace("#", "%23").replace("?", "%3F").rstrip("/") + "/"
        if (user or "").lower() in _ANONYMOUS and (not password or (user or "").lower() == "anonymous"):
            user = password = None
    # A browser knows nothing of ftps, and would leave its host and its port as they are.
    stand_in = "ws" if scheme == "ftps" else scheme
    address = resolve(f"{stand_in}://{rest}", f"{stand_in}://{rest}")
    if address is None or rest.startswith("/"):
        shown = "That" if user else f"{scheme}://{rest.rstrip('/')}"
        raise UsageError(f"{shown} is not a valid address: its host or its port is wrong.")
    return ParsedAddress(kind, scheme + address.removeprefix(stand_in), user, password)


def _other_address(scheme: str, rest: str, kind: Kind) -> str:
    if re.search(r"(?i)(?:password|pwd)(?:=|%3D)", rest):
        raise UsageError("Put the password before the host, as in an FTP address, or in XUNMI_PASSWORD.")
    if scheme.startswith("sqlite"):
        return f"{scheme}:///{os.path.abspath(rest.removeprefix('/'))}"
    return f"{scheme}://{rest}" if kind == Kind.RECORDS else f"{scheme}://{rest.rstrip('/')}/"


def _split_login(rest: str) -> tuple[str | None, str | None, str]:
    """People paste passwords with / # ? or @ in them. A guess could send one to the wrong host."""
    first = rest.partition("/")[0]
    names_a_host = ":" not in first or re.match(r"localhost|\[|[^:]*\.", first)
    if "@" not in rest or rest.startswith("/") or (_HOST_AND_PORT.match(rest) and names_a_host):
        return None, None, rest
    signs = [sign.start() for sign in re.finditer("@", rest)]
    readings = [at for at in signs if _HOST_AND_PORT.match(rest, at + 1)] or signs[-1:]
    if len(readings) > 1 or _HOST_AND_PORT.match(rest):
        raise UsageError(
            "That address can be read in two ways. Write each @ in its password or path as %40 and each / "
            "in its password as %2F, or leave the password out and put it in XUNMI_PASSWORD."
        )
    name, colon, secret = rest[: readings[0]].partition(":")
    return unquote(name) or None, unquote(secret) if colon else None, rest[readings[0] + 1 :]


def _path_of(file_url: str) -> str:
    path = os.fsdecode(unquote_to_bytes(file_url.partition("://")[2].removeprefix("localhost")))
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path


def _folder(text: str) -> ParsedAddress:
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not text.strip() or not os.path.isdir(path):
        if text.strip() and os.path.exists(path):
            try:
                return ParsedAddress(Kind.WEB, read_seeds(path)[0], seeds=path)
            except UsageError as error:
                raise UsageError(
                    f"{text} is a file, and no seed list. {error} Give its folder, or use: xunmi import"
                ) from None
        raise UsageError(f'There is no folder "{text}". An address starts with http://, https:// or ftp://')
    # A file URL can spell any bytes, which a plain path in the catalog could not.
    return ParsedAddress(Kind.FOLDER, str(path) if _is_text(str(path)) else path.as_uri())


def _is_text(text: str) -> bool:
    return not re.search("[\ud800-\udfff]", text)
