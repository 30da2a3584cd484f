"""One web server: its robots.txt, and the delays and retries of requests to it."""

import asyncio
import math
import ssl
import time
from functools import partial

import aiohttp
from msgspec import Struct
from msgspec.structs import replace

from xunmi.model import reasons
from xunmi.model.source import Options
from xunmi.model.urls import host_of, origin_of
from xunmi.sources.web import robots
from xunmi.sources.web.address_guard import Guard
from xunmi.sources.web.exchange import NO_ANSWER, exchange, explain
from xunmi.sources.web.headers import AGENT
from xunmi.sources.web.messages import MOVED_FOR_GOOD, Request, Response
from xunmi.sources.web.password_probe import PasswordProbe
from xunmi.sources.web.politeness import PUBLIC_SECONDS_BETWEEN, Pace

# A server that asks for a longer wait than this is left until the next crawl.
MAX_WAIT = 120.0
_MAX_REDIRECTS = 5
_PAUSES_BEFORE_RETRIES = (0.2, 1.0)
_WORTH_RETRYING = (0, 429, 500, 502, 503, 504)
_OVERLOADED = (429, 503)
# After this many failures in a row, of any answer at all, the server's other addresses are not tried.
_SILENCES_TO_GIVE_UP = 24
_PAGE_BYTES = 1 << 20
_FILE_OPENINGS = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Password(Struct, frozen=True):
    authorization: str
    """The header's value."""
    start: str
    """The source's address."""
    stranger: aiohttp.ClientSession
    """A client that lacks the cookies which the password has earned."""


class Host:
    def __init__(
        self,
        origin: str,
        client: aiohttp.ClientSession,
        guard: Guard,
        headers: dict[str, str],
        password: Password | None,
        options: Options,
    ) -> None:
        self._origin = origin
        self._client = client
        self._guard = guard
        self._headers = headers
        self.password_probe: PasswordProbe | None = None
        if password:
            self.password_probe = PasswordProbe(
                password.start,
                partial(self._send, client, headers | {"Authorization": password.authorization}),
                partial(self._send, password.stranger, headers),
            )
        self._pace = Pace(options.connections)
        self._old_tls = options.old_tls
        self._robots: robots.Robots | None = None
        self._robots_expire = math.inf
        self._silences = 0
        self.problem: str | None = None
        """Why the server as a whole cannot be crawled now."""
        self.sitemaps: list[str] | None = None
        """Those that robots.txt names, once it has been read."""
        self._ready = asyncio.ensure_future(self._learn_rules())

    def resume(self) -> None:
        self._pace.pause(self._pace.between)

    async def get(self, request: Request) -> Response:
        if time.monotonic() >= self._robots_expire:
            self._robots_expire = math.inf
            self._ready = asyncio.ensure_future(self._learn_rules())
        if not self._ready.done():
            await asyncio.shield(self._ready)
        if not request.may_follow:
            return await self._get_if_allowed(request)
        response = await self._follow(request)
        refused = (
            response.says_html and (response.body or b"<").lstrip()[:4] not in _FILE_OPENINGS
        ) or response.status in (401, 403)
        if refused and request.referrer and origin_of(request.referrer) == self._origin:
            # The page may set the cookie that the file wants, and may have answered 304 without one.
            await self._get_if_allowed(Request(request.referrer, lambda *_: _PAGE_BYTES))
            response = await self._follow(request)
        return response

    async def _follow(self, request: Request) -> Response:
        """What is wrong at the end of a passing redirect proves nothing about the file itself."""
        response = first = await self._get_if_allowed(request)
        for _ in range(_MAX_REDIRECTS):
            target = response.location
            if not target or first.status in MOVED_FOR_GOOD or origin_of(target) != self._origin:
                break
            if not (request.may_follow and request.may_follow(target)):
                break
            response = replace(await self._get_if_allowed(replace(request, url=target)), via=target)
            if why := response.forbidden or response.problem:
                return Response(request.url, first.status, reasons.REDIRECT_FAILED(url=target, cause=why))
        return replace(response, url=request.url)

    async def _get_if_allowed(self, request: Request) -> Response:
        if self._robots and not self._robots.allows(request.url.partition("#")[0]):
            return Response(request.url, forbidden=reasons.ROBOTS)
        return await self._get(request)

    async def _learn_rules(self) -> None:
        """A missing robots.txt allows everything. One that cannot be had allows what it did, or nothing."""
        try:
            inside = (await self._guard.locate(host_of(self._origin))).inside
            least = 0.0 if inside else PUBLIC_SECONDS_BETWEEN
            self._pace.between = max(least, self._pace.between)
            response = await self._get_robots()
        except OSError as error:
            response = Response(self._origin, problem=explain(error))
        self._robots_expire = time.monotonic() + robots.SECONDS_TO_KEEP
        if not response.status or response.status >= 500 or response.status == 429:
            if self.sitemaps is None:
                self.problem = (
                    reasons.ROBOTS_FAILED(cause=response.problem) if response.status else response.problem
                )
            return
        self._robots = robots.Robots(response.body, AGENT) if response.body else None
        self.sitemaps = self._robots.sitemaps if self._robots else []
        delay = min(self._robots.crawl_delay, MAX_WAIT) if self._robots else 0.0
        self._pace.between = max(least, delay)
        if delay:
            self._pace.pause(self._pace.between)

    async def _get_robots(self) -> Response:
        """Raises OSError for a redirect to an unknown host."""
        url = f"{self._origin}/robots.txt"
        host = host_of(url)
        for _ in range(_MAX_REDIRECTS + 1):
            response = await self._get(Request(url, lambda *_: robots.MAX_BYTES))
            url = response.location or ""
            if not url.startswith(("http:", "https:")) or not await self._guard.permits(host_of(url), host):
                break
            host = host_of(url) if (await self._guard.locate(host_of(url))).public else host
        return response

    async def _get(self, request: Request) -> Response:
        # The login is for this server alone, also where robots.txt redirects elsewhere.
        if not request.url.startswith(f"{self._origin}/"):
            return await self._send(self._client, {}, request)
        response = await self.password_probe.ask(request) if self.password_probe else None
        return response or await self._send(self._client, self._headers, request)

    async def _send(
        self, client: aiohttp.ClientSession, headers: dict[str, str], request: Request
    ) -> Response:
        is_post = request.call and request.call.body is not None
        for pause in (None,) if is_post else (*_PAUSES_BEFORE_RETRIES, None):
            if self.problem:
                return Response(request.url, problem=self.problem)
            began = await self._pace.enter()
            response = Response(request.url, problem=self.problem)
            try:
                response = response if self.problem else await exchange(client, request, headers)
            except NO_ANSWER as error:
                response = Response(request.url, problem=explain(error, old_tls=self._old_tls))
                pause = None if isinstance(error, TimeoutError | ssl.SSLError) else pause
            finally:
                # One address that never answers says nothing about the strain on the server.
                self._pace.leave(
                    began if response.status else None, overloaded=response.status in _OVERLOADED
                )
            if (response.wait or 0) > MAX_WAIT and response.status in _OVERLOADED:
                self._give_up(reasons.RETRY_AFTER(minutes=round((response.wait or 0) / 60)))
                break
            if response.status == 429 or (response.wait and response.status == 503):
                self._pace.pause(response.wait or 1.0)
            if pause is None or response.status not in _WORTH_RETRYING:
                break
            await asyncio.sleep(pause)
        self._silences = 0 if response.status else self._silences + 1
        if self._silences >= _SILENCES_TO_GIVE_UP:
            self._silences = 0
            # Many dead scripts in a row are not a dead server.
            if not await self._answers_at_all():
                self._give_up(response.problem)
        return response

    async def _answers_at_all(self) -> bool:
        try:
            await exchange(self._client, Request(f"{self._origin}/robots.txt", lambda *_: 0), self._headers)
        except NO_ANSWER:
            return False
        return True

    def _give_up(self, problem: str | None) -> None:
        self.problem = self.problem or problem
        self._pace.between = 0  # Those that wait for a turn will not use it.
