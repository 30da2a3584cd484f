"""The one place where a request gets its actor and its route, and a response its protective headers."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from inspect import iscoroutinefunction
from typing import Any, cast
from urllib.parse import urlencode

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import Message, Receive, Scope, Send

from xunmi.auth import Listener
from xunmi.engine import Engine
from xunmi.errors import Forbidden, NotFound, Throttled, UnknownToken, XunmiError
from xunmi.messages import msg
from xunmi.services import origins
from xunmi.settings import is_loopback
from xunmi.web.forms import read_form
from xunmi.web.identifying import identify
from xunmi.web.parameters import context_of, visitor_of

_POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    # A result's site must not learn what was searched for, nor a shared cache what was found.
    (b"referrer-policy", b"same-origin"),
]
_FRESH, _UNSTORED = (b"cache-control", b"private, no-cache"), (b"cache-control", b"private, no-store")
_NO_ROBOTS = (b"x-robots-tag", b"noindex, nofollow, noarchive")
_VARY_ORIGIN = (b"vary", b"Origin")
_NOTICE = (
    b"xunmi-notice",
    b"You are outside this server's network, and see only the sources that are open to everyone.",
)
_FOREIGN_HOST = "This server does not answer to that host name. Add it to allowed_hosts in xunmi.toml.\n"
_UNCOUNTED = ("/static/", "/logo", "/box.js")
_WHILE_VIEWING = ("/stop-viewing", "/signout")
_NO_PAGES = (*_UNCOUNTED, "/signin", "/api/", "/healthz", "/metrics")
_NO_SUCH_PAGE = msg("There is no such page.")


class Access(Enum):
    ANYONE = auto()
    """At either listener. What it shows depends on the viewer."""
    ANONYMOUS = auto()
    """Takes everybody for an outsider who has not signed in. Only these may be read by allowed origins."""
    BEACON = auto()
    """As ANYONE, for a POST that only counts something, and so needs no form."""
    TOKEN = auto()
    """Needs a user's token, at either listener. A session does not count."""
    AGENT = auto()
    """Checks a source's token by itself, and shows nothing."""
    USER = auto()
    """Signed in, at either listener."""
    INSIDER = auto()
    """Does not exist for an outsider."""
    ADMINISTRATOR = auto()
    """Signed in as one. Does not exist for an outsider."""


class Rule(Struct, frozen=True):
    path: str
    """It may end in one `{parameter}`."""
    endpoint: Callable[..., Any]
    access: Access
    methods: tuple[str, ...] = ("GET",)
    upload_bytes: int = 0
    """What an administrator may send to it beyond the usual size of a form."""


class AccessMiddleware:
    def __init__(
        self,
        engine: Engine,
        listener: Listener,
        address: str,
        rules: Sequence[Rule],
        refuse: Callable[[Request, XunmiError], Response],
    ) -> None:
        self._engine = engine
        self._authenticator = engine.authenticator
        self._listener = listener
        self._refuse = refuse
        self._checks_host = listener is Listener.INTERNAL and is_loopback(address)
        self._rules = {rule.path: rule for rule in rules if "{" not in rule.path}
        self._folders = {rule.path.rpartition("/")[0]: rule for rule in rules if "{" in rule.path}
        self._anonymous = {rule.path for rule in rules if rule.access is Access.ANONYMOUS}
        self._awaited = {rule.path for rule in rules if iscoroutinefunction(rule.endpoint)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers: dict[str, str] = {}
        for raw_name, raw_value in scope["headers"]:
            name, value = raw_name.decode("latin-1"), raw_value.decode("latin-1")
            headers[name] = f"{headers[name]},{value}" if name in headers else value
        if self._checks_host and not self._authenticator.knows_host(headers.get("host", "localhost")):
            await PlainTextResponse(_FOREIGN_HOST, 400)(scope, receive, send)
            return
        stranger = self._authenticator.stranger(self._listener, (scope.get("client") or [""])[0], headers)
        scope["engine"], scope["visitor"] = self._engine, stranger
        demoted = scope["demoted"] = self._listener is Listener.INTERNAL and not stranger.inside
        request = Request(scope, receive)
        sharing = []
        try:
            if scope["path"] in self._anonymous:
                sharing.append(_VARY_ORIGIN)
                if (origin := headers.get("origin")) and origins.is_allowed(context_of(request), origin):
                    sharing.append((b"access-control-allow-origin", origin.encode()))
            rule = await self._identify(scope, headers)
            if "origin" in headers and sharing == [_VARY_ORIGIN]:
                raise Forbidden(msg("The administrator has not allowed this site to show the search box."))
            open_to_all = rule.access is Access.ANYONE and scope["method"] == "GET"
            instead = _renewal(request) or (None if open_to_all else await self._admit(request, rule))
            response = instead or await self._run(request, rule)
        except XunmiError as error:
            response = self._refuse(request, error)
        # What a user saw must not outlast their session in a shared computer's cache.
        is_personal = scope["visitor"].user and "/static/" not in scope["path"]
        added = [*_HEADERS, _UNSTORED if is_personal else _FRESH, *sharing]
        if not stranger.inside:
            added += (_NO_ROBOTS, _NOTICE) if demoted else (_NO_ROBOTS,)

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *added]
            await send(message)

        await response(scope, receive, send_protected)

    async def _run(self, request: Request, rule: Rule) -> Response:
        if rule.path in self._awaited:
            return cast(Response, await rule.endpoint(request))
        return cast(Response, await run_in_threadpool(rule.endpoint, request))

    async def _identify(self, scope: Scope, headers: dict[str, str]) -> Rule:
        """Find the route's rule, and put a name to the visitor if they bring a session or a token."""
        path, stranger = scope["path"], scope["visitor"]
        is_counted = not stranger.inside and not path.startswith(_UNCOUNTED)
        if is_counted and not self._authenticator.rate.allows(stranger.address):
            raise Throttled(msg("Too many requests have come from this address. Try again in a moment."))
        folder, _, last = path.rpartition("/")
        if not (rule := self._rules.get(path)) and last and (rule := self._folders.get(folder)):
            scope["path_params"] = {rule.path.rpartition("/")[2].strip("{}"): last}
        if rule and rule.access is Access.ANONYMOUS:
            scope["visitor"] = self._authenticator.anonymous(stranger)
            return rule
        # Other schemes are a proxy's own business.
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_ours = scheme.lower() == "bearer" and rule and rule.access is not Access.AGENT
        token = token.strip() if is_ours else ""
        if rule and rule.access is Access.TOKEN and not token:
            raise UnknownToken(msg("Send a user's token as: Authorization: Bearer TOKEN"))
        scope["visitor"] = await identify(self._authenticator, scope, headers, token)
        if rule is None:
            raise NotFound(_NO_SUCH_PAGE)
        return rule

    async def _admit(self, request: Request, rule: Rule) -> Response | None:
        """Raises, or answers in the route's place, unless the visitor may go on."""
        visitor = visitor_of(request)
        if rule.access in (Access.INSIDER, Access.ADMINISTRATOR) and not visitor.inside:
            raise NotFound(_NO_SUCH_PAGE)
        is_signed_in = visitor.session and (visitor.user or rule.path == "/signout")
        if rule.access in (Access.USER, Access.ADMINISTRATOR) and not is_signed_in:
            return _by_way_of(request, "signin?", come_back="GET" in rule.methods)
        if visitor.viewing and rule.access is not Access.AGENT and rule.path not in _WHILE_VIEWING:
            is_reading = request.method in ("GET", "HEAD") and rule.access in (Access.ANYONE, Access.INSIDER)
            if not is_reading:
                raise Forbidden(msg("Go back to your own account first."))
        if rule.access is Access.ADMINISTRATOR and not visitor.viewer.is_admin:
            raise Forbidden(msg("This page is for administrators."))
        allowed = (*rule.methods, "HEAD") if "GET" in rule.methods else rule.methods
        if request.method not in allowed:
            return PlainTextResponse("Method Not Allowed", 405, {"Allow": ", ".join(allowed)})
        if request.method == "POST" and rule.access not in (Access.AGENT, Access.TOKEN, Access.BEACON):
            request.scope["form"] = await read_form(request, visitor, rule.upload_bytes)
        return None


def _by_way_of(request: Request, route: str, *, come_back: bool = True) -> Response:
    path, query = request.scope["path"], request.scope["query_string"].decode(errors="replace")
    back = urlencode({"next": path[1:] + f"?{query}" * bool(query)}) if come_back else ""
    return RedirectResponse(f"./{'../' * (path.count('/') - 1)}{route}{back}", 303)


def _renewal(request: Request) -> Response | None:
    """Sends the browser past its provider: early if it is opening a page anyway, or else when it must."""
    visitor = visitor_of(request)
    if not visitor.renewal or request.method != "GET" or request.scope["path"].startswith(_NO_PAGES):
        return None
    is_due = visitor.unconfirmed or "text/html" in request.headers.get("accept", "")
    return _by_way_of(request, f"signin/{visitor.renewal}?quiet=1&") if is_due else None
