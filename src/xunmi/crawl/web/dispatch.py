"""Feeds the session from the frontier, with a queue for each server, so that a slow one holds up no other.

Sources on one server take turns with it, so that it is asked no harder than by one of them alone.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from xunmi.crawl.context import CrawlRun
from xunmi.crawl.reading import formats_of
from xunmi.crawl.web.attachments import presumed_media_type
from xunmi.crawl.web.frontier import Frontier
from xunmi.extract import sitemaps
from xunmi.extract.document import Needs
from xunmi.model.entry import Due, Entry, Role
from xunmi.sources.web.messages import HTML, Request, Response, Wanted
from xunmi.sources.web.session import WebSession

SECONDS_A_TURN = 10.0
_SECONDS_BETWEEN_LOOKS = 0.25

# Requests that are started, most of them waiting for a connection. A server's share grows while it keeps up.
_FIRST_SHARE, _MAX_SHARE, _IN_ALL = 16, 400, 4000
XML = ("application/rss+xml", "application/atom+xml", "application/xml", "text/xml")


class HostSharing:
    def __init__(self, run: CrawlRun, session: WebSession) -> None:
        self._locks = run.catalog.host_locks
        self._id = run.source.id
        self._session = session
        self._since: dict[str, float] = {}
        self._denied: set[str] = set()
        self._ending: set[str] = set()
        self._looked = time.monotonic()
        self._locks.leave(self._id)  # Those of a crawl that was killed.

    def may_ask(self, origin: str) -> bool:
        return origin in self._since and origin not in self._ending

    def claim(self, origins: Iterable[str]) -> None:
        if new := [origin for origin in origins if origin not in self._since and origin not in self._denied]:
            granted = self._locks.claim(self._id, new)
            self._since |= dict.fromkeys(granted, time.monotonic())
            self._denied.update(origin for origin in new if origin not in granted)
            for origin in granted:
                self._session.resume(origin)

    def give_way(self, is_idle: Callable[[str], bool], has_work: Callable[[str], bool]) -> None:
        """A turn that another wants ends with its work or its time, once its requests are answered."""
        if (now := time.monotonic()) - self._looked < _SECONDS_BETWEEN_LOOKS:
            return
        self._looked = now
        self._ending = {
            origin
            for origin in self._locks.wanted(self._id)
            if not has_work(origin) or now - self._since.get(origin, now) >= SECONDS_A_TURN
        }
        # Until the next look, so that a third gets in line.
        self._denied = set(filter(is_idle, self._ending))
        if self._denied:
            self._locks.hand_over(self._id, list(self._denied))
            self._ending -= self._denied
        for origin in self._denied:
            self._since.pop(origin, None)

    def close(self) -> None:
        self._locks.leave(self._id)


class Dispatch:
    def __init__(self, run: CrawlRun, session: WebSession, frontier: Frontier, sharing: HostSharing) -> None:
        self._sharing = sharing
        self._frontier = frontier
        self._run = run
        self._session = session
        self._formats = formats_of(run.plugins)
        self._waiting = Counter(run.entries.due_by_origin(run.source.id))
        self._busy: dict[str, set[int]] = defaultdict(set)
        self._asking: Counter[str] = Counter()
        self._shares: dict[str, int] = defaultdict(lambda: _FIRST_SHARE)
        self._asked: dict[str, Entry] = {}
        self.left = self._waiting.total()
        """About how many addresses are due or under way."""

    def __bool__(self) -> bool:
        return bool(self._waiting or self._busy)

    @property
    def is_held_up(self) -> bool:
        """Nothing is under way: what is left waits for other sources to give way."""
        return not self._busy and not any(map(self._sharing.may_ask, self._waiting)) and bool(self._waiting)

    def add(self, counts: Counter[str]) -> None:
        self._waiting.update(counts)
        self.left += counts.total()
        counts.clear()

    def fill(self) -> None:
        run, sharing = self._run, self._sharing
        sharing.give_way(lambda origin: origin not in self._busy, self._waiting.__contains__)
        sharing.claim(self._waiting)
        for origin in list(self._waiting):
            if self._session.pending >= _IN_ALL:
                return
            share, asking = self._shares[origin], self._asking[origin]
            if asking > share // 2 or not sharing.may_ask(origin):
                continue
            entries = run.entries.due(
                run.source.id, Due.VISIT, share - asking, self._busy.get(origin, set()), origin
            )
            if len(entries) < share - asking:
                del self._waiting[origin]
            elif not asking:
                self._shares[origin] = min(2 * share, _MAX_SHARE)
            for entry in entries:
                self._busy[origin].add(entry.id)
                self._ask(entry, self._wanted(entry), entry.version, None)

    def ask_for_piece(self, entry: Entry, needs: Needs) -> None:
        self._ask(entry, lambda *_: needs.length, None, needs.offset)

    def ask_to_render(self, entry: Entry, shell: Response) -> None:
        self._expect(entry)
        self._session.render(shell, self._frontier.scope.refusal_to_load)

    def answered(self, url: str) -> Entry:
        entry = self._asked.pop(url)
        self._asking[entry.origin] -= 1
        return entry

    def done(self, entry: Entry) -> None:
        self.left = max(0, self.left - 1)
        self._busy[entry.origin].discard(entry.id)
        if not self._busy[entry.origin]:
            del self._busy[entry.origin]

    def _expect(self, entry: Entry) -> None:
        self._asked[entry.url] = entry
        self._asking[entry.origin] += 1

    def _ask(self, entry: Entry, wanted: Wanted, validators: str | None, offset: int | None) -> None:
        def may_follow(target: str) -> bool:
            return not self._frontier.scope.refusal(target, 0, Role.ATTACHMENT, admitted=entry.searchable)

        self._expect(entry)
        follows = may_follow if entry.role == Role.ATTACHMENT else None
        self._session.start(Request(entry.url, wanted, validators, entry.referrer, offset, follows))

    def _wanted(self, entry: Entry) -> Wanted:
        def first_bytes(name: str, media_type: str | None, size: int | None) -> int:
            if entry.role == Role.SITEMAP or media_type in XML:
                return sitemaps.MAX_BYTES
            if self._run.source.options.names_only and media_type not in (None, *HTML):
                return 0
            if self._formats.is_left_for_later(
                name, media_type, size, ocr=not self._run.source.options.no_ocr
            ):
                return 0
            return self._formats.first_bytes(name, presumed_media_type(name, media_type), size)

        return first_bytes
