"""How one server is treated: the pace of requests, its robots.txt, and trying a password without a lockout.

A page that opens proves nothing, since it may be open to all. So such a page is asked for once more,
as by a stranger, and the password is right if the stranger is turned away.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable

from protego import Protego

from xunmi.model.decoding import without_utf16
from xunmi.model.urls import origin_of
from xunmi.sources.web.messages import Request, Response

INSIDE_CONNECTIONS = 8
PUBLIC_SECONDS_BETWEEN = 1.0
# A response is a sign of strain if it takes longer than this, and this many times the quickest so far.
_STRAINED_SECONDS, _STRAINED_RATIO = 0.5, 4
# Each sign of strain takes one connection away; this many calm responses in a row give one back.
_CALM_TO_WIDEN = 5

# The RFC asks for at least 500 KiB to be read, and for a copy to be used for no more than a day.
MAX_BYTES = 512 << 10
SECONDS_TO_KEEP = 24 * 3600.0
_BYTE_ORDER_MARK = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
# As escapes, none of these is taken for a line's end.
_UNPRINTABLE = re.compile(rb"[^\t\r\n -~]")
_NOT_ASCII = re.compile(r"%([89a-f][0-9a-f])", re.IGNORECASE)
_GROUP = re.compile(r"[ \t]*user[- ]?agent[ \t:]+(\*(?!\S)|[\w-]*)", re.IGNORECASE)
_SITEMAP = re.compile(r"[ \t]*site-?map", re.IGNORECASE)

# More than one, because robots.txt or a stray page may belong to another login. The last is the start's.
MAX_REFUSALS = 4
_TRIES = MAX_REFUSALS - 1
_MAX_WITNESSES = 16
_OPENED = (200, 206, 304)
_TURNED_AWAY = (401, 403, 404)

Ask = Callable[[Request], Awaitable[Response]]


class Pace:
    def __init__(self, connections: int | None) -> None:
        self._most = connections or INSIDE_CONNECTIONS
        self._slots = asyncio.Semaphore(self._most)
        self._withheld = self._calm = 0
        self._quickest = float("inf")
        self._next_turn = 0.0
        self._loop = asyncio.get_running_loop()
        self.between = 0.0
        """Seconds from the start of one request to the start of the next."""

    def pause(self, seconds: float) -> None:
        self._next_turn = max(self._next_turn, self._loop.time() + seconds)

    async def enter(self) -> float:
        """Wait for a turn, and return when it began."""
        await self._slots.acquire()
        try:
            while (wait := self._next_turn - (now := self._loop.time())) > 0:
                await asyncio.sleep(wait)
        except asyncio.CancelledError:  # The page in the browser that asked has been closed.
            self._slots.release()
            raise
        self._next_turn = now + self.between
        return now

    def leave(self, began: float | None, *, overloaded: bool) -> None:
        """`began` is None for a request that got no answer."""
        if began is None:
            self._slots.release()
            return
        took = self._loop.time() - began
        self._quickest = min(self._quickest, took)
        if overloaded or took > max(_STRAINED_SECONDS, _STRAINED_RATIO * self._quickest):
            self._calm = 0
            if self._withheld < self._most - 1:
                self._withheld += 1
                return
        elif self._withheld:
            self._calm += 1
            if self._calm >= _CALM_TO_WIDEN:
                self._calm, self._withheld = 0, self._withheld - 1
                self._slots.release()
        self._slots.release()


class Robots:
    """What the first bytes of a robots.txt tell one agent."""

    def __init__(self, data: bytes, agent: str) -> None:
        self._agent = agent.lower()
        lines = _escaped(_BYTE_ORDER_MARK.sub(b"", without_utf16(data[:MAX_BYTES]))).splitlines()
        if len(data) >= MAX_BYTES:
            del lines[-1]  # What is left of "Disallow: /private" may be "Disallow: /".
        self._rules = Protego.parse("\n".join(map(self._for_library, lines)))
        self.sitemaps = list(self._rules.sitemaps)
        self.crawl_delay = self._rules.crawl_delay(self._agent) or 0.0

    def allows(self, url: str) -> bool:
        if "%" in url or not url.isascii():
            url = _by_bytes(_escaped(url.encode()))
        return self._rules.can_fetch(url, self._agent)

    def _for_library(self, line: str) -> str:
        if group := _GROUP.match(line):
            # It would also give us the group of any part of our name.
            token = re.split(r"\d", group[1])[0].lower()
            return "User-agent: " + (token if token in ("*", self._agent) else "~")
        return line if _SITEMAP.match(line) else _by_bytes(line)


def _escaped(data: bytes) -> str:
    return _UNPRINTABLE.sub(lambda byte: b"%%%02X" % byte[0][0], data).decode()


def _by_bytes(text: str) -> str:
    """The library reads escapes as UTF-8, which makes most words in GBK equal. These it leaves alone."""
    return _NOT_ASCII.sub(lambda escape: f"%25{escape[1].upper()}", text)


class PasswordProbe:
    """`start` is the source's address: if that refuses, no other page is tried."""

    def __init__(self, start: str, with_password: Ask, as_stranger: Ask) -> None:
        self._start = start
        self._with_password = with_password
        self._as_stranger = as_stranger
        # A refusal keeps its try, so that not even requests under way can exceed the limit.
        self._tries = asyncio.Semaphore(_TRIES)
        self._refusals = 0
        #: The last page that opened in each of the latest folders.
        self._witnesses: dict[str, str] = {}
        self._accepted = self._start_asked = False
        self.refused_at: str | None = None
        """The address after which the password was sent no more."""

    async def ask(self, request: Request) -> Response | None:
        """None once the password has been refused."""
        if not self._accepted:
            await self._tries.acquire()
            if not self._accepted and not self.refused_at:
                return await self._try(request)
            self._tries.release()
        return await self._with_password(request) if self._accepted else None

    async def _try(self, request: Request) -> Response:
        used_up = False
        self._start_asked |= request.url == self._start
        try:
            response = await self._with_password(request)
            if response.status == 401:
                self._refusals += 1
                used_up = self._refusals < _TRIES and request.url != self._start
                if not used_up:
                    await self._decide(request.url)
            elif response.status in _OPENED:
                await self._note(request.url)
            return response
        finally:
            if not used_up:
                self._tries.release()

    async def _note(self, url: str) -> None:
        if url == self._start:
            await self._question(url)  # Mostly this ends the trial, and with it the limit on connections.
            return
        self._witnesses[url.partition("?")[0].rpartition("/")[0]] = url
        if len(self._witnesses) > _MAX_WITNESSES:
            del self._witnesses[next(iter(self._witnesses))]

    async def _decide(self, refused_at: str) -> None:
        while self._witnesses and not self._accepted:
            await self._question(self._witnesses.popitem()[1])
        if not (self._accepted or self._start_asked) and origin_of(self._start) == origin_of(refused_at):
            await self._ask_the_start()
        if not self._accepted:
            self.refused_at = refused_at

    async def _ask_the_start(self) -> None:
        """A crawl that goes on from an earlier one has not come by there."""
        self._start_asked, request = True, Request(self._start, lambda *_: 0)
        response = await self._with_password(request)
        if response.status in _OPENED:
            await self._question(self._start)
        elif response.location and (await self._as_stranger(request)).status == 401:
            self._accepted, self.refused_at = True, None

    async def _question(self, url: str) -> None:
        response = await self._as_stranger(Request(url, lambda *_: 0))
        if response.status in _TURNED_AWAY or response.location:
            self._accepted, self.refused_at = True, None
