"""What several commands share: options, the engine, prompts for secrets, and warnings about who sees what."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xunmi.cli.output import localized, warn
from xunmi.messages import msg, sentences

if TYPE_CHECKING:
    from xunmi.engine import Engine
    from xunmi.model.source import Source

Home = Annotated[
    Path | None, typer.Option("--home", help="Xunmi's data folder. Default: XUNMI_HOME, or the platform's.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Leave background tasks to xunmi serve.")]
AsUser = Annotated[
    str | None, typer.Option("--as", metavar="USER", help="Find only what this user would find.")
]
Number = Annotated[int, typer.Argument(help="Its number in the list.")]
Text = str | None


def open_engine(home: Path | None) -> "Engine":
    from xunmi.engine import Engine

    return Engine(home)


def update_index(engine: "Engine") -> None:
    """Before a service searches it. An engine's first search brings it up to date, and mends it."""
    engine.search("xunmi", limit=0)


def given_password() -> str | None:
    from xunmi.services.registration import PASSWORD_VARIABLE

    return os.environ.get(PASSWORD_VARIABLE)


def ask_secret(prompt: str) -> str | None:
    """None unless there is a terminal."""
    import getpass

    return getpass.getpass(localized(prompt)) if sys.stdin.isatty() else None


def ask_password_of(user: str | None, address: str) -> str | None:
    return ask_secret(msg('Password of "{user}" at {address}: ', user=user, address=address))


def ask_password(
    engine: "Engine", address: str, user: str | None = None, *, again: bool = False
) -> str | None:
    """Asks only at a terminal, for an address with a user whose password is not to be had otherwise."""
    from xunmi.services.sources import missing_login

    typed = missing_login(engine.context(), address, user, retry_refused=again)
    return ask_password_of(typed.user, typed.address) if typed else None


def tell_closed_sources(sources: Iterable["Source"]) -> None:
    import shlex

    from xunmi.services.registration import has_been_closed, why_closed

    for source in sources:
        command = f"xunmi add {shlex.quote(source.name)} --audience"
        if source.audience == "admins" and (why := why_closed(source)):
            warn(
                msg(
                    '"{name}" {why}, so its audience is admins: only an administrator who has signed in '
                    "sees it. To open it to a group: {command} GROUP. With {command} intranet, anybody on "
                    "the inside network can search and download {what}, without signing in.",
                    name=source.name,
                    why=why,
                    what=msg("what its password protects") if source.needs_login else msg("its files"),
                    command=command,
                )
            )
        elif source.audience != "admins" and has_been_closed(source):
            warn(
                msg(
                    'Fewer people may read "{name}" than when its audience was chosen, so only '
                    "administrators see it, and users who could open its files. "
                    "To show it all the same: {command} {audience}",
                    name=source.name,
                    command=command,
                    audience=shlex.quote(source.audience),
                )
            )


def tell_groups_without_members(engine: "Engine", audience: str | None) -> None:
    for group in engine.users.groups_without_members(audience) if audience else ():
        _tell_unknown(msg('Nobody is in the group "{name}".', name=group.name), group.nearest)


def tell_groups_of_one(engine: "Engine", groups: Iterable[str]) -> None:
    for group in engine.users.unknown_groups(groups):
        alone = msg('Nobody else is in the group "{name}", and no source is for it.', name=group.name)
        _tell_unknown(alone, group.nearest)


def _tell_unknown(sentence: str, nearest: str | None) -> None:
    warn(sentences(sentence, msg('Did you mean "{nearest}"?', nearest=nearest) if nearest else ""))
