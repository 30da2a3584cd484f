"""What an administrator may do through the web. Every change goes to the audit log under their name."""

from xunmi.catalog.site_data import WordList
from xunmi.engine.desk.privacy import PrivacyDesk
from xunmi.engine.desk.sources import SourceDesk
from xunmi.engine.parts import Parts
from xunmi.engine.people import People
from xunmi.engine.query_statistics import today
from xunmi.engine.tracing import Trace, trace
from xunmi.engine.wordlists import change_words
from xunmi.errors import UsageError
from xunmi.model.status import SearchDay
from xunmi.model.users import Actor, Event

MAX_NAME_LENGTH, MAX_FOOTER_LENGTH, MAX_LOGO_BYTES = 40, 500, 60_000
# No SVG: opened by itself, one is a page of ours that somebody else wrote.
_PICTURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}
_MAX_QUERIES = 20


class Desk:
    def __init__(self, parts: Parts, actor: Actor) -> None:
        self._parts = parts
        self._catalog = parts.catalog
        self._actor = actor
        self.sources = SourceDesk(parts, actor)
        self.privacy = PrivacyDesk(parts, actor)
        self.people = People(parts.catalog, actor)

    def why(self, address: str) -> Trace:
        return trace(self._parts, address)

    def words(self, kind: WordList) -> tuple[str, ...]:
        return self._catalog.words.lines(kind)

    def change_words(self, kind: WordList, add: list[str], remove: list[str]) -> None:
        change_words(self._parts, kind, add, remove)
        self._catalog.audit.note(self._actor, "words", " ".join([*add, *(f"−{line}" for line in remove)]))

    def events(self, offset: int, limit: int, action: str) -> list[Event]:
        return self._catalog.audit.read(offset, limit, action)

    def sizes(self) -> dict[int, int]:
        """How many entries could be found, by day. Today's is as of now."""
        return self._catalog.statistics.sizes() | {today(): self._catalog.entries.count_searchable()}

    def search_days(self, since: int) -> list[SearchDay]:
        return self._catalog.statistics.search_days(since)

    def frequent_queries(self, since: int, *, in_vain: bool) -> list[tuple[str, int]]:
        return self._catalog.statistics.frequent(since, _MAX_QUERIES, in_vain=in_vain)

    def set_appearance(self, name: str, footer: str, logo: bytes | None) -> None:
        """A `logo` of None stays as it is, and an empty one is removed."""
        if len(name) > MAX_NAME_LENGTH or len(footer) > MAX_FOOTER_LENGTH:
            raise UsageError(
                f"The name has at most {MAX_NAME_LENGTH} characters, and the footer {MAX_FOOTER_LENGTH}."
            )
        kind = next((kind for opening, kind in _PICTURES.items() if logo and logo.startswith(opening)), "")
        if logo and (not kind or len(logo) > MAX_LOGO_BYTES):
            raise UsageError(
                f"A logo is a PNG, JPEG, GIF or WebP picture of up to {MAX_LOGO_BYTES // 1000} KB."
            )
        with self._catalog.database.transaction():
            self._catalog.appearance.set_words(name, footer)
            if logo is not None:
                self._catalog.appearance.set_logo(kind, logo or None)
            self._catalog.audit.note(self._actor, "appearance", name)
