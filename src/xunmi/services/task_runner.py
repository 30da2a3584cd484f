"""Does the background tasks that `services.tasks` has queued.

A `Runner` sends the tasks to workers, stores the results, and applies them to the entries, which are then
indexed again. `serve` keeps a runner going, and a command that waits for its tasks has its own. One of them
works at a time.
"""

import math
import os
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from xunmi.catalog.database import holding_if_free
from xunmi.catalog.edits import Edit, SourceChanged, edit
from xunmi.catalog.tasks import Task
from xunmi.errors import HomeError, SourceBusy, SourceError
from xunmi.model import reasons
from xunmi.model.content import unpack_text
from xunmi.model.entry import Entry, State
from xunmi.model.source import Kind, Source
from xunmi.model.status import Progress, Report
from xunmi.services.batches import Batches, BatchKind
from xunmi.services.components import Components
from xunmi.services.tasks import TaskKind, backlog_of, fingerprint, is_halted, plan, stamp_of, waiting_tasks
from xunmi.workers import Failure, Workers
from xunmi.workers.local import LocalWorkers

SECONDS_FOR_A_PART = 1200.0
"""By the clock. On a busy machine a task may have only a small share of a core."""
RETRY_SECONDS = (5.0, 25.0)
"""The pause after each failed try of a task on a content. After one more, it is tried once a day."""
_SECONDS_AFTER_AN_OUTAGE, _MAX_SECONDS_FOR_A_FILE = 300.0, 86_400.0
_SECONDS_A_STEP, _SECONDS_WHILE_FULL, _SECONDS_BETWEEN_REPORTS = 0.05, 0.25, 1.0
_ENTRIES_TO_PLAN, _ENTRIES_TO_APPLY = 2000, 100
# Beside a program that wants all of a core, this gets a tenth of it, and half of what a crawl gets. At 19
# it would get a seventieth, and a few pages of OCR would run out of time.
_NICENESS = 10


def _run_parts(
    prepare: Callable[[Any], Any] | None, run: Callable[[Any], Any], niceness: int, inputs: Sequence[Any]
) -> list[Any]:
    """Runs in a worker. On Linux the priority ends with the thread, and spares a cluster's other work."""
    lower = partial(os.nice, max(0, niceness - os.nice(0))) if hasattr(os, "nice") else None
    with ThreadPoolExecutor(1, initializer=lower) as thread:
        return list(thread.map(run, map(prepare, inputs) if prepare else inputs))


class Runner:
    """Does the tasks of `only` some sources for a command, or of all for `serve`. One thread drives it."""

    def __init__(
        self,
        components: Components,
        progress: Progress,
        only: Collection[int] | None = None,
        stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        from xunmi.services.refetching import Refetcher  # The parsers are slow to load.

        self._components, self._catalog = components, components.catalog
        self._kinds = components.current_task_kinds()
        self._progress, self._only, self._stopped = progress, only, stopped
        self._fetcher = Refetcher(components, self._give_way)
        self._lease = self._catalog.database.lease("tasks")
        # Processes of its own, so that crawling and indexing never wait behind a task on this machine.
        self._local = LocalWorkers(components.settings.processes, SECONDS_FOR_A_PART)
        self._workers = components.choose_workers(self._local, SECONDS_FOR_A_PART)
        self._running: dict[Future[list[bytes | Failure]], Task] = {}
        self._batches = Batches(self._catalog, self._plan, self._end, self._note_pace)
        self._planned_up_to = 0
        self._last_ended = time.monotonic()
        self._next_report = 0.0
        self.report = Report("tasks", "working")

    def step(self) -> bool:
        """Work for a moment, or wait while another process does. False if nothing is to be done for now."""
        if (kinds := self._components.current_task_kinds()) != self._kinds:
            self._kinds, self._planned_up_to = kinds, 0
        control, tasks = self._catalog.crawl_control.all(), self._catalog.tasks
        sources = {
            source.id: source
            for source in self._catalog.sources.all()
            if (self._only is None or source.id in self._only)
            and not is_halted(source, control.get(source.id))
        }
        ids, soon = list(sources), time.time() + max(RETRY_SECONDS)
        unplanned = bool(self._kinds) and self._catalog.facts["task kinds"] != fingerprint(self._kinds)
        stale = [
            (kind, sources[id])
            for kind in self._kinds
            if isinstance(kind, TaskKind)
            for id in tasks.stale_sources(kind.name, kind.version) & sources.keys()
        ]
        if not (
            unplanned
            or stale
            or self._running
            or self._batches.running
            or any(tasks.due(kind.name, kind.version, ids, soon, 1) for kind in self._kinds)
        ):
            self._lease.release()
            self._fetcher.close()
            for kind in self._kinds:
                if isinstance(kind, BatchKind):
                    kind.when_idle()
            return False
        applied = False
        if self._lease.take():
            if unplanned:
                self._plan_everything()
                return True
            applied = sum(self._apply(kind, source) for kind, source in stale) > 0
            applied |= self._start(ids, [id for id in ids if not self._is_server_busy(sources[id])])
        self._show(ids)
        futures: list[Future[Any]] = [*self._running, *self._batches.running]
        is_full = len(futures) >= self._workers.size
        pause = 0 if applied else _SECONDS_WHILE_FULL if is_full else _SECONDS_A_STEP
        if not futures:
            time.sleep(pause)
        for future in wait(futures, pause, FIRST_COMPLETED).done:
            if future in self._running:
                self._end(self._running.pop(future), future.result()[0])
            else:
                self._batches.end(future)
        return True

    def take_report(self) -> Report:
        """Of the work since the last call."""
        report, self.report = self.report, Report("tasks", "working")
        return report

    def close(self) -> None:
        """What is under way is due again."""
        self._local.close()
        self._fetcher.close()
        self._lease.release()

    def _give_way(self) -> None:
        if self._stopped():
            raise InterruptedError

    def _is_server_busy(self, source: Source) -> bool:
        """Its crawl comes first, and may have all the connections that the source is allowed."""
        if source.kind == Kind.FOLDER or not self._catalog.sources.is_being_crawled(source.id):
            return False
        self._fetcher.close(source.id)
        return True

    def _plan_everything(self) -> None:
        """For a new kind or version, a batch of entries at a time."""
        ids = self._catalog.entries.searchable_ids(self._planned_up_to, _ENTRIES_TO_PLAN)
        plan(self._catalog, self._kinds, ids)
        self._planned_up_to = ids[-1] if ids else 0
        if not ids:
            self._catalog.facts["task kinds"] = fingerprint(self._kinds)

    def _plan(self, entry_ids: Sequence[int]) -> None:
        plan(self._catalog, self._components.current_task_kinds(), entry_ids)

    def _start(self, source_ids: list[int], fetchable: list[int]) -> bool:
        """Whether anything was done without a worker."""
        if not self._running and not self._batches.running:
            self._last_ended = time.monotonic()
        for kind in self._kinds:
            if isinstance(kind, BatchKind):
                workers = self._local if self._is_apart(kind) else self._workers
                room = workers.size - (0 if self._is_apart(kind) else len(self._running))
                if self._batches.start(kind, source_ids, room, partial(self._send, workers, None)):
                    return True
                continue
            size = self._workers.size - sum(
                not self._is_apart(k) for k, _, _ in self._batches.running.values()
            )
            busy = {task[:4] for task in self._running.values()}
            for task in self._catalog.tasks.due(kind.name, kind.version, fetchable, time.time(), size):
                if task[:4] not in busy and len(self._running) < size and not self._submit(kind, task):
                    break
        return False

    def _is_apart(self, kind: BatchKind) -> bool:
        """Whether it runs here while the other tasks run on a cluster."""
        return kind.stays_here and self._components.cluster is not None

    def _send(
        self,
        workers: Workers,
        prepare: Callable[[Any], Any] | None,
        run: Callable[[Any], Any],
        loaded: object,
        task: Task,
    ) -> Future[list[Any]]:
        """A command has somebody waiting for it, and a task that has failed may have lacked only time."""
        niceness = _NICENESS if self._only is None and not task.tries else 0
        return workers.submit(partial(_run_parts, prepare, run, niceness), [loaded])

    def _submit(self, kind: TaskKind, task: Task) -> bool:
        """False if the source has turned out to be down."""
        from xunmi.services.refetching import NotAsRead

        entries = self._catalog.entries.by_id([task.entry_id])
        if not entries or not entries[0].searchable or kind.key(entries[0]) != task.content:
            self._plan([task.entry_id])
            return True
        try:
            loaded = kind.load(self._fetcher, entries[0], task.part)
        except SourceBusy:
            self._catalog.tasks.postpone(task, time.time() + RETRY_SECONDS[0], task.tries)
        except SourceError:
            self._catalog.tasks.put_off_source(entries[0].source_id, time.time() + _SECONDS_AFTER_AN_OUTAGE)
            return False
        except NotAsRead:
            # A file that has been waiting for long is asked for ever more seldom.
            waited = time.time() - (entries[0].fetched or 0)
            pause = min(max(_SECONDS_AFTER_AN_OUTAGE, waited), _MAX_SECONDS_FOR_A_FILE)
            self._catalog.tasks.postpone(task, time.time() + pause, task.tries)
        except (HomeError, InterruptedError):
            raise
        except Exception as error:
            self._end(task, Failure(f"{type(error).__name__}: {error}"))
        else:
            self._running[self._send(self._workers, kind.prepare, kind.run, loaded, task)] = task
        return True

    def _end(self, task: Task, outcome: bytes | Failure) -> None:
        tasks = self._catalog.tasks
        if not isinstance(outcome, Failure):
            with self._catalog.database.transaction("tasks"):
                tasks.finish(task, outcome, None)
                self._note_pace(1)
        elif task.tries < len(RETRY_SECONDS):
            tasks.postpone(task, time.time() + RETRY_SECONDS[task.tries], task.tries + 1)
        else:
            tasks.finish(task, None, reasons.store(outcome.reason))
            self.report.failed += 1

    def _note_pace(self, tasks: int) -> None:
        facts, now = self._catalog.facts, time.monotonic()
        taken, self._last_ended = 1e6 * (now - self._last_ended) / tasks, now
        facts["task microseconds"] = math.ceil(0.9 * (facts["task microseconds"] or taken) + 0.1 * taken)

    def _apply(self, kind: TaskKind, source: Source) -> bool:
        """Not while the source is crawled: a crawl would write back the entries as it had read them."""
        catalog = self._catalog
        with holding_if_free(catalog.sources.lease(source.id)) as taken:
            if not taken:
                return False
            with suppress(SourceChanged), catalog.database.transaction(), edit(catalog, source) as changes:
                contents = catalog.tasks.stale(kind.name, kind.version, source.id, _ENTRIES_TO_APPLY)
                found = {entry.id: (entry, text) for entry, text in catalog.entries.with_text(list(contents))}
                for id, content in contents.items():
                    stamp = 0
                    if id in found and kind.key(entry := found[id][0]) == content:
                        self._apply_to(changes, kind, content, *found[id])
                        stamp = stamp_of(kind, entry)
                    catalog.tasks.note_applied(kind.name, id, stamp)
        return True

    def _apply_to(self, changes: Edit, kind: TaskKind, key: int, entry: Entry, text: bytes | None) -> None:
        from xunmi.crawl.reading import amended, clear_content, set_content  # The parsers are slow to load.
        from xunmi.extract.document import Unreadable
        from xunmi.extract.reading import pack

        if not (parts := self._catalog.tasks.results(kind.name, kind.version, key)):
            if entry.reason in kind.waiting:
                entry.reason = kind.waiting[entry.reason]
                changes.note([entry])
            return
        results, failures = [result for result, _ in parts], [failure for _, failure in parts if failure]
        try:
            document = kind.apply(entry, unpack_text(text), results) if len(failures) < len(parts) else None
        except Exception as error:
            document, failures = None, [reasons.store(f"{type(error).__name__}: {error}")]
        if isinstance(document, Unreadable):
            clear_content(entry, State.NAMED, reasons.UNREADABLE(cause=document.reason).stored)
        elif document:
            content = pack(amended(self._components.plugins, document, entry.name))
            content = replace(content, id=entry.content_id) if kind.keeps_content_id else content
            links = dict(self._catalog.entries.links([entry.id])).get(entry.id)
            set_content(entry, content)
            changes.store([(entry.id, replace(content, links=links))])
        if failures:
            entry.reason = reasons.UNREADABLE(cause=reasons.load(failures[0])).stored
        changes.update([entry])

    def _show(self, source_ids: list[int]) -> None:
        if (began := time.monotonic()) >= self._next_report:
            report, counts = self.report, waiting_tasks(self._components)
            left = backlog_of(self._catalog, sum(counts[id] for id in source_ids))
            report.done += max(0, report.waiting - left.tasks)
            report.waiting, report.seconds_left = left
            self._progress(report)
            # Counting a long queue takes a while, and may have a fiftieth of the time.
            self._next_report = began + max(_SECONDS_BETWEEN_REPORTS, 50 * (time.monotonic() - began))


def finish_tasks(components: Components, source_ids: Collection[int], progress: Progress) -> None:
    """Return once the results of these sources' tasks can be found, whichever process does them.

    It leaves to `serve` what a pause, quiet hours or an outage holds up.
    """
    catalog, kinds = components.catalog, components.current_task_kinds()
    busy = waiting_tasks(components).keys() | {
        id for k in kinds for id in catalog.tasks.stale_sources(k.name, k.version)
    }
    if not kinds or (busy.isdisjoint(source_ids) and catalog.facts["task kinds"] == fingerprint(kinds)):
        return
    for id in busy.intersection(source_ids):  # The crawl has just reached the source.
        catalog.tasks.hasten(id)
    with (
        components.indexing(progress) as follower,
        closing(Runner(components, progress, source_ids)) as runner,
    ):
        while runner.step():  # The results of one kind may give work to another.
            while runner.step():
                follower.check()
                components.disk_space.check()
            follower.settle()
