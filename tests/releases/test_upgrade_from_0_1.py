"""What 0.1 showed too widely is closed by the upgrade itself, before any crawl, and nothing else is lost."""

import shutil
import unicodedata
import zlib
from pathlib import Path

import pytest
import xxhash

import xunmi
from tests.driving import IDENTITY_NUMBER, paths, run, write
from tests.extract.making.archives import zip_of
from tests.extract.making.packages import docx, xlsx
from tests.extract.making.pictures import photo, scanned_pdf, written
from tests.extract.making.printed import pdf, rtf
from tests.servers.postgres import database
from tests.servers.web import Reply, page, web_server
from xunmi.messages import translate
from xunmi.model.content import pack_text
from xunmi.model.entry import Role
from xunmi.model.timezones import today
from xunmi.model.users import INSIDER, OUTSIDER, Viewer
from xunmi.services import search, statistics
from xunmi.sources.web.headers import validators

NOTICE = "/课件/通知.txt"


@pytest.fixture
def upgraded(first_home):
    return lambda *statements: xunmi.Engine(first_home(*statements))


def test_a_narrower_file_is_restricted_and_a_hidden_one_is_followed(upgraded, tmp_path):
    (tmp_path / "docs/课件").chmod(0o750)
    with upgraded() as engine:
        assert (paths(engine, "北京大学", viewer=INSIDER), paths(engine, "北京大学")) == ([], [NOTICE])
        (tmp_path / "docs/课件").chmod(0o755)
        (tmp_path / "docs/secret.txt").rename(tmp_path / "docs/课件/secret.txt")
        assert engine.crawl(tmp_path / "docs")[0].ok
        assert paths(engine, "source:docs", viewer=INSIDER) == ["/课件", NOTICE]
        assert engine.doctor().ok


def test_the_statistics_are_kept_and_counted_on(upgraded):
    with upgraded(
        ("INSERT INTO queries VALUES (?, 'vpn', 5, 5), (?, 'wifi', 3, 0)", today(), today())
    ) as engine:
        context, request = engine.context(), search.Request("VPN")
        search.count_search(context, request, search.search(context, request))
        usage = statistics.usage(context)
    assert usage.frequent[:2] == [statistics.Asked("VPN", 6), statistics.Asked("wifi", 3)]
    assert (usage.found_nothing[0], usage.nothing_opened) == (statistics.Asked("VPN", 6), [])


def test_documents_keep_their_text_until_the_next_crawl_reads_them_again(upgraded, tmp_path):
    files = {"a.pdf": pdf("消防演练"), "a.docx": docx("消防演练"), "a.xlsx": xlsx([["消防演练"]])}
    files |= {
        "a.rtf": rtf("消防演练"),
        "a.md": "消防**演**练".encode(),
        "a.zip": zip_of({"a.txt": "消防演练"}),
    }
    write(tmp_path / "docs/课件", files)
    # Each is stored as read and unchanged, with the text of the notice.
    copy = """INSERT INTO entries SELECT (SELECT max(id) + 1 FROM entries), source_id,
        replace(url, '%E9%80%9A%E7%9F%A5.txt', ?1), '/课件/' || ?1, ?1, ?2, state, reason, title, ?3,
        modified, content_id + ?3, folder_id, depth, due, version, recheck, owner_only, cut, gone, anchors,
        standing, details, fetched, role, referrer, origin, turn, calm, withheld
        FROM entries WHERE path = ?4"""
    text = """INSERT INTO contents (entry_id, text) SELECT max(id), ? FROM entries"""
    statements = [
        statement
        for name, data in files.items()
        for statement in ((copy, name, name[2:], len(data), NOTICE), (text, pack_text("旧的文字")))
    ]
    pages = {"/": page("home", "news"), "/news": Reply(pdf("消防演练"), type="application/pdf")}
    with web_server(pages) as site:
        old, new = "http://127.0.0.1:21000", site.url.rstrip("/")
        unchanged = validators(f"{new}/news", {"ETag": f'"{zlib.crc32(pages["/news"].body)}"'})
        with upgraded(
            *statements,
            ("UPDATE sources SET address = replace(address, ?, ?)", old, new),
            ("UPDATE entries SET url = replace(url, ?1, ?2), origin = replace(origin, ?1, ?2)", old, new),
            ("UPDATE entries SET type = 'pdf', version = ? WHERE path = '/news'", unchanged),
        ) as engine:
            stored = sorted(f"/课件/{name}" for name in files)
            assert (paths(engine, "旧的文字"), paths(engine, "寻觅引擎")) == (stored, ["/news"])
            assert engine.crawl("docs")[0].ok and engine.crawl("site")[0].ok
            assert (paths(engine, '"消防演练"'), paths(engine, "旧的文字")) == (["/news", *stored], [])


def test_scans_and_photos_go_to_ocr(upgraded, tmp_path):
    files = {
        "a.bmp": (photo("消防演练的照片", "BMP"), "its format is not read"),
        "a.pdf": (scanned_pdf(written("消防演练的通知")), "it could not be read: it has no text layer"),
    }
    write(tmp_path / "docs/课件", {name: data for name, (data, _) in files.items()})
    unread = """INSERT INTO entries SELECT (SELECT max(id) + 1 FROM entries), source_id,
        replace(url, '%E9%80%9A%E7%9F%A5.txt', ?1), '/课件/' || ?1, ?1, substr(?1, 3), 'named', ?2, '', ?3,
        modified, NULL, folder_id, depth, due, version, recheck, owner_only, cut, gone, anchors,
        standing, NULL, fetched, role, referrer, origin, turn, calm, withheld
        FROM entries WHERE path = ?4"""
    with upgraded(*((unread, name, why, len(data), NOTICE) for name, (data, why) in files.items())) as engine:
        engine.crawl("docs")
        assert paths(engine, "消防演练") == ["/课件/a.bmp", "/课件/a.pdf"]


def test_a_closed_root_is_for_administrators(upgraded, tmp_path):
    (tmp_path / "docs").chmod(0o750)
    with upgraded() as engine:
        assert {each.name: each.audience for each in engine.sources()}["docs"] == "admins"


@pytest.mark.parametrize(("was_private", "audience"), [(True, "admins"), (False, "everyone")])
def test_a_private_file_under_a_private_root_is_not_opened(upgraded, tmp_path, was_private, audience):
    (tmp_path / "docs").chmod(0o700)
    (tmp_path / f"docs{NOTICE}").chmod(0o600 if was_private else 0o644)
    with upgraded(
        ("UPDATE sources SET audience = 'everyone' WHERE name = 'docs'",),
        ("UPDATE entries SET owner_only = ? WHERE path = ?", was_private, NOTICE),
    ) as engine:
        assert {each.name: each.audience for each in engine.sources()}["docs"] == audience


def test_a_mount_point_is_known_from_the_start(upgraded, tmp_path, monkeypatch):
    monkeypatch.setattr("xunmi.sources.folder.permissions.MOUNT_TABLE", table := tmp_path / "mounts")
    table.write_text(f"nas {tmp_path}/docs/课件 nfs rw 0 0\n", "utf-8")
    with upgraded() as engine:
        catalog = engine.context().catalog
        [folder] = catalog.entries.folders_at(catalog.sources.named("docs").id, ["/课件"])
        assert folder.role == Role.MOUNT_POINT


def test_groups_nested_sources_and_spellings_of_hidden_names(upgraded, tmp_path):
    inner = """INSERT INTO sources (name, kind, address, audience, options, revision, status, memory)
               VALUES ('inner', 'folder', ?, 'STAFF', '{}', 0, '{}', '{}')"""
    hidden = "INSERT INTO hidden (place, address, subtree, moment) VALUES (?1, ?1, TRUE, 0)"
    with upgraded(
        (inner, f"{tmp_path}/docs/课件"),
        ("INSERT INTO members SELECT user_id, 'Staff' FROM members WHERE group_name = 'staff'",),
        ("UPDATE entries SET url = ? WHERE path = '/book'", unicodedata.normalize("NFD", "http://a/é")),
        (hidden, "http://a/é "),
    ) as engine:
        groups = engine.users.named("li").groups
        assert (groups, paths(engine, "北京大学", viewer=INSIDER), paths(engine, "图书")) == (
            ("staff",),
            [],
            [],
        )
        assert paths(engine, "北京大学", viewer=Viewer(INSIDER.audiences | set(groups))) == [NOTICE]


def test_stored_texts_are_checked_again_and_releases_hold(upgraded):
    text = "UPDATE contents SET text = ? WHERE entry_id = (SELECT id FROM entries WHERE path = ?)"
    key = xxhash.xxh3_128_hexdigest(b"http://a/ digest []")
    with upgraded(
        (text, pack_text(" ".join(IDENTITY_NUMBER)), "/news"),
        (
            """UPDATE entries SET url = 'http://a/', details = '{"identity_digest":"digest"}'
            WHERE path = '/' AND type = 'html'""",
        ),
        ("INSERT INTO reviews VALUES (?)", key),
    ) as engine:
        assert paths(engine, viewer=OUTSIDER) == ["/"]
        assert engine.context().catalog.reviews.releases(0, 10) == [("http://a/", 0)]


def test_it_can_be_moved_before_anything_has_opened_it(tmp_path, own_settings):
    shutil.unpack_archive(Path(__file__).with_name("0.1.zip"), tmp_path)
    with database() as address:
        run(tmp_path / "home", "move", "--catalog", address)
        assert NOTICE in run(tmp_path / "home", "search", "北京大学").stdout


def test_stored_sentences_become_codes(upgraded):
    reasons = {
        NOTICE: ("it could not be read: it took more than 60 s", "unreadable", "too-slow"),
        "/名单.txt": ("it could not be fetched: the server answered 550 No", "not-fetched", "ftp-reply"),
        "/book": ("a sentence of nobody's", "other", "other"),
    }
    problem = 'ftp://files refused the password for "li". Set it again with: xunmi add ftp://USER@files/…'
    unwatchable = "it cannot be watched (Bad), so the folder is listed every 5 minutes instead"
    with upgraded(
        *(("UPDATE entries SET reason = ? WHERE path = ?", said[0], path) for path, said in reasons.items()),
        ("UPDATE sources SET status = json_set(status, '$.problem', ?) WHERE name = 'files'", problem),
        (
            "INSERT INTO agents (source_id, problem) SELECT id, ? FROM sources WHERE name = 'docs'",
            unwatchable,
        ),
    ) as engine:
        catalog = engine.context().catalog
        entries = [
            e for source in catalog.sources.all() for page in catalog.entries.pages(source.id) for e in page
        ]
        traces = {entry.path: engine.why(entry.url) for entry in entries if entry.path in reasons}
        assert {path: (t.reason, t.reason_code, t.cause_code) for path, t in traces.items()} == reasons
        sources = {each.name: each for each in engine.sources()}
        assert sources["docs"].reason_codes["hidden"] == 1
        assert sources["files"].problem == problem
        assert translate(sources["files"].problem, "zh").startswith(
            "ftp://files 拒绝了用户“li”的密码。重新设置"
        )
        assert translate(sources["docs"].watch_problem, "zh").startswith("无法监视（Bad），因此")
