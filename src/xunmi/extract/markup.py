"""Paragraphs and properties out of XML, as a stream and without regard to namespaces."""

import contextlib
import re
import zipfile
from collections.abc import Mapping
from xml.parsers import expat

from msgspec import Struct

from xunmi.extract.members import EXPANSION_LIMIT
from xunmi.model.content import TEXT_LIMIT
from xunmi.model.decoding import UnknownEncodingError, decode

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]|&(?!#?\\w+;)")
_PROPERTY_BYTES = 64 << 10


class Dialect(Struct, frozen=True):
    """What the elements of one kind of XML mean, by their names without prefix."""

    paragraphs: frozenset[str]
    asides: frozenset[str] = frozenset()
    """Only paragraphs inside these are text."""
    dropped: frozenset[str] = frozenset()
    only: str | None = None
    """The one element that holds a paragraph's characters, if there is such."""
    stand_ins: Mapping[str, str] = {}
    """Empty elements that stand for white space."""
    named: frozenset[tuple[str, str]] = frozenset()
    """A parent and a child whose name attribute is text, as that of a sheet is."""


class _EnoughError(Exception):
    pass


def is_too_packed(package: zipfile.ZipFile) -> bool:
    """Pictures and recordings do not count, since no reader unpacks them."""
    entries = [
        entry for entry in package.infolist() if entry.filename.lower().endswith(("xml", "html", ".htm"))
    ]
    return sum(entry.file_size for entry in entries) > EXPANSION_LIMIT


def part(package: zipfile.ZipFile, name: str) -> bytes:
    """One file of a document that is a ZIP file, or nothing if it has none of that name."""
    try:
        entry = package.getinfo(name)
    except KeyError:
        return b""
    if entry.file_size > EXPANSION_LIMIT:
        raise MemoryError(name)
    return package.read(entry)


def xml_text(data: bytes, assumed: str | None = None, *, cut: bool = False) -> str:
    """Expat knows no Chinese encodings, and programs that export XML forget to escape."""
    declared = _DECLARED.match(data)
    label = declared[1].decode() if declared else None
    text = decode(data, label, assumed=assumed, cut=cut, strict=True).lstrip()
    return _FORBIDDEN.sub(lambda match: "&amp;" if match[0] == "&" else " ", text)


def paragraphs(data: bytes, dialect: Dialect, assumed: str | None = None) -> tuple[list[str], bool]:
    """The paragraphs, and whether the text limit or broken XML left some out.

    A note inside a paragraph comes after it, so that it does not split a word.
    """
    found: list[list[str]] = []
    # For each open element: its name, the paragraph that takes its characters, and whether it is dropped.
    stack: list[tuple[str, list[str] | None, bool]] = [("", None, False)]
    room = TEXT_LIMIT

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        parent, paragraph, dropped = stack[-1]
        if dropped or name in dialect.dropped:
            paragraph, dropped = None, True
        elif name in dialect.paragraphs:
            found.append(paragraph := [])
        elif name in dialect.asides:
            paragraph = None
        elif paragraph is not None and name in dialect.stand_ins:
            paragraph.append(dialect.stand_ins[name])
        elif (parent, name) in dialect.named:
            found.extend([value] for key, value in attributes.items() if key.lower().endswith(":name"))
        stack.append((name, paragraph, dropped))

    def characters(text: str) -> None:
        nonlocal room
        name, paragraph, _ = stack[-1]
        if paragraph is not None and dialect.only in (None, name):
            paragraph.append(text)
            if (room := room - len(text)) < 0:
                raise _EnoughError

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler = start, characters
    parser.EndElementHandler = lambda _: stack.pop()
    cut = False
    try:
        parser.Parse(xml_text(data, assumed), True)
    except (expat.ExpatError, _EnoughError):
        cut = True
    return [text for pieces in found if (text := "".join(pieces).strip())], cut


def properties(data: bytes, assumed: str | None = None) -> dict[str, str]:
    """The first text of each element near the start, by its name in lower case without prefix."""
    found: dict[str, str] = {}
    pieces: list[str] = []

    def end(tag: str) -> None:
        if text := "".join(pieces).strip():
            found.setdefault(tag.rpartition(":")[2].lower(), text)
        pieces.clear()

    parser = expat.ParserCreate()
    parser.EndElementHandler, parser.CharacterDataHandler = end, pieces.append
    with contextlib.suppress(expat.ExpatError, UnknownEncodingError):
        parser.Parse(xml_text(data[:_PROPERTY_BYTES], assumed, cut=len(data) > _PROPERTY_BYTES), False)
    return found
