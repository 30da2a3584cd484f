"""What a search or the listing of a folder returns. These are the JSON of the API, field for field."""

import html
import re
from typing import Literal

from msgspec import Struct

from xunmi.messages import msg
from xunmi.model.filetypes import family_of

Mode = Literal["smart", "exact", "fuzzy"]
Sort = Literal["relevance", "date", "size", "name"]

Order = Literal["name", "size", "date"]

#: What each value of `Hit.via` stands for.
WAYS = {
    "link": msg("a link's text"),
    "synonym": msg("a synonym"),
    "pinyin": msg("pinyin"),
    "abbreviation": msg("an abbreviation"),
    "similar": msg("a similar word"),
    "meaning": msg("its meaning"),
}


class Reason(Struct, frozen=True):
    """One share of a hit's score."""

    part: str
    score: float


class Explanation(Struct, frozen=True):
    """The score is the sum of the parts times `standing`, which comes from date and link rank."""

    score: float
    standing: float
    parts: list[Reason]


class Place(Struct, frozen=True, omit_defaults=True):
    url: str
    source: str
    path: str
    download: str | None
    shown_path: str | None = None


class Hit(Struct, frozen=True, gc=False, omit_defaults=True):
    id: int
    url: str
    source: str
    path: str
    title: str
    title_html: str
    snippet_html: str
    type: str
    size: int | None
    modified: str | None
    download: str | None
    content_id: str
    missing: list[str]
    """The words of the query that a partial match lacks."""
    via: list[str]
    """How words matched that it lacks as typed: "link", "synonym", "pinyin", "abbreviation", "similar".

    "meaning" is for a hit that lacks words and is close in meaning. Its snippet is the closest passage.
    """
    name_html: str | None = None
    """The name of a file that has a title too. It heads the hit on the results page."""
    path_html: str | None = None
    """Present where a word matched in the path alone."""
    cut: bool = False
    """Only the first part of its text was kept."""
    ocr: bool = False
    """The snippet's text was recognised in a picture, so it may have mistakes."""
    page: int | None = None
    """In a document with pages, the one that the snippet is from, counted from 1."""
    page_name: str | None = None
    """The name of that page, if it is a sheet."""
    author: str | None = None
    artist: str | None = None
    album: str | None = None
    seconds: float | None = None
    linked_from: str | None = None
    """The page that an attachment belongs to."""
    cached: str | None = None
    """Where the stored text can be viewed."""
    preview: str | None = None
    """The page that shows it at its best match."""
    thumbnail: str | None = None
    """A small picture of its first page."""
    similar: str | None = None
    """Where similar documents are listed, if search by meaning is enabled."""
    copies: tuple[Place, ...] = ()
    """The other places of the same content, when the search groups copies."""
    explanation: Explanation | None = None
    shown_path: str | None = None
    """What a user on Windows would type to open it."""

    @property
    def heading(self) -> str:
        """A file's name, and otherwise the title."""
        return unmarked(self.name_html) if self.name_html else self.title

    @property
    def title_adds_to_name(self) -> bool:
        """Whether the title of a hit that its name heads is worth a line of its own."""
        return bool(self.name_html) and _letters(self.title) not in _letters(self.heading)

    @property
    def full_title(self) -> str:
        """The heading, and the title too where it adds to that."""
        return f"{self.title} ({self.heading})" if self.title_adds_to_name else self.heading

    @property
    def page_label(self) -> str | None:
        return page_label(self.type, self.page, self.page_name) if self.page else None


def unmarked(marked: str) -> str:
    """The plain text of one of a hit's fields of HTML."""
    return html.unescape(re.sub("</?mark>", "", marked))


def page_label(type: str, number: int, name: str | None = None) -> str:
    if family_of(type) == "spreadsheet":
        return msg("sheet {name}", name=name or number)
    if family_of(type) == "presentation":
        return msg("slide {number}", number=number)
    return msg("page {page}", page=number)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


class Copy(Struct, frozen=True):
    """The stored text of an entry."""

    hit: Hit
    text_html: str
    fetched: str | None


class TextPart(Struct, frozen=True, omit_defaults=True):
    """A page, or a part of a long one. A text without pages is one page. All count from 1."""

    page: int
    part: int
    parts: int
    """How many parts this page has."""
    text: str
    name: str | None = None
    """The name of the page, if it is a sheet."""


class Text(Struct, frozen=True):
    """The stored text of an entry, for programs."""

    id: int
    url: str
    source: str
    path: str
    title: str
    type: str
    modified: str | None
    fetched: str | None
    cut: bool
    """Only the first part of its text was kept."""
    page_count: int
    pages: list[TextPart]
    """Those that were asked for. Joined, all of them are the whole text."""


class FacetValue(Struct, frozen=True, omit_defaults=True):
    value: str
    count: int
    source: str | None = None
    """For a folder at the top of a source."""


class Facets(Struct, frozen=True):
    source: list[FacetValue]
    type: list[FacetValue]
    date: list[FacetValue]
    """By year, the latest first."""
    folder: list[FacetValue]
    """The folders directly inside the chosen one, or else those at the top of each source."""


class Pinned(Struct, frozen=True, omit_defaults=True):
    """A document or a link that an administrator has put first for the query's words."""

    title: str
    url: str
    description: str
    hit: Hit | None = None
    """Absent for a link. This document is not among the hits of any page."""


class Results(Struct, frozen=True, omit_defaults=True):
    total: int
    """How many entries match the whole query. Partial matches are not counted."""
    took_ms: float
    incomplete: bool
    suggestion: str | None
    hits: list[Hit]
    more: bool
    """There is a next page."""
    facets: Facets | None = None
    pinned: tuple[Pinned, ...] = ()
    """Only on the first page. They change neither the total nor the facets."""


class Child(Struct, frozen=True, omit_defaults=True):
    name: str
    path: str
    url: str | None
    """None for a folder that exists only as a part of web addresses."""
    type: str
    size: int | None
    modified: str | None
    download: str | None
    shown_path: str | None = None
    id: int | None = None
    """None where `url` is."""


class Folder(Struct, frozen=True):
    source: str
    path: str
    start: str
    """The path of the source's top folder."""
    total: int
    entries: list[Child]
