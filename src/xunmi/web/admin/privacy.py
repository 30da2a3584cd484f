"""Opening a source to everyone, reviewing identity numbers, and hiding."""

import re

from starlette.requests import Request
from starlette.responses import Response

from xunmi.engine.front import Request as SearchRequest
from xunmi.errors import UsageError
from xunmi.model.users import EVERYONE, Viewer
from xunmi.web.admin import ROWS_A_PAGE, desk_of, source_of, window
from xunmi.web.forms import Attempt, form_of, go_to
from xunmi.web.middleware import front_of
from xunmi.web.parameters import number, parameters_of
from xunmi.web.rendering import render

_HITS_IN_A_PREVIEW, _REVIEWS_A_PAGE = 10, 20
_ID_AND_KEY = re.compile(r"\b([0-9]{1,18}):(\w+)")


def open_source(request: Request) -> Response:
    """The preview is a real search, by an outsider for whom this one source is open already."""
    desk, front, source, form = desk_of(request), front_of(request), source_of(request), form_of(request)
    query, results = parameters_of(request).get("try", "").strip(), None
    outsider = Viewer(previewing=source.id)
    with Attempt() as attempt:
        if form and not form["sure"]:
            raise UsageError("Tick the box to confirm.")
        if form:
            desk.sources.set_audience(source, EVERYONE, confirmed=True)
            return go_to("source", name=source.name)
        within = (("source", source.name),)
        wanted = SearchRequest(
            query or "*", "smart", "relevance" if query else "date", 0, _HITS_IN_A_PREVIEW, within=within
        )
        results = front.search(wanted, outsider)
    return render(
        request,
        "admin/open.html",
        mistake=attempt.mistake,
        source=source,
        results=results,
        shown=front.entry_counts(outsider).get(source.name, 0),
        withheld=desk.privacy.withheld_in(source),
    )


def reviews(request: Request) -> Response:
    desk, form, parameters = desk_of(request).privacy, form_of(request), parameters_of(request)
    name, shown = parameters.get("name"), parameters.get("show", "")
    with Attempt() as attempt:
        if form["revoke"]:
            desk.revoke(form["revoke"])
        elif form["unchecked"]:
            desk.release({int(id): key for id, key in _ID_AND_KEY.findall(form["unchecked"])})
        elif form:
            desk.release({number(form, "id", 0): form["key"]})
        if form:
            return go_to("reviews", name=name, show=shown)
    source, rows = source_of(request) if name else None, ROWS_A_PAGE if shown else _REVIEWS_A_PAGE
    page, offset = window(request, rows)
    lists: dict[str, object] = {}
    if shown == "released":
        releases = desk.releases(offset, rows + 1)
        total, lists["releases"] = offset + len(releases), releases[:rows]
    elif shown == "unchecked":
        total, lists["unchecked"] = desk.unchecked(source, offset, rows)
    else:
        total, lists["reviews"] = desk.reviews(source, offset, rows)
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
    desk, form, hiding = desk_of(request).privacy, form_of(request), None
    with Attempt() as attempt:
        if form["undo"]:
            desk.unhide(form["undo"])
            return go_to("hide")
        if form:
            hiding = desk.hide(form["address"], copies=bool(form["copies"]), page_alone=not form["beneath"])
    page, offset = window(request)
    hidden_addresses = desk.hidden_addresses(offset, ROWS_A_PAGE + 1)
    return render(
        request,
        "admin/hide.html",
        mistake=attempt.mistake,
        hiding=hiding,
        erasing=desk.is_erasing(),
        hidden_addresses=hidden_addresses[:ROWS_A_PAGE],
        page=page,
        more=len(hidden_addresses) > ROWS_A_PAGE,
    )
