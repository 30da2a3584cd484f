"""Followed queries: a user's saved searches, with what they could find at their last visit."""

from msgspec import Struct

from xunmi.model.results import Hit, Mode


class SavedQuery(Struct, frozen=True):
    """A query with its mode and its filters. An empty filter does not apply."""

    query: str
    mode: Mode = "smart"
    source: str = ""
    folder: str = ""
    type: str = ""
    year: int = 0


class Follow(Struct, frozen=True):
    id: int
    search: SavedQuery
    source_id: int
    """Of the source that the filter names, so that it outlasts a new name; or 0."""
    visited: float
    since: float
    """The time of the visit before that."""


class Seen(Struct, frozen=True, array_like=True):
    """A set of documents. Each is known by its entry, which outlasts an edit, and by its content."""

    ids: frozenset[int] = frozenset()
    """Of a file that has moved, the id that it had first."""
    identities: frozenset[int] = frozenset()


class FollowSummary(Struct, frozen=True):
    id: int
    search: SavedQuery
    visited: str | None
    new: int
    problem: str | None = None
    """Why nothing can be counted now."""


class NewHits(Struct, frozen=True):
    id: int
    search: SavedQuery
    since: str | None
    total: int
    hits: list[Hit]
