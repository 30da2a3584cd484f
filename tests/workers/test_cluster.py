"""Crawling on Dask while its processes die. `pytest --on dask` runs the crawl's own tests there."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

import xunmi
from tests.driving import eventually, paths, run, serving, started, write
from tests.homes import configure
from tests.patience import PATIENT
from tests.servers.dask import own_cluster, shared_cluster
from tests.servers.ftp import ftp_server
from tests.servers.postgres import database
from tests.servers.web import page, web_server
from xunmi.errors import Unreachable
from xunmi.plugins import plugins_of
from xunmi.workers.cluster import Cluster


@pytest.fixture
def home(tmp_path):
    with database() as address:
        configure(tmp_path / "home", catalog=address)
        yield tmp_path / "home"


@pytest.fixture
def site():
    """Its second half waits for `site.hold`."""
    hold = threading.Event()
    pages = {"/": page("", *map(str, range(100))), **{f"/{n}": page(f"word{n}") for n in range(50)}}
    pages |= {f"/{n}": lambda handler: hold.wait() and page(f"late{handler.path}") for n in range(50, 100)}
    with web_server(pages) as site:
        site.hold = hold
        yield site
        hold.set()


def asks(process, site):
    connections = psutil.Process(process.pid).net_connections()
    return any(each.raddr and each.raddr.port == site.port for each in connections)


def half_is_in(engine):
    return (sources := engine.sources()) and sources[0].entries == 51


def test_another_worker_goes_on_where_a_killed_one_was(engine, home, site, real_starts):
    with own_cluster() as cluster:
        _, *workers = cluster.start(workers=2)
        with started(home, "crawl", site.url, XUNMI_CLUSTER=cluster.address) as command:
            eventually(lambda: half_is_in(engine))
            [fetching] = [worker for worker in workers if asks(worker, site)]
            assert not asks(command, site)
            assert not psutil.Process(command.pid).children()
            fetching.kill()
            site.hold.set()
            assert command.wait(PATIENT) == 0, command.output()
    assert paths(engine) == sorted(["/", *(f"/{n}" for n in range(100))])
    assert [site.asked().count(f"/{n}") for n in range(50)] == [1] * 50


def test_the_cluster_stops_with_a_killed_command_and_the_next_goes_on(engine, home, site):
    with started(home, "crawl", site.url, XUNMI_CLUSTER=shared_cluster()) as command:
        eventually(lambda: half_is_in(engine))
        command.kill()
    eventually(lambda: engine.sources()[0].state == "unfinished")
    site.hold.set()
    run(home, "crawl", XUNMI_CLUSTER=shared_cluster())
    assert paths(engine) == sorted(["/", *(f"/{n}" for n in range(100))])
    assert [site.asked(200).count(f"/{n}") for n in range(50)] == [1] * 50


def test_serve_waits_for_a_scheduler_and_outlasts_it(engine, home, site):
    with own_cluster() as cluster:
        with serving(home, site.url, XUNMI_CLUSTER=cluster.address) as client:
            eventually(lambda: f"scheduler at {cluster.address} does not answer" in client.process.output())
            first = cluster.start(workers=1)
            eventually(lambda: half_is_in(engine))
            for process in first:
                process.kill()
                process.wait()
            site.hold.set()
            cluster.start(workers=1)
            eventually(lambda: len(client.paths()) == 101)


def test_passwords_and_plugins_reach_the_workers_and_failures_come_back(home, docs, cold_workers):
    plugin = """
import xunmi, msgspec

@xunmi.hookimpl
def xunmi_document(document, name):
    assert name != "bad.txt"
    return msgspec.structs.replace(document, text=document.text + " stamped")
"""
    write(home, {"plugins/stamp.py": plugin})
    write(docs, {"good.txt": "word", "bad.txt": "word"})
    configure(home, cluster=shared_cluster())
    of_other_tests = set(psutil.Process().children())
    with ftp_server(docs, user="li", password="hunter2") as server, xunmi.Engine(home) as engine:
        [report] = engine.crawl(server.url.replace("//", "//li:hunter2@"))
        assert (paths(engine, "word"), paths(engine, "stamped")) == (["/bad.txt", "/good.txt"], ["/good.txt"])
        assert "AssertionError" in report.plugins["stamp"]
        assert engine.reindex().entries == engine.search("word").total == 2
        children = set(psutil.Process().children()) - of_other_tests
        assert not [child for child in children if "child.py" in " ".join(child.cmdline())]


def test_a_cluster_without_workers_is_named(home, docs, monkeypatch):
    monkeypatch.setattr("xunmi.workers.cluster.SECONDS_WITHOUT_WORKERS", 0.5)
    write(docs, {"a.txt": "word"})
    with own_cluster() as cluster:
        cluster.start(workers=0)
        configure(home, cluster=cluster.address)
        with xunmi.Engine(home) as engine, pytest.raises(xunmi.XunmiError, match="has no workers"):
            engine.crawl(docs)


def test_whatever_is_under_way_when_the_scheduler_dies_is_an_outage(tmp_path):
    def keep_asking(_):
        try:
            while True:
                answered.append(workers.submit(list, [b"x" * 300_000]).result())
        except Exception as error:
            return type(error)

    answered = []
    with own_cluster() as cluster, ThreadPoolExecutor(8) as threads:
        scheduler, _ = cluster.start(workers=1)
        with closing(Cluster(cluster.address, plugins_of(tmp_path))) as workers:
            ends = threads.map(keep_asking, range(8))
            eventually(lambda: len(answered) > 16)
            scheduler.kill()
            assert set(ends) == {Unreachable}
