"""The text of shapes, charts, diagrams and comments, which is stored alike in .docx, .xlsx and .pptx."""

import re
from collections.abc import Iterator, Mapping

from xunmi.extract.office.number_formats import general
from xunmi.extract.office.package import PREFIX, Package, Relationship, attributes_of, tag_pattern, unescaped

_TAGS = "p t br v text comment author fld Fallback rPh"
_WITH_TEXT = frozenset(
    {
        "drawing",
        "chart",
        "chartEx",
        "chartUserShapes",
        "diagramData",
        "comments",
        "threadedComment",
        "notesSlide",
    }
)
_TEMPLATES = ("slideLayout", "slideMaster")
_SHAPE_END = re.compile(f"</{PREFIX}sp>")
_EMBEDDED = frozenset({"package", "oleObject", "aFChunk"})
_LONG_FRACTION = re.compile(r"-?\d+\.\d{12,}(?:E-\d+)?")


def drawn_text(xml: str) -> str:
    """With a line break after each paragraph."""
    pieces: list[str] = []
    dropped = None
    for closes, name, attributes, text in tag_pattern(_TAGS).findall(xml):
        is_empty = attributes.endswith("/")
        if dropped:
            dropped = None if closes and name == dropped else dropped
        elif name in ("Fallback", "rPh", "fld"):
            # A fallback repeats a shape, `rPh` is a reading, and a slide's number says nothing.
            if not (
                closes or is_empty or (name == "fld" and attributes_of(attributes).get("type") != "slidenum")
            ):
                dropped = name
        elif name == "t":
            pieces.append("" if closes or is_empty else text)
        else:
            text = "" if closes or is_empty else text
            pieces.append("\n" + (general(float(text)) if _LONG_FRACTION.fullmatch(text) else text))
    return unescaped("".join(pieces))


class Attachments:
    """Follows the relationships of slides, sheets and documents to the other parts that hold their text."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._seen: set[str] = set()
        self.pages_of_files: dict[str, int] = {}
        """The index of the page of each embedded file. An `altChunk`, which replaces paragraphs, is one."""
        self.chunks: list[str] = []
        """The part of each `altChunk` of a Word document, in the order of its text."""
        self.pages_of_pictures: dict[str, list[int]] = {}
        self.large_pictures: set[str] = set()
        """Those that fill a page of a Word document."""

    def texts(self, relationships: Mapping[str, Relationship], page: int = 0) -> Iterator[str]:
        waiting = list(relationships.values())
        for kind, part in waiting:
            if kind in _EMBEDDED:
                self.pages_of_files.setdefault(part, page)
            elif kind == "image":
                self.pages_of_pictures.setdefault(part, []).append(page)
            elif kind in _WITH_TEXT and part not in self._seen:
                self._seen.add(part)
                lines = drawn_text(self._package.xml(part)).split("\n")
                # Each series of a chart repeats the categories.
                yield from dict.fromkeys(lines) if kind.startswith("chart") else lines
                waiting += self._package.relationships(part).values()
            elif kind in _TEMPLATES and part not in self._seen:
                self._seen.add(part)
                # A placeholder holds a prompt, which no slide shows.
                shapes = _SHAPE_END.split(self._package.xml(part))
                yield from (drawn_text(shape) for shape in shapes if ":t>" in shape and ":ph" not in shape)
                links = self._package.relationships(part).values() if kind == "slideLayout" else ()
                waiting += [link for link in links if link.kind == "slideMaster"]
