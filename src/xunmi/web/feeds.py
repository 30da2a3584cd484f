"""What other programs read: results as RSS, the OpenSearch description, robots.txt and the metrics."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from email.utils import format_datetime
from itertools import accumulate
from xml.etree.ElementTree import Element, SubElement, tostring

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from xunmi.model.hit_links import link_to
from xunmi.model.results import Results
from xunmi.model.source import Source
from xunmi.model.status import LATENCY_BOUNDS
from xunmi.services import appearance, search, statistics
from xunmi.web.parameters import Parameters, base_of, context_of, link
from xunmi.web.rendering import site_name

RSS = "application/rss+xml"
_OPENSEARCH = "http://a9.com/-/spec/opensearch/1.1/"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MAX_SHORT_NAME_LENGTH = 16


def _add(parent: Element, texts: dict[str, str]) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text


def _xml(root: Element, media_type: str) -> Response:
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub(" ", tostring(root, "unicode"))
    return Response(text, media_type=media_type)


def rss(request: Request, parameters: Parameters, results: Results) -> Response:
    """Of an export, which has no partial matches: a subscriber wants only what has their words."""
    base, query = base_of(request), parameters.get("q", "")
    root = Element("rss", {"version": "2.0", "xmlns:opensearch": _OPENSEARCH})
    channel = SubElement(root, "channel")
    title = f"{query} – {site_name(request)}"
    _add(channel, {"title": title, "link": base + link("", q=query)[2:], "description": title})
    _add(channel, {"opensearch:totalResults": str(results.total)})
    for hit in results.hits:
        item = SubElement(channel, "item")
        lines = hit.title_html if hit.title_adds_to_name else "", hit.snippet_html
        described = "<br>".join(filter(None, lines))
        _add(item, {"title": hit.heading, "link": link_to(hit, hit.source, base), "description": described})
        SubElement(item, "guid", isPermaLink="false").text = hit.url
        if hit.modified:
            _add(item, {"pubDate": format_datetime(datetime.fromisoformat(hit.modified))})
    return _xml(root, RSS)


def description(request: Request) -> Response:
    base, name = base_of(request), site_name(request)
    root = Element("OpenSearchDescription", xmlns=_OPENSEARCH)
    _add(root, {"ShortName": name[:_MAX_SHORT_NAME_LENGTH], "Description": name, "InputEncoding": "UTF-8"})
    logo = "logo" if appearance.current(context_of(request)).logo_type else "static/logo.svg"
    _add(root, {"Image": base + logo})
    for media_type, template in (
        ("text/html", "?q={searchTerms}"),
        (RSS, "api/search?q={searchTerms}&format=rss"),
        ("application/x-suggestions+json", "api/suggest?q={searchTerms}&format=opensearch"),
    ):
        SubElement(root, "Url", type=media_type, template=base + template)
    return _xml(root, "application/opensearchdescription+xml")


def robots(request: Request) -> Response:
    return PlainTextResponse("User-agent: *\nDisallow: /\n")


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
    backlog = [("", search.backlog(context))]
    lines = [
        *_family("search_seconds", "histogram", "How long searches took.", times),
        *_family("index_backlog", "gauge", "Changes that wait to be indexed.", backlog),
    ]

    def gauge(name: str, meaning: str, value: Callable[[Source], float]) -> None:
        samples = [(label, value(source)) for label, source in sources.items()]
        lines.extend(_family(f"source_{name}", "gauge", meaning, samples))

    gauge("entries", "Entries that can be found.", lambda s: entries.get(s.name, 0))
    gauge("failing", "1 if the last crawl could not read it.", lambda s: int(bool(s.status.problem)))
    gauge("held_removals", "Removals that wait for consent.", lambda s: s.status.held)
    gauge("crawled_timestamp_seconds", "When the last crawl ended.", lambda s: s.status.crawled or 0)
    return Response("".join(lines), media_type="text/plain; version=0.0.4")
