"""The list of commands."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

from xunmi.cli import (
    alerts,
    answers,
    auth,
    backups,
    indexing,
    maintenance,
    programs,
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
    answers.statistics,
    serving.token, serving.agent, programs.mcp,
)  # fmt: skip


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


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for command in _COMMANDS:
        # A query may start with a minus.
        options = {"ignore_unknown_options": command is searching.search}
        app.command(command.__name__.rstrip("_"), context_settings=options)(command)
    app.add_typer(users.app, name="user")
    app.add_typer(auth.app, name="auth")
    app.add_typer(answers.pin, name="pin")
    app.add_typer(answers.follow, name="follow")
    app.add_typer(programs.box, name="box")
    app.add_typer(semantic.app, name="semantic")
    app.add_typer(alerts.app, name="alerts")
    app.add_typer(backups.app, name="backups")
    app.add_typer(settings.app, name="settings")
    app.add_typer(service.app, name="service")
    return app
