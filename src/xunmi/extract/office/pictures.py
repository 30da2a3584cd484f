"""Which pictures of an Office file need OCR: those that stand in for text, and not its illustrations.

Drawings, which Word makes of what is pasted "as a picture", cannot be decoded. A file of them says so.
"""

import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from xunmi.extract.document import Document, Member, Unreadable
from xunmi.extract.office.package import Relationship, elements, integer
from xunmi.model import reasons

# The characters that may stand beside pictures: a heading and a signature, and a caption for each.
_AROUND_PICTURES, _CAPTION = 200, 40
_MIN_REPEATS = 3
# A picture fills a page if its sides are this long. An EMU is 1/360,000 of a centimetre.
_PAGE_SIDES = 11 * 360_000, 17 * 360_000
_BLIP = re.compile(rb"[\x1d\x1e\x2a]\xf0(....)(?:.{17}|.{33})(?=\xff\xd8\xff|\x89PNG)", re.DOTALL)
_RTF_BLIP = re.compile(rb"\\(?:png|jpeg)blip[^\x00]{0,400}?\b((?:ffd8ff|89504e47)[0-9a-f\s]+)", re.IGNORECASE)
#: How a drawing shows in the name of a part, in a stream of the binary formats, and in RTF.
DRAWING_NAME = re.compile(r"\.(?:[ew]m[fz]|pi?ct|svm)$", re.IGNORECASE)
DRAWING_BLIP = re.compile(rb"[\x40\x50]\x3d\x1a\xf0|[\x60\x70]\x21\x1b\xf0|[\x20\x30]\x54\x1c\xf0")
RTF_DRAWING = re.compile(rb"\\(?:emfblip|wmetafile|macpict)")
_NUMBERS = re.compile(r"\d+")


def is_only_pictures(characters: int, pictures: int) -> bool:
    return characters <= _AROUND_PICTURES + _CAPTION * pictures


def needing_ocr(
    pages: Mapping[str, Sequence[int]], lengths: Sequence[int], large: set[str]
) -> dict[str, int]:
    """`pages` gives those on which each picture is shown, and `lengths` their characters."""
    is_all = len(lengths) == 1 and is_only_pictures(lengths[0], len(pages))
    return {
        part: bare[0]
        for part in sorted(pages, key=lambda part: [*map(int, _NUMBERS.findall(part[-40:]))])
        if len(set(pages[part])) < _MIN_REPEATS
        and (bare := [page for page in pages[part] if is_all or part in large or lengths[page] <= _CAPTION])
    }


def filling_pages(xml: str, relationships: Mapping[str, Relationship]) -> set[str]:
    """The pictures that have a page of a Word document to themselves."""
    found, is_large = set(), False
    if any(kind == "image" for kind, _ in relationships.values()):
        for name, stated in elements(xml, "extent blip"):
            if name == "extent":
                short, long = sorted(integer(stated.get(side)) for side in ("cx", "cy"))
                is_large = short >= _PAGE_SIDES[0] and long >= _PAGE_SIDES[1]
            elif is_large and (picture := relationships.get(stated.get("embed", ""))):
                found.add(picture.part)
    return found


def blips(stream: bytes) -> Iterable[bytes]:
    """The JPEG and PNG files in a stream of the binary formats. Each follows a header and digests."""
    end = 0
    for found in _BLIP.finditer(stream):
        if found.start() >= end:
            end = found.end(1) + int.from_bytes(found[1], "little")
            yield stream[found.end() : end]


def rtf_blips(data: bytes) -> Iterable[bytes]:
    for digits in _RTF_BLIP.findall(data):
        digits = b"".join(digits.split())
        yield bytes.fromhex(digits[: len(digits) // 2 * 2].decode())


def standing_for_text(characters: int, pictures: Iterable[bytes]) -> list[Member] | None:
    """For formats in which it is not known where a picture is shown: all of them, or none."""
    found = list(dict.fromkeys(pictures)) if is_only_pictures(characters, 100) else []
    members = [Member("", len(data), partial(io.BytesIO, data)) for data in found]
    return members if members and is_only_pictures(characters, len(members)) else None


def noting_drawings(document: Document, has_drawings: Callable[[], object]) -> Document | Unreadable:
    """A document with next to no text beside its drawings is read in part, or not at all."""
    if not is_only_pictures(len(document.text), 0) or not has_drawings():
        return document
    if document.text.strip() or document.members:
        return replace(document, reason=reasons.DRAWINGS)
    return Unreadable(reasons.DRAWINGS)
