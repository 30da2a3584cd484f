"""OFD (GB/T 33190), the fixed layout of Chinese official papers and invoices: a ZIP file of XML pages."""

import io
import posixpath
import re
import time
import zipfile
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

from xunmi.extract.document import DAMAGED, PROTECTED, Document, Raw, Unreadable
from xunmi.extract.markup import is_too_packed, part, properties, xml_text
from xunmi.extract.members import TOO_PACKED
from xunmi.extract.pages import MAX_STAMPED_LENGTH, SECONDS_FOR_PAGES, Page, TextLayer, paged_document
from xunmi.extract.pages.garbage import garbage_in, is_most
from xunmi.extract.pages.spacing import Blank, without_spacing
from xunmi.extract.pages.vertical import Glyph, vertical_text
from xunmi.model.content import TEXT_LIMIT

if TYPE_CHECKING:
    from PIL.Image import Image

# Room between two runs on a line, as a share of the font size, above which they are separate words.
_WORD_GAP = 0.45
_SPACE_WIDTH = 0.5
_MAX_RUN_LENGTH = 10_000
# Composite objects can hold one another, so a small file could otherwise stand for endless text.
_MAX_COMPOSITE_DEPTH = 8
_MAX_COMPOSITE_USES = 10_000
# A backslash and four hexadecimal digits. Writers leave other backslashes alone, so a year stays a year.
_ESCAPE = re.compile(r"(?:\\(?!(?:19|20)\d\d)[0-9A-Fa-f]{4})+")
_PLACEHOLDER = "\xa4"
_RESOURCES = ("PublicRes", "DocumentRes", "PageRes")
# A seal or a logo is smaller.
_MIN_SCAN_MILLIMETRES = 100


class _Placement(NamedTuple):
    """Where an object's own coordinates lie on the page. Rotation is ignored."""

    left: float = 0
    top: float = 0
    wide: float = 1
    high: float = 1

    def of(self, item: Element) -> "_Placement":
        left, top, *_ = (*_numbers(item.get("Boundary")), 0, 0)
        wide, _, _, high, right, down, *_ = (*_numbers(item.get("CTM")), 1, 0, 0, 1, 0, 0)
        return _Placement(
            self.left + (left + right) * self.wide,
            self.top + (top + down) * self.high,
            self.wide * wide,
            self.high * high,
        )


class _Package:
    """The parts of one file. Programs on Windows spell a name in any case and with any slash."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.names = {_path("", name): name for name in archive.namelist()}
        self.cut = False
        """Whether some text could not be reached."""

    def read(self, path: str) -> bytes:
        return part(self._archive, self.names.get(path, ""))

    def load(self, folder: str, location: str | None) -> tuple[str, Element]:
        """A part's folder and root. One that is missing or broken costs only its own text."""
        path = _path(folder, location or "")
        try:
            return posixpath.dirname(path), fromstring(xml_text(self.read(path)))
        except ParseError:
            self.cut = True
            return folder, Element("")


def _path(folder: str, location: str) -> str:
    return posixpath.normpath(posixpath.join("/", folder, location.strip().replace("\\", "/"))).lower()


def read_ofd(raw: Raw) -> Document | Unreadable:
    with zipfile.ZipFile(io.BytesIO(raw.data)) as archive:
        if is_too_packed(archive):
            return TOO_PACKED
        package = _Package(archive)
        if "/encryptions.xml" in package.names:
            return PROTECTED
        deadline = time.monotonic() + SECONDS_FOR_PAGES
        pages: list[Page] = []
        characters = 0
        for page in _pages(package, raw.data):
            if characters > TEXT_LIMIT or time.monotonic() > deadline:
                package.cut = True
                break
            pages.append(page)
            characters += len(page.text) + sum(map(len, page.notes))
        stated = properties(package.read("/ofd.xml"))
    if package.cut and not characters:
        return DAMAGED
    return paged_document(pages, raw.name, stated.get("title", ""), stated.get("author", ""), cut=package.cut)


def _pages(package: _Package, data: bytes) -> Iterator[Page]:
    for root in package.load("", "OFD.xml")[1].iterfind(".//{*}DocRoot"):
        folder, document = package.load("", root.text)
        shared = _composites(package, folder, document.findall("{*}CommonData/*"))
        media = _media(package, folder, document.findall("{*}CommonData/*"))
        # The printed labels of a form are in a template that its pages share.
        templates = {
            template.get("ID"): _page_text(package, *package.load(folder, template.get("BaseLoc")), shared)
            for template in document.iterfind(".//{*}TemplatePage")
        }
        annotations = _annotations(package, folder, document)
        for entry in document.iterfind("{*}Pages/{*}Page"):
            page_folder, page = package.load(folder, entry.get("BaseLoc"))
            blocks = [templates.get(used.get("TemplateID"), "") for used in page.iterfind("{*}Template")]
            text = _page_text(package, page_folder, page, shared)
            for location in annotations.get(entry.get("ID"), ()):
                for note in package.load(*location)[1].iterfind("{*}Annot"):
                    blocks += [_text(package, note, shared), note.findtext("{*}Remark", "").strip()]
            notes = [block for block in dict.fromkeys(blocks) if block != text]
            if is_most(lost := sum(len(match[0]) for match in garbage_in(text)), text[lost:]):
                yield Page("", TextLayer.GARBAGE, notes)
            elif len(text) <= MAX_STAMPED_LENGTH and (images := page.findall(".//{*}ImageObject")):
                files = media | _media(package, page_folder, page.findall("{*}PageRes"))
                shown = [
                    files.get(each.get("ResourceID"), "") for each in images if not text or _is_large(each)
                ]
                pictures = [
                    partial(_decoded, data, package.names[path]) for path in shown if path in package.names
                ]
                yield Page(text, TextLayer.SOUND if text else TextLayer.ABSENT, notes, pictures)
            else:
                yield Page(text, notes=notes)


def _media(package: _Package, folder: str, elements: list[Element]) -> dict[str | None, str]:
    """By their ids, the paths of the pictures in the resource files that some of `elements` name."""
    found = {}
    for element in elements:
        if element.tag.endswith(_RESOURCES) and element.text:
            base, resources = package.load(folder, element.text)
            for each in resources.iterfind(".//{*}MultiMedia"):
                inside = _path(base, resources.get("BaseLoc", ""))
                found[each.get("ID")] = _path(inside, each.findtext("{*}MediaFile", ""))
    return found


def _is_large(image: Element) -> bool:
    return min(_numbers(image.get("Boundary"))[2:4], default=0) >= _MIN_SCAN_MILLIMETRES


def _decoded(data: bytes, name: str, side: int) -> "Image":
    from xunmi.extract.pictures import decode_picture  # Ordinary reading does without Pillow.

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return decode_picture(part(archive, name), 0, side)


_Composites = Mapping[str | None, Element]


def _composites(package: _Package, folder: str, elements: list[Element]) -> dict[str | None, Element]:
    """By their ids, the drawings in the resource files that some of `elements` name."""
    return {
        unit.get("ID"): unit
        for element in elements
        if element.tag.endswith(_RESOURCES) and element.text
        for unit in package.load(folder, element.text)[1].iterfind(".//{*}CompositeGraphicUnit")
    }


def _annotations(
    package: _Package, folder: str, document: Element
) -> dict[str | None, list[tuple[str, str]]]:
    """By the id of a page, the folder and the location of each file of its annotations."""
    found: dict[str | None, list[tuple[str, str]]] = {}
    if location := document.findtext("{*}Annotations"):
        folder, index = package.load(folder, location)
        for page in index.iterfind("{*}Page"):
            found.setdefault(page.get("PageID"), []).append((folder, page.findtext("{*}FileLoc", "")))
    return found


def _page_text(package: _Package, folder: str, page: Element, shared: _Composites) -> str:
    own = _composites(package, folder, page.findall("{*}PageRes"))
    return _text(package, page, {**shared, **own} if own else shared)


def _text_objects(
    package: _Package, root: Element, composites: _Composites
) -> Iterator[tuple[Element, _Placement]]:
    """In the order in which they are drawn, with those of a composite object in its place."""
    uses = 0

    def walk(parent: Element, placement: _Placement, depth: int) -> Iterator[tuple[Element, _Placement]]:
        nonlocal uses
        for item in parent.iter():
            if item.tag.endswith("TextObject"):
                yield item, placement.of(item)
            elif (
                item.tag.endswith("CompositeObject")
                and (unit := composites.get(item.get("ResourceID"))) is not None
            ):
                uses += 1
                if depth < _MAX_COMPOSITE_DEPTH and uses <= _MAX_COMPOSITE_USES:
                    yield from walk(unit, placement.of(item), depth + 1)
                else:
                    package.cut = True

    return walk(root, _Placement(), 0)


class _Lines:
    """Text that is put together from runs. It is a `spacing.Layout`."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.length = 0
        self._blanks: dict[int, Blank] = {}
        self._hidden: set[int] = set()

    def add(self, text: str, *, hidden: bool = False) -> None:
        if hidden:
            self._hidden.update(range(self.length, self.length + len(text)))
        self.pieces.append(text)
        self.length += len(text)

    def add_blank(self, width: float) -> None:
        self._blanks[self.length] = Blank(width)
        self.add(" ")

    def blank(self, start: int, end: int) -> Blank:
        return self._blanks.get(end - 1) or Blank((end - start) * _SPACE_WIDTH, _SPACE_WIDTH)

    def is_hidden(self, offset: int) -> bool:
        return offset in self._hidden


def _text(package: _Package, root: Element, composites: _Composites) -> str:
    """A run may be a line or a single character, so only positions tell what belongs together."""
    lines = _Lines()
    glyphs: list[Glyph] = []
    last_start = last_end = last_y = 0.0
    for item, (left, top, wide, high) in _text_objects(package, root, composites):
        size = sum(_numbers(item.get("Size"))[:1]) * abs(wide) or 1.0
        hidden = item.get("Alpha") == "0" or item.get("Visible") == "false"
        x = y = 0.0
        for code in item.iterfind("{*}TextCode"):
            if not (text := _ESCAPE.sub(_unescaped, code.text or "")).strip(_PLACEHOLDER):
                continue
            x, y = float(code.get("X") or x), float(code.get("Y") or y)
            start, line = left + x * wide, top + y * high
            if abs(line - last_y) > size / 2:
                lines.add("\n")
            elif start < last_start or start - last_end > size * _WORD_GAP:
                lines.add_blank(abs(start - last_end) / size)
            lines.add(text, hidden=hidden)
            if len(text) == 1:
                glyphs.append(Glyph(text, start, line, size))
            widths = [size / 2 if character.isascii() else size for character in text]
            steps = _numbers(code.get("DeltaX"))[: len(text) - 1]
            last_start, last_y = start, line
            last_end = start + sum(steps) * wide + sum(widths[len(steps) :])
        if lines.length > TEXT_LIMIT:
            package.cut = True
            break
    runs = [piece for piece in lines.pieces if len(piece) > 1]
    if sum(map(len, runs)) < len(glyphs) and (columns := vertical_text(glyphs)):
        return "\n".join([columns.strip(), *runs])
    return without_spacing("".join(lines.pieces), lines).strip()


def _unescaped(match: re.Match[str]) -> str:
    return bytes.fromhex(match[0].replace("\\", "")).decode("utf-16-be", "replace")


def _numbers(array: str | None) -> list[float]:
    """In an array, `g 3 1.5` stands for 1.5 three times."""
    numbers: list[float] = []
    words = iter((array or "").split())
    for word in words:
        count, value = (int(next(words, 0)), next(words, "0")) if word == "g" else (1, word)
        numbers += [float(value)] * min(count, _MAX_RUN_LENGTH)
    return numbers
