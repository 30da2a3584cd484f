"""Pinned answers: a document or a link that an administrator puts first for certain words."""

from msgspec import Struct

from xunmi.model.users import Viewer


class Pin(Struct, frozen=True):
    id: int
    words: tuple[str, ...]
    """The alternatives. A query needs all the words of one of them."""
    address: str
    """Where a link leads, or where the document was last known to be."""
    entry_id: int | None = None
    """None for a link."""
    title: str = ""
    description: str = ""
    audience: str = ""
    """Of a link. A document is shown to those who can find it."""

    @property
    def is_link(self) -> bool:
        return self.entry_id is None

    def is_for(self, viewer: Viewer) -> bool:
        """Whether the viewer is in a link's audience."""
        return viewer.is_admin or not viewer.audiences.isdisjoint(self.audience.split(","))


class PinSummary(Struct, frozen=True):
    """A pinned answer as the administrator's list shows it."""

    id: int
    kind: str
    """`document` or `link`."""
    words: tuple[str, ...]
    address: str
    title: str
    description: str
    audience: str | None
    gone: bool
    """The document is no longer indexed, or the address is hidden, so nobody is shown it."""
