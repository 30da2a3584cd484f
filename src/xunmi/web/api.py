"""The JSON API."""

from typing import cast

import msgspec
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from xunmi.errors import QueryError, UsageError, XunmiError
from xunmi.messages import encode_json, msg
from xunmi.model.results import Folder, Order, Results
from xunmi.model.source import MAX_BYTES, Changes
from xunmi.services import browsing, crawling, texts
from xunmi.services import search as searching
from xunmi.services.search import Request as SearchRequest
from xunmi.web import feeds
from xunmi.web.parameters import (
    Parameters,
    context_of,
    entry_id,
    filters_of,
    flag,
    headers_for,
    number,
    parameters_of,
    search_request,
    status_of,
)

MAX_CHILDREN = 1000
# Handing a search to a thread costs a fifth of an ordinary one, so only those that may be slow go there.
_QUICK_LIMIT, _QUICK_QUERY = 20, 40


class Suggestions(msgspec.Struct):
    suggestions: list[str]


class Health(msgspec.Struct):
    status: str


class Refusal(msgspec.Struct, omit_defaults=True):
    error: str
    position: int | None = None
    """Where a query is wrong, counted from 0."""


def _json(value: object, status: int = 200) -> Response:
    return Response(encode_json(value), status, media_type="application/json")


def refusal(request: Request, error: XunmiError) -> Response:
    status = status_of(error)
    said = error.told_to(insider=request.scope["visitor"].inside)
    response = _json(Refusal(said, error.position if isinstance(error, QueryError) else None), status)
    response.headers.update(headers_for(status))
    return response


async def _search(request: Request, wanted: SearchRequest) -> Results:
    context = context_of(request)
    light = wanted.offset + wanted.limit <= _QUICK_LIMIT and len(wanted.query) <= _QUICK_QUERY
    plain = wanted.mode != "fuzzy" and not (wanted.facets or wanted.explain or "*" in wanted.query)
    if light and plain and searching.is_local(context):
        return searching.search(context, wanted)
    return await run_in_threadpool(searching.search, context, wanted)


async def run_search(request: Request, wanted: SearchRequest, *, on_page: bool = False) -> Results:
    results = await _search(request, wanted)
    searching.count_search(context_of(request), wanted, results, on_page=on_page)
    return results


async def run_browse(request: Request, parameters: Parameters, offset: int, limit: int) -> Folder:
    source, path = parameters.get("source", ""), parameters.get("path", "/")
    order = cast(Order, parameters.get("sort", "name"))  # The engine checks it.
    return await run_in_threadpool(browsing.browse, context_of(request), source, path, order, offset, limit)


async def search(request: Request) -> Response:
    parameters = parameters_of(request)
    offset, limit = number(parameters, "offset", 0), number(parameters, "limit", 10)
    flags = {name: flag(parameters, name) for name in ("facets", "group", "explain")}
    wanted = replace(search_request(parameters, offset, limit, **flags), repeat_pinned=True)
    results = await run_search(request, wanted)
    if "format" not in parameters:
        return _json(results)
    if parameters["format"] == "rss":
        return feeds.rss(request, parameters, results)
    chosen = searching.result_format(context_of(request), parameters["format"])
    saved = {"Content-Disposition": 'attachment; filename="results.csv"'} if chosen.name == "csv" else None
    return Response(chosen.render(results), 200, saved, chosen.media_type)


def similar(request: Request) -> Response:
    within = filters_of(parameters_of(request))
    return _json(searching.similar(context_of(request), entry_id(request), within)[1])


async def suggest(request: Request) -> Response:
    parameters = parameters_of(request)
    query, form = parameters.get("q", ""), parameters.get("format", "json")
    if form not in ("json", "opensearch"):
        raise UsageError(msg('format is json or opensearch, not "{form}".', form=form[:40]))
    suggestions = await run_in_threadpool(
        searching.suggest, context_of(request), query, filters_of(parameters)
    )
    if form == "opensearch":
        return Response(encode_json([query, suggestions]), media_type="application/x-suggestions+json")
    return _json(Suggestions(suggestions))


async def browse(request: Request) -> Response:
    parameters = parameters_of(request)
    if (limit := number(parameters, "limit", 100)) > MAX_CHILDREN:
        raise UsageError(msg("limit goes up to {most}.", most=MAX_CHILDREN))
    return _json(await run_browse(request, parameters, number(parameters, "offset", 0), limit))


def text(request: Request) -> Response:
    parameters = parameters_of(request)
    page, part = (number(parameters, name, 1) if name in parameters else None for name in ("page", "part"))
    return _json(texts.read(context_of(request), entry_id(request), page, part))


async def health(request: Request) -> Response:
    await _search(request, SearchRequest("xunmi", "exact", limit=0))
    await run_in_threadpool(searching.check_index, context_of(request))
    return _json(Health("ok"))


async def agent(request: Request) -> Response:
    context = context_of(request)
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    source = crawling.source_of_token(context, token)
    if source is None:
        return _json({"error": "The token is unknown."}, 401)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                return _json({"error": f"A message has at most {MAX_BYTES} bytes."}, 413)
    except ClientDisconnect:
        return _json({"error": "The message did not arrive whole in time."}, 408)
    try:
        changes = msgspec.json.decode(body, type=Changes)
    except (ValueError, RecursionError) as error:
        raise UsageError(msg("That is not a message of changes: {error}", error=error)) from None
    if changes.source not in (source.name, *source.former_names):
        return _json({"error": "The token is for another source."}, 403)
    if any(path[:1] not in (b"", b"/") for path in changes.folders):
        raise UsageError(msg("A folder's path is empty or starts with a slash."))
    await run_in_threadpool(crawling.report_changes, context, source, changes)
    return Response(status_code=204)
