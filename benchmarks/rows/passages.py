"""Importing and searching Chinese passages, beside OpenSearch."""

from collections.abc import Iterator

from benchmarks.harness.errors import installed
from benchmarks.harness.figures import RATE, Figure, Side, median_time, middle
from benchmarks.harness.home import new_home
from benchmarks.harness.load import CLIENTS, Load
from benchmarks.harness.memory import memory_of
from benchmarks.harness.options import Options
from benchmarks.harness.profiling import profiled
from benchmarks.harness.totals import agreement
from benchmarks.inputs.homes import passage_records, word_queries
from benchmarks.peers.opensearch import PAGE, opensearch

_QUERIES_COMPARED = 500
# Totals are compared with each word in quotes, which leaves out abbreviations and other spellings. Xunmi
# still finds a word across a line break or in Traditional characters.
_TOLERANCE = 0.02
_MAX_WARM_UP_FOR_XUNMI = 5


def importing(options: Options) -> Iterator[Figure]:
    """Import 600-character passages of --texts, beside a warm OpenSearch."""
    records = passage_records(options)
    runs, peer = [], []
    with opensearch(options) as node:
        warmed = 0.0
        while warmed < options.warm_up:
            warmed += node.fill(records.file, for_searching=False).wall
        for _ in range(options.runs):
            peer.append(node.fill(records.file, for_searching=False))
            node.drop()  # Its merges would go on beside Xunmi's run.
            with new_home(options) as home:
                runs.append(records.import_into(home))
    sides = median_time("Xunmi", runs), median_time("OpenSearch", peer)
    yield Figure("Import passages", "s", *sides, 1.2, note=f"{records.count:,} passages")


def searching(options: Options) -> Iterator[Figure]:
    """Search those passages over HTTP from wrk, beside a warm OpenSearch with and without partial matches."""
    installed("wrk")
    records, queries = passage_records(options), word_queries(options)
    runs, peer, filling = [], [], []
    with opensearch(options) as node, new_home(options) as home:
        node.fill(records.file, for_searching=True)
        home.run("import", records.file, "--name", records.name)
        with home.serving() as server:
            sample = queries[-_QUERIES_COMPARED:]
            ours = [server.total(" ".join(f'"{word}"' for word in query.split())) for query in sample]
            agreed = agreement(sample, ours, [*map(node.total, sample)], _TOLERANCE)
            server.load(queries, min(options.warm_up, _MAX_WARM_UP_FOR_XUNMI))
            totals = node.totals(queries)
            node.load_filling(queries, totals, options.warm_up)
            for run in range(options.runs):
                start = run * len(queries) // options.runs
                turned = queries[start:] + queries[:start]
                peer.append(node.load(turned, options.seconds))
                filling.append(node.load_filling(turned, totals, options.seconds))
                with profiled(options.profile, "search", server.pid):
                    runs.append(server.load(turned, options.seconds))
            # A node that was given by address may be another user's, or elsewhere.
            memory = None if options.opensearch else (memory_of(server.pid, home.path), memory_of(node.pid()))
    note = f"{len(queries):,} different queries, {CLIENTS} clients; {agreed}"
    yield Figure("Search, rate", RATE, _rate("Xunmi", runs), _rate("OpenSearch", peer), 1.3, note=note)
    note = f"{sum(total < PAGE for total in totals.values()) / len(totals):.0%} of the pages are short"
    yield Figure("Filling, rate", RATE, _rate("Xunmi", runs), _rate("OpenSearch", filling), 2, note=note)
    yield Figure("Filling, p99", "ms", _p99("Xunmi", runs), _p99("OpenSearch", filling), 2)
    if memory:
        sides = Side("Xunmi", memory[0].own + memory[0].index), Side("OpenSearch", memory[1].own)
        yield Figure("Memory after that", "MB", *sides, note="with the mapped indexes")


def _rate(name: str, runs: list[Load]) -> Side:
    run = middle(runs, lambda each: -each.rate)
    return Side(name, run.rate, run.cpu)


def _p99(name: str, runs: list[Load]) -> Side:
    return Side(name, middle(runs, lambda each: each.p99).p99)
