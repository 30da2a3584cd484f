"""Background tasks, with a kind that stands in for OCR.

A "scan" is a text file such as `scan one two`: each word after the first is a page, which reads as that word
reversed. A worker writes down each page that it begins, so the tests see what ran and in which order.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

import xunmi
from tests.driving import IDENTITY_NUMBER, eventually, load, paths, run, write
from tests.homes import configure, stored_bytes
from tests.patience import PATIENT
from tests.servers.dask import own_cluster
from tests.servers.postgres import database
from xunmi.errors import SourceError
from xunmi.extract.document import Document
from xunmi.model.content import Details, unpack_text
from xunmi.model.status import unwatched
from xunmi.model.users import OUTSIDER
from xunmi.services import task_runner, tasks
from xunmi.services.moving import move

ROOT = Path(__file__).parents[2]
# The shared cluster's workers cannot import this module.
pytestmark = pytest.mark.unclustered


def _key(entry):
    if entry.content_id and entry.name.endswith(".txt"):
        return int(entry.facts.description or entry.content_id)
    return None


def _load(fetcher, entry, part):
    components = fetcher.components
    text = unpack_text(components.catalog.entries.texts([entry.id])[entry.id])
    return components.home.parent, text.partition("\n")[0].split()[part + 1]


def _read_page(page):
    folder, word = page
    with (folder / "begun").open("a") as log:
        log.write(f"{word}\n")
    while word == "hang" and not (folder / "released").exists():
        time.sleep(0.02)
    if word == "crash":
        os._exit(1)
    if word == "worker":
        return b"process%d" % os.getpid()
    if word == "nice":
        return b"level%d" % os.nice(0)
    return b"process%d" % os.getppid() if word == "parent" else word[::-1].encode()


def _apply(entry, text, results):
    pages = " ".join(result.decode() for result in results if result)
    return Document(text.partition("\n")[0] + "\n" + pages, details=Details(description=str(_key(entry))))


def _pages(entry):
    return int(entry.name[0]) if entry.name[0].isdigit() else 1


SCANS = tasks.TaskKind(name="scan", key=_key, parts=_pages, load=_load, run=_read_page, apply=_apply)


def install(engine, kind=SCANS):
    engine.context().components.task_kinds = (kind,)


@pytest.fixture
def begun(engine, home, monkeypatch):
    """Installs the kind, and gives the pages that workers have begun so far."""
    install(engine)
    monkeypatch.setattr(task_runner, "RETRY_SECONDS", (0.05,))
    (log := home.parent / "begun").touch()
    return lambda: log.read_text().split()


@contextmanager
def scheduling(engine):
    done = threading.Event()
    arguments = [], unwatched, lambda report, whole: None, lambda: not done.is_set()
    (thread := threading.Thread(target=engine.run_scheduler, args=arguments)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def waiting(engine):
    return sum(each.tasks for each in tasks.backlog(engine.context()).values())


def test_copies_moves_a_reindex_and_a_restore_repeat_nothing(engine, begun, docs, tmp_path):
    write(docs, {"a.txt": "scan stressed", "b/copy.txt": "scan stressed", "other.md": "scan not"})
    engine.crawl(docs)
    assert paths(engine, "desserts") == ["/a.txt", "/b/copy.txt"]
    (docs / "a.txt").rename(docs / "b/moved.txt")
    write(docs, {"b/copy.txt": "scan stressed", "later.txt": "scan stressed"}, modified=1_700_000_000)
    engine.crawl()
    engine.reindex()
    assert paths(engine, "desserts") == ["/b/copy.txt", "/b/moved.txt", "/later.txt"]
    engine.backup(tmp_path / "backup.zip")
    run(tmp_path / "restored", "restore", tmp_path / "backup.zip")
    with xunmi.Engine(tmp_path / "restored") as restored:
        install(restored)
        load(restored, {"imported.txt": "scan reward"})
        write(docs, {"last.txt": "scan stressed"})
        restored.crawl()
        assert len(paths(restored, "desserts")) == 4
        assert paths(restored, "drawer") == ["/imported.txt"]
    assert begun() == ["stressed", "reward"]


def test_results_and_waiting_tasks_move_to_postgresql(begun, tmp_path):
    with xunmi.Engine(home := tmp_path / "embedded") as engine:
        install(engine)
        load(engine, {"a.txt": "scan stressed"})
        load(engine, {"b.txt": "scan reward"}, wait=False)
    with database() as address:
        move(home, {"catalog": address}, unwatched)
        with xunmi.Engine(home) as engine:
            install(engine)
            load(engine, {"copy.txt": "scan stressed"})
            assert paths(engine, "desserts OR drawer") == ["/a.txt", "/b.txt", "/copy.txt"]
    assert begun() == ["stressed", "reward"]


def test_tasks_run_on_the_cluster_where_there_is_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), *sys.path]))
    with own_cluster() as cluster, database() as address:
        _, worker = cluster.start(workers=1)
        with xunmi.Engine(configure(tmp_path / "home", catalog=address, cluster=cluster.address)) as engine:
            install(engine)
            load(engine, {"a.txt": "scan parent"})
            assert paths(engine, f"process{worker.pid}") == ["/a.txt"]


def test_small_contents_go_first_and_a_long_one_in_parts(engine, begun, docs):
    components = engine.context().components
    components.settings = replace(components.settings, workers=1)
    write(docs, {"3.txt": "scan first second third", "b.txt": "scan middling", "c.txt": "scan tiny"})
    engine.crawl(docs, wait=False)
    assert (begun(), waiting(engine), paths(engine, "tiny")) == ([], 5, ["/c.txt"])
    reports = []
    engine.crawl(progress=lambda report: reports.append(replace(report)))
    assert begun() == ["tiny", "middling", "first", "second", "third"]
    assert paths(engine, '"tsrif dnoces driht"') == ["/3.txt"]
    assert next(report.waiting for report in reports if report.source == "tasks") == 5
    write(docs, {"d.txt": "scan more"})
    engine.crawl(wait=False)
    [backlog] = tasks.backlog(engine.context()).values()
    assert backlog.tasks == 1
    assert backlog.seconds_left is not None


@pytest.mark.skipif(not hasattr(os, "nice"), reason="The system has no niceness.")
def test_tasks_have_a_low_priority_unless_a_command_waits_for_them(engine, begun):
    level = f"level{max(10, os.nice(0))}"
    load(engine, {"a.txt": "scan nice"}, wait=False)
    with scheduling(engine):
        eventually(lambda: paths(engine, level))
    load(engine, {"b.txt": "scan nice again"})
    assert paths(engine, level) == ["/a.txt"] or os.nice(0) >= 10


def test_the_server_keeps_its_worker_for_tasks_that_come_one_by_one(engine, begun):
    ended, done = threading.Semaphore(0), threading.Event()
    arguments = [], unwatched, lambda report, whole: ended.release(), lambda: not done.is_set()
    (thread := threading.Thread(target=engine.run_scheduler, args=arguments)).start()
    try:
        for name in ("a", "b"):
            load(engine, {"a.txt": f"scan worker {name}"}, name, wait=False)
            assert ended.acquire(timeout=PATIENT)
    finally:
        done.set()
        thread.join()
    first, second = (record.text.split()[-1] for record in engine.export())
    assert first == second != "b"


def test_a_hang_and_a_crash_are_tried_again_and_become_the_reason(engine, begun, docs, monkeypatch):
    write(docs, {"2.txt": "scan crash stressed"})
    engine.crawl(docs)
    assert "crashed" in engine.why("docs/2.txt").reason
    assert paths(engine, "desserts") == ["/2.txt"]
    tries = begun()
    assert tries.count("crash") > len(task_runner.RETRY_SECONDS)
    engine.crawl()
    assert begun() == tries
    engine.context().catalog.tasks.retry_failed()
    engine.crawl()
    assert set(begun()[len(tries) :]) == {"crash"}
    monkeypatch.setattr(task_runner, "SECONDS_FOR_A_PART", 0.3)
    write(docs, {"a.txt": "scan hang"})
    engine.crawl()
    assert "more than 0.3 s" in engine.why("docs/a.txt").reason


def test_an_outage_is_no_failure_and_holds_up_no_command(engine, begun, docs):
    def unreachable(*_):
        raise SourceError("The server does not answer.")

    install(engine, replace(SCANS, load=unreachable))
    write(docs, {"a.txt": "scan stressed"})
    engine.crawl(docs)
    assert (engine.why("docs/a.txt").reason, waiting(engine)) == (None, 1)


def test_after_a_kill_only_what_was_under_way_is_done_again(engine, begun, home, docs):
    write(docs, {"2.txt": "scan stressed hang"})
    engine.crawl(docs, wait=False)
    program = f"import sys, xunmi, {__name__} as t; e = xunmi.Engine(sys.argv[1]); t.install(e); e.crawl()"
    with subprocess.Popen([sys.executable, "-c", program, home], cwd=ROOT) as other:
        try:
            eventually(lambda: "hang" in begun() and waiting(engine) == 1)
            runner = task_runner.Runner(engine.context().components, unwatched)
            assert runner.step()
            assert not runner._running, "the other process has the tasks"
            runner.close()
        finally:
            other.kill()
            (home.parent / "released").touch()
    engine.crawl()
    assert sorted(begun()) == ["hang", "hang", "stressed"]
    assert paths(engine, "desserts gnah") == ["/2.txt"]


def test_the_server_leaves_paused_and_quiet_sources_for_later(engine, begun, tmp_path):
    sources = {}
    for name in ("paused", "quiet", "unrestrained"):
        write(tmp_path / name, {"a.txt": f"scan {name}"})
        engine.crawl(source := engine.add(tmp_path / name), wait=False)
        sources[name] = source.id
    hours = "-".join(f"{datetime.now().astimezone() + timedelta(hours=each):%H:%M}" for each in (-2, 2))
    engine.add(tmp_path / "quiet", quiet_hours=hours)
    pause = partial(engine.context().catalog.crawl_control.pause, sources["paused"])
    pause(True)
    with scheduling(engine):
        eventually(lambda: paths(engine, "deniartsernu"))
        assert (begun(), waiting(engine)) == (["unrestrained"], 2)
        pause(False)
        eventually(lambda: paths(engine, "desuap"))
    engine.crawl("quiet")
    assert waiting(engine) == 1


def test_a_new_kind_or_version_does_the_entries_that_were_there(engine, begun, docs):
    components = engine.context().components
    for number, name in enumerate(("a.txt", "b.txt"), 1):  # The second time, it was away for a while.
        components.task_kinds = ()
        write(docs, {name: f"scan page{number}"})
        engine.crawl(docs)
        install(engine)
        engine.crawl()
        assert paths(engine, f"{number}egap") == [f"/{name}"]
    install(engine, replace(SCANS, version=2))
    engine.crawl()
    assert sorted(begun()) == ["page1", "page1", "page2", "page2"]


def test_results_are_checked_for_identity_numbers(engine, begun):
    load(engine, {"a.txt": f"scan {IDENTITY_NUMBER[::-1]}", "b.txt": "scan plain"}, audience="everyone")
    assert paths(engine, viewer=OUTSIDER) == ["/b.txt"]


def test_hiding_erases_results_also_those_of_an_earlier_text(engine, begun, home, docs):
    def stored(text):
        everything = stored_bytes(home)  # PostgreSQL dumps bytes in hexadecimal.
        return text in everything or text.hex().encode() in everything

    for text in ("scan qzxwvkjq1", "scan qzxwvkjq22"):
        write(docs, {"a.txt": text, "b.txt": "scan stressed"})
        engine.crawl(docs)
    assert stored(b"22qjkvwxzq")
    engine.hide("docs/a.txt")
    assert not stored(b"qjkvwxzq")
    assert stored(b"desserts")
