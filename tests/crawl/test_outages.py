"""What looks like an outage removes nothing, and what is a real change is still taken."""

import itertools
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from tests.driving import LONG_AGO, paths, run, scheduled_crawl, write
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, page, redirect, web_server
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.model.status import unwatched
from xunmi.workers import Failure
from xunmi.workers.local import LocalWorkers

NOTICE = "The site is being upgraded, and all of its services will be back shortly. " * 9
_requests = itertools.count(10_000)


def empty(folder):
    for child in folder.iterdir():
        shutil.rmtree(child) if child.is_dir() else child.unlink()


def files(folder, count):
    return {f"{folder}/{n}.txt": f"kept {folder} {n}" for n in range(count)}


@pytest.fixture(params=["folder", "ftp"])
def address(request, docs):
    if request.param == "folder":
        yield str(docs)
    else:
        with ftp_server(docs) as server:
            yield server.url


@pytest.mark.parametrize("left", [{}, {"NOT MOUNTED.txt": ""}])
def test_an_emptied_root_is_held_however_small(engine, home, docs, address, left):
    write(docs, files(".", 20))
    engine.crawl(engine.add(address, name="share"))
    empty(docs)
    write(docs, left)
    assert engine.crawl()[0].held == 20
    assert "--accept-removals" in run(home, "crawl", expect=1).stderr
    assert (len(paths(engine, "kept")), engine.sources()[0].state) == (20, "held")
    write(docs, files(".", 19))
    assert (engine.crawl()[0].ok, len(paths(engine, "kept"))) == (True, 19)


def test_accepting_lets_go_only_of_what_was_held(engine, docs, address):
    write(docs, files("big", 60) | files("rest", 100))
    engine.crawl(address)
    empty(docs / "big")
    assert engine.crawl()[0].held == 60
    empty(docs)
    report = engine.crawl(accept_removals=True)[0]
    assert (report.removed, report.held, len(paths(engine, "kept"))) == (60, 102, 100)


def test_a_large_folder_that_is_emptied_is_held_and_other_removals_go_on(engine, docs, address):
    write(docs, files("big", 51) | files("small", 50) | files("rest", 120) | files("doomed", 5))
    engine.crawl(address)
    empty(docs / "big"), empty(docs / "small")
    for _ in range(2):
        assert (engine.crawl()[0].held, len(paths(engine, "kept"))) == (51, 176)
    write(docs, {"big/new.txt": ""})
    shutil.rmtree(docs / "doomed")
    assert (engine.crawl()[0].held, len(paths(engine, "kept"))) == (51, 171)
    assert (engine.crawl(accept_removals=True)[0].ok, len(paths(engine, "kept"))) == (True, 120)


@pytest.mark.parametrize("vanishes", [False, True])
def test_a_mount_point_is_held_however_small_a_part_it_is(engine, docs, tmp_path, monkeypatch, vanishes):
    monkeypatch.setattr("xunmi.sources.folder.permissions.MOUNT_TABLE", table := tmp_path / "mounts")
    table.write_text(f"nas {docs}/a/nas nfs rw 0 0\n")
    write(docs, files("a/nas", 3) | files("plain", 3) | files("rest", 20))
    engine.crawl(docs)
    table.write_text("root / ext4 rw 0 0\n")
    shutil.rmtree(docs / "a") if vanishes else empty(docs / "a/nas")
    empty(docs / "plain")
    for _ in range(2):
        assert (engine.crawl()[0].ok, len(paths(engine, "kept"))) == (False, 23)
    write(docs, files("a/nas", 3))
    assert (engine.crawl()[0].ok, len(paths(engine, "kept"))) == (True, 23)


def test_half_within_a_day_is_held_however_many_passes_it_takes(engine, docs, monkeypatch):
    write(docs, files("a", 100))
    engine.crawl(docs)
    held = []
    for start in (0, 20, 40):
        for n in range(start, start + 20):
            (docs / f"a/{n}.txt").unlink()
        held.append(engine.crawl()[0].held)
    assert held == [0, 0, 20]
    monkeypatch.setattr("xunmi.crawl.brake._WINDOW_SECONDS", 0)
    assert engine.crawl()[0].held == 20, "time alone lets nothing go"
    assert engine.crawl(accept_removals=True)[0].removed == 20


def test_files_that_come_and_go_and_renames_do_not_add_up(engine, docs):
    write(docs, files("a", 70) | files("b", 30))
    engine.crawl(docs)
    (docs / "b/0.txt").unlink()
    for round in range(4):
        write(docs, files("tmp", 30), modified=LONG_AGO + 1 + round)
        assert engine.crawl()[0].ok
        shutil.rmtree(docs / "tmp")
        assert engine.crawl()[0].ok
    (docs / "a").rename(docs / "c")
    assert engine.crawl()[0].ok
    empty(docs / "b")
    assert (engine.crawl()[0].ok, len(paths(engine, "kept"))) == (True, 70)


def test_a_query_that_returns_nothing_is_held_until_that_is_accepted(engine, tmp_path):
    with closing(sqlite3.connect(tmp_path / "news.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE n (id, body); INSERT INTO n VALUES (1,'a'), (2,'b'), (3,'c')")
        engine.crawl(engine.add(f"sqlite:///{tmp_path}/news.db", query="SELECT * FROM n"))
        database.execute("DELETE FROM n")
        assert (engine.crawl()[0].held, len(paths(engine))) == (3, 3)
        database.execute("INSERT INTO n VALUES (1,'a'), (2,'b'), (3,'c')")
        assert engine.crawl()[0].ok
        database.execute("DELETE FROM n")
    assert engine.crawl(accept_removals=True)[0].held == 3  # Nobody can have agreed to these yet.
    report = engine.crawl(accept_removals=True)[0]
    assert (report.held, report.removed, paths(engine)) == (0, 3, [])


def site_of(count, word="old"):
    names = [f"/p/{n}" for n in range(1, count)]
    pages = {
        name: page(f"{word} text of the page with the number {name[3:]}, and more words") for name in names
    }
    return {"/": page(f"{word} start", *names), **pages}


OUTAGES = {
    "404": lambda _: Reply("", 404),
    "notice": lambda _: page(NOTICE, title="Upgrade"),
    "notice with an id": lambda asked: page(
        f"{NOTICE} {asked.path} at {next(_requests)}, ray a1b2c3d4e5f6g7{next(_requests)}"
    ),
    "notice with a short id": lambda _: page(f"{NOTICE} Reference {next(_requests) * 7919:x}c4"),
    "301 to a one-time address": lambda asked: redirect(
        f"/login/a{next(_requests) * 7919:x}?to={asked.path}"
    ),
    "noindex": lambda _: '<meta name="robots" content="noindex">' + page(f"Sorry about {next(_requests)}"),
    "noindex header": lambda _: Reply(page(NOTICE), headers={"X-Robots-Tag": "noindex"}),
    "301": lambda _: redirect("/login"),
    "302": lambda asked: redirect(f"/login?next={quote(asked.path, '')}&state={next(_requests)}", 302),
    "301 elsewhere": lambda _: redirect("http://127.0.0.9:9/portal/"),
}


def break_down(site, outage):
    site.pages = {"/robots.txt": Reply("", 404), "/login": page("Use your campus account. " * 50)}
    site.otherwise = OUTAGES[outage]


@pytest.mark.parametrize("count", [4, 60])
@pytest.mark.parametrize("outage", [*OUTAGES, "robots"])
def test_a_site_keeps_its_text_through_an_outage(engine, outage, count):
    with web_server(site_of(count)) as site:
        engine.crawl(site.url)
        everything = paths(engine)
        if outage == "robots":
            site.pages["/robots.txt"] = Reply("User-agent: *\nDisallow: /", type="text/plain")
        else:
            break_down(site, outage)
        for _ in range(2):
            assert engine.crawl()[0].held == count
            assert paths(engine, "old") == paths(engine) == everything
        site.pages, site.otherwise = site_of(count, "new"), Reply("", 404)
        assert engine.crawl()[0].ok
        assert (paths(engine, "new"), paths(engine), engine.sources()[0].state) == (
            everything,
            everything,
            "ok",
        )


@pytest.mark.parametrize("count", [6, 60])
@pytest.mark.parametrize("rest", [Reply("", 404), redirect("/")])
@pytest.mark.parametrize("start", [page(NOTICE), redirect("/notice", 302)])
def test_a_notice_on_the_start_page_alone_is_an_outage(engine, start, rest, count):
    with web_server(site_of(count)) as site:
        engine.crawl(site.url)
        site.pages = {"/robots.txt": Reply("", 404), "/": start, "/notice": page(NOTICE)}
        site.otherwise = rest
        for _ in range(2):
            assert (engine.crawl()[0].held >= count - 1, len(paths(engine, "old"))) == (True, count)
        assert not engine.crawl(accept_removals=True)[0].held
        assert set(paths(engine, "old")) <= {"/"}


def test_a_held_start_page_that_gets_a_notice_of_its_own_counts_once(engine):
    with web_server(site_of(4)) as site:
        engine.crawl(site.url)
        break_down(site, "notice")
        assert engine.crawl()[0].held == 4
        site.pages["/"] = page("We will be back on Monday.")
        assert (engine.crawl()[0].held, len(paths(engine, "old"))) == (4, 4)


def test_attachments_keep_their_text_through_a_notice_in_plain_text(engine):
    texts = {f"/{n}.txt": Reply(f"old attachment {n}", type="text/plain") for n in range(3)}
    pages = {f"/{n}.html": page(f"old page {n}") for n in range(20)}
    with web_server({"/": page("old start", *texts, *pages), **texts, **pages}) as site:
        engine.crawl(site.url)
        site.pages = {"/robots.txt": Reply("", 404)}
        site.otherwise = Reply("Service under maintenance", type="text/plain")
        assert (engine.crawl()[0].ok, len(paths(engine, "old"))) == (False, 24)


def test_a_start_page_may_lose_its_links(engine):
    with web_server(site_of(6)) as site:
        engine.crawl(site.url)
        site.pages["/"] = page(NOTICE)
        assert (engine.crawl()[0].ok, paths(engine, "upgraded")) == (True, ["/"])


@pytest.mark.parametrize("outage", ["404", "notice", "302"])
@pytest.mark.parametrize("count", [5, 200])
def test_passes_that_visit_only_some_pages_lose_none(engine, outage, count):
    with web_server(site_of(count)) as site:
        engine.add(site.url, name="site")
        for _ in range(12):
            scheduled_crawl(engine, "site")
        break_down(site, outage)
        for _ in range(3):
            assert not scheduled_crawl(engine, "site").ok
            assert len(paths(engine, "old")) == count


@pytest.mark.parametrize("begins", [True, False])
def test_an_outage_that_begins_or_ends_during_a_pass(engine, begins):
    pages, answers = site_of(60), itertools.count()

    def answer(asked):
        is_down = next(answers) >= 45 if begins else next(answers) < 45
        return page(NOTICE) if is_down and asked.path in pages else pages.get(asked.path, Reply("", 404))

    with web_server(dict(pages)) as site:
        engine.crawl(site.url)
        site.pages, site.otherwise = {}, answer
        assert engine.crawl()[0].ok != begins
    assert len(paths(engine, "old")) == 60


@pytest.mark.parametrize("outage", ["notice", "noindex", "302"])
def test_the_administrator_can_let_it_all_go(engine, outage):
    with web_server(site_of(5)) as site:
        engine.crawl(site.url)
        break_down(site, outage)
        assert engine.crawl()[0].held
        assert not engine.crawl(accept_removals=True)[0].held
        assert (engine.crawl()[0].held, paths(engine, "old")) == (0, [])


def test_real_changes_to_most_of_a_site_are_taken(engine):
    with web_server(site_of(60)) as site:
        engine.crawl(site.url)
        site.pages = site_of(60, "rewritten")
        site.pages |= {f"/p/{n}": page("This course is no longer offered by the school.") for n in (1, 2, 3)}
        assert engine.crawl()[0].ok
        assert (len(paths(engine, "rewritten")), len(paths(engine, "offered"))) == (57, 3)
        site.pages = {f"/new{path}": text for path, text in site_of(60, "moved").items()}
        site.pages |= {path: redirect(f"/new{path}") for path in site_of(60)} | {
            "/": site_of(60, "moved")["/"]
        }
        assert engine.crawl()[0].ok
        assert (
            paths(engine, "moved") == paths(engine) == sorted(["/", *(f"/new/p/{n}" for n in range(1, 60))])
        )


@pytest.mark.parametrize("down_at_first", [False, True])
def test_a_notice_does_not_outlast_its_page_by_being_newer(engine, down_at_first):
    dates = {"real": "Mon, 01 Jan 2024 00:00:00 GMT", "notice": "Wed, 01 Jan 2025 00:00:00 GMT"}
    state = ["notice" if down_at_first else "real"]

    def answer(asked):
        since = asked.headers["If-Modified-Since"]
        status = 304 if since in (dates["notice"], dates[state[0]]) else 200
        body = "" if status == 304 else page(NOTICE if state[0] == "notice" else "the real page")
        return Reply(body, status, headers={"Last-Modified": dates[state[0]]}, etag=False)

    with web_server({"/": answer}) as site:
        engine.crawl(site.url)
        state[0] = "notice"
        engine.crawl(), engine.crawl()
        state[0] = "real"
        engine.crawl()
    assert paths(engine, "real") == ["/"]


@pytest.mark.unclustered
@pytest.mark.parametrize("kind", ["folder", "site"])
def test_what_timed_out_keeps_its_text_and_is_tried_again(engine, docs, monkeypatch, kind):
    def stall(self, function, items):
        is_reading = "read_files" in repr(function) or "parse_all" in repr(function)
        return (
            [Failure("it took more than 30 s")] * len(items) if is_reading else working(self, function, items)
        )

    working = LocalWorkers._run
    with web_server({"/": page("old")}) as site:
        write(docs, {"a.txt": "old"})
        engine.crawl(engine.add(docs if kind == "folder" else site.url, name="it"))
        write(docs, {"a.txt": "new"}, modified=LONG_AGO + 5)
        site.pages["/"] = page("new")
        with monkeypatch.context() as patch:
            patch.setattr(LocalWorkers, "_run", stall)
            assert scheduled_crawl(engine, "it").failed == 1
        assert len(paths(engine, "old")) == 1
        scheduled_crawl(engine, "it")
    assert (len(paths(engine, "new")), paths(engine, "old")) == (1, [])


def test_a_source_is_up_to_date_only_once_its_changes_can_be_found(engine, docs):
    write(docs, {"a.txt": "word"})
    with closing(Crawler(engine.context().components.crawl_context, unwatched, lambda: False)) as crawler:
        crawler.crawl(engine.add(docs), CrawlRequest())
    assert engine.sources()[0].state == "indexing"
    assert (paths(engine, "word"), engine.sources()[0].state) == (["/a.txt"], "ok")
