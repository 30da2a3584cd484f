"""Xunmi: one search box over web sites, FTP servers and folders.

with xunmi.Engine(home) as engine:
    engine.add("./docs")
    engine.crawl()
    print(engine.search("预算").total)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from xunmi.errors import HomeError, QueryError, SourceError, UsageError, XunmiError

if TYPE_CHECKING:
    from xunmi.engine import Engine
    from xunmi.hooks import hookimpl
    from xunmi.model.results import Hit, Results
    from xunmi.model.status import Report
    from xunmi.model.users import Viewer

__all__ = [
    "Engine",
    "Hit",
    "HomeError",
    "QueryError",
    "Report",
    "Results",
    "SourceError",
    "UsageError",
    "Viewer",
    "XunmiError",
    "hookimpl",
]

# Loaded on first use, so that workers and `xunmi --help` start quickly.
_LAZY = {"Engine": "engine", "hookimpl": "hooks", "Report": "model.status", "Viewer": "model.users"}
_LAZY |= dict.fromkeys(("Hit", "Results"), "model.results")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'xunmi' has no attribute {name!r}")
        return getattr(import_module(f"xunmi.{_LAZY[name]}"), name)
