"""Accepts the connections of one serving process, and hands them to aiohttp with its limits set.

aiohttp bounds the size of a request's head and the time until it is complete. The number of connections is
bounded here: when a new one finds no room, the client that has the most loses one. So a client that opens
thousands only displaces its own, and a proxy may use all the room while nobody else needs it.
"""

import asyncio
import logging
import socket
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError
from starlette.types import ASGIApp, Message, Scope

from xunmi.openfiles import open_file_limit

# The longest query takes 12 KB in an address, and 20 KB in the link that leads back to it after signing in.
MAX_REQUEST_LINE = 64 << 10
MAX_HEADERS, MAX_HEADER_BYTES = 64, 16 << 10
MAX_HEAD_SECONDS = 15
"""For the TLS handshake, and from then or from the last response until a request's head is complete."""
MAX_CONNECTIONS = 1000
_SHARE_OF_OPEN_FILES = 1 / 4
_SECONDS_AFTER_A_FAILED_ACCEPT = 0.05
# Waiting for the loop after every connection would cost 0.1 ms more for each.
_ACCEPTED_AHEAD = 2

_log = logging.getLogger(__name__)
# aiohttp would log each malformed request, with a traceback.
_log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))

MAX_BODY_SECONDS = 60
# A client that takes nothing for this long gives its connection to the source to the next one.
MAX_WRITE_SECONDS = 120
# From this version on, `send` raises OSError once the client has left, so nobody listens for that.
_ASGI = {"version": "3.0", "spec_version": "2.4"}


@dataclass(slots=True)
class _Connection:
    socket: socket.socket
    address: tuple[str, int]
    client: str
    last_used: float
    busy: bool = False


class Connections:
    """Make it and call it on the event loop. `client_key` says which addresses count as one client."""

    def __init__(self, tls: ssl.SSLContext | None, client_key: Callable[[str], str]) -> None:
        self._loop = asyncio.get_running_loop()
        self._tls = tls
        self._client_key = client_key
        self._limit = min(MAX_CONNECTIONS, int(open_file_limit() * _SHARE_OF_OPEN_FILES))
        self._open: dict[web.RequestHandler, _Connection] = {}
        self._handshakes: set[asyncio.Task[None]] = set()

    def serve(self, listener: socket.socket, app: ASGIApp) -> None:
        """From now on, until the listener is closed."""

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            if not (connection := self._open.get(request.protocol)):
                return web.Response(status=503)  # It was dropped while this request waited.
            connection.busy = True
            try:
                return await respond(app, request, connection.address)
            finally:
                connection.busy, connection.last_used = False, time.monotonic()

        server = web.Server(
            handle,
            max_line_size=MAX_REQUEST_LINE,
            max_headers=MAX_HEADERS,
            max_field_size=MAX_HEADER_BYTES,
            keepalive_timeout=MAX_HEAD_SECONDS,
            auto_decompress=False,
            access_log=None,
            logger=_log,
        )
        threading.Thread(target=self._accept, args=(listener, server), name="accept", daemon=True).start()

    def _accept(self, listener: socket.socket, server: web.Server) -> None:
        """The listener is shared between processes, so it stays out of the event loop.

        On Windows a socket can join only one process's completion port. And of the threads that block here,
        the system wakes one for each connection, which spreads them over the processes.
        """
        admitted = threading.Semaphore(_ACCEPTED_AHEAD)
        while listener.fileno() != -1:
            try:
                accepted, address = listener.accept()
            except OSError:  # The client has left already, or no file can be opened just now.
                time.sleep(_SECONDS_AFTER_A_FAILED_ACCEPT)
                continue
            connection = _Connection(accepted, address[:2], self._client_key(address[0]), time.monotonic())
            self._loop.call_soon_threadsafe(self._admit, connection, server, admitted.release)
            admitted.acquire()  # While the loop is busy, the next connection is another process's.

    def _admit(self, connection: _Connection, server: web.Server, done: Callable[[], None]) -> None:
        try:
            if len(self._open) >= self._limit:
                self._make_room()
            self._open[handler := server()] = connection
            handshake = self._loop.create_task(self._connect(connection.socket, handler))
            self._handshakes.add(handshake)
            handshake.add_done_callback(self._handshakes.discard)
        finally:
            done()

    async def _connect(self, accepted: socket.socket, handler: web.RequestHandler) -> None:
        seconds = MAX_HEAD_SECONDS if self._tls else None
        try:
            await self._loop.connect_accepted_socket(
                lambda: handler, accepted, ssl=self._tls, ssl_handshake_timeout=seconds
            )
        except OSError:
            accepted.close()

    def _make_room(self) -> None:
        self._open = {handler: each for handler, each in self._open.items() if each.socket.fileno() != -1}
        if len(self._open) >= self._limit:
            counts = Counter(each.client for each in self._open.values())
            handler, dropped = min(
                self._open.items(),
                key=lambda item: (-counts[item[1].client], item[1].busy, item[1].last_used),
            )
            del self._open[handler]
            with suppress(OSError):  # Its transport then closes it, even in the middle of a TLS handshake.
                dropped.socket.shutdown(socket.SHUT_RDWR)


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
        "server": request.get_extra_info("sockname"),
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
