"""Addresses far past what a database's own index takes, which differ only at their ends."""

import random

from tests.driving import load, paths, write

RANDOM = random.Random(1)
NAMES = ["".join(chr(RANDOM.randrange(0x4E00, 0x9FA5)) for _ in range(80)) for _ in range(12)]


def test_deep_folders_are_crawled_moved_and_removed(engine, docs):
    deep = "/".join(NAMES)
    write(docs, {f"{deep}/{folder}/{name}.txt": f"word {name}" for folder in "ab" for name in "xy"})
    engine.crawl(docs)
    assert [report.added for report in engine.crawl()] == [0]
    (docs / deep / "a").rename(docs / deep / "c")
    engine.crawl()
    assert paths(engine, "word") == [f"/{deep}/{folder}/{name}.txt" for folder in "bc" for name in "xy"]
    assert engine.hide(str(docs / deep / "b")).entries == 3
    assert [entry.path for entry in engine.browse("docs", f"/{deep}").entries] == [f"/{deep}/c"]


def test_long_addresses_are_kept_apart_and_replaced(engine):
    stem = random.Random(2).randbytes(3500).hex() + "\\"
    for text in ("old", "new"):
        load(engine, {f"{stem}{number}": text for number in range(3)})
    assert (engine.search("new").total, engine.search("old").total) == (3, 0)
    assert [record.url[-1] for record in engine.export()] == ["0", "1", "2"]
