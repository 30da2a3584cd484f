"""Watching and steering sources."""

from starlette.requests import Request
from starlette.responses import Response

from xunmi.web.admin import ROWS_A_PAGE, desk_of, source_of, window
from xunmi.web.forms import Attempt, form_of, go_to
from xunmi.web.middleware import front_of, viewer_of
from xunmi.web.parameters import base_of, parameters_of
from xunmi.web.rendering import render
from xunmi.web.repeats import only_once

_MAX_VANISHED = 10


def entrance(request: Request) -> Response:
    return go_to("admin/")


def overview(request: Request) -> Response:
    desk = desk_of(request)
    return render(
        request,
        "admin/overview.html",
        statuses=desk.sources.statuses(),
        counts=front_of(request).entry_counts(viewer_of(request)),
        to_review=desk.privacy.reviews(None, 0, 0)[0],
    )


@only_once
def source(request: Request) -> Response:
    desk, chosen, order = desk_of(request).sources, source_of(request), form_of(request)["do"]
    token = None
    with Attempt() as attempt:
        if order in ("pause", "resume"):
            desk.pause(chosen, order == "pause")
        elif order in ("crawl", "accept"):
            desk.crawl_now(chosen, accept_removals=order == "accept")
        elif order == "audience":
            desk.confirm_audience(chosen)
        elif order == "token":
            token = desk.agent_token(chosen)
        if order and not token:
            return go_to("source", name=chosen.name)
    # Counting reasons reads the whole source, which is too much to do every few seconds.
    reasons = None if "live" in parameters_of(request) else desk.reasons(chosen)
    return render(
        request,
        "admin/source.html",
        mistake=attempt.mistake,
        source_status=desk.status(chosen),
        entries=front_of(request).entry_counts(viewer_of(request)).get(chosen.name, 0),
        reasons=reasons and reasons[:ROWS_A_PAGE],
        vanished=desk.vanished(chosen, _MAX_VANISHED),
        token=token,
        base=base_of(request),
    )


def remove(request: Request) -> Response:
    chosen = source_of(request)
    if form_of(request):
        desk_of(request).sources.remove(chosen)
        return go_to("")
    return render(request, "admin/remove.html", source=chosen)


def reason(request: Request) -> Response:
    chosen, wanted, (page, offset) = (
        source_of(request),
        parameters_of(request).get("reason", ""),
        window(request),
    )
    entries = desk_of(request).sources.with_reason(chosen, wanted, offset, ROWS_A_PAGE + 1)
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
        trace = desk_of(request).why(address) if address else None
    return render(request, "admin/why.html", mistake=attempt.mistake, trace=trace)
