"""Documents are read by the same code, whichever kind of source they come from."""

import re
from contextlib import contextmanager
from urllib.parse import quote

import pytest

import xunmi
from tests.driving import LONG_AGO, marks, paths, write
from tests.extract.making.archives import zip_of
from tests.extract.making.packages import docx
from tests.extract.making.printed import pdf, rtf
from tests.extract.making.recordings import mp3
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, page, web_server
from tests.workers.hanging import HANG, hurry_what_hangs

SONG = mp3(300, v1=("茉莉花", "宋祖英", "民歌精选"))
FILES = {
    "通知.PDF": pdf("第一页", "关于消防演\n练的通知", "第三页 budget"),
    "总结.docx": docx("年度工作总结", author="李明"),
    "really-rtf.doc": rtf("会议纪要"),
    "song.mp3": SONG,
    "pack.zip": zip_of({"课件/第一讲.txt": "线性代数".encode("gbk")}, "gbk"),
    "locked.pdf": pdf("秘密", password=True),
    "scan.pdf": pdf(""),
}


def ranged(data, sent):
    def reply(handler):
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", handler.headers["Range"] or "")
        if not span:
            return Reply(data, type="application/octet-stream")
        part = data[int(span[1]) : int(span[2]) + 1]
        sent.append(len(part))
        return Reply(part, 206, headers={"Content-Range": f"bytes {span[1]}-{span[2]}/{len(data)}"})

    return reply


@contextmanager
def source(kind, folder):
    write(folder, FILES)
    if kind == "folder":
        yield folder
    elif kind == "ftp":
        with ftp_server(folder) as server:
            yield server.url
            assert server.arguments("REST"), "the tag at the end is fetched by itself"
    else:
        sent = []
        pages = {f"/{quote(name)}": ranged(data, sent) for name, data in FILES.items()}
        with web_server({"/": page("", *pages), **pages}) as site:
            yield site.url
        assert 0 < sum(sent) < 100_000


def test_a_snippet_joins_the_wrapped_chinese_lines_of_a_pdf(engine, docs):
    lines = "通知\n学校定于本周五下午三点举行消防\n演练请各单位安排本单位全体人\n员\nfire\ndrill"
    write(docs, {"a.pdf": pdf(lines), "a.txt": lines})
    engine.crawl(docs)
    assert {hit.type: hit.snippet_html for hit in engine.search("消防").hits} == {
        "pdf": "通知\n学校定于本周五下午三点举行<mark>消防</mark>演练请各单位安排本单位全体人员\nfire\ndrill",
        "txt": lines.replace("消防", "<mark>消防</mark>"),
    }


@pytest.mark.parametrize("kind", ["folder", "ftp", "web"])
def test_documents_from_every_source(engine, docs, kind):
    with source(kind, docs) as address:
        [report] = engine.crawl(address)
    assert (report.ok, report.failed) == (True, 1)
    drill = engine.search("消防演练").hits[0]
    assert (drill.type, drill.page, marks(drill.snippet_html)) == ("pdf", 2, ["消防演\n练"])
    assert engine.search("budget").hits[0].page == 3
    song = engine.search("artist:宋祖英").hits[0]
    assert (song.title, song.artist, song.album, round(song.seconds)) == ("茉莉花", "宋祖英", "民歌精选", 300)
    assert (paths(engine, "author:李明"), paths(engine, "author:宋")) == (["/总结.docx"], [])
    assert paths(engine, "会议纪要") == ["/really-rtf.doc"]
    assert paths(engine, "第一讲") == paths(engine, "线性代数") == ["/pack.zip"]
    for name, reason in (("locked", "password"), ("scan", "found no text")):
        trace = engine.why(engine.search(f"name:{name}").hits[0].url)
        assert (trace.indexed, trace.stopped_at, reason in trace.reason) == (True, "parsing", True)


MISBEHAVING = """
import os, pathlib, threading
from xunmi import hookimpl
from xunmi.extract.formats import Parser
from xunmi.extract.reading import Document

def read(raw):
    with open(pathlib.Path(__file__).with_name("tried"), "a") as log:
        log.write(raw.name + "\\n")
    if raw.data == b"crash":
        os._exit(1)
    if raw.data == b"hang":
        threading.Event().wait()
    return Document(raw.data.decode())

@hookimpl
def xunmi_parsers():
    return [Parser(name="odd", types=("odd",), read=read)]
"""


@pytest.mark.unclustered
def test_a_crash_and_a_hang_cost_only_their_own_text(home, docs, monkeypatch):
    hanging = hurry_what_hangs(monkeypatch)
    write(home, {"plugins/odd.py": MISBEHAVING})
    write(docs, {f"{n}.odd": {3: "crash", 6: HANG}.get(n, "readable") for n in range(10)})
    with xunmi.Engine(home) as engine:
        assert engine.crawl(docs)[0].failed == 2
        assert (len(paths(engine)), len(paths(engine, "readable"))) == (10, 8)
        assert [
            "crashed" in engine.why(f"{docs}/3.odd").reason,
            "took more" in engine.why(f"{docs}/6.odd").reason,
        ] == [True] * 2
        (home / "plugins/tried").unlink()
        hanging.clear()
        write(docs, {"3.odd": "readable", "new.odd": "readable"}, modified=LONG_AGO + 5)
        engine.crawl()
        # The file that hangs may run out of time before its worker has noted it.
        assert set((home / "plugins/tried").read_text().split()) - {"6.odd"} == {"3.odd", "new.odd"}
        assert hanging
        assert len(paths(engine, "readable")) == 10
