"""OCR from the source to the hit. Starting a worker for it takes a second, so each test does much."""

import random
import shutil
from base64 import b64encode

import pytest
from msgspec.structs import replace

import xunmi
from tests.driving import IDENTITY_NUMBER, paths, run, write
from tests.extract.making.archives import zip_of
from tests.extract.making.pictures import docx_of_pictures, landscape, photo, saved, scanned_pdf, written
from tests.homes import stored_bytes
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, page, redirect, web_server
from xunmi.crawl import ocr_need
from xunmi.errors import Forbidden
from xunmi.model.users import OUTSIDER, Actor
from xunmi.services import ocr, task_runner
from xunmi.services.downloads import Download


def large(text):
    """Too many bytes for an icon."""
    return photo(text, "BMP")


def why(engine, name):
    trace = engine.why(engine.search(f"name:{name}").hits[0].url)
    return trace.state, trace.reason_code


def entry_of(engine, name):
    context = engine.context()
    [source] = context.catalog.sources.all()
    return next(
        each for found in context.catalog.entries.pages(source.id) for each in found if each.name == name
    )


def is_given_out(engine, name):
    try:
        Download(engine.context(Actor(OUTSIDER)), entry_of(engine, name).id).close()
    except Forbidden:
        return False
    return True


@pytest.fixture
def recognitions(engine):
    """The name of the file of each part that is sent to be recognised."""
    components, sent = engine.context().components, []
    recognition, first_look = components.task_kinds

    def load(fetcher, entry, part):
        loaded = recognition.load(fetcher, entry, part)
        sent.append(entry.name)
        return loaded

    components.task_kinds = replace(recognition, load=load), first_look
    return sent


def test_scans_of_all_kinds_are_found_once_and_for_all(engine, docs, home, recognitions):
    exam = saved(written("高等数学期末试卷").rotate(90, expand=True), "BMP")
    sheets = [written(text) for text in ("第一页的内容", "传真第二页内容")]
    write(
        docs,
        {
            "exam.bmp": exam,
            "copies/same.bmp": exam,
            "mixed.pdf": scanned_pdf("ordinary words", (written("盖章的会议纪要"), "- 2 -")),
            "fax.tif": saved(sheets[0], "TIFF", save_all=True, append_images=sheets[1:]),
            "pack.zip": zip_of({"a.docx": docx_of_pictures(photo("压缩包里的图片"))}),
            "card.png": photo(f"号码 {IDENTITY_NUMBER}"),
            "view.png": saved(landscape()),
            "icon.png": saved(landscape(size=(32, 32))),
        },
    )
    [report] = engine.crawl(engine.add(docs, audience="everyone"), wait=False)
    assert (report.failed, paths(engine, "ordinary"), paths(engine, "期末试卷")) == (0, ["/mixed.pdf"], [])
    assert why(engine, "mixed") == why(engine, "exam") == ("named", "ocr-waiting")
    assert not is_given_out(engine, "exam.bmp") and not is_given_out(engine, "mixed.pdf")

    engine.crawl()
    assert paths(engine, "期末试卷") == ["/copies/same.bmp", "/exam.bmp"]
    assert [engine.search(words).hits[0].page for words in ("ordinary", "会议纪要", "传真")] == [1, 2, 2]
    assert paths(engine, "压缩包里的图片") == ["/pack.zip"]
    assert (why(engine, "mixed"), why(engine, "view")) == (("read", None), ("named", "no-text-found"))
    assert is_given_out(engine, "exam.bmp") and is_given_out(engine, "view.png")
    assert (paths(engine, "号码"), paths(engine, "号码", viewer=OUTSIDER)) == (["/card.png"], [])
    mixed, catalog = entry_of(engine, "mixed.pdf"), engine.context().catalog
    assert "盖章的会议纪要" in [line.text for line in ocr.recognised_lines(catalog, mixed, 1)]
    assert not ocr.recognised_lines(catalog, mixed, 0) and not mixed.facts.scans.covers(0, 8)
    assert len(recognitions) == 5

    (docs / "exam.bmp").rename(docs / "copies/exam.bmp")
    write(docs, {"mixed.pdf": (docs / "mixed.pdf").read_bytes()}, modified=1_700_000_000)
    engine.crawl(wait=False)
    engine.reindex()
    assert paths(engine, "期末试卷 OR 会议纪要") == ["/copies/exam.bmp", "/copies/same.bmp", "/mixed.pdf"]
    engine.crawl()
    assert len(recognitions) == 5

    moved = shutil.copytree(docs, docs.with_name("moved"))
    engine.crawl(engine.add("docs", address=str(moved)))
    assert engine.search("会议纪要").hits[0].url == (moved / "mixed.pdf").as_uri()
    assert ocr.recognised_lines(catalog, entry_of(engine, "mixed.pdf"), 1) and len(recognitions) == 5
    assert paths(engine, "号码", viewer=OUTSIDER) == [] and is_given_out(engine, "exam.bmp")

    engine.hide("docs/pack.zip")
    stored, secret = stored_bytes(home), "压缩包里的图片".encode()
    assert secret not in stored and secret.hex().encode() not in stored


def test_a_server_gives_documents_first_and_a_long_scan_once(engine, docs, recognitions, monkeypatch):
    monkeypatch.setattr(ocr, "PICTURES_A_PART", 1)
    sheets = [written(text) for text in ("春季学期安排表", "秋季学期安排表")]
    scan = docx_of_pictures(*map(saved, sheets))
    write(docs, {"a.bmp": large("服务器上的照片"), "long.docx": scan, "swapped.png": photo("原来的那些文字")})
    with ftp_server(docs) as ftp:
        engine.crawl(engine.add(ftp.url), wait=False)
        assert not [name for name in ftp.arguments("RETR") if name.endswith(".bmp")]
        ftp.commands.clear()
        write(docs, {"swapped.png": photo("后来换上的内容")}, modified=1_700_000_000)
        [source] = engine.context().catalog.sources.all()
        task_runner.finish_tasks(engine.context().components, [source.id], lambda report: None)
        assert (paths(engine, "春季 秋季"), paths(engine, "服务器上")) == (["/long.docx"], ["/a.bmp"])
        assert sum(name.endswith(".docx") for name in ftp.arguments("RETR")) == 1
        assert (paths(engine, "原来 OR 后来"), why(engine, "swapped")) == ([], ("named", "ocr-waiting"))
        engine.crawl()
        assert paths(engine, "后来换上") == ["/swapped.png"]


def test_a_web_notice_is_found_by_its_picture(engine, recognitions):
    def notice(title, *pictures):
        shown = "".join(f'<img src="{each}">' for each in ("/top.png", *pictures))
        return Reply(page(title, title=title) + shown, etag=False)

    def picture(data):
        return Reply(data, type="image/png")

    pages = {
        "/": notice("Home").body + page("", "/one", "/two", "/three", "/four", ("/poster.png", "poster")),
        "/robots.txt": Reply("User-agent: *\nDisallow: /closed/", type="text/plain"),
        "/one": notice("Holidays", "/moved.png", "/missing.png"),
        "/two": notice("Closed", "/closed/a.png"),
        "/three": notice("Elsewhere", "http://127.0.0.1:9/a.png"),
        "/four": notice(
            "Pasted",
            "data:image/png;base64," + b64encode(saved(written("粘贴进来的公告"), compress_level=0)).decode(),
        ),
        "/top.png": picture(photo("每页都有的横幅")),
        "/moved.png": redirect("/one.png"),
        "/one.png": picture(photo("国庆节放假七天")),
        "/poster.png": picture(saved(written("校园招聘会海报"), compress_level=0)),
    }
    with web_server(pages) as site:
        [report] = engine.crawl(engine.add(site.url))
        assert (report.problem, paths(engine, "放假七天"), paths(engine, "招聘会")) == (
            None,
            ["/one"],
            ["/poster.png"],
        )
        assert paths(engine, "粘贴进来") == ["/four"]
        assert not {"/top.png", "/closed/a.png"} & set(site.asked())
        assert [engine.why(site.url + each).cause_code for each in ("/", "/one", "/two", "/three")] == [
            None,
            None,
            "robots",
            "outside",
        ]
        done = list(recognitions)
        [report] = engine.crawl(wait=False)
        assert (report.updated, paths(engine, "放假七天 OR 招聘会")) == (0, ["/one", "/poster.png"])
        engine.crawl()
        assert recognitions == done


def test_without_the_extra_and_with_ocr_off(home, docs, monkeypatch):
    write(
        docs, {"photo.bmp": large("照片上面的文字"), "scan.docx": docx_of_pictures(photo("文档里的扫描件"))}
    )
    with monkeypatch.context() as patch:
        for module in (ocr, ocr_need):
            patch.setattr(module, "has_ocr", lambda: False)
        with xunmi.Engine(home) as engine:
            [report] = engine.crawl(engine.add(docs, audience="everyone"))
            assert why(engine, "photo") == why(engine, "scan") == ("named", "ocr-missing")
            assert '".[ocr]"' in report.notes[0] and "read" not in engine.sources()[0].states
            assert not is_given_out(engine, "photo.bmp")
    with xunmi.Engine(home) as engine:
        engine.crawl(engine.add(docs, no_ocr=True))
        assert why(engine, "photo") == why(engine, "scan") == ("named", "ocr-off")
        assert is_given_out(engine, "photo.bmp")
        engine.crawl(engine.add(docs, no_ocr=False))
        assert paths(engine, "照片上面 OR 扫描件") == ["/photo.bmp", "/scan.docx"]


def test_the_command_waits_unless_it_is_told_not_to(home, docs):
    write(docs, {"view.bmp": saved(landscape(), "BMP"), "noise.jpg": random.Random(0).randbytes(20_000)})
    run(home, "crawl", docs, "--no-wait")
    said = run(home, "sources").stdout
    assert "2 background tasks" in said and "waiting for OCR" in said
    run(home, "crawl")
    said = run(home, "sources").stdout
    assert "background task" not in said and "found no text" in said and "damaged" in said
