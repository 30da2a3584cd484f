"""A watcher for each watched source. What they see goes into the catalog, as an agent's reports do."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from xunmi.catalog import Catalog
from xunmi.errors import LoginRefused, SourceError
from xunmi.model.source import Kind, Source
from xunmi.sources.changes import Changed
from xunmi.sources.folder.watch import Watcher
from xunmi.sources.plugin import watch_share

_log = logging.getLogger(__name__)


class _Watcher(Protocol):
    problem: str | None

    def take(self) -> Changed:
        """Raises LoginRefused once the server has refused the password."""

    def close(self) -> None: ...


def _key(source: Source) -> tuple[int, object]:
    return source.id, source.folder if source.kind == Kind.FOLDER else source.revision


class Watchers:
    def __init__(self, catalog: Catalog, home: Path) -> None:
        self._catalog = catalog
        self._home = home
        self._watchers: dict[tuple[int, object], _Watcher | None] = {}
        self._problems: dict[int, str | None] = {}
        self._unsaved: dict[int, Changed] = {}
        """Kept through an outage of the catalog."""

    def look(self, sources: Mapping[int, Source]) -> None:
        """Call this often, with all the sources there are."""
        watched = {_key(source) for source in sources.values() if self._is_watched(source)}
        for key in self._watchers.keys() - watched:
            if ended := self._watchers.pop(key):
                ended.close()
            self._note(sources.get(key[0]), None)
        for key in watched - self._watchers.keys():
            self._watchers[key] = self._start(sources[key[0]])
        for (id, _), watcher in self._watchers.items():
            if watcher:
                self._pass_on(sources[id], watcher)

    def close(self) -> None:
        for watcher in filter(None, self._watchers.values()):
            watcher.close()

    def _is_watched(self, source: Source) -> bool:
        """A share is watched once a crawl has got in, so that they do not both try a doubtful password."""
        if not source.options.watch or source.kind == Kind.FOLDER:
            return source.options.watch
        has_got_in = source.state.revision == source.revision and not source.status.problem
        return has_got_in or (_key(source) in self._watchers and not source.status.login_refused)

    def _start(self, source: Source) -> _Watcher | None:
        if source.kind == Kind.FOLDER:
            return Watcher(source.folder, str(self._home))
        with suppress(SourceError):  # The next crawl meets the same problem, and reports it.
            return watch_share(source, self._catalog.sources.login(source))
        return None

    def _pass_on(self, source: Source, watcher: _Watcher) -> None:
        changed = self._unsaved.setdefault(source.id, set())
        try:
            changed.update(watcher.take())
        except LoginRefused as error:
            self._catalog.sources.note_refusal(source, error)
        if changed:
            self._catalog.change_events.put(source.id, changed)
            changed.clear()
        self._note(source, watcher.problem)

    def _note(self, source: Source | None, problem: str | None) -> None:
        if source and self._problems.get(source.id, "") != problem:
            self._catalog.agents.note(source.id, None, problem)
            self._problems[source.id] = problem
            if problem:
                _log.warning("%s: %s.", source.name, problem)
