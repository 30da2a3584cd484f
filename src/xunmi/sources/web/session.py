"""Runs many requests at once behind a plain interface: start some, then collect what has arrived.

The event loop runs only inside `collect`, on the caller's thread. So a caller that falls behind
holds the fetching back by itself.
"""

import asyncio
import base64
import logging
import re
import ssl
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from xunmi.errors import WRONG_PASSWORD, LoginRefused
from xunmi.messages import Advice, msg
from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.source import Secrets, Source
from xunmi.model.tls import client_context
from xunmi.model.urls import host_of, in_domains, origin_of
from xunmi.openfiles import open_file_limit
from xunmi.settings import Network
from xunmi.sources.web.address_guard import Guard
from xunmi.sources.web.browser import Browser
from xunmi.sources.web.exchange import explain
from xunmi.sources.web.headers import AGENT
from xunmi.sources.web.host import Host, Password
from xunmi.sources.web.messages import Refusal, Request, Response
from xunmi.sources.web.resources import Resources

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium

_QUOTED_VALUE = re.compile(r'\A([^=;]*=[ \t]*)("[^;]*")(?=[ \t]*(?:;|\Z))')
_ESCAPED_PATH = re.compile(r"(;\s*path\s*=\s*[^%;]*/)[^/%;]*%[^;]*", re.IGNORECASE)

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

# `collect` returns early once the responses have this many bytes.
_FULL_BYTES = 2 << 20
_MAX_CONNECTIONS, _OPEN_FILES_FOR_A_CONNECTION = 400, 10
# aiohttp's own limits of 8 KB and 128 are below what real sites send as policies and cookies.
_MAX_HEADER_LENGTH, _MAX_HEADERS = 64 << 10, 256

# Or each malformed cookie of each page would be a line on the terminal.
logging.getLogger("aiohttp.internal").setLevel(logging.ERROR)

_host_of_origin = lru_cache(maxsize=4096)(host_of)


class VerbatimCookieJar(aiohttp.CookieJar):
    def __init__(self) -> None:
        # Intranet sites are often known only by number, which aiohttp calls unsafe.
        super().__init__(unsafe=True, quote_cookie=False)

    def update_cookies_from_headers(self, headers: Sequence[str], response_url: URL) -> None:
        # aiohttp compares a cookie's path with the decoded address, so the path ends before its first escape.
        fields = [_ESCAPED_PATH.sub(r"\1", _QUOTED_VALUE.sub(_quoted_again, field)) for field in headers]
        super().update_cookies_from_headers(fields, response_url)


def _quoted_again(match: re.Match[str]) -> str:
    """aiohttp takes one layer of quotes off a value, and without `quote_cookie` puts none back."""
    escaped = match[2].replace("\\", "\\\\").replace('"', '\\"')
    return f'{match[1]}"{escaped}"'


@lru_cache(maxsize=16)
def _tls_context(authority: str | None, old: bool) -> ssl.SSLContext:
    """Kept, because loading the system's authorities takes longer than a pass over a small site."""
    context = client_context(old=old)
    context.set_alpn_protocols(["http/1.1"])
    if authority:
        context.load_verify_locations(cadata=authority)
    return context


class WebSession:
    def __init__(
        self,
        source: Source,
        secrets: Secrets,
        inside: list[Network],
        resolver: AbstractResolver | None = None,
    ) -> None:
        self._source = source
        self._secrets = secrets
        self._named = {origin_of(url) for url in (source.address, *source.options.seeds)}
        self._runner = asyncio.Runner(loop_factory=new_event_loop)
        self._loop = self._runner.get_loop()
        self._hosts: dict[str, Host] = {}
        self._untold: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._arrived: list[Response] = []
        self._bytes = 0
        self._enough = asyncio.Event()
        self._error: Exception | None = None
        self._resources = Resources(self._get)
        self._browser = Browser()
        self._guard, self._client, self._stranger = self._runner.run(self._connect(inside, resolver))

    @property
    def pending(self) -> int:
        return len(self._tasks)

    def problem_of(self, url: str) -> str | None:
        host = self._hosts.get(origin_of(url))
        return host.problem if host else None

    def new_servers(self) -> Iterator[tuple[str, list[str]]]:
        """Each server whose robots.txt has been read since the last call, with the sitemaps that it names."""
        for origin in list(self._untold):
            if (sitemaps := self._hosts[origin].sitemaps) is not None:
                yield origin, sitemaps
            if sitemaps is not None or self._hosts[origin].problem:
                self._untold.remove(origin)

    def resume(self, origin: str) -> None:
        """Somebody else may just have asked this server."""
        if host := self._hosts.get(origin):
            host.resume()

    def start(self, request: Request) -> None:
        get = self._resources.document_of if "#" in request.url else self._get
        self._tasks.add(self._loop.create_task(self._deliver(partial(get, request))))

    def render(self, shell: Response, refusal: Refusal) -> None:
        """Start to run a fetched page in the browser. What comes of it is collected as any response is."""
        has_login = any(self._login_for(origin_of(shell.url)))

        def refusal_with_login(url: str) -> Reason | None:
            """A page that does not get the login must not use it either."""
            borrows = not has_login and any(self._login_for(origin_of(url)))
            return reasons.LOGIN_OF_ANOTHER if borrows else refusal(url)

        def show(chromium: "Chromium") -> Awaitable[Response]:
            from xunmi.sources.web.tab import Tab  # It needs the extra.

            return Tab(shell, self._readable_cookies(shell.url), self._resources, refusal_with_login).render(
                chromium
            )

        self._tasks.add(self._loop.create_task(self._deliver(partial(self._browser.use, shell.url, show))))

    def _readable_cookies(self, url: str) -> dict[str, str]:
        """Those that the site has set for its scripts. The administrator's are never among them."""
        jar = self._client.cookie_jar
        hidden = {cookie.key for cookie in jar if cookie["httponly"]}
        cookies = jar.filter_cookies(URL(url, encoded=True))
        return {name: cookie.value for name, cookie in cookies.items() if name not in hidden}

    def collect(self, seconds: float) -> list[Response]:
        """Fetch for up to this long, and hand over the responses."""
        if self._tasks:
            self._enough.clear()
            alarm = self._loop.call_later(seconds, self._enough.set)
            self._loop.run_until_complete(self._enough.wait())
            alarm.cancel()
        if self._error:
            raise self._error
        arrived, self._arrived, self._bytes = self._arrived, [], 0
        return arrived

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._resources.close()
        with self._runner:
            if self._tasks:
                # A copy, since they may all have left the set before the wait begins.
                self._loop.run_until_complete(asyncio.wait(self._tasks.copy()))
            self._loop.run_until_complete(self._browser.close())
            self._loop.run_until_complete(self._client.close())
            self._loop.run_until_complete(self._stranger.close())

    async def _connect(
        self, inside: list[Network], resolver: AbstractResolver | None
    ) -> tuple[Guard, aiohttp.ClientSession, aiohttp.ClientSession]:
        options, proxy = self._source.options, self._secrets.proxy
        guard = Guard(inside, set(map(host_of, self._named)), bool(proxy), resolver)
        trust = _tls_context(options.authority, options.old_tls)
        limit = min(_MAX_CONNECTIONS, open_file_limit() // _OPEN_FILES_FOR_A_CONNECTION)
        # The limit leaves idle connections out, and each of hundreds of hosts would keep its own.
        crowded = limit < _MAX_CONNECTIONS and bool(options.seeds or options.scope)
        client = partial(
            aiohttp.ClientSession,
            connector=aiohttp.TCPConnector(
                limit=limit,
                resolver=guard,
                ssl=trust,
                keepalive_timeout=None if crowded else 5,
                force_close=crowded,
            ),
            headers={"User-Agent": f"Mozilla/5.0 (compatible; {AGENT})"},
            timeout=aiohttp.ClientTimeout(total=None),
            proxy=proxy,
            read_bufsize=1 << 20,
            max_field_size=_MAX_HEADER_LENGTH,
            max_headers=_MAX_HEADERS,
        )
        return guard, client(cookie_jar=VerbatimCookieJar()), client(cookie_jar=aiohttp.DummyCookieJar())

    async def _deliver(self, fetch: Callable[[], Awaitable[Response]]) -> None:
        try:
            response = await fetch()
        except Exception as error:
            self._error = error
            self._enough.set()
            return
        finally:
            self._tasks.discard(asyncio.current_task())
        self._arrived.append(response)
        self._bytes += len(response.body or b"")
        if not self._tasks or self._bytes >= _FULL_BYTES:
            self._enough.set()

    async def _get(self, request: Request) -> Response:
        origin = origin_of(request.url)
        if request.referrer and (came_from := origin_of(request.referrer)) != origin:
            try:
                if not await self._guard.permits(_host_of_origin(origin), _host_of_origin(came_from)):
                    return Response(request.url, forbidden=reasons.PRIVATE)
            except OSError as error:
                return Response(request.url, problem=explain(error))
        if origin not in self._hosts:
            self._hosts[origin] = Host(
                origin, self._client, self._guard, *self._login_for(origin), self._source.options
            )
            self._untold.add(origin)
        host = self._hosts[origin]
        response = await host.get(request)
        # Another host may have accounts of its own. It is just asked without the password from now on.
        if (
            host.password_probe
            and host.password_probe.refused_at
            and host_of(origin) == host_of(self._source.address)
        ):
            raise self._refusal(host.password_probe.refused_at)
        return response

    def _refusal(self, url: str) -> LoginRefused:
        source = self._source
        return LoginRefused(
            msg(WRONG_PASSWORD, address=url, user=source.user),
            Advice(
                "set_password" if url == source.address else "exclude_or_set_password",
                {"login": source.address.replace("://", "://USER@", 1)},
            ),
        )

    def _login_for(self, origin: str) -> tuple[dict[str, str], Password | None]:
        """Only for servers that the administrator has named, and never in the clear if given for TLS."""
        source = self._source
        named = origin in self._named or origin.replace("https:", "http:", 1) in self._named
        safe = origin.startswith("https:") or source.address.startswith("http:")
        if not named and not (safe and in_domains(host_of(origin), source.options.scope)):
            return {}, None
        headers = dict(self._secrets.headers)
        if source.user is None:
            return headers, None
        basic = base64.b64encode(f"{source.user}:{self._secrets.password}".encode()).decode()
        return headers, Password(f"Basic {basic}", source.address, self._stranger)
