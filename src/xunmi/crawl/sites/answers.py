"""What a web server's answer means for an entry."""

from dataclasses import dataclass, field

from xunmi.crawl.reading import NAMES_ONLY, UNREADABLE, absorb, formats_of, strip
from xunmi.crawl.run import Run
from xunmi.crawl.sites.attachments import file_name, label_of, names_a_file, sniff_type
from xunmi.crawl.sites.frontier import REDIRECTS, Found, Frontier, found_on
from xunmi.crawl.sites.parsing import Guide, Page, normal
from xunmi.crawl.sites.redirects import ENDLESS, LONGEST_CHAIN, Chains
from xunmi.crawl.sites.scope import OUTSIDE
from xunmi.crawl.sites.traps import TRAP, TWIN, Traps
from xunmi.crawl.sites.walls import wall_in
from xunmi.extract.document import NOT_READ, Unreadable
from xunmi.extract.walls import NOT_FOUND
from xunmi.model.content import EMBEDDED, GUIDE, ONWARD, Content, Links, pack_links, unpack_links
from xunmi.model.entry import Due, Entry, Role, State
from xunmi.model.filetypes import type_of, type_of_media
from xunmi.model.urls import origin_of
from xunmi.sources.web.messages import MOVED_FOR_GOOD, Response
from xunmi.workers import Failure

NOINDEX = "it is marked noindex"
WALL = "it is unread: the server sent "
GONE = (404, 410)
_DEEPEST_SITEMAPS = 4
_NESTED = TRAP + "sitemaps that name further sitemaps without end"

Outcome = Page | Guide | Unreadable | Failure | None
"""What was read from a response, if it had a body."""
Answer = tuple[int, Response, Outcome]
"""With the id of its entry."""


def redirect_links(entry: Entry, target: str) -> Links:
    mark = {Role.ATTACHMENT: EMBEDDED, Role.GUIDE: GUIDE}.get(entry.role, "")
    return {target: mark + label_of(entry)} if target.startswith(("http:", "https:")) else {}


def _mark_as_gone(entry: Entry, reason: str) -> None:
    """It keeps its text until `removals` decides about it, when the pass ends."""
    entry.gone, entry.reason, entry.version = True, reason, None


@dataclass
class Effects:
    """What answers bring about besides the changes to their own entries."""

    contents: list[tuple[int, Content]] = field(default_factory=list)
    emptied: list[int] = field(default_factory=list)
    found: list[Found] = field(default_factory=list)
    again: list[str] = field(default_factory=list)
    """Addresses to request once more."""
    ways: list[tuple[str, str | None, bool]] = field(default_factory=list)
    """An address, where it leads, and whether for good."""


class Answers:
    """Changes entries in memory, and gathers all else in `effects`. `intake` stores both."""

    def __init__(self, run: Run, frontier: Frontier) -> None:
        self._run = run
        self._frontier = frontier
        self._traps = Traps()
        self._chains = Chains()
        self.effects = Effects()

    def take(self, entry: Entry, response: Response, outcome: Outcome) -> bool:
        """Whether the entry now reads differently."""
        # The administrator has agreed that it is gone, though its redirect does not say so.
        for_good = response.status in MOVED_FOR_GOOD or (entry.gone and self._run.order.accept_removals)
        entry.due, entry.gone, entry.version, entry.recheck = Due.NOTHING, False, response.validators, None
        chain = self._chains.ending_at(entry.url)
        if response.forbidden and entry.searchable:
            _mark_as_gone(entry, response.forbidden)
        elif response.forbidden:
            self._run.report.skipped += entry.state != State.SKIPPED
            self._empty(entry, State.SKIPPED, response.forbidden)
        elif response.location:
            self._meet_redirect(entry, response, chain, for_good=for_good)
        elif isinstance(outcome, Guide):
            self._take_guide(entry, outcome, chain)
        elif response.status == 200:
            return self._read(entry, response, outcome)
        elif entry.role == Role.GUIDE and response.status in GONE:
            self._empty(entry, State.PASSED, "there is no sitemap or feed here")
        else:
            entry.gone = entry.searchable and response.status in GONE
            self._fail(entry, response.problem or ENDLESS)
            if entry.state == State.COPY and response.status in GONE:
                self._empty(entry, State.FAILED, entry.reason)
        return False

    def _take_guide(self, entry: Entry, guide: Guide, chain: tuple[str, ...]) -> None:
        if guide.links or entry.state != State.WAITING:
            self.effects.contents.append((entry.id, Content("", b"", None, links=guide.links)))
        entry.role = Role.GUIDE
        strip(entry, State.PASSED, "it is a sitemap or a feed" if guide.links else "it is no sitemap")
        links = unpack_links(guide.links)
        nested = {url for url, label in links.items() if label == GUIDE}
        for url in nested:
            self._chains.extend(chain, url)
        too_deep = len(chain) >= _DEEPEST_SITEMAPS
        self.effects.found.append(
            found_on(entry, links, lambda url: _NESTED if too_deep and url in nested else None)
        )

    def _fail(self, entry: Entry, reason: str) -> None:
        """What was indexed stays."""
        entry.reason, entry.version = reason, None
        if not entry.gone and entry.role != Role.GUIDE:
            self._run.fail(entry.url, reason)
        if not entry.searchable and entry.state != State.COPY:
            entry.state = State.FAILED

    def _meet_redirect(
        self, entry: Entry, response: Response, chain: tuple[str, ...], *, for_good: bool
    ) -> None:
        target = normal(self._run.around.plugins, response.location or "")
        if target in chain and response.sets_cookie and self._chains.may_go_round(target):
            self.effects.again.append(target)
        elif target in chain or len(chain) > LONGEST_CHAIN:
            self._fail(entry, ENDLESS)
            return
        if target != entry.url:
            self._chains.extend(chain, target)
            self._redirect(entry, target, for_good=for_good)

    def _redirect(self, entry: Entry, target: str, *, for_good: bool) -> None:
        """A passing redirect, such as to a notice of maintenance, is no proof that a page is gone."""
        links, entry.reason = redirect_links(entry, target), REDIRECTS + target
        if for_good and entry.searchable:
            _mark_as_gone(entry, entry.reason)
        elif not entry.searchable:
            strip(entry, State.PASSED, entry.reason)
            self.effects.contents.append((entry.id, Content("", b"", None, links=pack_links(links))))
        # A file that has moved on its server still belongs to the page that linked it.
        moved_file = entry.linked_from and origin_of(entry.linked_from) == entry.origin
        self.effects.found.append(Found(entry.linked_from if moved_file else entry.url, entry.depth, links))
        self.effects.ways += [(entry.url, target, for_good)] * bool(links)

    def _read(self, entry: Entry, response: Response, outcome: Outcome) -> bool:
        scope = self._frontier.scope
        page = outcome if isinstance(outcome, Page) else None
        # The content decides. A Word file may be HTML inside, and then its headers do.
        is_html = page.content.links is not None if page else response.says_html and not response.body
        is_page = is_html and (response.says_html or not response.media_type)
        is_page = is_page and not names_a_file(response.filename or "")
        links = page.content.links if page and is_page and not response.nofollow else None
        in_scope = scope.holds(entry.url) or entry.url in scope.starts
        noindex = response.noindex or bool(page and page.content.noindex)
        wall = wall_in(entry, response, page, is_page=is_page, in_scope=in_scope)
        if wall and not (noindex and wall == NOT_FOUND):
            return self._meet_wall(entry, wall, links if in_scope else None)
        if is_page and entry.role != Role.PAGE:
            entry.role = Role.PAGE
            if response.via:
                self._redirect(entry, response.via, for_good=False)
                return False
        if is_page and not in_scope:
            self._empty(entry, State.SKIPPED, OUTSIDE)
            return False

        described = entry.name, entry.type
        if is_page:
            entry.type, passing = "html", scope.passing(entry.path)
        else:
            sniffed = sniff_type(response.body or b"")
            entry.role, entry.name = Role.ATTACHMENT, file_name(entry, response, sniffed)
            by_name = type_of(entry.name)
            entry.type = (
                by_name
                if names_a_file(entry.name)
                else sniffed or type_of_media(response.media_type) or by_name
            )
            passing = scope.passing_file(entry.path, entry.name)
        if noindex and entry.searchable and not passing:
            _mark_as_gone(entry, NOINDEX)
            differs = False
        else:
            differs = self._keep(entry, response, outcome, NOINDEX if noindex else passing, links)
        differs |= described != (entry.name, entry.type)
        if page and links:
            self._go_on(entry, response, page, unpack_links(links))
        # A page made afresh for each request always claims to be new, and its markup changes size.
        if differs or entry.state != State.READ:
            facts = response.size, entry.facts.published or response.modified
            differs |= facts != (entry.size, entry.modified)
            entry.size, entry.modified = facts
        return differs

    def _go_on(self, entry: Entry, response: Response, page: Page, links: Links) -> None:
        if response.refresh:
            links.setdefault(response.refresh, ONWARD)
        if entry.depth == 0:
            onward = next((url for url, label in links.items() if label.startswith(ONWARD)), None)
            self.effects.ways.append((entry.url, onward, True))
        suspect = self._traps.verdict(entry.url, entry.referrer, page.content.id, page.outline, links)
        self.effects.found.append(found_on(entry, links, suspect))

    def _keep(
        self, entry: Entry, response: Response, outcome: Outcome, passing: str | None, links: bytes | None
    ) -> bool:
        page = outcome if isinstance(outcome, Page) else None
        if passing or self._run.source.options.names_only:
            title = page.content.title if page and not passing else ""
            differs = title != entry.title
            differs |= strip(
                entry, State.PASSED if passing else State.NAMED, passing or NAMES_ONLY, title=title
            )
            self.effects.contents.append((entry.id, Content("", b"", None, links=links)))
            return differs
        if page and page.unreadable:
            self._run.fail(entry.url, page.unreadable.reason)
            self.effects.contents.append((entry.id, Content("", b"", None, links=links)))
            return strip(entry, State.NAMED, UNREADABLE + page.unreadable.reason)
        if page:
            copy_of = entry.reason if entry.state == State.COPY else None
            entry.state = State.READ if copy_of else entry.state
            differs = absorb(entry, page.content)
            if copy_of and not differs:
                entry.state, entry.reason = State.COPY, copy_of
            self.effects.contents.append((entry.id, Content("", page.content.text, None, links=links)))
            return differs
        if isinstance(outcome, Failure):  # The machine may be at fault, so the next pass asks again.
            entry.version = None
            if entry.state == State.READ:
                self._fail(entry, UNREADABLE + outcome.reason)
                return False
        if isinstance(outcome, Unreadable | Failure):
            if outcome != NOT_READ:
                self._run.fail(entry.url, outcome.reason)
            return self._empty(entry, State.NAMED, UNREADABLE + outcome.reason)
        refusal = formats_of(self._run.around.plugins).refusal(entry.name, response.media_type, response.size)
        return self._empty(entry, State.NAMED, refusal)

    def _meet_wall(self, entry: Entry, wall: str, links: bytes | None) -> bool:
        """A file behind a wall is still found by its name. The wall's links may lead to open pages."""
        self._fail(entry, WALL + wall)
        if entry.state == State.FAILED and entry.role == Role.ATTACHMENT:
            entry.state, entry.name = State.NAMED, file_name(entry, Response(entry.url))
            entry.type = type_of(entry.name) if names_a_file(entry.name) else ""
        # Not from one that the start redirects to, whose whole folder would be taken for the site; nor from
        # "not found", which may answer every address with further relative links.
        if entry.url not in self._run.memory.roots and wall != NOT_FOUND:
            self.effects.found.append(
                found_on(entry, unpack_links(links), lambda url: TWIN if "?" in url else None)
            )
        return False

    def _empty(self, entry: Entry, state: State, reason: str | None) -> bool:
        if entry.state in (State.READ, State.COPY) or (
            entry.state == State.PASSED and entry.reason != reason
        ):
            self.effects.emptied.append(entry.id)
        return strip(entry, state, reason)
