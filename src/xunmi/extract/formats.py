"""Which files are fetched and which parser reads each, known without loading any parser."""

import re
from collections.abc import Sequence

from xunmi.extract.document import Needs, Raw
from xunmi.extract.parsers import BUILT_IN, BYTE_LIMIT, DOCUMENT_LIMIT, Parser
from xunmi.extract.signatures import PAGE_OPENINGS
from xunmi.model import reasons
from xunmi.model.filetypes import family_of, type_of
from xunmi.model.reasons import Reason

__all__ = ["BUILT_IN", "BYTE_LIMIT", "DOCUMENT_LIMIT", "MAX_ROUNDS", "Formats", "Needs", "Parser", "Raw"]

#: So many `Needs` are answered for one file, before it is read with `final` set.
MAX_ROUNDS = 12
#: Of a file whose name says nothing, this much is fetched to see what it is.
PROBE_BYTES = 16 << 10

# On the web these name the program that sends a file, not the file.
_SCRIPTS = frozenset({"", "jsp", "jspx", "php", "asp", "aspx", "ashx", "do", "action", "cgi", "pl", "cfm"})
_PAGES = ("text/html", "application/xhtml+xml")
_PICTURES = ("image/", "video/", "font/")
_FOR_PROGRAMS = re.compile(r"(?:json|script|[+/]xml|/css|/wasm|/event-stream)$|^audio/")
# Office's lock files, and the resource forks of macOS, carry the extension of the file beside them.
_COMPANIONS = ("~$", "._")
_KEY = b"-----BEGIN "


class Formats:
    """A set of parsers. Where several would take a file, the earliest gets it."""

    def __init__(self, parsers: Sequence[Parser]) -> None:
        self.parsers = tuple(parsers)
        self._by_type = {kind: parser for parser in reversed(parsers) for kind in parser.types}
        self._by_media_type = {kind: parser for parser in reversed(parsers) for kind in parser.media_types}
        # Most of what is read are web pages, whose opening rules out every other built-in signature.
        self._for_pages = [parser for parser in parsers if parser not in BUILT_IN or parser.name == "html"]

    def __reduce__(self) -> tuple[type["Formats"], tuple[tuple[Parser, ...]]]:
        return Formats, (self.parsers,)

    def first_bytes(self, name: str, media_type: str | None = None, size: int | None = None) -> int:
        """How much to fetch at most, to begin with. 0 for a file that is found by name only."""
        kind = type_of(name)
        if parser := self._expected(name, kind, media_type):
            return parser.first_bytes if parser.reads_cut or (size or 0) <= parser.first_bytes else 0
        if not _may_be_anything(name, kind, media_type):
            return 0
        # A script that sends a file seldom sends ranges of it, so there is no second chance.
        return DOCUMENT_LIMIT if media_type and (size or 0) <= DOCUMENT_LIMIT else PROBE_BYTES

    def refusal(self, name: str, media_type: str | None = None, size: int | None = None) -> Reason:
        """Why `first_bytes` is 0."""
        parser = self._expected(name, type_of(name), media_type)
        return too_large(parser) if parser and (size or 0) > parser.first_bytes else reasons.UNKNOWN_FORMAT

    def choose(self, raw: Raw) -> Parser | None:
        """The parser whose signature the bytes have, or else the one that the name and media type suggest."""
        kind, data = type_of(raw.name), raw.data
        expected = self._expected(raw.name, kind, raw.media_type)
        for parser in self._for_pages if data.startswith(PAGE_OPENINGS) else self.parsers:
            try:
                if parser.sniff(data) if parser.sniff else parser is expected:
                    return parser
            except Exception:  # One plugin's broken test must not make every file unreadable.
                continue
        if expected or not _may_be_anything(raw.name, kind, raw.media_type):
            return expected
        if b"\0" in data[:PROBE_BYTES] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
            return None
        # Private keys have no extension either, and do not belong in snippets.
        return None if data.startswith(_KEY) else self._by_media_type.get("text/plain")

    def _expected(self, name: str, kind: str, media_type: str | None) -> Parser | None:
        if not media_type:
            return None if name.startswith(_COMPANIONS) else self._by_type.get(kind)
        declared = self._by_media_type.get(media_type)
        named = None if kind in _SCRIPTS or media_type in _PAGES else self._by_type.get(kind)
        if declared and named and declared is not named:
            return min(declared, named, key=self.parsers.index)
        if named:
            return None if media_type.startswith(_PICTURES) else named
        # Some servers call everything that they do not know plain text.
        return None if media_type == "text/plain" and family_of(kind) else declared


def too_large(parser: Parser) -> Reason:
    return reasons.TOO_LARGE(megabytes=f"{parser.first_bytes / (1 << 20):g}")


def _may_be_anything(name: str, kind: str, media_type: str | None) -> bool:
    if not media_type:
        return not kind and not name.startswith((".", *_COMPANIONS))
    return kind in _SCRIPTS and not media_type.startswith(_PICTURES) and not _FOR_PROGRAMS.search(media_type)
