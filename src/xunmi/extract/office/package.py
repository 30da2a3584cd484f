"""The ZIP file of a .docx, .xlsx or .pptx: its parts, their relationships, and the few tags that matter.

Nine in ten tags only format the text. A regular expression passes over them several times faster than an XML
parser can report them, builds no tree, and is not stopped by an ampersand that an exporter did not escape.
"""

import codecs
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from html import unescape
from typing import NamedTuple
from urllib.parse import unquote
from xml.sax.saxutils import escape

from xunmi.extract.markup import xml_text
from xunmi.extract.members import EXPANSION_LIMIT

PREFIX = r"(?:\w++:)?"
#: What stands between a tag's name and its `>`.
ATTRIBUTES = r"""(?=[\s/>])(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+"""
_ATTRIBUTE = re.compile(r"""\s(?:[\w.-]++:)?([\w.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_VERBATIM = re.compile(r"<!(?:--.*?(?:-->|\Z)|\[CDATA\[(.*?)(?:\]\]>|\Z))", re.DOTALL)
_ENTITY = re.compile(r"(&#?\w{1,8};)")
_character = lru_cache(maxsize=8192)(unescape)
_CHUNK_BYTES = 1 << 20


class Relationship(NamedTuple):
    kind: str
    """The last word of its type, such as `worksheet`."""
    part: str


@cache
def tag_pattern(names: str, prefix: str = PREFIX) -> re.Pattern[str]:
    """Matches the tags with these names.

    Its groups are a closing slash, the name, the attributes, and the text behind the tag. The attributes
    of an empty element end with a slash.
    """
    return re.compile(rf"<(/?){prefix}({'|'.join(names.split())})({ATTRIBUTES})>([^<]*+)")


@lru_cache(maxsize=512)
def attributes_of(attributes: str) -> Mapping[str, str]:
    """By their names without prefix. Of two with one name, `r:id` and `id`, the relationship's counts."""
    found = sorted(_ATTRIBUTE.finditer(attributes), key=lambda each: ":id" in each[0])
    return {each[1]: unescaped(each[2] or each[3] or "") for each in found}


def elements(xml: str, names: str) -> Iterator[tuple[str, Mapping[str, str]]]:
    """The name and the attributes of each opening tag. A closing tag has a slash before its name."""
    for tag in tag_pattern(names).finditer(xml):
        yield tag[1] + tag[2], attributes_of(tag[3]) if tag[3] else {}


def integer(text: str | None, default: int = 0) -> int:
    return int(text) if text and len(text) < 10 and text.isdecimal() else default


def unescaped(text: str) -> str:
    if "&" not in text:
        return text
    # Some writers, such as openpyxl, store every Chinese character as an entity.
    pieces = _ENTITY.split(text)
    pieces[1::2] = map(_character, pieces[1::2])
    return "".join(pieces)


def plain_xml(xml: str) -> str:
    """Without comments and CDATA sections, in which a `<` begins no tag."""
    return _VERBATIM.sub(lambda found: escape(found[1] or ""), xml) if "<!" in xml else xml


class Package:
    """Names of parts are in lower case, since programs on Windows spell them in any."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.entries = {e.filename.replace("\\", "/").lstrip("/").lower(): e for e in archive.infolist()}
        self.cut = False
        """Whether a part was damaged, or past the limit."""
        self._room = EXPANSION_LIMIT

    def xml(self, part: str) -> str:
        """Nothing for a part that is missing."""
        return "".join(self.chunks(part))

    def chunks(self, part: str, after: str = "") -> Iterator[str]:
        """A long part in pieces, each of which ends with the string `after`."""
        pending: list[str] = []
        for text in self._decoded(part):
            head, found, rest = text.rpartition(after) if after else ("", "", text)
            if found:
                yield plain_xml("".join([*pending, head, found]))
                pending.clear()
            pending.append(rest)
        yield plain_xml("".join(pending))

    def _decoded(self, part: str) -> Iterator[str]:
        if part not in self.entries:
            return
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        try:
            with self._archive.open(self.entries[part]) as file:
                data = file.read(_CHUNK_BYTES)
                if b"\0" in data[:4] or re.match(rb"""<\?xml[^>]*encoding=["'](?i:gb|big5)""", data):
                    data += file.read(max(0, self._room))
                    self._room -= len(data)
                    yield xml_text(data)
                    return
                while data and self._room > 0:
                    self._room -= len(data)
                    yield decoder.decode(data)
                    data = file.read(_CHUNK_BYTES)
                self.cut |= bool(data)
        except (zipfile.BadZipFile, zlib.error, EOFError):
            self.cut = True

    def relationships(self, part: str) -> dict[str, Relationship]:
        """By their ids. `part` is empty for those of the package itself."""
        folder, name = posixpath.split(part)
        found = {}
        for _, link in elements(self.xml(posixpath.join(folder, "_rels", f"{name}.rels")), "Relationship"):
            path = posixpath.join("/", folder, unquote(link.get("Target", "")).replace("\\", "/"))
            if (target := posixpath.normpath(path).lstrip("/").lower()) in self.entries:
                found[link.get("Id", "")] = Relationship(link.get("Type", "").rpartition("/")[2], target)
        return found

    def content_types(self) -> dict[str, str]:
        """By the name of a part, or by an extension with its point."""
        found = {}
        for name, stated in elements(self.xml("[content_types].xml"), "Default Override"):
            key = f".{stated.get('Extension')}" if name == "Default" else stated.get("PartName", "")
            found[key.lstrip("/").lower()] = stated.get("ContentType", "").lower()
        return found

    def related(self, part: str, kind: str, usual: str) -> str:
        """The part of that kind, or else the one at the usual place."""
        return next((each.part for each in self.relationships(part).values() if each.kind == kind), usual)
