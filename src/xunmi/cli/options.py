"""Options that several commands share, and opening the engine that they name."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from xunmi.engine import Engine
    from xunmi.model.source import Source

Home = Annotated[
    Path | None, typer.Option("--home", help="Xunmi's data folder. Default: XUNMI_HOME, or the platform's.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_engine(home: Path | None) -> "Engine":
    from xunmi.engine import Engine

    return Engine(home)


def ask_password(engine: "Engine", address: str, *, again: bool = False) -> str | None:
    """Asks only at a terminal, for an address with a user whose password is not to be had otherwise."""
    import getpass

    from xunmi.services.sources import missing_login

    typed = missing_login(engine.context(), address, retry_refused=again)
    if not typed or not sys.stdin.isatty():
        return None
    return getpass.getpass(f'Password of "{typed.user}" at {typed.address}: ')


def tell_closed_sources(sources: Iterable["Source"]) -> None:
    import shlex

    from xunmi.cli.output import warn
    from xunmi.services.registration import has_been_closed, why_closed

    for source in sources:
        command = f"xunmi add {shlex.quote(source.name)} --audience"
        if source.audience == "admins" and (why := why_closed(source)):
            warn(
                f'"{source.name}" {why}, so its audience is admins: '
                f"only an administrator who has signed in sees it. To open it: {command} intranet"
            )
        elif source.audience != "admins" and has_been_closed(source):
            warn(
                f'Fewer people may read "{source.name}" than when its audience was chosen, so only '
                f"administrators see it. To show it all the same: {command} {shlex.quote(source.audience)}"
            )


def tell_groups_without_members(engine: "Engine", audience: str | None) -> None:
    for group in engine.users.groups_without_members(audience) if audience else ():
        _tell_unknown(f'Nobody is in the group "{group.name}".', group.nearest)


def tell_groups_of_one(engine: "Engine", groups: Iterable[str]) -> None:
    for group in engine.users.unknown_groups(groups):
        _tell_unknown(f'Nobody else is in the group "{group.name}", and no source is for it.', group.nearest)


def _tell_unknown(sentence: str, nearest: str | None) -> None:
    from xunmi.cli.output import warn

    warn(f'{sentence} Did you mean "{nearest}"?' if nearest else sentence)
