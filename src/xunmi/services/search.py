"""Searching, completing and reading stored text, and what a page says about the sources around them."""

from typing import TYPE_CHECKING

from xunmi.errors import NotFound, Unreachable, UsageError, XunmiError
from xunmi.hooks import ResultFormat
from xunmi.index import fields
from xunmi.index.plan import EVERYTHING
from xunmi.messages import Advice, msg
from xunmi.model.results import Copy, Hit, Mode, Results
from xunmi.model.source import Source
from xunmi.model.units import show_moment
from xunmi.search.form import read_query, write_query
from xunmi.search.request import MAX_HITS, MAX_RESULT_WINDOW, Request, Within, filters
from xunmi.services import Context, admin_only
from xunmi.settings import EMBEDDED

if TYPE_CHECKING:
    from xunmi.search.analyze import Analysis

__all__ = ["MAX_HITS", "MAX_RESULT_WINDOW", "Request", "Within", "filters", "read_query", "write_query"]


def search(context: Context, request: Request) -> Results:
    return context.components.searcher.search(request, context.actor.viewer)


def similar(context: Context, entry_id: int, within: Within = ()) -> tuple[Hit, Results]:
    """An entry, and those that are closest to it in meaning."""
    return context.components.searcher.similar(entry_id, context.actor.viewer, within)


def suggest(context: Context, query: str, within: Within = ()) -> list[str]:
    return context.components.searcher.complete(query, context.actor.viewer, within)


def stored_text(context: Context, entry_id: int, query: str, mode: Mode) -> Copy:
    if not (scope := context.scope()).visibility.stored_text:
        raise NotFound(msg("There is no such entry."))
    stored = context.components.searcher.stored_text(entry_id, query, mode, scope)
    return Copy(stored.hit, stored.html(), show_moment(stored.entry.fetched))


def count_groups(context: Context, request: Request) -> int:
    return context.components.searcher.count_groups(request, context.actor.viewer)


def visible_sources(context: Context) -> list[Source]:
    visible = context.scope().visibility.sources
    return [source for source in context.catalog.sources.all() if source.id in visible]


def entry_counts(context: Context) -> dict[str, int]:
    """How many entries the actor can find, by source."""
    scope = context.scope()
    [counts] = scope.count_by(EVERYTHING, (fields.SOURCE,))
    return {scope.names[int(id)]: count for id, count in counts.items() if id in scope.names}


@admin_only
def analyze(context: Context, text: str) -> "Analysis":
    from xunmi.search.analyze import analyze_text

    return analyze_text(text, context.components.searcher.vocabulary())


def count_search(context: Context, request: Request, results: Results, *, on_page: bool = False) -> None:
    """For the statistics, in which a later page is a search without a query.

    Only the results page reports what is opened, and so says that a search was `on_page`.
    """
    query, found = "" if request.offset else request.query, bool(results.total or results.pinned)
    context.components.query_statistics.note((query, found, on_page, results.took_ms))


def is_local(context: Context) -> bool:
    """Whether a search never waits for another server, or for a model."""
    components = context.components
    return components.settings.index == components.settings.catalog == EMBEDDED and not components.had_meaning


def check_index(context: Context) -> None:
    """Until a lost index has been refilled, searches get answers, but not the right ones."""
    if context.catalog.queue.lag().refilling:
        raise Unreachable(msg("The index is being rebuilt from the catalog."))


def backlog(context: Context) -> int:
    return context.catalog.queue.waiting(context.catalog.queue.last())


def media_types(context: Context) -> dict[str, str]:
    """Of the result formats, by name."""
    return {each.name: each.media_type for _, each in context.components.result_formats[::-1]}


def result_format(context: Context, name: str) -> ResultFormat:
    offers = {each.name: (plugin, each) for plugin, each in context.components.result_formats[::-1]}
    if name not in offers:
        raise UsageError(
            msg('format is one of {offers}, not "{name}".', offers=", ".join(sorted(offers)), name=name[:40])
        )
    plugin, chosen = offers[name]

    def render(results: Results) -> bytes:
        with context.plugins.guard(plugin, f"the format {name}"):
            return bytes(chosen.render(results))
        raise XunmiError(msg('The plugin "{plugin}" failed.', plugin=plugin), Advice("see_plugins"))

    return ResultFormat(name, chosen.media_type, render)
