"""Renders one page in a browser context of its own, and answers each of its requests through the session."""

import asyncio
import re
import time
import zlib
from collections import Counter
from contextlib import suppress
from importlib.resources import files

from msgspec.structs import replace
from playwright.async_api import Browser, BrowserContext, Error, Page, Route
from playwright.async_api import Request as BrowserRequest

from xunmi.model import reasons
from xunmi.model.decoding import find_codec
from xunmi.model.reasons import Reason
from xunmi.model.urls import origin_of, resolve
from xunmi.sources.web.browser import BrowserLost, TabCrashed
from xunmi.sources.web.messages import Call, Refusal, Rendering, Response
from xunmi.sources.web.resources import MAX_RESOURCE_BYTES, Resources

SECONDS_TO_RENDER = 20.0
"""Without the time in which the page waits for our requests, which may be paced."""
SECONDS_IN_ALL = 600.0
MAX_REQUESTS = 300
MAX_PAGE_BYTES = 64 << 20
# A page is done once its text has stayed the same for a moment. If it is blank, says "loading", has set a
# timer or keeps changing without growing, it is given a little longer.
_SECONDS_QUIET, _SECONDS_OF_PATIENCE, _SECONDS_BETWEEN_LOOKS = 0.3, 5.0, 0.1
_SECONDS_TO_OPEN, _SECONDS_TO_CLOSE = 60.0, 15.0
_MAX_RELOADS, _MAX_REPEATS = 2, 3

_SCRIPT = files(__package__).joinpath("tab.js").read_text(encoding="utf-8")
# The sandbox leaves out forms, pop-ups, dialogs and downloads, and connect-src leaves out WebSockets.
_POLICY = (
    "sandbox allow-scripts allow-same-origin; connect-src http: https: data: blob:; "
    "img-src data: blob:; media-src 'none'; font-src 'none'; object-src 'none'"
)
_SHARED, _DATA = ("script", "stylesheet"), ("xhr", "fetch")
_OURS_TO_SEND = re.compile(
    r":|host$|connection$|user-agent$|accept-encoding$|content-length$|referer$|range$|if-|sec-|proxy-"
)
_OURS_TO_ANSWER = re.compile(r"content-(?:length|encoding|security|disposition)|transfer-|connection$|link$")
# What scripts add to an address to get past caches.
_TIMESTAMP = re.compile(r"\d{10,}")
_GONE = (404, 410)


class Tab:
    """`shell` is the page as it has been fetched, and `cookies` are those that its scripts may read."""

    def __init__(
        self, shell: Response, cookies: dict[str, str], resources: Resources, refusal: Refusal
    ) -> None:
        self._shell = shell
        self._address = shell.url.partition("#")[0]
        self._cookies = cookies
        self._resources = resources
        self._refusal = refusal
        self._context: BrowserContext | None = None
        self._page: Page | None = None
        self._loads: set[asyncio.Task[Response]] = set()
        self._asked: Counter[int] = Counter()
        self._has_text = False
        self._requests = self._awaited = self._bytes = self._visits = 0
        self._answered = time.monotonic()
        self._rendering = Rendering()
        self._outcome: asyncio.Future[Response] = asyncio.get_running_loop().create_future()

    async def render(self, browser: Browser) -> Response:
        """Raises `BrowserLost`."""
        work = asyncio.create_task(self._show(browser))
        try:
            own = in_all = 0.0
            # Time is counted in steps, since the event loop stands still while the crawl is busy elsewhere.
            while not (await asyncio.wait([self._outcome], timeout=_SECONDS_BETWEEN_LOOKS))[0]:
                in_all += _SECONDS_BETWEEN_LOOKS
                own += 0 if self._awaited or not self._visits else _SECONDS_BETWEEN_LOOKS
                if not self._visits and in_all > _SECONDS_TO_OPEN:
                    self._end(BrowserLost())
                elif own > SECONDS_TO_RENDER or in_all > SECONDS_IN_ALL:
                    limit = SECONDS_TO_RENDER if own > SECONDS_TO_RENDER else SECONDS_IN_ALL
                    self._give_up(reasons.TOO_SLOW(seconds=f"{limit:g}"))
            return self._outcome.result()
        finally:
            self._outcome.cancel()
            for task in (work, *self._loads):
                task.cancel()
            if self._context:
                # Closing kills the page's process. A browser that cannot do so is lost to the next page.
                with suppress(Exception):
                    await asyncio.wait_for(self._context.close(), _SECONDS_TO_CLOSE)

    def _end(self, outcome: Response | Exception) -> None:
        if self._outcome.done():
            return
        if isinstance(outcome, Exception):
            self._outcome.set_exception(outcome)
        else:
            self._outcome.set_result(outcome)

    def _give_up(self, reason: Reason) -> None:
        self._end(Response(self._shell.url, problem=reason))

    async def _show(self, browser: Browser) -> None:
        try:
            context = self._context = await browser.new_context(
                service_workers="block", accept_downloads=False, viewport={"width": 1280, "height": 2000}
            )
            await context.add_init_script(_SCRIPT)
            await context.route("**", self._intercept)
            for name, value in self._cookies.items():
                with suppress(Error):  # Browsers are stricter about cookies than we are.
                    await context.add_cookies([{"name": name, "value": value, "url": self._address}])
            page = self._page = await context.new_page()
            page.on("crash", lambda _: self._end(TabCrashed()))
            page.on("close", lambda _: self._end(BrowserLost()))
            await page.goto(self._shell.url, wait_until="commit", timeout=0)
            markup = await self._settled(page)
        except Exception:  # Playwright's errors have no common class.
            self._end(BrowserLost())
            return
        body = markup.encode(errors="replace")
        self._end(
            replace(
                self._shell,
                body=body[:MAX_RESOURCE_BYTES],
                cut=len(body) > MAX_RESOURCE_BYTES,
                charset="utf-8",
                size=len(body),
                modified=None,
                rendering=self._rendering,
            )
        )

    async def _settled(self, page: Page) -> str:
        length = longest = -1
        changed = self._answered = time.monotonic()
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            # The page may be loading itself anew, or may have broken what we call. Its time runs out then.
            with suppress(Error, TypeError, ValueError):
                is_waiting = self._awaited
                now_length, promises_more = await page.evaluate("xunmi.state()")
                now = time.monotonic()
                is_patient = now - self._answered < _SECONDS_OF_PATIENCE
                if now_length > longest or (is_patient and now_length != length):
                    changed = now
                length, longest = now_length, max(longest, now_length)
                self._has_text = length > 0
                if is_waiting or self._awaited or now - max(changed, self._answered) < _SECONDS_QUIET:
                    continue
                if not (is_patient and promises_more):
                    return str(await page.evaluate(f"xunmi.markup({MAX_RESOURCE_BYTES + 1})"))

    async def _intercept(self, route: Route, request: BrowserRequest) -> None:
        try:
            response = await self._answer(request)
            if response and response.status and not response.location:
                await route.fulfill(
                    status=response.status, headers=_headers(response), body=response.body or b""
                )
            else:
                await route.abort("aborted")
        except Error:  # The page has gone meanwhile.
            pass
        except Exception as error:  # Such as a refused password, which ends the crawl.
            self._end(error)

    async def _answer(self, request: BrowserRequest) -> Response | None:
        kind, url = request.resource_type, resolve(request.url, request.url) or ""
        is_allowed = request.method in ("GET", "POST") if kind in _DATA else request.method == "GET"
        if self._outcome.done() or not is_allowed or kind not in (*_SHARED, *_DATA, "document"):
            return None
        if kind == "document" and self._page and request.frame == self._page.main_frame:
            self._visits += 1
            if self._visits == 1:
                return _as_fetched(self._shell)
            if url.partition("#")[0] != self._address:
                self._leave(url)
                return None
            if self._visits > 1 + _MAX_RELOADS:
                self._give_up(reasons.REDIRECT_LOOP)
                return None
        elif kind == "document" and origin_of(url) != origin_of(self._address):
            # What its scripts ask for would pass for this page's requests, and get its login and its network.
            return None
        response = await self._load(request, url.partition("#")[0])
        if kind == "script" or (kind in _DATA and response.status not in _GONE):
            self._note(response, is_data=kind in _DATA)
        return response

    def _leave(self, url: str) -> None:
        """Unlike a server's redirect, a script does not lead the crawl to other servers."""
        if self._refusal(url):
            self._give_up(reasons.REDIRECT(url=url))
        else:
            self._end(Response(self._shell.url, 302, location=url))

    async def _load(self, request: BrowserRequest, url: str) -> Response:
        body = request.post_data_buffer or b"" if request.method == "POST" else None
        # A page that shows something and keeps asking the same is polling, and is not waited for.
        self._asked[key := hash((_TIMESTAMP.sub("", url), body))] += 1
        is_new = self._asked[key] <= _MAX_REPEATS or not self._has_text
        self._requests += 1
        if self._requests > MAX_REQUESTS:
            self._give_up(reasons.TOO_MANY_REQUESTS(limit=MAX_REQUESTS))
            return Response(url)
        self._awaited += is_new
        try:
            sent = await request.all_headers()
            call = Call({name.title(): sent[name] for name in sent if not _OURS_TO_SEND.match(name)}, body)
            is_shared = request.resource_type in _SHARED
            load = self._resources.load(url, call, self._address, self._refusal, is_shared=is_shared)
            self._loads.add(task := asyncio.create_task(load))
            response = await task
        finally:
            self._awaited -= is_new
            self._answered = time.monotonic() if is_new else self._answered
        self._bytes += len(response.body or b"")
        if self._bytes > MAX_PAGE_BYTES:
            self._give_up(reasons.TOO_LARGE(megabytes=MAX_PAGE_BYTES >> 20))
        return response

    def _note(self, response: Response, *, is_data: bool) -> None:
        if not (cause := response.forbidden or response.problem):
            return
        address, rendering = response.url.partition("?")[0], self._rendering
        reason = reasons.REQUEST_FAILED(url=address, cause=cause)
        if response.forbidden and not rendering.lacks_data:
            rendering = replace(
                rendering, refusal=reason if is_data else rendering.refusal or reason, lacks_data=is_data
            )
        elif not response.forbidden and not rendering.is_outage:
            is_outage = not 400 <= response.status < 500 or response.status in (408, 429)
            rendering = replace(rendering, failure=reason, is_outage=is_outage)
        # A script from elsewhere mostly counts visitors, and comes and goes.
        if is_data or not response.forbidden:
            mark = zlib.crc32(f"{response.status} {address}".encode())
            rendering = replace(rendering, failures=rendering.failures | {f"{mark:x}"})
        self._rendering = rendering


def _as_fetched(shell: Response) -> Response:
    """A browser would take a page that declares no encoding for Windows-1252, and its scripts too."""
    body = shell.body or b""
    charset = shell.charset
    if not charset and b"charset" not in body[:1024].lower():
        charset = "utf-8" if body.isascii() else (find_codec(body) or "utf-8").removeprefix("whatwg-")
    return replace(
        shell, headers=(("Content-Type", f"text/html; charset={charset}" if charset else "text/html"),)
    )


def _headers(response: Response) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in response.headers:
        if not _OURS_TO_ANSWER.match(name := name.lower()) and value.isascii():
            headers[name] = f"{headers[name]}\n{value}" if name == "set-cookie" and name in headers else value
    # Where this is missing, Playwright would let any page read the answer.
    headers.setdefault("access-control-allow-origin", "none")
    return headers | {"content-security-policy": _POLICY}
