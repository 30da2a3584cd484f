"""`xunmi box`: the other sites that may show the search box."""

from typing import Annotated

from typer import Argument, Typer

from xunmi.cli.options import Home, Json, open_engine
from xunmi.cli.output import say_result, warn
from xunmi.messages import msg

app = Typer(help="Allow other sites to show the search box.", no_args_is_help=True)


@app.command()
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


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """List the sites that may show the search box."""
    from xunmi.services.origins import listed

    with open_engine(home) as engine:
        origins = listed(engine.context())
    say_result(json, origins, *(origins or [msg("No site may show the search box.")]))


@app.command()
def remove(
    origin: Annotated[str, Argument(help="An allowed site.")], home: Home = None, json: Json = False
) -> None:
    """Stop a site from showing results in the search box."""
    from xunmi.services import origins as allowed

    with open_engine(home) as engine:
        removed = allowed.remove(engine.context(), origin)
    say_result(json, {"removed": removed}, msg('Removed "{name}".', name=removed))
