"""One pass over a web site. What remains to be requested is marked on the entries, so it survives a kill."""

import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from xunmi.catalog.edits import Edit
from xunmi.crawl.browser_need import AWAITING_A_BROWSER, browser_need
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.reading import READ_PAST_END, Reader, clear_content, with_piece
from xunmi.crawl.web.answers import Answer
from xunmi.crawl.web.attachments import presumed_media_type
from xunmi.crawl.web.boilerplate import BoilerplateLearner
from xunmi.crawl.web.dispatch import XML, Dispatch, HostSharing
from xunmi.crawl.web.frontier import Found, Frontier
from xunmi.crawl.web.intake import ResponseWriter
from xunmi.crawl.web.parsing import Parsed, parse_all
from xunmi.crawl.web.removals import Removals
from xunmi.crawl.web.repeated_pictures import drop_repeated_pictures
from xunmi.crawl.web.shells import Shells
from xunmi.errors import SourceError
from xunmi.extract.document import Needs, Raw
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.advice import with_advice
from xunmi.model.content import SITEMAP
from xunmi.model.entry import Entry, Role, State
from xunmi.model.reasons import Reason
from xunmi.model.urls import resolve
from xunmi.settings import networks
from xunmi.sources.web.messages import Response
from xunmi.sources.web.session import WebSession

_POLL_SECONDS = 0.05
# Scheduled passes visit a page half as often for each three visits that found it unchanged, down to 1 in 8.
_VISITS_A_STEP, _MAX_STEPS = 3, 3

_Sent = tuple[Entry, Response, Raw]


class WebCrawl:
    def __init__(self, run: CrawlRun) -> None:
        self._run = run
        self._frontier = Frontier(run)
        self._writer = ResponseWriter(run, self._frontier)
        self._boilerplate = BoilerplateLearner(run)
        self._reader: Reader[_Sent, tuple[Raw, bool | None], Parsed] = Reader(
            run.crawl_context.workers, self._parser()
        )
        self._shells = Shells(self._frontier, may_render=not run.source.options.no_browser)
        self._wanting: dict[int, tuple[_Sent, Needs]] = {}

    def crawl(self) -> None:
        """First what an earlier pass left unfinished; then, if so ordered, all the rest."""
        run, source = self._run, self._run.source
        newest = run.entries.last_id()
        is_lazy = run.request.scheduled and not run.rules_changed
        rest = self._begin(is_lazy=is_lazy)
        secrets = run.catalog.sources.secrets(source)
        inside = networks(run.crawl_context.settings.inside_networks)
        run.report.begin(msg("fetching"))
        with (
            closing(WebSession(source, secrets, inside)) as session,
            closing(HostSharing(run, session)) as sharing,
        ):
            self._fetch_due(session, sharing)
            with run.edit() as edit:
                edit.visit(rest)
                run.note_everything_due(edit)
            self._fetch_due(session, sharing)

            def visit(ids: Sequence[int]) -> None:
                with run.edit() as edit:
                    edit.visit(ids)
                self._fetch_due(session, sharing)

            Removals(run, self._writer, newest, visit).settle(2**_MAX_STEPS if is_lazy else 1)
        self._frontier.forget()
        self._boilerplate.learn(at_the_end=True)
        if run.state.links_changed:
            drop_repeated_pictures(run)
            self._follow_changed_links()
        with run.edit() as edit:
            run.remember(edit, unfinished=False, links_changed=False, passes=run.state.passes + 1)
        self._report_problems()

    def _begin(self, *, is_lazy: bool) -> list[int]:
        """Returns the ids that are to be visited after those that are due already."""
        run, source = self._run, self._run.source
        with run.edit() as edit:
            if changed := run.rules_changed:
                only_moved = run.state.moved == source.revision and not run.plugins_changed
                self._frontier.judge_all(edit, forget_validators=not only_moved)
                self._frontier.fit_to_limit(edit)
                if source.options.names_only:
                    self._forget_texts(edit)
                run.remember(edit, links_changed=True)
            starts = dict.fromkeys((source.address, *source.options.seeds), "")
            self._frontier.discover(edit, [Found(None, 0, starts)])
            settled = (
                run.entries.settled_addresses(source.id, reasons.ROBOTS.stored)
                if run.owes_everything or changed
                else []
            )
            passes = run.state.passes
            rest = [
                id
                for id, streak in settled
                if not is_lazy or not (id + passes) % 2 ** min(streak // _VISITS_A_STEP, _MAX_STEPS)
            ]
            if changed or not run.state.unfinished:
                edit.visit(rest)
                run.note_everything_due(edit)
                rest = []
            run.begin_pass(edit)
        return rest

    def _forget_texts(self, edit: Edit) -> None:
        """At once: an entry would keep its text through any answer that is not a good one."""
        for page in self._run.entries.pages(self._run.source.id):
            read = [entry for entry in page if entry.state in (State.READ, State.COPY)]
            for entry in read:
                title = entry.title if entry.role == Role.PAGE else ""
                clear_content(entry, State.NAMED, reasons.NAMES_ONLY.stored, title=title)
                edit.replace_text(entry.id, b"")
            edit.update(read)

    def _parser(self) -> "partial[list[Parsed]]":
        return partial(parse_all, self._run.plugins, frozenset(self._run.state.boilerplate))

    def _fetch_due(self, session: WebSession, sharing: HostSharing) -> None:
        run, reader = self._run, self._reader
        dispatch = Dispatch(run, session, self._frontier, sharing)
        self._frontier.newly_due.clear()
        while dispatch:
            dispatch.fill()
            if dispatch.is_held_up:
                time.sleep(_POLL_SECONDS)
            arrived = [self._receive(dispatch.answered(r.url), r) for r in session.collect(_POLL_SECONDS)]
            self._meet_servers(session)
            reader.flush()
            settled = [each for each in arrived if each]
            settled += self._take_parsed(dispatch, wait=not session.pending and not settled)
            self._apply(dispatch, settled)
            if self._boilerplate.has_sample:
                while reader:  # What is at the workers was sent with the old boilerplate.
                    self._apply(dispatch, self._take_parsed(dispatch, wait=True))
                self._boilerplate.learn()
                reader.pipeline.function = self._parser()
            dispatch.add(self._frontier.newly_due)
            run.report.waiting = dispatch.left
            run.tick()

    def _receive(self, entry: Entry, response: Response) -> tuple[Entry, Answer] | None:
        """A response with a body goes to the workers; one without is settled as it is."""
        if wanting := self._wanting.pop(entry.id, None):
            (_, first, raw), needs = wanting
            raw, response = with_piece(raw, needs, response.body), first
        elif response.body is None:
            return entry, (entry.id, response, None)
        else:
            name = response.filename or entry.name
            media_type = presumed_media_type(name, response.media_type)
            raw = Raw(
                response.body,
                name,
                response.size,
                response.cut,
                media_type,
                response.charset,
                response.via or entry.url,
                encoding=self._run.source.options.encoding,
            )
        sitemap = True if entry.role == Role.SITEMAP else None if response.media_type in XML else False
        self._reader.put((entry, response, raw), (raw, sitemap), len(raw.data))
        return None

    def _take_parsed(self, dispatch: Dispatch, *, wait: bool) -> list[tuple[Entry, Answer]]:
        settled: list[tuple[Entry, Answer]] = []
        for sent, outcome in self._reader.take(wait=wait):
            entry, response, raw = sent
            if isinstance(outcome, Needs) and raw.cut:
                self._wanting[entry.id] = sent, outcome
                dispatch.ask_for_piece(entry, outcome)
            else:
                outcome = READ_PAST_END if isinstance(outcome, Needs) else outcome
                settled.append((entry, (entry.id, response, outcome)))
        return settled

    def _apply(self, dispatch: Dispatch, settled: list[tuple[Entry, Answer]]) -> None:
        settled = [
            (entry, final)
            for entry, answer in settled
            if (final := self._shells.settle(dispatch, entry, answer))
        ]
        if settled:
            self._boilerplate.note(self._writer.apply([answer for _, answer in settled]))
            for entry, _ in settled:
                dispatch.done(entry)
            self._run.report.done += len(settled)

    def _meet_servers(self, session: WebSession) -> None:
        """An outage of a source's only site ends the pass, and leaves what it has not reached due."""
        run, scope = self._run, self._frontier.scope
        options = run.source.options
        if not (options.seeds or options.scope) and (problem := session.problem_of(scope.start)):
            raise SourceError(
                msg("{address} cannot be reached: {cause}.", address=scope.start, cause=problem)
            )
        for origin, named in session.new_servers():
            if scope.takes_sitemaps_of(origin):
                robots = f"{origin}/robots.txt"
                sitemaps = filter(None, (resolve(robots, each) for each in named or ["/sitemap.xml"]))
                with run.edit() as edit:
                    self._frontier.discover(edit, [Found(robots, 0, dict.fromkeys(sitemaps, SITEMAP))])

    def _follow_changed_links(self) -> None:
        # These load numpy, which a quiet site never needs.
        from xunmi.crawl.web.duplicates import merge_copies
        from xunmi.crawl.web.link_graph import drop_leftovers, rank_links, read_graph, renew_referrers

        run = self._run
        run.report.stage = msg("weighing links")
        merge_copies(run)
        graph = read_graph(run)
        drop_leftovers(run, graph)
        renew_referrers(run, graph)
        rank_links(run, graph, self._frontier)

    def _report_problems(self) -> None:
        run, context = self._run, self._run.crawl_context
        need, cause = browser_need(run.catalog, run.source, context.settings), self._why_start_is_unread()
        if need and cause and cause.stored in AWAITING_A_BROWSER:
            raise SourceError(*need)
        if need:
            run.report.notes.append(with_advice(*need))
        if cause:
            address = self._frontier.scope.start
            run.report.problem = msg("{address} cannot be read: {cause}.", address=address, cause=cause)
            if cause.root_cause == reasons.OTHER_SERVER and not run.report.held:
                raise SourceError(run.report.problem, reasons.diagnose(cause, run.source.name)[1])

    def _why_start_is_unread(self) -> Reason | None:
        """None also if another seed could be read."""
        run, url = self._run, self._frontier.scope.start
        starts = run.entries.by_url(run.source.id, [url, run.source.address, *run.source.options.seeds])
        causes = [
            _unread_because(start)
            for start in starts.values()
            if start.url == url or start.state != State.PASSED
        ]
        return _unread_because(starts[url]) if url in starts and all(causes) else None


def _unread_because(start: Entry) -> Reason | None:
    if reasons.PARTLY_RENDERED.matches(start.reason) or (
        start.content_id and start.reason in AWAITING_A_BROWSER
    ):
        return None
    if reasons.NOT_RENDERED.matches(start.reason):
        return start.why
    is_about_pictures = start.reason in reasons.OCR_PENDING or start.reason == reasons.NO_TEXT_FOUND.stored
    if is_about_pictures or reasons.PARTLY_READ.matches(start.reason):
        return None
    kept_after_a_failure = start.state == State.READ and not reasons.REDIRECT.matches(start.reason)
    return start.why if kept_after_a_failure or start.state in (State.FAILED, State.SKIPPED) else None
