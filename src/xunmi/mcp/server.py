"""The tools on the official SDK: over standard input and output, and as stateless streamable HTTP."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import version
from typing import Any

import anyio
import msgspec
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Message, Receive, Scope, Send

from xunmi.errors import XunmiError
from xunmi.mcp import MAX_MESSAGE_BYTES, tools
from xunmi.mcp.tools import TOOLS, Caller
from xunmi.model.users import INTRANET

_Request = ServerRequestContext[Any]
_CALLER = "xunmi.caller"
_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


def _schema(kind: type) -> dict[str, Any]:
    """The protocol wants the object itself at the top, where msgspec has a reference to it."""
    others = msgspec.json.schema_components([kind])[1]
    schema: dict[str, Any] = others.pop(kind.__name__)
    del schema["title"]
    return schema | ({"$defs": others} if others else {})


_LISTED = {
    name: types.Tool(
        name=name,
        title=tool.title,
        description=tool.description,
        input_schema=_schema(tool.arguments),
        output_schema=_schema(tool.answer),
        annotations=_READ_ONLY,
    )
    for name, tool in TOOLS.items()
}


def _answer(who: Callable[[], Caller], name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    caller = None
    try:
        answer = tools.call(caller := who(), name, arguments)
    except XunmiError as error:
        said = error.told_to(insider=not caller or INTRANET in caller.context.actor.viewer.audiences)
        return types.CallToolResult(content=[types.TextContent(text=said)], is_error=True)
    return types.CallToolResult(
        content=[types.TextContent(text=msgspec.json.encode(answer).decode())],
        structured_content=msgspec.to_builtins(answer),
    )


def _server(who: Callable[[_Request], Caller]) -> Server[Any]:
    async def list_tools(request: _Request, parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(_LISTED.values()))

    async def call_tool(request: _Request, asked: types.CallToolRequestParams) -> types.CallToolResult:
        if asked.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. The tools are {', '.join(TOOLS)}.")
        return await anyio.to_thread.run_sync(
            _answer, lambda: who(request), asked.name, asked.arguments or {}
        )

    server: Server[Any] = Server(
        "xunmi",
        title="Xunmi",
        version=version("xunmi"),
        instructions=tools.INSTRUCTIONS,
        get_tool_input_schema=lambda name: _LISTED[name].input_schema if name in _LISTED else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # By default it traces every call for OpenTelemetry.
    return server


def serve_stdio(who: Callable[[], Caller]) -> None:
    """Until standard input ends. `who` is asked for each call, so that a change of rights acts at once."""

    async def serve() -> None:
        server = _server(lambda _: who())
        async with stdio_server() as (reading, writing):
            with redirect_stdout(sys.stderr):  # A plugin may print.
                await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)


def _caller_in(request: _Request) -> Caller:
    assert request.request is not None
    caller: Caller = request.request.scope[_CALLER]
    return caller


@cache
def _http_server() -> Server[Any]:
    return _server(_caller_in)


async def serve_request(caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
    """One POST, whose sender has been identified. Nothing is kept for the next."""
    is_read = False

    async def receive_body() -> Message:
        """The SDK asks on after the body, to hear of a disconnection, which our server never reports."""
        nonlocal is_read
        if is_read:
            await anyio.sleep_forever()
        message = await receive()
        is_read = message["type"] == "http.request" and not message.get("more_body")
        return message

    manager = StreamableHTTPSessionManager(
        _http_server(), json_response=True, stateless=True, max_request_body_size=MAX_MESSAGE_BYTES
    )
    async with manager.run():
        await manager.handle_request({**scope, _CALLER: caller}, receive_body, send)
