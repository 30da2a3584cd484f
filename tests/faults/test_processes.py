"""Several processes on one home, Ctrl-C, and a bug in the indexing."""

import json
import os
import signal
import threading
from contextlib import ExitStack

import psutil
import pytest

import xunmi
from tests.driving import eventually, paths, serving, started, write
from xunmi.index.indexer import Indexer
from xunmi.model.status import unwatched
from xunmi.scheduler import Scheduler

pytestmark = pytest.mark.usefixtures("frugal")
# Holds a command up where it calls the function that STALL names, and says so.
STALL = """
import os, pkgutil, threading
if name := os.environ.get("STALL"):
    owner, _, function = name.rpartition(".")
    stall = lambda *_: os.write(2, b"stalled") and threading.Event().wait()
    setattr(pkgutil.resolve_name(owner), function, stall)
"""


def is_sound(engine):
    return {finding.verdict for finding in engine.doctor().findings} == {"ok"}


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.output().endswith("Stopped.\n")) == (130, True)


def test_two_servers_a_crawl_and_a_rebuild_share_a_home(engine, home, docs):
    write(docs, {f"{n}.txt": "word" for n in range(200)})
    with ExitStack() as stack:
        first, second = (stack.enter_context(serving(home)) for _ in range(2))
        commands = [stack.enter_context(started(home, *each)) for each in (("crawl", docs), ("reindex",))]
        assert [command.wait(120) for command in commands] == [0, 0]
        assert [each.search("word")["total"] for each in (first, second)] == [200, 200]
        first.process.kill()
        write(docs, {"late.txt": "late"})
        engine.context().catalog.crawl_control.want(1)
        eventually(lambda: second.paths("late"))
        assert is_sound(engine)


@pytest.mark.unclustered
def test_ctrl_c_in_the_midst_of_each_command(home, docs, tmp_path):
    def stop(place, function, *arguments):
        with started(place, *arguments, STALL=function) as process:
            eventually(lambda: "stalled" in process.output() or process.poll() is not None)
            interrupt(process)

    write(docs, {f"{n}.txt": "word" for n in range(20)})
    lines = (json.dumps({"url": f"http://127.0.0.1/{n}", "text": "word"}) + "\n" for n in range(20))
    write(tmp_path, {"more.jsonl": "".join(lines), "home/plugins/stall.py": STALL})
    backup, copy = tmp_path / "backup.zip", tmp_path / "copy"
    stop(home, "xunmi.catalog.edits:Edit.store", "crawl", docs)
    stop(home, "xunmi.catalog.queue:Queue.finish", "import", tmp_path / "more.jsonl")
    stop(home, "xunmi.index.indexer:Indexer.commit", "reindex")
    stop(home, "os.fsync", "backup", backup)
    assert sorted(os.listdir(tmp_path)) == ["docs", "home", "more.jsonl"]
    with xunmi.Engine(home) as engine:
        engine.crawl()
        engine.import_file(tmp_path / "more.jsonl")
        assert (engine.search("word").total, is_sound(engine)) == (40, True)
        engine.backup(backup)
    stop(copy, "xunmi.index.indexer:Indexer.commit", "restore", backup)
    with xunmi.Engine(copy) as engine:
        assert (engine.search("word").total, is_sound(engine)) == (40, True)


def test_ctrl_c_ends_a_command_that_waits_inside_the_database(tmp_path):
    write(home := tmp_path / "home", {"plugins/loud.py": "import os; os.write(2, b'opened')"})
    with xunmi.Engine(home) as engine, engine.context().catalog.database.transaction():
        with started(home, "add", "http://127.0.0.1:9/") as process:
            eventually(lambda: "opened" in process.output())
            eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
            interrupt(process)


class Panic(BaseException):
    pass


@pytest.mark.unclustered
def test_a_bug_in_the_indexing_is_logged_and_the_work_is_tried_again(engine, docs, monkeypatch, caplog):
    def commit(indexer, real=Indexer.commit):
        if mishaps:
            raise mishaps.pop()
        real(indexer)

    mishaps, done = [KeyError("a bug"), Panic("a panic")], threading.Event()
    write(docs, {"a.txt": "word"})
    assert paths(engine) == []
    monkeypatch.setattr(Indexer, "commit", commit)
    monkeypatch.setattr("xunmi.scheduler._SECONDS_AFTER_AN_OUTAGE", 0.01)
    scheduler = Scheduler(engine.context().components, unwatched, lambda report, whole: None)
    thread = threading.Thread(target=scheduler.run, args=([engine.add(docs).id], lambda: not done.is_set()))
    thread.start()
    try:
        eventually(lambda: paths(engine, "word"))
    finally:
        done.set()
        thread.join()
    assert "a bug" in caplog.text and "a panic" in caplog.text
