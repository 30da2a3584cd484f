"""Runs an ASGI application for one request that aiohttp has parsed."""

import asyncio
from urllib.parse import unquote

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError
from starlette.types import ASGIApp, Message, Scope

MAX_BODY_SECONDS = 60
# A client that takes nothing for this long gives its connection to the source to the next one.
MAX_WRITE_SECONDS = 120
# From this version on, `send` raises OSError once the client has left, so nobody listens for that.
_ASGI = {"version": "3.0", "spec_version": "2.4"}


async def respond(app: ASGIApp, request: web.BaseRequest, client: tuple[str, int]) -> web.StreamResponse:
    exchange = _Exchange(request)
    try:
        await app(_scope(request, client), exchange.receive, exchange.send)
    finally:
        # Ending the connection early is how HTTP says that a transfer has failed.
        if exchange.is_cut_short and request.transport:
            request.transport.abort()
    assert exchange.response is not None
    return exchange.response


def _scope(request: web.BaseRequest, client: tuple[str, int]) -> Scope:
    url = request.rel_url
    return {
        "type": "http",
        "asgi": _ASGI,
        "method": request.method,
        "scheme": request.scheme,
        "path": unquote(url.raw_path),
        "query_string": url.raw_query_string.encode(errors="surrogateescape"),
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
        "client": client,
    }


class _Exchange:
    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self._deadline: float | None = None
        self._start: Message = {}
        self._sent = 0
        self.response: web.StreamResponse | None = None
        self.is_cut_short = False

    async def receive(self) -> Message:
        """A body that is broken or too slow looks to the application like a client that has left."""
        request = self._request
        try:
            if self._deadline is None:
                self._deadline = asyncio.get_running_loop().time() + MAX_BODY_SECONDS
                expects = request.headers.get("Expect", "").lower() == "100-continue"
                if expects and request.version == HttpVersion11 and request.transport:
                    request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            async with asyncio.timeout_at(self._deadline):
                body = await request.content.readany()
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            return {"type": "http.disconnect"}
        return {"type": "http.request", "body": body, "more_body": not request.content.at_eof()}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
            return
        body, more = message.get("body", b""), message.get("more_body", False)
        if self.response is None:
            status = self._start["status"]
            headers = [(name.decode(), value.decode("latin-1")) for name, value in self._start["headers"]]
            headers.append(("Server", "Xunmi"))  # In place of the versions of Python and aiohttp.
            if not more:  # aiohttp sends the head and the body in one write.
                self.response = web.Response(body=body, status=status, headers=headers)
                due = 0 if self._request.method == "HEAD" else self.response.content_length or 0
                self.is_cut_short = len(body) < due
                return
            self.response = web.StreamResponse(status=status, headers=headers)
        self.is_cut_short = True
        async with asyncio.timeout(MAX_WRITE_SECONDS):
            await self.response.prepare(self._request)
            await self.response.write(body)
        self._sent += len(body)
        self.is_cut_short = more or self._sent < (self.response.content_length or 0)
