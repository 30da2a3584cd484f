"""Users and groups."""

from collections import Counter

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.decoding import list_text
from xunmi.model.users import ADMINS, SavedUser
from xunmi.services import users as user_service
from xunmi.services import viewing
from xunmi.web.admin import page_of
from xunmi.web.forms import (
    CHANGED_MEANWHILE,
    VIEW_COOKIE,
    Attempt,
    Form,
    form_of,
    go_to,
    is_stale,
    only_once,
    set_cookie,
    version_of,
)
from xunmi.web.parameters import context_of, parameters_of, visitor_of
from xunmi.web.rendering import render


def _groups(form: Form) -> tuple[str, str]:
    return form["groups"], ADMINS if form["admin"] else ""


@only_once
def users(request: Request) -> Response:
    people = user_service.manage(context_of(request))
    form, parameters = form_of(request), parameters_of(request)
    enrolled: list[SavedUser] = []
    with Attempt() as attempt:
        if form["do"] == "add":
            enrolled = [people.add(form["name"], form["password"] or None, _groups(form))]
        elif form:
            if "table" not in form.files:
                raise UsageError(msg("Choose a file first."))
            enrolled = people.add_table(list_text(form.files["table"], "CSV"))
    everybody = people.all()
    sought, group = parameters.get("find", "").lower(), parameters.get("group")
    chosen = [user for user in everybody if sought in user.name and (not group or group in user.groups)]
    saved = [each.groups for each in enrolled]
    saved += [user.groups for user in everybody if user.name == parameters.get("saved")]
    return render(
        request,
        "admin/users.html",
        unknown_groups=people.unknown_groups(group for groups in saved for group in groups),
        mistake=attempt.mistake,
        enrolled=enrolled,
        groups=sorted(Counter(group for user in everybody for group in user.groups).items()),
        page=page_of(request, lambda offset, limit: chosen[offset : offset + limit]),
    )


@only_once
def user(request: Request) -> Response:
    people, form = user_service.manage(context_of(request)), form_of(request)
    chosen = people.named(parameters_of(request).get("name", ""))
    enrolled: list[SavedUser] = []
    with Attempt() as attempt:
        if form["do"] == "groups":
            if is_stale(form, chosen.groups):
                raise UsageError(CHANGED_MEANWHILE)
            people.set_groups(chosen.name, _groups(form))
            return go_to("users", saved=chosen.name)
        if form["do"] == "remove":
            people.remove(chosen.name)
            return go_to("users", saved=1)
        if form["do"] == "reset":
            enrolled = [people.reset_password(chosen.name)]
    version = version_of(chosen.groups)
    return render(
        request, "admin/user.html", mistake=attempt.mistake, user=chosen, enrolled=enrolled, version=version
    )


def view_as(request: Request) -> Response:
    """Its route is at the top of the site, so that its cookie holds for all pages."""
    session = visitor_of(request).session or ""
    try:
        key = viewing.begin_viewing(context_of(request), form_of(request)["name"].strip(), session)
    except (UsageError, ProviderError) as error:
        return render(request, "view_as.html", mistake=error)
    response = go_to("")
    set_cookie(request, response, VIEW_COOKIE, key)
    return response
