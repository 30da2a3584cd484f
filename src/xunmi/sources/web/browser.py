"""Finds, starts and stops the browser of one crawl. Playwright is imported only when a page needs it."""

import asyncio
import os
import shutil
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.sources.web.messages import Response

if TYPE_CHECKING:
    from playwright.async_api import Browser as Chromium
    from playwright.async_api import Playwright

MAX_TABS = 3
MEMORY_FOR_SCRIPTS = 1 << 30
_SECONDS_IDLE, _SECONDS_TO_START, _SECONDS_TO_STOP = 30.0, 60.0, 40.0
_CHANNELS = ("chrome", "msedge")
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_NOT_INSTALLED = ("executable doesn't exist", "is not found", "is not supported")
# Requests are answered before they reach the network. Whatever gets past that, such as the browser's own
# traffic, is sent to a proxy that cannot be resolved, and no other name or number can be either.
_ARGUMENTS = (
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-gpu",
    f"--js-flags=--max-old-space-size={MEMORY_FOR_SCRIPTS >> 20}",
)
# uvloop fails if two threads start a process at the same moment.
_spawning = threading.Lock()


class BrowserLost(Exception):
    """The browser has crashed, or no longer answers."""


class TabCrashed(BrowserLost):
    """The page's own process has ended, which need not harm the other pages."""


class _Running(NamedTuple):
    playwright: "Playwright"
    chromium: "Chromium"


class Browser:
    """It ends with our process, however that ends, because its pipe closes."""

    def __init__(self) -> None:
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._users = 0
        self._launch: asyncio.Task[_Running | Reason] | None = None
        self._stopping: set[asyncio.Task[None]] = set()
        self._idle: asyncio.TimerHandle | None = None

    async def use(self, url: str, work: Callable[["Chromium"], Awaitable[Response]]) -> Response:
        """A page gets a second try after a crash, which another page may have caused."""
        self._users += 1
        if self._idle:
            self._idle.cancel()
        try:
            async with self._tabs:
                for _ in range(2):
                    launch = self._launch = self._launch or asyncio.create_task(_start())
                    if not isinstance(running := await asyncio.shield(launch), _Running):
                        return Response(url, problem=running)
                    try:
                        return await work(running.chromium)
                    except BrowserLost as error:
                        is_sound = isinstance(error, TabCrashed) and running.chromium.is_connected()
                        if self._launch is launch and not is_sound:
                            self._retire()
                return Response(url, problem=reasons.BROWSER_CRASHED)
        finally:
            self._users -= 1
            if not self._users:
                self._idle = asyncio.get_running_loop().call_later(_SECONDS_IDLE, self._retire)

    async def close(self) -> None:
        self._retire()
        await asyncio.gather(*self._stopping)

    def _retire(self) -> None:
        if launch := self._launch:
            self._launch = None
            self._stopping.add(task := asyncio.create_task(_stop(launch)))
            task.add_done_callback(self._stopping.discard)


async def _start() -> _Running | Reason:
    invalidate_caches()  # A server may have been running since before the extra was installed.
    if find_spec("playwright") is None:
        return reasons.NO_BROWSER_EXTRA
    from playwright.async_api import async_playwright

    try:
        with _spawning:
            playwright = await async_playwright().start()
    except Exception as error:
        return _failure(error)
    failure = None
    for choice in _choices():
        try:
            chromium = await playwright.chromium.launch(
                args=_ARGUMENTS,
                # Chromium refuses to run as root in its sandbox.
                chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
                env={name: value for name, value in os.environ.items() if not name.startswith("XUNMI_")},
                timeout=1000 * _SECONDS_TO_START,
                **choice,
            )
            return _Running(playwright, chromium)
        except Exception as error:
            if not any(words in str(error).lower() for words in _NOT_INSTALLED):
                failure = failure or _failure(error)
    await playwright.stop()
    return failure or reasons.NO_BROWSER


def _choices() -> Iterator[dict[str, Any]]:
    """Playwright's own Chromium first, and then the system's browsers."""
    yield {}
    yield from ({"channel": channel} for channel in _CHANNELS)
    yield from ({"executable_path": path} for name in _PROGRAMS if (path := shutil.which(name)))


def _failure(error: Exception) -> Reason:
    if "sandboxing failed" in str(error) or "No usable sandbox" in str(error):
        return reasons.NO_SANDBOX
    return reasons.BROWSER_FAILED(words=str(error).strip().partition("\n")[0][:200])


async def _stop(launch: "asyncio.Task[_Running | Reason]") -> None:
    if isinstance(running := await launch, _Running):
        # Playwright kills a browser that does not close in time. Its errors have no common class.
        for step in (running.chromium.close, running.playwright.stop):
            with suppress(Exception):
                await asyncio.wait_for(step(), _SECONDS_TO_STOP)
