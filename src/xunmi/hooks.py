"""What a plugin can do. docs/plugins.md has an example of each.

A hook that changes a value is called in each plugin in turn, on what the one before returned; None
leaves the value as it is. A plugin's function may leave out arguments that it does not need.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

import pluggy
from msgspec import Struct

from xunmi.model.content import Record
from xunmi.model.entry import Entry
from xunmi.model.providers import Flow, Group, Person, ProviderSettings, Style
from xunmi.model.results import Results
from xunmi.model.source import Kind, Login, Source
from xunmi.settings import Settings

__all__ = [
    "Flow",
    "Group",
    "IndexEngine",
    "Kind",
    "Person",
    "ProviderKind",
    "Record",
    "ResultFormat",
    "SourceProtocol",
    "Store",
    "hookimpl",
]

hookimpl = pluggy.HookimplMarker("xunmi")
_spec = pluggy.HookspecMarker("xunmi")


class SourceProtocol(Struct, frozen=True):
    schemes: tuple[str, ...]
    kind: Kind
    open: Callable[[Source, Login | None, Path], Any] | None = None
    """Also gets the home. Gives a `sources.tree.Tree`, or for `Kind.RECORDS` an iterable of `Record`s."""


class Store(Protocol):
    """Gets every change after the catalog and before the index. After a crash it may get one again."""

    def put(self, records: Sequence[Record]) -> None:
        """New or changed entries. `Record.id` identifies one for as long as it exists."""

    def delete(self, ids: Sequence[int]) -> None: ...


class IndexEngine(Struct, frozen=True):
    scheme: str
    open: Callable[[Settings, Path, int], Any]
    """From the settings, the home and a number that no other catalog has to an `index.Index`."""


class ResultFormat(Struct, frozen=True):
    name: str
    media_type: str
    render: Callable[[Results], bytes]


class ProviderKind(Struct, frozen=True):
    name: str
    style: Style
    open: Callable[[ProviderSettings, str], Any]
    """Also gets the secret. Gives a `Directory`, `Redirector` or `HeaderReader` of `model.providers`, as
    `style` says. It must not wait for anything, and what it gives is called from several threads."""
    settings: tuple[str, ...] = ()
    """Which of `user`, `authority`, `base`, `name_from` and `groups_from` it takes."""


@_spec
def xunmi_protocols() -> Iterable[SourceProtocol] | None:
    """Kinds of address that can be added as sources."""


@_spec
def xunmi_normalize_url(url: str) -> str | None:
    """Changes each web address that a crawl finds. Must leave its own results as they are."""


@_spec
def xunmi_filter_url(url: str) -> str | None:
    """The reason, as a clause, why a web address or a file is to be skipped."""


@_spec
def xunmi_crawl_priority(url: str, depth: int) -> float | None:
    """By how many links nearer to the start a web address should count in the order of fetching."""


@_spec
def xunmi_parsers() -> Iterable[Any] | None:
    """`extract.formats.Parser`s, which go before the built-in ones."""


@_spec
def xunmi_document(document: Any, name: str) -> Any | None:
    """Changes an `extract.document.Document` before it is stored and indexed."""


@_spec
def xunmi_segment(text: str) -> list[str] | None:
    """Cuts Chinese text into pieces that join up to it again, in queries and in the best hits."""


@_spec
def xunmi_static_score(entry: Entry) -> float | None:
    """Is added to the factor, about 1.4, by which all of the entry's scores are multiplied."""


@_spec
def xunmi_rewrite_query(query: str, mode: str) -> str | None:
    """Changes a query before it is parsed."""


@_spec
def xunmi_rescore(score: float, entry: Entry, query: str) -> float | None:
    """Changes the score of each of the first 100 matches, when they are sorted by relevance."""


@_spec
def xunmi_stores(home: Path) -> Iterable[Store] | None:
    """Further places that receive every entry."""


@_spec
def xunmi_engines() -> Iterable[IndexEngine] | None:
    """Index engines, of which the `index` setting chooses one."""


@_spec
def xunmi_result_formats() -> Iterable[ResultFormat] | None:
    """What `format=` in the API and `--format` in the command can ask for."""


@_spec
def xunmi_providers() -> Iterable[ProviderKind] | None:
    """Kinds of sign-in provider that can be added."""
