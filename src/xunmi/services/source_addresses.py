"""Parses what an administrator types as a source."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from urllib.parse import unquote, unquote_to_bytes

from msgspec import Struct
from msgspec.structs import replace

from xunmi.crawl.url_filter import read_seeds
from xunmi.errors import UsageError, require
from xunmi.messages import Advice, msg, sentences
from xunmi.model.share_paths import unc_parts, without_quotes
from xunmi.model.source import Kind, Source
from xunmi.model.urls import place_of, resolve
from xunmi.plugins import Plugins
from xunmi.services.server_addresses import (
    invalid_address,
    normal_user,
    server_address,
    unc_as_address,
    with_signs_escaped,
)
from xunmi.sources.plugin import LIBRARIES, protocol_for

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

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(source.kind, source.address, source.user, name=source.name)

    def leads_to(self, source: Source) -> bool:
        """Windows ignores the case of letters, in paths and in users' names."""
        if self.kind == source.kind == Kind.SMB:
            users = ((user or "").lower() for user in (self.user, source.user))
            return place_of(source.address) == place_of(self.address) and len(set(users)) == 1
        return (source.address, source.user) == (self.address, self.user)

    def __repr__(self) -> str:
        return f"ParsedAddress({self.address!r})"


def parse_source(
    text: str, plugins: Plugins, known: Sequence[Source] = (), user: str | None = None
) -> ParsedAddress:
    """`text` may also be the name of a known source, unless it is that of another folder too.

    `user` is for an address that names none. Without one, a UNC path that this machine can open is a folder.
    """
    if (parts := unc_parts(text)) and "\0" not in text and (user or not os.path.isdir(without_quotes(text))):
        text = unc_as_address(parts)
    typed = _parse(text, plugins, known)
    if typed.kind in LIBRARIES:
        require(*LIBRARIES[typed.kind])
    return with_user(typed, user if user and (typed.name or not typed.user) else typed.user)


def with_user(typed: ParsedAddress, user: str | None) -> ParsedAddress:
    if typed.kind == Kind.SFTP and not user:
        raise UsageError(msg("An SFTP address needs a user, as in sftp://li@server/folder"))
    if typed.kind == Kind.FOLDER or (typed.kind == Kind.FTP and (user or "").lower() == "anonymous"):
        user = None
    return replace(typed, user=normal_user(typed.kind, user))


def _parse(text: str, plugins: Plugins, known: Sequence[Source]) -> ParsedAddress:
    if "\0" in text:
        raise UsageError(msg("An address cannot hold a NUL."))
    for source in known:
        if text == source.name and source.kind != Kind.IMPORT and not os.path.isdir(text):
            return ParsedAddress.of(source)
    match = _URL.fullmatch(without_quotes(text))
    if not match or match[1].lower() == "file":
        return _folder(_path_of(text) if match else text)
    scheme, rest = match[1].lower(), match[2]
    user, password, rest = _split_login(with_signs_escaped(rest) if scheme in LIBRARIES else rest)
    if not (found := protocol_for(plugins, f"{scheme}://")):
        raise UsageError(
            msg(
                "{scheme}:// is not a kind of source. Give a folder, or an address that starts with "
                "http(s)://, ftp(s)://, smb:// or sftp://",
                scheme=scheme,
            )
        )
    kind = found[1].kind
    if kind in (Kind.SMB, Kind.SFTP):
        return ParsedAddress(kind, server_address(kind, rest), user, password)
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
        raise invalid_address(None if user else f"{scheme}://{rest.rstrip('/')}")
    return ParsedAddress(kind, scheme + address.removeprefix(stand_in), user, password)


def _other_address(scheme: str, rest: str, kind: Kind) -> str:
    if re.search(r"(?i)(?:password|pwd)(?:=|%3D)", rest):
        raise UsageError(
            msg("The password cannot be given as a parameter of the address."), Advice("move_password")
        )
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
        raise UsageError(msg("That address can be read in two ways."), Advice("escape_password"))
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
                    sentences(msg("{text} is a file, and no seed list.", text=text), error.message),
                    Advice("import_file"),
                ) from None
        raise UsageError(
            msg(
                'There is no folder "{text}". An address starts with http(s)://, ftp(s)://, smb:// or sftp://',
                text=text,
            )
        )
    # A file URL can spell any bytes, which a plain path in the catalog could not.
    is_text = not re.search("[\ud800-\udfff]", str(path))
    return ParsedAddress(Kind.FOLDER, str(path) if is_text else path.as_uri())
