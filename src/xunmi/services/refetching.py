"""Fetching a file again for a background task, by the rules of its source's crawl.

Connections stay open from one task to the next, and so does the last file, whose parts follow one another.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from xunmi.crawl.files.listings import UrlMapper
from xunmi.crawl.rules import plugin_refusal
from xunmi.errors import LoginRefused, SourceBusy, SourceError
from xunmi.extract.document import Raw
from xunmi.extract.formats import BYTE_LIMIT, DOCUMENT_LIMIT
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.entry import Entry
from xunmi.model.reasons import Reason
from xunmi.model.scans import INLINE
from xunmi.model.source import Kind, Source
from xunmi.model.urls import origin_of
from xunmi.services.components import Components
from xunmi.settings import networks
from xunmi.sources.plugin import open_source
from xunmi.sources.tree import FileRequest, Tree

if TYPE_CHECKING:
    from xunmi.sources.web.messages import Response
    from xunmi.sources.web.session import WebSession

_SECONDS_A_WAIT = 0.1
_MAX_REDIRECTS = 3
_WHOLE = ((0, DOCUMENT_LIMIT),)
_PASSING_STATUSES = (0, 408, 429)


class NotAsRead(Exception):
    """The file has changed or cannot be had just now. A crawl will tell which."""


class Refetcher:
    """For one thread. `SourceBusy` means that a crawl has the server, and another `SourceError` an outage."""

    def __init__(self, components: Components, idle: Callable[[], None]) -> None:
        """`idle` is called while a server keeps it waiting."""
        self.components, self._catalog, self._idle = components, components.catalog, idle
        self._trees: dict[tuple[int, int], tuple[Tree, bytes]] = {}
        self._sessions: dict[tuple[int, int], WebSession] = {}
        self._last: tuple[int, Raw] | None = None

    def source_of(self, entry: Entry) -> Source:
        if not (source := self._catalog.sources.get(entry.source_id)):
            raise NotAsRead
        return source

    def file(
        self,
        entry: Entry,
        ranges: Sequence[tuple[int, int]],
        is_same: Callable[[Raw], bool],
        key: int | None = None,
    ) -> Raw:
        """With these offsets and lengths, or else whole. With a `key`, it is kept for the next call."""
        if self._last and self._last[0] == key:
            return self._last[1]
        source = self.source_of(entry)
        with self._talking_to(source):
            fetch = self._from_site if source.kind == Kind.WEB else self._from_tree
            first, *rest = (fetch(source, entry, *each) for each in ranges or _WHOLE)
        pieces = tuple((offset, each.data) for (offset, _), each in zip(ranges[1:], rest, strict=True))
        raw = replace(first, pieces=pieces, final=True, encoding=source.options.encoding)
        if not is_same(raw):
            self._ask_for_a_listing(source, entry)
            raise NotAsRead
        self._last = (key, raw) if key else self._last
        return raw

    def pictures(self, page: Entry, urls: Sequence[str]) -> list[Raw | Reason | None]:
        """Those that a web page shows. For one that is not fetched, why; None for one that is not there."""
        source = self.source_of(page)
        with self._talking_to(source):
            inline = self._inline_pictures(source, page) if any(u.startswith(INLINE) for u in urls) else {}
            return [
                inline.get(url, reasons.NO_SUCH_FILE)
                if url.startswith(INLINE)
                else self._picture(source, page, url)
                for url in urls
            ]

    def close(self, source_id: int | None = None) -> None:
        """Those of one source, or all."""
        for key in [key for key in self._trees if source_id in (None, key[0])]:
            self._trees.pop(key)[0].close()
        for key in [key for key in self._sessions if source_id in (None, key[0])]:
            self._sessions.pop(key).close()

    @contextmanager
    def _talking_to(self, source: Source) -> Iterator[None]:
        """A web site is held as a crawl holds it, so that other sources on its server take turns with it."""
        sources, lease = self._catalog.sources, self._catalog.sources.lease(source.id)
        if source.status.login_refused:
            raise SourceError(msg("The server refuses the stored password."))
        if source.kind == Kind.WEB and not lease.take():
            raise SourceBusy(msg("waiting for another crawl of this source"))
        try:
            yield
        except SourceBusy:
            raise
        except SourceError as error:
            self.close(source.id)
            if isinstance(error, LoginRefused):
                sources.note_refusal(source, error)
            raise
        finally:
            if source.kind == Kind.WEB:
                self._catalog.host_locks.leave(source.id)
                lease.release()

    def _from_tree(self, source: Source, entry: Entry, offset: int, length: int) -> Raw:
        if (key := (source.id, source.revision)) not in self._trees:
            self.close(source.id)
            components = self.components
            tree = open_source(
                components.plugins, source, self._catalog.sources.login(source), components.home
            )
            self._trees[key] = tree, b""
            self._trees[key] = tree, tree.open()
        request = FileRequest(UrlMapper(source).raw_path(entry), length, offset=offset)
        with closing(self._trees[key][0].fetch([request], self._idle)) as answers:
            [fetched] = answers
        if fetched.problem or fetched.modified not in (None, entry.modified):
            self._ask_for_a_listing(source, entry)
            raise NotAsRead(fetched.problem)
        return Raw(fetched.data, entry.name, entry.size if fetched.cut else len(fetched.data), fetched.cut)

    def _ask_for_a_listing(self, source: Source, entry: Entry) -> None:
        if opened := self._trees.get((source.id, source.revision)):
            folder = UrlMapper(source).raw_path(entry).removeprefix(opened[1]).rpartition(b"/")[0]
            self._catalog.change_events.put(source.id, [folder])

    def _from_site(self, source: Source, entry: Entry, offset: int, length: int) -> Raw:
        response = self._get(source, entry.url, entry.referrer, length, offset or None)
        if response.body is None:
            raise NotAsRead(response.forbidden or response.problem)
        return Raw(response.body, entry.name, response.size, response.cut, response.media_type)

    def _inline_pictures(self, source: Source, page: Entry) -> dict[str, Raw]:
        from xunmi.extract.page_pictures import inline_pictures  # The HTML parser is slow to load.

        markup = self._from_site(source, page, 0, BYTE_LIMIT).data
        return {name: Raw(data) for name, data in inline_pictures(markup).items()}

    def _picture(self, source: Source, page: Entry, url: str) -> Raw | Reason | None:
        for _ in range(_MAX_REDIRECTS + 1):
            if self._catalog.hidden.addresses().covers(url):
                return None
            if refusal := self._refusal(source, url):
                return refusal
            response = self._get(source, url, page.url, DOCUMENT_LIMIT, None)
            if response.forbidden:
                return reasons.as_reason(response.forbidden)
            if response.status in _PASSING_STATUSES or response.status >= 500:
                raise NotAsRead(response.problem)
            if response.status in (401, 403):
                return reasons.HTTP_STATUS(status=response.status)
            if not response.location:
                return Raw(response.body, cut=response.cut) if response.body else None
            url = response.location
        return reasons.REDIRECT_LOOP

    def _refusal(self, source: Source, url: str) -> Reason | None:
        from xunmi.crawl.web.scope import SiteScope

        plugins = self.components.plugins
        refusal = SiteScope(source, source.state.roots, plugins).refusal_to_load(url)
        return reasons.OUTSIDE if refusal == reasons.OTHER_SERVER else refusal or plugin_refusal(plugins, url)

    def _get(
        self, source: Source, url: str, referrer: str | None, limit: int, offset: int | None
    ) -> "Response":
        from xunmi.sources.web.messages import Request
        from xunmi.sources.web.session import WebSession  # aiohttp is slow to load.

        if not self._catalog.host_locks.claim(source.id, [origin_of(url)]):
            raise SourceBusy(msg("waiting for another crawl of this source"))
        if (key := (source.id, source.revision)) not in self._sessions:
            self.close(source.id)
            inside = networks(self.components.settings.inside_networks)
            self._sessions[key] = WebSession(source, self._catalog.sources.secrets(source), inside)
        session = self._sessions[key]
        session.start(
            Request(url, lambda *_: limit, None, referrer, offset, lambda to: not self._refusal(source, to))
        )
        while not (arrived := session.collect(_SECONDS_A_WAIT)):
            self._idle()
        if problem := session.problem_of(url):
            raise SourceError(msg("{address} cannot be reached: {cause}.", address=url, cause=problem))
        return arrived[0]
