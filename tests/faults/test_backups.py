import json
import random
import shutil
import threading
import zipfile
from contextlib import nullcontext

import pytest

import xunmi
from tests.driving import PASSWORD, eventually, load, paths, run, run_json, serving, write
from tests.faults.tampering import flip
from tests.homes import configure, hashes
from tests.servers.ftp import ftp_server
from tests.servers.postgres import database, dump
from tests.servers.web import page, web_server
from xunmi.model.status import unwatched
from xunmi.services.backups import read_manifest, restore, unpack

pytestmark = pytest.mark.usefixtures("frugal")


@pytest.fixture
def backup(engine, tmp_path):
    load(engine, {"a": "北京大学"})
    engine.backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def repacked(backup, files=(), **changes):
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(file := backup.with_name("other.zip"), "w") as new:
        members = {name: old.read(name) for name in old.namelist()} | dict.fromkeys(files, b"x")
        manifest = json.loads(members["xunmi-backup.json"]) | changes
        manifest["files"] += files
        for name, data in (members | {"xunmi-backup.json": json.dumps(manifest)}).items():
            new.writestr(name, data)
    return file


@pytest.mark.unclustered
def test_a_backup_taken_during_a_crawl_is_a_whole_home_elsewhere(home, docs, tmp_path):
    write(docs, {"通知.txt": "北京大学"})
    write(home, {"plugins/data/words.txt": "mine", "tls/key.pem": "private"})
    configure(home, public_rate=5)
    go_on, file, elsewhere = threading.Event(), tmp_path / "备份.zip", tmp_path / "else where #1"
    pages = {"/": page("early", "late"), "/late": lambda _: go_on.wait() and page("late")}
    with ftp_server(docs, user="li", password="hunter2") as ftp, web_server(pages) as site:
        with xunmi.Engine(home) as engine:
            engine.crawl(engine.add(ftp.url.replace("//", "//li:hunter2@"), name="files"))
            engine.users.add("root", PASSWORD, ["admins"])
        with serving(home, site.url) as client:
            eventually(lambda: client.paths("early"))
            assert "key to the stored passwords" in run(home, "backup", file).stdout
            go_on.set()
        assert file.stat().st_mode & 0o777 == 0o600
        assert [path.name for path in tmp_path.glob(".*")] == []
        shutil.rmtree(home)

        assert run_json(elsewhere, "restore", file)["entries"] == 2
        assert (elsewhere / "plugins/data/words.txt").read_text() == "mine"
        assert "public_rate = 5" in (elsewhere / "xunmi.toml").read_text()
        assert {(elsewhere / name).stat().st_mode & 0o77 for name in ("secret.key", "tls/key.pem")} == {0}
        write(docs, {"new.txt": "北京"})
        with serving(elsewhere, "files") as client, client.visitor("root") as root:
            assert "/通知.txt" in root.paths("北京")
            eventually(lambda: "/new.txt" in root.paths("北京") and "/late" in root.paths("late"))


def test_a_copy_of_a_home_on_servers_leaves_them_alone(tmp_path, opensearch):
    file, copy = tmp_path / "backup.zip", tmp_path / "copy"
    with database() as address:
        home = configure(tmp_path / "home", catalog=address, index=opensearch.address())
        with xunmi.Engine(home) as engine:
            load(engine, {"a": {"text": "北京", "size": 1 << 40, "modified": "2020-01-02"}, "b": "secret"})
            engine.hide("http://127.0.0.1/b")
            load(engine, {"last": "gone"}, name="other")
            last_id = engine.context().catalog.entries.last_id()
            engine.remove("other")
            engine.backup(file)
            records, before = list(engine.export()), (dump(address), opensearch.indexes())

            assert "Unset it" in run(copy, "restore", file, expect=2, XUNMI_CATALOG=address).stderr
            said = run(copy, "restore", file, XUNMI_CATALOG="embedded").stdout
            assert "(catalog, index) are left alone" in said
            configure(copy, index=opensearch.address())
            with xunmi.Engine(copy) as restored:
                assert list(restored.export()) == records
                load(restored, {"b": "secret", "c": "北京"})
                assert paths(restored) == ["/a", "/c"]
                assert restored.context().catalog.entries.last_id() == last_id + 1
                assert restored.doctor().ok
            assert dump(address) == before[0]
            assert opensearch.indexes() > before[1]
            assert paths(engine) == ["/a"]


@pytest.fixture(params=["sqlite", "postgresql"])
def on_either(request, home):
    with database() if request.param == "postgresql" else nullcontext("embedded") as address:
        yield configure(home, catalog=address)


def test_a_backup_holds_one_moment_of_a_catalog_that_is_changing(on_either, engine, tmp_path):
    database, done = engine.context().catalog.database, threading.Event()
    load(engine, {str(n): "word" for n in range(500)})

    def change():
        for day in range(1, 1 << 30):
            with database.transaction():
                engine.context().catalog.facts["vocabulary"] = day
                engine.context().catalog.statistics.note_size(day, 0)
            if done.is_set():
                return

    (writer := threading.Thread(target=change)).start()
    try:
        eventually(engine.context().catalog.statistics.sizes)
        engine.backup(tmp_path / "backup.zip")
    finally:
        done.set()
        writer.join()
    restore(tmp_path / "copy", tmp_path / "backup.zip", unwatched)
    with xunmi.Engine(tmp_path / "copy") as copy:
        assert copy.context().catalog.facts["vocabulary"] == max(copy.context().catalog.statistics.sizes())


def test_a_backup_replaces_nothing_but_an_earlier_one(engine, home, backup, tmp_path):
    write(tmp_path, {"thesis.docx": "years of work"})
    before = backup.read_bytes()
    for target, said in (("thesis.docx", "is no backup"), (".", "is no backup"), ("home/b", "lost with it")):
        with pytest.raises(xunmi.UsageError, match=said):
            engine.backup(tmp_path / target)
    with pytest.raises(xunmi.HomeError, match="No such file"):
        engine.backup(tmp_path / "nowhere" / "backup.zip")
    with xunmi.Engine(tmp_path / "mistyped") as empty, pytest.raises(xunmi.UsageError, match="is empty"):
        empty.backup(backup)
    assert (backup.read_bytes(), (tmp_path / "thesis.docx").read_text()) == (before, "years of work")
    load(engine, {"b": "more"})
    engine.backup(backup)
    assert restore(tmp_path / "copy", backup, unwatched).entries == 2


def test_a_damaged_catalog_does_not_replace_a_good_backup(tmp_path):
    home, file = tmp_path / "home", tmp_path / "backup.zip"
    with xunmi.Engine(home) as engine:
        load(engine, {str(n): "word" for n in range(500)})
        engine.backup(file)
    before = file.read_bytes()
    flip(home / "catalog.db", (home / "catalog.db").stat().st_size - 16384, 16384)
    assert "is damaged" in run(home, "backup", file, expect=1).stderr
    assert file.read_bytes() == before


def test_only_an_empty_home_that_is_not_in_use_takes_a_restore(home, backup, tmp_path):
    write(tmp_path, {"notes/todo.txt": "mine"})
    with xunmi.Engine(tmp_path / "full") as full:
        full.users.add("root", PASSWORD)
    for place in (tmp_path / "notes", tmp_path / "full"):
        before = hashes(place)
        with pytest.raises(xunmi.HomeError, match="is not empty"):
            restore(place, backup, unwatched)
        assert hashes(place) == before
    with xunmi.Engine(fresh := tmp_path / "fresh") as other:
        assert paths(other) == []
        assert "in use" in run(fresh, "restore", backup, expect=1).stderr
    assert restore(fresh, backup, unwatched).entries == 1


def test_a_file_that_is_no_sound_backup_is_refused_and_nothing_is_left(backup, tmp_path):
    def refusal(file):
        with pytest.raises(xunmi.XunmiError) as raised:
            restore(tmp_path / "deep" / "copy", file, unwatched)
        assert hashes(tmp_path / "deep") == {}
        return str(raised.value)

    write(tmp_path, {"text": "hello", "short": backup.read_bytes()[:-30]})
    shutil.make_archive(tmp_path / "foreign", "zip", tmp_path, "text")
    flip(flipped := shutil.copyfile(backup, tmp_path / "flipped"), 1500)
    for file in (tmp_path / "text", tmp_path / "short", tmp_path / "foreign.zip", flipped):
        assert "is damaged, or is no backup" in refusal(file)
    assert "Cannot read" in refusal(tmp_path / "absent")
    assert "newer release" in refusal(repacked(backup, format=1000))
    for name in ("../../escaped", str(tmp_path / "escaped")):
        assert "outside the home" in refusal(repacked(backup, [name]))
    assert not (tmp_path / "escaped").exists()


def test_a_flipped_bit_anywhere_in_a_backup_is_refused_or_harmless(backup, tmp_path):
    def unpacked(file):
        shutil.rmtree(folder := tmp_path / "unpacked", ignore_errors=True)
        unpack(file, read_manifest(file), folder)
        return hashes(folder)

    sound, data, rng, refused = unpacked(backup), backup.read_bytes(), random.Random(1), 0
    for _ in range(200):
        changed = bytearray(data)
        changed[rng.randrange(-250, 250)] ^= 1 << rng.randrange(8)  # The headers are at both ends.
        backup.write_bytes(changed)
        try:
            assert unpacked(backup) == sound
        except xunmi.HomeError:
            refused += 1
    assert refused > 50


def test_a_restore_that_was_cut_off_is_finished_by_running_it_again(backup, tmp_path, monkeypatch):
    def die(path):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pathlib.Path.rmdir", die)
        restore(tmp_path / "copy", backup, unwatched)
    with pytest.raises(xunmi.HomeError, match="run it again"):
        xunmi.Engine(tmp_path / "copy")
    assert restore(tmp_path / "copy", backup, unwatched).entries == 1
