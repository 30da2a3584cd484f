"""Admin pages for the whole site: words, appearance, the search box, the audit log and statistics."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.timezones import today
from xunmi.services import appearance as site_appearance
from xunmi.services import origins, statistics
from xunmi.services import words as word_lists
from xunmi.services.pins import words_of
from xunmi.services.statistics import DAYS
from xunmi.web.admin import page_of
from xunmi.web.forms import Attempt, form_of, go_to
from xunmi.web.parameters import base_of, context_of, parameters_of
from xunmi.web.rendering import render

_MAX_LINES_SHOWN = 300


def words(request: Request) -> Response:
    context, form, sought = context_of(request), form_of(request), parameters_of(request).get("find", "")
    kinds: tuple[Literal["dictionary", "synonyms"], ...] = ("dictionary", "synonyms")
    with Attempt() as attempt:
        for kind in kinds:
            if form["kind"] == kind:
                word_lists.change(context, kind, form.lines("add"), form.lines("remove"))
                return go_to("words", saved=1)
    lists = {kind: [line for line in word_lists.listed(context, kind) if sought in line] for kind in kinds}
    wanting = words_of(parameters_of(request).get("for", ""))
    return render(
        request,
        "admin/words.html",
        mistake=attempt.mistake,
        lists=lists,
        wanting=wanting,
        most=_MAX_LINES_SHOWN,
    )


def appearance(request: Request) -> Response:
    with Attempt() as attempt:
        if form := form_of(request):
            logo = form.files.get("logo", b"" if form["no_logo"] else None)
            name, footer = form["name"].strip(), "\n".join(form.lines("footer"))
            site_appearance.change(context_of(request), name, footer, logo)
            return go_to("appearance", saved=1)
    return render(request, "admin/appearance.html", mistake=attempt.mistake)


def box(request: Request) -> Response:
    context = context_of(request)
    with Attempt() as attempt:
        if form := form_of(request):
            if form["remove"]:
                origins.remove(context, form["remove"])
            else:
                origins.allow(context, form.lines("allow"))
            return go_to("box", saved=1)
    return render(
        request,
        "admin/box.html",
        mistake=attempt.mistake,
        origins=origins.listed(context),
        shows_nothing=origins.shows_nothing(context),
        base=base_of(request),
    )


def audit(request: Request) -> Response:
    action = parameters_of(request).get("action", "")
    events = partial(statistics.audit_events, context_of(request), action=action)
    return render(request, "admin/audit.html", page=page_of(request, events))


class Plot(Struct, frozen=True):
    """A bar for each day."""

    days: list[tuple[str, int]]
    top: int
    """A round number that no bar exceeds."""


def plot(values: Mapping[int, int], days: range, at_least: int = 0) -> Plot:
    bars = [(time.strftime("%m-%d", time.gmtime(day * 86_400)), values.get(day, 0)) for day in days]
    highest = max(2, at_least, *(value for _, value in bars))
    unit = 10 ** (len(str(highest)) - 1)
    return Plot(bars, next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest))


def statistics_page(request: Request) -> Response:
    context, days = context_of(request), range(today() - DAYS + 1, today() + 1)
    searches, sizes = statistics.search_days(context, days[0]), statistics.sizes(context)
    # The index keeps its size over days on which the server did not run.
    filled = {day: sizes[max(known)] for day in days if (known := [each for each in sizes if each <= day])}
    slow = plot({each.day: each.percentile(0.95) for each in searches}, days)
    return render(
        request,
        "admin/statistics.html",
        days=DAYS,
        sizes=plot(filled, days),
        searches=plot({each.day: sum(each.counts) for each in searches}, days),
        slow=slow,
        usual=plot({each.day: each.percentile(0.5) for each in searches}, days, slow.top),
        usage=statistics.usage(context),
        words_of=words_of,
    )
