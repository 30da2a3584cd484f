"""Finds out whether a site takes a password, in so few tries that no account is locked out.

A page that opens proves nothing, since it may be open to all. So such a page is asked for once more,
as by a stranger, and the password is right if the stranger is turned away.
"""

import asyncio
from collections.abc import Awaitable, Callable

from xunmi.model.urls import origin_of
from xunmi.sources.web.messages import Request, Response

# More than one, because robots.txt or a stray page may belong to another login. The last is the start's.
MAX_REFUSALS = 4
_TRIES = MAX_REFUSALS - 1
_MAX_OPENED_PAGES = 16
_OPENED = (200, 206, 304)
_TURNED_AWAY = (401, 403, 404)

Ask = Callable[[Request], Awaitable[Response]]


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
        self._opened_pages: dict[str, str] = {}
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
            # Mostly this ends the tries, and with it the limit on connections.
            await self._ask_as_stranger(url)
            return
        self._opened_pages[url.partition("?")[0].rpartition("/")[0]] = url
        if len(self._opened_pages) > _MAX_OPENED_PAGES:
            del self._opened_pages[next(iter(self._opened_pages))]

    async def _decide(self, refused_at: str) -> None:
        while self._opened_pages and not self._accepted:
            await self._ask_as_stranger(self._opened_pages.popitem()[1])
        if not (self._accepted or self._start_asked) and origin_of(self._start) == origin_of(refused_at):
            await self._ask_the_start()
        if not self._accepted:
            self.refused_at = refused_at

    async def _ask_the_start(self) -> None:
        """A crawl that goes on from an earlier one has not come by there."""
        self._start_asked, request = True, Request(self._start, lambda *_: 0)
        response = await self._with_password(request)
        if response.status in _OPENED:
            await self._ask_as_stranger(self._start)
        elif response.location and (await self._as_stranger(request)).status == 401:
            self._accepted, self.refused_at = True, None

    async def _ask_as_stranger(self, url: str) -> None:
        response = await self._as_stranger(Request(url, lambda *_: 0))
        if response.status in _TURNED_AWAY or response.location:
            self._accepted, self.refused_at = True, None
