"""Alerts: the list of channels, and the form that adds, changes, tests or removes one."""

import re
from typing import cast

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.model.alerts import ChannelSettings
from xunmi.services import channels, troubles
from xunmi.web.forms import CHANGED_MEANWHILE, Attempt, Form, form_of, go_to, is_stale, only_once, version_of
from xunmi.web.parameters import base_of, context_of, parameters_of
from xunmi.web.rendering import language_of, render, told

_FIELDS = ("address", "password", "language", "site", "security", "user", "sender", "recipients")


def alerts(request: Request) -> Response:
    context = context_of(request)
    return render(
        request,
        "admin/alerts.html",
        channels=channels.all_channels(context),
        kinds=channels.KINDS,
        troubles=troubles.current(context),
    )


@only_once
def channel(request: Request) -> Response:
    context, form, parameters = context_of(request), form_of(request), parameters_of(request)
    old = channels.named(context, parameters["name"]) if "name" in parameters else None
    if (kind := old.settings.kind if old else parameters.get("kind", "email")) not in channels.KINDS:
        return go_to("alerts")
    fresh = ChannelSettings("", kind, "", language_of(request), base_of(request))
    values = _values_of(old.settings if old else fresh)
    with Attempt() as attempt:
        if old and form["do"] == "remove":
            channels.remove(context, old.name)
            return go_to("alerts", saved=1)
        if old and form["do"] == "test":
            channels.test(context, old.name)
            old = channels.named(context, old.name)
        if form["do"] == "save":
            if is_stale(form, old and old.settings):
                raise UsageError(CHANGED_MEANWHILE)
            # No password is sent back, also not inside an address.
            values.update(form, password="", address=re.sub(r"(^|//).*@", r"\1", form["address"]))
            name = (
                old.name if old else form["name"].strip() or told(language_of(request), channels.KINDS[kind])
            )
            if not old and channels.find(context, name):
                raise UsageError(channels.taken(name))
            changes = cast(channels.ChannelChanges, {field: form[field] for field in _FIELDS})
            return go_to("channel", name=channels.save(context, kind, name, **changes).name, saved=1)
    return render(
        request,
        "admin/channel.html",
        mistake=attempt.mistake,
        channel=old,
        kind=kind,
        kinds=channels.KINDS,
        robot=channels.ROBOTS.get(kind),
        values=values,
        version=version_of(old and old.settings),
    )


def _values_of(settings: ChannelSettings) -> Form:
    values = Form()
    values.update(language=settings.language, site=settings.site)
    if settings.kind == "email":
        values.update(address=settings.server, security=settings.security, user=settings.user)
        values.update(sender=settings.sender, recipients=", ".join(settings.recipients))
    return values
