"""`xunmi hide` on every kind of source, and the withholding of identity numbers."""

import pytest

from tests.driving import IDENTITY_NUMBER, load, paths, run, run_json, write
from tests.homes import stored_bytes
from tests.servers.ftp import ftp_server
from tests.servers.web import page, web_server
from xunmi.errors import SourceBusy
from xunmi.model.content import pack_text
from xunmi.model.identity_numbers import holds_identity_number
from xunmi.model.users import INSIDER, OUTSIDER, Actor
from xunmi.services import downloads
from xunmi.services.hiding import hide

HIDDEN = "an administrator has hidden it"


@pytest.mark.usefixtures("embedded_index")
def test_a_file_is_erased_and_stays_out_through_every_change(engine, home, docs):
    write(docs, {"a.txt": "qzxwvkjq", "b.txt": "harmless"})
    engine.crawl(docs)
    stored = pack_text("qzxwvkjq")

    segments = list(home.glob("index/*/*.term"))

    def traces():
        """A segment's terms are packed, so the index is rid of them only when it is gone."""
        return stored in stored_bytes(home), any(file.exists() for file in segments)

    assert traces() == (True, True)
    assert run_json(home, "hide", docs / "a.txt")["entries"] == 1
    assert traces() == (False, False)
    assert engine.why("docs/a.txt").reason == HIDDEN
    for change in (
        lambda: write(docs, {"a.txt": "qzxwvkjq edited"}, modified=None),
        lambda: engine.add(docs, exclude=["*.png"]),
        lambda: (docs / "a.txt").rename(docs.parent / "away"),
        lambda: (docs.parent / "away").rename(docs / "a.txt"),
        lambda: engine.remove("docs"),
    ):
        change()
        assert engine.crawl(docs)[0].ok
        assert paths(engine) == [child.path for child in engine.browse("docs").entries] == ["/b.txt"]
        assert engine.why(str(docs / "a.txt")).reason == HIDDEN
    assert traces() == (False, False)
    run(home, "hide", "--undo", "docs/a.txt")
    engine.crawl()
    assert paths(engine, "qzxwvkjq") == ["/a.txt"]
    assert "No source holds" in run(home, "hide", "nowhere", expect=2).stderr


def test_a_folder_on_an_ftp_server_with_copies_now_and_later(engine, docs):
    write(
        docs,
        {"工资/表.txt".encode("gbk"): "薪酬明细", "copy.txt": "薪酬明细", "工资单.txt".encode("gbk"): "x"},
    )
    with ftp_server(docs) as ftp:
        engine.crawl(ftp.url)
        assert engine.hide(f"{ftp.url}工资/").entries == 2
        assert paths(engine, "薪酬明细") == ["/copy.txt"]
        assert engine.hide(f"{ftp.url}工资/", copies=True).copies == 1
        write(docs, {"later.txt": "薪酬明细", "工资/new.txt".encode("gbk"): "new"})
        engine.crawl()
        assert paths(engine) == ["/工资单.txt"]
        assert engine.why(f"{ftp.url}later.txt").reason == HIDDEN


def test_web_pages_are_not_fetched_again_and_imports_do_not_return(engine):
    pages = {
        "/": page("start", "/x/a", "/xy"),
        "/x/a": page("secret"),
        "/xy": page("open"),
        "/x/b": page("b"),
    }
    with web_server(pages) as site:
        engine.crawl(site.url)
        assert engine.hide(f"{site.url}/x/").entries == 1
        pages["/"] = page("start", "/x/a", "/x/b", "/xy")
        site.requests.clear()
        engine.add(site.url, depth=5)
        assert engine.crawl()[0].ok
        assert sorted(site.asked()) == paths(engine) == ["/", "/xy"]
    entries = {"gone": "imported", "kept": "imported too"}
    load(engine, entries)
    engine.hide("http://127.0.0.1/gone")
    load(engine, entries)
    load(engine, entries, name="again")
    assert paths(engine, "imported") == ["/kept", "/kept"]
    assert [record.text for record in engine.export("again")] == ["imported too"]


def test_a_page_does_not_come_back_under_its_other_address(engine):
    twin = page("the same secret")
    with web_server({"/": page("start", "/d/", "/d/index.html"), "/d/": twin, "/d/index.html": twin}) as site:
        engine.crawl(site.url)
        [hit] = engine.search("secret").hits
        hide(engine.context(), hit.url, copies=False, page_alone=True)
        # Nothing is indexing here, and yet the total knows.
        assert engine.search("secret").total == 0
        engine.crawl()
    assert paths(engine) == ["/"]


def test_an_outsider_cannot_download_a_file_before_it_has_been_read(engine, docs, monkeypatch):
    def stop_before_reading(report):
        if report.stage.startswith("reading"):
            raise InterruptedError

    write(docs, {"list.txt": IDENTITY_NUMBER})
    with pytest.raises(InterruptedError):
        engine.crawl(engine.add(docs, audience="everyone"), progress=stop_before_reading)
    id = int(engine.browse("docs").entries[0].download.removeprefix("/get/"))
    monkeypatch.setattr(downloads, "_SECONDS_TO_WAIT_FOR_A_READING", 0)
    downloads.Download(engine.context(Actor(INSIDER)), id).close()
    with pytest.raises(SourceBusy):
        downloads.Download(engine.context(Actor(OUTSIDER)), id)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        (f"身份证号{IDENTITY_NUMBER}。", True),
        (IDENTITY_NUMBER.lower(), True),
        ("110105 19491231 002X", True),
        ("１１０１０５１９４９１２３１００２Ｘ", True),
        (f"7 {IDENTITY_NUMBER} 13800000000", True),
        ("1101 0519 4912 3100 2X", True),
        (" ".join(IDENTITY_NUMBER), True),
        ("\t".join(IDENTITY_NUMBER), True),
        ("11010519491\n        231002X", True),
        ("110105\u200b1949.12.31\xa0002×", True),
        ("11 0105 1949 12310 02X", True),
        (f"{IDENTITY_NUMBER}2026", True),
        ("身份证：110105491231002", True),
        ("订单：110105491231002", False),
        ("1.1010\t519.4\t91231\t0.02X", False),
        ("110105194912310021", False),
        (f"9{IDENTITY_NUMBER}", False),
        ("110105********002X", False),
    ],
)
def test_identity_numbers_are_known_by_their_checksum(text, holds):
    assert holds_identity_number(text) == holds


def test_numbers_in_pages_names_and_imports_are_withheld_from_outsiders(engine):
    with web_server({"/": page("start", "/list"), "/list": page(f"名单 {IDENTITY_NUMBER}")}) as site:
        engine.crawl(engine.add(site.url, audience="everyone"))
    entries = {f"d/张三{IDENTITY_NUMBER}.jpg": {}, "e/text": IDENTITY_NUMBER, "plain": "plain"}
    load(engine, entries, audience="everyone")
    assert load(engine, entries).updated == 0
    assert paths(engine, viewer=OUTSIDER) == ["/", "/plain"]
    assert len(paths(engine, viewer=INSIDER)) == 5
    assert [child.name for child in engine.browse("library", viewer=OUTSIDER).entries] == ["plain"]
    assert engine.why(f"{site.url}/list").withheld


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_folder_is_hidden_with_its_files_however_their_names_are_encoded(engine, docs, encoding):
    """The bytes of 通知 in GBK also happen to be UTF-8."""
    folder = "通知/".encode(encoding)
    write(docs, {folder + "工资表.txt".encode("gbk"): "a", folder + "名单.txt".encode(): "b"})
    engine.crawl(docs)
    assert engine.why("工资表.txt").indexed
    assert engine.hide("docs/通知").entries == 3
    assert paths(engine) == []
