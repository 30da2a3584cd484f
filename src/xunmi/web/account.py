"""Signing in and out, the first administrator, and a user's own page."""

import re

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.web.forms import SESSION_COOKIE, Attempt, Form, form_of, go_to, set_cookie
from xunmi.web.middleware import front_of, visitor_of
from xunmi.web.parameters import number, parameters_of
from xunmi.web.rendering import render
from xunmi.web.repeats import only_once

_A_PAGE_OF_OURS = re.compile(r"(?:[a-z]+(?:/[a-z0-9]*)?)?(?:\?.*)?")


def _with_session(request: Request, response: Response, key: str) -> Response:
    set_cookie(request, response, SESSION_COOKIE, key)
    return response


def _new_password(form: Form) -> str:
    if form["password"] != form["again"]:
        raise UsageError("The two passwords differ.")
    return form["password"]


def sign_in(request: Request) -> Response:
    with Attempt() as attempt:
        if form := form_of(request):
            key = front_of(request).sessions.sign_in(
                form["name"], form["password"], visitor_of(request).actor.address
            )
            back = parameters_of(request).get("next", "")
            return _with_session(request, go_to(back if _A_PAGE_OF_OURS.fullmatch(back) else ""), key)
    return render(request, "signin.html", mistake=attempt.mistake, with_form=True)


def sign_out(request: Request) -> Response:
    visitor = visitor_of(request)
    front_of(request).sessions.sign_out(visitor.session or "", visitor.actor)
    return _with_session(request, go_to(""), "")


def set_up(request: Request) -> Response:
    """Merely opening the link uses nothing up: chat programs and scanners open links too."""
    sessions, link_key = front_of(request).sessions, parameters_of(request).get("key", "")
    sessions.check_setup_link(link_key)
    with Attempt() as attempt:
        if form := form_of(request):
            key = sessions.set_up(
                link_key, form["name"], _new_password(form), visitor_of(request).actor.address
            )
            return _with_session(request, go_to("admin/"), key)
    return render(request, "setup.html", mistake=attempt.mistake, with_form=True)


@only_once
def account(request: Request) -> Response:
    sessions, visitor, form = front_of(request).sessions, visitor_of(request), form_of(request)
    assert visitor.user
    issued = None
    with Attempt() as attempt:
        if form["do"] == "password":
            key = sessions.change_password(visitor.actor, form["old"], _new_password(form))
            return _with_session(request, go_to("account", saved=1), key)
        if form["do"] == "token":
            issued = sessions.issue_token(visitor.user, form["label"].strip(), visitor.actor)
        if form["revoke"]:
            sessions.revoke_token(visitor.user, number(form, "revoke", 0), visitor.actor)
            return go_to("account")
    return render(
        request, "account.html", mistake=attempt.mistake, tokens=sessions.tokens(visitor.user), issued=issued
    )
