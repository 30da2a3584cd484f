"""Background tasks that are too small to go to a worker one by one, and that keep their results themselves.

They wait in the same queue as the others, and `services.task_runner` runs them too. They change no entry and
fetch nothing, so they need not wait for a crawl to end.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.catalog.tasks import Need, Task
from xunmi.workers import Failure

SECONDS_AFTER_AN_OUTAGE = 30.0


class Batch(NamedTuple):
    run: Callable[[Any], Any]
    """Runs in a worker, on all the `items` at once."""
    items: Sequence[Any]
    """Without any, `store` is called at once with an empty list."""
    store: Callable[[Any], bool]
    """Is called in a transaction. False stands for an outage, which does not count as a try."""
    subjects: frozenset[int]
    """What it works out. A batch waits while another one is at work on one of these."""


class BatchKind(Struct, frozen=True, kw_only=True):
    name: str
    version: int
    size: int
    needs: Callable[[Sequence[int]], list[Need]]
    """Of these entries, which may be new, changed or gone. It is asked again after their batch."""
    load: Callable[[Sequence[int]], Batch]
    """For these entries."""
    stored: Callable[[], None]
    """Is called after the transaction."""
    when_idle: Callable[[], None]
    """Is called whenever a runner finds nothing to do."""
    stays_here: bool
    """Its batches are not sent to a cluster."""


Submit = Callable[[Callable[[Any], Any], object, Task], Future[list[Any]]]
"""Takes a batch's function, its items and its first task."""


class Batches:
    """The part of a runner that does these tasks. Its arguments are the runner's own ways to do things."""

    def __init__(
        self,
        catalog: Catalog,
        plan: Callable[[Sequence[int]], None],
        fail: Callable[[Task, Failure], None],
        note_pace: Callable[[int], None],
    ) -> None:
        self._catalog, self._plan = catalog, plan
        self._fail, self._note_pace = fail, note_pace
        self.running: dict[Future[list[Any]], tuple[BatchKind, list[Task], Batch]] = {}
        self._blocked = False

    def start(self, kind: BatchKind, source_ids: Sequence[int], workers: int, submit: Submit) -> bool:
        """Keep that many busy. True if a batch needed none, and so is done already."""
        while len(self.running) < workers and not self._blocked:
            busy = {task[:4] for _, tasks, _ in self.running.values() for task in tasks}
            due = self._catalog.tasks.due(
                kind.name, kind.version, source_ids, time.time(), kind.size + len(busy)
            )
            if not (due := [task for task in due if task[:4] not in busy]):
                break
            # What has failed goes alone, so that one bad entry costs only itself.
            tasks = due[:1] if due[0].tries else [task for task in due if not task.tries][: kind.size]
            batch = kind.load([task.entry_id for task in tasks])
            if any(batch.subjects & other.subjects for _, _, other in self.running.values()):
                self._blocked = True
                break
            if not batch.items:
                self._store(kind, tasks, batch, [])
                return True
            self.running[submit(batch.run, batch.items, tasks[0])] = kind, tasks, batch
        return False

    def end(self, future: Future[list[Any]]) -> None:
        (kind, tasks, batch), [outcome] = self.running.pop(future), future.result()
        self._blocked = False
        if isinstance(outcome, Failure):
            with self._catalog.database.transaction("tasks"):
                for task in tasks:
                    self._fail(task, outcome)
        else:
            self._store(kind, tasks, batch, outcome)

    def _store(self, kind: BatchKind, tasks: list[Task], batch: Batch, outcome: object) -> None:
        with self._catalog.database.transaction("tasks"):
            if not batch.store(outcome):
                self._catalog.tasks.put_off_kind(kind.name, time.time() + SECONDS_AFTER_AN_OUTAGE)
                return
            self._catalog.tasks.delete_contents(kind.name, kind.version, [task.content for task in tasks])
            self._plan([task.entry_id for task in tasks])
            self._note_pace(len(tasks))
        kind.stored()
