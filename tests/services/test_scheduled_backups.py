"""Backups on a schedule: which files are written and deleted, and when."""

import os
import time
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

import xunmi
from tests.driving import load, paths, run, run_json, write
from tests.extract.making.archives import zip_of
from tests.servers.ftp import ftp_server
from xunmi.errors import HomeError, NotFound, UsageError
from xunmi.model.status import unwatched
from xunmi.services import backups, channels, jobs, scheduled_backups, stored_settings, troubles
from xunmi.services.downloads import Download


@pytest.fixture
def folder(engine, tmp_path):
    load(engine, {"a": "word"})
    scheduled_backups.schedule(engine.context(), str(tmp_path / "kept"), "12h", 2)
    return tmp_path / "kept"


def make(engine, progress=unwatched):
    return Path(scheduled_backups.make(engine.context(), progress).file)


def test_only_this_homes_oldest_backups_are_deleted(engine, folder, tmp_path):
    channels.save(engine.context(), "webhook", "", address="http://127.0.0.1/secret")
    stored_settings.change(engine.context(), {"public_rate": "7"})
    first = make(engine)
    older = first.name[: first.name.rindex("-")] + "-2001010{}T000000Z.zip"
    (folder / older.format(1)).write_text("somebody's, under a name like ours")
    (folder / older.format(2)).symlink_to(first)
    (folder / f"{first.stem} copy.zip").write_bytes(first.read_bytes())
    engine.backup(folder / "by hand.zip")
    others = set(folder.iterdir()) - {first}
    backups.draft_of(folder / older.format(3)).mkdir()
    made = [make(engine) for _ in range(3)]
    assert set(folder.iterdir()) == others | set(made[1:])
    assert (made[2].stat().st_mode | folder.stat().st_mode) & 0o077 == 0 or os.name == "nt"
    backups.restore(tmp_path / "restored", made[2], unwatched)
    with xunmi.Engine(tmp_path / "restored") as restored:
        catalog = restored.context().catalog
        assert (paths(restored, "word"), restored.settings.public_rate) == (["/a"], 7)
        assert catalog.channels.secrets(*catalog.channels.all()).address.endswith("/secret")
        its_own = [make(restored) for _ in range(3)]
    assert set(folder.iterdir()) == others | set(made[1:]) | set(its_own[1:])


def test_one_that_is_damaged_or_cut_off_displaces_nothing(engine, folder):
    good = {make(engine), make(engine)}

    def damage(report):
        if report.stage == "verifying":
            [archive] = folder.glob(".*/archive")
            data = bytearray(archive.read_bytes())
            data[len(data) // 2 : len(data) // 2 + 64] = range(64)
            archive.write_bytes(data)

    def stop(report):
        if report.stage == "packing":
            raise InterruptedError

    for progress, error in ((stop, InterruptedError), (damage, HomeError)):
        with pytest.raises(error):
            make(engine, progress)
        assert set(folder.iterdir()) == good
    [trouble] = [each for each in troubles.current(engine.context()) if each.key == "backup"]
    assert "could not be restored" in trouble.detail
    assert Path(scheduled_backups.status(engine.context()).last_good.file) == max(good)
    make(engine)
    assert "backup" not in [each.key for each in troubles.current(engine.context())]


def test_it_runs_when_due_and_an_hour_after_a_failure(engine, folder):
    admin = engine.context()

    def states(hours):
        for _ in range(2):
            scheduled_backups.request_if_due(admin.components, time.time() + hours * 3600)
        jobs.run_jobs(admin.components)
        return [job.state for job in jobs.latest(admin, "backup")]

    assert states(0) == states(11) == ["ok"]
    folder.rename(away := folder.with_name("unmounted"))
    assert states(12.1) == states(0.9) == ["failed", "ok"] and not folder.exists()
    away.rename(folder)
    assert states(1.1) == ["ok", "failed", "ok"]
    assert len(states(-48)) == 4, "the clock was set back"


def test_wrong_schedules_are_refused(engine, docs, tmp_path):
    engine.add(docs)
    (tmp_path / "link").symlink_to(docs)
    (tmp_path / "file").touch()
    for folder, every, keep, reason in [
        (docs / "backups", "1d", 1, "inside the source"),
        (tmp_path / "link/backups", "1d", 1, "inside the source"),
        (engine.home / "mine", "1d", 1, "lost with it"),
        ("relative", "1d", 1, "whole path"),
        (tmp_path / "no/such", "1d", 1, "Cannot write"),
        (tmp_path / "file", "1d", 1, "it is a file"),
        *((tmp_path / "b", every, 1, "A schedule is") for every in ("25:00", "5s", "0s", "daily", "")),
        (tmp_path / "b", "1d", 0, "from 1 to"),
    ]:
        with pytest.raises(UsageError, match=reason):
            scheduled_backups.schedule(engine.context(), str(folder), every, keep)
    assert list(docs.iterdir()) == [] and not (tmp_path / "b").exists()


def test_the_commands(home, tmp_path):
    assert "No folder" in run(home, "backups", "now", expect=2).stderr
    run(home, "backups", "schedule", tmp_path / "kept", "--every", "3：30", "--keep", "1")
    made = run_json(home, "backups", "now")
    listed = run_json(home, "backups", "list")
    assert listed["schedule"] == {"folder": str(tmp_path / "kept"), "every": "3:30", "keep": 1}
    assert [each["file"] for each in listed["files"]] == [listed["last_good"]] == [made["file"]]
    run(home, "backups", "off")
    assert Path(made["file"]).exists()


def test_a_server_that_shows_the_backups_does_not_give_them_away(engine, folder):
    made = make(engine)
    (folder / f"{made.stem} for good.zip").write_bytes(made.read_bytes())
    write(backups.draft_of(made), {"catalog.db": "half written"})
    with ftp_server(folder) as server:
        engine.crawl(engine.add(server.url, name="nas", hidden_files=True))
    assert (paths(engine, "source:nas"), server.arguments("RETR")) == ([], [])
    assert engine.why(server.url + made.name).reason_code == "own-backup"


@pytest.mark.parametrize("name", ["monday.zip", "monday.docx", "monday"])
def test_a_backup_under_any_name_gives_away_nothing(engine, home, docs, name):
    load(engine, {"a": "word"})
    write(home, {"notes.txt": "confidential"})
    engine.backup(docs / name)
    engine.crawl(docs)
    assert paths(engine, "confidential") == []
    assert "holds a backup" in engine.why(str(docs / name)).reason
    with pytest.raises(NotFound):
        Download(engine.context(), engine.search("monday").hits[0].id)


@pytest.mark.parametrize("over_ftp", [False, True])
def test_no_part_of_a_backup_that_is_never_read_is_given_out(engine, docs, over_ftp):
    load(engine, {"a": "word"})
    engine.backup(docs / "monday.bak")
    with ftp_server(docs) if over_ftp else nullcontext() as server:
        engine.crawl(server.url if server else docs)
        id = engine.search("monday").hits[0].id
        for offset in (0, 1, 500):
            with pytest.raises(NotFound), closing(Download(engine.context(), id)) as download:
                next(download.stream(offset))


def test_an_archive_whose_first_name_only_starts_like_a_backups_is_read(engine, docs):
    write(docs, {"notes.zip": zip_of({"xunmi-backup.json.txt": b"ordinary"})})
    engine.crawl(docs)
    assert paths(engine, "ordinary") == ["/notes.zip"]
