"""What PDF and OFD share. Both store glyphs at places on pages, from which running text has to be rebuilt."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from xunmi.extract.document import NO_TEXT_LAYER, PLACEHOLDER, Document, Picture, Unreadable, starts_of
from xunmi.extract.pages.breaks import join_pages
from xunmi.extract.pages.hyphens import join_hyphenated
from xunmi.extract.pages.stand_ins import without_stand_ins
from xunmi.extract.properties import own_title, real_author
from xunmi.model.content import Details

#: Pages that are not reached in this time are left out, which is better than a killed worker.
SECONDS_FOR_PAGES = 15.0
#: A page with more characters is no scan with a few words stamped on it.
MAX_STAMPED_LENGTH = 150
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


class TextLayer(Enum):
    """How well a page's stored text stands for what the page shows."""

    SOUND = auto()
    """Also for a page that shows nothing."""
    PARTIAL = auto()
    """The text is right, but a part of it was garbage and is left out."""
    ABSENT = auto()
    """The page shows something, such as a scan, and has no text."""
    GARBAGE = auto()
    """The text was garbage, and is left out."""


class Page(Struct, frozen=True):
    text: str
    """Lines, in reading order."""
    layer: TextLayer = TextLayer.SOUND
    notes: Sequence[str] = ()
    """Comments and the like, which are no part of the running text."""
    pictures: Sequence[Picture] = ()
    """What OCR should read, where the text does not stand for the page."""
    margin_lines: tuple[int, int] = (0, 0)
    """So many lines at its start and at its end are known to be no part of the running text."""


def paged_document(
    pages: Sequence[Page], name: str, title: str, author: str, *, cut: bool
) -> Document | Unreadable:
    """`name` is that of the file. The document is cut if a page lacks text that OCR cannot supply."""
    notes = [list(filter(None, map(_tidy, page.notes))) for page in pages]
    texts = without_stand_ins([_tidy(page.text) for page in pages])
    texts = join_pages(texts, notes, [page.margin_lines for page in pages])
    pictures = [picture for page in pages for picture in page.pictures]
    if not any(texts) and not pictures:
        return NO_TEXT_LAYER
    texts = [
        text + f"{PLACEHOLDER}\n\n" * len(page.pictures)
        for text, page in zip(join_hyphenated(texts), pages, strict=True)
    ]
    text, starts = "".join(texts), starts_of(texts)
    return Document(
        text,
        own_title(title, text, name),
        details=Details(author=real_author(author), page_starts=starts),
        cut=cut or any(page.layer is not TextLayer.SOUND and not page.pictures for page in pages),
        pictures=pictures,
    )


def _tidy(page: str) -> str:
    lines = _UNPRINTABLE.sub("", page.replace("\r\n", "\n").replace("\r", "\n")).split("\n")
    return "\n".join(map(str.strip, lines)).strip()
