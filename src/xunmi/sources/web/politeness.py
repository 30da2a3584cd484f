"""How one server is treated: the number and spacing of requests, and its robots.txt (RFC 9309)."""

import asyncio
import re

from protego import Protego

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
        while (wait := self._next_turn - (now := self._loop.time())) > 0:
            await asyncio.sleep(wait)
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
        lines = _escaped(_BYTE_ORDER_MARK.sub(b"", data[:MAX_BYTES])).splitlines()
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
