"""Commands that open the search to other programs: `xunmi mcp`, and `xunmi box` for other sites."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Option, Typer

from xunmi.cli import count_stopping_as_success
from xunmi.cli.options import Home, Json, open_engine
from xunmi.cli.output import say_result, warn
from xunmi.errors import NotInstalled, UsageError, require
from xunmi.messages import msg
from xunmi.model.users import COMMAND_LINE, Actor

box = Typer(help="Allow other sites to show the search box.", no_args_is_help=True)


def mcp(
    as_user: Annotated[
        str | None, Option("--as", metavar="USER", help="Find only what this user would find.")
    ] = None,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Where Xunmi serves, for the addresses to cite.")
    ] = None,
    home: Home = None,
) -> None:
    """Answer an assistant over MCP on standard input. Without --as, it sees everything."""
    require("mcp", "mcp", NotInstalled)
    from xunmi.mcp.tools import Caller
    from xunmi.model.hit_links import is_followable
    from xunmi.services.viewing import look_up

    if url is not None and not is_followable(url):
        raise UsageError(msg("--url starts with http:// or https://."))
    base = url and url.rstrip("/") + "/"

    def caller() -> Caller:
        if as_user is None:
            return Caller(engine.context(COMMAND_LINE), base)
        viewed = look_up(engine.context(), as_user)
        return Caller(engine.context(Actor(viewed.viewer, viewed.user.name)), base)

    # Standard output is the protocol's alone, and a plugin may print.
    with redirect_stdout(sys.stderr):
        engine = open_engine(home)
    with engine:
        with redirect_stdout(sys.stderr):
            if as_user is not None:
                engine.viewer(as_user, "mcp")  # This refuses an unknown user, and is audited.
            engine.search("寻觅 xunmi", limit=0)  # This brings the index up to date, and mends it.
        from xunmi.mcp.server import serve_stdio

        count_stopping_as_success()
        serve_stdio(caller)


@box.command()
def allow(
    origins: Annotated[list[str], Argument(help="Sites, such as https://www.example.edu.")],
    home: Home = None,
    json: Json = False,
) -> None:
    """Let these sites show the search box. It finds only what is open to everyone."""
    from xunmi.services import origins as allowed

    with open_engine(home) as engine:
        added = allowed.allow(engine.context(), origins)
        lines = [msg("{origin} may show the search box.", origin=origin) for origin in added]
        tag = '<script src="https://SEARCH-SERVER/box.js" async></script>'
        say_result(json, {"allowed": added}, *lines, msg("Put this into its pages: {tag}", tag=tag))
        if allowed.shows_nothing(engine.context()):
            warn(msg("No source is open to everyone, so the box finds nothing yet."))


@box.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List the sites that may show the search box."""
    from xunmi.services.origins import listed

    with open_engine(home) as engine:
        origins = listed(engine.context())
    say_result(json, origins, *(origins or [msg("No site may show the search box.")]))


@box.command()
def remove(
    origin: Annotated[str, Argument(help="An allowed site.")], home: Home = None, json: Json = False
) -> None:
    """Stop a site from showing results in the search box."""
    from xunmi.services import origins as allowed

    with open_engine(home) as engine:
        removed = allowed.remove(engine.context(), origin)
    say_result(json, {"removed": removed}, msg('Removed "{name}".', name=removed))
