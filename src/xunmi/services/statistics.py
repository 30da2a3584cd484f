"""What the administrator can look back on: the audit log, and statistics of searches and of the index."""

from itertools import starmap
from typing import get_args

from msgspec import Struct

from xunmi.model.status import QueryList, SearchDay
from xunmi.model.timezones import today
from xunmi.model.users import Event
from xunmi.search.query_statistics import MAX_QUERY_LENGTH
from xunmi.services import Context, admin_only
from xunmi.services.census import census

DAYS = 30
"""How far back the lists go."""
_MAX_ROWS = 20


class Asked(Struct, frozen=True):
    query: str
    count: int


class Opened(Struct, frozen=True):
    """A result, and how often it was opened."""

    title: str
    url: str
    source: str
    path: str
    count: int


class Usage(Struct, frozen=True):
    frequent: list[Asked]
    found_nothing: list[Asked]
    nothing_opened: list[Asked]
    """Queries that had results on the results page, of which none was ever opened."""
    most_opened: list[Opened]


@admin_only
def audit_events(context: Context, offset: int, limit: int, action: str) -> list[Event]:
    return context.catalog.audit.read(offset, limit, action)


@admin_only
def sizes(context: Context) -> dict[int, int]:
    """How many entries could be found, by day. Today's is as of now."""
    now = sum(census(context, source).searchable for source in context.catalog.sources.all())
    return context.catalog.statistics.sizes() | {today(): now}


def search_days(context: Context, since: int = 0) -> list[SearchDay]:
    """The counts and times of searches. They say nothing of any entry, query or user."""
    context.components.query_statistics.write()
    return context.catalog.statistics.search_days(since)


def counted_query(query: str) -> str:
    """The query to report with an opened result. It is empty if it is too long to repeat in every link."""
    return query if len(query) <= MAX_QUERY_LENGTH else ""


def count_opening(context: Context, query: str, entry_id: int) -> None:
    """An id of 0 stands for a pinned link. An entry that the actor cannot find is ignored without a sign."""
    if not entry_id or context.scope().load_entries([entry_id]):
        context.components.query_statistics.note_opening((counted_query(query), entry_id))


@admin_only
def usage(context: Context) -> Usage:
    """Of the last `DAYS`."""
    context.components.query_statistics.write()
    since = today() - DAYS + 1
    frequent, in_vain, unopened = (
        list(starmap(Asked, context.catalog.statistics.frequent(since, _MAX_ROWS, kind)))
        for kind in get_args(QueryList)
    )
    return Usage(frequent, in_vain, unopened, _most_opened(context, since))


def _most_opened(context: Context, since: int) -> list[Opened]:
    counts, scope = context.catalog.statistics.most_opened(since, _MAX_ROWS), context.scope()
    entries = scope.load_entries(list(counts))
    return [
        Opened(entry.title or entry.name, entry.url, scope.names[entry.source_id], entry.path, count)
        for id, count in counts.items()
        if (entry := entries.get(id))
    ]


@admin_only
def keep_writing(context: Context) -> None:
    """Store the searches that this process counts, for as long as it runs."""
    context.components.query_statistics.keep_writing()
