"""Users and groups: finding them, changing one or many, and importing a file."""

import re
from typing import cast, get_args

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.users import ADMINS, LOCAL, SavedUser, UserFilter
from xunmi.services import users as user_service
from xunmi.services import viewing
from xunmi.services.user_files import UserFile, read_users
from xunmi.services.users import Operation, Users
from xunmi.web.admin import page_of
from xunmi.web.forms import (
    CHANGED_MEANWHILE,
    VIEW_COOKIE,
    Attempt,
    Form,
    discard,
    form_of,
    go_to,
    is_stale,
    kept_aside,
    only_once,
    put_aside,
    set_cookie,
    version_of,
)
from xunmi.web.parameters import context_of, parameters_of, visitor_of
from xunmi.web.rendering import render

MAX_USERS_PREVIEWED = 200
_TICKED = re.compile(r"user-([0-9]{1,18})")


def _groups(form: Form) -> tuple[str, str]:
    return form["groups"], ADMINS if form["admin"] else ""


def _criteria(request: Request) -> dict[str, str]:
    """The parameters of the search, which the links and forms of its page pass on."""
    parameters = parameters_of(request)
    return {name: parameters[name] for name in ("find", "group", "provider", "state") if name in parameters}


def _find(request: Request, people: Users) -> list[int]:
    criteria = _criteria(request)
    text, group, provider, state = (criteria.get(name, "") for name in ("find", "group", "provider", "state"))
    return people.find(UserFilter(text, group, provider, state == "disabled" if state else None))


@only_once
def users(request: Request) -> Response:
    people, form = user_service.manage(context_of(request)), form_of(request)
    enrolled: list[SavedUser] = []
    with Attempt() as attempt:
        if form["do"] == "add":
            enrolled = [
                people.add(form["name"], form["password"] or None, _groups(form), form["display_name"])
            ]
        elif form["do"] in get_args(Operation):
            return _change_many(request, people, cast(Operation, form["do"]))
        elif form["do"] == "cancel":
            discard(request, form["ticket"])
            return go_to("users")
        elif form["do"] == "import":
            file = msgspec.msgpack.decode(kept_aside(request, form["ticket"]), type=UserFile)
            if is_stale(form, people.plan_table(file)):
                return _preview(request, people, file, form["ticket"], UsageError(CHANGED_MEANWHILE))
            enrolled = people.add_table(file)
            discard(request, form["ticket"])
        elif form:
            if "table" not in form.files:
                raise UsageError(msg("Choose a file first."))
            if not (file := read_users(form.files["table"])).people:
                raise UsageError(msg("The file lists nobody."))
            return _preview(request, people, file, put_aside(request, msgspec.msgpack.encode(file)))
    found, saved = _find(request, people), [group for each in enrolled for group in each.groups]
    with Attempt():  # The user may have been removed since.
        saved += people.named(parameters_of(request).get("saved", "")).groups
    return render(
        request,
        "admin/users.html",
        unknown_groups=people.unknown_groups(saved),
        mistake=attempt.mistake,
        enrolled=enrolled,
        groups=people.group_sizes(),
        providers=people.provider_names(),
        local=LOCAL,
        criteria=_criteria(request),
        total=len(found),
        page=page_of(request, lambda offset, limit: people.with_ids(found[offset : offset + limit])),
    )


def _preview(
    request: Request, people: Users, file: UserFile, ticket: str, mistake: UsageError | None = None
) -> Response:
    plan = people.plan_table(file)
    return render(
        request,
        "admin/user_import.html",
        mistake=mistake,
        plan=plan,
        ticket=ticket,
        version=version_of(plan),
        most=MAX_USERS_PREVIEWED,
    )


def _change_many(request: Request, people: Users, operation: Operation) -> Response:
    """It asks before it removes anybody, and before it changes users who were not ticked one by one."""
    form, criteria = form_of(request), _criteria(request)
    ticked = [int(found[1]) for name in form if (found := _TICKED.fullmatch(name))]
    if not ticked and not form["all"]:
        raise UsageError(msg("Tick the users first."))
    selection = people.select(operation, _find(request, people) if form["all"] else ticked)
    version = version_of([user.id for user in selection.users])
    if selection.users and (operation == "remove" or form["all"]) and form["version"] != version:
        return render(
            request,
            "admin/user_question.html",
            mistake=UsageError(CHANGED_MEANWHILE) if form["version"] else None,
            selection=selection,
            ticked=ticked,
            criteria=criteria,
            version=version,
            most=MAX_USERS_PREVIEWED,
        )
    count = len(people.apply(selection))
    return go_to("users", **criteria, done=operation, count=count, spared=int(selection.spares_actor))


@only_once
def user(request: Request) -> Response:
    people, form = user_service.manage(context_of(request)), form_of(request)
    chosen = people.named(parameters_of(request).get("name", ""))
    shown = chosen.groups, chosen.display_name
    enrolled: list[SavedUser] = []
    with Attempt() as attempt:
        if form["do"] == "groups":
            if is_stale(form, *shown):
                form.clear()
                raise UsageError(CHANGED_MEANWHILE)
            if chosen.provider:
                people.set_display_name(chosen.name, form["display_name"])
            else:
                people.set_groups(chosen.name, _groups(form), form.get("display_name"))
            return go_to("users", saved=chosen.name)
        if form["do"] == "reset":
            enrolled = [people.reset_password(chosen.name)]
    version = version_of(*shown)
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
