"""Keeps a watcher on each source that has `--watch`, and passes on what they see as change events."""

import logging
from collections.abc import Mapping
from pathlib import Path

from xunmi.catalog import Catalog
from xunmi.model.source import Source
from xunmi.sources.folder.watch import Watcher

_log = logging.getLogger(__name__)


class Watchers:
    def __init__(self, catalog: Catalog, home: Path) -> None:
        self._catalog = catalog
        self._home = home
        self._watchers: dict[tuple[int, str], Watcher] = {}
        self._problems: dict[int, str | None] = {}
        self._unsaved: dict[int, set[bytes | None]] = {}
        """Kept through an outage of the catalog."""

    def look(self, sources: Mapping[int, Source]) -> None:
        """Call this often, with all the sources there are."""
        watched = {(source.id, source.folder) for source in sources.values() if source.options.watch}
        for key in self._watchers.keys() - watched:
            self._watchers.pop(key).close()
            self._note(sources.get(key[0]), None)
        for key in watched - self._watchers.keys():
            self._watchers[key] = Watcher(key[1], str(self._home))
        for (id, _), watcher in self._watchers.items():
            changed = self._unsaved.setdefault(id, set())
            changed.update(watcher.take())
            if changed:
                self._catalog.change_events.put(id, changed)
                changed.clear()
            self._note(sources[id], watcher.problem)

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.close()

    def _note(self, source: Source | None, problem: str | None) -> None:
        if source and self._problems.get(source.id, "") != problem:
            self._catalog.agents.note(source.id, None, problem)
            self._problems[source.id] = problem
            if problem:
                _log.warning("%s: %s.", source.name, problem)
