import os
import shutil

import pytest

import xunmi
from tests.driving import paths, write
from xunmi.model.users import INSIDER


def test_a_missing_folder_is_an_outage(engine, docs):
    write(docs, {"a.txt": "kept"})
    engine.crawl(docs)
    shutil.rmtree(docs)
    [report] = engine.crawl()
    assert "No such file" in report.problem
    assert (paths(engine, "kept"), engine.sources()[0].state) == (["/a.txt"], "failed")


def test_a_home_inside_the_folder_is_left_out(docs):
    write(docs, {"a.txt": "x"})
    with xunmi.Engine(docs / "home") as engine:
        engine.crawl(docs)
        assert paths(engine) == ["/a.txt"]


def test_a_folder_whose_own_name_is_not_text(engine, tmp_path):
    write(tmp_path, {b"\xd7\xca\xc1\xcf/a.txt": "found"})
    [report] = engine.crawl(tmp_path / os.fsdecode(b"\xd7\xca\xc1\xcf"))
    assert (report.source, paths(engine, "found")) == ("资料", ["/a.txt"])


def test_pipes_and_binaries_under_a_text_name_do_no_harm(engine, docs):
    os.mkfifo(docs / "pipe.txt")
    write(docs, {"binary.txt": bytes(range(256)), "empty.txt": ""})
    [report] = engine.crawl(docs)
    assert (paths(engine), report.failed) == (["/binary.txt", "/empty.txt"], 1)
    assert engine.crawl()[0].failed == 0, "it is not tried again until it changes"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "big5"])
def test_text_files_in_any_usual_encoding(engine, docs, encoding):
    write(docs, {"a.TXT": "下週一全樓停電檢修，\r\n請各單位注意。".encode(encoding)})
    engine.crawl(docs)
    assert engine.search("停电").hits[0].snippet_html == "下週一全樓<mark>停電</mark>檢修，\n請各單位注意。"


def test_copies_share_a_content_id(engine, docs):
    write(
        docs, {"a.txt": "same", "b/copy.txt": "same", "c.txt": "same but other", "x.bin": "1", "y/x.bin": "2"}
    )
    engine.crawl(docs)
    ids = {hit.path: hit.content_id for hit in engine.search("*").hits}
    assert ids["/a.txt"] == ids["/b/copy.txt"]
    assert len(set(ids.values())) == len(ids) - 1


def test_what_only_its_owner_may_read_is_for_administrators(engine, docs):
    write(docs, {"open.txt": "salary", "own.txt": "salary", "private/deep/x.txt": "salary"})
    os.symlink(docs / "private/deep/x.txt", docs / "link.txt")
    engine.crawl(docs)
    assert len(paths(engine, "salary", viewer=INSIDER)) == 4
    (docs / "own.txt").chmod(0o600)
    (docs / "private").chmod(0o700)
    engine.crawl()
    assert paths(engine, viewer=INSIDER) == ["/open.txt"]
    assert [child.name for child in engine.browse("docs", viewer=INSIDER).entries] == ["open.txt"]
    assert len(paths(engine, "salary")) == 4
    (docs / "private").chmod(0o755)
    engine.crawl()
    assert paths(engine, "salary", viewer=INSIDER) == ["/link.txt", "/open.txt", "/private/deep/x.txt"]


def test_a_folder_that_is_now_too_deep_is_not_refilled_by_its_own_listing(engine, docs, monkeypatch):
    # As in a large tree, where a folder's listing is stored later than its parent's.
    monkeypatch.setattr("xunmi.crawl.files.crawl._ITEMS_A_WRITE", 1)
    write(docs, {"open.txt": "", "private/pay.txt": ""})
    engine.crawl(docs)
    engine.add(docs, depth=0)
    engine.crawl()
    assert paths(engine) == ["/open.txt"]
