"""Works the catalog's queue off into the index."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from xunmi.catalog import Catalog
from xunmi.catalog.entries import Stored
from xunmi.catalog.queue import Job
from xunmi.index import Writer
from xunmi.index.lexicon import lexicon_of
from xunmi.index.stores import Stores
from xunmi.plugins import Plugins
from xunmi.text.lexicon import PLAIN, Lexicon
from xunmi.workers import Failure, Workers
from xunmi.workers.pipeline import Pipeline

_log = logging.getLogger(__name__)
_ROWS = 2000
# Entries are read a few at a time until their sizes are known, so that a batch of huge texts stays small.
_FIRST_GULP = 100
_PACKED_BYTES_A_BATCH = 400_000

_Label = tuple[Sequence[int], list[Stored]]


def _analyse(lexicon: Lexicon, plugins: Plugins, stored: Sequence[Stored]) -> list[bytes]:
    from xunmi.index.analysis import analyse  # Loaded by the workers alone.

    return analyse(lexicon, plugins, stored)


class Indexer:
    """One thread drives it, in the process that holds the index lease."""

    def __init__(
        self,
        catalog: Catalog,
        writer: Writer,
        workers: Workers,
        plugins: Plugins,
        stopped: Callable[[], bool],
    ) -> None:
        self._catalog = catalog
        self._writer = writer
        self._workers = workers
        self._plugins = plugins
        self._stores = Stores(catalog, plugins)
        self._stopped = stopped
        self._pipeline: Pipeline[_Label, Stored, bytes] = Pipeline(workers, partial(_analyse, PLAIN, plugins))
        self._vocabulary = -1
        self._gulp = _FIRST_GULP
        self._taken: list[int] = []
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
        rows = self._catalog.queue.read(self._taken[-1] if self._taken else 0, _ROWS)
        if not rows:
            self._write(self._pipeline.take())
            return False
        if not self._taken:
            self._since = time.monotonic()
        self._index(list(dict.fromkeys(subject for _, job, subject in rows if job == Job.ENTRY)))
        for _, job, subject in rows:
            if job != Job.ENTRY:
                self._write(self._pipeline.drain())
                self._rebuild() if job == Job.REBUILD else self._writer.delete_source(subject)
        self._taken += [id for id, _, _ in rows]
        return True

    def renew(self, ids: list[int]) -> None:
        """Add entries again that have not changed."""
        self._index(ids, tell_stores=False)

    def commit(self) -> None:
        self._write(self._pipeline.drain())
        self._writer.commit()
        self._catalog.queue.finish(self._taken)
        self._taken = []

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
        if (vocabulary := self._catalog.facts["vocabulary"]) != self._vocabulary:
            self._vocabulary = vocabulary
            lexicon = lexicon_of(self._catalog.words.lines("dictionary"), self._plugins)
            self._pipeline.function = partial(_analyse, lexicon, self._plugins)
        while ids:
            if self._stopped():
                raise InterruptedError
            gulp, ids = ids[: self._gulp], ids[self._gulp :]
            self._stores.follow(gulp if tell_stores else ())
            stored = sorted(self._catalog.entries.with_text(gulp), key=lambda pair: pair[0].id)
            gone = set(gulp).difference(entry.id for entry, _ in stored)
            self._pipeline.put((list(gone), []), [])
            batch: list[Stored] = []
            size = total = 0
            for pair in stored:
                batch.append(pair)
                size += len(pair[1] or b"")
                if size > _PACKED_BYTES_A_BATCH or pair is stored[-1]:
                    self._pipeline.put(((), batch), batch)
                    self._write(self._pipeline.take())
                    batch, size, total = [], 0, total + size
            self._gulp = _FIRST_GULP if total > 2 * _PACKED_BYTES_A_BATCH else min(2 * self._gulp, _ROWS)

    def _write(self, finished: Iterator[tuple[_Label, list[bytes | Failure]]]) -> None:
        for (gone, stored), documents in finished:
            for entry_id in gone:
                self._writer.delete(entry_id)
            for (entry, _), document in zip(stored, documents, strict=True):
                if isinstance(document, Failure):
                    _log.warning("%s is found by name only: %s", entry.url, document.reason)
                    [document] = self._workers.submit(self._pipeline.function, [(entry, None)]).result()
                if isinstance(document, Failure):
                    raise RuntimeError(f"The workers cannot analyse {entry.url}: {document.reason}")
                self._writer.add(entry.id, document)
