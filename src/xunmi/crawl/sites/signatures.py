"""What a changed answer looks like, so that it can be told when many pages of a site give the same one.

A notice of maintenance may hold the time, a request's id or the address that was asked for, and a redirect
to a sign-in page may hold the way back. A signature leaves those out.
"""

import re
from typing import NamedTuple, Self
from urllib.parse import parse_qsl

import xxhash

from xunmi.crawl.sites.frontier import REDIRECTS
from xunmi.model.content import NO_DETAILS, Content, unpack_text
from xunmi.model.entry import Entry
from xunmi.model.urls import origin_of, readable

_COMPARED_CHARACTERS = 20_000
# Two shorter texts that differ only in their numbers are not taken for the same.
_MIN_TEMPLATE = 40
_NUMBER = re.compile(r"\d+")
_REQUEST_ID = re.compile(r"\b(?=[a-zA-Z-]*\d)[a-zA-Z\d-]{12,}\b", re.ASCII)
_WORD = re.compile(r"\w+")


class Signature(NamedTuple):
    """Three hashes."""

    template: str
    """Of the answer without what may vary from one request to the next."""
    numbers: str
    """Of the numbers that the page has kept. Pages that keep different ones are still themselves."""
    before: str
    """Of what the entry held. It is empty where that was nothing."""

    def packed(self) -> str:
        return " ".join(self)

    @classmethod
    def unpack(cls, packed: str) -> Self:
        return cls(*packed.split(" "))


def of_text(entry: Entry, packed_text: bytes | None, new: Content, *, titles_only: bool) -> Signature | None:
    """None unless most of what the page says now is new."""
    old = _own_text(entry.title, packed_text, entry.facts.own_length)
    text = _own_text(new.title, None if titles_only else new.text, (new.details or NO_DETAILS).own_length)
    old_lines = set(_NUMBER.sub("", old).splitlines())
    lines = _NUMBER.sub("", text).splitlines()
    if 2 * sum(len(line) for line in lines if line not in old_lines) <= sum(map(len, lines)):
        return None
    for echo in _echoes(entry.url):
        text = text.replace(echo, "")
    steady = _REQUEST_ID.sub("", text)
    template = _NUMBER.sub("", steady).replace("/", "")
    kept = set(_NUMBER.findall(steady)).intersection(_NUMBER.findall(f"{old} {entry.path}"))
    before = _hash(old) if entry.searchable else ""
    if len(template) < _MIN_TEMPLATE:
        return Signature(_hash(text), "", before)
    return Signature(_hash(template), _hash(str(sorted(kept))), before)


def of_redirect(entry: Entry, target: str) -> Signature | None:
    """None if the entry has led there before. Of the query, only words of its own address count."""
    if target == entry.url or entry.reason == REDIRECTS + target:
        return None
    address, _, query = target.partition("?")
    words = set(_WORD.findall(entry.path))
    picked = [value for _, value in parse_qsl(query) if value in words]
    return Signature(_hash(f"{address} {picked}"), "", _hash(entry.url) if entry.searchable else "")


def _own_text(title: str, packed: bytes | None, own_length: int | None) -> str:
    return f"{title}\n{unpack_text(packed, _COMPARED_CHARACTERS)[:own_length]}"


def _echoes(url: str) -> list[str]:
    """The ways in which a page may repeat its address, the longest first."""
    path = url.removeprefix(origin_of(url))
    return [url, readable(url), *([path, readable(path)] if path != "/" else [])]


def _hash(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))
