"""The search box for other sites: its script, and the two routes that it asks.

The middleware takes whoever asks these for an anonymous outsider. The answers hold no HTML, so that the
script never has to parse any in somebody else's page.
"""

import html
import re
from functools import cache
from pathlib import Path

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.messages import LANGUAGES, encode_json, listed, msg, plural, sentences, translate
from xunmi.model.hit_links import link_to
from xunmi.model.results import WAYS, Hit, Pinned, Results
from xunmi.model.units import show_day
from xunmi.services.search import MAX_RESULT_WINDOW
from xunmi.web.api import run_search
from xunmi.web.downloads import unless_cached
from xunmi.web.pages import HITS_A_PAGE
from xunmi.web.parameters import base_of, page_number, parameters_of, search_request
from xunmi.web.rendering import language_of

_WORDS = {
    "search": msg("Search"),
    "results": msg("Results"),
    "previous": msg("Previous"),
    "next": msg("Next"),
    "close": msg("Close"),
    "meant": msg("Did you mean:"),
    "whole": msg("Open the full search"),
    "busy": msg("Try again in a moment."),
}

Pieces = list[str]
"""Plain and matching text in turn, starting with plain."""


class BoxHit(msgspec.Struct):
    url: str
    title: Pieces
    snippet: Pieces
    facts: list[str]


class BoxResults(msgspec.Struct):
    status: str
    hits: list[BoxHit] = []
    suggestion: str | None = None
    more: bool = False
    pinned: list[BoxHit] = []


@cache
def _script() -> bytes:
    words = {each: {key: translate(text, each) for key, text in _WORDS.items()} for each in LANGUAGES}
    source = Path(__file__).with_name("box.js").read_bytes()
    return source.replace(b"WORDS_BY_LANGUAGE", encode_json(words))


async def script(request: Request) -> Response:
    return unless_cached(request, _script(), "text/javascript; charset=utf-8")


async def search(request: Request) -> Response:
    """A mistake in the query is an answer like any other, in the visitor's language."""
    parameters, language = parameters_of(request), language_of(request)
    try:
        page = min(page_number(parameters), MAX_RESULT_WINDOW // HITS_A_PAGE)
        wanted = search_request(parameters, (page - 1) * HITS_A_PAGE, HITS_A_PAGE, facets=False, group=True)
        results = await run_search(request, wanted)
    except UsageError as mistake:
        answer = BoxResults(translate(mistake.message, language))
    else:
        hits = [_hit(hit, base_of(request), language) for hit in results.hits]
        more = results.more and page * HITS_A_PAGE < MAX_RESULT_WINDOW
        pinned = [_pinned(pin, base_of(request), language) for pin in results.pinned]
        answer = BoxResults(translate(_status(results), language), hits, results.suggestion, more, pinned)
    return Response(encode_json(answer), media_type="application/json")


def _status(results: Results) -> str:
    if results.total:
        found = plural(results.total, "{count:,} result", "{count:,} results")
    elif results.pinned:
        found = msg("Pinned answers")
    elif any("meaning" in hit.via for hit in results.hits):
        found = msg("These are close in meaning, or have only some of the words")
    else:
        found = msg("These have only some of the words") if results.hits else msg("Nothing was found")
    return sentences(found, msg("(incomplete)") if results.incomplete else "")


def _pieces(marked: str) -> Pieces:
    return [html.unescape(piece) for piece in re.split("</?mark>", marked)]


def _pinned(pin: Pinned, base: str, language: str) -> BoxHit:
    shown = _hit(pin.hit, base, language) if pin.hit else BoxHit(pin.url, [pin.title], [], [])
    snippet = [pin.description] if pin.description else shown.snippet
    return BoxHit(shown.url, shown.title, snippet, [translate(msg("Pinned"), language), *shown.facts])


def _hit(hit: Hit, base: str, language: str) -> BoxHit:
    facts = (
        hit.source,
        hit.modified and show_day(hit.modified),
        hit.page_label,
        hit.via and msg("Matched through {ways}", ways=listed(WAYS[way] for way in hit.via)),
        hit.missing and msg("Lacks: {words}", words=", ".join(hit.missing)),
    )
    return BoxHit(
        link_to(hit, hit.source, base),
        _pieces(hit.name_html or hit.title_html),
        _pieces(hit.snippet_html),
        [translate(fact, language) for fact in facts if fact],
    )
