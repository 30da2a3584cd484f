"""What a web request may do with a home. Every method that shows anything takes the viewer."""

import time
from contextlib import suppress
from pathlib import Path

from xunmi.auth import Authenticator, Listener, Visitor
from xunmi.auth.sessions import Sessions
from xunmi.catalog.change_events import CHANGE_EVENTS
from xunmi.engine.browsing import browse
from xunmi.engine.desk import Desk
from xunmi.engine.downloads import Download
from xunmi.engine.parts import Parts
from xunmi.engine.query_statistics import QueryStatistics
from xunmi.errors import Forbidden, Unreachable
from xunmi.hooks import ResultFormat
from xunmi.model.agent import Changes
from xunmi.model.results import Copy, Folder, Mode, Order, Results
from xunmi.model.source import Kind, Source
from xunmi.model.status import Appearance, SearchDay
from xunmi.model.urls import path_and_name
from xunmi.model.users import Actor, Viewer
from xunmi.search.request import MAX_HITS, MAX_RESULT_WINDOW, Request
from xunmi.settings import EMBEDDED

__all__ = ["MAX_HITS", "MAX_RESULT_WINDOW", "Download", "Front", "Listener", "Request", "Visitor"]


class Front:
    """Leaves all indexing to the process that started the server."""

    def __init__(self, home: Path) -> None:
        self._parts = Parts(home)
        self._catalog = self._parts.catalog
        self.authenticator = Authenticator(self._parts.settings, self._catalog.accounts)
        self.sessions = Sessions(self._catalog)
        self.submissions = self._catalog.submissions
        self.query_statistics = QueryStatistics(self._catalog.statistics)
        self._appearance = self._catalog.appearance.get()
        self.searches_locally = self._parts.settings.index == self._parts.settings.catalog == EMBEDDED

    def close(self) -> None:
        self._parts.close()

    def desk(self, visitor: Visitor) -> Desk:
        if not visitor.viewer.is_admin:
            raise Forbidden("This page is for administrators.")
        return Desk(self._parts, visitor.actor)

    def appearance(self) -> Appearance:
        """The last one known while the catalog is out of reach, for the page that says so."""
        with suppress(Unreachable):
            self._appearance = self._catalog.appearance.get()
        return self._appearance

    def logo(self) -> tuple[str, bytes | None]:
        return self._catalog.appearance.logo()

    def search(self, request: Request, viewer: Viewer) -> Results:
        return self._parts.searcher.search(request, viewer)

    def suggest(self, query: str, viewer: Viewer) -> list[str]:
        return self._parts.searcher.complete(query, viewer)

    def cached(self, entry_id: int, query: str, mode: Mode, viewer: Viewer) -> Copy:
        return self._parts.searcher.cached(entry_id, query, mode, viewer)

    def result_format(self, name: str) -> ResultFormat:
        return self._parts.result_format(name)

    def media_types(self) -> dict[str, str]:
        return self._parts.media_types()

    def browse(self, source: str, path: str, order: Order, offset: int, limit: int, viewer: Viewer) -> Folder:
        return browse(self._catalog, self._parts.scope(viewer), source, path, order, offset, limit)

    def download(self, entry_id: int, viewer: Viewer) -> Download:
        return Download(self._parts, self._parts.scope(viewer), entry_id)

    def note_download(self, download: Download, actor: Actor) -> None:
        self._catalog.audit.note(actor, "download", download.url)

    def sources(self, viewer: Viewer) -> list[Source]:
        return [source for source in self._catalog.sources.all() if viewer.may_see(source.audience)]

    def entry_counts(self, viewer: Viewer) -> dict[str, int]:
        """How many entries this viewer can find, by source."""
        facets = self.search(Request("*", limit=0, facets=True), viewer).facets
        return {each.value: each.count for each in facets.source} if facets else {}

    def search_days(self) -> list[SearchDay]:
        self.query_statistics.write()
        return self._catalog.statistics.search_days(0)

    def check_index(self) -> None:
        """Until a lost index has been refilled, searches get answers, but not the right ones."""
        if self._catalog.queue.lag().refilling:
            raise Unreachable("The index is being rebuilt from the catalog.")

    def backlog(self) -> int:
        return self._catalog.queue.waiting(self._catalog.queue.last())

    def source_kinds(self, viewer: Viewer) -> dict[str, Kind]:
        sources = self._catalog.sources.audiences()
        return {name: Kind(kind) for _, name, kind, audience in sorted(sources) if viewer.may_see(audience)}

    def start_paths(self, viewer: Viewer) -> dict[str, str]:
        """Where each FTP source starts: the folders above that cannot be browsed."""
        sources = [source for source in self.sources(viewer) if source.kind == Kind.FTP]
        return {source.name: path_and_name(source.address)[0].rstrip("/") for source in sources}

    def is_filling(self, viewer: Viewer) -> bool:
        """Whether a source of this viewer's is in its first crawl, so that more may yet be found."""
        return any(s.kind != Kind.IMPORT and s.status.crawled is None for s in self.sources(viewer))

    def agent_source(self, token: str) -> tuple[int, str] | None:
        """The id and the name of the source that the token is good for."""
        id = self._catalog.agents.source_of(token)
        source = self._catalog.sources.get(id) if id else None
        return (source.id, source.name) if source else None

    def hear_agent(self, source_id: int, changes: Changes) -> None:
        with self._catalog.database.transaction(CHANGE_EVENTS):
            self._catalog.change_events.put(source_id, [None] if changes.everything else changes.folders)
            self._catalog.agents.note(source_id, time.time(), changes.problem)
