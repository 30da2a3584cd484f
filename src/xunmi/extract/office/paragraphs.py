"""Paragraphs out of XML that may have text in any element, as a stream and without regard to namespaces."""

from collections.abc import Mapping
from xml.parsers import expat

from msgspec import Struct

from xunmi.extract.markup import xml_text
from xunmi.extract.office.body import ROW_END, Body
from xunmi.model.content import TEXT_LIMIT

# A sheet that is deeper than this belongs to an embedded object.
_PAGE_DEPTH = 4


class Dialect(Struct, frozen=True):
    """What the elements of one kind of XML mean, by their names without prefix."""

    paragraphs: frozenset[str]
    asides: frozenset[str] = frozenset()
    """Only paragraphs inside these are text. They come after the one that holds them, and split no word."""
    captions: frozenset[str] = frozenset()
    """These are paragraphs where they describe an aside."""
    dropped: frozenset[str] = frozenset()
    stand_ins: Mapping[str, str] = {}
    """Empty elements that stand for white space."""
    sheets: frozenset[tuple[str, str]] = frozenset()
    slides: frozenset[tuple[str, str]] = frozenset()
    """Each is a parent and a child."""
    row: str = ""
    """That of a sheet."""
    watched: frozenset[str] = frozenset()
    """`opened` and `closed` are called for these."""


class _EnoughError(Exception):
    pass


class ParagraphReader:
    dialect: Dialect

    def __init__(self) -> None:
        self.body = Body()
        self.paragraphs: list[list[str]] = []
        """The pieces of each paragraph of the current page."""

    def opened(self, name: str, attributes: dict[str, str]) -> None:
        """The attributes have their names in lower case, without prefix."""

    def closed(self, name: str) -> None:
        pass

    def read(self, data: bytes, assumed: str | None = None) -> Body:
        """The body is cut where the text limit or broken XML left something out."""
        dialect, found = self.dialect, self.paragraphs
        body = self.body = Body()
        pages = dialect.sheets | dialect.slides
        # For each open element: its name, the paragraph that takes its characters, and whether it is dropped.
        stack: list[tuple[str, list[str] | None, bool]] = [("", None, False)]
        room = TEXT_LIMIT

        def start(tag: str, attributes: dict[str, str]) -> None:
            name = tag.rpartition(":")[2]
            parent, paragraph, dropped = stack[-1]
            if dropped or name in dialect.dropped:
                paragraph, dropped = None, True
            elif name in dialect.paragraphs or (name in dialect.captions and parent in dialect.asides):
                found.append(paragraph := [])
            elif name in dialect.asides:
                paragraph = None
            elif paragraph is not None and name in dialect.stand_ins:
                paragraph.append(dialect.stand_ins[name])
            elif name == dialect.row and body.names and body.names[-1]:  # Slides have no names.
                found.append([ROW_END])
            elif (parent, name) in pages and len(stack) <= _PAGE_DEPTH:
                self._flush()
                body.start_page(
                    _plain(attributes).get("name", "") if (parent, name) in dialect.sheets else ""
                )
            stack.append((name, paragraph, dropped))
            if name in dialect.watched and not dropped:
                self.opened(name, _plain(attributes) if attributes else attributes)

        def end(_: str) -> None:
            name, _paragraph, dropped = stack.pop()
            if name in dialect.watched and not dropped:
                self.closed(name)

        def characters(text: str) -> None:
            nonlocal room
            if (paragraph := stack[-1][1]) is not None:
                paragraph.append(text)
                if (room := room - len(text)) < 0:
                    raise _EnoughError

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = characters
        try:
            parser.Parse(xml_text(data, assumed), True)
        except (expat.ExpatError, _EnoughError):
            body.cut = True
        self._flush()
        return body

    def _flush(self) -> None:
        self.body.add(map("".join, self.paragraphs))
        self.paragraphs.clear()


def _plain(attributes: dict[str, str]) -> dict[str, str]:
    return {key.rpartition(":")[2].lower(): value for key, value in attributes.items()}
