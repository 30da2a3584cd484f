"""The addresses of a site and their distance from the start. They live in the catalog, not in memory."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from xunmi.catalog.database import chunks
from xunmi.catalog.edits import Edit
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.reading import clear_content
from xunmi.crawl.web.attachments import role_of
from xunmi.crawl.web.scope import SiteScope
from xunmi.crawl.web.traps import TWIN
from xunmi.model import reasons
from xunmi.model.content import GUESSED, SITEMAP, Links, anchor_text, unpack_links
from xunmi.model.entry import Due, Entry, Role, State
from xunmi.model.filetypes import type_of
from xunmi.model.reasons import Reason
from xunmi.model.urls import origin_of, path_and_name

DEFAULT_MAX_PAGES = 5_000_000
# Depths of this many addresses are kept at hand, which spares the catalog most look-ups.
_REMEMBERED = 200_000
# A file, or an address with a query, waits as if it were this many links further; a well-linked page less.
_LATER, _SOONER_BY_STANDING = 0.5, 10

MAX_CHAIN = 10


class Found(Struct, frozen=True):
    """The links of one page."""

    page: str | None
    depth: int
    """Of what it links to."""
    links: Links
    suspect: Callable[[str], Reason | None] | None = None


def found_on(page: Entry, links: Links, suspect: Callable[[str], Reason | None] | None = None) -> Found:
    """A redirect is no step."""
    return Found(page.url, page.depth + (not reasons.REDIRECT.matches(page.reason)), links, suspect)


def is_redirect(entry: Entry) -> bool:
    """And nothing more: a page that redirects only for now keeps its text."""
    return entry.state == State.PASSED and reasons.REDIRECT.matches(entry.reason)


def is_guess(entry: Entry) -> bool:
    """Nothing but a script or an attribute has named it, and it has not turned out to be real yet."""
    return entry.reason == reasons.GUESSED.stored or reasons.WRONG_GUESS.matches(entry.reason)


def _awaits_a_better_link(entry: Entry) -> bool:
    if entry.state == State.SKIPPED:
        return entry.reason == TWIN.stored or (
            entry.reason == reasons.OUTSIDE.stored and "?" in entry.url and entry.role == Role.PAGE
        )
    return entry.role == Role.ATTACHMENT and not entry.anchors


def _takes_room(entry: Entry) -> bool:
    """A server's own sitemaps do not count against `--max-pages`."""
    return entry.role != Role.SITEMAP or not (entry.referrer or "").endswith("/robots.txt")


class Frontier:
    def __init__(self, run: CrawlRun) -> None:
        self._run = run
        self._plugins = run.plugins
        self.scope = SiteScope(run.source, run.state.roots, self._plugins)
        self._depths: dict[str, int] = {}
        self._most = run.source.options.max_pages or DEFAULT_MAX_PAGES
        self._room = self._most - run.entries.count_addresses(run.source.id)
        self.newly_due: Counter[str] = Counter()
        """By server, since this was last cleared."""

    def discover(self, edit: Edit, found: Iterable[Found]) -> None:
        run = self._run
        if len(self._depths) > _REMEMBERED:
            self._depths.clear()
        while news := self._nearer(found):
            known = run.entries.by_url(run.source.id, list(news))
            fresh = [self._entry(url, *news[url]) for url in news if url not in known]
            edit.insert(fresh)
            closer = {}
            for url, entry in known.items():
                depth, batch = news[url]
                if depth < entry.depth:
                    entry.depth = depth
                    if entry.state == State.SKIPPED or batch.page is None:
                        entry.referrer = batch.page
                    self._judge(entry)
                    closer[entry.id] = entry
                self._depths[url] = entry.depth
            bettered = [entry for url, entry in known.items() if self._takes_better_link(entry, news[url][1])]
            edit.note(list({entry.id: entry for entry in (*closer.values(), *bettered)}.values()))
            for entry in (*fresh, *known.values()):
                if _awaits_a_better_link(entry):
                    del self._depths[entry.url]
            # A shorter way to a page that was already read is a shorter way to all that it links to.
            found = [
                found_on(closer[id], unpack_links(links)) for id, links in run.entries.links(list(closer))
            ]

    def judge_all(self, edit: Edit, *, forget_validators: bool) -> None:
        """Make every address follow the rules as they are now."""
        run = self._run
        self.scope = SiteScope(run.source, run.state.roots, self._plugins)
        if run.source.options.max_pages:
            self._room = self._most - sum(1 for _ in self._counted())
        for page in run.entries.pages(run.source.id):
            dropped = [entry for entry in page if self._judge(entry)]
            if forget_validators:
                for entry in page:
                    entry.version = None
            run.report.removed += len(dropped)
            edit.forget_contents([entry.id for entry in page if entry.state == State.SKIPPED])
            edit.note(page)
            edit.update(dropped)

    def fit_to_limit(self, edit: Edit) -> None:
        """After `--max-pages` has been lowered, the addresses farthest from the start go."""
        if self._room >= 0:
            return
        run = self._run
        nearest_first = sorted((e.url not in self.scope.starts, e.depth, e.id) for e in self._counted())
        for ids in chunks([id for may_go, _, id in nearest_first[self._most :] if may_go]):
            entries = run.entries.by_id(ids)
            run.report.removed += sum(self._judge(entry, reasons.TOO_MANY_PAGES) for entry in entries)
            edit.forget_contents(ids)
            edit.update(entries)

    def _counted(self) -> Iterator[Entry]:
        pages = self._run.entries.pages(self._run.source.id)
        return (
            entry for page in pages for entry in page if entry.state != State.SKIPPED and _takes_room(entry)
        )

    def _takes_better_link(self, entry: Entry, batch: Found) -> bool:
        """A page may vouch for what a trap also named, or give a file the name that a sitemap lacks."""
        label = batch.links[entry.url]
        if not _awaits_a_better_link(entry) or (batch.suspect and batch.suspect(entry.url)):
            return False
        role = role_of(entry.url, entry.name, label)
        if entry.reason != TWIN.stored and not (anchor_text(label) and Role.ATTACHMENT in (role, entry.role)):
            return False
        entry.role, entry.referrer, entry.anchors = max(role, entry.role), batch.page, anchor_text(label)
        if entry.state != State.SKIPPED and entry.due == Due.NOTHING:
            entry.due, entry.version = Due.VISIT, None
            self.newly_due[entry.origin] += 1
        self._judge(entry)
        return True

    def _nearer(self, found: Iterable[Found]) -> dict[str, tuple[int, Found]]:
        depths, news = self._depths, {}
        for batch in found:
            depth = batch.depth
            for url in [url for url in batch.links if depths.get(url, depth + 1) > depth]:
                # A sitemap or a feed stands beside the page that names it.
                depths[url] = min(
                    depths.get(url, depth), max(0, depth - batch.links[url].startswith(SITEMAP))
                )
                news[url] = depths[url], batch
        return news

    def _entry(self, url: str, depth: int, batch: Found) -> Entry:
        path, name = (part.replace("\0", "") for part in path_and_name(url))
        label = batch.links[url]
        entry = Entry(0, self._run.source.id, url, path, name, type_of(name), State.SKIPPED)
        entry.depth, entry.anchors, entry.origin = depth, anchor_text(label), origin_of(url)
        entry.referrer, entry.role = batch.page, role_of(url, name, label) if batch.page else Role.PAGE
        self._judge(entry, batch.suspect and batch.suspect(url))
        if entry.state == State.WAITING and label.startswith(GUESSED):
            entry.reason = reasons.GUESSED.stored
        self._run.report.skipped += entry.state == State.SKIPPED
        return entry

    def _judge(self, entry: Entry, suspicion: Reason | None = None) -> bool:
        """Set the entry's state and turn by the rules, and say whether that takes it out of the index."""
        searchable, skipped = entry.searchable, entry.state == State.SKIPPED
        admitted = entry.state not in (State.SKIPPED, State.WAITING)
        refusal = self.scope.refusal(entry.url, entry.depth, entry.role, entry.anchors, admitted=admitted)
        reason = refusal or suspicion
        if reason or (skipped and self._room <= 0 and entry.referrer and (reason := reasons.TOO_MANY_PAGES)):
            clear_content(entry, State.SKIPPED, reason.stored)
            entry.due, entry.version, entry.recheck, entry.gone = Due.NOTHING, None, None, False
            self._room += not skipped
        elif skipped and entry.reason != reasons.ROBOTS.stored:
            entry.state, entry.reason, entry.due = State.WAITING, None, Due.VISIT
            self._room -= _takes_room(entry)
            self.newly_due[entry.origin] += 1
        entry.turn = self.turn_of(entry)
        return searchable and not entry.searchable

    def forget(self) -> None:
        """Free what only discovering needs."""
        self._depths = {}

    def turn_of(self, entry: Entry) -> float:
        turn = entry.depth + _LATER * (entry.role == Role.ATTACHMENT or "?" in entry.url)
        if self._plugins.has("xunmi_crawl_priority"):
            turn -= sum(
                self._plugins.answers("xunmi_crawl_priority", int | float, url=entry.url, depth=entry.depth)
            )
        return turn - _SOONER_BY_STANDING * entry.standing if math.isfinite(turn) else entry.depth


class Chains:
    """What led to each address that waits to be fetched, within one pass."""

    def __init__(self) -> None:
        self._before: dict[str, tuple[str, ...]] = {}
        self._given_another_go: set[str] = set()

    def ending_at(self, url: str) -> tuple[str, ...]:
        return (*self._before.pop(url, ()), url)

    def extend(self, chain: tuple[str, ...], target: str) -> None:
        self._before[target] = chain

    def may_go_round(self, target: str) -> bool:
        """Once: a site may send a visitor back to where they came from, with the cookie that it wants."""
        fresh = target not in self._given_another_go
        self._given_another_go.add(target)
        return fresh


def follow_start(
    run: CrawlRun, edit: Edit, frontier: Frontier, url: str, target: str | None, *, for_good: bool
) -> None:
    """The administrator meant the crawl to go where the start leads. `target` is None if it answered."""
    chain = (run.source.address, *run.state.roots)
    if url not in chain or target in chain:
        return
    roots = chain[1 : chain.index(url) + 1]
    if roots != run.state.roots:
        # The old way is given up only if it led to nothing, such as a sign-in page: all goes with it.
        end = run.entries.by_url(run.source.id, [chain[-1]]).get(chain[-1])
        if end and end.searchable:
            roots = run.state.roots
    # Once a site has been read, a passing redirect of its start does not widen it.
    if target and len(roots) < MAX_CHAIN and (for_good or not run.entries.count_searchable(run.source.id)):
        roots = (*roots, target)
    if roots != run.state.roots:
        run.remember(edit, roots=roots)
        run.catalog.nesting.refresh()
        frontier.judge_all(edit, forget_validators=False)
