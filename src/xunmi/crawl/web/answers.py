"""Applies a web server's response to an entry."""

from dataclasses import dataclass, field

from xunmi.crawl.browser_need import AWAITING_A_BROWSER
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.ocr_need import pending_reason
from xunmi.crawl.reading import (
    NOTHING_TO_READ,
    clear_content,
    formats_of,
    set_content,
    was_looked_at,
    with_recognised_text,
)
from xunmi.crawl.web.attachments import file_name, is_named_as_file, label_of, names_a_file, sniff_type
from xunmi.crawl.web.frontier import MAX_CHAIN, Chains, Found, Frontier, found_on, is_guess
from xunmi.crawl.web.parsing import Page, Sitemap, normal
from xunmi.crawl.web.traps import TWIN, Traps
from xunmi.extract.document import Unreadable
from xunmi.model import reasons
from xunmi.model.content import EMBEDDED, GUESSED, ONWARD, SITEMAP, Content, Links, pack_links, unpack_links
from xunmi.model.entry import Due, Entry, Role, State
from xunmi.model.filetypes import family_of, type_of, type_of_media
from xunmi.model.reasons import Reason, StoredReason
from xunmi.model.urls import origin_of
from xunmi.sources.web.messages import MOVED_FOR_GOOD, Response
from xunmi.workers import Failure

_MAX_ERROR_PAGE_BYTES = 600

GONE = (404, 410)
_MAX_SITEMAP_DEPTH = 4
_RULE_STAGES = ("scope", "rules", "robots")
_NESTED = reasons.TRAP(cause=reasons.NESTED_SITEMAPS)

Outcome = Page | Sitemap | Unreadable | Failure | None
"""What was read from a response, if it had a body."""
Answer = tuple[int, Response, Outcome]
"""With the id of its entry."""


def soft_error_in(
    entry: Entry, response: Response, page: Page | None, *, is_page: bool, in_scope: bool
) -> str | None:
    """What the server sent instead: by what the page says, or by what we know of the entry."""
    if page and page.soft_error:
        return page.soft_error
    says_nothing = not page or (page.content.id is None and not page.content.title and not page.content.cut)
    tiny = (response.size or 0) < _MAX_ERROR_PAGE_BYTES and not (page and page.content.noindex)
    stands_in = says_nothing or ((response.media_type or "").endswith("json") and entry.type != "json")
    if entry.state == State.READ and tiny and stands_in and not response.noindex:
        return reasons.EMPTY_PAGE
    # A wiki has long pages about files, under the files' names.
    is_article = page and in_scope and len(page.content.text) > _MAX_ERROR_PAGE_BYTES
    return reasons.PAGE_FOR_FILE if is_page and is_named_as_file(entry) and not is_article else None


def redirect_links(entry: Entry, target: str) -> Links:
    mark = {Role.ATTACHMENT: EMBEDDED, Role.SITEMAP: SITEMAP}.get(entry.role, "")
    mark = GUESSED + mark if is_guess(entry) else mark
    return {target: mark + label_of(entry)} if target.startswith(("http:", "https:")) else {}


def _has_substance(page: Page | None) -> bool:
    return not page or bool(
        page.content.id or page.content.title or page.content.cut or unpack_links(page.content.links)
    )


def _is_for_people(file: Entry, response: Response) -> bool:
    """Unlike the data and the pictures that scripts fetch."""
    return bool(response.filename) or family_of(file.type) not in (None, "image", "page")


def _mark_as_gone(entry: Entry, reason: StoredReason) -> None:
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
    redirects: list[tuple[str, str | None, bool]] = field(default_factory=list)
    """An address, where it leads, and whether for good."""

    def store(self, entry: Entry, links: bytes | None, text: bytes = b"") -> None:
        self.contents.append((entry.id, Content("", text, None, links=links)))


class ResponseHandler:
    """Changes entries in memory, and gathers all else in `effects`. `ResponseWriter` stores both."""

    def __init__(self, run: CrawlRun, frontier: Frontier) -> None:
        self._run = run
        self._frontier = frontier
        self._traps = Traps()
        self._chains = Chains()
        self.effects = Effects()

    def take(self, entry: Entry, response: Response, outcome: Outcome) -> bool:
        """Whether the entry now reads differently."""
        # The administrator has agreed that it is gone, though its redirect does not say so.
        for_good = response.status in MOVED_FOR_GOOD or (entry.gone and entry.id in self._run.accepted)
        entry.due, entry.gone, entry.version, entry.recheck = Due.NOTHING, False, response.validators, None
        chain = self._chains.ending_at(entry.url)
        if response.forbidden and entry.searchable:
            _mark_as_gone(entry, reasons.store(response.forbidden))
        elif response.forbidden:
            self._run.report.skipped += entry.state != State.SKIPPED
            self._empty(entry, State.SKIPPED, reasons.store(response.forbidden))
        elif response.location:
            self._meet_redirect(entry, response, chain, for_good=for_good)
        elif isinstance(outcome, Sitemap):
            self._take_sitemap(entry, outcome, chain)
        elif response.status == 200:
            return self._read(entry, response, outcome)
        elif entry.role == Role.SITEMAP and response.status in GONE:
            self._empty(entry, State.PASSED, reasons.NO_SITEMAP.stored)
        else:
            entry.gone = entry.searchable and response.status in GONE
            self._fail(entry, response.problem or reasons.REDIRECT_LOOP)
            if entry.state == State.COPY and response.status in GONE:
                self._empty(entry, State.FAILED, entry.reason)
        return False

    def _take_sitemap(self, entry: Entry, sitemap: Sitemap, chain: tuple[str, ...]) -> None:
        if sitemap.links or entry.state != State.WAITING:
            self.effects.store(entry, sitemap.links)
        entry.role = Role.SITEMAP
        clear_content(entry, State.PASSED, (reasons.SITEMAP if sitemap.links else reasons.BAD_SITEMAP).stored)
        links = unpack_links(sitemap.links)
        nested = {url for url, label in links.items() if label == SITEMAP}
        for url in nested:
            self._chains.extend(chain, url)
        refused = nested if len(chain) >= _MAX_SITEMAP_DEPTH else set()
        # A list that comes in parts may name a next one for ever, which is empty or repeats the last.
        if following := {url for url, label in links.items() if label.startswith(GUESSED + SITEMAP)}:
            refused = set() if self._traps.is_new_part(entry.url, links.keys() - following) else following
        self.effects.found.append(found_on(entry, links, lambda url: _NESTED if url in refused else None))

    def _fail(self, entry: Entry, reason: str) -> None:
        """What was indexed stays. A guess that leads nowhere is no fault of the site."""
        if is_guess(entry):
            entry.state, entry.reason = State.PASSED, reasons.WRONG_GUESS(cause=reason).stored
            entry.version = None
            return
        entry.reason, entry.version = reasons.store(reason), None
        if not entry.gone and entry.role != Role.SITEMAP:
            self._run.fail(entry.url, reason)
        if not entry.searchable and entry.state != State.COPY:
            entry.state = State.FAILED

    def _meet_redirect(
        self, entry: Entry, response: Response, chain: tuple[str, ...], *, for_good: bool
    ) -> None:
        target = normal(self._run.plugins, response.location or "")
        if target in chain and response.sets_cookie and self._chains.may_go_round(target):
            self.effects.again.append(target)
        elif target in chain or len(chain) > MAX_CHAIN:
            self._fail(entry, reasons.REDIRECT_LOOP)
            return
        if target != entry.url:
            self._chains.extend(chain, target)
            self._redirect(entry, target, for_good=for_good)

    def _redirect(self, entry: Entry, target: str, *, for_good: bool) -> None:
        """A passing redirect, such as to a notice of maintenance, is no proof that a page is gone."""
        links, entry.reason = redirect_links(entry, target), reasons.REDIRECT(url=target).stored
        if for_good and entry.searchable:
            _mark_as_gone(entry, entry.reason)
        elif not entry.searchable:
            clear_content(entry, State.PASSED, entry.reason)
            self.effects.store(entry, pack_links(links))
        # A file that has moved on its server still belongs to the page that linked it.
        moved_file = entry.linked_from and origin_of(entry.linked_from) == entry.origin
        self.effects.found.append(Found(entry.linked_from if moved_file else entry.url, entry.depth, links))
        self.effects.redirects += [(entry.url, target, for_good)] * bool(links)

    def _read(self, entry: Entry, response: Response, outcome: Outcome) -> bool:
        scope = self._frontier.scope
        page = outcome if isinstance(outcome, Page) else None
        # The content decides. A Word file may be HTML inside, and then its headers do.
        is_html = page.content.links is not None if page else response.says_html and not response.body
        is_page = is_html and (response.says_html or not response.media_type)
        is_page = is_page and not names_a_file(response.filename or "")
        links = page.content.links if page and is_page and not response.nofollow else None
        in_scope = scope.takes_page(entry.url)
        noindex = response.noindex or bool(page and page.content.noindex)
        if page and page.unrendered and page.keeps_old_text:
            self._note_unrendered(entry, page.unrendered)
            self.effects.found.append(found_on(entry, unpack_links(links)))
            return False
        soft_error = soft_error_in(entry, response, page, is_page=is_page, in_scope=in_scope)
        if soft_error and not (noindex and soft_error == reasons.NOT_FOUND_PAGE):
            return self._meet_soft_error(entry, soft_error, links if in_scope else None)
        if is_page and entry.role != Role.PAGE:
            entry.role = Role.PAGE
            if response.via:
                self._redirect(entry, response.via, for_good=False)
                return False
        if is_page and not in_scope:
            self._empty(entry, State.SKIPPED, reasons.OUTSIDE.stored)
            return False

        described = entry.name, entry.type
        if is_page:
            entry.type, passing = "html", scope.passing(entry.path)
        else:
            sniffed = sniff_type(response.body or b"")
            entry.role, entry.name = Role.ATTACHMENT, file_name(entry, response, sniffed)
            by_content = "" if names_a_file(entry.name) else sniffed or type_of_media(response.media_type)
            entry.type = by_content or type_of(entry.name)
            passing = scope.passing_file(entry.path, entry.name)
        if is_guess(entry) and not (_has_substance(page) if is_page else _is_for_people(entry, response)):
            self._fail(entry, reasons.NO_DOCUMENT)
            return False
        if noindex and entry.searchable and not passing:
            _mark_as_gone(entry, reasons.NOINDEX.stored)
            differs = False
        else:
            differs = self._keep(entry, response, outcome, reasons.NOINDEX if noindex else passing, links)
        if page and page.unrendered and entry.searchable and not entry.gone:
            self._note_unrendered(entry, page.unrendered)
            if page.content.id is None and "#" in entry.url:  # Each would be a hit with the shell's title.
                entry.state = State.FAILED
        differs |= described != (entry.name, entry.type)
        if page and links:
            self._go_on(entry, response, page, unpack_links(links))
        # A page made afresh for each request always claims to be new, and its markup changes size.
        if differs or entry.state != State.READ:
            facts = response.size, entry.facts.published or response.modified
            differs |= facts != (entry.size, entry.modified)
            entry.size, entry.modified = facts
        return differs

    def _note_unrendered(self, entry: Entry, reason: Reason) -> None:
        """A missing browser is reported once for the source. To lack what we must not fetch is no failure."""
        entry.reason = reason.stored
        is_by_rule = (
            reasons.PARTLY_RENDERED.matches(entry.reason) and reasons.diagnose(reason, "")[0] in _RULE_STAGES
        )
        if entry.reason not in AWAITING_A_BROWSER and not is_by_rule:
            self._run.fail(entry.url, reason)

    def _go_on(self, entry: Entry, response: Response, page: Page, links: Links) -> None:
        if response.refresh:
            links.setdefault(response.refresh, ONWARD)
        if entry.depth == 0:
            onward = next((url for url, label in links.items() if label.startswith(ONWARD)), None)
            self.effects.redirects.append((entry.url, onward, True))
        suspect = self._traps.verdict(entry.url, entry.referrer, page.content.id, page.outline, links)
        self.effects.found.append(found_on(entry, links, suspect))

    def _keep(
        self, entry: Entry, response: Response, outcome: Outcome, passing: Reason | None, links: bytes | None
    ) -> bool:
        page = outcome if isinstance(outcome, Page) else None
        if passing or self._run.source.options.names_only:
            title = page.content.title if page and not passing else ""
            state, differs = State.PASSED if passing else State.NAMED, title != entry.title
            self.effects.store(entry, links)
            return clear_content(entry, state, (passing or reasons.NAMES_ONLY).stored, title=title) or differs
        if page and page.unreadable:
            self._run.fail(entry.url, page.unreadable.reason)
            self.effects.store(entry, links)
            return clear_content(entry, State.NAMED, reasons.UNREADABLE(cause=page.unreadable.reason).stored)
        if page and page.unrendered and page.content.id is None:
            differs = entry.title != page.content.title
            self.effects.store(entry, links)
            return clear_content(entry, State.NAMED, None, title=page.content.title) or differs
        if page:
            copy_of = entry.reason if entry.state == State.COPY else None
            entry.state = State.READ if copy_of else entry.state
            content = with_recognised_text(self._run.entries, entry, page.content)
            differs = set_content(entry, content, pending_reason(self._run.source.options))
            if copy_of and not differs:
                entry.state, entry.reason = State.COPY, copy_of
            self.effects.store(entry, links, content.text)
            return differs
        if isinstance(outcome, Failure):  # The machine may be at fault, so the next pass asks again.
            entry.version = None
            if entry.state == State.READ:
                self._fail(entry, reasons.UNREADABLE(cause=outcome.reason))
                return False
        if isinstance(outcome, Unreadable | Failure):
            if outcome not in NOTHING_TO_READ:
                self._run.fail(entry.url, outcome.reason)
            return self._empty(entry, State.NAMED, reasons.UNREADABLE(cause=outcome.reason).stored)
        formats = formats_of(self._run.plugins)
        if not formats.is_left_for_later(entry.name, response.media_type, response.size, ocr=False):
            refusal = formats.refusal(entry.name, response.media_type, response.size)
            return self._empty(entry, State.NAMED, refusal.stored)
        if was_looked_at(entry) and (response.size, response.modified) == (entry.size, entry.modified):
            return False
        pending = pending_reason(self._run.source.options).stored
        is_news = entry.reason != pending
        return self._empty(entry, State.NAMED, pending) or is_news

    def _meet_soft_error(self, entry: Entry, soft_error: str, links: bytes | None) -> bool:
        """A file behind a soft error is still found by its name. Its links may lead to open pages."""
        self._fail(entry, reasons.SOFT_ERROR(cause=soft_error))
        if entry.state == State.FAILED and entry.role == Role.ATTACHMENT:
            entry.state, entry.name = State.NAMED, file_name(entry, Response(entry.url))
            entry.type = type_of(entry.name) if names_a_file(entry.name) else ""
        # Not from one that the start redirects to, whose whole folder would be taken for the site; nor from
        # "not found", which may answer every address with further relative links.
        if entry.url not in self._run.state.roots and soft_error != reasons.NOT_FOUND_PAGE:
            self.effects.found.append(
                found_on(entry, unpack_links(links), lambda url: TWIN if "?" in url else None)
            )
        return False

    def _empty(self, entry: Entry, state: State, reason: StoredReason | None) -> bool:
        if entry.state in (State.READ, State.COPY) or (
            entry.state == State.PASSED and entry.reason != reason
        ):
            self.effects.emptied.append(entry.id)
        return clear_content(entry, state, reason)
