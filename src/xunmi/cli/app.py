"""The list of commands."""

import os
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from xunmi.cli.options import Home

# Each name with its module, which is loaded only if it is needed. A group is its module's `app`.
_COMMANDS = {
    "serve": "serving", "add": "sources", "sources": "sources", "remove": "sources", "crawl": "indexing",
    "search": "searching", "ls": "searching", "why": "searching", "analyze": "searching",
    "dictionary": "indexing", "synonyms": "indexing", "import": "indexing", "export": "maintenance",
    "plugins": "maintenance", "reindex": "indexing", "hide": "indexing", "doctor": "maintenance",
    "backup": "maintenance", "restore": "maintenance", "move": "maintenance", "statistics": "pins",
    "token": "serving", "agent": "serving", "mcp": "serving",
}  # fmt: skip
_GROUPS = {
    "user": "users", "auth": "auth", "pin": "pins", "follow": "following", "box": "box",
    "semantic": "semantic", "alerts": "alerts", "backups": "backups", "settings": "settings",
    "service": "service",
}  # fmt: skip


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
    modules = _COMMANDS | _GROUPS
    for name in [first_word] if first_word in modules else modules:
        module = import_module(f"xunmi.cli.{modules[name]}")
        found = module.app if name in _GROUPS else getattr(module, name + "_" * iskeyword(name))
        if first_word == "--help":  # It shows only what each is for.
            app.command(name, help=found.info.help if name in _GROUPS else found.__doc__)(lambda: None)
        elif name in _GROUPS:
            app.add_typer(found, name=name)
        else:
            # A query may start with a minus.
            app.command(name, context_settings={"ignore_unknown_options": name == "search"})(found)
    return app
