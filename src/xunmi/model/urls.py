"""Addresses in their one normal form, and the readable path and name inside them."""

import re
import unicodedata
from contextlib import suppress
from urllib.parse import quote_from_bytes, unquote_to_bytes, urlsplit

import ada_url

from xunmi.model.names import is_plausible_utf8

INTERNAL_SCHEMES = ("file:", "smb:", "sftp:")
"""Outsiders are not told such addresses, and cannot search for the names of their servers."""

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_CREDENTIALS = re.compile(r"^([a-zA-Z][\w+.-]*://)[^/?#]*@")
# Nearly every address, which this takes apart five times quicker than `urlsplit`.
_PLAIN_ADDRESS = re.compile(r"[a-z]+://[a-z0-9.:-]*(/[^?#\t\r\n]*)(?:\?([^#\t\r\n]*))?")
_ROUTE = re.compile(r"(?:!/?+|/)[^#]+")
_PLAIN_SCHEMES = {"https": "http", "ftps": "ftp"}
_SEGMENT = re.compile(rb"[^/?]+")
_MAY_BE_GBK = re.compile("[\x80-\u07ff\ufffd]")
_IN_GB2312 = re.compile(rb"(?:[\x00-\x7f]|[\xa1-\xf7][\xa1-\xfe])*")
_PLAIN_PATH = re.compile(rb"[\w./~-]*")


def resolve(base: str, reference: str) -> str | None:
    """The address that a browser would go to, without credentials; None if there is none.

    A fragment is dropped, unless it is a route such as `#/news/7`, which names a page of an application.
    """
    try:
        url, _, fragment = ada_url.join_url(base, reference).partition("#")
    except ValueError:
        return None
    if fragment and url.startswith("http") and (route := _ROUTE.match(fragment)):
        url = f"{url}#{route[0]}"
    if "%" in url:
        url = _ESCAPE.sub(_normal_escape, url)
    return without_credentials(url)


def _normal_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    # After a stray percent sign, a decoded digit would make a new escape out of `%%34%31`.
    stray = "%" in match.string[max(0, match.start() - 2) : match.start()]
    return character if _UNRESERVED.match(character) and not stray else match[0].upper()


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub(r"\1", url) if "@" in url else url


def origin_of(url: str) -> str:
    """`scheme://host:port` of an address in normal form."""
    return "/".join(url.split("/", 3)[:3])


def host_of(url: str) -> str:
    _, slashes, rest = url.partition("://")
    host = re.split(r"[/?#]", rest, maxsplit=1)[0].lower() if slashes else ""
    return host[1 : host.find("]")] if host.startswith("[") else host.partition(":")[0]


def port_of(url: str) -> int | None:
    return urlsplit(url).port


def in_domains(host: str, domains: tuple[str, ...]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def quote_path(path: bytes) -> str:
    return path.decode() if _PLAIN_PATH.fullmatch(path) else quote_from_bytes(path)


def readable(quoted: str) -> str:
    """Percent escapes as text. Chinese servers that do not use UTF-8 in addresses use GBK.

    Each segment is read by itself. One path can mix both encodings, and a folder's address must read as the
    beginning of its files' addresses.
    """
    if "%" not in quoted:
        return quoted
    raw = unquote_to_bytes(quoted)
    text = raw.decode(errors="replace")
    return _SEGMENT.sub(_in_utf8, raw).decode() if _MAY_BE_GBK.search(text) else text


def _in_utf8(segment: re.Match[bytes]) -> bytes:
    with suppress(UnicodeDecodeError):
        if is_plausible_utf8(segment[0].decode()) or not _IN_GB2312.fullmatch(segment[0]):
            return segment[0]
    return segment[0].decode("gb18030", "replace").encode()


def place_of(url: str) -> str:
    """The same for all spellings of an address.

    Those are with and without TLS or a last slash, in either encoding, with accents composed or not, and
    with or without blanks at the end of a name. On an SMB share, the case of letters does not count either.
    """
    scheme, colon, rest = comparable_path(readable(url)).partition(":")
    rest = rest.lower() if scheme == "smb" else rest
    return f"{_PLAIN_SCHEMES.get(scheme, scheme)}{colon}{rest}".rstrip("/").replace("\0", "")


def comparable_path(path: str) -> str:
    """The same for paths that look the same."""
    return "/".join(map(str.rstrip, unicodedata.normalize("NFC", path).split("/")))


def path_and_name(url: str) -> tuple[str, str]:
    """The readable path of any address, with its query and its route, and its last part."""
    address, _, route = url.partition("#")
    if route and url.startswith("http") and _ROUTE.match(route):
        name = route.partition("?")[0].rstrip("/").rpartition("/")[2]
        return f"{path_and_name(address)[0]}#{readable(route)}", readable(name)
    quoted, query = plain.groups() if (plain := _PLAIN_ADDRESS.fullmatch(url)) else urlsplit(url)[2:4]
    path = readable(quoted) or "/"
    name = path.rstrip("/").rpartition("/")[2]
    return f"{path}?{readable(query)}" if query else path, name
