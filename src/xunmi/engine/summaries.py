"""The state of each source, in words and counts."""

from collections import Counter

from xunmi.engine.parts import Parts
from xunmi.extract.formats import BYTE_LIMIT
from xunmi.model.entry import SEARCHABLE
from xunmi.model.source import Kind, Source, SourceSummary
from xunmi.model.units import show_moment

_MAX_REASONS = 10


def summarize(parts: Parts, source: Source) -> SourceSummary:
    catalog = parts.catalog
    states: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    for state, reason, count in catalog.entries.census(source.id):
        states[state] += count
        if reason:
            reasons[reason] += count
    files, size = catalog.entries.to_fetch(source.id, BYTE_LIMIT)
    heard, watch_problem = catalog.agents.state(source.id)
    return SourceSummary(
        name=source.name,
        kind=source.kind,
        address=source.address,
        user=source.user,
        audience=source.audience,
        options=source.options,
        state=state_of(parts, source),
        problem=problem_of(parts, source),
        crawled=show_moment(source.status.crawled),
        entries=sum(states[state] for state in SEARCHABLE),
        states=dict(states),
        reasons=dict(reasons.most_common(_MAX_REASONS)),
        held=source.status.held,
        files_to_fetch=files,
        bytes_to_fetch=size,
        agent_heard=show_moment(heard),
        watch_problem=watch_problem,
    )


def problem_of(parts: Parts, source: Source) -> str | None:
    return (source.kind != Kind.IMPORT and parts.disk_space.shortage()) or source.status.problem


def state_of(parts: Parts, source: Source) -> str:
    catalog = parts.catalog
    if source.kind == Kind.IMPORT:
        return "imported"
    if catalog.sources.is_being_crawled(source.id):
        return "crawling"
    if parts.disk_space.shortage() or (
        (control := catalog.crawl_control.all().get(source.id)) and control.paused
    ):
        return "paused"
    if source.status.problem:
        return "failed"
    if source.status.held:
        return "held"
    if source.state.unfinished:
        return "unfinished"
    if catalog.queue.waiting(source.status.queued):
        return "indexing"
    return "new" if source.status.crawled is None else "ok"
