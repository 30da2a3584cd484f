"""Works the catalog's queue off into the index, and into the plugins' stores."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import takewhile

from xunmi.catalog import Catalog
from xunmi.catalog.entries import PackedEntry
from xunmi.catalog.queue import IndexJob
from xunmi.catalog.records import records_of
from xunmi.index import Writer
from xunmi.model.entry import unseal_entry
from xunmi.plugins import Plugins
from xunmi.workers import Failure, Pipeline, Workers

_log = logging.getLogger(__name__)
_ROWS = 2000
# Entries are read a few at a time until their sizes are known, so that a batch of huge texts stays small.
_FIRST_READ_SIZE = 100
_PACKED_BYTES_A_BATCH = 400_000
# What the workers are given to analyse while the engine commits. More costs memory, and is no quicker.
_BATCHES_AHEAD, _PACKED_BYTES_AHEAD = 16, 6 * _PACKED_BYTES_A_BATCH
_WARM_WORKERS = 2

_Row = tuple[int, int, int]
_Batch = tuple[Sequence[int], list[PackedEntry]]
"""Entries to delete, and entries to add."""


class Stores:
    def __init__(self, catalog: Catalog, plugins: Plugins) -> None:
        self._catalog = catalog
        self._plugins = plugins
        self._stores = plugins.collect("xunmi_stores", object, home=plugins.home)

    def follow(self, ids: Sequence[int]) -> None:
        """A store that fails misses these entries, until `xunmi reindex` sends all again."""
        records = records_of(self._catalog, ids) if self._stores else []
        gone = sorted(set(ids).difference(record.id for record in records)) if self._stores else []
        for plugin, store in self._stores:
            with self._plugins.guard(plugin, "its store"):
                if records:
                    store.put(records)
                if gone:
                    store.delete(gone)


def _entries(rows: list[_Row]) -> list[int]:
    return list(dict.fromkeys(subject for _, job, subject in rows if job == IndexJob.ENTRY))


def _analyse(plugins: Plugins, sealed: Sequence[PackedEntry], *, with_text: bool = True) -> list[bytes]:
    from xunmi.index.analysis import analyse  # Loaded by the workers alone.

    stored = [(unseal_entry(entry), text) for _, entry, text in sealed]
    return analyse(plugins, stored, with_text=with_text)


def warm_up(workers: Workers, plugins: Plugins) -> None:
    """Has the first workers start and load the analysis. It does not wait for them."""
    for _ in range(min(workers.size, _WARM_WORKERS)):
        workers.submit(partial(_analyse, plugins), [])


class Indexer:
    """One thread drives it, in the process that holds the index lease."""

    def __init__(
        self,
        catalog: Catalog,
        writer: Writer,
        workers: Workers,
        plugins: Plugins,
        stopped: Callable[[], bool],
        plan_tasks: Callable[[Sequence[int]], None],
    ) -> None:
        self._plan_tasks = plan_tasks
        self._catalog = catalog
        self._writer = writer
        self._workers = workers
        self._plugins = plugins
        self._stores = Stores(catalog, plugins)
        self._stopped = stopped
        self._pipeline: Pipeline[_Batch, PackedEntry, bytes] = Pipeline(workers, partial(_analyse, plugins))
        self._read_size = _FIRST_READ_SIZE
        self._unsent: deque[_Batch] = deque()
        self._taken: set[int] = set()
        self._after = 0
        self._since = 0.0

    @property
    def backlog(self) -> int:
        """How many rows of the queue wait for a commit."""
        return len(self._taken)

    @property
    def backlog_age(self) -> float | None:
        """For how many seconds work has waited for a commit, or None if there is none."""
        return time.monotonic() - self._since if self._taken else None

    def step(self) -> bool:
        """Take on the next rows of the queue. False if there were none."""
        if not (rows := self._catalog.queue.read(self._after, _ROWS)):
            self._write(self._pipeline.take())
            return False
        rows = self._take(rows)
        self._index(_entries(rows))
        for _, job, subject in rows:
            if job != IndexJob.ENTRY:
                self._write(self._pipeline.drain())
                self._rebuild() if job == IndexJob.REBUILD else self._writer.delete_source(subject)
        return True

    def renew(self, ids: list[int]) -> None:
        """Add entries again that have not changed."""
        self._index(ids, tell_stores=False)

    def commit(self) -> None:
        """Of all that was taken on before. The workers go on with the next rows meanwhile."""
        self._write(self._pipeline.drain())
        finished, self._taken = sorted(self._taken), set()
        self._after = max([self._after, *finished[-1:]])
        with ThreadPoolExecutor(1, "commit") as thread:
            self._read_ahead(committing := thread.submit(self._writer.commit))
            committing.result()
        self._catalog.queue.finish(finished)
        self._after = 0
        self._send()

    def _take(self, rows: list[_Row]) -> list[_Row]:
        """Those that are new to us."""
        if not self._taken:
            self._since = time.monotonic()
        self._after = rows[-1][0]
        rows = [row for row in rows if row[0] not in self._taken]
        self._taken.update(row[0] for row in rows)
        return rows

    def _read_ahead(self, committing: Future[None]) -> None:
        size = 0
        while not committing.done() and len(self._pipeline) < _BATCHES_AHEAD and size < _PACKED_BYTES_AHEAD:
            if not self._unsent:
                following = self._catalog.queue.read(self._after, self._read_size)
                if not (rows := list(takewhile(lambda row: row[1] == IndexJob.ENTRY, following))):
                    return
                self._read(_entries(self._take(rows)))
            self._pipeline.put(batch := self._unsent.popleft(), batch[1])
            size += sum(len(text or b"") for _, _, text in batch[1])

    def _rebuild(self) -> None:
        """Searches see the old index until the next commit. Edits made meanwhile wait in the queue."""
        self._writer.clear()
        after = count = 0
        while ids := self._catalog.entries.searchable_ids(after, _ROWS):
            self._index(ids)
            after, count = ids[-1], count + len(ids)
            self._catalog.facts["rebuilt"] = count
        self._catalog.facts["rebuilt"] = 0

    def _index(self, ids: list[int], *, tell_stores: bool = True) -> None:
        while ids:
            if self._stopped():
                raise InterruptedError
            batch, ids = ids[: self._read_size], ids[self._read_size :]
            self._read(batch, tell_stores=tell_stores)
            self._send()

    def _read(self, ids: list[int], *, tell_stores: bool = True) -> None:
        self._stores.follow(ids if tell_stores else ())
        self._plan_tasks(ids)
        sealed = self._catalog.entries.sealed(ids)
        if len(sealed) < len(ids):
            self._unsent.append((list(set(ids).difference(each[0] for each in sealed)), []))
        start = size = total = 0
        for end, (_, _, text) in enumerate(sealed, 1):
            size += len(text or b"")
            if size > _PACKED_BYTES_A_BATCH or end == len(sealed):
                self._unsent.append(((), sealed[start:end]))
                start, size, total = end, 0, total + size
        self._read_size = (
            _FIRST_READ_SIZE if total > 2 * _PACKED_BYTES_A_BATCH else min(2 * self._read_size, _ROWS)
        )

    def _send(self) -> None:
        while self._unsent:
            self._pipeline.put(batch := self._unsent.popleft(), batch[1])
            self._write(self._pipeline.take())

    def _write(self, finished: Iterator[tuple[_Batch, list[bytes | Failure]]]) -> None:
        for (gone, sealed), documents in finished:
            for entry_id in gone:
                self._writer.delete(entry_id)
            for each, document in zip(sealed, documents, strict=True):
                if isinstance(document, Failure):  # The machine may have stalled.
                    [document] = self._workers.submit(self._pipeline.function, [each]).result()
                if isinstance(document, Failure):
                    document = self._by_name_alone(each, document)
                self._writer.add(each[0], document)

    def _by_name_alone(self, sealed: PackedEntry, failure: Failure) -> bytes:
        url = unseal_entry(sealed[1]).url
        _log.warning("%s is found by name only: %s", url, failure.reason)
        by_name = partial(_analyse, self._plugins, with_text=False)
        [document] = self._workers.submit(by_name, [sealed]).result()
        if isinstance(document, Failure):
            raise RuntimeError(f"The workers cannot analyse {url}: {document.reason}")
        return document
