"""What a reader is given, and what it can answer."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from xunmi.model import reasons
from xunmi.model.content import Details, Links
from xunmi.model.decoding import decode

if TYPE_CHECKING:
    from PIL.Image import Image

Picture = Callable[[int], "Image"]
"""Gives the pixels, with about that many on the shorter side. It is called only when they are needed."""
PLACEHOLDER = "\ufde0\ufde1"


class Raw(Struct, frozen=True, gc=False, array_like=True):
    """The bytes of one file or page, with what its source said about them."""

    data: bytes
    """The first bytes, or all of them."""
    name: str = ""
    size: int | None = None
    """The length of the whole file."""
    cut: bool = False
    """Whether the file goes on past `data`."""
    media_type: str | None = None
    """In lower case, without parameters."""
    charset: str | None = None
    url: str | None = None
    """Given where the links are wanted."""
    pieces: tuple[tuple[int, bytes], ...] = ()
    """The offset and the bytes of each range that was fetched for a `Needs`."""
    final: bool = False
    """No more can be fetched, so the answer may not be `Needs`."""
    encoding: str | None = None
    """The source's `--encoding`, for text whose own encoding cannot be told."""

    def text(self) -> str:
        """`data` as text. Where its encoding cannot be told, this raises, and that is the file's reason."""
        return decode(self.data, self.charset, assumed=self.encoding, cut=self.cut, strict=True)


class Needs(Struct, frozen=True):
    """Asks for another range of a cut file. Where the size is unknown, it may reach past the end."""

    offset: int
    length: int


class Unreadable(Struct, frozen=True):
    reason: str
    """A clause about the file, such as "it has no text layer"."""


class Member(Struct, frozen=True):
    """A file inside another. It can be opened only until the next member is asked for."""

    name: str | bytes
    """Bytes where the container does not state an encoding."""
    size: int | None = None
    open: Callable[[], IO[bytes]] | None = None
    """None for a member that is known by name only."""
    media_type: str | None = None
    charset: str | None = None
    cut: bool = False
    """Whether it may go on past what `open` gives, where `size` does not show that."""
    obstacle: Unreadable | None = None
    """Why it cannot be opened, such as a password."""
    page: int | None = None
    """The index of the page that shows it, in a document with pages."""
    offset: int | None = None
    """Where in the text it stands, in a document without pages. Such members come in that order."""


class Document(Struct, frozen=True, gc=False):
    """In `text` a blank line parts blocks; one line break between Chinese characters only wraps."""

    text: str
    title: str = ""
    links: Links | None = None
    noindex: bool = False
    details: Details | None = None
    cut: bool = False
    """The reader left out text."""
    members: Iterable[Member] | None = None
    """Files inside this one, whose names and text are added to `text`. If it raises, the text is cut."""
    fingerprint: bytes = b""
    """Tells apart files that differ in more than their text, such as two recordings of one song."""
    soft_error: str | None = None
    """What a web page is, if it only stands in for the one that was asked for."""
    reason: str | None = None
    """Why a part of it was not read, as a clause."""
    pictures: Sequence[Picture] = ()
    """Those that need OCR. For each, in this order, `text` has a `PLACEHOLDER` where its words belong."""

    def __post_init__(self) -> None:
        # Raised inside a plugin's own call, this names the plugin instead of failing the file later.
        if not isinstance(self.text, str) or not isinstance(self.title, str):
            raise TypeError("the text and the title of a Document are strings")


Answer = Document | Unreadable | Needs


def starts_of(pages: Sequence[str]) -> tuple[int, ...]:
    """Where each begins once they are joined."""
    return tuple(accumulate(map(len, pages[:-1]), initial=0))


NOT_READ = Unreadable(reasons.UNKNOWN_FORMAT)
PROTECTED = Unreadable(reasons.PROTECTED)
NOT_TEXT = Unreadable(reasons.NOT_TEXT)
DAMAGED = Unreadable(reasons.DAMAGED)
ICON = Unreadable(reasons.ICON)
NO_TEXT_LAYER = Unreadable(reasons.NO_TEXT_LAYER)
UNKNOWN_ENCODING = Unreadable(reasons.UNKNOWN_ENCODING)
