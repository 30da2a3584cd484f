"""`/mcp`. The middleware has identified the token's user; `xunmi.mcp` speaks the protocol."""

from importlib import import_module

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from xunmi.errors import Forbidden, NotInstalled, require
from xunmi.mcp.tools import Caller
from xunmi.messages import msg
from xunmi.model.urls import origin_of
from xunmi.web.parameters import base_of, context_of


class _Exchange(Response):
    """The SDK reads the request's body and sends the answer itself."""

    def __init__(self, caller: Caller) -> None:
        super().__init__()
        self._caller = caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from xunmi.mcp.server import serve_request

        await serve_request(self._caller, scope, receive, send)


async def mcp(request: Request) -> Response:
    base = base_of(request)
    if any(origin.lower() != origin_of(base).lower() for origin in request.headers.getlist("origin")):
        raise Forbidden(msg("A page of another site may not use this address."))
    require("mcp", "mcp", NotInstalled)
    # The first import takes a second, in which searches must go on.
    await run_in_threadpool(import_module, "xunmi.mcp.server")
    return _Exchange(Caller(context_of(request), base))
