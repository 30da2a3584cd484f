"""Search by meaning. The searches are timed in this process, which runs no tasks."""

import json
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import xunmi
from benchmarks.harness.errors import given, installed
from benchmarks.harness.figures import Figure, Side, ours
from benchmarks.harness.home import new_home, scratch_folder
from benchmarks.harness.memory import peak_memory
from benchmarks.harness.options import Options
from benchmarks.harness.processes import timed
from benchmarks.inputs.texts import Text, passages, queries, write_texts
from benchmarks.inputs.vectors import enable_with_derived
from xunmi.embedding import open_embedder
from xunmi.embedding.calibration import centred, without_noise
from xunmi.embedding.preparing import prepare
from xunmi.index.vectors import open_vector_index
from xunmi.model.embedding import DEFAULT_MODEL

_PASSAGES_AN_ENTRY, _CHARACTERS = 10, 190
_REAL, _QUERIES, _FOR_RECALL, _NEAREST = 500, 100, 20, 100


def _sample(options: Options, count: int) -> list[Text]:
    pool = passages(given(options.texts, "--texts"), 20_000)
    return [
        Text("", each.text[:_CHARACTERS]) for each in random.Random(1).sample(pool, min(len(pool), count))
    ]


def _medians(engine: xunmi.Engine, asked: Sequence[str]) -> Side:
    engine.search("寻觅")
    walls, cpus = [], []
    for query in asked:
        wall, cpu = time.perf_counter(), time.process_time()
        engine.search(query)
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (time.process_time() - cpu))
    return ours(statistics.median(walls), statistics.median(cpus))


def searching(options: Options) -> Iterator[Figure]:
    """What meaning adds to a search of --mixed passages, ten to an entry, and what it misses."""
    pool, pick = _sample(options, 20_000), random.Random(1)
    entries = options.mixed // _PASSAGES_AN_ENTRY
    # Few entries have all of these words, so that each search goes on to the vector index.
    asked = _long_queries(pool)
    kinds = {
        "no filter": asked[:_QUERIES],
        "a filter that passes 1%": [f"{q} source:few" for q in asked[_QUERIES:]],
    }
    with new_home(options) as home, xunmi.Engine(home.path) as engine:
        for name, count in (("few", entries // 100), ("many", entries - entries // 100)):
            texts = (
                Text("", pick.choice(pool).text[(at := pick.randrange(150)) : at + 40]) for _ in range(count)
            )
            write_texts(texts, file := home.path.parent / f"{name}.jsonl")
            engine.import_file(file)
        by_words = {kind: _medians(engine, its) for kind, its in kinds.items()}
        real = [each.text for each in pool[:_REAL]]
        ids = enable_with_derived(engine, options.model, real, _PASSAGES_AN_ENTRY)
        model = (catalog := engine.context().catalog).models.all()["current"]
        embedder, index = (
            open_embedder(home.path, model.description, None),
            open_vector_index(home.path, catalog, model),
        )
        note = f"{len(ids) * _PASSAGES_AN_ENTRY:,} vectors derived from {len(real)} real ones"
        for (kind, its), among in zip(kinds.items(), (None, ids[: entries // 100]), strict=True):
            both, words = _medians(engine, its), by_words[kind]
            more = ours(both.value - words.value, both.cpu - words.cpu)
            yield Figure(f"p50 beyond words alone, with {kind}", "ms", more, limit=25, note=note)
            count, missed = len(among or ids) * _PASSAGES_AN_ENTRY, []
            vectors = centred(embedder.queries(asked[:_FOR_RECALL], 60), model.calibration)
            for query in without_noise(vectors, model.calibration):
                # Asked for a twentieth of the passages, the index scores all of them.
                exact = index.nearest(query, count // 20 + 1, among)[:_NEAREST]
                missed.append(len(set(exact) - set(index.nearest(query, 400, among))))
            yield Figure(
                f"Missed of the 100 nearest, with {kind}", "", ours(statistics.mean(missed)), limit=5
            )


def _long_queries(pool: Sequence[Text]) -> list[str]:
    words = queries(pool, 4 * _QUERIES)
    return [f"{first} {second}" for first, second in zip(words[::2], words[1::2], strict=True)]


def making(options: Options) -> Iterator[Figure]:
    """Embed --passages of the --texts, beside Sentence Transformers in --torch-python."""
    texts = [each.text for each in _sample(options, options.passages or _REAL)]
    model = options.model or DEFAULT_MODEL
    with scratch_folder(options) as folder:
        embedder = open_embedder(folder, prepare(folder, model), None)
        embedder.passages(["warm"])
        started = time.process_time()
        embedder.passages(texts)
        cpu = time.process_time() - started
        (file := folder / "texts.json").write_text(json.dumps(texts))
        peer = Path(__file__).parents[1] / "peers" / "torch_vectors.py"
        theirs = float(timed(options.torch_python, peer, model, file, HF_HUB_DISABLE_TELEMETRY="1").output)
    sides = ours(1000 * cpu / len(texts)), Side("Sentence Transformers", 1000 * theirs / len(texts))
    yield Figure(
        "Embedding a passage", "CPU ms", *sides, 2.0, note=f"{len(texts)} passages; loading left out"
    )


def memory(options: Options) -> Iterator[Figure]:
    """Memory while --passages are embedded, and while two workers serve them by meaning."""
    installed("wrk")
    pool = _sample(options, options.passages or _REAL)
    with new_home(options) as home:
        write_texts(pool, file := home.path.parent / "texts.jsonl")
        home.run("semantic", "enable", *filter(None, [options.model]))
        peak = home.measure("meaning", "import", file, memory=True).memory
        assert peak
        yield Figure("Importing with vectors", "MB", ours(peak.own), limit=1800)
        with home.serving(XUNMI_WORKERS="2") as server, peak_memory(server.pid, home.path) as peak:
            server.load(_long_queries(pool), options.seconds)
        yield Figure("Serving with the model", "MB", ours(peak.own), limit=900)
