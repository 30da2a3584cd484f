"""`/metrics`, in Prometheus's text format. It names only sources that the viewer may see."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.status import LATENCY_BOUNDS
from xunmi.services import search, statistics
from xunmi.web.middleware import context_of


def _family(name: str, kind: str, meaning: str, samples: Iterable[tuple[str, float]]) -> Iterator[str]:
    yield f"# HELP xunmi_{name} {meaning}\n# TYPE xunmi_{name} {kind}\n"
    yield from (f"xunmi_{name}{labels} {value}\n" for labels, value in samples)


def metrics(request: Request) -> Response:
    context = context_of(request)
    days, entries = statistics.search_days(context), search.entry_counts(context)
    counts = list(accumulate(sum(day.counts[at] for day in days) for at in range(len(LATENCY_BOUNDS) + 1)))
    bounds = [*(str(bound / 1000) for bound in LATENCY_BOUNDS), "+Inf"]
    times = [
        *((f'_bucket{{le="{bound}"}}', count) for bound, count in zip(bounds, counts, strict=True)),
        ("_sum", sum(day.milliseconds for day in days) / 1000),
        ("_count", counts[-1]),
    ]
    # A source's name holds no quote, backslash or line break, so it needs no escaping.
    sources = {f'{{source="{source.name}"}}': source for source in search.visible_sources(context)}
    lines = [
        *_family("search_seconds", "histogram", "How long searches took.", times),
        *_family(
            "index_backlog", "gauge", "Changes that wait to be indexed.", [("", search.backlog(context))]
        ),
    ]
    for name, meaning, values in (
        ("entries", "Entries that can be found.", [entries.get(s.name, 0) for s in sources.values()]),
        (
            "failing",
            "1 if the last crawl could not read it.",
            [int(bool(s.status.problem)) for s in sources.values()],
        ),
        ("held_removals", "Removals that wait for consent.", [s.status.held for s in sources.values()]),
        (
            "crawled_timestamp_seconds",
            "When the last crawl ended.",
            [s.status.crawled or 0 for s in sources.values()],
        ),
    ):
        lines += _family(f"source_{name}", "gauge", meaning, zip(sources, values, strict=True))
    return Response("".join(lines), media_type="text/plain; version=0.0.4")
