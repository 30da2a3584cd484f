"""A disk that is nearly full, or full."""

import os
import random
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest

import xunmi
from tests.driving import COMMAND, PASSWORD, eventually, load, paths, run, run_json, serving, write
from tests.faults.tampering import Tampering

pytestmark = pytest.mark.usefixtures("frugal")


@pytest.fixture
def home(tmp_path, own_settings):
    return tmp_path / "home"


def noise(number, words=300):
    rng = random.Random(number)
    return "word " + " ".join(rng.randbytes(5).hex() for _ in range(words))


def test_an_import_and_a_crawl_stop_before_the_disk_is_full_and_keep_what_they_had(engine, docs, monkeypatch):
    def usage(path, real=shutil.disk_usage):
        return real(path)._replace(total=1 << 40, free=free)

    def use_up(report):
        nonlocal free
        free = 100 << 20

    monkeypatch.setattr(shutil, "disk_usage", usage)
    monkeypatch.setattr("xunmi.services.disk_space._SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr("xunmi.crawl.records._RECORDS_A_WRITE", 10)
    write(docs, {"a.txt": "file"})
    entries, free = {str(n): "word" for n in range(30)}, 1 << 30
    with pytest.raises(xunmi.HomeError, match="has 100 MB free, so crawling and importing pause"):
        load(engine, entries, progress=use_up)
    assert engine.search("word").total == 10
    free = 1 << 30
    with pytest.raises(xunmi.HomeError, match="run this again"):
        engine.crawl(docs, progress=use_up)
    assert [each.check for each in engine.doctor().findings if each.verdict != "ok"] == ["disk"]
    free = 10
    with pytest.raises(xunmi.HomeError, match="beside the old one"):
        engine.reindex()
    free = 1 << 30
    load(engine, entries)
    engine.crawl()
    assert (engine.search("word").total, paths(engine, "file")) == (30, ["/a.txt"])


def test_what_waits_to_be_indexed_is_counted_in(engine, monkeypatch):
    usage = shutil.disk_usage(engine.home)._replace(total=0, free=1 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    monkeypatch.setattr("xunmi.services.disk_space._SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr("xunmi.crawl.records._RECORDS_A_WRITE", 50)
    assert paths(engine) == []
    indexing = engine.context().catalog.database.lease("index")
    assert indexing.take()
    with pytest.raises(xunmi.HomeError, match="pause"):
        load(engine, {str(n): noise(n) for n in range(500)})
    indexing.release()
    assert 50 <= engine.sources()[0].entries <= 150


def test_serve_pauses_says_why_and_goes_on_by_itself(home, docs):
    write(docs, {"a.txt": "word"})
    with xunmi.Engine(home) as engine:
        engine.users.add("root", PASSWORD, ["admins"])
    disk = Tampering(home)
    with serving(home, docs) as client, client.visitor("root") as root:
        eventually(lambda: "docs: 1 entry" in client.process.output())
        disk.leave_free(1 << 20)
        eventually(lambda: "has 1.0 MB free" in client.process.output())
        write(docs, {"b.txt": "word"})
        root.submit("admin/source?name=docs", do="crawl", name="docs")
        [source] = run_json(home, "sources")
        assert (source["state"], "pause until" in source["problem"]) == ("paused", True)
        assert "has 1.0 MB free" in root.get("admin/").text
        assert eventually(lambda: client.paths("word")) == ["/a.txt"]
        disk.leave_free(None)
        eventually(lambda: client.paths("word") == ["/a.txt", "/b.txt"])
        assert "has room again" in client.process.output()


def can_mount():
    probe = ["unshare", "--mount", "mount", "-t", "tmpfs", "probe", os.path.dirname(__file__)]
    return bool(shutil.which("unshare")) and not subprocess.run(probe, capture_output=True).returncode


class Limit:
    """No file of the server's grows any more, as under a quota."""

    def fill(self, server):
        psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))

    def free(self, server):
        psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)


class Ballast:
    def __init__(self, folder):
        self._file = folder / "ballast"

    def fill(self, server=None):
        with suppress(OSError), self._file.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))

    def free(self, server=None):
        self._file.unlink()


@pytest.fixture
def disk(home):
    """A real one of 32 MB where one may be mounted, as by root or under `unshare -Urm`; else a limit."""
    if not can_mount():
        yield Limit()
        return
    home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "small", home], check=True)
    try:
        yield Ballast(home)
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)


def test_serve_outlasts_a_disk_that_fills_at_a_stroke(home, disk, docs):
    write(docs, {"a.txt": "word"})
    with xunmi.Engine(home) as engine:
        engine.crawl(engine.add(docs, watch=True))
    with serving(home) as client:
        write(docs, {"b.txt": "word"})
        eventually(lambda: len(client.paths("word")) == 2)
        disk.fill(client.process)
        write(docs, {f"{n}.txt": noise(n) for n in range(30)})
        eventually(lambda: any(said in client.process.output() for said in ("make room", "pause until")))
        assert (client.get("healthz").status_code, client.paths("word")[-2:]) == (200, ["/a.txt", "/b.txt"])
        disk.free(client.process)
        eventually(lambda: client.search("word")["total"] == 32)
    with xunmi.Engine(home) as engine:
        assert {finding.verdict for finding in engine.doctor().findings} == {"ok"}


def test_commands_whose_writes_fail_say_so_and_lose_nothing(home, docs, tmp_path):
    def limited(*arguments):
        limit = psutil.Process().rlimit(psutil.RLIMIT_FSIZE)
        program = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, {limit[1]}))"
        write(home, {"plugins/limit.py": program})
        try:
            return run(home, *arguments, expect=1).stderr
        finally:
            shutil.rmtree(home / "plugins")

    write(docs, {f"{n}.txt": noise(n) for n in range(60)})
    with xunmi.Engine(home) as engine:
        load(engine, {str(n): noise(n) for n in range(60)})
        engine.backup(backup := tmp_path / "backup.zip")
    before = backup.read_bytes()
    assert "make room" in limited("crawl", docs)
    assert "Cannot write the index" in limited("reindex")
    assert "Cannot copy the catalog" in limited("backup", backup)
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*COMMAND, "export", "--home", home], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.endswith(b"on device. Make room there.\n")) == (1, True)
    assert (backup.read_bytes(), list(tmp_path.glob(".*"))) == (before, [])
    with xunmi.Engine(home) as engine:
        assert engine.search("word").total >= 60
        engine.crawl(docs)
        assert engine.search("word").total == 120
        assert {finding.verdict for finding in engine.doctor().findings} == {"ok"}
