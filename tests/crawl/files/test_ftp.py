import os
import shutil
import time

import pytest

import xunmi
from tests.driving import paths, write
from tests.homes import configure
from tests.servers.ftp import ftp_server
from tests.servers.ftp_daemons import proftpd, public_folder, pure_ftpd, vsftpd
from xunmi.crawl.files.listings import is_same
from xunmi.model.entry import Entry
from xunmi.model.units import show_time


@pytest.mark.parametrize("daemon", [vsftpd, proftpd, pure_ftpd])
def test_real_servers_need_no_settings(engine, daemon):
    with public_folder() as root, daemon(root) as server:
        write(
            root,
            {
                "课件/目录.txt".encode("gbk"): "线性代数",
                "pub/[2024] 资料/a b.txt": "budget",
                "shut/x.txt": "kept",
            },
        )
        engine.crawl(server.url)
        assert paths(engine, "线性代数 OR budget") == ["/pub/[2024] 资料/a b.txt", "/课件/目录.txt"]
        (root / "shut").chmod(0)
        shutil.rmtree(root / "pub")
        [report] = engine.crawl()
    assert (report.removed, report.failed) == (3, 1)
    assert paths(engine, "kept OR budget") == ["/shut/x.txt"]
    assert any(reason.startswith("its listing is incomplete") for reason in engine.sources()[0].reasons)


@pytest.mark.unclustered
def test_files_are_fetched_after_all_names_and_only_when_they_change(engine, docs):
    write(docs, {f"d{n}/e/{n}.txt": "text" * 300 for n in range(20)} | {"big.iso": "x"})
    with ftp_server(docs) as server:
        stages = []
        engine.crawl(server.url, progress=lambda report: stages.append((report.stage, report.added)))
        assert ("reading 20 files (23 KB)", 61) in stages
        assert len(server.arguments("RETR")) == 20
        server.commands.clear()
        (docs / "d1").rename(docs / "moved")
        (docs / "d2/e/2.txt").rename(docs / "d2/e/renamed.txt")
        write(docs, {"d3/e/3.txt": "changed"})
        engine.crawl()
        # A new name with the same size and day might be another file.
        assert sorted(server.arguments("RETR")) == ["/d2/e/renamed.txt", "/d3/e/3.txt"]
    assert paths(engine, "text" * 200 + " OR changed") == ["/d3/e/3.txt"]
    assert sum(bool(hit.snippet_html) for hit in engine.search("type:txt", limit=30).hits) == 20


def test_a_start_folder_keeps_the_servers_paths(engine, docs):
    write(docs, {"pub/课件/a.txt".encode("gbk"): "inside", "other.txt": "outside"})
    with ftp_server(docs) as server:
        name = engine.crawl(f"{server.url}pub/课件")[0].source
    assert paths(engine) == ["/pub/课件/a.txt"]
    assert engine.browse(name).entries == engine.browse(name, "/pub/课件").entries != []


def test_nothing_goes_while_the_server_refuses_or_is_down(engine, docs):
    write(docs, {f"{n}.bin": "" for n in range(10)})
    refusing = []

    def intercept(handler, verb, argument):
        return refusing and verb in ("STAT", "MLSD", "LIST", "NLST") and not handler.respond("550 Denied.")

    with ftp_server(docs, intercept=intercept) as server:
        engine.crawl(server.url)
        refusing.append(True)
        assert "550" in engine.crawl()[0].problem
    assert engine.crawl()[0].problem
    assert (len(paths(engine)), engine.sources()[0].state) == (10, "failed")


def test_dropped_connections_and_a_limit_of_two_lose_and_double_nothing(engine, docs):
    write(docs, {f"d{n}/f.txt": "word" for n in range(100)})
    listed = []

    def intercept(handler, verb, argument):
        listed.extend([verb] * (verb in ("STAT", "MLSD", "RETR")))
        return verb in ("STAT", "MLSD", "RETR") and len(listed) in (40, 150) and not handler.close()

    with ftp_server(docs, intercept=intercept, max_connections=2) as server:
        [report] = engine.crawl(server.url)
    assert (report.added, report.failed, len(paths(engine)), engine.search("word").total) == (
        200,
        0,
        200,
        100,
    )


def test_a_refused_password_is_not_tried_again_until_it_changes(engine, docs, home):
    write(docs, {"a.txt": "minutes"})
    with ftp_server(docs, user="li", password="s3/cr#t@") as server:
        wrong, right = (server.url.replace("//", f"//li:{secret}@") for secret in ("wrong-one", "s3/cr#t@"))
        for _ in range(2):
            assert "refused" in engine.crawl(wrong)[0].problem
        assert len(server.arguments("PASS")) == 1
        engine.add(wrong, retry_login=True)
        engine.crawl()
        assert len(server.arguments("PASS")) == 2
        assert engine.crawl(right)[0].ok
    assert engine.search("minutes").hits[0].url == f"{server.url}a.txt"
    assert [(source.user, source.audience) for source in engine.sources()] == [("li", "admins")]
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"s3/cr" not in stored
    assert os.stat(home / "secret.key").st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("old", "old_clock", "new", "new_clock", "same"),
    [
        (
            1000 * 86400 + 32400,
            "60 local",
            1000 * 86400,
            "86400 local",
            True,
        ),  # Dec 30 09:00, then Dec 30 2026
        (1000 * 86400 + 32400, "60 local", 1003 * 86400, "86400 local", False),
        (6000, "60", 6031, "1", True),
        (6000 + 8 * 3600, "60 local", 6031, "1", True),
        (6000, "60 local", 6000 + 3600, "60 local", False),
        (6000, "1", 6001, "1", False),
    ],
)
def test_another_precision_or_zone_is_not_an_edit(old, old_clock, new, new_clock, same):
    entry = Entry(1, 1, "", "", "", size=5, modified=old, version=old_clock)
    assert is_same(entry, 5, new, new_clock) == same
    assert not is_same(entry, 6, new, new_clock)


def test_a_time_in_an_unknown_zone_is_shown_as_listed_and_a_new_zone_is_no_edit(home, docs):
    evening = (time.time() // 86_400 - 10) * 86_400 + 20 * 3600
    write(docs, {"late.txt": "word"}, modified=evening)
    with ftp_server(docs, without=("STAT", "MLSD", "MLST", "MDTM")) as server:
        for number, zone in enumerate(("UTC", "Asia/Shanghai", "America/New_York")):
            write(docs, {f"new{number}.mkv": ""})
            with xunmi.Engine(configure(home, time_zone=zone)) as engine:
                engine.add(server.url)
                [report] = engine.crawl()
                shown = show_time(engine.search("word").hits[0].modified)
            assert (shown, report.updated) == (time.strftime("%Y-%m-%d 20:00", time.gmtime(evening)), 0)
