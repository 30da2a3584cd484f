"""What holds for a folder holds for an FTP server, however it is listed."""

import os
import shutil

import pytest

from tests.driving import LONG_AGO, paths, write
from tests.servers.ftp import ftp_server

WAYS = {"stat": (), "mlsd": ("STAT",), "list": ("STAT", "MLSD", "MLST")}


@pytest.fixture(params=["folder", *WAYS])
def address(request, docs):
    if request.param == "folder":
        yield str(docs)
    else:
        with ftp_server(docs, without=WAYS[request.param]) as server:
            yield server.url


def counts(report):
    assert report.problem is None
    return {
        key: count
        for key in ("added", "updated", "moved", "removed", "failed")
        if (count := getattr(report, key))
    }


def test_a_second_crawl_takes_the_changes_and_touches_nothing_else(engine, docs, address):
    write(
        docs,
        {"a/keep.txt": "unchanged", "a/edit.txt": "before", "b/old.txt": "leaving", "c.bin": b"\0secret"},
    )
    write(docs, {"课件/通知.html": "<title>停电</title><p>全楼检修".encode("gbk")})
    assert counts(*engine.crawl(address)) == {"added": 8}
    assert paths(engine, "全楼检修") == ["/课件/通知.html"]
    assert (paths(engine, "c.bin"), paths(engine, "secret")) == (["/c.bin"], [])
    assert paths(engine, "type:folder") == ["/a", "/b", "/课件"]
    kept = engine.search("unchanged").hits[0]
    assert (kept.size, kept.modified[:10]) == (9, "2020-09-13")
    assert counts(*engine.crawl()) == {}

    write(docs, {"a/edit.txt": "behind", "a/new.txt": "arriving"}, modified=LONG_AGO + 10**6)
    shutil.rmtree(docs / "b")
    assert counts(*engine.crawl()) == {"added": 1, "updated": 1, "removed": 2}
    assert paths(engine, "behind OR arriving OR before OR leaving") == ["/a/edit.txt", "/a/new.txt"]
    assert paths(engine, "before") == []
    assert engine.search("unchanged").hits == [kept]


def test_an_edit_right_after_the_crawl_is_seen_though_the_size_is_the_same(engine, docs, address):
    for word in ("first", "other", "third"):
        write(docs, {"a.txt": word}, modified=None)
        engine.crawl(address)
        assert paths(engine, word) == ["/a.txt"]


def test_a_file_and_a_folder_can_swap_names(engine, docs, address):
    write(docs, {"x/inner.txt": "one", "y": "two"})
    engine.crawl(address)
    shutil.rmtree(docs / "x")
    (docs / "y").unlink()
    write(docs, {"x": "1", "y/other.txt": "22"})
    engine.crawl()
    assert (paths(engine), paths(engine, "type:folder")) == (["/x", "/y", "/y/other.txt"], ["/y"])


def test_an_old_file_that_moves_is_one_hit_at_its_new_path(engine, docs, address):
    write(docs, {"in/report.txt": "annual", "done/x.bin": ""}, modified=990_000_000)
    engine.crawl(address)
    (docs / "in/report.txt").rename(docs / "done/report.txt")
    assert counts(*engine.crawl()) == {"moved": 1}
    assert paths(engine, "annual") == ["/done/report.txt"]


def test_a_renamed_folder_keeps_its_texts_and_sees_later_edits(engine, docs, address):
    write(docs, {f"2030/sub/{n}.txt": f"word{n}" for n in range(100)})
    engine.crawl(address)
    (docs / "2030").rename(docs / "归档")
    write(docs, {"归档/sub/7.txt": "edited here"})
    [report] = engine.crawl()
    assert (report.moved, report.held, report.entries) == (99, 0, 102)
    assert paths(engine, "word8 OR edited") == ["/归档/sub/7.txt", "/归档/sub/8.txt"]
    assert paths(engine, "path:2030 OR word7") == []


def test_another_file_of_the_same_size_and_date_is_not_taken_for_a_move(engine, docs, address):
    write(docs, {"a.txt": "apple " * 400})
    engine.crawl(address)
    (docs / "a.txt").unlink()
    write(docs, {"b.txt": "berry " * 400})
    engine.crawl()
    assert (paths(engine, "berry"), paths(engine, "apple")) == (["/b.txt"], [])


def test_mass_removal_is_held_until_it_is_accepted_or_undone(engine, docs, address, tmp_path):
    write(docs, {f"d{n % 5}/{n}.txt": "kept" for n in range(100)})
    engine.crawl(address)
    for _ in range(2):
        shutil.copytree(docs, tmp_path / "away", dirs_exist_ok=True)
        for folder in docs.iterdir():
            shutil.rmtree(folder)
        for _ in range(2):
            [report] = engine.crawl()
            assert (report.ok, report.held, engine.search("kept").total) == (False, 105, 100)
        write(docs, {f"new/{n}.bin": "" for n in range(150)})
        assert (engine.crawl()[0].held, engine.sources()[0].state) == (105, "held")
        shutil.rmtree(docs / "new")
        shutil.copytree(tmp_path / "away", docs, dirs_exist_ok=True)
        assert engine.crawl()[0].held == 151
        assert counts(*engine.crawl(accept_removals=True)) == {"removed": 151}
        assert (engine.sources()[0].state, engine.search("kept").total) == ("ok", 100)
    for folder in docs.iterdir():
        shutil.rmtree(folder)
    assert engine.crawl(accept_removals=True)[0].held == 105  # Nobody can have agreed to these yet.
    assert counts(*engine.crawl(accept_removals=True)) == {"removed": 105}
    assert paths(engine) == []


def test_names_keep_their_bytes_whatever_their_encoding(engine, docs, address):
    gbk = {
        "目录/课件.txt".encode("gbk"): "甲",
        "混合/通知.txt".encode(): "乙",
        "混合/".encode() + b"\xfe.txt": "丙",
    }
    write(docs, gbk | {"年度  总结.doc": "", " a.txt": "丁", "[2024] 资料/x.txt": "戊", "-a/*/y.txt": "己"})
    engine.crawl(address)
    assert paths(engine, "甲 OR 乙 OR 丙") == ["/混合/通知.txt", "/混合/\ufffd.txt", "/目录/课件.txt"]
    assert engine.search("甲").hits[0].url.endswith("/%C4%BF%C2%BC/%BF%CE%BC%FE.txt")
    assert paths(engine, "丁 OR 戊 OR 己 OR 总结") == [
        "/ a.txt",
        "/-a/*/y.txt",
        "/[2024] 资料/x.txt",
        "/年度  总结.doc",
    ]


def test_names_are_read_again_when_the_encoding_is_set_or_found_out(engine, docs, address):
    write(docs, {"中/a.bin".encode("big5"): ""})
    engine.crawl(address)
    more = ["圖書館規則", "會議記錄", "學生名單", "課程表與教學計畫", "歷年試題"]
    write(docs, {f"later/{name}.bin".encode("big5"): "" for name in more})
    engine.crawl()
    assert paths(engine, "a.bin OR 图书馆") == ["/later/圖書館規則.bin", "/中/a.bin"]
    engine.add(address, encoding="latin-1")
    engine.crawl()
    assert paths(engine, "a.bin") == ["/¤¤/a.bin"]


def test_rules_act_on_what_is_already_indexed(engine, docs, address):
    write(
        docs,
        dict.fromkeys(["top.txt", "docs/a.txt", "docs/B.PDF", "docs/draft/c.txt", "misc/deep/d.pdf"], "text"),
    )
    write(
        docs,
        dict.fromkeys([".git/x.txt", "~$a.docx", "Thumbs.db", "$RECYCLE.BIN/y.txt", "m.pdf.part"], "junk"),
    )

    def files(**choices):
        engine.add(address, **choices)
        engine.crawl()
        return paths(engine, "NOT type:folder")

    everything = files()
    assert everything == ["/docs/B.PDF", "/docs/a.txt", "/docs/draft/c.txt", "/misc/deep/d.pdf", "/top.txt"]
    assert files(include=["/docs/**"], exclude=["/docs/draft/**"]) == ["/docs/B.PDF", "/docs/a.txt"]
    assert "it matches --exclude /docs/draft/**" in engine.sources()[0].reasons
    assert files(include=["*.pdf"], exclude=[]) == ["/docs/B.PDF", "/misc/deep/d.pdf"]
    assert files(include=[], depth=0) == ["/top.txt"]
    assert (files(depth=9, names_only=True), paths(engine, "text type:txt")) == (everything, [])
    assert (files(names_only=False), len(paths(engine, "text type:txt"))) == (everything, 3)
    assert "/Thumbs.db" in files(hidden_files=True)


def test_links_never_lead_out_or_round(engine, docs, address, tmp_path):
    write(tmp_path, {"outside/secret.txt": "classified", "docs/a/x.txt": "open"})
    os.symlink(tmp_path / "outside", docs / "door")
    os.symlink(tmp_path / "outside/secret.txt", docs / "window.txt")
    os.symlink("..", docs / "a/up")
    engine.crawl(address)
    assert paths(engine, "classified OR secret") == []
    assert paths(engine, "open") == ["/a/x.txt"]


def test_the_tree_is_browsed_from_the_catalog(engine, docs, address):
    write(docs, {"b.txt": "22", "A.txt": "1", "z/c.txt": "333", "Thumbs.db": ""})
    name = engine.crawl(address)[0].source
    shutil.rmtree(docs / "z")
    assert [child.name for child in engine.browse(name).entries] == ["z", "A.txt", "b.txt"]
    page = engine.browse(name, order="size", offset=1, limit=1)
    assert (page.total, [(child.name, child.size) for child in page.entries]) == (3, [("b.txt", 2)])
    assert [child.path for child in engine.browse(name, "z/").entries] == ["/z/c.txt"]
