"""Nothing that is written to OpenSearch is lost, doubled or out of order."""

import random
import threading
import time
from itertools import count
from types import SimpleNamespace

import pytest

import xunmi
from tests.driving import eventually, load, paths, run, started
from tests.homes import configure
from tests.servers.opensearch_proxy import HANG_UP, failure, proxy_to
from xunmi.errors import HomeError, Unreachable


@pytest.fixture
def proxy(opensearch, home):
    with proxy_to(opensearch) as proxy:
        configure(home, index=opensearch.address([proxy.host]), shards=2)
        yield proxy


@pytest.fixture
def engine(proxy, home):
    with xunmi.Engine(home) as engine:
        yield engine


def refusing(passage, unlucky, status, kind, reason="injected"):
    """Lets through only the writes of a bulk that `unlucky` spares."""
    writes = [(write, unlucky(write)) for write in passage.writes]
    _, report = passage.forward(b"".join(write for write, refused in writes if not refused))
    items = iter(report["items"])
    refusal = {"index": {"_id": "7", **failure(status, kind, reason)[1]}}
    return 200, {"items": [refusal if refused else next(items) for _, refused in writes]}


def test_failed_and_partly_failed_bulks_are_tried_again(engine, proxy, monkeypatch):
    monkeypatch.setattr("xunmi.index.opensearch.writer._WRITES_A_BULK", 100)
    monkeypatch.setattr("xunmi.index.opensearch.client._MAX_PAUSE", 0.05)
    rng, numbers = random.Random(8), count()

    def unlucky(write):
        return b'"_id":"0"' not in write and rng.random() < 0.4

    mishaps = [
        lambda passage: failure(429, "circuit_breaking_exception"),
        lambda passage: refusing(passage, unlucky, 429, "rejected_execution_exception"),
        lambda passage: (502, "Bad Gateway"),
        lambda passage: refusing(passage, unlucky, 503, "unavailable_shards_exception"),
        lambda passage: passage.forward() and HANG_UP,
        lambda passage: None,
    ]
    proxy.intercept = lambda passage: passage.is_bulk and mishaps[next(numbers) % len(mishaps)](passage)
    load(engine, {str(n): "first" for n in range(600)})
    load(engine, {str(n): "second" for n in range(300)})
    load(engine, {str(n): "other" for n in range(300)}, name="other")
    engine.remove("other")
    assert [engine.search(word).total for word in ("first", "second", "other")] == [300, 300, 0]
    assert proxy.behind.get(f"/{proxy.behind.prefix}-*/_count").json()["count"] == 600
    assert next(numbers) > 2 * len(mishaps)


def test_a_bulk_that_arrives_late_undoes_nothing(engine, proxy):
    load(engine, {"edited": "old"})
    load(engine, {"removed": "old"}, name="other")
    late = [passage for passage in proxy.passages if passage.is_bulk]
    load(engine, {"edited": "new"})
    engine.remove("other")
    assert [passage.forward()[0] for passage in late] == [200, 200]
    proxy.behind.post(f"/{proxy.behind.prefix}-*/_refresh")
    assert (paths(engine, "old"), paths(engine, "new")) == ([], ["/edited"])


def test_a_clock_that_is_set_back_loses_no_edit(engine, proxy):
    load(engine, {"a": "first"})
    [index] = proxy.behind.indexes()
    meta = proxy.behind.get(f"/{index}/_mapping").json()[index]["mappings"]["_meta"]
    proxy.behind.put(f"/{index}/_mapping", json={"_meta": meta | {"epoch": meta["epoch"] + 86_400}})
    for word in ("second", "third"):
        load(engine, {"a": word})
        assert paths(engine, word) == ["/a"]


@pytest.mark.parametrize(
    ("status", "error", "said"),
    [(400, HomeError, "refused entry 7: the cause"), (429, Unreachable, "cannot take work now: the cause")],
)
def test_what_cannot_be_written_is_an_error_and_stays_queued(engine, proxy, monkeypatch, status, error, said):
    def monotonic():
        """Each bulk seems to take a minute."""
        return time.monotonic() + 60 * sum(passage.is_bulk for passage in proxy.passages)

    monkeypatch.setattr("xunmi.index.opensearch.client.time", SimpleNamespace(monotonic=monotonic))
    assert paths(engine) == []
    proxy.intercept = lambda passage: (
        passage.is_bulk and refusing(passage, lambda write: b"doomed" in write, status, "x", "the cause")
    )
    with pytest.raises(error, match=said):
        load(engine, {"a": "doomed", "b": "fine"})
    proxy.intercept = lambda passage: None
    load(engine, {"c": "later"})
    assert paths(engine) == ["/a", "/b", "/c"]


@pytest.mark.parametrize("block", ["read_only_allow_delete", "write"])
def test_a_blocked_index_is_an_error_at_once(engine, proxy, block):
    load(engine, {"a": "word"})
    [index] = proxy.behind.indexes()

    def block_it(passage):
        if passage.is_bulk:
            proxy.behind.put(f"/{index}/_settings", json={f"index.blocks.{block}": True}).raise_for_status()

    proxy.intercept = block_it
    with pytest.raises(HomeError, match="has blocked the index"):
        load(engine, {"b": "word"})


@pytest.mark.parametrize("change", ["add", "delete"])
def test_a_deleted_index_is_not_created_by_a_write_but_rebuilt(engine, proxy, home, change):
    load(engine, {"a": "word"})
    [index] = proxy.behind.indexes()
    writer = engine.context().components.index.writer()
    writer.add(5, b'{"id": 5}') if change == "add" else writer.delete(5)
    proxy.behind.delete(f"/{index}")
    with pytest.raises(HomeError, match="xunmi reindex"):
        writer.commit()
    with pytest.raises(HomeError, match="xunmi reindex"):
        engine.search("word")
    assert not proxy.behind.indexes()
    with xunmi.Engine(home) as again:
        assert paths(again, "word") == ["/a"]


@pytest.mark.parametrize("moment", ["/_refresh", "DELETE"])
def test_a_killed_rebuild_is_not_seen_and_leaves_nothing(engine, proxy, home, moment):
    load(engine, {str(n): "word" for n in range(50)})
    [old] = proxy.behind.indexes()
    reached, killed = threading.Event(), threading.Event()

    def stall(passage):
        if moment in passage.method + passage.path:
            reached.set()
            return killed.wait() and HANG_UP
        return None

    proxy.intercept = stall
    with started(home, "reindex") as process:
        eventually(reached.is_set)
        assert engine.search("word").total == 50
        process.kill()
    killed.set()
    proxy.intercept = lambda passage: None
    assert len(proxy.behind.indexes()) == 2
    run(home, "search", "word")
    [new] = proxy.behind.indexes()
    assert new != old and engine.search("word").total == 50


def test_a_rebuild_takes_up_new_settings_and_one_node_is_green(engine, proxy, home):
    load(engine, {"a": "word"})
    run(home, "reindex", XUNMI_SHARDS="4", XUNMI_REPLICAS="5")
    [index] = proxy.behind.indexes()
    health = proxy.behind.get(f"/_cluster/health/{index}?wait_for_status=green").json()
    assert (health["status"], health["active_primary_shards"], paths(engine)) == ("green", 4, ["/a"])


def test_hiding_deletes_the_index_that_held_the_text(engine, proxy):
    load(engine, {"a": "secret", "b": "open"})
    before = proxy.behind.indexes()
    engine.hide("http://127.0.0.1/a")
    assert before.isdisjoint(proxy.behind.indexes()) and paths(engine) == ["/b"]


def test_two_homes_on_one_cluster_never_mix(engine, opensearch, tmp_path):
    load(engine, {"mine": "word"})
    with xunmi.Engine(configure(tmp_path / "other", index=opensearch.address())) as other:
        load(other, {"theirs": "word", "more": "word"})
        other.reindex()
        assert (engine.search("word").total, other.search("word").total) == (1, 2)
        other.remove("library")
    assert paths(engine) == ["/mine"]
