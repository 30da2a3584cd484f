"""nDCG@10 of the default search on labelled sets, and the segmenter's word F1.

A set is a folder with corpus.jsonl, queries.jsonl and qrels.tsv, as in BEIR. XUNMI_INDEX and XUNMI_SHARDS
choose the engine. On OpenSearch each set leaves an index behind, so end the address in a prefix of its own.
"""

import argparse
import json
import math
import re
import tempfile
from collections import defaultdict
from itertools import accumulate, pairwise
from pathlib import Path

import xunmi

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
    parser.add_argument("--keep", type=Path, help="a folder for the homes, so that no vector is made twice")
    options = parser.parse_args()
    for folder in options.sets:
        with (
            tempfile.TemporaryDirectory() as scratch,
            xunmi.Engine(Path(options.keep or scratch, folder.name)) as engine,
        ):
            if (folder / "qrels.tsv").exists():
                engine.semantic.disable()
                ids = load(engine, folder, Path(scratch))
                print(f"{folder.name:20} nDCG@10 {ndcg(engine, folder, ids):.4f}", flush=True)
                if options.meaning is not None:
                    if problem := engine.semantic.enable(options.meaning).problem:
                        raise SystemExit(problem)
                    print(f"{'  with meaning':20} nDCG@10 {ndcg(engine, folder, ids):.4f}", flush=True)
            elif (folder / "test_gold.utf8").exists():
                print(f"{folder.name:20} word F1 {word_f1(engine, folder):.4f}")


if __name__ == "__main__":
    main()
