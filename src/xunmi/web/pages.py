"""The pages. Each is whole without JavaScript; the script only spares the reloads."""

from contextlib import suppress
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from xunmi.errors import DiskFull, NotFound, QueryError, SourceError, UsageError, XunmiError
from xunmi.messages import msg
from xunmi.model.source import FILE_SERVERS, Kind, Source
from xunmi.model.urls import path_and_name
from xunmi.services import appearance, following, statistics
from xunmi.services import search as searching
from xunmi.services.downloads import public_reason
from xunmi.web.api import run_browse, run_search
from xunmi.web.forms import go_to, is_from_another_site
from xunmi.web.parameters import (
    Parameters,
    base_of,
    context_of,
    entry_id,
    headers_for,
    number,
    page_number,
    parameters_of,
    saved_query,
    search_request,
    status_of,
    visitor_of,
)
from xunmi.web.rendering import render

HITS_A_PAGE = 10
CHILDREN_A_PAGE = 200
_STATIC = StaticFiles(directory=Path(__file__).with_name("static"))
# Python's own table is overridden by the system's. Windows's registry often calls a script text/plain.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
# What the advanced form passes on beside the query, with the values that need no mention.
_CHOICES = {"mode": "smart", "sort": "relevance", "folder": None, "year": None}
# These have a field in the form whether they came as a filter or in the query.
_EITHER = ("source", "type")


def _source_kinds(request: Request) -> dict[str, Kind]:
    return {source.name: source.kind for source in searching.visible_sources(context_of(request))}


def starts_of(sources: list[Source]) -> dict[str, str]:
    """The folders above the start of a file server's source cannot be browsed."""
    return {s.name: path_and_name(s.address)[0].rstrip("/") for s in sources if s.kind in FILE_SERVERS}


def page_count(items: int, a_page: int) -> int:
    return max(1, -(-items // a_page))


def _page_of_hits(parameters: Parameters, page: int) -> searching.Request:
    return search_request(parameters, (page - 1) * HITS_A_PAGE, HITS_A_PAGE, facets=True, group=True)


async def search(request: Request) -> Response:
    parameters = parameters_of(request)
    sources = searching.visible_sources(context_of(request))
    page = min(asked := page_number(parameters), searching.MAX_RESULT_WINDOW // HITS_A_PAGE)
    results, mistake, followed, visitor = None, None, None, visitor_of(request)
    counted = "" if visitor.viewing else statistics.counted_query(parameters.get("q", ""))
    can_follow = bool(visitor.session and visitor.user and not visitor.viewing)
    if parameters.get("q", "").strip():
        try:
            results = await run_search(
                request, wanted := _page_of_hits(parameters, page), on_page=bool(counted)
            )
            if page > 1 and not results.hits:
                count = await run_in_threadpool(searching.count_groups, context_of(request), wanted)
                page = page_count(count, HITS_A_PAGE)
                results = await run_search(request, _page_of_hits(parameters, page), on_page=bool(counted))
            if can_follow:
                followed = following.followed_as(context_of(request), saved_query(parameters))
        except UsageError as error:
            mistake = error
    return render(
        request,
        "search.html",
        results=results,
        mistake=mistake,
        position=mistake.position if isinstance(mistake, QueryError) else None,
        page=page,
        counted=counted,
        can_follow=can_follow,
        followed=followed,
        past_the_end=asked > page,
        starts=starts_of(sources),
        kinds={source.name: source.kind for source in sources},
        filling=any(source.kind != Kind.IMPORT and source.status.crawled is None for source in sources),
    )


def opened(request: Request) -> Response:
    """The browser reports that a result was opened. The answer is the same whether or not that counts."""
    parameters = parameters_of(request)
    if not is_from_another_site(request):
        statistics.count_opening(context_of(request), parameters.get("q", ""), number(parameters, "id", 0))
    return Response(status_code=204)


async def browse(request: Request) -> Response:
    parameters = parameters_of(request)
    kinds = _source_kinds(request)
    if "source" not in parameters:
        return render(request, "sources.html", kinds=kinds)
    page = page_number(parameters)
    folder = await run_browse(request, parameters, (page - 1) * CHILDREN_A_PAGE, CHILDREN_A_PAGE)
    if page > (pages := page_count(folder.total, CHILDREN_A_PAGE)):
        page = pages
        folder = await run_browse(request, parameters, (page - 1) * CHILDREN_A_PAGE, CHILDREN_A_PAGE)
    return render(request, "folder.html", folder=folder, page=page, pages=pages)


async def cached(request: Request) -> Response:
    wanted = search_request(parameters_of(request), 0, 0, facets=False, group=False)
    copy = await run_in_threadpool(
        searching.stored_text, context_of(request), entry_id(request), wanted.query, wanted.mode
    )
    return render(request, "cached.html", copy=copy)


def similar(request: Request) -> Response:
    context = context_of(request)
    own, results = searching.similar(context, number(parameters_of(request), "id", 0))
    return render(
        request,
        "similar.html",
        own=own,
        results=results,
        starts=starts_of(searching.visible_sources(context)),
    )


def help_(request: Request) -> Response:
    return render(request, "help.html", base=base_of(request))


async def static(request: Request) -> Response:
    name = request.path_params["name"]
    if media_type := _MEDIA_TYPES.get(Path(name).suffix):
        with suppress(HTTPException):
            response = await _STATIC.get_response(name, request.scope)
            if response.status_code == 200:
                response.headers["Content-Type"] = media_type
            return response
    raise NotFound(msg("There is no such file."))


def logo(request: Request) -> Response:
    media_type, picture = appearance.logo(context_of(request))
    if not picture:
        raise NotFound(msg("No logo has been set."))
    return Response(picture, media_type=media_type)


def refusal(request: Request, error: XunmiError) -> Response:
    """What went wrong at a source names its host and login, which are not the visitor's business."""
    status = status_of(error)
    reason = public_reason(error) if isinstance(error, SourceError) else None
    detail = error if status < 500 else None
    full = isinstance(error, DiskFull)
    response = render(request, "refusal.html", status, code=status, detail=detail, reason=reason, full=full)
    response.headers.update(headers_for(status))
    return response


def form(request: Request) -> Response:
    """With `q` it opens filled from a search, and with its own fields it leads to one."""
    parameters = parameters_of(request)
    choices = {
        name: parameters[name] for name, usual in _CHOICES.items() if parameters.get(name, usual) != usual
    }
    is_opening = "q" in parameters
    named = _EITHER if is_opening else parameters.get("filters", "").split()
    filters = {name: parameters[name] for name in _EITHER if name in named and name in parameters}
    if is_opening:
        fields = searching.read_query(
            parameters["q"], exact=choices.get("mode") == "exact", taken=(*filters,)
        )
    else:
        fields = {}
        query = searching.write_query(
            {name: text for name, text in parameters.items() if name not in filters}
        )
        if query or filters or {"folder", "year"} & choices.keys():
            return go_to("", q=query or "*", **filters, **choices)
    fields |= filters | choices
    return render(request, "advanced.html", kinds=_source_kinds(request), fields=fields, filters=filters)
