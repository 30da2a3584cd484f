"""`/preview/ID`, the page that the script also shows beside the results; and its pictures and thumbnails."""

from functools import partial

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.previews import Position
from xunmi.services import previews
from xunmi.web.downloads import OPENING, unless_cached
from xunmi.web.parameters import context_of, entry_id, number, page_number, parameters_of, search_request
from xunmi.web.rendering import render


async def preview(request: Request) -> Response:
    parameters = parameters_of(request)
    search = search_request(parameters, 0, 0, facets=False, group=False)
    wanted = Position(*(max(0, number(parameters, name, 0)) or None for name in ("page", "part", "match")))
    show = partial(previews.preview, context_of(request), as_text=parameters.get("view") == "text")
    shown = await run_sync(show, entry_id(request), search.query, search.mode, wanted, limiter=OPENING)
    return render(request, "preview.html", preview=shown)


async def picture(request: Request) -> Response:
    wanted = context_of(request), entry_id(request), page_number(parameters_of(request))
    return unless_cached(
        request, await run_sync(previews.page_picture, *wanted, limiter=OPENING), "image/jpeg"
    )


async def thumbnail(request: Request) -> Response:
    wanted = context_of(request), entry_id(request)
    return unless_cached(request, await run_sync(previews.thumbnail, *wanted, limiter=OPENING), "image/jpeg")
