"""An index that is deleted or damaged comes back from the catalog."""

import json
import os
import shutil
from functools import partial

import httpx
import pytest

import xunmi
from tests.driving import eventually, load, paths, run, serving, write
from tests.faults.tampering import flip, largest

pytestmark = pytest.mark.usefixtures("embedded_index", "frugal")
ENTRIES = {str(n): f"北京大学 word w{n}" for n in range(300)}


def garble(home):
    """The index still opens, and Tantivy panics at a search."""
    flip(largest(home, "idx"), 0, largest(home, "idx").stat().st_size - 300)


def rename_a_field(home):
    [file] = home.glob("index/*/meta.json")
    file.write_text(file.read_text().replace('"title"', '"tidle"'))


def miscount(home):
    [file] = home.glob("index/*/meta.json")
    file.write_text(file.read_text().replace('"max_doc": 300', '"max_doc": 200'))


DAMAGE = {
    "deleted": lambda home: shutil.rmtree(home / "index"),
    "without a file": lambda home: largest(home, "pos").unlink(),
    "truncated": lambda home: os.truncate(largest(home, "idx"), 100),
    "overwritten": lambda home: garble(home) or largest(home, "idx").touch(),
    "garbled": garble,
    "with another field": rename_a_field,
    "miscounted": miscount,
}


def test_the_next_search_rebuilds_it(home):
    with xunmi.Engine(home) as engine:
        load(engine, ENTRIES)
    for damage in ("without a file", "truncated", "garbled", "with another field", "miscounted"):
        DAMAGE[damage](home)
        with xunmi.Engine(home) as engine:
            stamp, results = engine.context().catalog.facts["index"], engine.search('"北京大学" word')
            assert (results.total, results.incomplete) == (300, False), damage
            assert engine.context().catalog.facts["index"] != stamp, damage


def test_serve_rebuilds_it_each_time(home):
    def is_whole():
        try:
            answer = client.get("api/search", params={"q": '"北京大学" word'})
        except httpx.TransportError:  # A process that reads a file which was cut short dies, and is replaced.
            return False
        return answer.status_code == 200 and answer.json()["total"] == 300

    def is_replaced(stamp, asking):
        if asking:
            is_whole()
        return facts["index"] != stamp

    with xunmi.Engine(home) as engine:
        load(engine, ENTRIES)
        facts = engine.context().catalog.facts
        with serving(home) as client:
            for damage in ("deleted", "garbled", "truncated", "overwritten"):
                eventually(lambda: not engine.context().catalog.queue.last() and is_whole())
                stamp = facts["index"]
                DAMAGE[damage](home)
                eventually(partial(is_replaced, stamp, asking=damage != "overwritten"))
            eventually(is_whole)


def test_an_import_outlasts_the_loss_of_its_index(engine, home):
    def delete_it_once(report):
        if not deleted:
            deleted.append(shutil.rmtree(home / "index", ignore_errors=True))

    deleted = []
    load(engine, {"old": "word"}, name="old")
    load(engine, ENTRIES, progress=delete_it_once)
    assert (engine.search("word").total, len(deleted)) == (301, 1)


def test_a_rebuild_deletes_the_files_that_another_process_has_written(engine, home, tmp_path):
    load(engine, {"a": "word"})
    write(tmp_path, {"more.jsonl": json.dumps({"url": "http://127.0.0.1/b", "text": "word"})})
    run(home, "import", tmp_path / "more.jsonl")
    old = set(home.glob("index/*/*.term"))
    engine.reindex()
    assert not old & set(home.glob("index/*/*.term"))
    assert paths(engine, "word") == ["/a", "/b"]


def test_running_out_of_file_handles_does_not_condemn_it(engine):
    resource = pytest.importorskip("resource")
    load(engine, ENTRIES)
    assert engine.search("word").total == 300
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        with pytest.raises(xunmi.XunmiError, match="cannot be read now"):
            engine.context().components.index_is_sound()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert engine.context().components.index_is_sound()
