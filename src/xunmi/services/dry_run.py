"""Trying a source before it is saved: the real crawl, for a moment, into a catalog that is thrown away."""

import time
from contextlib import ExitStack, closing, suppress
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.secrets import SecretStore
from xunmi.catalog.sqlite import Sqlite
from xunmi.crawl.context import CrawlContext, CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.messages import Advice, msg
from xunmi.model.entry import Entry, Role, State
from xunmi.model.source import CrawlState, Kind, Status
from xunmi.model.status import unwatched
from xunmi.services.components import TRIAL_PREFIX, Components
from xunmi.services.registration import Draft
from xunmi.settings import find_home
from xunmi.workers.local import LocalWorkers

_SECONDS_WITH_AN_ANSWER, _SECONDS_WITHOUT = 3.0, 15.0
_ENOUGH_ENTRIES, _MAX_SHOWN = 200, 30
_MAX_HIDDEN_ADDRESSES = 10_000


class DryRun(Struct, frozen=True):
    problem: str | None
    """Why the source cannot be read."""
    whole: bool
    """The trial saw all that there is."""
    taken: list[Entry]
    left_out: list[Entry]
    taken_count: int
    left_out_count: int


class Trial(Struct, frozen=True):
    entries: list[Entry]
    problem: str | None
    advice: Advice | None
    whole: bool
    pin: str | None
    """The host key of an SFTP server."""


def run_trial(components: Components, draft: Draft) -> Trial:
    with ExitStack() as stack:
        scratch = find_home(stack.enter_context(TemporaryDirectory(prefix=TRIAL_PREFIX, dir=components.home)))
        catalog = stack.enter_context(closing(Catalog(Sqlite(scratch), SecretStore(scratch))))
        workers = stack.enter_context(closing(LocalWorkers(1)))
        hidden = components.catalog.hidden.all(0, _MAX_HIDDEN_ADDRESSES)
        for subtree in (False, True):
            catalog.hidden.add([each.address for each in hidden if each.subtree == subtree], subtree=subtree)
        options = replace(draft.source.options, names_only=True)
        fresh = replace(draft.source, id=0, options=options, status=Status(), state=CrawlState())
        source = catalog.sources.save(fresh, draft.secrets)
        started = time.monotonic()

        def enough() -> bool:
            seconds, found = time.monotonic() - started, catalog.entries.count_searchable()
            if not found:
                return seconds > _SECONDS_WITHOUT
            seen = catalog.entries.last_id()
            return seconds > _SECONDS_WITH_AN_ANSWER or seen >= _ENOUGH_ENTRIES

        context = CrawlContext(components.home, components.settings, catalog, workers, components.plugins)
        whole = False
        with suppress(InterruptedError), closing(Crawler(context, unwatched, enough)) as crawler:
            crawler.crawl(source, CrawlRequest())
            whole = True
        source = catalog.sources.named(source.name)
        entries = [e for page in catalog.entries.pages(source.id) for e in page if e.role != Role.SITEMAP]
    problem = source.status.problem
    if not whole and not any(entry.depth or entry.searchable or entry.reason for entry in entries):
        problem = msg("Nothing came within {seconds:.0f} seconds.", seconds=_SECONDS_WITHOUT)
    return Trial(entries, problem, source.status.advice, whole, source.options.pin)


def dry_run(components: Components, draft: Draft) -> DryRun:
    trial = run_trial(components, draft)
    entries = trial.entries
    taken = [e for e in entries if e.searchable or (e.state == State.WAITING and e.depth)]
    left_out = [e for e in entries if e.reason and e.state in (State.SKIPPED, State.FAILED, State.PASSED)]
    for entry in left_out if draft.source.kind == Kind.WEB else ():
        entry.path = entry.url  # It may be on another host.
    for each in (taken, left_out):
        each.sort(key=lambda entry: entry.depth)
    shown = taken[:_MAX_SHOWN], left_out[:_MAX_SHOWN]
    return DryRun(trial.problem, trial.whole, *shown, len(taken), len(left_out))
