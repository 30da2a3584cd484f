"""Word's .docx, and the two forms of Word's XML that are a single file."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from xunmi.extract.office.body import Body
from xunmi.extract.office.drawings import Attachments
from xunmi.extract.office.fields import Fields, shown_by_code
from xunmi.extract.office.numbering import MAX_STYLE_DEPTH, Counters, Level, Numbering
from xunmi.extract.office.package import (
    PREFIX,
    Package,
    attributes_of,
    elements,
    integer,
    tag_pattern,
    unescaped,
)
from xunmi.extract.office.pictures import filling_pages
from xunmi.model.content import TEXT_LIMIT

# `rt` is the reading above a character, `Fallback` repeats a text box, and the others are tracked changes.
_DROPPED = ("rt", "Fallback", "del", "moveFrom", "pPrChange")
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_TAGS = " ".join(
    ("t p pStyle numId ilvl instrText fldChar fldSimple vanish textpath comment altChunk", *_SIGNS, *_DROPPED)
)
# Those of Word, its formulas, drawings and alternatives. Knowing them takes a third off the time.
_USUAL_PREFIX = "[wmav][cx]?+:"
_END_OF_PROPERTIES = re.compile(rf"</{PREFIX}(r|pPr)>|\Z")
_END_OF_BODY = re.compile(rf"</{PREFIX}body>|<{PREFIX}body/>")
_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")
_OFF = ("0", "false", "off")
#: The paragraph that stands for an `altChunk`: another file, which Word shows in that place.
CHUNK = "\ufde3"


def read_docx(package: Package, main: str, attachments: Attachments) -> Body:
    lists = _Lists(
        lambda: package.xml(package.related(main, "numbering", "word/numbering.xml")),
        lambda: package.xml(package.related(main, "styles", "word/styles.xml")),
    )
    chunks: list[str] = []
    body = _read(xml := package.xml(main), lists, chunks)
    relationships = package.relationships(main)
    attachments.chunks = [relationships[id].part if id in relationships else "" for id in chunks]
    attachments.large_pictures = filling_pages(xml, relationships)
    stories = [part for kind in _STORIES for found, part in relationships.values() if found == kind]
    # Each section may have its own copy of the header.
    body.add(
        dict.fromkeys("\n".join(_Story(lists).read(package.xml(part))) for part in dict.fromkeys(stories))
    )
    body.add(attachments.texts({id: each for id, each in relationships.items() if each.kind not in _STORIES}))
    return body


def read_word_xml(xml: str) -> Body:
    return _read(xml, _Lists(lambda: xml, lambda: xml))


def _read(xml: str, lists: "_Lists", chunks: list[str] | None = None) -> Body:
    body = Body(_Story(lists, chunks).read(xml))
    body.cut = not _END_OF_BODY.search(xml, max(0, xml.rfind("body>") - 20)) and "body/>" not in xml
    return body


class _Paragraph(Struct):
    pieces: list[str] = []
    asides: list[str] = []
    """Text boxes and hidden text. They come after the paragraph, so that they split no word."""
    properties: dict[str, str] = {}
    is_joined: bool = False
    """Its mark is deleted, so the next paragraph continues it."""


class _Story:
    """Reads the body, a header, or the notes."""

    def __init__(self, lists: "_Lists", chunks: list[str] | None = None) -> None:
        """With `chunks`, it adds the id of each `altChunk` to them, and leaves a `CHUNK` in the text."""
        self._lists, self._chunks = lists, chunks
        self._fields = Fields()
        self._outermost = _Paragraph()
        self._open = [self._outermost]
        self._carried: list[str] = []
        self._hidden_until = self._looked_until = 0

    def read(self, xml: str) -> list[str]:
        opened, codes = self._open, self._fields.codes
        dropped, depth, room = "", 0, TEXT_LIMIT
        for tag in tag_pattern(_TAGS, _USUAL_PREFIX if "<w:" in xml else PREFIX).finditer(xml):
            closes, name, attributes, text = tag.groups()
            if depth:
                if name == dropped and not attributes.endswith("/"):
                    depth += -1 if closes else 1
            elif closes:
                if name == "p" and len(opened) > 1:
                    self._end_paragraph()
            elif name == "t" and not attributes.endswith("/"):
                if codes or tag.start() < self._hidden_until:
                    (codes[-1] if codes else opened[-1].asides).append(unescaped(text))
                else:
                    opened[-1].pieces.append(unescaped(text))
                if (room := room - len(text)) < 0:
                    break
            elif name == "p":
                if not attributes.endswith("/"):
                    opened.append(_Paragraph())
            elif name in _DROPPED and not attributes.endswith("/"):
                dropped, depth = name, 1
            else:
                self._other(tag)
        while len(opened) > 1:
            self._end_paragraph()
        return [*self._outermost.asides, "".join(self._carried + self._outermost.pieces)]

    def _other(self, tag: re.Match[str]) -> None:
        _, name, attributes, text = tag.groups()
        paragraph = self._open[-1]
        if name == "instrText":
            if self._fields.codes:
                self._fields.codes[-1].append(unescaped(text))
        elif name in _SIGNS:
            # A tab with a position is a stop on the ruler.
            if name != "tab" or "pos=" not in attributes:
                self._show(_SIGNS[name])
        elif name in ("del", "moveFrom"):
            paragraph.is_joined = True
        else:
            self._with_attributes(tag, paragraph, attributes_of(attributes))

    def _with_attributes(self, tag: re.Match[str], paragraph: _Paragraph, stated: Mapping[str, str]) -> None:
        match tag[2], stated.get("fldCharType"):
            case "fldChar", "begin":
                self._fields.begin()
            case "fldChar", kind:
                self._show(self._fields.separate() if kind == "separate" else self._fields.end())
            case "fldSimple", _:
                self._show(shown_by_code(stated.get("instr", "")))
            case "vanish", _:
                if stated.get("val") not in _OFF and tag.end() > self._looked_until:
                    end = next(_END_OF_PROPERTIES.finditer(tag.string, tag.end()))
                    self._looked_until = end.end()
                    self._hidden_until = end.end() if end[1] == "r" else 0
            case "textpath" | "comment", _:
                paragraph.asides.append(f"\n{stated.get('string') or stated.get('author', '')}\n")
            case "altChunk", _ if self._chunks is not None:
                self._chunks.append(stated.get("id", ""))
                paragraph.asides.append(f"\n{CHUNK}\n")
            case name, _:
                # Word 2003 stores the label of a list item as the value of an empty `t`.
                paragraph.properties[name] = stated.get("val", "")

    def _show(self, text: str) -> None:
        (self._fields.codes[-1] if self._fields.codes else self._open[-1].pieces).append(text)

    def _end_paragraph(self) -> None:
        paragraph = self._open.pop()
        self._fields.end_paragraph()
        if paragraph.is_joined:
            self._carried += paragraph.pieces
            text = ""
        else:
            label = self._lists.label(paragraph.properties) if paragraph.properties else ""
            text = label + "".join(self._carried + paragraph.pieces)
            self._carried.clear()
        asides = "".join(paragraph.asides)
        # Those of the boxes inside a box go straight to the end, so that none is copied for each level.
        (self._outermost if len(self._open) > 2 else self._open[-1]).asides.append(f"\n{text}\n{asides}\n")


class _Lists:
    """The definitions of a document's lists. They are read when the first paragraph needs them."""

    def __init__(self, numbering: Callable[[], str], styles: Callable[[], str]) -> None:
        self._numbering_xml, self._styles_xml = numbering, styles
        self._counters = Counters()
        self._depths_of_styles: dict[str, int] = {}

    def label(self, properties: dict[str, str]) -> str:
        if "t" in properties:
            return properties["t"] + " " if any(map(str.isalnum, properties["t"])) else ""
        if not self._numberings:
            return ""
        style = properties.get("pStyle", "")
        number, depth = properties.get("numId"), properties.get("ilvl")
        for _ in range(MAX_STYLE_DEPTH):
            if (number and depth) or style not in self._styles:
                break
            inherited = self._styles[style]
            linked = self._depths_of_styles.get(style)
            number = number or inherited.get("numId")
            depth = depth or inherited.get("ilvl") or (None if linked is None else str(linked))
            style = inherited.get("basedOn", "")
        numbering = self._numberings.get(number or "")
        return self._counters.next_label(numbering, integer(depth)) if numbering else ""

    @cached_property
    def _styles(self) -> dict[str, dict[str, str]]:
        styles: dict[str, dict[str, str]] = {}
        style: dict[str, str] = {}
        if "numId" in (xml := self._styles_xml()):
            for name, stated in elements(xml, "style basedOn numId ilvl"):
                if name in ("style", "/style"):
                    style = styles.setdefault(stated["styleId"], {}) if "styleId" in stated else {}
                else:
                    style.setdefault(name, stated.get("val", ""))
        return styles

    @cached_property
    def _numberings(self) -> dict[str, Numbering]:
        return _read_numberings(self._numbering_xml(), self._depths_of_styles)


def _read_numberings(xml: str, depths_of_styles: dict[str, int]) -> dict[str, Numbering]:
    """A `num` uses the levels of an `abstractNum`, and may replace or restart some of them."""
    abstracts: dict[str, dict[int, Level]] = {}
    defined_by: dict[str, str] = {}
    linked_to: dict[str, str] = {}
    uses: dict[str, Numbering] = {}
    abstract, use, depth = "", "", 0
    levels: dict[int, Level] = {}
    level: Level | None = None
    names = "abstractNum abstractNumId num lvlOverride startOverride lvl styleLink numStyleLink "
    for name, stated in elements(xml, names + "start numFmt lvlText suff lvlRestart isLgl pStyle"):
        value = stated.get("val", "")
        if name == "abstractNum":
            levels = abstracts[abstract := stated.get("abstractNumId", "")] = {}
        elif name == "styleLink":
            defined_by[value] = abstract
        elif name == "numStyleLink":
            linked_to[abstract] = value
        elif name == "num":
            use, levels = stated.get("numId", ""), {}
        elif name == "abstractNumId":
            uses[use] = Numbering(value, levels)
        elif name in ("lvl", "lvlOverride"):
            depth = min(integer(stated.get("ilvl")), 9)
            level = levels.setdefault(depth, Level(start=0)) if name == "lvl" else None
        elif name == "startOverride" and use in uses:
            uses[use].restarts[depth] = integer(value)
        elif name == "/lvl":
            level = None
        elif level and name == "pStyle":
            depths_of_styles[value] = depth
        elif level:
            _set(level, name, value)
    for id, numbering in uses.items():
        abstract = defined_by.get(linked_to.get(str(numbering.counter), ""), str(numbering.counter))
        levels = {**abstracts.get(abstract, {}), **numbering.levels}
        levels |= {
            at: replace(levels[at], start=start) for at, start in numbering.restarts.items() if at in levels
        }
        uses[id] = Numbering(abstract, levels, numbering.restarts)
    return uses


def _set(level: Level, name: str, value: str) -> None:
    match name:
        case "start":
            level.start = integer(value)
        case "numFmt":
            level.style = value
        case "lvlText":
            level.pattern = value
        case "suff":
            level.separator = "" if value == "nothing" else " "
        case "lvlRestart":
            level.restarts_after = integer(value)
        case "isLgl":
            level.all_digits = value not in _OFF
