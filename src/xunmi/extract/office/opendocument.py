"""OpenDocument text, sheets, slides and drawings, with headers, comments and embedded objects.

A cell is stored as it is shown, beside its value. The numbers of lists and headings are not.
"""

import io
import re
import zipfile

from msgspec.structs import replace

from xunmi.extract.document import DAMAGED, PROTECTED, Document, Raw, Unreadable
from xunmi.extract.markup import is_too_packed, part, properties
from xunmi.extract.members import TOO_PACKED
from xunmi.extract.office.numbering import MAX_STYLE_DEPTH, Counters, Level, Numbering
from xunmi.extract.office.package import integer
from xunmi.extract.office.paragraphs import Dialect, ParagraphReader
from xunmi.extract.office.pictures import DRAWING_NAME, noting_drawings, standing_for_text

_OUTLINE = "\0outline"
_PLACEHOLDER = re.compile(r"%(\d+)%")
_MAX_LEVELS = 10


def read_opendocument(raw: Raw) -> Document | Unreadable:
    with zipfile.ZipFile(io.BytesIO(raw.data)) as package:
        if is_too_packed(package):
            return TOO_PACKED
        if b"encryption-data" in part(package, "META-INF/manifest.xml"):
            return PROTECTED
        names = sorted((name for name in package.namelist() if name.endswith("content.xml")), key=len)
        if not names:
            return DAMAGED
        reader = OpenDocumentReader()
        # The styles define lists, and hold headers and footers. Of slides they hold the template's prompts.
        styles = b"" if b"presentation" in part(package, "mimetype") else part(package, "styles.xml")
        margins = reader.read(styles) if styles else None
        body = reader.read(part(package, names[0]))
        if margins is not None:
            body.include(margins, 0)
        for name in names[1:]:
            page = reader.pages_of_objects.get(name.rpartition("/")[0], 0)
            body.include(OpenDocumentReader().read(part(package, name)), page)
        document = body.document(properties(part(package, "meta.xml")))
        # A table on a slide has a drawing as its preview.
        shown = [n for n in package.namelist() if n.startswith("Pictures/") and "TablePreview" not in n]
        pictures = (part(package, name) for name in shown if not DRAWING_NAME.search(name))
        document = replace(document, members=standing_for_text(len(document.text), pictures))
        return noting_drawings(document, lambda: any(map(DRAWING_NAME.search, shown)))


class OpenDocumentReader(ParagraphReader):
    dialect = Dialect(
        paragraphs=frozenset({"p", "h"}),
        asides=frozenset({"note", "annotation", "frame", "custom-shape", "g", "rect", "ellipse", "line"}),
        dropped=frozenset(
            {
                "tracked-changes",
                "ruby-text",
                "binary-data",
                "page-number",
                "page-count",
                "sheet-name",
                "number",
            }
        ),
        captions=frozenset({"title", "desc"}),
        stand_ins={"s": " ", "tab": "\t", "line-break": "\n"},
        sheets=frozenset({("spreadsheet", "table")}),
        row="table-row",
        slides=frozenset({("presentation", "page"), ("drawing", "page")}),
        watched=frozenset(
            {"list-style", "outline-style", "list-level-style-number", "outline-level-style", "style"}
            | {"list", "list-item", "p", "h", "object"}
        ),
    )

    def __init__(self) -> None:
        super().__init__()
        self.pages_of_objects: dict[str, int] = {}
        """By the folder of each embedded object."""
        self._levels: dict[str, dict[int, Level]] = {}
        self._defining: dict[int, Level] = {}
        self._styles: dict[str, dict[str, str]] = {}
        self._counters = Counters()
        self._counter_of: dict[str, object] = {}
        """By the id of a list, and by a style for the last list that had it."""
        self._lists: list[tuple[str | None, object]] = []
        """The style and the counter of each open list."""
        self._item: dict[str, str] | None = None
        """The attributes of an item, until its first paragraph has its number."""

    def opened(self, name: str, attributes: dict[str, str]) -> None:
        match name:
            case "p" | "h":
                if self._item is not None or name == "h":
                    self.paragraphs[-1].append(self._label(attributes))
            case "list":
                self._open_list(attributes)
            case "list-item":
                self._item = attributes
            case "style":
                self._styles[attributes.get("name", "")] = attributes
            case "list-style" | "outline-style":
                self._defining = self._levels[attributes.get("name", "")] = {}
                if name == "outline-style":
                    self._levels[_OUTLINE] = self._defining
            case "object":
                folder = attributes.get("href", "").strip("./")
                self.pages_of_objects[folder] = max(0, len(self.body.names) - 1)
            case _:
                depth = min(integer(attributes.get("level"), 1), _MAX_LEVELS) - 1
                self._defining[depth] = _level(depth, attributes)

    def closed(self, name: str) -> None:
        if name == "list":
            self._lists.pop()
        elif name == "list-item":
            self._item = None

    def _open_list(self, attributes: dict[str, str]) -> None:
        style, self._item = attributes.get("style-name"), None
        if self._lists:
            self._lists.append((style or self._lists[-1][0], self._lists[-1][1]))
            return
        goes_on = attributes.get("continue-numbering") == "true"
        earlier = attributes.get("continue-list") or (f"style {style}" if goes_on else None)
        counter = self._counter_of.get(earlier or "\0") or object()
        self._counter_of[attributes.get("id", "")] = self._counter_of[f"style {style}"] = counter
        self._lists.append((style, counter))

    def _label(self, paragraph: dict[str, str]) -> str:
        own = self._list_style_of(paragraph.get("style-name", ""))
        item, self._item = self._item, None
        if item is not None and self._lists:
            (style, counter), depth = self._lists[-1], len(self._lists) - 1
            style = style or own
        elif self._lists or own == "" or paragraph.get("is-list-header") == "true":
            return ""
        else:
            item, depth = paragraph, integer(paragraph.get("outline-level"), 1) - 1
            style = counter = _OUTLINE
        restarts = {depth: integer(item["start-value"])} if "start-value" in item else {}
        return self._counters.next_label(
            Numbering(counter, self._levels.get(style or "", {}), restarts), depth
        )

    def _list_style_of(self, style: str) -> str | None:
        for _ in range(MAX_STYLE_DEPTH):
            if (found := self._styles.get(style)) is None:
                break
            if "list-style-name" in found:
                return found["list-style-name"]
            style = found.get("parent-style-name", "\0")
        return None


def _level(depth: int, stated: dict[str, str]) -> Level:
    first = max(0, depth + 1 - integer(stated.get("display-levels"), 1))
    numbers = ".".join(f"%{each + 1}" for each in range(first, depth + 1))
    pattern = _PLACEHOLDER.sub(r"%\1", stated.get("num-list-format", "")) or (
        stated.get("num-prefix", "") + numbers + stated.get("num-suffix", "")
    )
    # A format is named by its first numbers: "一, 二, 三, ...".
    style = stated.get("num-format", "").partition(",")[0]
    return Level(pattern if style else "", style, integer(stated.get("start-value"), 1))
