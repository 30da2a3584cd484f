"""Upgrades, with a step that only these tests have, and homes from a newer release."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

import xunmi
from tests.driving import load, paths, run, run_json, serving
from tests.homes import configure, hashes
from tests.servers.postgres import database, dump
from xunmi.catalog.migrations import STEPS, Step, current_format
from xunmi.index import fields

STATEMENTS = (
    "CREATE TABLE notes (id {id}, note TEXT NOT NULL)",
    "INSERT INTO notes (note) SELECT name FROM sources",
    "ALTER TABLE users ADD COLUMN mail TEXT",
)


@pytest.fixture(params=["sqlite", "postgresql"])
def home(request, tmp_path, own_settings):
    with database() if request.param == "postgresql" else nullcontext("embedded") as address:
        with xunmi.Engine(configure(tmp_path / "home", catalog=address)) as engine:
            load(engine, {"a": "word"})
        request.node.contents = lambda: (hashes(tmp_path / "home"), address != "embedded" and dump(address))
        yield tmp_path / "home"


def become_newer(patch, *statements):
    patch.setattr("xunmi.catalog.migrations.STEPS", [*STEPS, Step(statements, statements)])


def notes(home):
    with xunmi.Engine(home) as engine:
        return engine.context().catalog.database.rows("SELECT id, note FROM notes")


def test_an_upgrade_runs_once_after_a_backup_that_the_old_release_restores(home, monkeypatch, tmp_path):
    backup = home / "backups" / f"format-{current_format()}.zip"
    become_newer(monkeypatch, *STATEMENTS)
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(notes, [home] * 3)) == [[(1, "library")]] * 3
    with xunmi.Engine(home) as engine:
        assert paths(engine, "word") == ["/a"]
        assert "backups" not in str(engine.backup(tmp_path / "later.zip").files)
    assert notes(tmp_path / "new") == []
    assert run_json(tmp_path / "old", "restore", backup)["entries"] == 1


def test_a_step_that_fails_leaves_the_old_format_whole(home, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Exception, match="nothing"):
        become_newer(patch, *STATEMENTS, "DELETE FROM entries", "DROP TABLE nothing")
        xunmi.Engine(home)
    with xunmi.Engine(home) as engine:
        assert paths(engine, "word") == ["/a"]
    become_newer(monkeypatch, *STATEMENTS)
    assert notes(home) == [(1, "library")]


def test_without_its_backup_there_is_no_upgrade(home, monkeypatch):
    (home / "backups").touch()
    with monkeypatch.context() as patch, pytest.raises(xunmi.HomeError, match="Cannot write"):
        become_newer(patch, *STATEMENTS)
        xunmi.Engine(home)
    with xunmi.Engine(home) as engine:
        assert paths(engine, "word") == ["/a"]


def open_with_a_newer(part, home, monkeypatch):
    if part == "catalog":
        become_newer(monkeypatch, *STATEMENTS)
    else:
        monkeypatch.setattr(fields, "FORMAT", fields.FORMAT + 1)
    with xunmi.Engine(home) as newer:
        assert paths(newer, "word") == ["/a"]


@pytest.mark.parametrize("part", ["catalog", "index", "index on a server"])
def test_a_newer_home_is_refused_untouched(request, home, monkeypatch, part):
    with monkeypatch.context() as patch:
        open_with_a_newer(part, home, patch)
    assert len(list((home / "index").iterdir())) == 1
    if part == "index on a server":
        shutil.rmtree(home / "index")
    before = request.node.contents()
    with pytest.raises(xunmi.HomeError, match="from a newer release"):
        xunmi.Engine(home)
    assert request.node.contents() == before


def test_the_log_of_a_newer_release_that_was_killed_is_left_as_it_is(tmp_path):
    xunmi.Engine(home := tmp_path / "home").close()
    program = """import os, sqlite3, sys
(catalog := sqlite3.connect(sys.argv[1])).executescript("UPDATE facts SET value = 1000 WHERE name = 'format'")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", program, home / "catalog.db"], check=True)
    before = hashes(home)
    assert "Upgrade Xunmi" in run(home, "reindex", expect=1).stderr
    assert hashes(home) == before and "catalog.db-wal" in before


def test_an_older_engine_that_is_still_open_writes_no_more(home, monkeypatch):
    with xunmi.Engine(home) as older:
        with monkeypatch.context() as patch:
            become_newer(patch, *STATEMENTS)
            notes(home)
        with pytest.raises(xunmi.HomeError, match="from a newer release"):
            older.add("http://127.0.0.1:9/")


@pytest.mark.parametrize("part", ["catalog", "index"])
def test_an_older_server_gives_way(tmp_path, monkeypatch, part, own_settings):
    with xunmi.Engine(home := tmp_path / "home") as engine:
        load(engine, {"a": "word"})
    with serving(home, XUNMI_WORKERS="1") as older:
        assert older.paths("word") == ["/a"]
        open_with_a_newer(part, home, monkeypatch)
        assert older.process.wait(60) == 1
        assert "start it again" in older.process.output()
