"""What a preview shows: one page of an entry, as a picture or as stored text, with the matches marked."""

from typing import Literal

from msgspec import Struct

from xunmi.model.results import Hit

#: A larger file is previewed as stored text. A thumbnail is made without being asked for, so it costs less.
MAX_PREVIEW_BYTES, MAX_THUMBNAIL_BYTES = 128 << 20, 32 << 20
#: The boxes of `Rendered` count in these parts of a page's width and height.
GRID = 10_000
#: Stands in `Rendered.text` for a character that is drawn, but unknown.
UNKNOWN = "\ufffd"

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in fractions of the page as it is shown."""
Flaw = Literal["protected", "too large", "too slow", "damaged"]


class Rendered(Struct, frozen=True, gc=False):
    """One page of a file, as a worker returns it and as the cache keeps it."""

    jpeg: bytes = b""
    width: int = 0
    height: int = 0
    page: int = 1
    pages: int = 1
    text: str = ""
    """The characters of a PDF's page, in the order of the file."""
    boxes: bytes = b""
    """Four unsigned 16-bit numbers for each of those."""
    flaw: Flaw | None = None
    """Why there is no picture."""
    made: float = 0.0


class Position(Struct, frozen=True):
    """Where a preview opens. All count from 1, and with none of them it opens at the best match."""

    page: int | None = None
    part: int | None = None
    """Of a long page, or of a long text that has no pages."""
    match: int | None = None


class Picture(Struct, frozen=True):
    width: int
    height: int
    marks: list[Box]
    current: list[Box]
    """The boxes of the current match, which `marks` leaves out."""


class Matches(Struct, frozen=True):
    """They are counted from 1, through the whole text. The last is followed by the first."""

    total: int
    current: int | None
    """None on a page without a match."""
    previous: int | None
    next: int | None


class Preview(Struct, frozen=True, kw_only=True):
    hit: Hit
    page: int
    pages: int
    label: str | None
    """What the page is called, if the entry has pages."""
    part: int = 1
    parts: int = 1
    previous: Position | None
    next: Position | None
    matches: Matches
    picture: Picture | None = None
    text_html: str | None = None
    """None beside a picture, and for a viewer who may not read stored text."""
    has_pictures: bool
    problem: str | None
    """Why the original is not shown or cannot be had."""
