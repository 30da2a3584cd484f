"""OpenSearch: one shard, no replica, a 2 GB heap, and pairs of characters."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.harness.client import Client
from benchmarks.harness.errors import Absent, Failed, same
from benchmarks.harness.load import Load, load
from benchmarks.harness.options import Options
from benchmarks.harness.processes import Timing, is_open, timed

PAGE = 10
_QUERIES_A_CALL = 500
_RECORDS_A_BULK, _CONNECTIONS = 2000, 2
_FIRST_PORT, _TRANSPORT_OFFSET = 19700, 100
# A node answers with its last statistics for a second.
_SECONDS_FOR_FRESH_STATISTICS = 1.1
_SECONDS_FOR_LEASES = 35


class Node:
    """Touches only an index of its own."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._index = f"/xunmi-benchmark-{uuid.uuid4().hex[:8]}"

    def _call(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self._client.send(method, path, json.dumps(body).encode() if body else None))

    def _about(self, path: str) -> Any:
        return next(iter(self._client.json(f"/_nodes/_local/{path}")["nodes"].values()))

    def describe(self) -> str:
        about = self._about("jvm")
        return (
            f"OpenSearch {about['version']}, {about['jvm']['mem']['heap_max_in_bytes'] / 2**30:.1f} GB heap"
        )

    def pid(self) -> int:
        return int(self._about("process")["process"]["id"])

    def cpu(self) -> float:
        time.sleep(_SECONDS_FOR_FRESH_STATISTICS)
        return float(self._about("stats/process")["process"]["cpu"]["total_in_millis"]) / 1000

    @property
    def address(self) -> str:
        """For a home, whose index then counts as this one's."""
        return self._client.origin.replace("http", "opensearch", 1) + self._index

    def size(self) -> int:
        self._call("POST", f"{self._index}*/_flush")
        return int(
            self._call("GET", f"{self._index}*/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
        )

    def merge(self) -> None:
        """As further writes would. Until its leases are renewed, a shard keeps each document whole."""
        time.sleep(_SECONDS_FOR_LEASES)
        self._call("POST", f"{self._index}*/_flush")
        self._call("POST", f"{self._index}*/_forcemerge?max_num_segments=1")
        self._call("POST", f"{self._index}*/_refresh")

    def drop(self) -> None:
        self._call("DELETE", f"{self._index}*?ignore_unavailable=true")

    def fill(self, records: Path, *, for_searching: bool) -> Timing:
        """A new index, until all can be found. The bulks are made before the clock starts."""
        with records.open("rb") as file:
            lines = [b'{"index":{}}\n' + line for line in file]
        unsent = iter(lines)
        bulks = list(iter(lambda: b"".join(islice(unsent, _RECORDS_A_BULK)), b""))
        self.drop()
        cpu, started = self.cpu(), time.perf_counter()
        self._call("PUT", self._index, _layout(for_searching))
        with ThreadPoolExecutor(_CONNECTIONS) as threads:
            list(threads.map(self._send, (bulks[turn::_CONNECTIONS] for turn in range(_CONNECTIONS))))
        self._call("POST", f"{self._index}/_refresh")
        timing = Timing(time.perf_counter() - started, self.cpu() - cpu)
        same("entries", OpenSearch=self._call("GET", f"{self._index}/_count")["count"], given=len(lines))
        return timing

    def _send(self, bulks: Sequence[bytes]) -> None:
        with closing(Client(self._client.origin)) as client:
            for bulk in bulks:
                path = f"{self._index}/_bulk?filter_path=errors"
                if json.loads(client.send("POST", path, bulk, "application/x-ndjson"))["errors"]:
                    raise Failed("OpenSearch refused some records")

    def total(self, query: str) -> int:
        return int(self._call("POST", f"{self._index}/_search", _search(query))["hits"]["total"]["value"])

    def load(self, queries: Sequence[str], seconds: int) -> Load:
        requests = [f"{self._index}/_search\t{json.dumps(_search(query))}" for query in queries]
        return load(self._client.origin, requests, seconds, self.cpu)

    def totals(self, queries: Sequence[str]) -> dict[str, int]:
        found = {}
        for start in range(0, len(queries), _QUERIES_A_CALL):
            some = queries[start : start + _QUERIES_A_CALL]
            lines = [{"query": _all_words(query), "track_total_hits": True, "size": 0} for query in some]
            body = "".join(f"{{}}\n{json.dumps(line)}\n" for line in lines).encode()
            answers = json.loads(self._client.send("POST", f"{self._index}/_msearch", body))["responses"]
            found |= {q: each["hits"]["total"]["value"] for q, each in zip(some, answers, strict=True)}
        return found

    def load_filling(self, queries: Sequence[str], totals: Mapping[str, int], seconds: int) -> Load:
        """A short page is filled by a second query, which is spared a request of its own."""
        both = f"{self._index}/_msearch?max_concurrent_searches=1\t{{{{}}}}\t{{}}\t{{{{}}}}\t{{}}\t"
        requests = [
            both.format(json.dumps(_search(query)), json.dumps(_partial_matches(query, totals[query])))
            if totals[query] < PAGE
            else f"{self._index}/_search\t{json.dumps(_search(query))}"
            for query in queries
        ]
        return load(self._client.origin, requests, seconds, self.cpu)


def _layout(for_searching: bool) -> dict[str, object]:
    text = {"type": "text", "analyzer": "pairs"}
    # Xunmi also matches titles. With a copy in the text, one phrase query for each word does the same.
    title = text | {"copy_to": "text"} if for_searching else text
    analysis = {
        "filter": {"pairs": {"type": "cjk_bigram", "output_unigrams": not for_searching}},
        "analyzer": {"pairs": {"tokenizer": "standard", "filter": ["cjk_width", "lowercase", "pairs"]}},
    }
    return {
        "settings": {"number_of_shards": 1, "number_of_replicas": 0, "analysis": analysis},
        "mappings": {"properties": {"url": {"type": "keyword"}, "title": title, "text": text}},
    }


def _all_words(query: str) -> dict[str, object]:
    return {"bool": {"must": [{"match_phrase": {"text": word}} for word in query.split()]}}


def _partial_matches(query: str, found: int) -> dict[str, object]:
    others = {"bool": {"must": {"match": {"text": query}}, "must_not": _all_words(query)}}
    return _search(query) | {"query": others, "size": PAGE - found, "track_total_hits": False}


def _search(query: str) -> dict[str, object]:
    return {
        "query": _all_words(query),
        "highlight": {"fields": {"text": {"number_of_fragments": 1}}},
        "track_total_hits": True,
        "size": PAGE,
        "_source": ["url", "title"],
    }


@contextmanager
def opensearch(options: Options) -> Iterator[Node]:
    with ExitStack() as stack:
        if not (address := options.opensearch):
            if not (tool := options.opensearch_tool):
                raise Absent("it needs --opensearch-tool or --opensearch")
            port = next(n for n in count(_FIRST_PORT) if not (is_open(n) or is_open(n + _TRANSPORT_OFFSET)))
            folder, address = options.work / "opensearch", f"http://127.0.0.1:{port}"
            stack.callback(timed, tool, "stop", folder)
            timed(tool, "start", folder, "1", "2g", PORT=str(port))
        node = Node(stack.enter_context(closing(Client(address))))
        print(f"  {node.describe()}")
        stack.callback(node.drop)
        yield node
