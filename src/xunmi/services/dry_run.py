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
from xunmi.messages import msg
from xunmi.model.entry import Entry, Role, State
from xunmi.model.source import CrawlState, Kind, Status
from xunmi.model.status import unwatched
from xunmi.model.users import COMMAND_LINE
from xunmi.services.components import Components
from xunmi.services.registration import ParsedAddress, find, known_host_key, register
from xunmi.services.source_options import SourceChanges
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


def dry_run(components: Components, typed: ParsedAddress, choices: SourceChanges) -> DryRun:
    with ExitStack() as stack:
        scratch = find_home(stack.enter_context(TemporaryDirectory(prefix="trial-", dir=components.home)))
        catalog = stack.enter_context(closing(Catalog(Sqlite(scratch), SecretStore(scratch))))
        workers = stack.enter_context(closing(LocalWorkers(1)))
        if old := find(components.catalog, typed, choices.get("name")):
            fresh = replace(old, id=0, status=Status(), state=CrawlState())
            catalog.sources.save(fresh, components.catalog.sources.secrets(old))
        hidden = components.catalog.hidden.all(0, _MAX_HIDDEN_ADDRESSES)
        for subtree in (False, True):
            catalog.hidden.add([each.address for each in hidden if each.subtree == subtree], subtree=subtree)
        if typed.kind == Kind.SFTP and not choices.get("pin"):
            choices = {**choices, "pin": known_host_key(components.catalog, typed)}
        source = register(catalog, typed, {**choices, "names_only": True}, COMMAND_LINE)
        started = time.monotonic()

        def enough() -> bool:
            seconds, found = time.monotonic() - started, catalog.entries.count_searchable()
            if not found:
                return seconds > _SECONDS_WITHOUT
            seen = catalog.entries.last_id()
            return seconds > _SECONDS_WITH_AN_ANSWER or seen >= _ENOUGH_ENTRIES

        context = CrawlContext(components.home, components.settings, catalog, workers, components.plugins)
        problem, whole = None, False
        with suppress(InterruptedError), closing(Crawler(context, unwatched, enough)) as crawler:
            crawler.crawl(source, CrawlRequest())
            problem, whole = catalog.sources.named(source.name).status.problem, True
        entries = [e for page in catalog.entries.pages(source.id) for e in page if e.role != Role.SITEMAP]
    taken = [e for e in entries if e.searchable or (e.state == State.WAITING and e.depth)]
    left_out = [e for e in entries if e.reason and e.state in (State.SKIPPED, State.FAILED, State.PASSED)]
    if not whole and not taken and not left_out:
        problem = msg("Nothing came within {seconds:.0f} seconds.", seconds=_SECONDS_WITHOUT)
    for entry in left_out if source.kind == Kind.WEB else ():
        entry.path = entry.url  # It may be on another host.
    for each in (taken, left_out):
        each.sort(key=lambda entry: entry.depth)
    return DryRun(problem, whole, taken[:_MAX_SHOWN], left_out[:_MAX_SHOWN], len(taken), len(left_out))
