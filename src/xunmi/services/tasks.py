"""Background tasks: slow work that comes after an entry can be found by its name and its ordinary text.

The indexer passes every changed entry to `plan`, which queues what each `TaskKind` can do for it. A
`BatchKind` has tasks that go to a worker many at a time. `services.task_runner` does what is queued.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.catalog.tasks import Need
from xunmi.model.entry import Entry, content_id
from xunmi.model.reasons import StoredReason
from xunmi.model.source import Source
from xunmi.model.status import ControlState
from xunmi.model.units import is_quiet
from xunmi.services import Context, admin_only
from xunmi.services.batches import BatchKind
from xunmi.services.components import Components

if TYPE_CHECKING:
    from xunmi.extract.document import Document, Unreadable
    from xunmi.services.refetching import Refetcher


def _all_entries(catalog: Catalog, ids: Sequence[int]) -> list[Entry]:
    return catalog.entries.by_id(ids)


class TaskKind(Struct, frozen=True, kw_only=True):
    """One kind of slow work on contents. `Components.task_kinds` lists those that a home can do."""

    name: str
    version: int = 1
    """Raise it when the results would be better. All contents are then done again."""
    key: Callable[[Entry], int | None]
    """A hash of the content, in 63 bits, or None for an entry that needs nothing.

    Once the results are applied it must be the same, or None. New text changes `content_id`, and a failure
    `reason`.
    """
    candidates: Callable[[Catalog, Sequence[int]], list[Entry]] = _all_entries
    """Those of these entries that may have a key. It is asked about every changed entry."""
    waiting: Mapping[StoredReason | None, StoredReason] = {}
    """What an entry's reason becomes once its tasks are queued, by what it was."""
    parts: Callable[[Entry], int] = lambda entry: 1
    load: Callable[["Refetcher", Entry, int], Any]
    """Gets what `run` needs for one part. A `SourceError` or `NotAsRead` does not count as a try."""
    prepare: Callable[[Any], Any] | None = None
    """Runs in the worker before `run`, at the priority of a crawl: readers have time limits of their own."""
    run: Callable[[Any], bytes]
    """Runs in a worker, so it must be a function at the top of a module."""
    apply: Callable[[Entry, str, Sequence[bytes | None]], "Document | Unreadable | None"]
    """What the entry reads as now, from its stored text and the results, which have None for a failed part.

    With None, the entry is only indexed again. A second call, on what the first gave, must give the same.
    """
    keeps_content_id: bool = False
    """The id already stands for the results too, so copies are known as such before they have them."""


Kinds = Sequence[TaskKind | BatchKind]


class Backlog(NamedTuple):
    tasks: int
    seconds_left: float | None


def is_halted(source: Source, control: ControlState | None, *, ordered: bool = False) -> bool:
    """By a pause, or by quiet hours unless an administrator has `ordered` this very work."""
    hours = None if ordered else source.options.quiet_hours
    return bool((control and control.paused) or (hours and is_quiet(hours, time.time())))


def plan(catalog: Catalog, kinds: Kinds, entry_ids: Sequence[int]) -> None:
    """Queue the tasks that these entries need. They may be new, changed or gone."""
    if catalog.facts["task kinds"] not in (0, fingerprint(kinds)):
        catalog.facts["task kinds"] = 0  # The kinds that this process lacks will miss these entries.
    finders = {kind.candidates for kind in kinds if isinstance(kind, TaskKind)}
    found = {each: each(catalog, entry_ids) for each in finders}
    for kind in kinds:
        if isinstance(kind, BatchKind):
            catalog.tasks.plan(kind.name, kind.version, entry_ids, kind.needs(entry_ids))
            continue
        needs = [
            Need(entry.id, entry.source_id, key, stamp_of(kind, entry), entry.size or 0, kind.parts(entry))
            for entry in found[kind.candidates]
            if entry.searchable and (key := kind.key(entry)) is not None
        ]
        catalog.tasks.plan(kind.name, kind.version, entry_ids, needs)


def planner(catalog: Catalog, kinds: Callable[[], Kinds]) -> Callable[[Sequence[int]], None]:
    """For the indexer. In a new home it will see every entry, so none has to be planned again."""
    if kinds() and not catalog.facts["task kinds"] and not catalog.entries.last_id():
        catalog.facts["task kinds"] = fingerprint(kinds())
    return lambda entry_ids: plan(catalog, kinds(), entry_ids)


def fingerprint(kinds: Kinds) -> int:
    return content_id(repr(sorted((kind.name, kind.version) for kind in kinds)).encode())


def stamp_of(kind: TaskKind, entry: Entry) -> int:
    reading = entry.state, entry.reason, entry.title, entry.content_id, entry.details
    return content_id(" ".join(map(str, (kind.version, kind.key(entry), *reading))).encode())


@admin_only
def backlog(context: Context) -> dict[int, Backlog]:
    """By the id of each source for which tasks wait."""
    return {id: backlog_of(context.catalog, count) for id, count in waiting_tasks(context.components).items()}


def waiting_tasks(components: Components) -> Counter[int]:
    kinds = components.current_task_kinds()
    counts = (components.catalog.tasks.waiting(kind.name, kind.version) for kind in kinds)
    return sum(map(Counter, counts), Counter())


def backlog_of(catalog: Catalog, tasks: int) -> Backlog:
    pace = catalog.facts["task microseconds"]
    return Backlog(tasks, round(tasks * pace / 1e6, 1) if pace else None)
