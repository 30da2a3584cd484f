"""Storing a batch of answers, with all that follows from them, in one transaction."""

import time

from xunmi.catalog.edits import Edit
from xunmi.crawl.browser_need import AWAITING_A_BROWSER
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.web.answers import Answer, Effects, Outcome, ResponseHandler
from xunmi.crawl.web.frontier import Frontier, follow_start
from xunmi.crawl.web.outages import OutageWatch
from xunmi.crawl.web.parsing import Page
from xunmi.crawl.web.shells import was_rendered
from xunmi.model.content import unpack_links
from xunmi.model.entry import Due, Entry, Role, State
from xunmi.model.urls import host_of
from xunmi.sources.web.headers import is_only_a_date
from xunmi.sources.web.messages import Response

# As a `version`: ask without a condition for as long as the page stays as it is.
_UNCONDITIONAL = ""
_REMEMBERED_TEXTS = 100_000


class ResponseWriter:
    def __init__(self, run: CrawlRun, frontier: Frontier) -> None:
        self._run = run
        self._frontier = frontier
        self._handler = ResponseHandler(run, frontier)
        self._texts: set[int | None] = set()
        self.outages = OutageWatch(run)

    def apply(self, answers: list[Answer]) -> list[Entry]:
        """Returns the pages whose text is new."""
        run, now = self._run, time.time()
        effects = self._handler.effects = Effects()
        with run.edit() as edit:
            edit.finish_unchanged([id for id, response, _ in answers if response.status == 304], now)
            news = {answer[0]: answer for answer in answers if answer[1].status != 304}
            self.outages.answers += len(answers) - len(news)
            changed: list[Entry] = []
            noted: list[Entry] = []
            # Read afresh: a shorter way to the page may have turned up while it was being fetched.
            entries = run.entries.by_id(list(news))
            signatures = self.outages.signatures(entries, news)
            unindexed = [entry for entry in entries if not entry.searchable and entry.state != State.COPY]
            for entry in entries:
                signature = signatures.get(entry.id)
                if self.outages.puts_off(entry, signature, news[entry.id]) and signature:
                    entry.due, entry.streak, entry.version = Due.NOTHING, 0, None
                    entry.recheck = signature.packed()
                    noted.append(entry)
                else:
                    differs = self._take(entry, *news[entry.id][1:], now, is_replaced=bool(signature))
                    (changed if differs else noted).append(entry)
            self._hide_moved_pages(unindexed)
            edit.forget_contents(effects.emptied)
            edit.store(effects.contents)
            edit.update(changed)
            edit.note(noted)
            if effects.contents or effects.emptied:
                run.remember(edit, links_changed=True)
            self._go_on(edit, effects)
        pages = [entry for entry in changed if entry.state == State.READ and entry.type == "html"]
        return pages + self.apply(cleared) if (cleared := self.outages.cleared()) else pages

    def _take(
        self, entry: Entry, response: Response, outcome: Outcome, now: float, *, is_replaced: bool
    ) -> bool:
        """Whether a search could notice."""
        before, state, version, report = entry.searchable, entry.state, entry.version, self._run.report
        differs = self._handler.take(entry, response, outcome)
        if isinstance(outcome, Page) and entry.role == Role.PAGE and is_only_a_date(entry.version):
            # A page that stands in for another is the newer one, so no date shows that the other is back.
            is_unchanged = version == _UNCONDITIONAL and not differs
            if is_replaced or is_unchanged or (state == State.WAITING and self._may_stand_in(entry, outcome)):
                entry.version = _UNCONDITIONAL
        if entry.version is None and was_rendered(version):
            entry.version = version
        is_unsettled = differs or state != entry.state or entry.gone or entry.reason in AWAITING_A_BROWSER
        entry.streak = 0 if is_unsettled else entry.streak + 1
        entry.fetched = now if response.status == 200 else entry.fetched
        report.added += entry.searchable and not before
        report.removed += before and not entry.searchable
        report.updated += before and entry.searchable and differs
        return (before and differs) or before != entry.searchable

    def _may_stand_in(self, entry: Entry, page: Page) -> bool:
        """At a first visit: a start page that leads nowhere, or a text that another address has sent too."""
        if len(self._texts) > _REMEMBERED_TEXTS:
            self._texts.clear()
        is_repeated = page.content.id in self._texts
        self._texts.add(page.content.id)
        return is_repeated or (entry.depth == 0 and not unpack_links(page.content.links))

    def _hide_moved_pages(self, entries: list[Entry]) -> None:
        """The text of a hidden page, at an address of its host that did not have it before."""
        hidden = self._run.catalog.hidden
        if entries and (pages := hidden.addresses().pages):
            for entry in entries:
                if entry.content_id and (place := pages.get((host_of(entry.url), entry.content_id))):
                    hidden.add([entry.url], moved_from=place)

    def _go_on(self, edit: Edit, effects: Effects) -> None:
        run, frontier = self._run, self._frontier
        for url, target, for_good in effects.redirects:
            follow_start(run, edit, frontier, url, target, for_good=for_good)
        again = run.entries.by_url(run.source.id, effects.again).values()
        edit.visit([entry.id for entry in again])
        frontier.newly_due.update(entry.origin for entry in again)
        frontier.discover(edit, effects.found)
