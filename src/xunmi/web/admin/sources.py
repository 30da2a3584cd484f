"""Admin pages that show the state of sources, and start, pause or remove them."""

from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.reasons import load
from xunmi.services import agents, reviews, search, sources, tasks, tracing
from xunmi.web.admin import ROWS_A_PAGE, page_and_offset, source_of
from xunmi.web.forms import Attempt, form_of, go_to
from xunmi.web.middleware import context_of
from xunmi.web.parameters import base_of, parameters_of
from xunmi.web.rendering import render
from xunmi.web.repeats import only_once

_MAX_VANISHED = 10


def entrance(request: Request) -> Response:
    return go_to("admin/")


def overview(request: Request) -> Response:
    context = context_of(request)
    return render(
        request,
        "admin/overview.html",
        statuses=sources.statuses(context),
        counts=search.entry_counts(context),
        backlog=tasks.backlog(context),
        to_review=reviews.waiting(context, None, 0, 0)[0],
    )


@only_once
def source(request: Request) -> Response:
    context, chosen, order = context_of(request), source_of(request), form_of(request)["do"]
    token = None
    with Attempt() as attempt:
        if order in ("pause", "resume"):
            sources.pause(context, chosen, order == "pause")
        elif order in ("crawl", "accept"):
            sources.crawl_now(context, chosen, accept_removals=order == "accept")
        elif order == "audience":
            sources.confirm_audience(context, chosen)
        elif order == "token":
            token = agents.issue_token(context, chosen)
        if order and not token:
            return go_to("source", name=chosen.name)
    # Counting reasons reads the whole source, which is too much to do every few seconds.
    reasons = None if "live" in parameters_of(request) else sources.reasons(context, chosen)
    return render(
        request,
        "admin/source.html",
        mistake=attempt.mistake,
        source_status=sources.status(context, chosen),
        entries=search.entry_counts(context).get(chosen.name, 0),
        reasons=reasons and reasons[:ROWS_A_PAGE],
        vanished=sources.vanished(context, chosen, _MAX_VANISHED),
        token=token,
        base=base_of(request),
    )


def remove(request: Request) -> Response:
    chosen = source_of(request)
    if form_of(request):
        sources.remove(context_of(request), chosen.name)
        return go_to("")
    return render(request, "admin/remove.html", source=chosen)


def reason(request: Request) -> Response:
    chosen, wanted, (page, offset) = (
        source_of(request),
        load(parameters_of(request).get("reason", "")),
        page_and_offset(request),
    )
    entries = sources.with_reason(context_of(request), chosen, wanted, offset, ROWS_A_PAGE + 1)
    return render(
        request,
        "admin/reason.html",
        source=chosen,
        reason=wanted,
        entries=entries[:ROWS_A_PAGE],
        page=page,
        more=len(entries) > ROWS_A_PAGE,
    )


def why(request: Request) -> Response:
    address, trace = parameters_of(request).get("address", "").replace("\0", "").strip(), None
    with Attempt() as attempt:
        trace = tracing.trace(context_of(request), address) if address else None
    return render(request, "admin/why.html", mistake=attempt.mistake, trace=trace)
