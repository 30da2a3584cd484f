"""Fetches what a page in the browser asks for, through the session, and keeps what many pages share."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from xunmi.model import reasons
from xunmi.model.urls import origin_of
from xunmi.sources.web.messages import Call, Refusal, Request, Response

MAX_RESOURCE_BYTES = 16 << 20
_MAX_CACHED_BYTES = 64 << 20
_MAX_REDIRECTS = 5
_KEEP_THE_METHOD = (307, 308)
_NOT_READ = ("image/", "video/", "audio/", "font/", "text/event-stream")


class Resources:
    """For one crawl. `get` is the session's, with its address guard, robots.txt, pace and login."""

    def __init__(self, get: Callable[[Request], Awaitable[Response]]) -> None:
        self._get = get
        self._cache: dict[tuple[str, str], asyncio.Task[Response]] = {}
        self._bytes = 0

    async def document_of(self, request: Request) -> Response:
        """The page that a route belongs to. All of its routes share one request."""
        address, _, route = request.url.partition("#")
        fetch = partial(self._get, replace(request, url=address, validators=None))
        response = await (self._cached(("", address), fetch) if request.offset is None else fetch())
        location = response.location
        if location and "#" not in location:
            location = f"{location}#{route}"
        return replace(response, url=request.url, location=location)

    async def load(self, url: str, call: Call, page: str, refusal: Refusal, *, is_shared: bool) -> Response:
        """With its redirects followed, each as if the page had asked for it."""
        fetch = partial(self._follow, url, call, page, refusal)
        return await (self._cached((origin_of(page), url), fetch) if is_shared else fetch())

    def close(self) -> None:
        for task in self._cache.values():
            task.cancel()

    async def _follow(self, url: str, call: Call, referrer: str, refusal: Refusal) -> Response:
        for _ in range(_MAX_REDIRECTS + 1):
            if why := refusal(url):
                return Response(url, forbidden=why)
            response = await self._get(Request(url, _wanted, referrer=referrer, call=call))
            if response.cut:
                return Response(url, problem=reasons.TOO_LARGE(megabytes=MAX_RESOURCE_BYTES >> 20))
            if not (target := (response.location or "").partition("#")[0]):
                return response
            # Another server gets nothing that the page meant for this one, and the guard learns who sent us.
            if origin_of(target) != origin_of(url):
                call, referrer = Call({}), url
            elif response.status not in _KEEP_THE_METHOD:
                call = Call(call.headers)
            url = target
        return Response(url, problem=reasons.REDIRECT_LOOP)

    async def _cached(self, key: tuple[str, str], fetch: Callable[[], Awaitable[Response]]) -> Response:
        async def fetch_and_keep() -> Response:
            response = await fetch()
            self._bytes += len(response.body or b"")
            if self._bytes > _MAX_CACHED_BYTES:
                self._cache, self._bytes = {k: task for k, task in self._cache.items() if not task.done()}, 0
            if response.status != 200:
                self._cache.pop(key, None)
            return response

        if key not in self._cache:
            self._cache[key] = asyncio.create_task(fetch_and_keep())
        return await asyncio.shield(self._cache[key])


def _wanted(name: str, media_type: str | None, size: int | None) -> int:
    return 0 if (media_type or "").startswith(_NOT_READ) else MAX_RESOURCE_BYTES
