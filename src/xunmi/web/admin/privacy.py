"""Opening a source to everyone, reviewing identity numbers, and hiding."""

import re
from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.users import EVERYONE, Viewer
from xunmi.services import hiding, search, sources
from xunmi.services import reviews as review_service
from xunmi.services.search import Request as SearchRequest
from xunmi.web.admin import configuration_of, page_of, source_of
from xunmi.web.forms import CHANGED_MEANWHILE, Attempt, form_of, go_to, is_stale, version_of
from xunmi.web.parameters import context_of, number, parameters_of
from xunmi.web.rendering import render

_HITS_IN_A_PREVIEW, _REVIEWS_A_PAGE = 10, 20
_ID_AND_KEY = re.compile(r"\b([0-9]{1,18}):(\w+)")


def open_source(request: Request) -> Response:
    """The preview is a real search, by an outsider for whom this one source is open already."""
    context, source, form = context_of(request), source_of(request), form_of(request)
    query, results = parameters_of(request).get("try", "").strip(), None
    outsider = context_of(request, Viewer(previewing=source.id))
    shown = *configuration_of(source), source.revision  # Another password or cookie makes a new revision.
    with Attempt() as attempt:
        if is_stale(form, *shown):
            raise UsageError(CHANGED_MEANWHILE)
        if form and not form["sure"]:
            raise UsageError(msg("Tick the box to confirm."))
        if form:
            sources.set_audience(context, source, EVERYONE, confirmed=True)
            return go_to("source", name=source.name)
    with Attempt() as preview:
        within = (("source", source.name),)
        wanted = SearchRequest(
            query or "*",
            "smart",
            "relevance" if query else "date",
            0,
            _HITS_IN_A_PREVIEW,
            within=within,
            repeat_pinned=True,
        )
        results = search.search(outsider, wanted)
    return render(
        request,
        "admin/open.html",
        mistake=attempt.mistake or preview.mistake,
        source=source,
        version=version_of(*shown),
        results=results,
        shown=search.search(outsider, SearchRequest("*", limit=0, within=within)).total,
        withheld=review_service.count_waiting(context, source),
    )


def reviews(request: Request) -> Response:
    context, form, parameters = context_of(request), form_of(request), parameters_of(request)
    name, shown = parameters.get("name"), parameters.get("show", "")
    with Attempt() as attempt:
        if form["revoke"]:
            review_service.revoke(context, form["revoke"])
        elif form["unchecked"]:
            keys = {int(id): key for id, key in _ID_AND_KEY.findall(form["unchecked"])}
            review_service.release(context, keys)
        elif form:
            review_service.release(context, {number(form, "id", 0): form["key"]})
        if form:
            return go_to("reviews", name=name, show=shown)
    source = source_of(request) if name else None
    if shown == "released":
        page = page_of(request, partial(review_service.releases, context))
    elif shown == "unchecked":
        page = page_of(request, partial(review_service.unchecked, context, source))
    else:
        page = page_of(request, partial(review_service.waiting, context, source), _REVIEWS_A_PAGE)
    return render(request, "admin/reviews.html", mistake=attempt.mistake, shown=shown, page=page)


def hide(request: Request) -> Response:
    context, form, result = context_of(request), form_of(request), None
    with Attempt() as attempt:
        if form["undo"]:
            hiding.unhide(context, form["undo"])
            return go_to("hide")
        if form:
            copies, page_alone = bool(form["copies"]), not form["beneath"]
            result = hiding.hide(context, form["address"], copies=copies, page_alone=page_alone)
    page, erasing = page_of(request, partial(hiding.hidden_addresses, context)), hiding.is_erasing(context)
    return render(
        request, "admin/hide.html", mistake=attempt.mistake, hiding=result, erasing=erasing, page=page
    )
