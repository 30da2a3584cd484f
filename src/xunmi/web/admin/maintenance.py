"""Admin pages for imports, backups, checks and settings. They leave long work to jobs."""

import unicodedata

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.services import jobs, scheduled_backups, stored_settings
from xunmi.services.scheduled_backups import DEFAULT_EVERY, DEFAULT_KEEP, Plan
from xunmi.web.forms import CHANGED_MEANWHILE, Attempt, form_of, go_to, is_stale, only_once, version_of
from xunmi.web.parameters import context_of
from xunmi.web.rendering import render


@only_once
def import_(request: Request) -> Response:
    context, form = context_of(request), form_of(request)
    with Attempt() as attempt:
        if form:
            audience = form["groups"].strip() if form["audience"] == "groups" else form["audience"]
            if form["audience"] and not audience:
                raise UsageError(msg("Name the groups that may see it."))
            file, data = form.file_names.get("file", ""), form.files.get("file", b"")
            jobs.request_import(context, file, data, form["name"].strip(), audience)
            return go_to("import")
    return render(
        request,
        "admin/import.html",
        mistake=attempt.mistake,
        jobs=jobs.latest(context, "import"),
        most=jobs.MAX_UPLOAD_BYTES,
        too_large=jobs.too_large(),
    )


@only_once
def checks(request: Request) -> Response:
    context, order = context_of(request), form_of(request)["do"]
    if order in ("doctor", "reindex"):
        jobs.request(context, "doctor" if order == "doctor" else "reindex")
        return go_to("checks")
    doctor, reindex = jobs.latest(context, "doctor")[:1], jobs.latest(context, "reindex")[:1]
    return render(request, "admin/checks.html", doctor=doctor, reindex=reindex)


@only_once
def backups(request: Request) -> Response:
    context, form = context_of(request), form_of(request)
    status = scheduled_backups.status(context)
    shown = status.plan or Plan("", DEFAULT_EVERY, DEFAULT_KEEP)
    values = {"folder": shown.folder, "every": shown.every, "keep": str(shown.keep)}
    with Attempt() as attempt:
        if form["do"] == "now":
            jobs.request(context, "backup")
            return go_to("backups")
        if form["do"] == "off":
            scheduled_backups.unschedule(context)
            return go_to("backups", saved=1)
        if form["do"] == "save":
            if is_stale(form, status.plan):
                raise UsageError(CHANGED_MEANWHILE)
            values = {name: form[name] for name in values}
            keep = unicodedata.normalize("NFKC", form["keep"]).strip()
            count = int(keep) if keep.isdecimal() and len(keep) < 10 else 0
            scheduled_backups.schedule(context, form["folder"], form["every"], count)
            return go_to("backups", saved=1)
    return render(
        request,
        "admin/backups.html",
        mistake=attempt.mistake,
        backups=status,
        jobs=jobs.latest(context, "backup")[:1],
        values=values,
        version=version_of(status.plan),
    )


def settings(request: Request) -> Response:
    context, form = context_of(request), form_of(request)
    listed = stored_settings.listed(context)
    current = {each.name: each.value for each in listed if each.changeable}
    values = dict(current)
    with Attempt() as attempt:
        if form:
            if is_stale(form, current):
                raise UsageError(CHANGED_MEANWHILE)
            typed = {name: form[name] for name in current}
            values.update(typed)
            stored_settings.change(context, typed)
            return go_to("settings", saved=1)
    return render(
        request,
        "admin/settings.html",
        mistake=attempt.mistake,
        settings={each.name: each for each in listed},
        values=values,
        zones=stored_settings.time_zones(),
        version=version_of(current),
    )
