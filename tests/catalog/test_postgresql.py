"""What only a catalog on a server has to bear. `pytest --on postgresql` runs the rest of the suite there."""

import time

import pytest

import xunmi
from tests.driving import eventually, load, paths, run, serving, write
from tests.homes import configure
from tests.servers.postgres import cut_leases, database, outage
from tests.servers.web import page, web_server
from xunmi.model.source import Status


@pytest.fixture
def address():
    with database() as address:
        yield address


@pytest.fixture
def home(tmp_path, address):
    configure(tmp_path / "home", catalog=address)
    return tmp_path / "home"


def test_serve_outlasts_an_outage_and_misses_no_change(home, address, docs):
    write(docs, {"a.txt": "before"})
    run(home, "add", docs, "--watch")
    with serving(home) as client:
        eventually(lambda: client.paths("before"))
        with outage(address):
            eventually(lambda: "goes on as soon as it can" in client.process.output())
            write(docs, {"b.txt": "meanwhile"})
            assert {client.get(route).status_code for route in ("api/search?q=a", "?q=a", "healthz")} == {503}
            assert "Cannot use the catalog at 127.0.0.1" in run(home, "sources", expect=1).stderr
        eventually(lambda: client.paths("meanwhile"))


def test_serve_takes_its_leases_again_when_only_they_are_lost(home, address, docs):
    write(docs, {"a.txt": "word"})
    with serving(home) as client:
        eventually(lambda: cut_leases(address))
        run(home, "add", docs)
        eventually(lambda: client.paths("word"))


def test_a_crawl_by_a_clock_that_is_ahead_is_not_repeated(engine, home):
    with web_server({"/": page("start")}) as site:
        engine.crawl(site.url)
        sources = engine.context().catalog.sources
        sources.set_status(sources.get(1), Status(time.time() + 60))
        with serving(home) as client, web_server({"/": page("later")}) as later:
            engine.add(later.url, name="later")
            eventually(lambda: client.paths("later"))
        assert site.asked() == ["/"]


def test_a_lease_that_was_lost_stops_its_holder_from_writing(engine, home, address):
    catalog = engine.context().catalog
    lease = catalog.database.lease("work")
    with xunmi.Engine(home) as other:
        rival = other.context().catalog.database.lease("work")
        assert (lease.take(), rival.take(), catalog.database.lease("work").take()) == (True, False, False)
        with outage(address):
            pass
        assert rival.take()
        with pytest.raises(xunmi.XunmiError, match="broke"):
            catalog.words.change("dictionary", ["寻觅"], [])
        assert catalog.words.lines("dictionary") == ()
    lease.release()
    catalog.words.change("dictionary", ["寻觅"], [])
    assert catalog.words.lines("dictionary") == ("寻觅",)


def test_two_servers_do_scheduled_work_once(engine, home):
    def slowly(handler):
        time.sleep(0.5)
        return page("start", "a", "b")

    with web_server({"/": slowly, "/a": page("a"), "/b": page("b")}) as site:
        with serving(home) as one, serving(home) as other:
            engine.add(site.url)
            eventually(
                lambda: engine.sources()[0].state == "ok" and len(one.paths()) == len(other.paths()) == 3
            )
            engine.context().catalog.crawl_control.want(1)
            eventually(lambda: len(site.asked()) >= 6 and engine.sources()[0].state == "ok")
            time.sleep(1.5)  # A crawl that is repeated would have begun by now.
        assert sorted(site.asked()) == ["/", "/", "/a", "/a", "/b", "/b"]


def test_a_second_home_with_an_index_of_its_own_never_searches_a_stale_one(home, address, tmp_path):
    configure(second := tmp_path / "second", catalog=address)
    for place, name in ((home, "a"), (second, "b"), (home, "c")):
        with xunmi.Engine(place) as engine:
            load(engine, {name: "word"})
    with xunmi.Engine(second) as engine:
        assert paths(engine, "word") == ["/a", "/b", "/c"]


def test_what_is_wrong_with_the_address_is_named_without_the_password(tmp_path, address):
    def complaint(catalog, expect=1):
        said = run(tmp_path / "other", "sources", expect=expect, XUNMI_CATALOG=catalog).stderr
        assert "hunter" not in said
        return said

    assert "password authentication failed" in complaint(address.replace("secret", "hunter2"))
    assert "does not exist" in complaint(address + "x")
    assert "%40" in complaint(address.replace("secret", "a@hunter2"), 2)
    assert "%40" in complaint(address.replace("secret", "hunter%2"), 2)
    assert "postgresql://" in complaint("mysql://li:hunter2@127.0.0.1/x", 2)
    with database("ENCODING SQL_ASCII LOCALE_PROVIDER libc LOCALE 'C' TEMPLATE template0") as ascii:
        assert "UTF8" in complaint(ascii)
