"""Sends a search to the shards, and merges the answers that arrive before the deadline.

OpenSearch's own `timeout` is kept by each shard, so a frozen node holds a search up until the cluster drops
it. A search therefore goes to the cluster as a whole first, and if that is slow or falls short, to each node
that has a copy of a shard. The first answer for each shard counts.
"""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

import msgspec
import xxhash
from msgspec import Struct, field

from xunmi.errors import Unreachable
from xunmi.index import MAX_COUNTED_VALUES
from xunmi.index.opensearch.client import Call, Cause, Cluster, Host, Json, NoSuchIndex, refusal

Keys = list[int | float | str]

# About as long as a cluster takes to drop a frozen node, after which nothing waits for it.
_SECONDS_FOR_A_PROBE = 30.0
_PROBE: Json = {"size": 0, "query": {"match_none": {}}}

# Shares of the deadline: the wait for the whole cluster, and the silence after which a node is not asked.
_HEAD_START, _SILENCE = 0.2, 0.4
# Once a shard has answered, the others get this share of the time left. The rest is for later calls.
_FOR_STRAGGLERS = 0.6
# Shards stop at this share of the time left, so that what they have found still arrives.
_FOR_SEARCHING = 0.9


class Shards(Struct, frozen=True):
    total: int = 0
    successful: int = 0
    failed: int = 0


class _Hit(Struct, gc=False):
    sort: Keys


class _Total(Struct, frozen=True):
    value: int = 0


class _Hits(Struct, frozen=True):
    total: _Total = _Total()
    hits: tuple[_Hit, ...] = ()


class _Bucket(Struct, gc=False):
    key: str | int
    doc_count: int


class _Buckets(Struct):
    buckets: list[_Bucket]


class Answer(Struct, frozen=True):
    shards: Shards = field(name="_shards", default=Shards())
    timed_out: bool = False
    hits: _Hits = _Hits()
    aggregations: dict[str, _Buckets] = {}
    error: Cause | None = None
    """With `status`, where one search of several in a request has failed."""
    status: int = 200

    @property
    def complete(self) -> bool:
        return not self.timed_out and 0 < self.shards.total == self.shards.successful


def best_hits(answers: Sequence[Answer], descending: bool) -> list[Keys]:
    """The sort keys of all hits, in order. Only a first key can descend, and then it is a number."""
    hits = [hit.sort for answer in answers for hit in answer.hits.hits]
    if answers[1:]:
        hits.sort(key=lambda keys: keys[1:])
        hits.sort(key=lambda keys: keys[0], reverse=descending)
    return hits


def summed_counts(answers: Sequence[Answer], name: str) -> dict[str | int, int]:
    counts: Counter[str | int] = Counter()
    for answer in answers:
        if name in answer.aggregations:
            counts.update({each.key: each.doc_count for each in answer.aggregations[name].buckets})
    return dict(counts.most_common(MAX_COUNTED_VALUES))


class _Copy(Struct):
    state: str
    node: str | None
    index: str
    shard: int


class _Routing(Struct):
    shards: list[list[_Copy]]


class _Answers(Struct):
    responses: list[Answer]


class Layout(Struct, frozen=True):
    """An index as a host sees it that has just answered. It passes searches on, also to unlisted nodes."""

    host: Host
    index: str
    shards: int
    holdings: dict[str, list[int]]
    """The shards that each node has a copy of."""

    def search(self, node: str, shards: Sequence[int], body: Json) -> Call[_Answers]:
        """One answer for each of the shards."""
        encoded = msgspec.json.encode(body)
        heads = ({"preference": f"_shards:{shard}|_only_nodes:{node}"} for shard in shards)
        lines = b"".join(b"%b\n%b\n" % (msgspec.json.encode(head), encoded) for head in heads)
        path = f"/{self.index}/_msearch?max_concurrent_searches={len(shards)}"
        return Call("POST", path, _Answers, lines)


def find_layout(cluster: Cluster, alias: str, seconds: float) -> Layout:
    """From a node's own view, since the cluster's manager may be the one that is frozen."""
    call = Call("GET", f"/{alias}/_search_shards?local=true&ignore_unavailable=true", _Routing)
    host, routing = cluster.ask_any(call, seconds)
    if not routing.shards:
        raise NoSuchIndex
    holdings: dict[str, list[int]] = {}
    index = alias
    for copies in routing.shards:
        for copy in copies:
            if copy.node and copy.state in ("STARTED", "RELOCATING"):
                holdings.setdefault(copy.node, []).append(copy.shard)
                index = copy.index
    return Layout(host, index, len(routing.shards), holdings)


class Probes:
    """A node is suspect for just as long as an empty search of ours lies there unanswered.

    So one that thaws is trusted again at once, and one that was only slow at a hard query is never excluded.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._lock = threading.Lock()
        # By host too: if that freezes, its silence says nothing about the nodes behind it.
        self._sent: dict[tuple[Host, str], float] = {}

    def send(self, layout: Layout, node: str) -> None:
        """Unless one is under way."""
        key = layout.host, node
        with self._lock:
            if key in self._sent:
                return
            self._sent[key] = time.monotonic()
        call = layout.search(node, layout.holdings[node][:1], _PROBE)
        probe = self._cluster.start(layout.host, call, _SECONDS_FOR_A_PROBE)
        probe.add_done_callback(lambda _: self._sent.pop(key))

    def silence(self, host: Host, node: str) -> float:
        """In seconds."""
        now = time.monotonic()
        return now - self._sent.get((host, node), now)

    def any_unanswered(self, host: Host) -> bool:
        return any(asked == host for asked, _ in self._sent.copy())


class Gathering:
    """For the searches of one request, which share `deadline` seconds of waiting. One thread drives it."""

    def __init__(self, cluster: Cluster, probes: Probes, alias: str, deadline: float) -> None:
        self._cluster = cluster
        self._probes = probes
        self._alias = alias
        self._deadline = self._left = deadline
        self._end = 0.0
        self._late: set[str] = set()
        self._reached = False

    def gather(self, body: Json, scored: bool) -> tuple[list[Answer], bool]:
        """Answers that cover no shard twice, and whether they cover all. Raises if no host was ever there."""
        if self._left <= 0:
            return [], False
        self._end = time.monotonic() + self._left
        body = body | {"timeout": f"{max(1, int(self._left * _FOR_SEARCHING * 1000))}ms"}
        try:
            result = self._gather(body, scored)
        except Unreachable:
            if not self._reached:
                raise
            result = [], False
        finally:
            self._left = self._remaining()
        self._reached = True
        return result

    def _remaining(self) -> float:
        return max(0, self._end - time.monotonic())

    def _gather(self, body: Json, scored: bool) -> tuple[list[Answer], bool]:
        host, whole = self._cluster.host, None
        if not self._late and not self._probes.any_unanswered(host):
            whole = self._cluster.start(host, self._whole_search(body, scored), self._left)
            wait([whole], min(self._left, self._deadline * _HEAD_START))
        if not _is_complete(whole):
            found, shards = self._ask_each_node(body, whole)
            if found and not _is_complete(whole):
                return found, len(found) == shards and all(each.complete for each in found)
        return ([answer], answer.complete) if (answer := _arrived(whole)) else ([], False)

    def _whole_search(self, body: Json, scored: bool) -> Call[Answer]:
        # Copies of a shard score a little differently, so all pages of a query go to the same ones.
        preference = xxhash.xxh32_hexdigest(msgspec.json.encode(body["query"]))
        # With the statistics of all shards, an entry's score does not depend on where it happens to be.
        search_type = "&search_type=dfs_query_then_fetch" if scored else ""
        return Call("POST", f"/{self._alias}/_search?preference={preference}{search_type}", Answer, body)

    def _ask_each_node(self, body: Json, whole: Future[Answer] | None) -> tuple[list[Answer], int]:
        """With the number of shards. Ends early if the whole cluster's answer comes after all."""
        layout = find_layout(self._cluster, self._alias, self._remaining())
        nodes = (node for node in layout.holdings if self._heard(layout, node))
        asked = {self._start(layout, node, body): node for node in nodes}
        found: dict[int, Answer] = {}
        end = self._end
        while any(shard not in found for node in asked.values() for shard in layout.holdings[node]):
            awaited: list[Future[Any]] = [*asked, whole] if whole else [*asked]
            if not (done := wait(awaited, max(0, end - time.monotonic()), FIRST_COMPLETED).done):
                self._late.update(asked.values())
                break
            if whole in done:
                if _is_complete(whole):
                    break
                whole = None
            for future in done & asked.keys():
                found = _by_shard(future, layout.holdings[asked.pop(future)]) | found
            if found and end == self._end:
                end = time.monotonic() + self._remaining() * _FOR_STRAGGLERS
        return list(found.values()), layout.shards

    def _heard(self, layout: Layout, node: str) -> bool:
        return node not in self._late and self._probes.silence(layout.host, node) < self._deadline * _SILENCE

    def _start(self, layout: Layout, node: str, body: Json) -> Future[_Answers]:
        self._probes.send(layout, node)
        call = layout.search(node, layout.holdings[node], body)
        return self._cluster.start(layout.host, call, self._remaining())


def _arrived(whole: Future[Answer] | None) -> Answer | None:
    """An index that a rebuild has just replaced is no error: asking each node finds the new one."""
    with suppress(Unreachable, NoSuchIndex):
        return whole.result() if whole and whole.done() else None
    return None


def _is_complete(whole: Future[Answer] | None) -> bool:
    return (answer := _arrived(whole)) is not None and answer.complete


def _by_shard(future: Future[_Answers], shards: list[int]) -> dict[int, Answer]:
    found = {}
    with suppress(Unreachable):
        for shard, answer in zip(shards, future.result().responses, strict=True):
            if answer.shards.successful:
                found[shard] = answer
            elif answer.error:
                error = refusal(answer.status, answer.error)
                if not isinstance(error, Unreachable | NoSuchIndex):
                    raise error
    return found
