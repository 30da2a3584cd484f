"""Previews and downloads when a source or a file misbehaves, marks on scans, and the cache's bound."""

import asyncio
import os
import random
import re
import select
import threading
from contextlib import closing, nullcontext

import httpx
import pytest
from pyftpdlib.handlers import DTPHandler, ThrottledDTPHandler

from tests.driving import eventually, write
from tests.extract.making.compound import xls
from tests.extract.making.packages import pptx, xlsx
from tests.extract.making.pictures import saved, written
from tests.extract.making.printed import Drawn, pdf
from tests.patience import PATIENT
from tests.servers.ftp import ftp_server
from xunmi.auth import Listener
from xunmi.errors import SourceBusy, SourceStalled
from xunmi.model.previews import Position
from xunmi.services import page_rendering, preview_cache, previews
from xunmi.services.downloads import Download, Urgency, public_reason
from xunmi.sources.connections import Pace
from xunmi.sources.folder import FolderTree
from xunmi.web import downloads
from xunmi.web.app import build_app

pytestmark = pytest.mark.usefixtures("patient")
URGENCY = Urgency(seconds_of_silence=PATIENT)


@pytest.fixture
def silences(monkeypatch):
    """Each item that is added ends one wait for an FTP server, if that wait has an urgency's limit."""
    pending = []

    def receive(pace, sock, real=Pace.receive):
        while pace._max_silence == PATIENT and not select.select([sock], [], [], 0.01)[0]:
            if pending:
                pending.pop()
                pace._max_silence = 0.01
        return real(pace, sock)

    monkeypatch.setattr(Pace, "receive", receive)
    return pending


def preview(engine, query):
    return previews.preview(engine.context(), engine.search(query).hits[0].id, query, "smart", Position())


async def get(engine, path):
    transport = httpx.ASGITransport(build_app(engine, Listener.INTERNAL, "127.0.0.1"))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        return await client.get(path)


def download(engine, urgency):
    with closing(Download(engine.context(), engine.search("word").hits[0].id, urgency)) as opened:
        return b"".join(opened.stream(0))


@pytest.mark.parametrize("verb", ["USER", "SIZE", "RETR"])
def test_a_silent_server_is_tried_once_and_stored_text_stands_in(engine, docs, silences, verb):
    def ignore(handler, asked, _):
        if is_ignored := silent.is_set() and asked == verb:
            silences.append(asked)
        return is_ignored

    write(docs, {"a.pdf": pdf("cover", "word")})
    silent = threading.Event()
    with ftp_server(docs, intercept=ignore) as ftp:
        engine.crawl(ftp.url)
        silent.set()
        ftp.commands.clear()
        with pytest.raises(SourceStalled) as raised:
            download(engine, URGENCY)
        assert len(ftp.arguments(verb)) == 1
        for shown in (preview(engine, "word"), preview(engine, "word")):
            assert (shown.page, shown.picture, shown.text_html) == (
                2,
                None,
                '<span id="match"><mark>word</mark></span>',
            )
            assert shown.problem == public_reason(raised.value) == "Its server has stopped answering."
        assert len(ftp.arguments(verb)) == 2


def test_a_slow_transfer_is_not_cut(engine, docs):
    class Slow(ThrottledDTPHandler):
        write_limit = 0

    write(docs, {"a.pdf": (file := pdf("word", stream="x" * 3000))})
    with ftp_server(docs, dtp_handler=Slow) as ftp:
        engine.crawl(ftp.url)
        Slow.write_limit = 2000
        assert download(engine, Urgency(seconds_of_silence=2.5)) == file


def test_a_transfer_fills_the_cache_after_the_preview_has_given_up(engine, docs, monkeypatch):
    write(docs, {"a.pdf": pdf("word")})
    holding = threading.Lock()

    def hold_up(handler, verb, _):
        with holding if verb == "RETR" else nullcontext():
            return False

    with ftp_server(docs, intercept=hold_up) as ftp:
        engine.crawl(ftp.url)
        ftp.commands.clear()
        with holding, monkeypatch.context() as patch:
            patch.setattr(previews, "SECONDS_FOR_A_PREVIEW", 0.1)
            # Work that has not even begun in time is called off.
            eventually(lambda: "Try again" in preview(engine, "word").problem and ftp.arguments("RETR"))
        eventually(lambda: ftp.connections == 0)
        ftp.commands.clear()
        assert preview(engine, "word").picture
        assert ftp.arguments("RETR") == []


def test_a_download_that_has_begun_is_resumed_after_a_silence(engine, docs, silences):
    class Stalling(DTPHandler):
        def close_when_done(self):
            if len(ftp.arguments("RETR")) != 1:
                super().close_when_done()

    def send_half_at_first(handler, verb, _):
        if is_first := verb == "RETR" and len(ftp.arguments("RETR")) <= 1:
            handler.push_dtp_data(file[:2000], cmd="RETR")
        return is_first

    write(docs, {"word.mkv": (file := random.Random(0).randbytes(4000))})
    with ftp_server(docs, dtp_handler=Stalling, intercept=send_half_at_first) as ftp:
        engine.crawl(ftp.url)
        with closing(Download(engine.context(), engine.search("word").hits[0].id, URGENCY)) as opened:
            first = next(chunks := opened.stream(0))
            silences.append("after the first half")
            assert first + b"".join(chunks) == file
        assert ftp.arguments("REST")[-1] == "2000"


def test_a_download_from_a_folder_that_hangs_fails_and_lets_go_of_the_file(engine, docs, monkeypatch):
    released, closed = threading.Event(), threading.Event()

    def hang(*_):
        try:
            released.wait()
            yield b"late"
        finally:
            closed.set()

    async def ask(path):
        try:
            return await get(engine, path)
        finally:
            released.set()
            assert await asyncio.to_thread(closed.wait, PATIENT)

    write(docs, {"a.txt": "word"})
    engine.crawl(str(docs))
    monkeypatch.setattr(FolderTree, "stream", hang)
    monkeypatch.setattr(downloads, "SECONDS_TO_BEGIN", 0.3)
    answer = asyncio.run(ask(engine.search("word").hits[0].download))
    assert (answer.status_code, "has stopped answering" in answer.text) == (502, True)


def test_a_download_from_a_folder_that_hangs_midway_ends_short(engine, docs, monkeypatch):
    released, closed, sent = threading.Event(), threading.Event(), []

    def hang(*_):
        try:
            yield b"wo"
            released.wait()
            yield b"rd"
        finally:
            closed.set()

    async def ask(path):
        async def send(message):
            sent.append(message)

        scope = {"type": "http", "method": "GET", "scheme": "http", "path": path, "query_string": b""}
        scope |= {"headers": [(b"host", b"127.0.0.1")], "client": ("127.0.0.1", 1)}
        try:
            await build_app(engine, Listener.INTERNAL, "127.0.0.1")(scope, asyncio.Event().wait, send)
        finally:
            released.set()

    write(docs, {"a.txt": "word"})
    engine.crawl(str(docs))
    monkeypatch.setattr(FolderTree, "stream", hang)
    monkeypatch.setattr(downloads, "SECONDS_FOR_A_READ", 0.2)
    asyncio.run(ask(engine.search("word").hits[0].download))
    assert [(each["body"], each["more_body"]) for each in sent[1:]] == [(b"wo", True)]
    assert closed.wait(PATIENT)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])
def test_a_sheet_keeps_its_rows_and_no_word_runs_across_them(engine, docs, name):
    rows = [["姓名", "部门"], [], ["张三", "财务处"]]
    write(docs, {name: xlsx(rows) if name == "a.xlsx" else xls(rows)})
    engine.crawl(str(docs))
    shown = asyncio.run(get(engine, engine.search("姓名").hits[0].preview)).text
    cells = re.search('class="text cells">(.*?)</div>', shown)[1]
    assert [re.sub("<.*?>", "", row) for row in cells.split("<hr>")] == ["Sheet1", "姓名 部门", "张三 财务处"]
    assert engine.search('"门张"').total == 0


@pytest.mark.parametrize("query", ["夏季作息", "作息 五月", "summer hours"])
def test_it_opens_at_the_short_page_that_has_all_words(engine, docs, query):
    write(docs, {"a.pptx": pptx("调整作息时间 hours", "夏季作息自五月起 summer hours", "作息 hours")})
    engine.crawl(str(docs))
    assert engine.search(query).hits[0].page == preview(engine, query).page == 2


def test_thumbnails_leave_a_server_its_only_connection(engine, docs):
    write(docs, {"a.pdf": pdf("word")})
    with ftp_server(docs) as ftp:
        engine.crawl(engine.add(ftp.url, connections=1))
        with pytest.raises(SourceBusy):
            previews.thumbnail(engine.context(), engine.search("word").hits[0].id)
        assert preview(engine, "word").picture.current


def test_a_page_that_never_ends_is_killed_and_not_tried_again(engine, docs, monkeypatch):
    monkeypatch.setattr(page_rendering, "SECONDS_FOR_A_PAGE", 1.0)
    write(docs, {"endless.pdf": pdf(Drawn("0 0 m 595 842 l 0 842 l 595 0 l B* " * 50_000))})
    engine.crawl(engine.add(docs, names_only=True))
    assert "too much time" in preview(engine, "endless").problem
    engine.context().components.renderer._workers.close()
    assert "too much time" in preview(engine, "endless").problem


def test_a_match_in_a_sideways_photo_is_marked_where_ocr_read_it(engine, docs):
    photo = written("期末考試安排\nfinal exam").rotate(90, expand=True)
    write(docs, {"a.png": saved(photo), "b.txt": "考试"})
    engine.crawl(docs)
    assert {hit.path: hit.ocr for hit in engine.search("考试").hits} == {"/a.png": True, "/b.txt": False}
    [(left, top, right, bottom)] = preview(engine, "考试 type:png").picture.current
    # Upright, the third and fourth characters of the first line span 72 to 120 pixels, at a height of 42.
    assert left < 42 / photo.width < right < 0.6
    assert ((1 - bottom) * photo.height, (1 - top) * photo.height) == pytest.approx((72, 120), abs=10)


def test_the_cache_keeps_to_its_size_and_drops_what_was_used_least_lately(tmp_path, monkeypatch):
    monkeypatch.setattr(preview_cache, "MAX_BYTES", 1 << 20)
    cache = preview_cache.PreviewCache(tmp_path)
    for number in range(30):
        os.utime(cache.write(str(number), [bytes(100_000)]), (number, number))
        assert cache.find("0")
        assert sum(file.stat().st_size for file in tmp_path.glob("*/*")) <= 1 << 20
    assert cache.read("29") and not cache.read("1")
