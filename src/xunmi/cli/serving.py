"""Commands that keep running: the server, the agent, and the server for an assistant."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from xunmi.cli import count_stopping_as_success, on_stopping
from xunmi.cli.options import (
    AsUser,
    Home,
    Json,
    ask_password,
    open_engine,
    tell_closed_sources,
)
from xunmi.cli.output import say, say_result
from xunmi.cli.progress import Display, summarize
from xunmi.errors import NotInstalled, UsageError, require
from xunmi.messages import msg

if TYPE_CHECKING:
    from xunmi.model.status import Report

TOKEN_VARIABLE = "XUNMI_TOKEN"


def serve(
    sources: Annotated[list[str] | None, Argument(help="Addresses or folders to add first.")] = None,
    listen: Annotated[str, Option(metavar="HOST:PORT", help="The internal listener.")] = "127.0.0.1:8420",
    public_listen: Annotated[
        str | None, Option(metavar="HOST:PORT", help="A listener that shows only sources for everyone.")
    ] = None,
    home: Home = None,
) -> None:
    """Serve the search page, and keep every source fresh in the background."""
    from xunmi.cli.unattended import run_as_service
    from xunmi.services.accounts import new_setup_key
    from xunmi.services.sources import add_all, all_sources
    from xunmi.web.server import Server, remove_temporary_files

    run_as_service()
    on_stopping.append(remove_temporary_files)
    with open_engine(home) as engine, Server(engine, listen, public_listen) as server, Display() as display:
        passwords = {source: ask_password(engine, source) for source in sources or ()}
        added = add_all(engine.context(), passwords)
        server.start()
        # Once it has said that it serves, only the scheduler uses the catalog, and that outlasts an outage.
        key, existing = new_setup_key(engine.context()), all_sources(engine.context())
        say(_serving_at(*server.urls))
        if key:
            link = server.setup_url(key)
            say(msg("Open this link, once, to become its administrator: {setup_url}", setup_url=link))
        if not existing:
            say(msg("There are no sources yet. Add one, also while this runs, with: xunmi add ./docs"))
        tell_closed_sources(existing)
        sys.stdout.flush()

        def finished(report: "Report", whole: bool) -> None:
            display.end(report.source)
            if whole or not report.ok:
                summarize(report)

        engine.run_scheduler(added, display, finished, server.keep_alive)


def _serving_at(internal: str, public: str = "") -> str:
    if not public:
        return msg("Xunmi is serving at {internal}", internal=internal)
    return msg(
        "Xunmi is serving at {internal} and, to the public, at {public}", internal=internal, public=public
    )


def token(
    name: Annotated[str, Argument(help="An FTP source's name.")], home: Home = None, json: Json = False
) -> None:
    """Print a new token for a source's agent. The one before it stops working."""
    with open_engine(home) as engine:
        issued = engine.token(name)
    say_result(json, {"source": name, "token": issued}, issued)


def agent(
    folder: Annotated[Path, Argument(help="The folder that the FTP source starts at, on this machine.")],
    server: Annotated[str, Option(metavar="URL", help="Where Xunmi serves.")],
    source: Annotated[str, Option(metavar="NAME", help="The FTP source's name there.")],
    token_file: Annotated[Path | None, Option(help="Read the token from this file instead.")] = None,
) -> None:
    """Run on a file server, to tell Xunmi of each change at once. Needs its token in XUNMI_TOKEN."""
    from xunmi.agent import run_agent
    from xunmi.cli.unattended import run_as_service
    from xunmi.model.decoding import read_text

    secret = (read_text(token_file) if token_file else os.environ.get(TOKEN_VARIABLE, "")).strip()
    if not secret or not secret.isascii() or not secret.isprintable():
        raise UsageError(
            msg(
                "Put the agent's token in {variable}. On the server, get it with: xunmi token {source}",
                variable=TOKEN_VARIABLE,
                source=source,
            )
        )
    run_as_service()
    run_agent(str(folder), server, source, secret)


def mcp(
    as_user: AsUser = None,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Where Xunmi serves, for the addresses to cite.")
    ] = None,
    home: Home = None,
) -> None:
    """Answer an assistant over MCP on standard input. Without --as, it sees everything."""
    from xunmi.model.users import Actor

    require("mcp", "mcp", NotInstalled)
    from xunmi.mcp.tools import Caller
    from xunmi.model.hit_links import is_followable
    from xunmi.services.viewing import look_up

    if url is not None and not is_followable(url):
        raise UsageError(msg("--url starts with http:// or https://."))
    base = url and url.rstrip("/") + "/"

    def caller() -> Caller:
        if as_user is None:
            return Caller(engine.context(), base)
        viewed = look_up(engine.context(), as_user)
        return Caller(engine.context(Actor(viewed.viewer, viewed.user.name)), base)

    # Standard output is the protocol's alone, and a plugin may print.
    with redirect_stdout(sys.stderr):
        engine = open_engine(home)
    with engine:
        with redirect_stdout(sys.stderr):
            if as_user is not None:
                engine.viewer(as_user, "mcp")  # This refuses an unknown user, and is audited.
            engine.search("寻觅 xunmi", limit=0)  # This updates the index, and loads the segmenter.
        from xunmi.mcp.server import serve_stdio

        count_stopping_as_success()
        serve_stdio(caller)
