"""The list of commands."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

from xunmi.cli import (
    alerts,
    auth,
    backups,
    box,
    following,
    indexing,
    maintenance,
    pins,
    searching,
    semantic,
    service,
    serving,
    settings,
    sources,
    users,
)
from xunmi.cli.options import Home

_COMMANDS: tuple[Callable[..., None], ...] = (
    serving.serve, sources.add, sources.sources, sources.remove, indexing.crawl,
    searching.search, searching.ls, searching.why, searching.analyze, indexing.dictionary, indexing.synonyms,
    indexing.import_, maintenance.export, maintenance.plugins, indexing.reindex, indexing.hide,
    maintenance.doctor, maintenance.backup, maintenance.restore, maintenance.move,
    pins.statistics, serving.token, serving.agent, serving.mcp,
)  # fmt: skip
_GROUPS = {
    "user": users.app,
    "auth": auth.app,
    "pin": pins.app,
    "follow": following.app,
    "box": box.app,
    "semantic": semantic.app,
    "alerts": alerts.app,
    "backups": backups.app,
    "settings": settings.app,
    "service": service.app,
}


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"xunmi {version('xunmi')}")
        raise typer.Exit


def _root(
    home: Home = None,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Search web sites, FTP servers and folders, in Chinese and English. Start with: xunmi serve ./docs"""
    if home:
        os.environ["XUNMI_HOME"] = str(home)


def build_app(first_word: str = "") -> typer.Typer:
    """If `first_word` names a command, it has only that one: typer takes long to prepare them all."""
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    commands = {command.__name__.rstrip("_"): command for command in _COMMANDS}
    names = [*commands, *_GROUPS]
    for name in [first_word] if first_word in names else names:
        if name in _GROUPS:
            app.add_typer(_GROUPS[name], name=name)
        else:
            # A query may start with a minus.
            app.command(name, context_settings={"ignore_unknown_options": name == "search"})(commands[name])
    return app
