"""`/following`: a user's followed queries, and the new hits of one. Only a form changes anything."""

from msgspec.structs import asdict
from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.follows import SavedQuery
from xunmi.services import following as service
from xunmi.services.search import visible_sources
from xunmi.web.forms import Attempt, form_of, go_to, only_once
from xunmi.web.pages import HITS_A_PAGE, page_count, starts_of
from xunmi.web.parameters import context_of, link, number, page_number, parameters_of, saved_query
from xunmi.web.rendering import render

_KEPT = ("q", "mode", "sort", "source", "folder", "type", "year", "page")


def _link_to(search: SavedQuery) -> str:
    filters = asdict(search)
    query, mode = filters.pop("query"), filters.pop("mode")
    return link("", q=query, mode=mode != "smart" and mode, **filters)


@only_once
def following(request: Request) -> Response:
    context, form, parameters = context_of(request), form_of(request), parameters_of(request)
    # The button on the results page brings that page's parameters, and leads back there.
    search = {name: form[name] for name in _KEPT if form[name]}
    with Attempt() as attempt:
        if form["visit"]:
            service.visit(context, id := number(form, "visit", 0))
            return go_to("following", id=id)
        if form["unfollow"]:
            service.unfollow(context, number(form, "unfollow", 0))
        elif form:
            service.follow(context, saved_query(search))
        if form:
            return go_to("" if search else "following", **search)
        if "id" in parameters:
            return _new_hits(request, number(parameters, "id", 0), page_number(parameters))
    follows = service.listed(context)
    return render(request, "following.html", mistake=attempt.mistake, follows=follows, link_to=_link_to)


def _new_hits(request: Request, id: int, page: int) -> Response:
    context = context_of(request)
    new = service.new_hits(context, id, (page - 1) * HITS_A_PAGE, HITS_A_PAGE, visited=True)
    if page > (pages := page_count(new.total, HITS_A_PAGE)):
        return go_to("following", id=id, page=pages)
    starts = starts_of(visible_sources(context))
    return render(request, "new_hits.html", new=new, page=page, pages=pages, starts=starts, link_to=_link_to)
