"""What the administrator can look back on: the audit log, and statistics of searches and of the index."""

from xunmi.model.status import SearchDay
from xunmi.model.timezones import today
from xunmi.model.users import Event
from xunmi.services import Context, admin_only

_MAX_QUERIES = 20


@admin_only
def audit_events(context: Context, offset: int, limit: int, action: str) -> list[Event]:
    return context.catalog.audit.read(offset, limit, action)


@admin_only
def sizes(context: Context) -> dict[int, int]:
    """How many entries could be found, by day. Today's is as of now."""
    return context.catalog.statistics.sizes() | {today(): context.catalog.entries.count_searchable()}


def search_days(context: Context, since: int = 0) -> list[SearchDay]:
    """The counts and times of searches. They say nothing of any entry, query or user."""
    context.components.query_statistics.write()
    return context.catalog.statistics.search_days(since)


@admin_only
def frequent_queries(context: Context, since: int, *, in_vain: bool) -> list[tuple[str, int]]:
    return context.catalog.statistics.frequent(since, _MAX_QUERIES, in_vain=in_vain)


@admin_only
def keep_writing(context: Context) -> None:
    """Store the searches that this process counts, for as long as it runs."""
    context.components.query_statistics.keep_writing()
