"""One HTTP request and its response, within a deadline and a size, or the reason why it failed."""

import asyncio
import os
import re
import socket
import ssl
import zlib
from contextlib import suppress

import aiohttp
from msgspec.structs import replace
from yarl import URL

from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.tls import explain_handshake, may_be_old
from xunmi.model.urls import origin_of, readable, resolve
from xunmi.sources.web import headers as said
from xunmi.sources.web.messages import Request, Response

NO_ANSWER = (aiohttp.ClientError, OSError, ValueError, zlib.error)

# A response gets this long, and one more second for each SLOWEST_RATE bytes that have arrived.
SECONDS_TO_ANSWER = 20.0
SLOWEST_RATE = 20_000
REDIRECTS = (301, 302, 303, 307, 308)
# 203 is a 200 that a proxy has touched.
_WHOLE = (200, 203)
# Reading this much of an unwanted body is cheaper than a new connection.
_WORTH_DRAINING = 64 << 10
# From a server that gives no ranges, a part is read off the whole if it ends within this.
_WORTH_READING_UP_TO = 16 << 20
# aiohttp hands these over as they came. It does the same with "utf-8" or "none", which mean no packing.
_STILL_PACKED = re.compile(r"compress|(?:gzip|deflate|br|zstd)\s*,")


def explain(error: Exception, *, old_tls: bool = False) -> Reason:
    cause = error
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = error.certificate_error
    elif isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error
    if isinstance(cause, TimeoutError):
        return reasons.HTTP_TIMEOUT
    if isinstance(cause, socket.gaierror | UnicodeError):
        return reasons.UNKNOWN_HOST
    if isinstance(cause, ssl.SSLCertVerificationError) and not may_be_old(cause):
        return reasons.UNTRUSTED(words=cause.verify_message)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return reasons.PROXY_STATUS(status=error.status)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return reasons.NO_PROXY
    # While connecting, only a handshake can be cut off.
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(
        cause, ssl.SSLError | ConnectionResetError
    ):
        return explain_handshake(cause, old=old_tls)
    if isinstance(cause, OSError) and cause.strerror:
        return reasons.of_os_error(
            cause, (os.strerror(cause.errno) if cause.errno else cause.strerror).lower()
        )
    if isinstance(error, aiohttp.ClientPayloadError | zlib.error):
        return reasons.BROKEN_BODY
    return reasons.NOT_HTTP


async def exchange(client: aiohttp.ClientSession, request: Request, headers: dict[str, str]) -> Response:
    """Raises one of `NO_ANSWER`."""
    condition = said.condition(request.url, request.validators)
    body = None
    if call := request.call:
        cookies = "; ".join(each["Cookie"] for each in (call.headers, headers) if "Cookie" in each)
        body, headers = call.body, call.headers | headers | ({"Cookie": cookies} if cookies else {})
    async with (
        asyncio.timeout(SECONDS_TO_ANSWER) as deadline,
        client.request(
            "GET" if body is None else "POST",
            URL(request.url, encoded=True),
            data=body,
            headers=headers | condition | _asking(request),
            allow_redirects=False,
        ) as reply,
    ):
        if call and reply.status not in REDIRECTS:
            whole = await _whole(request, reply, deadline)
            outcome = (
                _refusal(request.url, reply) if reply.status >= 300 else Response(request.url, reply.status)
            )
            return replace(outcome, body=whole.body, cut=whole.cut, headers=tuple(reply.headers.items()))
        if reply.status == 304 and condition:
            return Response(request.url, 304)
        if request.offset is not None and reply.status in (*_WHOLE, 206):
            return await _part(request, request.offset, reply, deadline)
        if reply.status in _WHOLE:
            return await _whole(request, reply, deadline)
        await _drain(reply, deadline)
        return _refusal(request.url, reply)


def _asking(request: Request) -> dict[str, str]:
    headers = {}
    # As in a browser: another server learns only the origin, and one without TLS nothing from under TLS.
    if request.referrer and not (request.referrer.startswith("https:") and request.url.startswith("http:")):
        origin = f"{origin_of(request.referrer)}/"
        headers["Referer"] = request.referrer.partition("#")[0] if request.url.startswith(origin) else origin
    if request.offset is not None:
        last = request.offset + request.wanted("", None, None) - 1
        headers |= {"Range": f"bytes={request.offset}-{last}", "Accept-Encoding": "identity"}
    return headers


async def _whole(request: Request, reply: aiohttp.ClientResponse, deadline: asyncio.Timeout) -> Response:
    media_type, charset = said.content_type(reply.headers.get("Content-Type", ""))
    filename = said.filename(reply.headers.get("Content-Disposition"))
    coding = reply.headers.get("Content-Encoding", "").lower()
    length = None if coding else reply.content_length
    name = filename or readable(request.url.partition("?")[0].rpartition("/")[2])
    body, cut = None, False
    if not (limit := request.wanted(name, media_type, length)):
        await _drain(reply, deadline)
    elif coding and _STILL_PACKED.search(coding):
        raise aiohttp.ClientPayloadError
    else:
        body, cut = await _read(reply, limit, deadline)
        if coding == "x-gzip":  # RFC 9110 makes it another name for gzip.
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
            body, cut = unpacker.decompress(body, limit), not unpacker.eof
    robots = said.robots_words(reply.headers.getall("X-Robots-Tag", ()))
    return Response(
        request.url,
        200,
        body=body,
        cut=cut,
        media_type=media_type,
        charset=charset,
        filename=filename,
        size=len(body) if body is not None and not cut else length if (length or 0) < 1 << 62 else None,
        modified=said.moment(reply.headers.get("Last-Modified")),
        validators=said.validators(request.url, reply.headers),
        refresh=said.refresh(request.url, reply.headers.get("Refresh")),
        noindex=bool(robots & {"noindex", "none"}),
        nofollow=bool(robots & {"nofollow", "none"}),
    )


async def _part(
    request: Request, offset: int, reply: aiohttp.ClientResponse, deadline: asyncio.Timeout
) -> Response:
    length = request.wanted("", None, None)
    as_asked = reply.headers.get("Content-Range", "").lower().startswith(f"bytes {offset}-")
    # The range of a packed body counts packed bytes.
    is_packed = re.search("(?i)gzip|deflate|br|zstd", reply.headers.get("Content-Encoding", ""))
    if reply.status == 206 and as_asked and not is_packed:
        return Response(request.url, 206, body=(await _read(reply, length, deadline))[0])
    if reply.status in _WHOLE and offset < _WORTH_READING_UP_TO:
        return Response(request.url, 206, body=(await _read(reply, offset + length, deadline))[0][offset:])
    return Response(request.url, reply.status, reasons.NO_RANGES)


async def _drain(reply: aiohttp.ClientResponse, deadline: asyncio.Timeout) -> None:
    """What the status and the headers say holds also if the unwanted body is broken."""
    if (reply.content_length or _WORTH_DRAINING) < _WORTH_DRAINING:
        with suppress(aiohttp.ClientError):
            await _read(reply, _WORTH_DRAINING, deadline)


async def _read(reply: aiohttp.ClientResponse, limit: int, deadline: asyncio.Timeout) -> tuple[bytes, bool]:
    """The limit counts unpacked bytes, and unpacking stops with the reading."""
    chunks, size = [], 0
    while chunk := await reply.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > limit:
            return b"".join(chunks)[:limit], True
        if not reply.content.at_eof():
            now = asyncio.get_running_loop().time()
            deadline.reschedule(
                min((deadline.when() or 0) + len(chunk) / SLOWEST_RATE, now + SECONDS_TO_ANSWER)
            )
    return b"".join(chunks), False


def _refusal(url: str, reply: aiohttp.ClientResponse) -> Response:
    location = reply.headers.get("Location")
    if reply.status in REDIRECTS and location and (target := resolve(url, said.escaped(location))):
        return Response(url, reply.status, location=target, sets_cookie="Set-Cookie" in reply.headers)
    return Response(
        url, reply.status, reasons.HTTP_STATUS(status=reply.status), wait=said.retry_after(reply.headers)
    )
