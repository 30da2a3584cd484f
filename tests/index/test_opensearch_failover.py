"""Three real nodes, of which one is frozen or killed."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import xunmi
from tests.driving import eventually, load, run_json, serving
from tests.homes import configure
from tests.patience import PATIENT
from tests.servers.opensearch_nodes import three_nodes

pytestmark = pytest.mark.xdist_group("three nodes")

ENTRIES = {f"n{n}.pdf": {"text": f"通知 {'放假 ' * (n % 7)}{n}", "size": n} for n in range(90)}
# Twice the default, for three nodes on a busy machine. To wait for a frozen one would take over 30 s.
DEADLINE, GENEROUS = 3, 20
NOTICE = "Part of the index did not answer in time"


@pytest.fixture(scope="module")
def cluster(own_settings):
    with three_nodes() as nodes:
        yield nodes


@pytest.fixture(scope="module")
def homes(cluster, tmp_path_factory):
    """By their number of replicas."""
    homes = [tmp_path_factory.mktemp("home") for _ in range(2)]
    for replicas, home in enumerate(homes):
        configure(
            home,
            index=f"{cluster.address()}-{replicas}",
            shards=3,
            replicas=replicas,
        )
        with xunmi.Engine(home) as engine:
            load(engine, ENTRIES)
    cluster.heal()
    with ExitStack() as stack:  # A node's first searches are slow, and that is not what is tested.
        for engine in [stack.enter_context(xunmi.Engine(home)) for home in homes] * 20:
            engine.search("通知 放假", facets=True)
    return homes


@pytest.fixture
def nodes(cluster, homes, monkeypatch):
    monkeypatch.setenv("XUNMI_SEARCH_DEADLINE", str(DEADLINE))
    cluster.heal()
    return cluster


def timed(work, *arguments, **options):
    start = time.monotonic()
    result = work(*arguments, **options)
    assert time.monotonic() - start < GENEROUS
    return result


def check(engine, expected):
    """Every kind of index call, with `expected` entries within reach."""
    results = timed(engine.search, "通知", sort="size", limit=100, facets=True)
    assert (results.total, results.incomplete) == (expected, expected < len(ENTRIES))
    assert [(each.value, each.count) for each in results.facets.type] == [("pdf", expected)]
    sizes = [hit.size for hit in results.hits]
    assert sizes == sorted(set(sizes), reverse=True) and len(sizes) == expected
    assert [hit.size for hit in engine.search("通知", sort="size", offset=20).hits] == sizes[20:30]
    partial = timed(engine.search, "放假 absent", group=True)
    assert [hit.missing for hit in partial.hits] == [["absent"]] * 10


def search_through(nodes, homes, victim, mishap, monkeypatch):
    lost = nodes.entries_on(victim, f"{nodes.prefix}-0-*")
    assert 0 < lost < len(ENTRIES)
    others = [host for host in nodes.hosts if host != nodes.hosts[victim]]
    with ExitStack() as stack:
        engines = []
        # The victim is the node that we talk to, or one that is not even listed.
        for hosts in ([nodes.hosts[victim], *others], others[:1]):
            for replicas, home in enumerate(homes):
                monkeypatch.setenv("XUNMI_INDEX", f"{nodes.address(hosts)}-{replicas}")
                engine = stack.enter_context(xunmi.Engine(home))
                eventually(lambda engine=engine: not engine.search("通知", facets=True).incomplete)
                engines.append((engine, len(ENTRIES) - (0 if replicas else lost)))
        with mishap(victim):
            for engine, expected in engines:
                check(engine, expected)
        nodes.heal()
        for engine, _ in engines:
            eventually(lambda engine=engine: not engine.search("通知").incomplete)


@pytest.mark.parametrize("victim", range(3))
def test_any_node_may_freeze(nodes, homes, victim, monkeypatch):
    search_through(nodes, homes, victim, nodes.frozen, monkeypatch)


def test_commands_and_servers_start_while_the_manager_is_frozen(nodes, homes):
    victim = nodes.manager()
    left = len(ENTRIES) - nodes.entries_on(victim, f"{nodes.prefix}-0-*")
    address = nodes.address(nodes.hosts[victim:] + nodes.hosts[:victim])
    with nodes.frozen(victim):
        found = run_json(homes[1], "search", "通知", XUNMI_INDEX=f"{address}-1")
        assert (found["total"], found["incomplete"]) == (len(ENTRIES), False)
        with serving(homes[0], XUNMI_INDEX=f"{address}-0", XUNMI_WORKERS="1") as served:
            assert served.get("/healthz").status_code == 200
            page = timed(served.get, "/", params={"q": "通知"}, headers={"Accept-Language": "en"})
            assert NOTICE in page.text and ".pdf" in page.text
            found = timed(served.search, "通知")
            assert (found["total"], found["incomplete"]) == (left, True)


def test_a_silent_node_is_remembered_and_holds_no_threads(nodes, homes):
    def ours():
        return sum(thread.name == "opensearch" for thread in threading.enumerate())

    with xunmi.Engine(homes[0]) as engine, nodes.frozen(2):
        assert engine.search("通知").incomplete
        # Each would wait for seconds if it asked that node again.
        assert all(timed(lambda: [engine.search("通知").incomplete for _ in range(20)]))
        eventually(lambda: ours() <= 1, GENEROUS)


@pytest.mark.parametrize("after_the_manager", [0, 1])
def test_the_manager_or_another_node_may_be_killed(nodes, homes, after_the_manager, monkeypatch):
    search_through(nodes, homes, (nodes.manager() + after_the_manager) % 3, nodes.killed, monkeypatch)


def test_nothing_is_lost_when_the_node_that_takes_the_writes_freezes_and_dies(nodes, home, monkeypatch):
    monkeypatch.setenv("XUNMI_SEARCH_DEADLINE", str(PATIENT))
    configure(home, index=nodes.address(nodes.hosts[::-1]), shards=3)
    with xunmi.Engine(home) as engine, ThreadPoolExecutor() as background:
        load(engine, {str(n): "old" for n in range(500)})
        nodes.heal()
        with nodes.frozen(2):
            loading = background.submit(load, engine, {str(n): "new" for n in range(1000)})
            eventually(lambda: any(thread.name == "opensearch" for thread in threading.enumerate()))
            nodes.processes[2].kill()
        nodes.kill(2)
        loading.result()
        results = [engine.search(word, limit=0) for word in ("old", "new")]
    assert [(each.total, each.incomplete) for each in results] == [(0, False), (1000, False)]
