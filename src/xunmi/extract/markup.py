"""What the formats that are ZIP files of XML share: their parts, their encodings and their properties."""

import contextlib
import re
import zipfile
from xml.parsers import expat

from xunmi.extract.members import EXPANSION_LIMIT
from xunmi.model.decoding import UnknownEncodingError, decode

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]|&(?!#?\\w+;)")
_PROPERTY_BYTES = 64 << 10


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
