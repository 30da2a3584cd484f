"""Signing in and out, the first administrator, and a user's own page."""

import re
import secrets
from contextlib import suppress
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from xunmi.errors import AccountDisabled, Forbidden, ProviderError, UsageError, XunmiError
from xunmi.messages import msg
from xunmi.services import accounts, redirects
from xunmi.settings import is_loopback
from xunmi.web.forms import SESSION_COOKIE, VIEW_COOKIE, Attempt, Form, form_of, go_to, only_once, set_cookie
from xunmi.web.parameters import base_of, context_of, number, parameters_of, visitor_of
from xunmi.web.rendering import render

_A_PAGE_OF_OURS = re.compile(r"(?:[a-z]+(?:/[a-z0-9]*)?)?(?:\?.*)?")
_FLOW_COOKIE = "xunmi_signin"
# With its escapes, a longer one would not fit into a cookie.
_MAX_NEXT_LENGTH = 700


def _with_session(request: Request, response: Response, key: str) -> Response:
    set_cookie(request, response, SESSION_COOKIE, key)
    return response


def _new_password(form: Form) -> str:
    if form["password"] != form["again"]:
        raise UsageError(msg("The two passwords differ."))
    return form["password"]


def _safe(back: str) -> str:
    return back if _A_PAGE_OF_OURS.fullmatch(back) and not back.startswith("signin") else ""


def sign_in(request: Request) -> Response:
    context, parameters = context_of(request), parameters_of(request)
    mistake: XunmiError | None = None
    try:
        if form := form_of(request):
            key = accounts.sign_in(context, form["name"], form["password"])
            return _with_session(request, go_to(_safe(parameters.get("next", ""))), key)
    except (UsageError, ProviderError) as error:
        mistake = error
    return render(
        request,
        "signin.html",
        mistake=mistake,
        with_form=True,
        buttons=redirects.buttons(context),
        has_directory=redirects.has_directory(context),
    )


def sign_in_elsewhere(request: Request) -> Response:
    """Sends the browser to a provider, and takes it back when it comes with an answer."""
    context, parameters, name = context_of(request), parameters_of(request), request.path_params["provider"]
    site = redirects.site_for(context, name, base_of(request), _own_address(request))
    is_back = not parameters.keys().isdisjoint(("state", "ticket", "code", "error"))
    if is_back:
        kept = dict(parse_qsl(unquote(request.cookies.get(_FLOW_COOKIE, ""))))
    else:
        kept = {key: parameters.get(key, "") for key in ("next", "quiet")} | {
            "secret": secrets.token_urlsafe()
        }
    back, quiet = _safe(kept.get("next", ""))[:_MAX_NEXT_LENGTH], bool(kept.get("quiet"))
    session, failure = request.cookies.get(SESSION_COOKIE, ""), "expired" if site else "site"
    try:
        if site and (secret := kept.get("secret")):
            flow = redirects.flow_of(name, site, secret, quiet=quiet)
            if not is_back:
                response: Response = RedirectResponse(redirects.begin(context, name, flow), 303)
                set_cookie(request, response, _FLOW_COOKIE, quote(urlencode(kept | {"next": back}), safe=""))
                return response
            if parameters.get("state") == flow.state:
                key, response = (
                    redirects.finish(context, name, flow, parameters, session),
                    go_to(f"../{back}"),
                )
                set_cookie(request, response, _FLOW_COOKIE, "")
                set_cookie(request, response, SESSION_COOKIE, key, urlsplit(site).path.rstrip("/") or "/")
                return response
    except AccountDisabled:
        failure = "disabled"
    except Forbidden:
        failure = "denied"
    except ProviderError:
        failure = "down"
    if not quiet:
        return go_to("../signin", failed=failure, next=back)
    # Another of the browser's tabs may have begun a flow since, which this one must not spoil.
    if failure != "expired":
        redirects.end_session(context, session)
    return go_to(f"../{back}")


def _own_address(request: Request) -> str | None:
    """The address in the request, if it is that of this very socket or has a name from `allowed_hosts`."""
    with suppress(ValueError):
        address, socket = urlsplit(base_of(request)), request.scope.get("server")
        if socket and address.path == "/":
            is_named = address.hostname in request.scope["engine"].settings.allowed_hosts
            is_here = address.hostname == socket[0] or (
                address.hostname == "localhost" and is_loopback(socket[0])
            )
            port = address.port or (443 if address.scheme == "https" else 80)
            if ((is_here or is_named) and port == socket[1]) or (is_named and not address.port):
                return address.geturl()
    return None


def stop_viewing(request: Request) -> Response:
    accounts.stop_viewing(context_of(request), request.cookies.get(VIEW_COOKIE, ""))
    response = go_to("admin/users")
    set_cookie(request, response, VIEW_COOKIE, "")
    return response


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
    return render(
        request,
        "account.html",
        mistake=attempt.mistake,
        tokens=tokens,
        issued=issued,
        can_have_tokens=accounts.can_have_tokens(context, visitor.user),
    )
