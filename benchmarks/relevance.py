"""nDCG@10 of the default search on labelled sets, and the segmenter's word F1.

A set is a folder with corpus.jsonl, queries.jsonl and qrels.tsv, as in BEIR. XUNMI_INDEX and XUNMI_SHARDS
choose the engine. On OpenSearch each set leaves an index behind, so end the address in a prefix of its own.
"""

import argparse
import json
import math
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from pathlib import Path

from msgspec import msgpack

import xunmi
from xunmi.model.entry import content_id

_SIGNS = re.compile(r"[^\w\s]|_")


def load(engine: xunmi.Engine, folder: Path, scratch: Path) -> list[str]:
    """Returns the documents' ids by the number in their address, which says nothing about them."""
    rows = [json.loads(line) for line in (folder / "corpus.jsonl").read_text("utf-8").split("\n") if line]
    with (scratch / "corpus.jsonl").open("w", encoding="utf-8") as file:
        for number, row in enumerate(rows):
            line = {
                "url": f"http://127.0.0.1/?{number + 1_000_000}",
                "title": row["title"],
                "text": row["text"],
            }
            file.write(json.dumps(line) + "\n")
    engine.import_file(scratch / "corpus.jsonl")
    return [row["_id"] for row in rows]


def ndcg(engine: xunmi.Engine, folder: Path, ids: list[str]) -> float:
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for line in (folder / "qrels.tsv").read_text("utf-8").splitlines()[1:]:
        query_id, document_id, grade = line.split("\t")
        grades[query_id][document_id] = int(grade)
    scores = []
    for query in map(json.loads, (folder / "queries.jsonl").read_text("utf-8").splitlines()):
        # The queries are prose, not the query language.
        results = engine.search(_SIGNS.sub(" ", query["text"].lower()))
        if results.incomplete:
            raise SystemExit("A search missed the deadline. Raise XUNMI_SEARCH_DEADLINE.")
        known = grades[query["_id"]]
        found = [known.get(ids[int(hit.url.rpartition("?")[2]) - 1_000_000], 0) for hit in results.hits]
        scores.append(_gain(found) / _gain(sorted(known.values(), reverse=True)[:10]))
    return sum(scores) / len(scores)


def _gain(grades: list[int]) -> float:
    return sum(grade / math.log2(rank) for rank, grade in enumerate(grades, 2))


def word_f1(engine: xunmi.Engine, folder: Path) -> float:
    """The folder has a test_gold.utf8: a sentence a line, with blanks between its words."""
    right = cut = gold = 0
    for words in map(str.split, (folder / "test_gold.utf8").read_text("utf-8").splitlines()):
        expected, found = (
            set(pairwise(accumulate(map(len, each), initial=0)))
            for each in (words, engine.analyze("".join(words)).words)
        )
        right, cut, gold = right + len(expected & found), cut + len(found), gold + len(expected)
    return 2 * right / (cut + gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument(
        "--meaning", nargs="?", const="", metavar="MODEL", help="also search by meaning, with this model"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the vectors here, so that none is made twice"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (empty := Path(scratch, "empty")).mkdir()
        if options.meaning is not None:
            with xunmi.Engine(empty) as engine:
                engine.semantic.enable(options.meaning, wait=False)
        for folder in options.sets:
            with tempfile.TemporaryDirectory(dir=scratch) as own:
                shutil.copytree(empty, Path(own, "home"))  # The model is prepared only once.
                with xunmi.Engine(Path(own, "home")) as engine:
                    _measure(engine, folder, Path(own), options.keep)


def _measure(engine: xunmi.Engine, folder: Path, scratch: Path, kept: Path | None) -> None:
    if (folder / "qrels.tsv").exists():
        with _keeping_vectors(engine, kept):
            ids = load(engine, folder, scratch)
        with_meaning = None
        if (status := engine.semantic.status()).enabled:
            if status.problem:
                raise SystemExit(status.problem)
            with_meaning = ndcg(engine, folder, ids)
            engine.semantic.disable()
        print(f"{folder.name:20} nDCG@10 {ndcg(engine, folder, ids):.4f}", flush=True)
        if with_meaning is not None:
            print(f"{'  with meaning':20} nDCG@10 {with_meaning:.4f}", flush=True)
    elif (folder / "test_gold.utf8").exists():
        print(f"{folder.name:20} word F1 {word_f1(engine, folder):.4f}")


@contextmanager
def _keeping_vectors(engine: xunmi.Engine, folder: Path | None) -> Iterator[None]:
    """They go by model and text, as in the catalog, so they outlast any change to homes or to the ranking."""
    catalog = engine.context().catalog
    if not folder or not (model := catalog.models.all().get("current")):
        yield
        return
    file = folder / f"{content_id(repr(model.calibration.centre).encode()):x}.vectors"
    known = msgpack.decode(file.read_bytes(), type=dict[int, bytes]) if file.exists() else {}
    with catalog.database.transaction():
        catalog.vectors.add(model.id, known)
    yield
    folder.mkdir(parents=True, exist_ok=True)
    file.write_bytes(msgpack.encode(dict(catalog.database.rows("SELECT digest, vector FROM vectors"))))


if __name__ == "__main__":
    main()
