"""Admin pages for sources: their state, what they have not read and why, and the buttons that steer them."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import ProviderError, UsageError
from xunmi.model.reasons import load
from xunmi.services import channels, crawling, remedies, scheduled_backups, sources, tasks, tracing, troubles
from xunmi.services.census import census
from xunmi.web.admin import ROWS_A_PAGE, page_of, source_of
from xunmi.web.forms import Attempt, form_of, go_to, only_once
from xunmi.web.parameters import base_of, context_of, number, parameters_of, without_login
from xunmi.web.rendering import render

_MAX_VANISHED = 10


def entrance(request: Request) -> Response:
    return go_to("admin/")


def overview(request: Request) -> Response:
    context = context_of(request)
    statuses = sources.statuses(context)
    return render(
        request,
        "admin/overview.html",
        statuses=statuses,
        counts={each.source.id: census(context, each.source) for each in statuses},
        backlog=tasks.backlog(context),
        troubles=troubles.current(context),
        has_channels=bool(channels.all_channels(context)),
        has_backups=scheduled_backups.is_scheduled(context),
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
        elif order == "host-key":
            sources.accept_host_key(context, chosen, form_of(request)["pin"])
        elif order in remedies.CHANGES:
            remedies.apply(context, chosen, order)
        elif order == "seed":
            remedies.add_seed(context, chosen, parameters_of(request).get("address", ""))
        elif order == "exclude":
            remedies.exclude(context, chosen, number(form_of(request), "id", 0))
        elif order == "token":
            token = crawling.issue_token(context, chosen)
        if order and not token:
            return go_to("source", name=chosen.name)
    # The page asks for its live part every few seconds, which is too often to count all the rest.
    is_whole = "live" not in parameters_of(request)
    counts = census(context, chosen, with_rules=is_whole)
    reasons = [(state, load(stored), count) for state, stored, count in counts.reasons]
    return render(
        request,
        "admin/source.html",
        mistake=attempt.mistake,
        source_status=sources.status(context, chosen),
        counts=counts,
        reasons=[(state, why, count, remedies.remedy_for(chosen, why)) for state, why, count in reasons],
        unresolved=sources.unresolved(context, chosen)[:ROWS_A_PAGE] if is_whole else None,
        vanished=sources.vanished(context, chosen, _MAX_VANISHED),
        token=token,
        base=base_of(request),
    )


def remove(request: Request) -> Response:
    chosen = source_of(request)
    if form_of(request):
        sources.remove(context_of(request), chosen.name)
        return go_to("")
    exposed = sources.exposed_by_removing(context_of(request), chosen)
    return render(request, "admin/remove.html", source=chosen, exposed=exposed)


def reason(request: Request) -> Response:
    chosen, wanted = source_of(request), load(parameters_of(request).get("reason", ""))
    page = page_of(request, partial(sources.with_reason, context_of(request), chosen, wanted))
    remedy = remedies.remedy_for(chosen, wanted)
    return render(request, "admin/reason.html", source=chosen, reason=wanted, remedy=remedy, page=page)


def why(request: Request) -> Response:
    address, trace = parameters_of(request).get("address", "").replace("\0", "").strip(), None
    user = parameters_of(request).get("as", "").replace("\0", "").strip()
    if (plain := without_login(address)) != address:
        return go_to("why", address=plain, **{"as": user})
    with Attempt() as attempt:
        try:
            trace = tracing.trace(context_of(request), address, user or None) if address else None
        except ProviderError as error:
            raise UsageError(error.message) from None
    return render(
        request,
        "admin/why.html",
        mistake=attempt.mistake,
        trace=trace,
        address=address,
        as_user=user,
        most_matches=tracing.MAX_MATCHES,
    )


def extras(request: Request) -> Response:
    return render(request, "admin/extras.html")
