"""Counting a source's entries: by their state, by their reason, and by the rules that match them.

A small source is counted when somebody asks. `serve` counts the others after they have changed.
"""

import time
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.crawl.rules import count_matches
from xunmi.model import reasons
from xunmi.model.entry import SEARCHABLE, State
from xunmi.model.reasons import StoredReason
from xunmi.model.source import TREES, Source
from xunmi.model.status import Census
from xunmi.services import Context, admin_only

MAX_COUNTED_AT_ONCE = 20_000
_MIN_KEPT, _MAX_REASONS, _MAX_GROUPS = 1000, 50, 1000
# Counting may have a fiftieth of the time.
_REST_FACTOR, _MIN_SECONDS_OF_REST = 50, 5.0
_WANTED = (State.READ, State.NAMED, State.WAITING, State.FAILED)

Groups = list[tuple[str, StoredReason | None, int]]
"""How many entries have each state and reason."""


@admin_only
def census(context: Context, source: Source, *, with_rules: bool = False) -> Census:
    """That of a large source may be some seconds old, and may lack the rules that are new."""
    catalog = context.catalog
    changes, kept = catalog.censuses.read(source.id)
    if kept and (kept.changes == changes or kept.entries > MAX_COUNTED_AT_ONCE):
        found = replace(kept, is_behind=kept.changes != changes)
    else:
        found = _counted(source, catalog.entries.census(source.id), changes, kept)
    is_quick = found.entries <= MAX_COUNTED_AT_ONCE
    return _with_rules(catalog, source, found) if with_rules and is_quick else found


@admin_only
def exact_census(context: Context, source: Source) -> tuple[Census, Groups]:
    """With the rules. It is never behind: a source that has changed is counted now, however large."""
    catalog = context.catalog
    changes, kept = catalog.censuses.read(source.id)
    groups = (kept and kept.changes == changes and kept.groups) or catalog.entries.census(source.id)
    found = _counted(source, groups, changes, kept)
    return _with_rules(catalog, source, found) if found.entries <= MAX_COUNTED_AT_ONCE else found, groups


@admin_only
def rule_matches(context: Context, source: Source) -> dict[str, int]:
    """Counted now, however long it takes."""
    return _with_rules(context.catalog, source, Census()).rules


def _counted(source: Source, groups: Groups, changes: int, kept: Census | None) -> Census:
    def is_folder(state: str, reason: StoredReason | None) -> bool:
        is_unexplained = reason is None or reasons.INCOMPLETE_LISTING.matches(reason)
        return source.kind in TREES and state == State.NAMED and is_unexplained

    explained = [(state, reason, count) for state, reason, count in groups if reason]
    return Census(
        changes=changes,
        moment=time.time(),
        entries=sum(count for _, _, count in groups),
        searchable=sum(count for state, _, count in groups if state in SEARCHABLE),
        files=sum(count for state, why, count in groups if state in _WANTED and not is_folder(state, why)),
        with_text=sum(count for state, _, count in groups if state == State.READ),
        reasons=sorted(explained, key=lambda row: (row[0] != State.FAILED, -row[2]))[:_MAX_REASONS],
        groups=groups if len(groups) <= _MAX_GROUPS else None,
        rules={rule: count for rule, count in kept.rules.items() if rule in _rules(source)} if kept else {},
        rules_as_of=kept.rules_as_of if kept else None,
    )


def _rules(source: Source) -> tuple[str, ...]:
    return source.options.include + source.options.exclude


def _as_of(source: Source) -> tuple[int, float | None]:
    return source.revision, source.status.crawled


def _with_rules(
    catalog: Catalog, source: Source, found: Census, stopped: Callable[[], bool] = lambda: False
) -> Census:
    counts: Counter[str] = Counter()
    for paths in catalog.censuses.paths(source.id) if _rules(source) else ():
        counts.update(count_matches(source, paths))
        if stopped():
            return found
    return replace(found, rules={rule: counts[rule] for rule in _rules(source)}, rules_as_of=_as_of(source))


class CensusTaker:
    """The part of `serve`. Rules take longest to count, so that is done once for each crawl."""

    def __init__(self, catalog: Catalog, stopped: Callable[[], bool]) -> None:
        self._catalog = catalog
        self._stopped = stopped
        self._seen: dict[int, object] = {}
        self._resting: dict[int, float] = {}

    def count_what_has_changed(self) -> None:
        changes = self._catalog.censuses.changes()
        for source in self._catalog.sources.all():
            now, began = (changes.get(source.id, 0), _as_of(source)), time.monotonic()
            if self._seen.get(source.id) != now and began > self._resting.get(source.id, 0):
                self._count(source)
                self._seen[source.id] = now
                rest = max(_MIN_SECONDS_OF_REST, _REST_FACTOR * (time.monotonic() - began))
                self._resting[source.id] = began + rest
            if self._stopped():
                return

    def _count(self, source: Source) -> None:
        catalog = self._catalog
        changes, kept = catalog.censuses.read(source.id)
        if kept and kept.changes == changes and kept.groups is not None:
            found = kept
        else:
            found = _counted(source, catalog.entries.census(source.id), changes, kept)
            if kept or found.entries >= _MIN_KEPT:
                catalog.censuses.keep(source.id, found)
        if found.entries > MAX_COUNTED_AT_ONCE and _rules(source) and found.rules_as_of != _as_of(source):
            catalog.censuses.keep(source.id, _with_rules(catalog, source, found, self._stopped))
