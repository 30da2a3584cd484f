"""What response headers say, also where servers write them wrongly."""

import re
import time
import zlib
from collections.abc import Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from xunmi.model.decoding import decode
from xunmi.model.urls import readable, resolve

AGENT = "Xunmi"
# Values are cut to this before they meet patterns and parsers that take long over long ones.
_MAX_VALUE_LENGTH = 2048
_MAX_NAME_LENGTH = 255
_YEAR_10000 = 253_402_300_800
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_CHARSET = re.compile(r"\bcharset\s*=\s*['\"]?([\w.:-]+)", re.ASCII | re.IGNORECASE)
_REFRESH = re.compile(
    r"""[^;,]*+[;,]\s*+(?:url\s*+=\s*+)?+(?:'([^']*)|"([^"]*)|(.*))""", re.IGNORECASE | re.DOTALL
)
_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_EXTENDED_NAME = re.compile(r"filename\*\s*=\s*\"?([\w-]*)'[^']*'([^;\"]+)", re.ASCII | re.IGNORECASE)
_NAME = re.compile(r'filename\s*=\s*(?:"((?:\\"|[^"])*)"|([^;]*))', re.IGNORECASE)
_ENCODED_WORD = re.compile(r"=\?[\w-]+\?[bq]\?", re.IGNORECASE)


def escaped(value: str) -> str:
    """Bytes that are not UTF-8 arrive as surrogates, and go on as percent escapes."""
    return re.sub("[\udc80-\udcff]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", value)


@lru_cache(maxsize=256)
def content_type(value: str) -> tuple[str | None, str | None]:
    """The media type and the charset. aiohttp leaves these to a parser of mail, which fails on some."""
    media_type, charset = _MEDIA_TYPE.match(value), _CHARSET.search(value)
    return media_type[0].lower() if media_type else None, charset[1] if charset else None


@lru_cache(maxsize=256)
def moment(date: str | None) -> float | None:
    try:
        seconds = mktime_tz(parts) if (parts := parsedate_tz(date or "")) else -1
    except (OverflowError, ValueError):
        return None
    return seconds if 0 <= seconds < _YEAR_10000 else None


def validators(url: str, headers: Mapping[str, str]) -> str | None:
    """What `condition` needs to ask for a newer response at the same address."""
    tag, date = headers.get("ETag", ""), headers.get("Last-Modified", "")
    modified, now = moment(date), moment(headers.get("Date"))
    # A page changed in this very second may change again unseen: entity tags often hold only that time.
    # And no later change would count as newer than a date in the future.
    if modified and now and modified >= now:
        return None
    if not (tag or modified) or not (tag + date).isascii() or not (tag + date).isprintable():
        return None
    return f"{_mark(url)}\n{tag}\n{date}"


def condition(url: str, validators: str | None) -> dict[str, str]:
    """Nothing if they are from another address, as when a redirect has changed its target."""
    if not validators or not validators.startswith(f"{_mark(url)}\n"):
        return {}
    _, tag, date = validators.split("\n")
    return {"If-None-Match": tag} if tag else {"If-Modified-Since": date}


def validators_moved(validators: str | None, old_url: str, new_url: str) -> str | None:
    """For a page whose site has moved."""
    if not validators or not condition(old_url, validators):
        return None
    return _mark(new_url) + validators.removeprefix(_mark(old_url))


def is_only_a_date(validators: str | None) -> bool:
    """Whether the server gave no entity tag."""
    return bool(validators and not validators.split("\n")[1])


def _mark(url: str) -> str:
    return f"{zlib.crc32(url.encode()):x}"


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value[:12])
    until = moment(value)
    return until and max(0, until - (moment(headers.get("Date")) or time.time()))


def refresh(url: str, value: str | None) -> str | None:
    match = _REFRESH.match(value) if value else None
    target = match and resolve(url, escaped(match[1] or match[2] or match[3] or ""))
    return target if target and target != url and target.startswith(("http:", "https:")) else None


def robots_words(values: Iterable[str]) -> set[str]:
    """What follows `otherbot:` is not for us, and `max-image-preview: none` is not `none`."""
    words: set[str] = set()
    for value in values:
        for_us = True
        for rule in value.lower().split(","):
            name, colon, rest = (part.strip() for part in rule.partition(":"))
            # Words with blanks before a colon are the rest of a date.
            if colon and name not in _RULES_WITH_VALUES and " " not in name:
                for_us, rule = name in (AGENT.lower(), "*", "robots"), rest
            if for_us:
                words.update(re.sub(r":\s*", ":", rule).replace(";", " ").split())
    return words


def filename(disposition: str | None) -> str | None:
    """Chinese servers send it as RFC 8187 says, percent-encoded without saying so, or as raw UTF-8 or GBK."""
    if not disposition:
        return None
    disposition = disposition[:_MAX_VALUE_LENGTH]
    if match := _EXTENDED_NAME.search(disposition):
        name = decode(unquote_to_bytes(escaped(match[2])), match[1] or "utf-8")
    elif match := _NAME.search(disposition):
        name = _plain_name((match[1] or match[2] or "").replace('\\"', '"'))
    else:
        return None
    name = " ".join(re.split(r"[/\\]", name)[-1].replace("\0", "").split())[:_MAX_NAME_LENGTH]
    return name if name.strip(".") else None


def _plain_name(name: str) -> str:
    if name.isascii() and _ENCODED_WORD.match(name):
        from email.headerregistry import HeaderRegistry

        return str(HeaderRegistry()("subject", name))
    # Java's URLEncoder writes a blank as a plus.
    name = name.replace("+", " ") if "%" in name else name
    raw = name.encode("utf-8", "surrogateescape")
    return readable("".join(f"%{byte:02X}" if byte > 127 else chr(byte) for byte in raw))
