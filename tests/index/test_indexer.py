"""The indexer goes on with the queue while the engine commits."""

from contextlib import closing

import pytest

from tests.driving import eventually, load, paths
from xunmi.catalog.queue import IndexJob
from xunmi.index.indexer import Indexer


@pytest.mark.unclustered
def test_rows_that_arrive_during_a_commit_wait_for_the_next_whatever_their_ids(engine, monkeypatch):
    load(engine, dict.fromkeys(("first", "ahead", "late"), "word"))
    parts, queue = engine.context().components, engine.context().catalog.queue
    ids = {entry.name: entry.id for entry in parts.catalog.entries.by_id([1, 2, 3])}

    def enqueue(row, name):
        sql = "INSERT INTO queue (id, job, subject) VALUES (?, ?, ?)"
        parts.catalog.database.change(sql, (row, IndexJob.ENTRY.value, ids[name]))

    def slow_commit():
        eventually(lambda: indexer.backlog)
        enqueue(1001, "late")  # On PostgreSQL, a slow transaction's row shows after one with a higher id.
        commit()

    with closing(parts.index.writer()) as writer:
        commit = writer.commit
        indexer = Indexer(
            parts.catalog, writer, parts.crawl_context.workers, parts.plugins, lambda: False, lambda ids: None
        )
        writer.clear()
        enqueue(1000, "first")
        indexer.step()
        enqueue(1002, "ahead")
        with monkeypatch.context() as patch:
            patch.setattr(writer, "commit", slow_commit)
            indexer.commit()
        assert [row[0] for row in queue.read(0, 9)] == [1001, 1002]
        indexer.step()
        indexer.commit()
    assert queue.read(0, 9) == []
    assert sorted(paths(engine, "word")) == ["/ahead", "/first", "/late"]
