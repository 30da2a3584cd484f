import json
import os
import threading

import pytest

import xunmi
from tests.driving import eventually, load, paths, run, run_json, serving
from tests.faults.tampering import flip, largest
from tests.homes import configure
from xunmi.model.content import pack_text

pytestmark = pytest.mark.usefixtures("frugal")


def verdicts(checkup):
    return {each.check: each.verdict for each in checkup.findings if each.verdict != "ok"}


@pytest.fixture(params=["embedded", "opensearch"])
def engine(request, home, own_settings, monkeypatch):
    monkeypatch.setattr("xunmi.index.repair._AT_A_TIME", 7)
    if request.param == "opensearch":
        address = request.getfixturevalue("opensearch").address()
        configure(home, index=address, shards=2)
    with xunmi.Engine(home) as engine:
        load(engine, {str(n): "word" for n in range(30)})
        yield engine


def test_missing_and_surplus_entries_are_counted_and_mended(engine):
    assert verdicts(engine.doctor()) == {}
    writer = engine.context().components.index.writer()
    for id in (1, 7, 8, 30):
        writer.delete(id)
    for id in (*range(31, 70), 1 << 40):
        writer.add(id, json.dumps({"id": id, "source": 1, "type": ""}).encode())
    writer.commit()
    writer.close()
    checkup = engine.doctor()
    assert (checkup.ok, checkup.findings[-1].message) == (True, "Indexed again: 4 missing, 40 surplus.")
    assert len(paths(engine)) == len(paths(engine, "word")) == 30
    assert verdicts(engine.doctor()) == {}


def test_an_old_text_title_date_or_visibility_is_found_and_mended(engine):
    # Changes to the catalog that the index is never told of.
    change = engine.context().catalog.database.change
    change("UPDATE contents SET text = ? WHERE entry_id = 1", (pack_text("rewritten"),))
    change("UPDATE entries SET title = 'retitled' WHERE id = 8")
    change("UPDATE entries SET modified = 1e9 WHERE id = 9")
    change("UPDATE entries SET withheld = TRUE WHERE id = 30")
    checkup = engine.doctor()
    assert (checkup.ok, checkup.findings[-1].message) == (True, "Indexed again: 4 outdated.")
    assert [engine.search(query).total for query in ("rewritten", "retitled", "before:2002")] == [1, 1, 1]
    assert verdicts(engine.doctor()) == {}


def test_a_text_that_cannot_be_analysed_is_not_indexed_again_and_again(engine):
    engine.context().catalog.database.change("UPDATE contents SET text = ? WHERE entry_id = 1", (b"garbage",))
    assert verdicts(engine.doctor()) == {"catalog": "failed", "entries": "mended"}
    assert (engine.search("word").total, verdicts(engine.doctor())) == (29, {"catalog": "failed"})


def test_changes_that_are_under_way_are_no_faults(engine):
    done = threading.Event()

    def churn():
        while not done.is_set():
            load(engine, {str(n): "other" for n in range(20)}, name="other")
            engine.remove("other")

    (thread := threading.Thread(target=churn)).start()
    try:
        assert [verdicts(engine.doctor()) for _ in range(10)] == [{}] * 10
    finally:
        done.set()
        thread.join()


def test_doubled_entries_and_damage_inside_a_file_are_mended_while_it_serves(home, embedded_index):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "word", "b": "word"})
        writer = engine.context().components.index.writer()
        writer.add(3, b'{"id": 2, "source": 1, "type": ""}')
        writer.commit()
        writer.close()
        with serving(home) as client:
            assert client.search("*")["total"] == 3
            assert "1 doubled" in run(home, "doctor").stdout
            assert client.paths() == ["/a", "/b"]
            flip(largest(home, "pos"))
            checkup = engine.doctor()
            assert (checkup.ok, verdicts(checkup)) == (True, {"index": "mended"})
            assert ".pos: its checksum is wrong" in checkup.findings[-2].message
            assert eventually(lambda: client.paths("word")) == ["/a", "/b"]


def test_rows_that_belong_to_nothing_are_removed(home):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "word"})
        engine.context().catalog.database.change("DELETE FROM sources")
        assert verdicts(engine.doctor()) == {"catalog": "mended"}
        assert (engine.search("word").total, verdicts(engine.doctor())) == (0, {})


def test_a_lost_key_is_named_with_its_source(home):
    with xunmi.Engine(home) as engine:
        engine.add("ftp://li:hunter2@127.0.0.1:9/", name="files")
    (home / "secret.key").unlink()
    checkup = run_json(home, "doctor", expect=1)
    [failed] = [each for each in checkup["findings"] if each["verdict"] != "ok"]
    assert (checkup["ok"], failed["check"], '"files"' in failed["message"]) == (False, "passwords", True)
    (home / "secret.key").touch()
    assert "holds no key" in run(home, "add", "ftp://li:hunter2@127.0.0.1:9/", expect=1).stderr


def test_a_home_that_has_lost_its_catalog_is_not_taken_for_a_new_one(tmp_path, embedded_index):
    with xunmi.Engine(home := tmp_path / "home") as engine:
        load(engine, {"a": "word"})
    (home / "catalog.db").rename(tmp_path / "elsewhere")
    assert "catalog.db is gone" in run(home, "doctor", expect=1).stdout
    (tmp_path / "elsewhere").rename(home / "catalog.db")
    assert run_json(home, "search", "word")["total"] == 1


def test_root_keeps_out_of_the_home_of_another_user(home):
    if not hasattr(os, "geteuid") or os.geteuid():
        pytest.skip("only root can give a folder away")
    run(home, "sources")
    os.chown(home / "locks", 65534, -1)
    assert "sudo -u '#65534'" in run(home, "doctor", expect=1).stderr


@pytest.mark.parametrize("damage", ["header", "pages", "emptied", "halved"])
def test_a_damaged_catalog_points_to_restore_and_the_index_is_kept(tmp_path, damage, embedded_index):
    with xunmi.Engine(home := tmp_path / "home") as engine:
        load(engine, {str(n): "word" for n in range(500)})
    file, index = home / "catalog.db", sorted(home.glob("index/*/*"))
    size = file.stat().st_size
    if damage in ("header", "pages"):
        flip(file, 0 if damage == "header" else size - 8192, 8192)
    else:
        file.write_bytes(file.read_bytes()[: size // 2 * (damage == "halved")])
    [finding] = run_json(home, "doctor", expect=1)["findings"]
    assert "is damaged" in finding["message"] and "xunmi restore" in finding["message"]
    assert sorted(home.glob("index/*/*")) == index
