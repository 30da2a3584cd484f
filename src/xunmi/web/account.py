"""Signing in and out, the first administrator, and a user's own page."""

import re

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.services import accounts
from xunmi.web.forms import SESSION_COOKIE, Attempt, Form, form_of, go_to, only_once, set_cookie
from xunmi.web.parameters import context_of, number, parameters_of, visitor_of
from xunmi.web.rendering import render

_A_PAGE_OF_OURS = re.compile(r"(?:[a-z]+(?:/[a-z0-9]*)?)?(?:\?.*)?")


def _with_session(request: Request, response: Response, key: str) -> Response:
    set_cookie(request, response, SESSION_COOKIE, key)
    return response


def _new_password(form: Form) -> str:
    if form["password"] != form["again"]:
        raise UsageError(msg("The two passwords differ."))
    return form["password"]


def sign_in(request: Request) -> Response:
    with Attempt() as attempt:
        if form := form_of(request):
            key = accounts.sign_in(context_of(request), form["name"], form["password"])
            back = parameters_of(request).get("next", "")
            return _with_session(request, go_to(back if _A_PAGE_OF_OURS.fullmatch(back) else ""), key)
    return render(request, "signin.html", mistake=attempt.mistake, with_form=True)


def sign_out(request: Request) -> Response:
    visitor = visitor_of(request)
    accounts.sign_out(context_of(request), visitor.session or "")
    return _with_session(request, go_to(""), "")


def set_up(request: Request) -> Response:
    """Merely opening the link uses nothing up: chat programs and scanners open links too."""
    context, link_key = context_of(request), parameters_of(request).get("key", "")
    accounts.check_setup_link(context, link_key)
    with Attempt() as attempt:
        if form := form_of(request):
            key = accounts.set_up(context, link_key, form["name"], _new_password(form))
            return _with_session(request, go_to("admin/"), key)
    return render(request, "setup.html", mistake=attempt.mistake, with_form=True)


@only_once
def account(request: Request) -> Response:
    context, visitor, form = context_of(request), visitor_of(request), form_of(request)
    assert visitor.user
    issued = None
    with Attempt() as attempt:
        if form["do"] == "password":
            key = accounts.change_password(context, form["old"], _new_password(form))
            return _with_session(request, go_to("account", saved=1), key)
        if form["do"] == "token":
            issued = accounts.issue_token(context, visitor.user, form["label"].strip())
        if form["revoke"]:
            accounts.revoke_token(context, visitor.user, number(form, "revoke", 0))
            return go_to("account")
    tokens = accounts.tokens(context, visitor.user)
    return render(request, "account.html", mistake=attempt.mistake, tokens=tokens, issued=issued)
