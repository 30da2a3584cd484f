"""`/get/ID`: a catalogued file, streamed from its source as an attachment."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, suppress
from urllib.parse import quote

import anyio
import xxhash
from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from xunmi.errors import SourceError, SourceStalled
from xunmi.messages import msg
from xunmi.openfiles import open_file_limit
from xunmi.services.downloads import Download
from xunmi.web.parameters import context_of, entry_id

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})", re.ASCII | re.IGNORECASE)
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f/\\"]')
#: This also covers what cannot time out by itself, such as a folder on a share that hangs.
SECONDS_TO_BEGIN = 20.0
#: And this covers each further read of such a source.
SECONDS_FOR_A_READ = 60.0
# A source may keep a thread waiting for minutes, so downloads have threads that pages do not need.
MAX_OPENING = 200
_OPEN_FILES_FOR_A_DOWNLOAD = 16
OPENING = anyio.CapacityLimiter(min(MAX_OPENING, open_file_limit() // _OPEN_FILES_FOR_A_DOWNLOAD))
# Each transfer has a connection, and those are limited already.
_TRANSFERRING = anyio.CapacityLimiter(math.inf)
# The event loop holds its tasks only weakly.
_beginning: set[asyncio.Task[None]] = set()


class _Attachment(StreamingResponse):
    """Gives the connection to the source back however the response ends."""

    opened: Download

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            # The source has failed, or the reader has left or takes nothing. The response then ends short.
            with suppress(SourceError, OSError):
                await self.stream_response(send)
        finally:
            await run_sync(self.opened.close, limiter=_TRANSFERRING)


async def download(request: Request) -> Response:
    """A thread cannot be interrupted, so the work is a task of its own, which may outlast the request."""
    answer: asyncio.Future[_Attachment] = asyncio.get_running_loop().create_future()
    _beginning.add(task := asyncio.create_task(_begin(request, answer)))
    task.add_done_callback(_beginning.discard)
    try:
        return await asyncio.wait_for(answer, SECONDS_TO_BEGIN)
    except TimeoutError:
        raise SourceStalled(msg("Its server has stopped answering.")) from None


async def _begin(request: Request, answer: asyncio.Future[_Attachment]) -> None:
    """Gives the connection back if `answer` has been cancelled meanwhile."""
    try:
        async with AsyncExitStack() as unless_answered:
            opened = await run_sync(Download, context_of(request), entry_id(request), limiter=OPENING)
            unless_answered.push_async_callback(lambda: run_sync(opened.close, limiter=_TRANSFERRING))
            response = await _respond(request, opened)
            if request.method == "GET" and response.status_code < 300 and not answer.done():
                await run_sync(opened.audit, limiter=_TRANSFERRING)
            if not answer.done():
                response.opened = opened
                answer.set_result(response)
                unless_answered.pop_all()
    except Exception as error:
        if not answer.done():
            answer.set_exception(error)


async def _respond(request: Request, opened: Download) -> _Attachment:
    name = _UNSAFE_IN_A_NAME.sub("_", opened.name)
    plain = name.encode("ascii", "replace").decode().replace("?", "_").replace("%", "_")
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, '')}",
        "ETag": f'"{opened.version}"',
    }
    status, start, length = 200, 0, opened.size
    # Firefox resumes with If-Match, and would join the rest of a new version to the start of the old.
    if not is_among(headers["ETag"], request.headers.get("if-match", "*")):
        return _Attachment(_body(b"", iter(()), 0), 412, {"Content-Length": "0"})
    if is_among(headers["ETag"], request.headers.get("if-none-match", "").replace("W/", "")):
        return _Attachment(_body(b"", iter(()), 0), 304, {"ETag": headers["ETag"]})
    if (size := opened.size) is not None:
        unchanged = request.headers.get("if-range", headers["ETag"]) == headers["ETag"]
        asked = request.headers.get("range", "") if request.method == "GET" and size else ""
        if unchanged and (span := _span(asked, size)):
            status, start, length = 206, span[0], span[1] - span[0]
            headers["Content-Range"] = f"bytes {start}-{span[1] - 1}/{size}"
            if length <= 0:
                status, length, headers["Content-Range"] = 416, 0, f"bytes */{size}"
        headers |= {"Accept-Ranges": "bytes", "Content-Length": str(length)}
    chunks: Iterator[bytes] = iter(()) if request.method == "HEAD" or length == 0 else opened.stream(start)
    # Taken before the headers go out, so that a refusal by the source can still be told as one.
    first = await _next(chunks)
    return _Attachment(
        _body(first, chunks, length, None if opened.can_time_out else SECONDS_FOR_A_READ), status, headers
    )


def unless_cached(request: Request, body: bytes, media_type: str) -> Response:
    """The middleware lets only the browser keep it, which has to ask again before each use."""
    tag = f'"{xxhash.xxh3_64_hexdigest(body)}"'
    if is_among(tag, request.headers.get("if-none-match", "").replace("W/", "")):
        return Response(None, 304, {"ETag": tag})
    return Response(body, 200, {"ETag": tag}, media_type)


def is_among(tag: str, header: str) -> bool:
    return bool({tag, "*"} & {each.strip() for each in header.split(",")})


def _span(header: str, size: int) -> tuple[int, int] | None:
    """The start and the end of one range. Several ranges, or a wrong one, get the whole file."""
    match = _RANGE.fullmatch(header.strip())
    if not match or not (match[1] or match[2]):
        return None
    if not match[1]:
        return max(0, size - int(match[2])), size
    if match[2] and int(match[2]) < int(match[1]):
        return None
    return int(match[1]), min(size, int(match[2] or size) + 1)


async def _body(
    chunk: bytes, chunks: Iterator[bytes], length: int | None, seconds: float | None = None
) -> AsyncIterator[bytes]:
    """Raises TimeoutError once a chunk takes more than `seconds`, and leaves its thread behind."""
    sent = 0
    while chunk:
        yield chunk if length is None else chunk[: length - sent]
        sent += len(chunk)
        if length is not None and sent >= length:
            return
        with anyio.fail_after(seconds):
            chunk = await _next(chunks)


async def _next(chunks: Iterator[bytes]) -> bytes:
    return await run_sync(next, chunks, b"", limiter=_TRANSFERRING, abandon_on_cancel=True)
