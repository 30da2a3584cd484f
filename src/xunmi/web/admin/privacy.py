"""Opening a source to everyone, reviewing identity numbers, and hiding."""

import re

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.users import EVERYONE, Viewer
from xunmi.services import hiding, search, sources
from xunmi.services import reviews as review_service
from xunmi.services.search import Request as SearchRequest
from xunmi.web.admin import ROWS_A_PAGE, page_and_offset, source_of
from xunmi.web.forms import Attempt, form_of, go_to
from xunmi.web.middleware import context_of
from xunmi.web.parameters import number, parameters_of
from xunmi.web.rendering import render

_HITS_IN_A_PREVIEW, _REVIEWS_A_PAGE = 10, 20
_ID_AND_KEY = re.compile(r"\b([0-9]{1,18}):(\w+)")


def open_source(request: Request) -> Response:
    """The preview is a real search, by an outsider for whom this one source is open already."""
    context, source, form = context_of(request), source_of(request), form_of(request)
    query, results = parameters_of(request).get("try", "").strip(), None
    outsider = context_of(request, Viewer(previewing=source.id))
    with Attempt() as attempt:
        if form and not form["sure"]:
            raise UsageError(msg("Tick the box to confirm."))
        if form:
            sources.set_audience(context, source, EVERYONE, confirmed=True)
            return go_to("source", name=source.name)
        within = (("source", source.name),)
        wanted = SearchRequest(
            query or "*", "smart", "relevance" if query else "date", 0, _HITS_IN_A_PREVIEW, within=within
        )
        results = search.search(outsider, wanted)
    return render(
        request,
        "admin/open.html",
        mistake=attempt.mistake,
        source=source,
        results=results,
        shown=search.entry_counts(outsider).get(source.name, 0),
        withheld=review_service.withheld_in(context, source),
    )


def reviews(request: Request) -> Response:
    context, form, parameters = context_of(request), form_of(request), parameters_of(request)
    name, shown = parameters.get("name"), parameters.get("show", "")
    with Attempt() as attempt:
        if form["revoke"]:
            review_service.revoke(context, form["revoke"])
        elif form["unchecked"]:
            review_service.release(
                context, {int(id): key for id, key in _ID_AND_KEY.findall(form["unchecked"])}
            )
        elif form:
            review_service.release(context, {number(form, "id", 0): form["key"]})
        if form:
            return go_to("reviews", name=name, show=shown)
    source, rows = source_of(request) if name else None, ROWS_A_PAGE if shown else _REVIEWS_A_PAGE
    page, offset = page_and_offset(request, rows)
    lists: dict[str, object] = {}
    if shown == "released":
        releases = review_service.releases(context, offset, rows + 1)
        total, lists["releases"] = offset + len(releases), releases[:rows]
    elif shown == "unchecked":
        total, lists["unchecked"] = review_service.unchecked(context, source, offset, rows)
    else:
        total, lists["reviews"] = review_service.waiting(context, source, offset, rows)
    return render(
        request,
        "admin/reviews.html",
        200,
        mistake=attempt.mistake,
        with_form=False,
        shown=shown,
        page=page,
        more=offset + rows < total,
        **lists,
    )


def hide(request: Request) -> Response:
    context, form, result = context_of(request), form_of(request), None
    with Attempt() as attempt:
        if form["undo"]:
            hiding.unhide(context, form["undo"])
            return go_to("hide")
        if form:
            result = hiding.hide(
                context, form["address"], copies=bool(form["copies"]), page_alone=not form["beneath"]
            )
    page, offset = page_and_offset(request)
    hidden_addresses = hiding.hidden_addresses(context, offset, ROWS_A_PAGE + 1)
    return render(
        request,
        "admin/hide.html",
        mistake=attempt.mistake,
        hiding=result,
        erasing=hiding.is_erasing(context),
        hidden_addresses=hidden_addresses[:ROWS_A_PAGE],
        page=page,
        more=len(hidden_addresses) > ROWS_A_PAGE,
    )
