"""An entry: one address that a source has shown us, with what became of it."""

from enum import IntEnum, StrEnum

import xxhash
from msgspec import Struct, msgpack

from xunmi.model import reasons
from xunmi.model.content import Details, unpack_details
from xunmi.model.permissions import UNRESTRICTED
from xunmi.model.reasons import Reason, StoredReason

FOLDER = "folder"
# Among files that were not read, the same name and size prove a copy only from this size on.
TELLING_SIZE = 1 << 20

#: A longer number is no entry's id, and would not fit the catalog's column.
MAX_ID_DIGITS = 18


class State(StrEnum):
    READ = "read"
    """Found by its text."""
    NAMED = "named"
    """Found by its name only."""
    WAITING = "waiting"
    """A link that has not been fetched yet."""
    PASSED = "passed"
    """Visited only for what it leads to: a start folder, a redirect, a `noindex` page."""
    COPY = "copy"
    """A page that is indexed under another address."""
    SKIPPED = "skipped"
    """Kept out by a rule."""
    FAILED = "failed"


SEARCHABLE = (State.READ, State.NAMED)


class Due(IntEnum):
    """What the crawl still has to do with an entry."""

    NOTHING = 0
    VISIT = 1
    """List this folder, or request this web address."""
    FETCH = 2
    """Read this file."""


class Role(IntEnum):
    """What a web address is expected to be, or what is special about an entry of a tree."""

    PAGE = 0
    ATTACHMENT = 1
    SITEMAP = 2
    """A sitemap or a feed."""
    MOUNT_POINT = 3
    """A folder on which a file system has been mounted, now or earlier."""
    LINK = 4
    """A link to another file of the same folder source."""


class Entry(Struct, gc=False, array_like=True):
    """A row of the catalog. It is mutable because crawls handle these by the hundred thousand."""

    id: int
    source_id: int
    url: str
    """Unique in its source. For a file, it spells the bytes of the path; a folder's ends in a slash."""
    path: str
    name: str
    type: str = ""
    state: State = State.NAMED
    reason: StoredReason | None = None
    """A code with its arguments. `why` is the same as a message."""
    title: str = ""
    size: int | None = None
    modified: float | None = None
    content_id: int | None = None
    folder_id: int | None = None
    depth: int = 0
    due: Due = Due.NOTHING
    version: str | None = None
    """What tells whether it has changed: HTTP validators, a listing's digest, a clock's precision."""
    recheck: str | None = None
    """Set where the last fetch left a doubt: a tree's token, or how a web server's answer looked."""
    permission_set: int = UNRESTRICTED
    """For a restricted entry, the id of the set that says who may open it."""
    cut: bool = False
    """Its text stops at a limit."""
    gone: bool = False
    """Its folder's listing lacks it, and the removal has not been carried out yet."""
    anchors: str = ""
    """The texts of the links that lead here, a line each."""
    standing: float = 0.0
    """What the site's links say of this page: 0 is ordinary, above 0 is better."""
    details: str | None = None
    """`facts`, packed."""
    fetched: float | None = None
    role: Role = Role.PAGE
    referrer: str | None = None
    """The page on which a web address was found, or the address of the file that a link leads to."""
    origin: str = ""
    """The server of a web address. Each has a queue of its own."""
    turn: float = 0.0
    """Of what is due, the lowest goes first."""
    streak: int = 0
    """How many fetches in a row brought nothing new: an unchanged page, or a file that failed its worker."""
    withheld: bool = False
    """It holds an identity number, and nobody has released it to outsiders. The catalog sets this."""
    nested_in: str = ""
    """The ids of the other sources that it lies inside, as in `,2,5,`. The catalog sets this."""

    @property
    def inner_sources(self) -> list[int]:
        return [int(id) for id in self.nested_in.split(",") if id]

    @property
    def belongs_to(self) -> str | None:
        """The address of an attachment's page or of a link's file. This is seen by no more people."""
        return self.referrer if self.role in (Role.ATTACHMENT, Role.LINK) else None

    @property
    def facts(self) -> Details:
        return unpack_details(self.details)

    @property
    def why(self) -> Reason | None:
        return reasons.load(self.reason) if self.reason else None

    @property
    def linked_from(self) -> str | None:
        return self.referrer if self.role == Role.ATTACHMENT else None

    @property
    def searchable(self) -> bool:
        return self.state in SEARCHABLE

    @property
    def identity(self) -> int:
        """The same number for identical copies."""
        return identity_of(self.url, self.name, self.size, self.content_id)


seal_entry = msgpack.Encoder().encode
"""An entry, or its row, as bytes. That is several times quicker than pickling it."""
unseal_entry = msgpack.Decoder(Entry, strict=False).decode


def counted_state(state: str, reason: StoredReason | None) -> str:
    """The state that people are told. What is stored as read does not count as that while it lacks text."""
    lacks_text = reason in reasons.OCR_PENDING or reason == reasons.NO_TEXT_FOUND.stored
    has_failed = reasons.PARTLY_READ.matches(reason) or reasons.UNREADABLE.matches(reason)
    return State.NAMED if state == State.READ and (lacks_text or has_failed) else state


def identity_of(url: str, name: str, size: int | None, content: int | None) -> int:
    if content is not None:
        return content
    return content_id((f"{name}/{size}" if size is not None and size >= TELLING_SIZE else url).encode())


def content_id(data: bytes) -> int:
    """63 bits, which every database and engine takes as an integer."""
    return xxhash.xxh3_64_intdigest(data) >> 1
