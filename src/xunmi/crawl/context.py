"""One crawl of one source: what it works with, and what it has done so far."""

import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import Edit, edit
from xunmi.messages import msg
from xunmi.model.source import CrawlState, Source
from xunmi.model.status import Progress, Report, unwatched
from xunmi.plugins import Plugins
from xunmi.settings import Settings
from xunmi.workers import Workers

# Failures are all counted, and this many are named in the report.
_MAX_NOTES = 5
_JUDGING_HOOKS = ("xunmi_parsers", "xunmi_filter_url", "xunmi_normalize_url", "xunmi_document")


@dataclass(frozen=True)
class CrawlContext:
    home: Path
    settings: Settings
    catalog: Catalog
    workers: Workers
    plugins: Plugins


@dataclass(frozen=True)
class CrawlRequest:
    everything: bool = True
    """Otherwise only what was left unfinished and what change events name."""
    accept_removals: bool = False
    """Those that were held before this crawl. What it finds gone besides is judged as ever."""
    scheduled: bool = False
    """Nobody asked for this crawl just now, so pages that seldom change may be left for a later one."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass
class CrawlRun:
    crawl_context: CrawlContext
    source: Source
    report: Report
    progress: Progress = unwatched
    stopped: Callable[[], bool] = lambda: False
    request: CrawlRequest = field(default_factory=CrawlRequest)
    state: CrawlState = field(init=False)
    accepted: frozenset[int] = frozenset()
    """The ids of the entries whose removal an administrator has agreed to."""

    def __post_init__(self) -> None:
        self.state = self.source.state
        self.catalog, self.plugins = self.crawl_context.catalog, self.crawl_context.plugins
        self.entries = self.catalog.entries
        self._fingerprint = self.plugins.fingerprint(*_JUDGING_HOOKS)
        if encoding := self.source.options.encoding:  # It decides what some files say, as a parser does.
            self._fingerprint += f" encoding={encoding}"
        if self.request.accept_removals and self.source.status.held:
            doubted = (entry.id for entry in self.entries.to_recheck(self.source.id))
            self.accepted = frozenset((*self.entries.vanished(self.source.id), *doubted))

    @property
    def rules_changed(self) -> bool:
        """Since the entries were last judged."""
        return (self.state.revision, self.state.plugins) != (self.source.revision, self._fingerprint)

    @property
    def plugins_changed(self) -> bool:
        return self.state.plugins not in ("", self._fingerprint)

    @property
    def owes_everything(self) -> bool:
        """A request that is taken up again, after its worker has died, only finishes what is due."""
        return self.request.everything and self.state.full_request_id != self.request.id

    def note_everything_due(self, edit: Edit) -> None:
        if self.request.everything:
            self.remember(edit, full_request_id=self.request.id)

    def begin_pass(self, edit: Edit) -> None:
        """Everything has been judged by the rules as they are now, or is due to be."""
        self.remember(edit, unfinished=True, revision=self.source.revision, plugins=self._fingerprint)

    def edit(self) -> AbstractContextManager[Edit]:
        return edit(self.catalog, self.source)

    def remember(self, edit: Edit, **changes: object) -> None:
        if (state := replace(self.state, **changes)) != self.state:
            self.state = state
            edit.remember(state)

    def tick(self) -> None:
        """Show the progress, and give way if asked to. All that was stored so far stays."""
        self.progress(self.report)
        if self.stopped():
            raise InterruptedError

    def fail(self, what: str, why: str) -> None:
        self.report.failed += 1
        if len(self.report.notes) < _MAX_NOTES:
            self.report.notes.append(msg("{what}: {why}", what=what, why=why))
